"""When decisions are made."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from simband.core import units, validation
from simband.core.part import Floats, Integers, Part, describe

DAY = 86_400


class Waits(Protocol):
    """A source of times in nanoseconds: between decisions, or for messages to wait."""

    def known_ticks(self, horizon: int, slot: int) -> Integers | None:
        """A pattern that repeats, or None if the times are drawn."""

    def drawn_ticks(self, count: int, rng: np.random.Generator, slot: int) -> Integers: ...


class Clock(Part):
    """Decisions that are ``slot`` nanoseconds apart on average. The first is at time 0."""

    slot: int
    #: The nanoseconds between decisions, unless they are drawn.
    gaps: Integers | None = None
    regular = False
    #: False if the user gave no times, so that only slots mean anything.
    physical = True
    #: How many decisions there are times for, if they can run out.
    length: int | None = None
    #: The nanoseconds after which its traffic repeats; None if its decisions cannot be counted.
    cycle: int | None = None

    def known_ticks(self, horizon: int, slot: int) -> Integers | None:
        return None if self.gaps is None else self.gaps[:horizon]

    def drawn_ticks(self, count: int, rng: np.random.Generator, slot: int) -> Integers:
        raise NotImplementedError

    def expected_before(self, times: ArrayLike) -> Floats:
        """The mean number of decisions before each of these nanoseconds, if it has a `cycle`."""
        raise NotImplementedError

    def drawn_between(self, times: Integers, rng: np.random.Generator) -> Integers:
        """The decisions from each of these nanoseconds to the next. The first is 0."""
        return np.diff(self.expected_before(times)).astype(np.int64)

    def check(self, channel: Part | str, in_slots: bool) -> None:
        """Refuse a channel whose times mean nothing on this clock."""
        if in_slots and not self.regular:
            raise ValueError(
                f"{channel} counts slots, but decisions have no fixed interval; "
                "give it a unit of time"
            )
        if not in_slots and not self.physical:
            raise ValueError(
                f"{channel} is in physical time, so the experiment needs the time between "
                "decisions, such as slot='10ms'"
            )


class Regular(Clock):
    regular = True

    def __init__(self, slot: units.Duration | None) -> None:
        self.physical = slot is not None
        self.slot = units.SECOND if slot is None else units.nanoseconds("slot", slot, least=1)
        self.gaps, self.cycle = np.array([self.slot]), self.slot

    def expected_before(self, times: ArrayLike) -> Floats:
        return (-(-np.asarray(times) // self.slot)).astype(float)


class WhenFree(Clock):
    """Decisions whenever the channel is ready for one."""

    slot, gaps = units.SECOND, np.array([0])


class Poisson(Clock):
    """Decisions as a Poisson stream, at a ``rate`` such as ``"20/s"``.

    With ``daily`` from 0 to 1, the rate swings by that share over each day, from its lowest. A
    list instead gives the relative traffic in equal parts of the day, such as its 24 hours.
    """

    def __init__(self, rate: str, daily: float | ArrayLike = 0.0) -> None:
        self.mean_gap = 1 / units.per_second("rate", rate)
        self.slot = max(1, round(self.mean_gap * units.SECOND))
        #: The rhythm is a steady stream, played back on a clock that runs slow at night.
        self.real, self.steady = _rhythm(daily)
        self.has_rhythm, self.time_of_day = bool(np.any(daily)), 0.0
        self.cycle = DAY * units.SECOND if self.has_rhythm else 1

    def drawn_ticks(self, count: int, rng: np.random.Generator, slot: int) -> Integers:
        gaps = rng.exponential(self.mean_gap, count)
        return units.to_ticks(self._with_rhythm(gaps) if self.has_rhythm else gaps, units.SECOND)

    def expected_before(self, times: ArrayLike) -> Floats:
        days, rest = np.divmod(np.asarray(times), DAY * units.SECOND)
        return (days * DAY + np.interp(rest / units.SECOND, self.real, self.steady)) / self.mean_gap

    def drawn_between(self, times: Integers, rng: np.random.Generator) -> Integers:
        counts = rng.poisson(np.diff(self.expected_before(times)).clip(0))
        counts[0] += 1  # the decision at time 0
        return counts

    def _with_rhythm(self, gaps: Floats) -> Floats:
        days, rest = np.divmod(self.time_of_day + np.append(0, gaps.cumsum()), DAY)
        self.time_of_day = rest[-1]
        return np.diff(days * DAY + np.interp(rest, self.steady, self.real)).clip(0)


def _rhythm(daily: float | ArrayLike) -> tuple[Floats, Floats]:
    """Seconds of a day, and when a steady stream has made as many decisions as by each."""
    if np.ndim(daily) == 0:
        real, swing = np.linspace(0, DAY, 1441), validation.fraction("daily", daily)
        return real, real - swing * DAY / math.tau * np.sin(math.tau * real / DAY)
    shares = validation.numbers("daily", daily, ndim=1)
    if shares.min() < 0 or not shares[0] > 0:
        raise ValueError("daily must be amounts of traffic: none negative, and the first above 0")
    return np.linspace(0, DAY, len(shares) + 1), np.append(0, shares.cumsum()) * DAY / shares.sum()


class Timestamps(Clock):
    """Decisions at logged times: datetimes, or numbers of a ``unit``.

    The last slot is as long as the mean of the others.
    """

    def __init__(self, times: ArrayLike, unit: str | None = None) -> None:
        gaps = np.diff(_since_first(times, unit))
        if len(gaps) and gaps.min() < 0:
            position = (gaps < 0).argmax() + 1
            raise ValueError(f"times must not go back, but do at position {position}")
        if not gaps.any():
            raise ValueError("times must hold at least two different times")
        self.slot = max(1, round(gaps.mean()))
        self.gaps = np.append(gaps, self.slot)
        self.length = len(gaps) + 1


def _since_first(times: ArrayLike, unit: str | None) -> Integers:
    """The nanoseconds from the first time to each."""
    given = np.asarray(times)
    if given.dtype.kind in "iuf":
        if unit is None:
            raise ValueError("times that are plain numbers need a unit, such as unit='s'")
        values = validation.numbers("times", times, ndim=1)
        length = units.unit_length(unit)
        if np.ptp(values) * length > units.FAR:
            raise ValueError(f"times span more than 73 years, if they are in {unit}")
        if given.dtype.kind != "f":
            whole = given.astype(np.int64)
            return (whole - whole[0]) * length
        # Seconds since 1970 are good to a microsecond only; finer digits are rounding.
        tick = 10 ** max(0, int(np.ceil(np.log10(2 * np.spacing(abs(values).max() or 1) * length))))
        return np.rint((values - values[0]) * (length / tick)).astype(np.int64) * tick
    import pandas as pd

    stamps = pd.Index(times)
    if stamps.dtype.kind not in "Mm" or stamps.hasnans:
        raise ValueError(f"times must be numbers or datetimes, none missing: {describe(times)}")
    return (stamps - stamps[0]).to_numpy("timedelta64[ns]").astype(np.int64)


def as_clock(slot: Clock | units.Duration | None) -> Clock:
    return slot if isinstance(slot, Clock) else Regular(slot)
