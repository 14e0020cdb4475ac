"""The base of the learners that divide each loss by the probability at its origin."""

import math

import numpy as np

from simband.core import migrations
from simband.core.part import Floats, Mask
from simband.core.problem import Problem
from simband.core.vectors import draw
from simband.learners.absences import Absences
from simband.learners.base import Learner
from simband.learners.memos import Memos


class ImportanceWeighted(Learner):
    """Remembers the probability of each play until its feedback comes.

    Under a mask, that is its chance among the available arms, plus a little, as in Neu's implicit
    exploration (NeurIPS 2015). Otherwise one unlikely play could put the second best arm so far
    behind that it is passed over when the best is away.
    """

    sees = "known delay"
    #: Every arm's probability. A subclass that keeps none writes `_draw` and `policy` itself.
    p: Floats

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.rng = rng
        self.p_at_origin = Memos(limit=problem.max_waiting)
        self.absences = Absences(problem.arms)
        self.t = 0

    def act(self) -> int:
        self.t += 1
        arm, probability = self._draw()
        self.p_at_origin.put(self.t, probability)
        return arm

    def act_among(self, available: Mask) -> int:
        self.t += 1
        self.absences.note(available, self.t)
        self._charge_absences()
        self._choose_p()
        chances = self.policy_among(available)
        arm = draw(chances, self.rng)
        slack = 0.5 / math.sqrt(len(chances) * self.t) if self.absences.total_missed else 0.0
        self.p_at_origin.put(self.t, chances[arm] + slack)
        return arm

    def policy(self) -> Floats:
        return self.p

    def _p_at(self, origin: int) -> float:
        """Infinite where it has given up, so that the loss counts for nothing."""
        return math.inf if self.p_at_origin.has_given_up(origin) else self.p_at_origin.pop(origin)

    def _estimate(self, arm: int, loss: float, p: float) -> float:
        self.absences.estimated[arm] += loss / p
        return loss / p

    def _charge_absences(self) -> None:
        raise NotImplementedError

    def _draw(self) -> tuple[int, float]:
        self._choose_p()
        arm = draw(self.p, self.rng)
        return arm, self.p[arm]

    def _choose_p(self) -> None:
        pass

    __setstate__ = migrations.waiting


class SelfTuning(ImportanceWeighted):
    """Its rate falls with time, so p moves at every decision, or else at every refresh."""

    def played(self, arm: int, count: int = 1) -> None:
        for _ in range(count):
            self.t += 1
            self._count_outstanding()
            self.p_at_origin.put(self.t, self.p[arm])

    def refresh(self) -> None:
        self._solve(self.t + 1)

    def _choose_p(self) -> None:
        self._count_outstanding()
        self._solve(self.t)

    def _count_outstanding(self) -> None:
        pass

    def _solve(self, t: int) -> None:
        """Set p for decision t."""
        raise NotImplementedError
