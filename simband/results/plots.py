"""Figures, drawn from finished estimates."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simband.results.data import ResultData

# Okabe and Ito's colours, safe for colour blindness. Dashes and markers are for greyscale print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^Dv"
PANEL = (5.2, 3.5)


class PaperFigure(Figure):
    """Saves with TrueType fonts, since conferences reject Type 3, and leaves rcParams alone."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def file_figure() -> Figure:
    """A figure that needs no display."""
    return PaperFigure(figsize=PANEL, layout="constrained")


def shown_figure() -> Figure:
    """A figure that ``plt.show()`` and notebooks show."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=PANEL, layout="constrained", FigureClass=PaperFigure)


def styles() -> Iterator[dict[str, Any]]:
    """A look for each line. Markers are staggered, so that lines which coincide both show."""
    looks = zip(*map(itertools.cycle, (COLOURS, DASHES, MARKERS)), strict=False)
    for index, (colour, dash, marker) in enumerate(looks):
        every = (0.03 + 0.04 * (index % 5), 0.2)
        yield {"color": colour, "ls": dash, "marker": marker, "ms": 4, "markevery": every}


def legend(ax: Axes, handles: Mapping[str, Any]) -> None:
    """Show names literally: matplotlib would read $ as a formula, and hide a name like _this."""
    box = ax.legend(list(handles.values()), ["-"] * len(handles), fontsize="small", handlelength=3)
    box.get_frame().set_linewidth(0)
    for text, name in zip(box.get_texts(), handles, strict=True):
        text.set(text=name, parse_math=False, usetex=False)


def tidy(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)


def regret(result: ResultData, ax: Axes) -> Axes:
    if result.regret_kind == "none":
        raise ValueError("this experiment has no regret to plot")
    lines, slots = {}, np.append(0, result.slots)
    for name, style in zip(result.records, styles(), strict=False):
        mean, low, high = np.vstack([np.zeros(3), result.curve(name)]).T
        (lines[name],) = ax.plot(slots, mean, label=name, **style)
        ax.fill_between(slots, low, high, color=style["color"], alpha=0.18, linewidth=0)
    ax.set_xlim(0, slots[-1])
    tidy(ax, "slot", f"{result.regret_kind} regret")
    legend(ax, lines)
    return ax


def panels(results: Mapping[str, ResultData], figure: Figure) -> Figure:
    columns = min(2, len(results))
    rows = -(-len(results) // columns)
    figure.set_size_inches(PANEL[0] * columns, PANEL[1] * rows)
    for place, (name, result) in enumerate(results.items(), start=1):
        regret(result, figure.add_subplot(rows, columns, place)).set_title(name, parse_math=False)
    return figure
