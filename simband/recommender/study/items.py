"""A team's items as natures, which measure whether a learner ends on the best."""

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import Floats, Measures, compilable
from simband.nature.base import Comparator, Nature
from simband.nature.stochastic import Stochastic


@compilable
class Ending:
    """Each arm's plays in the last hundredth of a run."""

    def __init__(self, horizon: int, arms: int) -> None:
        self.after, self.plays = horizon - max(1, horizon // 100), np.zeros(arms)

    def note(self, t: int, arm: int, plays: int) -> None:
        if t > self.after:
            self.plays[arm] += plays


def _ends_on_best(ending: Ending, losses: Floats) -> Measures:
    """Whether the most played arm is a best one; of several, the share that are."""
    return {"ends_on_best": (losses == losses.min())[ending.plays == ending.plays.max()].mean()}


@compilable
class Items(Stochastic):
    """Bernoulli arms whose success rates are, in each run, a row of ``rates`` drawn at random."""

    regret_kind = "pseudo"

    def __init__(self, rates: ArrayLike) -> None:
        self.rates = validation.numbers("rates", rates, ndim=2, within=(0, 1))
        first = 1 - self.rates[:1]
        super().__init__(first, 0 * first, first, [])

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        super().start(horizon, rng)
        self.centres = self.means = 1 - self.rates[[rng.integers(len(self.rates))]]
        self.gaps = self.means - self.means.min()
        self.ending = Ending(horizon, self.arms)

    def loss(self, t: int, action: int) -> float:
        self.ending.note(t, action, 1)
        return super().loss(t, action)

    def steady_until(self, t: int) -> int:
        return self.ending.after if t <= self.ending.after else self.ends[0]

    def failures(self, t: int, arm: int, plays: int) -> int:
        self.ending.note(t, arm, plays)
        return super().failures(t, arm, plays)

    def measures(self) -> Measures:
        return _ends_on_best(self.ending, self.means[0])


@compilable
class RepeatedTable(Nature):
    """A row of losses for each slot, starting over when the rows run out."""

    def __init__(self, losses: ArrayLike) -> None:
        self.losses = validation.numbers("losses", losses, ndim=2, within=(0, 1))
        self.arms = self.losses.shape[1]

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        self.ending, self.totals = Ending(horizon, self.arms), self._totals(horizon)

    def loss(self, t: int, action: int) -> float:
        self.ending.note(t, action, 1)
        return self.losses[(t - 1) % len(self.losses), action]

    def comparator(self, horizon: int) -> Comparator:
        arm = int(self._totals(horizon).argmin())
        return Comparator(f"arm {arm}", np.resize(self.losses[:, arm], horizon))

    def measures(self) -> Measures:
        return _ends_on_best(self.ending, self.totals)

    def _totals(self, horizon: int) -> Floats:
        rounds, rest = divmod(horizon, len(self.losses))
        return rounds * self.losses.sum(axis=0) + self.losses[:rest].sum(axis=0)
