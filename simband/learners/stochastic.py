"""Learners for losses with fixed means. Each uses the feedback that has arrived so far."""

import math

import numpy as np

from simband.core import validation
from simband.core.part import Floats, Mask, compilable
from simband.core.problem import Problem
from simband.core.vectors import argmin
from simband.learners.base import Learner


class Averaging(Learner):
    """Keeps each arm's plays, the losses received, and their mean."""

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.rng = rng
        self.plays = np.zeros(problem.arms)
        self.n = np.zeros(problem.arms)
        self.mean = np.zeros(problem.arms)
        self.root = np.ones(problem.arms)  # 1 / sqrt(max(n, 1))
        self.unheard = problem.arms
        self.t = 0

    def observe(self, arm: int, loss: float) -> None:
        if self.n[arm] == 0:
            self.unheard -= 1
        self.n[arm] += 1
        self.mean[arm] += (loss - self.mean[arm]) / self.n[arm]
        self.root[arm] = 1 / math.sqrt(self.n[arm])

    def _try_unheard(self) -> int:
        """The least played of the arms with no feedback, so that they take turns."""
        chosen = -1
        for arm in range(len(self.n)):
            if self.n[arm] == 0 and (chosen < 0 or self.plays[arm] < self.plays[chosen]):
                chosen = arm
        self.plays[chosen] += 1
        return chosen


@compilable
class UCB1(Averaging):
    """Delayed UCB1: Joulani, Gyorgy and Szepesvari (ICML 2013).

    Plays the arm with the least mean - sqrt(2 ln t / n).
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        self.index = np.zeros(problem.arms)

    def act(self) -> int:
        self.t += 1
        if self.unheard:
            return self._try_unheard()
        index, width = self.index, math.sqrt(2 * math.log(self.t))
        for arm in range(len(index)):
            index[arm] = self.mean[arm] - width * self.root[arm]
        return argmin(index)


@compilable
class EpsilonGreedy(Averaging):
    """Plays at random with probability ``epsilon``, and otherwise the arm with the least mean."""

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = validation.fraction("epsilon", epsilon)

    def act(self) -> int:
        if self.rng.random() < self.epsilon:
            return int(self.rng.random() * len(self.mean))
        return self._try_unheard() if self.unheard else argmin(self.mean)


@compilable
class SuccessiveElimination(Averaging):
    """Lancewicki, Segal, Koren and Mansour (ICML 2021): play in turn, and drop clear losers.

    The radius of an arm's interval, sqrt(2 ln T / n), has not been checked against the paper.
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        self.width = math.sqrt(2 * math.log(max(2, problem.horizon)))
        self.active = np.arange(problem.arms)
        self.remaining, self.turn = problem.arms, 0

    def act(self) -> int:
        if self.turn == self.remaining:
            self._eliminate()
            self.turn = 0
        self.turn += 1
        return self.active[self.turn - 1]

    def _eliminate(self) -> None:
        active, best_bound, kept = self.active, math.inf, 0
        for arm in active[: self.remaining]:
            best_bound = min(best_bound, self.mean[arm] + self.width * self.root[arm])
        for place in range(self.remaining):
            arm = active[place]
            if self.mean[arm] - self.width * self.root[arm] <= best_bound:
                active[kept] = arm
                kept += 1
        self.remaining = kept


@compilable
class Thompson(Learner):
    """Thompson sampling from Beta posteriors. A loss between 0 and 1 is turned into a coin flip.

    Examples:
        >>> import simband as sb
        >>> coins = sb.nature.Bernoulli([1, 0])
        >>> sb.Experiment(coins, 2, {"it": Thompson()}, 2000).trace("it").action[-5:]
        array([1, 1, 1, 1, 1])
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.rng = rng
        self.losses = np.ones(problem.arms)
        self.wins = np.ones(problem.arms)
        self.sample: Floats = np.zeros(problem.arms)

    def act(self) -> int:
        for arm in range(len(self.sample)):
            self.sample[arm] = self.rng.beta(self.losses[arm], self.wins[arm])
        return argmin(self.sample)

    def act_among(self, available: Mask) -> int:
        self.act()
        return argmin(self.sample + 2.0 * ~available)

    def observe(self, arm: int, loss: float) -> None:
        if self.rng.random() < loss:
            self.losses[arm] += 1
        else:
            self.wins[arm] += 1
