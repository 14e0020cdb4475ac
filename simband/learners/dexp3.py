"""DEXP3: Li, Chen and Giannakis, Bandit Online Learning with Unknown Delays (AISTATS 2019)."""

import math

import numpy as np

from simband.core import migrations, validation
from simband.core.part import Floats, Mask, compilable
from simband.core.problem import Problem
from simband.core.vectors import argmin, draw, restricted
from simband.learners.base import Learner, given
from simband.learners.weights import TINY, FlooredWeights


@compilable
class DEXP3(Learner):
    """Exponential weights for unknown delays (Algorithm 1).

    Args:
        eta: The learning rate.
        delta1: The cap on a loss estimate; may be infinite.
        delta2: No probability falls far below ``delta2 / K``; may be 0.
        tuning: Supplies the settings not given. ``"theorem"`` is Theorem 1's with a constant
            of 1, under which one long delay stops all learning. ``"practical"`` keeps
            learning, but has no theorem.

    Examples:
        >>> learner = DEXP3(eta=0.1, delta1=2, delta2=0.9)
        >>> learner.start(Problem(arms=3), np.random.default_rng(0))
        >>> learner.observe(0, loss=0.9)  # from some earlier slot
        >>> learner.policy().round(3)
        array([0.297, 0.351, 0.351])
    """

    def __init__(
        self,
        eta: float | None = None,
        delta1: float | None = None,
        delta2: float | None = None,
        tuning: str = "practical",
    ) -> None:
        self.tuning = validation.one_of("tuning", tuning, ["practical", "theorem"])
        self.given = given(eta=eta)
        if delta1 is not None:
            self.given["delta1"] = validation.positive("delta1", delta1, infinite=True)
        if delta2 is not None:
            self.given["delta2"] = validation.fraction("delta2", delta2)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.eta, self.delta1, self.delta2 = _tune(problem, self.tuning, **self.given)
        self.rng = rng
        self.w = FlooredWeights(problem.arms, floor=self.delta2 / problem.arms)
        self.chance, self.has_met_mask = np.zeros(problem.arms), False
        #: The exponents of (6) that wait for the next refresh, once there has been one.
        self.steps, self.is_refreshed = np.zeros(problem.arms), False

    def act(self) -> int:
        self.w.freeze()  # (9): the updates so far become p_t
        if self.has_met_mask:
            self._note(self.policy())
        return self.w.tree.draw(self.rng.random())

    def played(self, arm: int, count: int = 1) -> None:
        pass

    def observe(self, arm: int, loss: float, count: int = 1) -> None:
        if self.has_met_mask:  # divide by the arm's chance, or it would gain by being unavailable
            loss = loss * self.w.frozen(arm) / self.w.frozen_sum / max(self.chance[arm], TINY)
        estimate = loss / self.w.frozen(arm) * self.w.frozen_sum  # (5): over p_t, not p at origin
        step = count * self.eta * min(self.delta1, estimate)
        if self.is_refreshed:
            self.steps[arm] += step
        else:
            self.w.multiply(arm, math.exp(-step))  # (6)
            self.w.normalise_and_floor()  # (7)

    def refresh(self) -> None:
        """Take a period's steps together, so that the floor does not depend on their order."""
        least = self.steps[argmin(self.steps)]  # which all share, and which could underflow
        for arm in range(len(self.steps)):
            self.w.multiply(arm, math.exp(least - self.steps[arm]))
            self.steps[arm] = 0.0
        self.w.normalise_and_floor()
        self.w.freeze()
        self.is_refreshed = True

    def policy(self) -> Floats:
        return self.w.tree.probabilities()  # (8)

    def act_among(self, available: Mask) -> int:
        """Draw from p restricted to the available arms, and note each arm's recent chance."""
        self.w.freeze()
        self.rng.random()  # unused, but a stored learner must go on as it would have
        chances = restricted(self.w.tree.weights, available)
        self._note(chances)
        self.has_met_mask = True
        return draw(chances, self.rng)

    def observe_among(self, arm: int, loss: float, utility: float) -> None:
        self.observe(arm, loss)

    def _note(self, chances: Floats) -> None:
        rate = 1 / min(self.w.freezes, 10 * len(chances))
        for arm in range(len(chances)):
            self.chance[arm] += rate * (chances[arm] - self.chance[arm])

    __setstate__ = migrations.dexp3


def _tune(
    problem: Problem,
    tuning: str,
    eta: float | None = None,
    delta1: float | None = None,
    delta2: float | None = None,
) -> tuple[float, float, float]:
    K = problem.arms
    if delta2 is None:
        delta2 = 1 / (problem.horizon + problem.total_delay)
    if eta is None:
        T, D = problem.horizon, problem.total_delay
        eta = math.sqrt((1 + math.log(K)) / (K * (T + D) if tuning == "theorem" else K * T + D))
    if delta1 is None and tuning == "practical":
        delta1 = 1 / (2 * eta)
    if delta1 is None:
        longest = problem.max_delay
        delta1 = (1 / (2 * longest) - delta2) / eta if longest else math.inf
        if delta1 <= 0:
            raise ValueError(
                f"Theorem 1 gives delta1 = {delta1:g}, which would reward every loss: "
                f"delta2 = {delta2:g} must be below 1 / (2 x the largest delay, {longest})"
            )
    return eta, delta1, delta2
