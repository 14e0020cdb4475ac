"""Users who come with a context, and may convert."""

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import Floats, compilable
from simband.nature.base import Nature


@compilable
class Audience(Nature):
    """Each slot brings a user at random. The loss is 0 if they convert, and 1 if not.

    Args:
        users: A row of features for each user, which is the context.
        chances: A row for each user, of the chance to convert on each arm.
    """

    regret_kind = "dynamic"

    def __init__(self, users: ArrayLike, chances: ArrayLike) -> None:
        self.users = validation.numbers("users", users, ndim=2)
        self.chances = validation.numbers("chances", chances, ndim=2, within=(0, 1))
        if len(self.users) != len(self.chances):
            raise ValueError(f"{len(self.users)} users need as many rows of chances")
        self.arms, self.context_size = self.chances.shape[1], self.users.shape[1]
        self.best = validation.numbers("chances", self.chances.max(axis=1), ndim=1)

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        self.rng, self.user, self.slot = rng, 0, 0

    def context(self, t: int) -> Floats:
        if t != self.slot:
            self.slot, self.user = t, int(self.rng.random() * len(self.users))
        return self.users[self.user]

    def loss(self, t: int, action: int) -> float:
        self.context(t)
        return 0.0 if self.rng.random() < self.chances[self.user, action] else 1.0

    def gap(self, t: int, action: int) -> float:
        return self.best[self.user] - self.chances[self.user, action]


def _scores(users: ArrayLike, weights: ArrayLike) -> Floats:
    rows, columns = validation.numbers("users", users, 2), validation.numbers("weights", weights, 2)
    if rows.shape[1] != columns.shape[1]:
        raise ValueError(f"each arm needs {rows.shape[1]} weights, one for each feature")
    return rows @ columns.T


@compilable
class LinearAudience(Audience):
    """The chance to convert is the user's features times the arm's row of ``weights``."""

    def __init__(self, users: ArrayLike, weights: ArrayLike) -> None:
        super().__init__(users, _scores(users, weights))


@compilable
class LogisticAudience(Audience):
    """The chance to convert is the logistic function of that product."""

    def __init__(self, users: ArrayLike, weights: ArrayLike) -> None:
        super().__init__(users, np.exp(-np.logaddexp(0, -_scores(users, weights))))
