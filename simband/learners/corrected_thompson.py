"""Delay-corrected Thompson sampling: Wang, Carrion, Lin, Ji, Bao and Yan, Adaptive
Experimentation with Delayed Binary Feedback (WWW 2022)."""

import math

import numpy as np

from simband.core import validation
from simband.core.part import Mask, compilable
from simband.core.problem import Problem
from simband.learners.history import History
from simband.learners.stochastic import BetaSampling

EM_STEPS = 10
#: By default a batch is 1% of the slots so far, up to this many.
LONGEST_BATCH = 4096


@compilable
class DelayCorrectedThompson(BetaSampling):
    """Thompson sampling on conversions, with each arm's delays fitted by an exponential law.

    After each batch, EM finds an arm's rate and its hazard: the chance that a conversion on its way
    comes in the next slot. E counts each play by the chance that its news has come. The rate is
    then drawn from Beta(1 + S, max(1, 1 + E - S)). A reported failure changes nothing.

    Args:
        batch: The slots between two fits. By default 1% of the slots so far, and at most 4,096.
            A refresh is a fit, whatever the batch.
    """

    sees = "known delay"

    def __init__(self, batch: int | None = None) -> None:
        self.batch = 0 if batch is None else validation.whole("batch", batch)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        #: Each arm's plays, and then each arm's conversions, which the history files by origin.
        self.totals, self.history = np.zeros(2 * problem.arms), History(2 * problem.arms)
        #: The slots that each arm's conversions took, counting the slot of the play.
        self.waited = np.zeros(problem.arms)
        #: S and E as of the last fit.
        self.successes, self.exposure = np.zeros(problem.arms), np.zeros(problem.arms)
        self.t, self.next_fit = 0, max(1, self.batch)

    def _shapes(self, arm: int) -> tuple[float, float]:
        return 1 + max(self.exposure[arm] - self.successes[arm], 0.0), 1 + self.successes[arm]

    def _choose(self, available: Mask | None) -> int:
        if self.t >= self.next_fit:
            self.refresh()
        arm = self._draw(available)
        self.played(arm, 1)
        return arm

    def played(self, arm: int, count: int = 1) -> None:
        self.t += count
        self.totals[arm] += count

    def refresh(self) -> None:
        if self.t > self.history.slots[self.history.size - 1]:
            self.history.record(self.t, self.totals)
        self._fit()
        self.next_fit = self.t + (self.batch or min(1 + self.t // 100, LONGEST_BATCH))

    def observe(self, arm: int, loss: float, origin: int) -> None:
        if not 1 <= origin <= self.t:
            raise ValueError("origin must be the slot of a decision that was made, from 1")
        if loss < 1:
            self.totals[self._arms() + arm] += 1 - loss
            self.history.amend(origin, self._arms() + arm, 1 - loss)
            self.waited[arm] += (1 - loss) * (self.t + 1 - origin)

    def _fit(self) -> None:
        arms, all_successes, all_waits = self._arms(), 0.0, 0.0
        for arm in range(arms):
            self.successes[arm] = self.totals[arms + arm]
            if self.successes[arm] > 0:
                all_successes += self.successes[arm]
                all_waits += self.successes[arm] / self._fit_arm(arm)
        # An arm with no conversion has no delays to fit, so it borrows the others' hazard.
        pooled_hazard = all_successes / all_waits if all_successes > 0 else 1.0
        for arm in range(arms):
            if self.successes[arm] == 0:
                self.exposure[arm] = self._expect(arm, 0.0, pooled_hazard)[0]

    def _fit_arm(self, arm: int) -> float:
        """Set an arm's exposure, and return its hazard. EM starts as if silence were failure."""
        successes, hazard, still_waiting = self.successes[arm], 1.0, 0.0
        self.exposure[arm] = self.totals[arm]
        for _ in range(EM_STEPS):
            before, hazard = hazard, successes / (self.waited[arm] + still_waiting)
            if abs(hazard - before) < 1e-6 * hazard:
                break
            rate = successes / max(self.exposure[arm], successes)
            self.exposure[arm], still_waiting = self._expect(arm, rate, hazard)
        return hazard

    def _expect(self, arm: int, rate: float, hazard: float) -> tuple[float, float]:
        """The exposure, and the slots waited so far by conversions that are still to come.

        The plays between two snapshots count as made half way between them.
        """
        slots, totals, column = self.history.slots, self.history.totals, self._arms() + arm
        exposure, still_waiting = self.totals[arm], 0.0
        decay = math.log1p(-hazard) if hazard < 1 else -math.inf
        for row in range(self.history.size - 1, 0, -1):
            plays = totals[row, arm] - totals[row - 1, arm]
            if plays > 0:
                elapsed = self.t + 0.5 - (slots[row] + slots[row - 1]) / 2
                unheard = math.exp(decay * elapsed)
                if unheard < 1e-12:  # and so it is for all earlier plays
                    break
                silent = max(plays - (totals[row, column] - totals[row - 1, column]), 0.0)
                will_convert = rate * unheard / (1 - rate + rate * unheard)
                exposure -= plays * unheard
                still_waiting += silent * will_convert * elapsed
        return exposure, still_waiting
