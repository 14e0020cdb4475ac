"""What unanswered plays say about an arm, where good and bad news travel at different speeds."""

import numpy as np

from simband.core.part import compilable
from simband.learners.arrival_law import Ages, ArrivalLaw

#: Two laws of delay differ where their distribution functions are this far apart.
APART = 1 / 3
#: What a fit keeps of the distance that the last one found, since a single fit may be wrong.
KEPT = 0.8
#: The share of the silence that the gap between the laws must explain, or else it is lost feedback.
EXPLAINED = 0.75


@compilable
class Silence:
    """Learns how late successes and failures come. A loss x is x failure and 1 - x success.

    While the two laws are alike, the losses that have arrived are a fair sample, and silence says
    nothing. Where they differ, an arm's rate is its successes over their exposure: the plays whose
    success would have come by now. The exposure that has had no answer is then taken as failures.
    """

    def __init__(self, arms: int) -> None:
        self.ages = Ages(arms)
        self.successes, self.failures = ArrivalLaw(arms), ArrivalLaw(arms)
        #: Each arm's losses that silence stands for; below 0 where too many of them have come.
        self.unspoken = np.zeros(arms)
        #: Generous bounds on each arm's answers that are late rather than lost, and on how far
        #: the gap between the laws may have swayed the sum of its losses.
        self.in_flight, self.sway = np.zeros(arms), np.zeros(arms)
        #: The loss that silence stands for: 1, or 0 where it is the failures that are counted.
        self.meaning = 1.0
        self.distance, self.next_fit = 1.0, 1.0

    def played(self, arm: int) -> None:
        self.ages.within[0, arm] += 1

    def observe(self, arm: int, loss: float) -> None:
        self.successes.total[arm] += 1 - loss
        self.failures.total[arm] += loss

    def heard(self, arm: int) -> float:
        return self.successes.total[arm] + self.failures.total[arm]

    def surprise(self, arm: int) -> float:
        """How much worse silence is than the mean of the arm's losses that have arrived."""
        heard = self.heard(arm)
        return self.meaning - (self.failures.total[arm] / heard if heard > 0 else 0.5)

    def end_round(self) -> None:
        self.ages.advance()
        self.successes.note(self.ages)
        self.failures.note(self.ages)
        if self.ages.rounds >= self.next_fit:
            self.next_fit = 1.1 * self.ages.rounds
            self.successes.fit(self.ages)
            self.failures.fit(self.ages)
            self._compare_laws()

    def interpret(self) -> None:
        """Bring `unspoken`, `in_flight` and `sway` up to date."""
        if self.meaning == 1:
            self._interpret(self.successes, self.failures)
        else:
            self._interpret(self.failures, self.successes)

    def _interpret(self, counted: ArrivalLaw, other: ArrivalLaw) -> None:
        overdue = explained = 0.0
        nearness = min(1.0, self.distance / APART)
        for arm in range(len(self.sway)):
            heard, news = self.heard(arm), counted.total[arm] + 1e-9
            plays = max(self.ages.plays[arm], heard)
            unanswered = plays - heard
            # Whatever the law says, no more news can be on its way than plays are unanswered.
            exposure = max(counted.exposure[arm], plays * news / (news + unanswered))
            gap = abs(counted.exposure[arm] - other.exposure[arm])
            self.unspoken[arm] = exposure - heard
            overdue += abs(self.unspoken[arm])
            explained += min(gap, abs(self.unspoken[arm]))
            self.sway[arm] = min(2 * gap, unanswered) * nearness * nearness
            slower = min(counted.exposure[arm], other.exposure[arm])
            self.in_flight[arm] = min(2 * (plays - slower), unanswered)
        if self.distance < APART or explained < EXPLAINED * overdue:
            self.unspoken.fill(0.0)

    def _compare_laws(self) -> None:
        successes, failures, gap = self.successes, self.failures, 0.0
        self.distance *= KEPT
        for stage in range(self.ages.shown):
            gap += successes.chances[stage] - failures.chances[stage]
            self.distance = max(self.distance, abs(gap))
        plays = heard = failed = exposure = lead = 0.0
        for arm in range(len(self.sway)):
            plays, heard = plays + self.ages.plays[arm], heard + self.heard(arm)
            failed, exposure = failed + failures.total[arm], exposure + failures.exposure[arm]
            lead += failures.exposure[arm] - successes.exposure[arm]
        # Count failures instead where they come first, and few of the unanswered can be failures.
        is_known = lead > 0 and failed * (plays - exposure) / exposure < (plays - heard) / 2
        self.meaning = 0.0 if is_known else 1.0
