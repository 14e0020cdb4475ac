"""What CLW makes of a sum to which several arms contributed, since the one it held was away."""

import math

import numpy as np

from simband.core.part import Mask, compilable


@compilable
class StandIns:
    """Fits each arm's loss to the sums by least mean squares, given its share of the plays."""

    def __init__(self, arms: int) -> None:
        self.plays, self.fitted, self.windows = np.zeros(arms), np.zeros(arms), np.ones(arms)
        #: The arms among which the held one was drawn.
        self.beaten = np.ones(arms, dtype=np.bool_)
        self.count = 0

    def begin_hold(self, available: Mask) -> None:
        self.beaten = available.copy()

    def note(self, arm: int) -> None:
        self.plays[arm] += 1
        self.count += 1

    def without_them(self, held: int, loss: float) -> float:
        """A window's loss, had ``held`` been played throughout. The next window then begins."""
        if self.count == 0:
            return loss
        shares, expected = self.plays, 0.0
        for arm in range(len(shares)):
            shares[arm] /= self.count
            expected += shares[arm] * self.fitted[arm]
        corrected = loss + (self.fitted[held] - expected)
        for arm in range(len(shares)):
            self.windows[arm] += shares[arm]
            self.fitted[arm] += (loss - expected) * shares[arm] / math.sqrt(self.windows[arm])
        shares.fill(0.0)
        self.count = 0
        return min(max(corrected, 0.0), 1.0)
