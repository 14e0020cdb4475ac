"""At which refresh a message is heard, as a table of chances."""

import math

import numpy as np

from simband.core.clocks import Clock
from simband.core.part import Floats, Integers, compilable
from simband.engine.counts.survey import LOST, Delays, Uncountable, survey
from simband.engine.layout import ChannelLayout

MOST_PERIODS = 10**6
#: The most entries in the table of chances, and in the calendar of what is due.
MOST_ENTRIES = 2 * 10**7
#: Periods that begin in the same 96th of the clock's cycle, such as a quarter hour, are alike.
KINDS = 96


@compilable
class Fates:
    """A message's fate is what the learner is told, and after how many whole periods.

    Each arm's successes have a row of fates, and so have its failures. A row begins with the
    lost, then has those whose loss is changed, and ends with the others, soonest first.

    Attributes:
        edges: The times of the refreshes, for longer than any run lasts.
        kind: Of each period. Under a rhythm, its messages are not sent evenly within it.
        first: Where each row starts in ``lag`` and ``told``, and then where the last ends.
        rest: For each kind and fate, the chance of that fate or a later one in its row. A last
            kind is for a message that is sent at a refresh.
        starts_apart: Whether the decision at time 0 is not like the others of its period.
    """

    def __init__(self, layout: ChannelLayout, update: int) -> None:
        clock = layout.clock
        if clock.cycle is None:
            raise Uncountable("its decisions are neither evenly spaced nor a Poisson stream")
        self.edges = _edges(clock, clock.cycle, layout.horizon, update)
        phases = self.edges[:-1] % clock.cycle / clock.cycle
        _, examples, self.kind = np.unique(
            np.rint(phases * KINDS), return_index=True, return_inverse=True
        )
        rows, entries = [], 0
        for row, delays in enumerate(survey(layout)):
            rows.append(_row(delays, row % 2, clock, self.edges[examples], update, len(self.kind)))
            entries += rows[-1][2].size
            if max(entries, rows[-1][0].max() * 2 * layout.arms) > MOST_ENTRIES:
                raise Uncountable("its delays span too many refreshes; refresh less often")
        self.lag, self.told, self.rest = (np.hstack(each) for each in zip(*rows, strict=True))
        self.rest = np.ascontiguousarray(self.rest)
        self.first = np.cumsum([0, *(len(lags) for lags, _, _ in rows)])
        self.is_by_arm, self.starts_apart = len(rows) > 2, not clock.regular


def _edges(clock: Clock, cycle: int, horizon: int, update: int) -> Integers:
    enough = horizon + 1 + (0 if clock.regular else 10 * math.sqrt(horizon) + 50)
    per_cycle = np.diff(clock.expected_before([0, max(cycle, clock.slot)]))[0]
    periods = math.ceil((enough / per_cycle + 1) * max(cycle, clock.slot) / update)
    edges = np.arange(min(periods, MOST_PERIODS) + 1) * update
    last = np.searchsorted(clock.expected_before(edges), enough)
    if last == len(edges):
        raise Uncountable(f"it has over {MOST_PERIODS:,} refreshes")
    return edges[: last + 1]


def _row(
    delays: Delays, loss: int, clock: Clock, starts: Integers, update: int, periods: int
) -> tuple[Integers, Integers, Floats]:
    """The fates' lags, what they tell, and their part of `Fates.rest`."""
    whole, part = np.divmod(delays.held, update)
    told = np.tile(delays.told, 2)
    # A message that is sent within ``part`` of its period's end misses one more refresh.
    lags = np.minimum(np.append(whole, whole + (delays.told != LOST)), periods)
    rank = np.where(told == LOST, 0, np.where(told != loss, 1, 2))
    _, examples, fate = np.unique(rank * (periods + 1) + lags, True, True)
    chances = np.zeros((len(starts) + 1, len(examples)))
    chances[-1] = np.bincount(fate, np.append(delays.chance, 0 * delays.chance))
    for kind, start in enumerate(starts):
        before, by_end = clock.expected_before([start, start + update])
        sent_late = by_end - clock.expected_before(start + update - part)
        late = (sent_late / (by_end - before)).clip(0, 1) if by_end > before else part / update
        chances[kind] = np.bincount(fate, np.append(1 - late, late) * np.tile(delays.chance, 2))
    possible = chances.any(axis=0)
    rest = chances[:, possible][:, ::-1].cumsum(axis=1)[:, ::-1]
    return lags[examples[possible]], told[examples[possible]], rest
