"""Losses drawn at random about known means."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import Floats, compilable
from simband.nature.base import Nature, RegretKind


class Stochastic(Nature):
    """Arms with a row of parameters for each phase.

    One random number serves all arms in a slot: a bandit cannot tell, a slot costs O(1), and
    learners that play the same arm get the same loss.
    """

    regret_kind: RegretKind = "pseudo"

    def __init__(
        self, centres: Floats, deviations: Floats, means: Floats, changes: Sequence[int]
    ) -> None:
        ends = [validation.whole("a change", slot) for slot in changes]
        if len(ends) != len(means) - 1 or ends != sorted(set(ends)):
            raise ValueError(f"{len(means)} phases need {len(means) - 1} rising changes: {ends}")
        self.arms = means.shape[1]
        self.low, self.high = self.loss_range
        self.centres = validation.numbers("means", centres, ndim=2)
        self.deviations = validation.numbers("sd", deviations, ndim=2)  # 0 for a Bernoulli arm
        self.means = validation.numbers("means", means, ndim=2)
        self.gaps = validation.numbers("gaps", means - means.min(axis=1, keepdims=True), ndim=2)
        self.ends = np.array([*ends, validation.MAX_COUNTED])

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.phase = 0

    def loss(self, t: int, action: int) -> float:
        if t > self.ends[self.phase]:
            self.phase += 1
        centre, deviation = self.centres[self.phase, action], self.deviations[self.phase, action]
        if deviation == 0:
            return 1.0 if self.rng.random() < centre else 0.0
        return min(max(centre + deviation * self.rng.standard_normal(), self.low), self.high)

    def gap(self, t: int, action: int) -> float:
        return self.gaps[self.phase, action]

    def steady_until(self, t: int) -> int:
        """For the counts engine: move on to slot t, and give the last slot with its means."""
        while t > self.ends[self.phase]:
            self.phase += 1
        return self.ends[self.phase]

    def failures(self, t: int, arm: int, plays: int) -> int:
        """How many of these plays of a Bernoulli arm, made from slot t on, lose 1."""
        return self.rng.binomial(plays, self.centres[self.phase, arm])


@compilable
class Bernoulli(Stochastic):
    """Each arm loses 1 with its probability in ``means``, and otherwise 0.

    Examples:
        >>> Bernoulli([0.25, 0.75]).gaps
        array([[0. , 0.5]])
    """

    def __init__(self, means: ArrayLike) -> None:
        row = validation.numbers("means", means, ndim=1, within=(0, 1))[None]
        super().__init__(row, 0 * row, row, [])


@compilable
class Gaussian(Stochastic):
    """Normal losses clipped to ``loss_range``. Regret uses the means after clipping."""

    def __init__(
        self, means: ArrayLike, sd: ArrayLike = 0.1, loss_range: tuple[float, float] = (0.0, 1.0)
    ) -> None:
        from scipy.special import ndtr

        low, high = self.loss_range = validation.interval("loss_range", loss_range)
        mu = validation.numbers("means", means, ndim=1, within=self.loss_range)
        sigma = validation.numbers("sd", np.atleast_1d(sd), ndim=1)
        if sigma.min() <= 0 or len(sigma) not in (1, len(mu)):
            raise ValueError(f"sd must be one positive number, or one for each of {len(mu)} arms")

        def excess(z: Floats) -> Floats:  # E max(Z - z, 0) for a standard normal Z
            return np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)

        clipped = mu + sigma * (excess((mu - low) / sigma) - excess((high - mu) / sigma))
        super().__init__(mu[None], np.broadcast_to(sigma, mu.shape)[None], clipped[None], [])


@compilable
class Piecewise(Stochastic):
    """Bernoulli or Gaussian natures in turn: each but the last ends after a slot of ``changes``."""

    regret_kind = "dynamic"

    def __init__(self, pieces: Sequence[Bernoulli | Gaussian], changes: Sequence[int]) -> None:
        if not len(pieces) or not all(type(piece) in (Bernoulli, Gaussian) for piece in pieces):
            raise ValueError("the pieces must be Bernoulli or Gaussian natures")
        if len({(piece.arms, piece.loss_range) for piece in pieces}) > 1:
            raise ValueError("the pieces must have the same number of arms and the same loss_range")
        self.loss_range = pieces[0].loss_range
        super().__init__(
            np.vstack([piece.centres for piece in pieces]),
            np.vstack([piece.deviations for piece in pieces]),
            np.vstack([piece.means for piece in pieces]),
            changes,
        )
