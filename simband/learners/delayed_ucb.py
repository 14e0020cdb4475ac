"""DelayedUCB: Vernade, Cappe and Perchet, Stochastic Bandit Models for Delayed Conversions
(UAI 2017). The index's constants have not been checked against the paper."""

import math

import numpy as np

from simband.core import validation
from simband.core.part import compilable
from simband.core.problem import Problem
from simband.learners.base import Learner

STEPS = 32


@compilable
class DelayedUCB(Learner):
    """Uses conversions alone, and counts each play by the chance F that its news has come.

    F is taken from ``problem.delays`` as a staircase of at most 32 steps, so a slot costs
    O(K) however long the window is.

    Args:
        epsilon: Widens the interval, as (1 + epsilon) ln t.
    """

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = validation.fraction("epsilon", epsilon)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        delays = problem.delays
        heard = np.sort(delays[delays < problem.horizon])
        if len(np.unique(heard)) > STEPS:
            parts = np.array_split(heard, STEPS)
            heard = np.concatenate([np.full(len(part), part[len(part) // 2]) for part in parts])
        ages, counts = np.unique(heard, return_counts=True)
        self.ages, self.rises = ages.astype(np.int64), counts / len(delays)
        self.played = np.zeros(int(ages.max(initial=0)) + 1, dtype=np.int32)
        self.plays, self.counted, self.conversions = (np.zeros(problem.arms) for _ in range(3))
        self.t = 0

    def act(self) -> int:
        self.t += 1
        for step in range(len(self.ages)):
            origin = self.t - 1 - self.ages[step]
            if origin >= 1:
                self.counted[self.played[origin % len(self.played)]] += self.rises[step]
        width = math.sqrt((1 + self.epsilon) * math.log(self.t) / 2)
        chosen, highest = 0, -math.inf
        for arm in range(len(self.plays)):
            index = 1e15 - self.plays[arm]  # arms whose news cannot have come yet take turns
            if self.counted[arm] > 0:
                optimistic = self.conversions[arm] + width * math.sqrt(self.plays[arm])
                index = optimistic / self.counted[arm]
            if index > highest:
                chosen, highest = arm, index
        self.plays[chosen] += 1
        self.played[self.t % len(self.played)] = chosen
        return chosen

    def observe(self, arm: int, loss: float) -> None:
        self.conversions[arm] += 1 - loss
