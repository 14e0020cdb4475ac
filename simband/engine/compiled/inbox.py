"""Feedback in flight on the compiled engine: a calendar queue, O(1) a message."""

from __future__ import annotations

import numpy as np

from simband.core.part import compilable
from simband.core.units import NEVER
from simband.core.vectors import assign

NONE = -1
# The columns of a message's row of whole numbers.
NEXT, TIME, ORIGIN, ARM = range(4)


@compilable
class Inbox:
    """A ring of buckets, each a slot wide, that link messages by their time of arrival.

    There are as many buckets as rows for messages, so a turn of the ring looks at each once.
    """

    def __init__(self, slot: int, width: int, capacity: int = 16) -> None:
        self.slot = slot
        self.rows = np.full((capacity, 4), NONE)
        self.rows[:, NEXT] = np.arange(capacity) - 1
        self.numbers = np.zeros((capacity, 1 + width))  # the loss, then the values
        self.buckets = np.full(capacity, NONE, dtype=np.int32)
        self.due = np.zeros(capacity, dtype=np.int32)
        self.free = capacity - 1
        self.cursor = 0

    def clear(self) -> None:
        for row in range(len(self.rows)):
            self.buckets[row] = NONE
            if self.rows[row, ORIGIN] != NONE:
                self.release(row)
        self.cursor = 0

    def is_full(self) -> bool:
        return self.free == NONE

    def put(self, time: int, origin: int, arm: int, loss: float) -> None:
        """File the message whose values were written to the row `free`."""
        rows, row = self.rows, self.free
        self.free = rows[row, NEXT]
        bucket = max(max(time - 1, 0) // self.slot, self.cursor) & (len(rows) - 1)
        rows[row, NEXT], self.buckets[bucket] = self.buckets[bucket], row
        rows[row, TIME], rows[row, ORIGIN], rows[row, ARM] = time, origin, arm
        self.numbers[row, 0] = loss

    def collect(self, until: int) -> int:
        """List in `due` the messages that arrive by a time, latest first; return how many."""
        count, turn = 0, self.cursor
        if until == (turn + 1) * self.slot:  # as always on a regular clock
            count = self._empty(turn, until, count)
            self.cursor = turn + 1
        else:
            self.cursor = max(max(until - 1, 0) // self.slot, turn)
            last = min(self.cursor, turn + len(self.rows) - 1)
            while turn <= last:
                count = self._empty(turn, until, count)
                turn += 1
        for place in range(1, count):
            if self._is_later(self.due[place], self.due[place - 1]):
                self._sort(count)
                break
        return count

    def release(self, row: int) -> None:
        self.rows[row, NEXT], self.free = self.free, row
        self.rows[row, ORIGIN] = NONE

    def pending(self, horizon: int) -> tuple[int, int]:
        """How many messages are inside, and their oldest origin; the horizon if there are none."""
        count, oldest = 0, horizon
        for row in range(len(self.rows)):
            if self.rows[row, ORIGIN] != NONE:
                count, oldest = count + 1, min(oldest, self.rows[row, ORIGIN])
        return count, oldest

    def take_over(self, full: Inbox) -> None:
        """Refile the messages of a smaller inbox."""
        self.cursor = full.cursor
        for turn in range(full.cursor, full.cursor + len(full.rows)):
            # Oldest first, so that batches stay sorted.
            for place in range(full._empty(turn, NEVER, 0) - 1, -1, -1):
                message, numbers = full.rows[full.due[place]], full.numbers[full.due[place]]
                assign(self.numbers[self.free], numbers)
                self.put(message[TIME], message[ORIGIN], message[ARM], numbers[0])

    def _empty(self, turn: int, until: int, count: int) -> int:
        """Move a bucket's messages to `due`, but for those that arrive later."""
        rows, bucket = self.rows, turn & (len(self.rows) - 1)
        row, previous = self.buckets[bucket], NONE
        while row != NONE:
            following = rows[row, NEXT]
            if rows[row, TIME] > until:
                previous = row
            else:
                self.due[count] = row
                count += 1
                if previous == NONE:
                    self.buckets[bucket] = following
                else:
                    rows[previous, NEXT] = following
            row = following
        return count

    def _sort(self, count: int) -> None:
        # Shell's sort: numba's own sorts take seconds to compile, and most lists hold a few.
        due, gap = self.due, 1
        while 9 * gap < count:
            gap = 3 * gap + 1
        while gap > 0:
            for start in range(gap, count):
                row, place = due[start], start
                while place >= gap and self._is_later(row, due[place - gap]):
                    due[place] = due[place - gap]
                    place -= gap
                due[place] = row
            gap //= 3

    def _is_later(self, row: int, other: int) -> bool:
        rows = self.rows
        if rows[row, TIME] != rows[other, TIME]:
            return rows[row, TIME] > rows[other, TIME]
        return rows[row, ORIGIN] > rows[other, ORIGIN]
