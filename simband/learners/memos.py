"""What a known-delay learner must remember until feedback comes."""

import numpy as np

from simband.core.part import Floats, compilable
from simband.core.vectors import assign

EMPTY = 0


@compilable
class Memos:
    """Numbers filed by origin slot: a hash table that grows with the feedback in flight."""

    def __init__(self, width: int = 1) -> None:
        self.origins = np.zeros(4, dtype=np.int64)
        self.rows = np.zeros((4, width))
        self.count = 0

    def put(self, origin: int, value: float) -> None:
        place = self._claim(origin)
        self.rows[place, 0] = value

    def pop(self, origin: int) -> float:
        return self.rows[self._release(origin), 0]

    def put_row(self, origin: int, values: Floats) -> None:
        place = self._claim(origin)
        assign(self.rows[place], values)

    def pop_row(self, origin: int) -> Floats:
        """The row of an origin, which stays valid until the next `put_row`."""
        return self.rows[self._release(origin)]

    def _claim(self, origin: int) -> int:
        self.count += 1
        if 2 * self.count > len(self.origins):
            self._grow()
        place = self._find(origin, EMPTY)
        self.origins[place] = origin
        return place

    def _release(self, origin: int) -> int:
        place = self._find(origin, origin) if origin != EMPTY else -1
        if place < 0:
            raise ValueError("no decision from that origin slot is waiting for feedback")
        self.origins[place] = EMPTY
        self.count -= 1
        return place

    def _find(self, origin: int, wanted: int) -> int:
        origins = self.origins
        # Long runs of slots are scattered, but eight in a row stay together, for the cache.
        first = ((origin >> 3) * 2654435761 << 3) + (origin & 7)
        for step in range(len(origins)):
            place = (first + 9 * step) & (len(origins) - 1)
            if origins[place] == wanted:
                return place
        return -1

    def _grow(self) -> None:
        origins, rows = self.origins, self.rows
        self.origins = np.zeros(2 * len(origins), dtype=np.int64)
        self.rows = np.zeros((2 * len(origins), rows.shape[1]))
        for old in range(len(origins)):
            if origins[old] != EMPTY:
                new = self._find(origins[old], EMPTY)
                self.origins[new] = origins[old]
                assign(self.rows[new], rows[old])
