"""The best fixed point in hindsight."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simband.core.part import Floats
from simband.nature.base import Comparator
from simband.nature.domains import Domain

ROUNDS = 12
#: SLSQP's time grows with the cube of the dimensions.
MANY_DIMENSIONS = 60

Value = Callable[[Floats], float]
Slope = Callable[[Floats], Floats]


def best_point(
    total: Value, domain: Domain, gradient: Slope | None = None, curvature: Floats | None = None
) -> Floats:
    """Minimise a convex function over a domain, given its rough curvature along each axis."""
    x, step = domain.centre.copy(), domain.inner_radius / 2
    least = total(x)
    if gradient and curvature is not None:
        unit = max(abs(gradient(x)).max() * step, curvature.max() * step**2 / 2) or 1.0
    else:
        ways = step * domain.directions
        rises = np.array([[total(x + way), total(x - way)] for way in ways]) - least
        unit = abs(rises).max() or 1.0
        curvature = rises.sum(axis=1) / step**2 if len(ways) == len(x) else np.zeros(len(x))
    # SLSQP's tolerance is absolute and it assumes a curvature of 1, so each round is rescaled
    # so that the improvement of the round before counts as 1.
    for _ in range(ROUNDS):
        scale = np.sqrt(unit / np.maximum(curvature, unit / domain.diameter**2))
        found = _descend(total, gradient, domain, x, least, scale, unit)
        value = total(found)
        unit = max(unit * 1e-6, least - value)
        if value < least:
            x, least = found, value
        if unit < 1e-10 * abs(least):
            break
    return x


def _descend(
    total: Value,
    gradient: Slope | None,
    domain: Domain,
    start: Floats,
    level: float,
    scale: Floats,
    unit: float,
) -> Floats:
    """One round: minimise (total - level) / unit over the points start + scale * y."""
    from scipy.optimize import minimize

    def point(y: Floats) -> Floats:
        return start + scale * y

    low, high, constraints = domain.constraints()

    def objective(y: Floats) -> float:
        return (total(np.clip(point(y), low, high)) - level) / unit

    slope: Any = (lambda y: gradient(point(y)) * scale / unit) if gradient else "3-point"
    bounds = np.column_stack([low - start, high - start]) / scale[:, None]
    limits = [
        {
            "type": kind,
            "fun": lambda y, f=f: f(point(y)),
            "jac": lambda y, df=df: df(point(y)) * scale,
        }
        for kind, f, df in constraints
    ]
    if gradient and domain.dim > MANY_DIMENSIONS:
        y = _by_multipliers(objective, slope, bounds, limits)
    else:
        options = {"ftol": 1e-14, "maxiter": 100 + 10 * domain.dim}
        how = {"jac": slope, "bounds": bounds, "constraints": limits, "options": options}
        y = minimize(objective, np.zeros(domain.dim), method="SLSQP", **how).x
    x = point(y)
    domain.project(x)
    return x


def _by_multipliers(objective: Value, slope: Slope, bounds: Floats, limits: list[dict]) -> Floats:
    """L-BFGS-B within the bounds, with an augmented Lagrangian for a domain's one other limit."""
    from scipy.optimize import minimize

    y, price, weight = np.zeros(len(bounds)), 0.0, 10.0

    def excess(y: Floats) -> float:
        beyond = sum(-limit["fun"](y) for limit in limits)
        return max(beyond, -price / weight) if limits and limits[0]["type"] == "ineq" else beyond

    def priced(y: Floats) -> tuple[float, Floats]:
        beyond, push = excess(y), sum(-limit["jac"](y) for limit in limits)
        value = objective(y) + price * beyond + weight * beyond**2 / 2
        return value, slope(y) + (price + weight * beyond) * push

    for _ in range(30):
        options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 2000}
        y = minimize(priced, y, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        if abs(excess(y)) < 1e-9:
            break
        price, weight = price + weight * excess(y), 4 * weight
    return y


def point_comparator(point: Floats, losses: Floats) -> Comparator:
    shown = ", ".join(f"{round(value, 6) + 0.0:.4g}" for value in point[:8])
    return Comparator(f"the point ({shown}{', ...' if len(point) > 8 else ''})", losses)
