"""Losses fixed in advance."""

from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import compilable
from simband.core.vectors import prefetch
from simband.nature.base import Comparator, Nature


@compilable
class Table(Nature):
    """An oblivious adversary: a row of losses for each slot, a column for each arm.

    Examples:
        >>> Table([[0.9, 0.1], [0.4, 0.6]]).comparator(horizon=2)
        Comparator(name='arm 1', losses=array([0.1, 0.6]))
    """

    def __init__(self, losses: ArrayLike, loss_range: tuple[float, float] = (0.0, 1.0)) -> None:
        self.loss_range = validation.interval("loss_range", loss_range)
        self.losses = validation.numbers("losses", losses, ndim=2, within=self.loss_range)
        self.length, self.arms = self.losses.shape
        self._whole_table = self._best(len(self.losses))
        # A table too large for the cache makes each slot wait for memory, unless a row is
        # fetched ahead. Past 200 arms, fetching a whole row takes longer than the wait.
        self.fetched = self.arms if self.losses.size > 10**6 and 8 < self.arms <= 200 else 0
        # Describe the copy, so that the caller's array can be freed.
        self._made_with = ((self.losses,), {"loss_range": self.loss_range})

    def loss(self, t: int, action: int) -> float:
        prefetch(self.losses, (t + 7) * self.arms, self.fetched)
        return self.losses[t - 1, action]

    def comparator(self, horizon: int) -> Comparator:
        return self._whole_table if horizon == self.length else self._best(horizon)

    def _best(self, horizon: int) -> Comparator:
        arm = int(self.losses[:horizon].sum(axis=0).argmin())
        return Comparator(f"arm {arm}", self.losses[:horizon, arm].copy())
