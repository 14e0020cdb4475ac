"""A law of delay, learnt from when arms were played and when their news came, with no origins."""

import numpy as np

from simband.core.part import Floats, compilable
from simband.core.vectors import add_scaled, assign

#: Stage j of a play's ageing lasts 4^j rounds on average, and 4^20 rounds outlast any service.
STAGES = 20
#: The share of a flat law that is mixed into the weights, so that no arrival counts as impossible.
FLOOR = 0.05


@compilable
class Ages:
    """Each arm's plays, which pass through ever longer stages as they age. A row is a stage.

    A law of delay is then a chance for each stage that the news comes as the play leaves it.
    """

    def __init__(self, arms: int) -> None:
        self.plays, self.leaving_any = np.zeros(arms), np.zeros(arms)
        self.within, self.leaving, self.left = (np.zeros((STAGES, arms)) for _ in range(3))
        #: The share of each stage's plays that leave it in a round.
        self.shares = 1 / 4 ** np.arange(STAGES, dtype=np.int64)
        #: The stages that plays have had time to show, and those followed so as to be ready.
        self.shown, self.followed = 1, 2
        self.rounds = 0

    def add_old(self, arm: int, plays: float) -> None:
        """Plays that have left every stage."""
        self.plays[arm] += plays
        for stage in range(len(self.left)):
            self.left[stage, arm] += plays

    def advance(self) -> None:
        """End a round, whose plays are in the first stage."""
        self.rounds += 1
        if 4**self.shown <= 2 * self.rounds:
            self.shown, self.followed = self.shown + 1, self.followed + 1
        self._flow()

    def _flow(self) -> None:
        within, leaving, leaving_any = self.within, self.leaving, self.leaving_any
        add_scaled(self.plays, 1.0, within[0])
        leaving_any.fill(1e-9)
        for stage in range(self.followed - 1, -1, -1):
            share = self.shares[stage]
            for arm in range(len(self.plays)):
                # Numbers too small to matter are also very slow to multiply.
                flow = share * within[stage, arm] if within[stage, arm] > 1e-12 else 0.0
                within[stage, arm] -= flow
                within[stage + 1, arm] += flow
                leaving[stage, arm] = flow
                leaving_any[arm] += flow
                self.left[stage, arm] += flow


@compilable
class ArrivalLaw:
    """When one kind of news comes, such as successes. All arms share the law.

    In a round, arm k's news is taken to be Poisson, of mean rate_k x sum_j chance_j x leaving_jk.
    The chances are fitted by least squares, with each round weighted by one over that mean as it
    was then expected. The normal equations are sums, so no history is kept.
    """

    def __init__(self, arms: int) -> None:
        self.chances = np.zeros(STAGES)
        #: Each arm's news so far, and its plays weighted by the chance that their news has come.
        self.total, self.exposure = np.zeros(arms), np.zeros(arms)
        self.noted, self.weight, self.rate = np.zeros(arms), np.zeros(arms), np.zeros(arms)
        #: The normal equations: their right side, and each arm's part of their lower triangle.
        self.sums, self.products = np.zeros(STAGES), np.zeros((0, arms))
        self.flatness = 1.0
        #: In a fit. The compiler would copy the loop's body for a constant, which takes seconds.
        self.turns = 3

    def add_old(self, arm: int, plays: float, news: float) -> None:
        self.total[arm] += news
        self.noted[arm] += news
        self.exposure[arm] += plays

    def note(self, ages: Ages) -> None:
        """Add the round that has just ended."""
        weight, leaving, stages = self.weight, ages.leaving, ages.followed
        if len(self.products) < pairs(stages):
            self.products = _with_rows(self.products, pairs(stages))
        weight.fill(0.0)
        add_scaled(weight, self.flatness / stages, ages.leaving_any)
        self._mix(leaving, ages.shown, weight)
        for arm in range(len(weight)):
            weight[arm] = 1 / weight[arm]
        products, total, noted = self.products, self.total, self.noted
        for stage in range(stages):
            for earlier in range(stage + 1):
                pair = pairs(stage) + earlier
                for arm in range(len(weight)):
                    products[pair, arm] += weight[arm] * leaving[stage, arm] * leaving[earlier, arm]
        for arm in range(len(weight)):
            if total[arm] > noted[arm]:
                for stage in range(stages):
                    self.sums[stage] += (
                        (total[arm] - noted[arm]) * weight[arm] * leaving[stage, arm]
                    )
        assign(noted, total)
        self._expose(ages)

    def fit(self, ages: Ages) -> None:
        """Improve the rates and the chances in turn, from where the last fit left them."""
        for _ in range(self.turns):
            if _solve_for_chances(self._matrix(ages, 1e-3), self.sums, self.chances):
                self.flatness = FLOOR
            self._expose(ages)

    def _matrix(self, ages: Ages, least: float) -> Floats:
        """Of the normal equations, at new rates. A play has at least the exposure ``least``."""
        rate, matrix = self.rate, np.zeros((ages.shown, ages.shown))
        for arm in range(len(rate)):
            rate[arm] = self.total[arm] / (self.exposure[arm] + least * ages.plays[arm] + 1e-9)
        for stage in range(ages.shown):
            for earlier in range(stage + 1):
                pair, entry = pairs(stage) + earlier, 0.0
                for arm in range(len(rate)):
                    entry += rate[arm] * self.products[pair, arm]
                matrix[stage, earlier] = matrix[earlier, stage] = entry
        return matrix

    def _expose(self, ages: Ages) -> None:
        self.exposure.fill(0.0)
        self._mix(ages.left, ages.shown, self.exposure)

    def _mix(self, by_stage: Floats, stages: int, into: Floats) -> None:
        for stage in range(stages):
            if self.chances[stage] > 0:
                for arm in range(len(into)):
                    into[arm] += self.chances[stage] * by_stage[stage, arm]


def _solve_for_chances(matrix: Floats, sums: Floats, chances: Floats) -> bool:
    """Gauss-Seidel steps that keep the chances from being negative. False if all are 0."""
    total = 0.0
    for _ in range(10):
        total = 0.0
        for stage in range(len(matrix)):
            residual = sums[stage]
            for other in range(len(matrix)):
                residual -= matrix[stage, other] * chances[other]
            if matrix[stage, stage] > 0:
                chances[stage] = max(0.0, chances[stage] + residual / matrix[stage, stage])
            total += chances[stage]
    for stage in range(len(matrix)):
        chances[stage] /= total if total > 0 else 1.0
    return total > 0


def pairs(stages: int) -> int:
    return stages * (stages + 1) // 2


def _with_rows(table: Floats, rows: int) -> Floats:
    longer = np.zeros((rows, table.shape[1]))
    for row in range(len(table)):
        assign(longer[row], table[row])
    return longer
