"""A rule for choosing devices, after Lai, Zhu, Madhyastha and Chowdhury's Oort (OSDI 2021)."""

import math

import numpy as np

from simband.core import validation
from simband.core.part import Mask, compilable
from simband.core.problem import Problem
from simband.core.vectors import draw
from simband.learners.base import Learner

#: The share of plays for untried devices: at first, its decay, and its floor.
EXPLORE, DECAY, LEAST_EXPLORE = 0.9, 0.98, 0.2


@compilable
class Oort(Learner):
    """Prefers devices whose data has a high loss, unless they are slow. It has no regret bound.

    A device's score is its last utility over the largest, plus sqrt(0.1 ln t / when it was last
    chosen), times (preferred / its last duration)^penalty if it is slower than preferred. One
    of those within 5% of the top score is drawn.

    Args:
        preferred: A duration as a share of the deadline; by default the mean of the devices'.
        penalty: How much slowness counts.
    """

    def __init__(self, preferred: float | None = None, penalty: float = 2.0) -> None:
        self.preferred = 0.0 if preferred is None else validation.fraction("preferred", preferred)
        self.penalty = validation.positive("penalty", penalty)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.rng, self.everyone = rng, np.ones(problem.arms, dtype=np.bool_)
        self.utility, self.duration = np.zeros(problem.arms), np.zeros(problem.arms)
        self.chosen_at, self.score = np.zeros(problem.arms), np.zeros(problem.arms)
        self.explore, self.t = EXPLORE, 0

    def act(self) -> int:
        return self.act_among(self.everyone)

    def observe(self, arm: int, loss: float) -> None:
        self.observe_among(arm, loss, 1.0)

    def act_among(self, available: Mask) -> int:
        self.t += 1
        self.explore = max(LEAST_EXPLORE, self.explore * DECAY)
        untried = tried = total = largest = 0.0
        for arm in range(len(available)):
            untried += available[arm] and self.chosen_at[arm] == 0
            tried += available[arm] and self.chosen_at[arm] > 0
            total, largest = total + self.duration[arm], max(largest, self.utility[arm])
        if untried and (not tried or self.rng.random() < self.explore):
            for arm in range(len(available)):
                self.score[arm] = available[arm] and self.chosen_at[arm] == 0
        else:
            self._score(available, self.preferred or total / len(available), largest or 1.0)
        arm = draw(self.score, self.rng)
        self.chosen_at[arm] = self.t
        return arm

    def observe_among(self, arm: int, loss: float, utility: float) -> None:
        self.duration[arm], self.utility[arm] = loss, utility

    def _score(self, available: Mask, preferred: float, largest: float) -> None:
        score, top = self.score, 0.0
        for arm in range(len(score)):
            score[arm] = 0.0
            if available[arm] and self.chosen_at[arm] > 0:
                bonus = math.sqrt(0.1 * math.log(self.t) / self.chosen_at[arm])
                score[arm] = self.utility[arm] / largest + bonus
                if self.duration[arm] > preferred:
                    score[arm] *= math.pow(preferred / self.duration[arm], self.penalty)
                top = max(top, score[arm])
        for arm in range(len(score)):
            if score[arm] < 0.95 * top:
                score[arm] = 0.0
