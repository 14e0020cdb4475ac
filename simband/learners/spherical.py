"""Convex learners that estimate a gradient along one random direction u."""

import heapq
import math

import numpy as np

from simband.core import validation
from simband.core.part import Floats, compilable
from simband.core.problem import Problem
from simband.core.vectors import add_scaled, assign, on_sphere
from simband.learners.base import given
from simband.learners.descent import Descent, lipschitz
from simband.learners.memos import Memos


class Spherical(Descent):
    """Remembers the u of each slot until its feedback comes."""

    sees = "known delay"

    def __init__(self, eta: float | None = None, delta: float | None = None) -> None:
        self.given = given(eta=eta, delta=delta)

    def _begin_drawing(self, problem: Problem, rng: np.random.Generator, delta: float) -> None:
        self._begin(problem, margin=delta)
        self.rng, self.K = rng, len(self.domain.directions)
        self.lengths = np.zeros(self.K)
        self.u_at_origin = Memos(self.domain.dim)
        self.played = self.x.copy()
        self.t = 0

    def _draw_u(self) -> Floats:
        self.t += 1
        on_sphere(self.lengths, self.rng)
        u = self.domain.along_directions(self.lengths)
        self.u_at_origin.put_row(self.t, u)
        return u

    def _play_near_x(self, delta: float) -> Floats:
        assign(self.played, self.x)
        add_scaled(self.played, delta, self._draw_u())
        return self.played


@compilable
class TwoPoint(Spherical):
    """Agarwal, Dekel and Xiao (COLT 2010): g = K (f(x + delta u) - f(x - delta u)) u / (2 delta).

    Args:
        eta: The step; R / (K L sqrt(T + 2D)) by default.
        delta: The length of the two probes; r / T by default.
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        domain, r = problem.domain, problem.domain.inner_radius
        self.delta = self.given.get("delta") or r / min(1 + problem.horizon, 10**8)
        self._begin_drawing(problem, rng, self.delta)
        self.eta = self.given.get("eta") or domain.diameter / (
            self.K * lipschitz(problem) * math.sqrt(problem.horizon + 2 * problem.total_delay)
        )
        self.offsets = np.zeros((2, domain.dim))

    def act(self) -> Floats:
        u = self._draw_u()
        for k in range(len(u)):
            self.offsets[0, k], self.offsets[1, k] = self.delta * u[k], -self.delta * u[k]
        return self.x

    def probes(self) -> Floats:
        return self.offsets

    def observe(self, values: Floats, origin: int) -> None:
        slope = self.K * (values[1] - values[2]) / (2 * self.delta)
        self._step(self.eta * slope, self.u_at_origin.pop_row(origin))


@compilable
class FKM(Spherical):
    """Flaxman, Kalai and McMahan (SODA 2005): play x + delta u, and take g = K f u / delta.

    Losses are measured from the middle of their range, which lowers g's variance and leaves
    its mean alone. The tuning is their Theorem 2's.

    Args:
        eta: The step; R delta / (2 K C sqrt(T)) by default, where C is half the range.
        delta: How far play strays from x; of order T^(-1/4) by default, and at most r / 2.
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self._tune(problem, rng)

    def _tune(self, problem: Problem, rng: np.random.Generator, anytime: bool = False) -> None:
        domain, (low, high) = problem.domain, problem.loss_range
        K, radius, r = len(domain.directions), domain.diameter / 2, domain.inner_radius
        self.middle = (low + high) / 2 if math.isfinite(high - low) else 0.0
        if len(self.given) < 2:
            if not math.isfinite(high - low):
                raise ValueError("this tuning needs the nature's loss_range; or give eta and delta")
            C, T = (high - low) / 2 or 1.0, 1 if anytime else problem.horizon
        self.delta = self.given.get("delta") or min(
            r / 2, T**-0.25 * math.sqrt(radius * K * C * r / (3 * (lipschitz(problem) * r + C)))
        )
        self.eta = self.given.get("eta") or radius * self.delta / (K * C * math.sqrt(T))
        self._begin_drawing(problem, rng, self.delta)

    def act(self) -> Floats:
        return self._play_near_x(self.delta)

    def observe(self, values: Floats, origin: int) -> None:
        slope = self.K * (values[0] - self.middle) / self.delta
        self._step(self.eta * slope, self.u_at_origin.pop_row(origin))


@compilable
class GOLD(FKM):
    """Heliou, Mertikopoulos and Zhou (ICML 2020): FKM that uses one value a slot, the oldest.

    The step falls as t^-max(3/4, (2 + a)/3), and delta as t^-min(1/4, (1 - a)/3). These
    exponents have not been checked against the paper.

    Args:
        eta: The first step; FKM's for T = 1 by default.
        delta: The first delta, likewise.
        growth: a, from 0 to 1, where delays grow more slowly than t^a.
    """

    def __init__(
        self, eta: float | None = None, delta: float | None = None, growth: float = 0.0
    ) -> None:
        super().__init__(eta, delta)
        self.growth = validation.fraction("growth", growth)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self._tune(problem, rng, anytime=True)
        # A heap of origins. numba cannot type an empty list, so it holds one that is never due.
        self.waiting = [validation.MAX_HORIZON + 1]
        self.value_at_origin = Memos()

    def act(self) -> Floats:
        if len(self.waiting) > 1:  # the step that ends slot t
            origin = heapq.heappop(self.waiting)
            eta = self.eta * math.pow(float(self.t), -max(3 / 4, (2 + self.growth) / 3))
            slope = self.K * self.value_at_origin.pop(origin) / self._delta(origin)
            self.shrink = 1 - self._delta(self.t + 1) / self.domain.inner_radius
            self._step(eta * slope, self.u_at_origin.pop_row(origin))
        return self._play_near_x(self._delta(self.t + 1))

    def observe(self, values: Floats, origin: int) -> None:
        heapq.heappush(self.waiting, origin)
        self.value_at_origin.put(origin, values[0] - self.middle)

    def _delta(self, t: int) -> float:
        return self.delta * math.pow(float(t), -min(1 / 4, (1 - self.growth) / 3))
