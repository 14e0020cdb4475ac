"""The law of a log's delays, corrected for what had not yet come when the log ended.

Both estimates multiply hazards. Where every row awaits feedback they run forwards from the shortest
delay (Kaplan and Meier, 1958). Where only the answered rows are known to have been due an answer,
they run backwards from the longest (Lynden-Bell, 1971): of the rows that were followed for a time t
and answered within it, how many took exactly t? That compares rows of one age with each other, so
it holds however the traffic, its allocation and the rates have varied.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simband.core.part import Floats, Integers, Mask

MOST_ATOMS = 10_000
#: An arm borrows up to this many rows from the pooled law, and none once it has ENOUGH of its own.
BORROWED, ENOUGH = 10, 100
#: The chance that some arm gets a law of its own although all have the same.
FALSE_ALARM = 0.01
#: The pooled quantiles at which each arm is compared with the rest.
CUTS = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])


@dataclass(frozen=True, eq=False)
class DelayLaw:
    """Delays in rising order, and the chance of each. Lost feedback is an infinite delay."""

    seconds: Floats
    chances: Floats

    @classmethod
    def of(cls, seconds: Floats, chances: Floats, lost: float = 0.0) -> "DelayLaw":
        """The finite delays share what is not lost, in proportion to their ``chances``."""
        seconds = np.append(seconds, np.inf)
        chances = np.append(chances * ((1 - lost) / chances.sum()), lost)
        return cls(seconds[chances > 0], chances[chances > 0])

    @property
    def lost(self) -> float:
        return float(self.chances[np.isinf(self.seconds)].sum())

    def quantile(self, q: Any) -> Any:
        """The shortest delay within which a share ``q`` of the finite delays lie."""
        finite = np.isfinite(self.seconds)
        weights = self.chances[finite]
        return np.quantile(self.seconds[finite], q, weights=weights, method="inverted_cdf")

    def heard(self, update: float, periods: int, window: float = np.inf) -> Floats:
        """The share that is heard by each refresh after its decision, if those are ``update``
        seconds apart and decisions are evenly spread. It stops early once all have come."""
        in_time = np.isfinite(self.seconds) & (self.seconds <= window)
        whole, part = np.divmod(self.seconds[in_time] / update, 1)
        lags = np.minimum(np.append(whole, whole + 1), periods).astype(np.int64)
        shares = np.append(1 - part, part) * np.tile(self.chances[in_time], 2)
        return np.bincount(lags, shares, minlength=1)[:periods].cumsum().clip(max=1)


class Curve(NamedTuple):
    """An estimate, at each atom."""

    chances: Floats
    hazards: Floats
    at_risk: Floats

    @property
    def arrived(self) -> Floats:
        """The share that has come by an age, indexed by the number of atoms within that age."""
        return np.append(0, self.chances.cumsum())

    @property
    def variances(self) -> Floats:
        """Of the logarithm of each factor of the product, by Greenwood's formula."""
        passing = self.at_risk * (1 - self.hazards)
        return np.divide(self.hazards, passing, out=np.zeros(len(passing)), where=passing > 1e-9)


class DelayFit:
    """The laws of some rows' delays, pooled and by arm.

    Args:
        seconds: Infinite where unanswered. If none is, the rows are taken to be in the log because
            they were answered in time.
        ages: How long each row was followed, or None if for ever.
        arm: Each row's index among the ``arms``.
    """

    def __init__(self, seconds: Floats, ages: Floats | None, arm: Integers, arms: int) -> None:
        self.ages, self.arm, self.arms = ages, arm, arms
        self.answered = np.isfinite(seconds)
        self.is_forward = not self.answered.all()
        self.atoms = _atoms(seconds[self.answered])
        #: Each row's atom; an unanswered row's lies past the last.
        self.places = self.atoms.searchsorted(seconds).astype(np.int16)
        self.followed = np.full(len(seconds), len(self.atoms), np.int16)
        self.oldest = np.inf
        if ages is not None:
            self.followed = np.maximum(self.atoms_within(ages), (self.places + 1) * self.answered)
            self.oldest = ages.max(where=np.isfinite(ages), initial=0)
        self.pooled = self._curve(slice(None))

    def atoms_within(self, ages: Floats) -> Any:
        return self.atoms.searchsorted(ages, "right").astype(np.int16)

    @cached_property
    def law(self) -> DelayLaw:
        return self._law(self.pooled)

    @cached_property
    def laws(self) -> list[DelayLaw]:
        return [
            self._law(self.own(arm)) if differs else self.law
            for arm, differs in enumerate(self.differs)
        ]

    def own(self, arm: int) -> Curve:
        """An arm's curve, which leans on the pooled one at ages that few of its rows reached."""
        return self._curve(self._rows[arm], self.pooled)

    @cached_property
    def differs(self) -> Mask:
        """The arms whose delays differ from the others' beyond chance, by Fisher's exact test."""
        if self.arms == 1:
            return np.zeros(1, bool)
        from scipy.stats import hypergeom

        # Each row's rank among the delays that it could have shown is uniform under the pooled law.
        arrived = np.append(self.pooled.arrived, 1)
        low = arrived[np.minimum(self.places, self.followed)]
        ranks = low + (arrived[self.places + 1] - low) * np.random.default_rng(0).random(len(low))
        if not self.is_forward:
            ranks /= arrived[self.followed]
        cells = self.arm * (len(CUTS) + 1) + CUTS.searchsorted(ranks)
        counts = np.bincount(cells, minlength=self.arms * (len(CUTS) + 1)).reshape(self.arms, -1)
        below, sizes = counts.cumsum(1)[:, :-1], counts.sum(1, keepdims=True)
        chance = hypergeom(len(ranks), below.sum(0), sizes)
        least = np.minimum(chance.cdf(below), chance.sf(below - 1)).min(1)
        return np.asarray(2 * least * below.size < FALSE_ALARM)

    def lost(self, arm: int) -> float:
        """An arm's share of lost feedback: the pooled one, unless it differs beyond chance."""
        own, pooled = self.laws[arm].lost, self.law.lost
        if own == pooled:
            return pooled
        sampling = pooled * (1 - pooled) / len(self._rows[arm])
        variance = max(own**2 * self.own(arm).variances.sum(), sampling)
        return own if (own - pooled) ** 2 > 3.5**2 * variance else pooled

    @cached_property
    def is_corrected(self) -> bool:
        """Whether enough delays had not yet come to tell the law from the raw one."""
        count = np.count_nonzero(self.answered)
        return bool(self.eventual_counts().sum() - count > max(2, count / 1000))

    def eventual_counts(self) -> Floats:
        """How many delays each atom will have once all have come."""
        if self.is_forward:
            return self.pooled.chances * len(self.places)
        return self.pooled.chances * (1 / self.pooled.arrived[self.followed]).sum()

    def still_rising(self) -> tuple[float, float] | None:
        """The greatest age that the log shows well, and the share of delays in its last quarter.

        None if that share is so small that the law seems to have ended.
        """
        if self.ages is None or (self.is_forward and not self.law.lost):
            return None
        reach = np.quantile(self.ages, 1 - len(self.ages) ** -0.5 / 2, method="lower")
        late = (self.atoms > 0.75 * reach) & (self.atoms <= self.oldest)
        share = self.pooled.chances[late].sum() / self.pooled.chances.sum()
        return (float(reach), float(share)) if share > 0.01 and reach > 0 else None

    @cached_property
    def _rows(self) -> list[Integers]:
        return rows_by_arm(self.arm, self.arms)

    def _law(self, curve: Curve) -> DelayLaw:
        lost = 1 - curve.chances.sum()
        if lost > 1 - 1e-9:  # nothing came, so the shape does not matter
            return DelayLaw(np.array([np.inf]), np.ones(1))
        return DelayLaw.of(self.atoms, curve.chances, lost if lost > 1e-9 else 0)

    def _curve(self, rows: Any, pooled: Curve | None = None) -> Curve:
        places, followed, size = self.places[rows], self.followed[rows], len(self.atoms)
        count = max(len(places), 1)

        def tally(indices: Integers) -> Floats:
            return np.bincount(indices, minlength=size + 1)[:size].astype(float)

        events = tally(places)
        old_enough = len(places) - tally(followed).cumsum()
        # One delay at an age that few rows reached could take over the law, so it counts as one
        # of at least the root of their number, which keeps the bias below the noise. That must
        # touch only the longest delays, even where old rows are few. An arm borrows instead.
        is_stray = self.atoms > self.oldest
        fewest = 1.0
        if pooled is None and self.ages is not None:
            near_end = 0.8 * self.atoms.max(where=~is_stray, initial=0)
            fewest = float(np.clip(np.count_nonzero(self.ages >= near_end), 1, count**0.5))
        most = np.where(is_stray, 1, count / fewest)  # the rows that one delay may stand for
        if self.is_forward:
            at_risk = len(places) - tally(np.minimum(places + 1, followed)).cumsum()
        else:
            so_far = events.cumsum()
            at_risk = so_far - (len(places) - old_enough)
            # Only the shortest delay may take all that is left.
            least = np.maximum(so_far / most, np.minimum(so_far, events + 1))
            at_risk = np.maximum(at_risk, least * (events > 0))
        limit = most * events / count
        if pooled is not None:
            share = 1 - pooled.arrived[:-1] if self.is_forward else pooled.arrived[1:]
            borrowed = BORROWED * (1 - old_enough / ENOUGH).clip(0) * share.clip(0)
            events, at_risk = events + borrowed * pooled.hazards, at_risk + borrowed
            limit += pooled.chances
        hazards = np.divide(events, at_risk, out=np.zeros(size), where=at_risk > 0)
        if self.is_forward:
            chances = np.minimum(hazards * np.append(1, np.cumprod(1 - hazards)[:-1]), limit)
        else:
            chances = hazards * np.append(np.cumprod(1 - hazards[::-1])[-2::-1], 1)
        return Curve(chances, hazards, at_risk)


def rows_by_arm(arm: Integers, arms: int) -> list[Integers]:
    order = np.argsort(arm.astype(np.min_scalar_type(arms)), kind="stable")  # a radix sort
    return np.split(order, np.bincount(arm, minlength=arms).cumsum()[:-1])


def _atoms(delays: Floats) -> Floats:
    """The distinct delays. Of too many, some evenly spaced in rank and some in ratio."""
    ranked = np.sort(delays)
    distinct = ranked[np.append(True, ranked[1:] > ranked[:-1])]
    if len(distinct) <= MOST_ATOMS:
        return distinct
    by_rank = ranked[np.linspace(0, len(ranked) - 1, MOST_ATOMS // 2).astype(int)]
    steps = np.geomspace(distinct[1], distinct[-1], MOST_ATOMS // 2)
    return np.union1d(by_rank, distinct[distinct.searchsorted(steps, "right") - 1])
