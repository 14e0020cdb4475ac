"""Times and rates as people write them. The simulation counts whole nanoseconds."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np

SECOND = 10**9
#: The end of simulated time, after 73 years. Totals of times up to here fit in 64 bits.
FAR = 2**61
#: The arrival time of feedback that is lost.
NEVER = 2**62

Duration = str | timedelta | np.timedelta64

_NAMES = {
    1: "ns nanosecond",
    10**3: "us µs μs microsecond",
    10**6: "ms msec millisecond",
    SECOND: "s sec second",
    60 * SECOND: "min minute",
    3600 * SECOND: "h hr hour",
    86400 * SECOND: "d day",
    7 * 86400 * SECOND: "w week",
}
UNITS = {
    spelling: length
    for length, names in _NAMES.items()
    for name in names.split()
    for spelling in ([name, name + "s"] if len(name) > 2 or name == "hr" else [name])
}
_NUMBER = r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*"


def is_duration(value: Any) -> bool:
    return isinstance(value, str | timedelta | np.timedelta64)


def unit_length(unit: str) -> int:
    """The nanoseconds in a unit such as ``"ms"``."""
    if str(unit).strip().lower() not in UNITS:
        raise ValueError(f"{unit!r} is not a unit of time; use ns, us, ms, s, min, h, d or w")
    return UNITS[unit.strip().lower()]


def nanoseconds(name: str, duration: Any, least: int = 0) -> int:
    """The length of ``"70ms"``, ``"0.07 s"`` or a timedelta."""
    if isinstance(duration, timedelta):
        length = duration // timedelta(microseconds=1) * 1000 + getattr(duration, "nanoseconds", 0)
    elif isinstance(duration, np.timedelta64) and not np.isnat(duration):
        length = round(duration / np.timedelta64(1, "ns"))
    elif match := re.fullmatch(_NUMBER + r"([^\d\s.,]+)\s*", str(duration).lower()):
        length = round(Decimal(match[1]) * unit_length(match[2]))
    else:
        raise ValueError(f"{name} must be a time with its unit, such as '10ms', not {duration!r}")
    if not least <= length <= FAR:
        raise ValueError(f"{name} must be from {least} ns to 73 years, not {duration}")
    return length


def per_second(name: str, rate: Any) -> float:
    """The events a second in ``"20/s"`` or ``"300 / min"``."""
    match = re.fullmatch(_NUMBER + r"/(.+)", str(rate).lower())
    if not match or float(match[1]) == 0:
        raise ValueError(f"{name} must be a positive rate such as '20/s', not {rate!r}")
    return float(match[1]) * SECOND / unit_length(match[2])


def to_ticks(values: Any, length: float) -> Any:
    """Amounts of a unit as nanoseconds: `NEVER` where infinite, and otherwise at most `FAR`."""
    ticks = np.rint(np.minimum(values, FAR / length) * length).astype(np.int64)
    return np.where(np.isinf(values), NEVER, ticks)


def spoken(seconds: float) -> str:
    """A time in the largest unit that it fills."""
    unit = next((u for u in ("d", "h", "min", "s", "ms") if seconds * SECOND >= UNITS[u]), "us")
    return f"{seconds * SECOND / UNITS[unit]:.3g} {unit}" if seconds else "0 s"
