"""What the learners of points share: a projected step, and its usual size."""

import math

from simband.core.part import Floats
from simband.core.problem import Problem
from simband.core.vectors import add_scaled
from simband.learners.base import Learner


class Descent(Learner):
    """Projected descent from the domain's centre."""

    chooses = "points"

    def _begin(self, problem: Problem, margin: float = 0.0) -> None:
        """Keep x where every point within ``margin`` of it is feasible.

        The paper's (1 - delta) X does so only if X holds the unit ball; (1 - delta / r) X
        does so for any X that holds a ball of radius r.
        """
        self.domain = problem.domain
        if margin >= self.domain.inner_radius:
            raise ValueError(
                f"delta = {margin:g} must be below the radius of the largest ball in the domain, "
                f"{self.domain.inner_radius:g}"
            )
        self.shrink = 1 - margin / self.domain.inner_radius
        self.x = self.domain.centre.copy()

    def act(self) -> Floats:
        return self.x

    def policy(self) -> Floats:
        return self.x

    def _step(self, eta: float, gradient: Floats) -> None:
        add_scaled(self.x, -eta, gradient)
        self.domain.project(self.x, self.shrink)


def constant_step(problem: Problem, tuning: str) -> float:
    """Theorem 2's step with a constant of 1, or the one that minimises the regret bound."""
    K, T, D = len(problem.domain.directions), problem.horizon, problem.total_delay
    if tuning == "theorem":
        return 1 / math.sqrt(K * (T + D))
    return problem.domain.diameter / (lipschitz(problem) * math.sqrt(T + 2 * D))


def lipschitz(problem: Problem) -> float:
    if not math.isfinite(problem.lipschitz):
        raise ValueError(
            "this tuning needs a bound on the gradient: give the nature lipschitz=..., "
            "or the learner eta=..."
        )
    return problem.lipschitz or 1.0  # with flat losses any step will do
