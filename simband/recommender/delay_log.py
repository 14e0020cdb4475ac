"""Delays as a user logged them."""

import re
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from simband.core import units
from simband.core.part import Floats, Integers, Mask
from simband.files import FileTable, read_table

DELAY_WORDS = {"delay", "latency", "lag", "rtt", "wait", "elapsed", "duration"}
QUANTILES = {"min_s": 0, "p10_s": 0.1, "median_s": 0.5, "p90_s": 0.9, "p99_s": 0.99, "max_s": 1}
#: The rows that are bad in one way: which they are, their column, and what is wrong with them.
Fault = tuple[Mask, str, str]


@dataclass
class DelayLog:
    """A delay for each row that was kept.

    Attributes:
        seconds: Infinite where the row is unanswered.
        arm: Each row's index into ``arms``, if the log names them.
        possibly_pending: The unanswered rows that are younger than the longest delay; None if
            the log does not say when they were sent.
    """

    seconds: Floats
    arm: Integers | None
    arms: list[str]
    skipped: int
    possibly_pending: int | None
    notes: list[str]

    @property
    def observed(self) -> Floats:
        return self.seconds[np.isfinite(self.seconds)]

    def facts(self) -> dict[str, Any]:
        observed = self.observed
        counts = {"observed": len(observed), "unanswered": len(self.seconds) - len(observed)}
        others = {"possibly_pending": self.possibly_pending, "skipped": self.skipped}
        quantiles = np.quantile(observed, list(QUANTILES.values())).tolist()
        return counts | others | dict(zip(QUANTILES, quantiles, strict=True)) | {"arms": self.arms}

    def account(self) -> str:
        """What was read, in a sentence or two."""
        delays, rows = len(self.observed), len(self.seconds)
        text = f"The log has {delays:,} delays and {rows - delays:,} unanswered rows."
        if self.possibly_pending:
            text += (
                f" {self.possibly_pending:,} of those are younger than the longest delay, "
                "so they may still be pending."
            )
        return f"{text} {self.skipped:,} bad rows were skipped." if self.skipped else text

    def as_text(self) -> str:
        facts, bins = self.facts(), self.histogram()
        quantiles = ", ".join(f"{name[:-2]} {units.spoken(facts[name])}" for name in QUANTILES)
        named = f"It names {len(self.arms):,} arms, in this order: {', '.join(self.arms[:20])}."
        arms = [named] if self.arms else []
        tallest = max(count for _, count in bins)
        bars = [
            f"up to {units.spoken(end):>9} {count:>11,} {'#' * round(40 * count / tallest)}"
            for end, count in bins
        ]
        return "\n".join([*self.notes, self.account(), *arms, quantiles, "", *bars])

    def histogram(self, bins: int = 12) -> list[tuple[float, int]]:
        """Each bin's upper end and count. The ends rise geometrically."""
        observed = self.observed
        least = observed[observed > 0].min(initial=observed.max()) or 1.0
        ends = np.unique(np.geomspace(least, observed.max() or 1.0, bins + 1)[1:])
        places = np.searchsorted(ends, observed).clip(max=len(ends) - 1)
        counts = np.bincount(places, minlength=len(ends))
        return list(zip(ends.tolist(), counts.tolist(), strict=True))


def read_delays(
    path: str | PathLike[str],
    column: str | None = None,
    unit: str | None = None,
    sent: str | None = None,
    received: str | None = None,
    arm: str | None = None,
    skip_bad_rows: bool = False,
    day_first: bool | None = None,
) -> DelayLog:
    """Read one column of delays, or the gaps between the columns ``sent`` and ``received``.

    A blank delay is unanswered. A negative or unreadable one is refused with its line, unless
    ``skip_bad_rows`` is set.
    """
    if received and (column or not sent):
        raise ValueError("give either --column, or both --sent and --received")
    table = read_table(path, expect=[name for name in (column, sent, received, arm) if name])
    faults: list[Fault] = []
    starts: Any = None
    if sent:
        starts, origin = _times(table, sent, unit, day_first, None, faults)
        faults.append((np.isnan(starts), sent, "is blank"))
    if received:
        seconds = _times(table, received, unit, day_first, origin, faults)[0] - starts
        faults.append((seconds < 0, received, f"is before {sent}"))
        source = f"The delay is {table.column(received)} minus {table.column(str(sent))}."
    else:
        column = table.column(column) if column else _delay_column(table)
        values, unreadable = table.try_numbers(column)
        length = _unit_of(column, unit)
        # A thousandth has no exact float, so small units are divided out.
        is_small = length < units.SECOND
        seconds = values / (units.SECOND / length) if is_small else values * (length / units.SECOND)
        faults += [(unreadable, column, "is not a number"), (values < 0, column, "is negative")]
        source = f"The delay is the column {column}."
    codes = None
    arms: list[str] = []
    if arm := arm or table.find("arm"):
        codes, arms = table.categories(arm)
        if "" in arms:
            faults.append((codes == arms.index(""), arm, "is blank"))

    bad = np.any([mask for mask, _, _ in faults], axis=0)
    if bad.any():
        if not skip_bad_rows:
            row = int(bad.argmax())
            name, fault = next((name, fault) for mask, name, fault in faults if mask[row])
            raise ValueError(
                f"{table.where(row)}: {table.column(name)} {fault} ({table.text(name)[row]!r}). "
                f"--skip-bad-rows would skip {bad.sum():,} such rows."
            )
        seconds, starts = seconds[~bad], None if starts is None else starts[~bad]
        if codes is not None:
            used, codes = np.unique(codes[~bad], return_inverse=True)
            arms = [arms[code] for code in used]
    blank = np.isnan(seconds)
    if blank.all():
        raise ValueError(f"{table.path.name} holds no observed delay")
    pending = None
    if starts is not None:
        end = np.nanmax(np.fmax(starts, starts + seconds))
        pending = int((blank & (end - starts < np.nanmax(seconds))).sum())
    seconds[blank] = np.inf
    return DelayLog(seconds, codes, arms, int(bad.sum()), pending, [source, *table.notes])


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())


def _last_word(header: str) -> str:
    return ["", *_words(header)][-1]


def _delay_column(table: FileTable) -> str:
    words = {name: {word.removesuffix("s") for word in _words(name)} for name in table.columns}
    named = [name for name in table.columns if DELAY_WORDS & words[name]]
    # A vague word such as "duration" does not outweigh another column with a unit of time.
    timed = [name for name in table.columns if _last_word(name) in units.UNITS]
    if len(timed) > 1 and not {"delay", "latency"} & {*_words(" ".join(named))}:
        named = timed
    if len(named or table.columns) != 1:
        raise ValueError(
            f"which column of {table.path.name} is the delay? Give --column, or --sent and "
            f"--received. Its columns are {', '.join(table.columns)}."
        )
    return (named or table.columns)[0]


def _unit_of(header: str, given: str | None) -> int:
    """Nanoseconds, by the header's last word or by the option. Units are never guessed."""
    before, last = ("", "", *_words(header))[-2:]
    prefix = before if before in ("milli", "micro", "nano", "centi", "deci", "kilo") else ""
    own = units.UNITS.get(prefix + last)
    if re.search(r"[ (\[_/]\d+\s*[^\W\d_]+\W*$", header):  # as in "delay (100 ms)"
        own = None
    if given is None and own is None:
        raise ValueError(
            f"the header {header!r} names no unit of time; give one, such as --unit ms"
        )
    if given is not None and own not in (None, units.unit_length(given)):
        raise ValueError(f"the header {header!r} names another unit than --unit {given}")
    return own or units.unit_length(str(given))


def _times(
    table: FileTable, name: str, unit: str | None, day_first: bool | None, origin: Any, faults: Any
) -> tuple[Floats, Any]:
    """Seconds since ``origin``, or since the column's first time, which is returned too."""
    values, unreadable = table.try_numbers(name)
    tick: Any = np.timedelta64(1, "s")
    if np.isfinite(values).sum() > unreadable.sum():
        own = units.UNITS.get(_last_word(table.column(name)))
        values, tick = values * ((own or _unit_of(table.column(name), unit)) / units.SECOND), 1
    else:
        values, unreadable = table.try_times(name, day_first)
    faults.append((unreadable, name, "is not a time"))
    origin = values[np.isnan(values).argmin()] if origin is None else origin
    if np.isnan(values).all():
        return np.full(len(values), np.nan), origin
    if type(origin) is not values.dtype.type:
        raise ValueError("one column of times holds dates, and the other plain numbers")
    return (values - origin) / tick, origin
