"""What unanswered plays say about an arm, where good and bad news travel at different speeds."""

import numpy as np

from simband.core.part import compilable
from simband.learners.close_law import CloseLaw, FineAges

#: Two laws of delay differ where their distribution functions are this far apart.
APART = 1 / 3
#: What a fit keeps of the distance that the last one found, since a single fit may be wrong.
KEPT = 0.8
#: The laws are fitted again when the rounds, or the periods, have grown by this factor.
SPACING, CLOSE_SPACING = 1.1, 1.03
#: An arm's failures are scarce if under SCARCE of its answers are outright failures. They are taken
#: to go unreported if such arms leave over MUTE of all the plays that are due unanswered.
SCARCE, MUTE = 0.2, 1 / 3


@compilable
class Silence:
    """Learns how late successes and failures come. A loss x is x failure and 1 - x success.

    While the two laws are alike, the losses that have arrived are a fair sample, and silence says
    nothing. Where they differ, an arm's rate is its successes over their exposure: the plays whose
    success would have come by now. The exposure that has had no answer is then taken as failures.

    Under refreshes a round is a period, whose counts may be so large that slight differences
    matter. Alike laws then correct each kind of news by its own exposure, and `sway` never fades.
    A change then shows as news that departs from what the laws forecast.
    """

    def __init__(self, arms: int) -> None:
        self.ages = FineAges(arms)
        self.successes, self.failures = CloseLaw(arms), CloseLaw(arms)
        #: Each arm's losses that silence stands for; below 0 where too many of them have come.
        self.unspoken = np.zeros(arms)
        #: A generous bound on how far timing may lately have swayed the sum of each arm's losses.
        self.sway = np.zeros(arms)
        #: The loss that silence stands for: 1, or 0 where it is the failures that are counted.
        self.meaning = 1.0
        self.distance, self.next_fit = 1.0, 1.0
        self.outright_failures, self.failures_are_silent = np.zeros(arms), False
        #: Each arm's plays whose exposure was forgotten while they were still unanswered.
        self.half_forgotten = np.zeros(arms)
        self.is_refreshed = False

    def played(self, arm: int, count: int) -> None:
        self.ages.within[0, arm] += count

    def observe(self, arm: int, loss: float, count: int) -> None:
        answers = count if self.is_refreshed else min(count, int(self._waiting(arm) + 0.5))
        if answers < count:  # no play of their own is waiting, so these are from a log
            self.remember(arm, float(count - answers), loss)
        self.successes.total[arm] += answers * (1 - loss)
        self.failures.total[arm] += answers * loss
        self.outright_failures[arm] += answers * (loss > 1 - 1e-9)

    def remember(self, arm: int, count: float, loss: float) -> None:
        """Take losses from long ago, which say nothing of the delays."""
        self.ages.add_old(arm, count)
        self.successes.add_old(arm, count, count * (1 - loss))
        self.failures.add_old(arm, count, count * loss)

    def heard(self, arm: int) -> float:
        return self.successes.total[arm] + self.failures.total[arm]

    def surprise(self, arm: int) -> float:
        """How much worse silence is than the mean of the arm's losses that have arrived."""
        heard = self.heard(arm)
        return self.meaning - (self.failures.total[arm] / heard if heard > 0 else 0.5)

    def end_round(self) -> None:
        self.ages.advance()
        for law in self._laws():
            law.note(self.ages)
        if self._is_time_to_fit(SPACING):
            for law in self._laws():
                law.fit(self.ages)
            self._compare_laws()

    def refresh(self) -> None:
        """End a period, or else begin the first, and `interpret`."""
        if not self.is_refreshed:
            self.is_refreshed, self.next_fit = True, 1.0
            self.ages.refine()
            for law in self._laws():
                law.refine(self.ages)
        self._set_logs_aside()
        if self.ages.rounds > 0 or self.ages.within[0].sum() > 0:
            self._end_period()
        self.interpret()
        if self.distance < APART:
            self._even_out()

    def change(self, leader: int) -> int:
        """Above 0 if the leader's news has become clearly worse than forecast, below 0 if better.

        The other arms' news is mostly of old plays, whose forecasts are too rough to test. The kind
        that is not counted is tested if it is the rarer, and so shows a change the more; or if the
        laws are alike, so that timing, which moves both kinds one way, cancels.
        """
        counted, other = self._laws()
        other_is_rarer = 2 * counted.total[leader] > counted.exposure[leader]
        for arm in range(len(self.sway)):
            if arm != leader:
                counted.forecasts.restart(arm)
            if arm != leader or not (other_is_rarer or self.distance < APART):
                other.forecasts.restart(arm)
        good, bad, periods = self.successes.forecasts, self.failures.forecasts, self.ages.rounds
        return bad.move(leader, periods) - good.move(leader, periods)

    def forget(self, arm: int) -> None:
        """Measure the arm afresh. The news of its plays that are still on their way will count."""
        self.half_forgotten[arm] += self._laws()[0].exposure[arm] - self.heard(arm)
        self.ages.forget(arm, self.heard(arm))
        self.outright_failures[arm] = self.unspoken[arm] = 0.0
        for law in self._laws():
            law.forget(arm)

    def interpret(self) -> None:
        """Bring `unspoken` and `sway` up to date."""
        counted, other = self._laws()
        overdue = explained = 0.0
        nearness = 1.0 if self.is_refreshed else min(1.0, self.distance / APART)
        for arm in range(len(self.sway)):
            heard, news = self.heard(arm), counted.total[arm] + 1e-9
            plays = max(self.ages.plays[arm], heard)
            unanswered = plays - heard
            # Whatever the law says, no more news can be on its way than plays are unanswered.
            plays -= self.half_forgotten[arm]
            exposure = max(counted.exposure[arm], plays * news / (news + unanswered))
            gap = abs(counted.exposure[arm] - other.exposure[arm])
            if self.failures_are_silent:
                gap = exposure
            self.unspoken[arm] = exposure - heard
            overdue += abs(self.unspoken[arm])
            explained += min(gap, abs(self.unspoken[arm]))
            self.sway[arm] = max(self.sway[arm], min(2 * gap, unanswered) * nearness * nearness)
        # The nearer the laws, the more of the silence their gap must explain. Else it is just loss.
        if self.distance < APART or explained < (1 - self.distance * self.distance) * overdue:
            self.unspoken.fill(0.0)

    def _end_period(self) -> None:
        self.ages.end_period()
        for law in self._laws():
            law.note_period(self.ages)
        if self._is_time_to_fit(CLOSE_SPACING):
            for law in self._laws():
                law.fit_closely(self.ages)
            self._compare_laws()

    def _waiting(self, arm: int) -> float:
        return self.ages.plays[arm] + self.ages.within[0, arm] - self.heard(arm)

    def _set_logs_aside(self) -> None:
        """Answers beyond the plays are a like share of each kind, so their order cannot matter."""
        for arm in range(len(self.sway)):
            extra = -self._waiting(arm)
            new = self.heard(arm) - self.successes.noted[arm] - self.failures.noted[arm]
            if min(extra, new) > 0.5:
                self.ages.add_old(arm, extra)
                for law in self._laws():
                    law.count_as_old(arm, extra / new, extra)

    def _is_time_to_fit(self, spacing: float) -> bool:
        if self.ages.rounds < self.next_fit:
            return False
        self.next_fit = spacing * self.ages.rounds
        return True

    def _laws(self) -> tuple[CloseLaw, CloseLaw]:
        """That of the news which is counted, and the other."""
        if self.meaning == 1:
            return self.successes, self.failures
        return self.failures, self.successes

    def _even_out(self) -> None:
        """Give both kinds of news one exposure. The misfit that alike laws share then cancels."""
        counted, other = self._laws()
        for arm in range(len(self.sway)):
            news, unanswered = counted.total[arm] + 1e-9, max(self._waiting(arm), 0.0)
            ratio = (counted.exposure[arm] + 1e-9) / (other.exposure[arm] + 1e-9)
            ratio = max(ratio, news / (news + unanswered))
            self.unspoken[arm] = min(other.total[arm] * (ratio - 1), unanswered)

    def _compare_laws(self) -> None:
        successes, failures, gap = self.successes, self.failures, 0.0
        self.distance *= KEPT
        for stage in range(self.ages.shown):
            gap += successes.chances[stage] - failures.chances[stage]
            self.distance = max(self.distance, abs(gap))
        plays = heard = failed = due = failures_due = mute = 0.0
        for arm in range(len(self.sway)):
            self.sway[arm] *= 1.0 if self.is_refreshed else KEPT
            plays, heard = plays + self.ages.plays[arm], heard + self.heard(arm)
            due, failures_due = due + successes.exposure[arm], failures_due + failures.exposure[arm]
            failed += failures.total[arm]
            if self.outright_failures[arm] < SCARCE * self.heard(arm):
                mute += successes.exposure[arm] - self.heard(arm)
        # The laws cannot show this where a success has a value, or a stray failure is reported.
        self.failures_are_silent = mute > MUTE * due
        self.meaning = 1.0
        if self.failures_are_silent:
            self.distance = 1.0
        # Count failures instead where they come first, and few of the unanswered can be failures.
        elif failures_due > due and failed * (plays / failures_due - 1) < (plays - heard) / 2:
            self.meaning = 0.0
