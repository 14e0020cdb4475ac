"""What ``simband delays`` prints."""

import numpy as np

from simband.core import units
from simband.recommender.log.delay_log import QUANTILES, DelayLog, listed

#: The most arms that are printed.
LISTED = 40


def as_text(log: DelayLog) -> str:
    heading = [*log.notes, "", *log.sentences(), *log.cautions(), *_traffic_text(log)]
    if log.arms and not log.rates:
        heading.append(f"It names {len(log.arms):,} arms, in this order: {listed(log.arms)}.")
    sections = [heading, _delays_text(log), _rates_text(log)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _traffic_text(log: DelayLog) -> list[str]:
    if not (traffic := log.traffic):
        return []
    unit = next((u for u in ("s", "min", "h") if traffic.per_second * _length(u) >= 1), "d")
    pace = np.format_float_positional(traffic.per_second * _length(unit), 3, False, False, "-")
    text = f"Decisions came at {pace}/{unit} over {units.spoken(traffic.seconds)}"
    if (hourly := traffic.hourly) is not None:
        text += f", with a daily rhythm from {hourly.min():.2f} to {hourly.max():.2f} times that"
    return [text + "."]


def _delays_text(log: DelayLog) -> list[str]:
    if log.is_immediate:
        return []
    facts, bins = log.facts(), log.histogram()
    lines = [", ".join(f"{name[:-2]} {units.spoken(facts[name])}" for name in QUANTILES)]
    medians = [
        f"{name} {'never' if law.lost == 1 else units.spoken(law.quantile(0.5))}"
        for name, law in zip(log.arms, log.laws, strict=False)
        if law is not log.law
    ]
    if medians:
        lines.append(f"These arms have delays of their own, with medians: {listed(medians)}.")
    tallest = max(count for _, count in bins)
    bars = [
        f"up to {units.spoken(end):>9} {count:>11,} {'#' * round(40 * count / tallest)}"
        for end, count in bins
    ]
    return [*lines, "", *bars]


def _rates_text(log: DelayLog) -> list[str]:
    if not log.rates:
        return []
    table = log.rates.table()
    width = max(3, *map(len, log.arms[:LISTED]))
    lines = [f"{'arm':<{width}}     rate       95% interval  impressions  conversions"]
    for arm, rate, low, high, shown, won in table.head(LISTED).itertuples(index=False):
        interval = f"{low:.3%} to {high:.3%}"
        lines.append(f"{arm:<{width}} {rate:>8.3%} {interval:>18} {shown:>12,} {won:>12,}")
    more = len(table) - LISTED
    return lines + [f"and {more:,} more, which --json lists"] * (more > 0)


def _length(unit: str) -> float:
    return units.UNITS[unit] / units.SECOND
