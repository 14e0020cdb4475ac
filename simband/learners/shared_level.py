"""The part of the loss that all arms share, and tests for when it moves."""

import math

import numpy as np

from simband.core.part import Floats, compilable

#: The odds at which a change is believed.
CONVICTION = 100.0
#: The moves of the level that are watched for.
SHIFTS = (-0.3, -0.08, 0.08, 0.3)


def evidence(surprise: float, count: float, shift: float, variance: float) -> float:
    """The log-odds for a mean ``shift`` away, given losses ``surprise`` above their expected sum.

    This is the Gaussian ratio with Bernstein's correction, so one rare loss proves little.
    """
    return shift * (surprise - count * shift / 2) / (variance + abs(shift) / 3)


@compilable
class SharedLevel:
    """0 until it first moves, then a mean since its last move. CUSUM tests watch it.

    A reading is a loss less its arm's mean.
    """

    def __init__(self, arms: int) -> None:
        self.value = self.count = self.jump = 0.0
        self.moves = 0
        #: For each test: its log-odds, and the count and sum of the readings behind them.
        self.odds, self.counts, self.sums = (np.zeros(len(SHIFTS)) for _ in range(3))
        #: Each arm's losses since each test began, and which test found the last move.
        self.losses_since, self.finder = np.zeros((len(SHIFTS), arms)), 0

    def observe(self, total: float, count: float, variance: float, slack: float) -> None:
        """Take some readings, whose sum may be off by ``slack``."""
        surprise = total - count * self.value
        for test in range(len(SHIFTS)):
            least = surprise - math.copysign(slack, SHIFTS[test])
            self.odds[test] += evidence(least, count, SHIFTS[test], variance)
            self.counts[test] += count
            self.sums[test] += total
            if self.odds[test] <= 0:
                self.odds[test] = self.counts[test] = self.sums[test] = 0.0
        if self.moves:
            self.count += count
            self.value += surprise / self.count

    def has_moved(self, variance: float, sway: float, t: int) -> bool:
        """Whether a test is convinced, even if all its readings together are off by ``sway``."""
        # Moves are expected about as often as they have been seen.
        alarm = math.log(CONVICTION * (t + 1) / min(self.moves + 1, t + 1))
        for test in range(len(SHIFTS)):
            if self.odds[test] - evidence(sway, 0.0, abs(SHIFTS[test]), variance) > alarm:
                self.jump = self.sums[test] / self.counts[test] - self.value
                self.value, self.count = self.value + self.jump, self.counts[test]
                self.moves, self.finder = self.moves + 1, test
                self.odds.fill(0.0)
                self.counts.fill(0.0)
                self.sums.fill(0.0)
                return True
        return False

    def count_losses(self, losses: Floats) -> None:
        for test in range(len(SHIFTS)):
            is_running = self.odds[test] > 0
            for arm in range(len(losses)):
                so_far = self.losses_since[test, arm] + losses[arm]
                self.losses_since[test, arm] = so_far if is_running else 0.0
