"""A law of delay fitted closely enough for refreshes.

A period may hold millions of plays. Their noise is then far less than the misfit of a few coarse
stages, and a round is so rare that a finer fit costs little. Until `refine`, these classes behave
as their bases do.
"""

import numpy as np

from simband.core.part import Floats, compilable
from simband.core.vectors import add_scaled, assign
from simband.learners.arrival_law import FLOOR, Ages, ArrivalLaw, pairs
from simband.learners.forecasts import Forecasts
from simband.learners.nonnegative import solve_nonnegative

#: A stage lasts this share of the age at which it begins, or one period. They span 10^8 periods.
GROWTH, FINE_STAGES = 0.2, 100
#: The stages that are followed beyond those shown, since some plays age twice as fast as the mean.
AHEAD = 4
#: An arm's own law must fit better than the shared one by this many times what noise would give.
CLEARLY = 3.0


@compilable
class FineAges(Ages):
    def __init__(self, arms: int) -> None:
        super().__init__(arms)
        #: The mean age at which plays leave the first stage that is not shown.
        self.next_age = 2.0

    def refine(self) -> None:
        """Begin again with fine stages. The plays so far count as long past."""
        add_scaled(self.plays, 1.0, self.within[0])
        shape, age = (FINE_STAGES, len(self.plays)), 0.0
        self.within, self.leaving, self.left = np.zeros(shape), np.zeros(shape), np.zeros(shape)
        self.shares = np.zeros(FINE_STAGES)
        for stage in range(FINE_STAGES):
            assign(self.left[stage], self.plays)
            self.shares[stage] = 1 / max(1.0, GROWTH * age)
            age += 1 / self.shares[stage]
        self.shown, self.followed, self.rounds = 1, 1 + AHEAD, 0

    def end_period(self) -> None:
        self.rounds += 1
        if self.next_age <= self.rounds and self.followed + 1 < FINE_STAGES:
            self.shown, self.followed = self.shown + 1, self.followed + 1
            self.next_age += 1 / self.shares[self.shown]
        self._flow()

    def forget(self, arm: int, answered: float) -> None:
        """Keep only the arm's plays whose news may still come."""
        self.plays[arm] = max(self.plays[arm] - answered, 0.0)
        for stage in range(FINE_STAGES):
            self.left[stage, arm] = 0.0


@compilable
class CloseLaw(ArrivalLaw):
    """The least squares are solved exactly, and an arm whose news is clearly unlike the shared law
    is given a law of its own."""

    def __init__(self, arms: int) -> None:
        super().__init__(arms)
        #: A row for each arm: its part of `sums`; its rate times its own chances, as last fitted;
        #: and how far the chances that it is given are from the shared ones.
        self.own_sums, self.own_fit, self.departure = (np.zeros((arms, 0)) for _ in range(3))
        #: The weighted sum of the squares of each arm's news.
        self.squares = np.zeros(arms)
        #: The lower triangle of the normal equations, from rates that no longer hold.
        self.settled = np.zeros(0)
        #: Such an arm keeps its departure, since its old plays' news would pass for a slow law.
        self.has_changed = np.zeros(arms, dtype=np.bool_)
        self.forecasts = Forecasts(arms)

    def refine(self, ages: Ages) -> None:
        shape = len(self.total), FINE_STAGES
        self.own_sums, self.own_fit = np.zeros(shape), np.zeros(shape)
        self.departure, self.products = np.zeros(shape), np.zeros((0, len(self.total)))
        self.chances, self.sums, self.flatness = np.zeros(FINE_STAGES), np.zeros(FINE_STAGES), 1.0
        self.settled = np.zeros(pairs(FINE_STAGES))
        assign(self.noted, self.total)
        assign(self.exposure, ages.plays)

    def count_as_old(self, arm: int, share: float, plays: float) -> None:
        """A share of the arm's news in this period came from so many plays of long ago."""
        self.noted[arm] += share * (self.total[arm] - self.noted[arm])
        self.exposure[arm] += plays

    def forget(self, arm: int) -> None:
        """Measure the arm's rate afresh, but keep what its news has shown of the shared law."""
        rate = self.total[arm] / (self.exposure[arm] + 1e-9)
        for pair in range(len(self.products)):
            self.settled[pair] += rate * self.products[pair, arm]
            self.products[pair, arm] = 0.0
        self.total[arm] = self.noted[arm] = self.exposure[arm] = 0.0
        self.has_changed[arm] = True
        self.forecasts.restart(arm)

    def note_period(self, ages: Ages) -> None:
        before, exposed = self.noted.copy(), self.exposure.copy()
        self.note(ages)
        for arm in range(len(before)):
            news = self.total[arm] - before[arm]
            self.squares[arm] += news * news * self.weight[arm]
            for stage in range(ages.followed):
                self.own_sums[arm, stage] += news * self.weight[arm] * ages.leaving[stage, arm]
            self._depart(ages, arm)
            self._check(ages, arm, before[arm], exposed[arm])

    def fit_closely(self, ages: Ages) -> None:
        self._expose(ages)
        for _ in range(self.turns):
            matrix = self._matrix(ages, 1e-9)
            _add_triangle(matrix, self.settled)
            solve_nonnegative(matrix, self.sums, self.chances)
            total = self.chances.sum()
            if total > 0:
                self.flatness = FLOOR
                for stage in range(ages.shown):
                    self.chances[stage] /= total
            self._expose(ages)
        for arm in range(len(self.total)):
            if not self.has_changed[arm]:
                self.departure[arm].fill(0.0)
                if self.total[arm] > CLEARLY * ages.shown:
                    self._fit_own(ages, arm)
            self._depart(ages, arm)

    def _check(self, ages: Ages, arm: int, before: float, exposed: float) -> None:
        """Set the period's news against its forecast from the news and exposure before it."""
        rate, blur = before / exposed if exposed > 0 else 0.0, 0.0
        for stage in range(ages.shown):  # how the forecast would differ if news took a stage longer
            blur += self.chances[stage] * (ages.leaving[stage + 1, arm] - ages.leaving[stage, arm])
        forecast = rate * (self.exposure[arm] - exposed)
        variance = forecast * forecast / (before + 1) + (rate * blur) ** 2
        self.forecasts.check(arm, self.total[arm] - before, forecast, variance, ages.rounds)

    def _fit_own(self, ages: Ages, arm: int) -> None:
        """Move the arm's law towards its own fit, shrunk as by James and Stein."""
        matrix, sums = np.zeros((ages.shown, ages.shown)), self.own_sums[arm]
        _add_triangle(matrix, self.products[:, arm])
        own, shared, rate = self.own_fit[arm], self.chances, self.rate[arm]
        solve_nonnegative(matrix, sums, own)
        gain, residual = 0.0, self.squares[arm]  # each is the rate times a chi-square
        for stage in range(ages.shown):
            residual -= own[stage] * sums[stage]
            apart = own[stage] - rate * shared[stage]
            for other in range(ages.shown):
                gain += apart * matrix[stage, other] * (own[other] - rate * shared[other])
        # It must also explain more than it leaves, or any misfit would pass at large counts.
        needed = rate * CLEARLY * ages.shown + max(0.0, residual - rate * ages.rounds)
        total = own.sum()
        if gain > needed and total > 0:
            for stage in range(ages.shown):
                apart = own[stage] / total - shared[stage]
                self.departure[arm, stage] = (1 - needed / gain) * apart

    def _depart(self, ages: Ages, arm: int) -> None:
        """Correct the exposure that the shared law gave."""
        for stage in range(ages.shown):
            self.exposure[arm] += self.departure[arm, stage] * ages.left[stage, arm]


def _add_triangle(matrix: Floats, triangle: Floats) -> None:
    """Add to a symmetric matrix another, given by the rows of its lower triangle."""
    for row in range(len(matrix)):
        for column in range(row + 1):
            matrix[row, column] += triangle[pairs(row) + column]
            matrix[column, row] = matrix[row, column]
