"""What the learners of points share: a projected step, and its size."""

import math

from simband.core import migrations
from simband.core.part import Floats
from simband.core.problem import Problem
from simband.core.vectors import add_scaled
from simband.learners.adaptive_step import AdaptiveStep
from simband.learners.base import Learner
from simband.learners.probe_length import ShortProbe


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

    def _keep_margin(self, margin: float) -> None:
        self.shrink = 1 - margin / self.domain.inner_radius
        self.domain.project(self.x, self.shrink)

    def _step(self, eta: float, gradient: Floats) -> None:
        add_scaled(self.x, -eta, gradient)
        self.domain.project(self.x, self.shrink)


class GradientDescent(Descent):
    """Descent whose step is an `AdaptiveStep`, unless the user gives eta or another tuning."""

    given: dict[str, float]
    tuning: str
    eta: float

    def _wants_adaptive_step(self) -> bool:
        return self.tuning == "adaptive" and "eta" not in self.given

    def _begin(self, problem: Problem, margin: float = 0.0) -> None:
        super()._begin(problem, margin)
        self.step, self.is_adaptive = AdaptiveStep(self.domain), self._wants_adaptive_step()

    def act(self) -> Floats:
        self.step.count_decision()
        return self.x

    def _descend(self, slope: float, direction: Floats) -> None:
        """Step against the gradient slope * direction."""
        if self.is_adaptive:
            self.eta = self.step.size(self.x, slope, direction)
        self._step(self.eta * slope, direction)

    __setstate__ = migrations.descent


class DifferenceDescent(GradientDescent):
    """Descent on differences between values of one slot, taken delta apart."""

    delta: float

    def _begin_probing(self, problem: Problem) -> None:
        """Set eta and delta as the adaptive step has them. Another tuning then replaces them."""
        self.short_probe = ShortProbe(problem.domain.inner_radius)
        self.seeks_delta = self._wants_adaptive_step() and "delta" not in self.given
        self.eta, self.delta = 0.0, self.given.get("delta", self.short_probe.length)

    def _descend_on(self, values: Floats, slope: float, direction: Floats) -> None:
        step = self.step
        if self.is_adaptive:
            step.note_loss(values[0], slope, direction)
        self._descend(slope, direction)
        if self.seeks_delta and step.reviewed_at == step.steps:
            self.short_probe.review(values, self.x, math.sqrt(step.R2), step.steps + step.lag())
            self.delta = self.short_probe.length
            self._keep_margin(self.delta)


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
