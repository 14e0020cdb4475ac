"""Results as tables for people and for spreadsheets."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from simband.results.data import ResultData, ResultsData
from simband.results.exhibits import Exhibit


def number(value: float, digits: int = 4) -> str:
    """Some significant digits, with no exponent for ordinary sizes."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value + 0.0:.{digits}g}"


def interval(low: float, high: float) -> str:
    if math.isnan(low):
        return ""
    return "no spread" if low == high else f"{number(low)} to {number(high)}"


def intervals(table: pd.DataFrame) -> list[str]:
    return list(map(interval, table.ci_low, table.ci_high))


def main_measure(summary: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The name, means and intervals of regret, or of mean loss if any experiment has no regret."""
    kinds = set(summary.regret_kind)
    if "none" in kinds:
        name, columns = "mean_loss", ["mean_loss", "mean_loss_ci_low", "mean_loss_ci_high"]
    else:
        name, columns = f"{' or '.join(sorted(kinds))} regret", ["regret", "ci_low", "ci_high"]
    return name, summary[columns].set_axis([name, "ci_low", "ci_high"], axis=1)


def headline(result: ResultData) -> str:
    settings = result.settings
    runs = "1 run" if settings["runs"] == 1 else f"{settings['runs']:,} runs"
    size = f"{runs} of {settings['horizon']:,} slots"
    if result.regret_kind == "none":
        return size
    return f"{size}; {result.regret_kind} regret, against {settings['against']}"


def for_reading(result: ResultData) -> pd.DataFrame:
    """The main columns of the summary, as text."""
    summary = result.summary()
    table: dict[str, Any] = {"learner": summary.index}
    if (summary.runs < result.settings["runs"]).any():
        table["runs finished"] = summary.runs
    if result.regret_kind != "none":
        table["regret"] = summary.regret.map(number)
        table["95% interval"] = intervals(summary)
    table["mean loss"] = summary.mean_loss.map(number)
    # A scenario's own measures come first in a record, and say more than the delay in slots.
    measures = [list(record.measures) for record in result.records.values()]
    if own := [name for each in measures for name in each[: each.index("mean_loss")]]:
        table |= {name.replace("_", " "): summary[name].map(number) for name in own}
    else:
        table["total delay"] = summary.total_delay.map(number)
        table |= {"sees": summary.sees, "engine": summary.engine}
    return pd.DataFrame(table)


def overall(results: ResultsData) -> pd.DataFrame:
    """The main columns of several experiments, as text."""
    summary = results.summary()
    table = summary.index.to_frame(index=False)
    table["regret"] = summary.regret.map(number).to_numpy()
    table["95% interval"] = intervals(summary)
    table["mean loss"] = summary.mean_loss.map(number).to_numpy()
    return table


def as_text(result: ResultData) -> str:
    table = f"{headline(result)}\n{for_reading(result).to_string(index=False, col_space=9)}"
    return "\n\n".join([table, *exhibits_as_text(result.exhibits), *result.findings])


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda cell: number(cell) if isinstance(cell, float) else cell).fillna("")


def exhibits_as_text(exhibits: list[Exhibit]) -> list[str]:
    plain = {each.title: rounded(each.table) for each in exhibits if not each.chart}
    return [f"{title}\n{plain[title].to_string(index=False, max_rows=60)}" for title in plain]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a quote mark in front."""
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    table.to_csv(path, index=False)
