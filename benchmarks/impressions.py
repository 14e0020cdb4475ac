"""Reading a log of impressions, and fitting its traffic, delays and rates."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import Row, memory, python, seconds, verdict

MONTH = 30 * 86_400
PROGRAM = """
import numpy, simband
log = simband.read_delays({path!r}, propensity="propensity")
log.facts(), log.estimates(), log.laws, log.rates.draws(100, numpy.random.default_rng(0))
"""


def write_log(path: Path, count: int, arms: int) -> None:
    """A month of impressions with times in milliseconds, of which about 2% convert."""
    rng = np.random.default_rng(0)
    sent = np.sort(rng.uniform(0, MONTH, count))
    shares = rng.dirichlet(np.full(arms, 5))
    item = rng.choice(arms, count, p=shares)
    converted = sent + rng.lognormal(9, 2.5, count)
    silent = (rng.random(count) > np.linspace(0.015, 0.025, arms)[item]) | (converted > MONTH)
    start = np.datetime64("2024-03-01", "ms")
    columns = {
        "timestamp": start + (1000 * sent).astype("m8[ms]"),
        "item": pa.array([f"item{arm}" for arm in range(arms)]).take(item),
        "conversion_time": pa.array(start + (1000 * converted).astype("m8[ms]"), mask=silent),
        "propensity": shares.round(6)[item],
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        program = PROGRAM.format(path=str(path))
        for arms in (5, 1000):
            write_log(path, 10**7, arms)
            work = f"Reading and fitting 10⁷ impressions of {arms:,} items"
            took = seconds(lambda: python("-c", program), time.perf_counter, repeats=1)
            yield Row(work, f"{took:.1f} s", "", "", verdict("≤ 20 s", took <= 20))
            yield memory(work, program, 2000)
