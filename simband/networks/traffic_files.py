"""Cross traffic from a table."""

from os import PathLike

import pandas as pd

from simband.files import read_table
from simband.networks.traffic import Measured


def read_traffic(path: str | PathLike[str]) -> list[Measured]:
    """A traffic matrix over time, from the columns time_s, source, target and rate_mbps.

    Time counts from the earliest row. A pair's rate holds until its next row.
    """
    table = read_table(path, expect=("time_s", "source", "target", "rate_mbps"))
    rows = pd.DataFrame({name: table.text(name) for name in ("source", "target")})
    rows["time"], rows["rate"] = table.numbers("time_s"), table.numbers("rate_mbps")
    faults = {
        "the rate is negative": rows.rate < 0,
        "this pair already has a rate at this time": rows.duplicated(["source", "target", "time"]),
    }
    for fault, found in faults.items():
        if found.any():
            raise ValueError(f"{table.where(found.argmax())}: {fault}")
    rows["time"] -= rows.time.min()
    pairs = rows[rows.source != rows.target].sort_values("time").groupby(["source", "target"])
    return [Measured(one, other, pair.time, pair.rate) for (one, other), pair in pairs]
