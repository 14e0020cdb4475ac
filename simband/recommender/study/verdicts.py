"""Choosing among learners or settings, from what each lost in the same runs."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from simband.core.part import Floats
from simband.results.intervals import Estimate, estimate
from simband.results.tables import number

T = TypeVar("T")


def is_trifling(value: Estimate, total: float) -> bool:
    """Less than one success, and than a ten-thousandth of the total."""
    return bool(max(-value.low, value.high) < min(1, 1e-4 * total))


def is_measurable(value: Estimate, total: float) -> bool:
    return bool(value.low > 0 and not is_trifling(value, total))


def leaders(lost: Mapping[T, Floats], total: float = 0.0) -> list[T]:
    """The one that loses least, and then those that are too close to it to call."""
    ranked = sorted(lost, key=lambda each: lost[each].mean())
    extra = {each: estimate(lost[each] - lost[ranked[0]]) for each in ranked}
    return [each for each in ranked if not is_measurable(extra[each], total)]


def least_demanding(lost: Mapping[T, Floats], total: float) -> tuple[T, T, T | None]:
    """Of settings in order of falling demand: the best, the last harmless one, and the next.

    A setting is harmless if its extra loss may be 0, and cannot be as much again as the best's.
    Without the second test, a setting would pass by going badly wrong in just a few runs.
    """
    settings = list(lost)
    best = harmless = leaders(lost)[0]
    for setting in settings[settings.index(best) + 1 :]:
        extra = estimate(lost[setting] - lost[best])
        if is_measurable(extra, total):
            break
        if extra.high <= lost[best].mean() or is_trifling(extra, total):
            harmless = setting
    return best, harmless, next(iter(settings[settings.index(harmless) + 1 :]), None)


def chance(outcomes: Floats) -> Estimate:
    """The share of runs, with the 95% interval of Clopper and Pearson."""
    from scipy.special import betaincinv

    hits, misses = outcomes.sum(), len(outcomes) - outcomes.sum()
    low = betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    return Estimate(outcomes.mean(), low, betaincinv(hits + 1, misses, 0.975) if misses else 1.0)


def amount(value: Estimate, things: str, total: float) -> str:
    """As in "1,500 conversions (1,200 to 1,800), or 0.013% of all"."""
    if is_trifling(value, total):
        return "next to nothing (less than 1)"
    if value.high < 0:
        opposite = amount(Estimate(-value.mean, -value.high, -value.low), things, total)
        return f"nothing; it is the other way round, by {opposite}"
    low, high = number(value.low, 3), number(value.high, 3)
    spread = f" ({low} to {high})" if math.isfinite(value.low) else ""
    if value.low <= 0 <= value.high:
        most = percent(value.high, total)
        return f"nothing measurable ({low} to {high} {things}; at most {most} of all)"
    return f"{number(value.mean, 3)} {things}{spread}, or {percent(value.mean, total)} of all"


def percent(part: float, total: float = 1.0) -> str:
    share = 100 * part / total if total else 0.0
    digits = 2 if abs(share) < 10 else 3
    return np.format_float_positional(share + 0.0, digits, False, False, "-") + "%"
