"""Contextual learners for late conversions: Vernade and others, Linear Bandits with Stochastic
Delayed Feedback (ICML 2020).

Each arm has its own linear model of the context. A play enters V at once and its conversion enters
B when it comes, so a failure needs no report. V^-1 B then estimates F(m) theta, not theta.
"""

import math

import numpy as np

from simband.core import migrations, validation
from simband.core.part import Floats, Mask, compilable
from simband.core.problem import Problem
from simband.core.vectors import add_scaled, argmin
from simband.learners.base import Learner
from simband.learners.memos import Memos
from simband.learners.propensities import chances_of_largest, deferred


class OnTheFly(Learner):
    sees = "known delay"
    uses_context = True

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d = problem.arms, problem.context_size
        if problem.context_shape != (d,):
            raise ValueError("it takes one context for all arms, not features for each")
        self.rng = rng
        # The arm is the last index, so that each step runs along all arms at once.
        self.V_inverse = np.repeat(np.eye(d)[:, :, None], K, axis=2)
        self.B, self.solved = np.zeros((d, K)), np.zeros((d, K))
        self.mean, self.norm, self.score = np.zeros(K), np.zeros(K), np.zeros(K)
        self.context_at_origin = Memos(d, problem.max_waiting)
        self.conversions, self.t = 1.0, 0

    def act(self, context: Floats) -> int:  # type: ignore[override]
        self._predict(context)
        return self._play(argmin(self.score), context)

    def act_among(self, available: Mask, context: Floats) -> int:
        self._predict(context)
        for arm in range(len(available)):
            self.score[arm] = self.score[arm] if available[arm] else math.inf
        return self._play(argmin(self.score), context)

    def _predict(self, context: Floats) -> None:
        self.t += 1
        solved, mean, norm = self.solved, self.mean, self.norm
        mean.fill(0.0)
        norm.fill(0.0)
        for i in range(len(context)):
            row, B = solved[i], self.B[i]  # V^-1 a
            row.fill(0.0)
            for j in range(len(context)):
                add_scaled(row, context[j], self.V_inverse[i, j])
            add_scaled(norm, context[i], row)
            for arm in range(len(mean)):
                mean[arm] += row[arm] * B[arm]
        self._score()

    def _play(self, arm: int, context: Floats) -> int:
        solved, norm = self.solved, self.norm
        for i in range(len(context)):  # Sherman and Morrison
            for j in range(len(context)):
                self.V_inverse[i, j, arm] -= solved[i, arm] * solved[j, arm] / (1 + norm[arm])
        self.context_at_origin.put_row(self.t, context)
        self._played(math.sqrt(max(norm[arm], 0.0)))
        return arm

    def observe(self, arm: int, loss: float, origin: int) -> None:
        if self.context_at_origin.has_given_up(origin):
            return
        context = self.context_at_origin.pop_row(origin)
        self.conversions += 1 - loss
        for i in range(len(context)):
            self.B[i, arm] += (1 - loss) * context[i]

    def _score(self) -> None:
        """Fill ``score``, whose least arm is played; ``norm`` holds each |a|_V squared."""
        raise NotImplementedError

    def _played(self, length: float) -> None:
        pass

    def _noise(self) -> float:
        """A reward's deviation is at most the root of its mean, and at most 1/2."""
        return math.sqrt(min(0.25, self.conversions / self.t))

    __setstate__ = migrations.waiting


@compilable
class OTFLinUCB(OnTheFly):
    """Plays the arm with the highest a.V^-1 B + width |a|_V, with lambda = 1.

    Args:
        tuning: ``"theorem"`` is the paper's width, 2 f_t plus |a_s|_V summed over the last m
            plays, each as it was when played. It explores for millions of slots when
            conversions are rare. ``"practical"`` is sqrt(2 ln t) deviations of the reward, and
            has no theorem.
        delta: The theorem's chance of failure.
    """

    def __init__(self, tuning: str = "practical", delta: float = 0.05) -> None:
        self.by_theorem = validation.one_of("tuning", tuning, ["practical", "theorem"]) == "theorem"
        self.delta = validation.positive("delta", validation.fraction("delta", delta))

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        self.m, self.dim = 0, problem.arms * problem.context_size
        if self.by_theorem:
            self.m = int(problem.delays[problem.delays < problem.horizon].max(initial=0))
        self.lengths, self.recent = np.zeros(max(1, self.m)), 0.0

    def _score(self) -> None:
        width = self._noise() * math.sqrt(2 * math.log(1 + self.t))
        if self.by_theorem:
            log_volume = self.dim * math.log(1 + self.t / self.dim)
            f_t = 1 + math.sqrt(log_volume - 2 * math.log(self.delta))
            width = 2 * f_t + self.recent
        for arm in range(len(self.score)):
            self.score[arm] = -self.mean[arm] - width * math.sqrt(max(self.norm[arm], 0.0))

    def _played(self, length: float) -> None:
        if self.m:
            self.recent += length - self.lengths[self.t % self.m]
            self.lengths[self.t % self.m] = length


@compilable
class LinearThompson(OnTheFly):
    """Samples each arm's reward from a normal about a.V^-1 B. It has no theorem."""

    def _score(self) -> None:
        noise = self._noise()
        for arm in range(len(self.score)):
            deviation = noise * math.sqrt(max(self.norm[arm], 0.0))
            self.score[arm] = -self.mean[arm] - deviation * self.rng.standard_normal()

    @deferred
    def policy(self) -> Floats:
        """The arms' chances in the latest context. Just after `act`, they are that decision's."""
        return self.policy_among(np.ones(len(self.mean), dtype=np.bool_))

    def policy_among(self, available: Mask) -> Floats:
        from scipy import special

        if not (self.norm > 0).all():  # before any context, or for one of zeros, all scores tie
            return (np.arange(len(self.mean)) == np.argmax(available)).astype(float)
        deviations = self._noise() * np.sqrt(self.norm)
        return chances_of_largest(
            lambda x: special.ndtr((x - self.mean) / deviations),
            lambda u: self.mean + deviations * special.ndtri(u),
            available,
        )
