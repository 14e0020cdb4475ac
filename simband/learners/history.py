"""Counts of the past, in little room at any traffic."""

import numpy as np

from simband.core.part import Floats, compilable

#: Snapshots are thinned until their gaps are this many times shorter than their ages.
RESOLUTION = 32


@compilable
class History:
    """Running totals as they stood at earlier slots, in snapshots that thin out with age.

    It keeps O(ln t) of them: room for 2,048 lasts beyond 10^9 slots.

    Attributes:
        slots: Of the first ``size`` snapshots, oldest first. The first is slot 0.
        totals: A row for each snapshot.
    """

    def __init__(self, columns: int) -> None:
        self.slots = np.zeros(2, dtype=np.int64)
        self.totals = np.zeros((2, columns))
        self.size = 1

    def record(self, slot: int, totals: Floats) -> None:
        if self.size == len(self.slots):
            self._thin(slot)
            if 4 * self.size > 3 * len(self.slots):
                self.slots = np.concatenate((self.slots, self.slots))
                self.totals = np.concatenate((self.totals, self.totals))
        self._write(self.size, slot, totals)
        self.size += 1

    def amend(self, slot: int, column: int, amount: float) -> None:
        """Count something that belongs to an earlier slot."""
        row = self.size - 1
        while row > 0 and self.slots[row] >= slot:
            self.totals[row, column] += amount
            row -= 1

    def add_totals_at(self, slot: int, factor: float, target: Floats) -> None:
        """target += factor * the totals at a slot from 1 to the latest, by interpolation."""
        row = np.searchsorted(self.slots[: self.size], slot)
        share = (slot - self.slots[row - 1]) / (self.slots[row] - self.slots[row - 1])
        for column in range(len(target)):
            before = self.totals[row - 1, column]
            target[column] += factor * (before + share * (self.totals[row, column] - before))

    def _thin(self, now: int) -> None:
        slots, kept = self.slots, 1
        for row in range(1, self.size):
            following = slots[row + 1] if row + 1 < self.size else now
            if RESOLUTION * (following - slots[kept - 1]) > now - following:
                self._write(kept, slots[row], self.totals[row])
                kept += 1
        self.size = kept

    def _write(self, row: int, slot: int, totals: Floats) -> None:
        self.slots[row] = slot
        for column in range(len(totals)):
            self.totals[row, column] = totals[column]
