"""The arms' mean losses in a world that may change: a level that all share, plus each one's own."""

import math

import numpy as np

from simband.core.part import Floats, compilable
from simband.learners.shared_level import CONVICTION, SharedLevel, evidence

#: An arm with fewer losses than this has a mean that is no guide to the level.
FEW = 5


@compilable
class Tracker:
    """Each arm's losses since it last changed, less the level. A move of the level keeps the gaps.

    An arm that is behind has a doubt: the odds that it has become the best since it was measured.
    Doubt grows with time and when the level rises, earns the arm trial plays, and is weighed
    against their losses. When it becomes conviction, the arm is measured afresh.
    """

    def __init__(self, arms: int) -> None:
        self.level = SharedLevel(arms)
        self.n, self.mean, self.squares = np.zeros(arms), np.full(arms, 0.5), np.zeros(arms)
        #: The count, sum and sum of squares of the losses that are still to be digested.
        self.new_n, self.new_sum, self.new_squares = (np.zeros(arms) for _ in range(3))
        #: The odds, and what is left of them if the timing of the news was as misleading as can be.
        self.doubt, self.firm_doubt = np.zeros(arms), np.zeros(arms)
        #: The part of the odds that no news has raised.
        self.prior_doubt, self.keeps_prior_doubt = np.zeros(arms), False
        self.changes = self.t = 0
        self.heard, self.variance = 0.0, 1.0

    def observe(self, arm: int, loss: float, count: int) -> None:
        self.new_n[arm] += count
        self.new_sum[arm] += count * loss
        self.new_squares[arm] += count * loss * loss

    def keep_prior_doubt(self) -> None:
        """From now on no sway reduces it. Where sway never fades, no arm would be tried again."""
        self.keeps_prior_doubt = True

    def forget(self, arm: int) -> None:
        self.doubt[arm] = self.firm_doubt[arm] = self.n[arm] = self.squares[arm] = 0.0

    def digest(self, t: int, behind: Floats, variance: Floats, sway: Floats) -> None:
        """Take in the new losses, given each arm's distance behind, variance and `Silence.sway`."""
        arms, level = len(self.n), self.level
        # Doubt comes ever more slowly, so that a fixed world costs ln t trials in all.
        growth = 1 / (self.t + CONVICTION * arms) - 1 / (t + CONVICTION * arms)
        has_moved, self.t = self._watch_level(t, variance, sway), t
        if has_moved:
            for arm in range(arms):  # take the jump out of the losses that came before it was seen
                share = level.losses_since[level.finder, arm] / max(self.n[arm], 1.0)
                self.mean[arm] -= level.jump * min(share, 1.0)
            # Perhaps only the arms in play got worse, if that is what moves have meant so far.
            if level.jump > 0:
                suspicion = min(1.0, (1 + self.changes) / level.moves)
                growth += suspicion * suspicion / arms
        level.count_losses(self.new_n)
        for arm in range(arms):
            if behind[arm] > 0:
                shift = -max(2 * behind[arm], level.jump / 2)
                self._weigh_doubt(arm, growth, shift, variance[arm], sway[arm])
            else:
                self.doubt[arm] = self.firm_doubt[arm] = self.prior_doubt[arm] = 0.0
            if self.new_n[arm] > 0:
                self._merge(arm)

    def _watch_level(self, t: int, variance: Floats, sway: Floats) -> bool:
        if t == 0:  # a log, whose order may be any
            return False
        answers = all_sway = total = count = spread = 0.0
        for arm in range(len(self.n)):
            new = self.new_n[arm]
            answers, all_sway = answers + new, all_sway + sway[arm]
            if new > 0 and self.n[arm] >= FEW:
                total += self.new_sum[arm] - new * self.mean[arm]
                count, spread = count + new, spread + new * variance[arm]
        expected = (t - self.t) * min(1.0, self.heard / max(self.t, 1))
        self.heard += answers
        self.variance = spread / count if count > 0 else self.variance
        self.level.observe(total, count, self.variance, answers - expected)
        return self.level.has_moved(t, all_sway, self.variance)

    def _weigh_doubt(
        self, arm: int, growth: float, shift: float, variance: float, sway: float
    ) -> None:
        if self.new_n[arm] > 0:
            surprise = self.new_sum[arm] - self.new_n[arm] * (self.level.value + self.mean[arm])
            odds = math.exp(min(evidence(surprise, self.new_n[arm], shift, variance), 100.0))
            self.doubt[arm] = min(self.doubt[arm] * odds, 1e100)
        self.doubt[arm] += growth
        self.firm_doubt[arm] = self.doubt[arm]
        if sway > 0:
            self.firm_doubt[arm] *= math.exp(max(evidence(sway, 0.0, shift, variance), -500.0))
        if self.keeps_prior_doubt:
            self.prior_doubt[arm] = min(self.prior_doubt[arm] + growth, self.doubt[arm])
            self.firm_doubt[arm] = max(self.firm_doubt[arm], self.prior_doubt[arm])
        if self.firm_doubt[arm] > CONVICTION:
            self.changes += 1
            self.forget(arm)

    def _merge(self, arm: int) -> None:
        """The update of a mean and a sum of squares by a batch, of Chan, Golub and LeVeque."""
        count, mean = self.new_n[arm], self.new_sum[arm] / self.new_n[arm]
        surprise, share = mean - self.level.value - self.mean[arm], count / (self.n[arm] + count)
        self.squares[arm] += self.new_squares[arm] - count * mean * mean
        self.squares[arm] += surprise * surprise * self.n[arm] * share
        self.mean[arm] += surprise * share
        self.n[arm] += count
        self.new_n[arm] = self.new_sum[arm] = self.new_squares[arm] = 0.0
