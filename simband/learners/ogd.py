"""Descent on true gradients: the baselines with full information."""

import math

import numpy as np

from simband.core import validation
from simband.core.part import Floats, compilable
from simband.core.problem import Problem
from simband.core.vectors import dot
from simband.learners.base import given
from simband.learners.descent import Descent, constant_step, lipschitz
from simband.learners.memos import Memos


@compilable
class OGD(Descent):
    """Online gradient descent: Zinkevich (ICML 2003). Each gradient is applied on arrival.

    Args:
        eta: The step size.
        tuning: Supplies eta, as in `DBGD`.
    """

    sees = "full"

    def __init__(self, eta: float | None = None, tuning: str = "theorem") -> None:
        self.given = given(eta=eta)
        self.tuning = validation.one_of("tuning", tuning, ["theorem", "scaled"])

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.eta = self.given.get("eta") or constant_step(problem, self.tuning)
        self._begin(problem)

    def observe(self, gradient: Floats, origin: int) -> None:
        self._step(self.eta, gradient)


@compilable
class SOLID(Descent):
    """One descent that takes gradients as they come: Joulani, Gyorgy and Szepesvari (AAAI 2016).

    Args:
        eta: A constant step. By default the step adapts to the gradients seen, as
            R / sqrt(2 (S + L^2 (m^2 + m))) with m twice the largest delay. These constants
            have not been checked against the paper.
    """

    sees = "full"

    def __init__(self, eta: float | None = None) -> None:
        self.given = given(eta=eta)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self._begin(problem)
        self.adapts = "eta" not in self.given
        self.eta = self.given.get("eta", 0.0)
        m = 2 * problem.max_delay if self.adapts else 0
        self.S = lipschitz(problem) ** 2 * (m**2 + m) if m else 0.0
        self.lengths = 0.0  # the sum of the lengths of the gradients applied so far
        self.lengths_at_origin = Memos()
        self.t = 0

    def act(self) -> Floats:
        self.t += 1
        self.lengths_at_origin.put(self.t, self.lengths)
        return self.x

    def observe(self, gradient: Floats, origin: int) -> None:
        G = math.sqrt(dot(gradient, gradient))
        applied_meanwhile = self.lengths - self.lengths_at_origin.pop(origin)
        self.lengths += G
        self.S += G**2 + 2 * G * applied_meanwhile
        if self.adapts and self.S > 0:
            self.eta = self.domain.diameter / math.sqrt(2 * self.S)
        self._step(self.eta, gradient)
