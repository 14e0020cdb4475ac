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
        #: And the log-odds that its surplus of answers would give, if all were one kind of news.
        self.excuse = np.zeros(len(SHIFTS))
        #: Each arm's losses since each test began, and which test found the last move.
        self.losses_since, self.finder = np.zeros((len(SHIFTS), arms)), 0

    def observe(self, total: float, count: float, variance: float, surplus: float) -> None:
        """Take some readings, and how many more answers came than the plays would suggest."""
        surprise = total - count * self.value
        for test in range(len(SHIFTS)):
            self.odds[test] += evidence(surprise, count, SHIFTS[test], variance)
            self.counts[test] += count
            self.sums[test] += total
            self.excuse[test] += evidence(surplus, 0.0, abs(SHIFTS[test]), variance)
            if self.odds[test] <= 0:
                self._restart(test)
        if self.moves:
            self.count += count
            self.value += surprise / self.count

    def has_moved(self, t: int, sway: float, variance: float) -> bool:
        """Whether a test is convinced beyond what the timing of the answers can excuse.

        A real move changes what the answers say. Timing changes how many there are, too.
        """
        # Moves are expected about as often as they have been seen.
        alarm = math.log(CONVICTION * (t + 1) / min(self.moves + 1, t + 1))
        for test in range(len(SHIFTS)):
            swayed = evidence(sway, 0.0, abs(SHIFTS[test]), variance)
            if self.odds[test] - max(abs(self.excuse[test]), swayed) > alarm:
                self.jump = self.sums[test] / self.counts[test] - self.value
                self.value, self.count = self.value + self.jump, self.counts[test]
                self.moves, self.finder = self.moves + 1, test
                for each in range(len(SHIFTS)):
                    self._restart(each)
                return True
        return False

    def count_losses(self, losses: Floats) -> None:
        for test in range(len(SHIFTS)):
            is_running = self.odds[test] > 0
            for arm in range(len(losses)):
                so_far = self.losses_since[test, arm] + losses[arm]
                self.losses_since[test, arm] = so_far if is_running else 0.0

    def _restart(self, test: int) -> None:
        self.odds[test] = self.counts[test] = self.sums[test] = self.excuse[test] = 0.0
