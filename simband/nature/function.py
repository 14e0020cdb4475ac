"""Any Python function as a convex loss."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import Floats
from simband.nature.base import ConvexNature
from simband.nature.domains import Domain


class Function(ConvexNature):
    """The loss ``f(t, x)``, with t from 1. It must give the same value whenever it is asked.

    Args:
        f: Convex in x.
        domain: Where x may lie.
        gradient: ``gradient(t, x)``, for the learners that see gradients.
        loss_range: Bounds on f, for the tunings that need them.
        lipschitz: A bound on the gradient's length, likewise.

    Examples:
        >>> import simband as sb
        >>> Function(lambda t, x: t * x @ x, sb.Ball(2)).loss(4, np.array([0.5, 0.0]))
        1.0
    """

    def __init__(
        self,
        f: Callable[[int, Floats], float],
        domain: Domain,
        gradient: Callable[[int, Floats], ArrayLike] | None = None,
        loss_range: tuple[float, float] | None = None,
        lipschitz: float = math.inf,
    ) -> None:
        if not callable(f) or not isinstance(domain, Domain):
            raise ValueError("Function needs f(t, x) and a domain, such as sb.Ball(3)")
        self.f, self.domain, self._gradient = f, domain, gradient
        self.lipschitz = validation.positive("lipschitz", lipschitz, infinite=True)
        if loss_range is not None:
            self.loss_range = validation.interval("loss_range", loss_range)

    def loss(self, t: int, action: Floats) -> float:
        value = self.f(t, action.copy())
        try:
            return float(value)
        except TypeError:
            raise ValueError(f"f({t}, x) must be one number, not {value!r}") from None

    def gradient(self, t: int, x: Floats) -> Floats:
        assert self._gradient is not None
        return np.array(self._gradient(t, x.copy()), dtype=float).ravel()

    @property
    def has_gradient(self) -> bool:
        return self._gradient is not None
