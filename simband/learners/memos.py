"""What a known-delay learner must remember until feedback comes."""

import sys

import numpy as np

from simband.core import migrations, validation
from simband.core.part import Floats, compilable
from simband.core.vectors import assign

EMPTY, UNLIMITED = 0, sys.maxsize


@compilable
class Memos:
    """Numbers filed by origin slot: a hash table that grows with the feedback in flight.

    Args:
        width: The numbers in a row.
        limit: The most origins that it holds. To take one more, it gives up on the earliest.
    """

    def __init__(self, width: int = 1, limit: int = UNLIMITED) -> None:
        self.origins = np.zeros(4, dtype=np.int64)
        self.rows = np.zeros((4, width))
        self.limit = validation.whole("limit", limit)
        self.count = self.given_up = 0
        self.reach = 0  # the most places that any origin has had to try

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

    def holds(self, origin: int) -> bool:
        return self._find(origin) >= 0

    def has_given_up(self, origin: int) -> bool:
        """Whether feedback from this origin is too late, and must be ignored."""
        return 0 < origin <= self.given_up

    def give_up(self) -> float:
        """Pop the earliest origin, for good."""
        self.given_up += 1
        while self.count > 0 and not self.holds(self.given_up):
            self.given_up += 1
        return self.pop(self.given_up)

    def _claim(self, origin: int) -> int:
        if self.count == self.limit:
            self.give_up()
        if origin <= self.given_up and self.limit < UNLIMITED:
            raise ValueError("with a limit, origins must be filed in order, from 1")
        self.count += 1
        if 2 * self.count > len(self.origins):
            self._grow()
        return self._settle(origin)

    def _release(self, origin: int) -> int:
        place = self._find(origin)
        if place < 0:
            raise ValueError("no decision from that origin slot is waiting for feedback")
        self.origins[place] = EMPTY
        self.count -= 1
        return place

    def _find(self, origin: int) -> int:
        origins = self.origins
        for step in range(self.reach if origin != EMPTY else 0):
            place = _place(origin, step, len(origins))
            if origins[place] == origin:
                return place
        return -1

    def _settle(self, origin: int) -> int:
        origins = self.origins
        for step in range(len(origins)):
            place = _place(origin, step, len(origins))
            if origins[place] == EMPTY:
                origins[place], self.reach = origin, max(self.reach, step + 1)
                return place
        return -1

    def _grow(self) -> None:
        origins, rows = self.origins, self.rows
        self.origins = np.zeros(2 * len(origins), dtype=np.int64)
        self.rows = np.zeros((2 * len(origins), rows.shape[1]))
        self.reach = 0
        for old in range(len(origins)):
            if origins[old] != EMPTY:
                new = self._settle(int(origins[old]))
                assign(self.rows[new], rows[old])

    __setstate__ = migrations.memos


def _place(origin: int, step: int, size: int) -> int:
    # Long runs of slots are scattered, but eight in a row stay together, for the cache.
    return (((origin >> 3) * 2654435761 << 3) + (origin & 7) + 9 * step) & (size - 1)
