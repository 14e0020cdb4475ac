"""A map of where packets went."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from simband.results import plots
from simband.results.charts import facets


def network(figure: Figure, table: pd.DataFrame, panel: str | None = None) -> None:
    """Links from (x1, y1) to (x2, y2), as thick as their share, with a cross if they fail."""
    for ax, links in facets(figure, table, panel, plots.PANEL):
        ends = links[["x1", "y1", "x2", "y2"]].to_numpy(float).reshape(-1, 2, 2)
        share = links.share.to_numpy(float)
        ax.add_collection(LineCollection(list(ends), colors="#c4c9d0", linewidths=0.8))
        widths = np.where(share > 0, 0.3 + 7 * share, 0)
        ax.add_collection(LineCollection(list(ends), colors=plots.COLOURS[0], linewidths=widths))
        places = ends.reshape(-1, 2)
        ax.plot(*places.T, "o", color="#1c2430", ms=2.5)
        failures = ends[links.fails.to_numpy(bool)].mean(axis=1)
        ax.plot(*failures.T, "X", color=plots.COLOURS[1], ms=11)
        nodes = links[["source", "target"]].to_numpy()
        names = dict(zip(nodes.ravel(), places, strict=True))
        used = nodes[share > 0.2].ravel()  # a large map has room only for the names of these
        for name in names if len(names) <= 25 else dict.fromkeys(used[:: 1 + len(used) // 24]):
            ax.annotate(
                name, names[name], (3, 4), textcoords="offset points", size=7, parse_math=False
            )
        ax.set_aspect("equal", adjustable="datalim")
        ax.margins(0.08)
        ax.set_axis_off()
