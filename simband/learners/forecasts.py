"""Tests of each period's news against its forecast, which show a change whatever the delays."""

import math

import numpy as np

from simband.core.part import compilable
from simband.learners.shared_level import CONVICTION, SHIFTS

#: The share of itself by which a rate is tested for a move. A smaller one may be the law's misfit.
MOVE = max(SHIFTS)


@compilable
class Forecasts:
    """CUSUM tests of whether the rate of one kind of news has risen or fallen, for each arm.

    A forecast allows for timing, but only as well as the law of delay is known. So it is trusted
    no further than the arm's forecasts have been right.
    """

    def __init__(self, arms: int) -> None:
        #: The log-odds of each move.
        self.rise, self.fall = np.zeros(arms), np.zeros(arms)
        #: Sums of squares: of the errors beyond noise, and of the amounts that they were errors in.
        self.errors, self.amounts = np.ones(arms), np.ones(arms)

    def check(self, arm: int, news: float, forecast: float, variance: float, periods: int) -> None:
        """Take a period's news, and its forecast with the variance that is known beforehand."""
        error, amount, shift = news - forecast, max(news, forecast), MOVE * forecast
        # The usual error grows with the amount, but a quiet period is blurred by the busy ones.
        scale = max(amount * amount / self.amounts[arm], 1 / periods)
        variance += amount + scale * max(self.errors[arm], 0.0) + 1e-9
        self.rise[arm] = max(0.0, self.rise[arm] + shift * (error - shift / 2) / variance)
        self.fall[arm] = max(0.0, self.fall[arm] - shift * (error + shift / 2) / variance)
        self.errors[arm] += error * error - amount
        self.amounts[arm] += amount * amount

    def move(self, arm: int, periods: int) -> int:
        """1 if a test is convinced of a rise, -1 if of a fall, else 0."""
        alarm = math.log(CONVICTION * (periods + 1))
        return int(self.rise[arm] > alarm) - int(self.fall[arm] > alarm)

    def restart(self, arm: int) -> None:
        self.rise[arm] = self.fall[arm] = 0.0
