"""The base of the learners that divide each loss by the probability at its origin."""

import numpy as np

from simband.core.part import Floats
from simband.core.problem import Problem
from simband.core.vectors import draw
from simband.learners.base import Learner
from simband.learners.memos import Memos


class ImportanceWeighted(Learner):
    """Remembers the probability of each play until its feedback comes."""

    sees = "known delay"
    #: Every arm's probability. A subclass that keeps none writes `_draw` and `policy` itself.
    p: Floats

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.rng = rng
        self.p_at_origin = Memos()
        self.t = 0

    def act(self) -> int:
        self.t += 1
        arm, probability = self._draw()
        self.p_at_origin.put(self.t, probability)
        return arm

    def policy(self) -> Floats:
        return self.p

    def _weighted(self, loss: float, origin: int) -> float:
        return loss / self.p_at_origin.pop(origin)

    def _draw(self) -> tuple[int, float]:
        self._choose_p()
        arm = draw(self.p, self.rng)
        return arm, self.p[arm]

    def _choose_p(self) -> None:
        pass
