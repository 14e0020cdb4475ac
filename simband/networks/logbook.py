"""Statistics of one sender's packets, in memory that does not grow with their number."""

import math
from collections import Counter, deque

import numpy as np

from simband.core.part import Measures
from simband.core.units import SECOND
from simband.networks.queues import Outages
from simband.networks.topology import MS, Path

#: Latencies are counted in bins of their logarithm, so quantiles are good to 0.05%.
BIN_WIDTH = 1e-3
#: The shares of the paths are reported for so many equal parts of a run.
STRETCHES = 50
#: A sender has recovered once at most 2 of 20 decisions in a row use a failed link.
WINDOW, TOLERATED = 20, 2


class Logbook:
    def __init__(self, horizon: int, paths: int, outages: dict[int, Outages]) -> None:
        self.horizon = horizon
        self.plays = np.zeros((min(STRETCHES, horizon), paths))
        self.bins: Counter[int] = Counter()
        self.total = self.drops = self.switches = 0
        self.last: Path | None = None
        self.failure = min((spell for spells in outages.values() for spell in spells), default=None)
        self.failed = {link for link, spells in outages.items() if self.failure in spells}
        self.recent: deque[tuple[int, bool]] = deque(maxlen=WINDOW)
        self.recovery = math.nan

    def sent(self, origin: int, now: int, arm: int, path: Path) -> None:
        self.plays[(origin - 1) * len(self.plays) // self.horizon, arm] += 1
        self.switches += self.last is not None and path != self.last
        self.last = path
        if self.failure and self.failure[0] <= now < self.failure[1] and math.isnan(self.recovery):
            self.recent.append((now, not self.failed.isdisjoint(path)))
            is_clear = sum(hit for _, hit in self.recent) <= TOLERATED and not self.recent[0][1]
            if len(self.recent) == WINDOW and is_clear:
                self.recovery = (self.recent[0][0] - self.failure[0]) / SECOND

    def answered(self, latency: int | None) -> None:
        if latency is None:
            self.drops += 1
        else:
            self.total += latency
            self.bins[round(math.log(max(latency, 1)) / BIN_WIDTH)] += 1

    def measures(self) -> Measures:
        count = self.bins.total()
        found = {
            "mean_latency_ms": self.total / count / MS if count else math.nan,
            "p95_latency_ms": self._quantile(0.95),
            "p99_latency_ms": self._quantile(0.99),
            "drop_rate": self.drops / max(1, self.drops + count),
            "path_switches": self.switches,
        }
        if self.failure:
            found["time_to_recover_s"] = self.recovery
        shares = self.plays / np.maximum(1, self.plays.sum(axis=1, keepdims=True))
        return found | {"path_shares": shares}

    def _quantile(self, share: float) -> float:
        if not self.bins:
            return math.nan
        bins, counts = np.array(sorted(self.bins.items())).T
        at = np.searchsorted(counts.cumsum(), share * counts.sum())
        return math.exp(BIN_WIDTH * bins[at]) / MS
