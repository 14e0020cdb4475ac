"""Convex sets of points."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import Floats, Part, compilable
from simband.core.vectors import add_scaled, dot, on_sphere

#: How far rounding may carry a feasible point outside, relative to the domain's size.
SLACK = 1e-9

Constraints = tuple[float | Floats, float | Floats, list[tuple[str, Callable, Callable]]]


class Domain(Part):
    """A convex set.

    Attributes:
        centre: The centre of the largest ball inside, where learners start.
        inner_radius: That ball's radius.
        diameter: The greatest distance between two points.
        directions: Orthonormal rows that span the ways a point can move.
    """

    def __init__(self, centre: Floats, inner_radius: float, diameter: float) -> None:
        self.dim = len(centre)
        self.centre = validation.numbers("the centre", centre, ndim=1)
        self.inner_radius = inner_radius
        self.diameter = diameter
        self.directions = validation.numbers("the directions", self._directions(), ndim=2)

    def project(self, x: Floats, shrink: float = 1.0) -> None:
        """Move x, in place, to the nearest point of the domain shrunk about its centre."""
        raise NotImplementedError

    def contains(self, x: Floats) -> bool:
        raise NotImplementedError

    def sample(self, rng: np.random.Generator) -> Floats:
        """A uniformly random point."""
        raise NotImplementedError

    def along_directions(self, lengths: Floats) -> Floats:
        """The vector that goes so far along each of `directions`."""
        return lengths

    def constraints(self) -> Constraints:
        """Bounds below and above, and scipy's (type, function, gradient) for the rest."""
        raise NotImplementedError

    def reach(self) -> float:
        """The greatest length of a point."""
        raise NotImplementedError

    def _directions(self) -> Floats:
        return np.eye(self.dim)


def _dimensions(dim: int, least: int = 1) -> int:
    return validation.whole("dim", dim, least, validation.MAX_DIMENSIONS)


@compilable
class Ball(Domain):
    """The points within ``radius`` of zero.

    Examples:
        >>> Ball(2, radius=5).project(x := np.array([6.0, 8.0]))
        >>> x
        array([3., 4.])
    """

    def __init__(self, dim: int, radius: float = 1.0) -> None:
        self.radius = validation.positive("radius", radius)
        super().__init__(np.zeros(_dimensions(dim)), self.radius, 2 * self.radius)

    def project(self, x: Floats, shrink: float = 1.0) -> None:
        square, radius = dot(x, x), shrink * self.radius
        if square > radius**2:
            factor = radius / math.sqrt(square)
            for k in range(len(x)):
                x[k] *= factor

    def contains(self, x: Floats) -> bool:
        return dot(x, x) <= self.radius**2 * (1 + SLACK)

    def sample(self, rng: np.random.Generator) -> Floats:
        x = np.zeros(self.dim)
        on_sphere(x, rng)
        return x * (self.radius * rng.random() ** (1 / self.dim))

    def constraints(self) -> Constraints:
        square = self.radius**2
        inside = "ineq", lambda x: 1 - x @ x / square, lambda x: -2 * x / square
        return -self.radius, self.radius, [inside]

    def reach(self) -> float:
        return self.radius


@compilable
class Box(Domain):
    """The points from ``low`` to ``high``: two lists, or two numbers and ``dim``.

    Examples:
        >>> Box([0, 0], [1, 4]).centre
        array([0.5, 2. ])
    """

    def __init__(self, low: ArrayLike, high: ArrayLike, dim: int | None = None) -> None:
        dim = _dimensions(max(np.size(low), np.size(high)) if dim is None else dim)
        if not {np.size(low), np.size(high)} <= {1, dim}:
            raise ValueError(f"low and high must each be one number or {dim}")
        self.low = validation.numbers("low", np.broadcast_to(low, dim), ndim=1)
        self.high = validation.numbers("high", np.broadcast_to(high, dim), ndim=1)
        sides = self.high - self.low
        if sides.min() <= 0:
            raise ValueError(f"low must be below high, but is not at position {sides.argmin()}")
        super().__init__(self.low + sides / 2, sides.min() / 2, float(np.linalg.norm(sides)))

    def project(self, x: Floats, shrink: float = 1.0) -> None:
        for k in range(len(x)):
            margin = (1 - shrink) * (self.centre[k] - self.low[k])
            x[k] = min(max(x[k], self.low[k] + margin), self.high[k] - margin)

    def contains(self, x: Floats) -> bool:
        inside = True
        for k in range(len(x)):
            slack = SLACK * (self.high[k] - self.low[k])
            inside &= self.low[k] - slack <= x[k] <= self.high[k] + slack
        return inside

    def sample(self, rng: np.random.Generator) -> Floats:
        x = np.zeros(self.dim)
        for k in range(len(x)):
            x[k] = self.low[k] + rng.random() * (self.high[k] - self.low[k])
        return x

    def constraints(self) -> Constraints:
        return self.low, self.high, []

    def reach(self) -> float:
        return float(np.linalg.norm(np.maximum(-self.low, self.high)))


@compilable
class Simplex(Domain):
    """The ways to split a whole into ``dim`` shares.

    Examples:
        >>> Simplex(4).centre
        array([0.25, 0.25, 0.25, 0.25])
    """

    def __init__(self, dim: int) -> None:
        dim = _dimensions(dim, least=2)
        super().__init__(np.full(dim, 1 / dim), 1 / math.sqrt(dim * (dim - 1)), math.sqrt(2))

    def project(self, x: Floats, shrink: float = 1.0) -> None:
        # Michelot's method: raise the cut until the shares above it have the right sum.
        least = (1 - shrink) / len(x)
        cut, kept = -math.inf, len(x) + 1
        while True:
            total, count = 0.0, 0
            for share in x:
                if share > cut:
                    total, count = total + share, count + 1
            if not 0 < count < kept:
                break
            cut, kept = (total - shrink) / count, count
        for k in range(len(x)):
            x[k] = least + max(x[k] - cut, 0.0)

    def contains(self, x: Floats) -> bool:
        total = 0.0
        for share in x:
            if share < -SLACK:
                return False
            total += share
        return abs(total - 1) <= SLACK

    def sample(self, rng: np.random.Generator) -> Floats:
        x, total = np.zeros(self.dim), 0.0
        for k in range(len(x)):
            x[k] = rng.standard_exponential()
            total += x[k]
        return x / total

    def along_directions(self, lengths: Floats) -> Floats:
        vector = np.zeros(self.dim)
        for row in range(len(lengths)):
            add_scaled(vector, lengths[row], self.directions[row])
        return vector

    def constraints(self) -> Constraints:
        return 0.0, 1.0, [("eq", lambda x: x.sum() - 1, np.ones_like)]

    def reach(self) -> float:
        return 1.0

    def _directions(self) -> Floats:
        from scipy.linalg import helmert

        return np.asarray(helmert(self.dim))
