"""Auto, the recommended learner of arms. It is simband's own, and has no regret theorem."""

import math

import numpy as np

from simband.core import migrations
from simband.core.part import Mask, compilable
from simband.core.problem import Problem
from simband.learners.base import Learner

# Chosen on the development half of the suite, and on a few tasks outside it.
NOISE = 0.65  #: the sampling noise, as a share of the standard error
PRIOR_SPREAD = 0.35  #: added to each arm's sum of squares, since a rare loss may yet come
BORROWED = 10.0  #: losses' worth of pooled variance added, so an unlucky start does not dominate
ALARM = 11.0  #: the log-odds at which the level is taken to have moved
CONVICTION = 100.0  #: the odds at which an arm is taken to have improved
CURIOSITY = 4.0  #: an unchanging world gains doubt at CURIOSITY / (t + 300 K)^2 a slot
RESTLESSNESS = 0.01  #: and each change seen adds RESTLESSNESS / t
SUSPICION = 0.2  #: the doubt that a rise in the level casts on each arm
PATIENCE = 5.0  #: of an arm's unanswered plays, all but PATIENCE sqrt(plays) count as lost
SHIFTS = (-0.3, -0.08, 0.08, 0.3)  #: the moves of the level that are watched for


def evidence(surprise: float, shift: float, variance: float) -> float:
    """The log-odds that one loss gives for a mean ``shift`` away from the expected one.

    This is the Gaussian ratio with Bernstein's correction, so one rare loss proves little.
    """
    return shift * (surprise - shift / 2) / (variance + abs(shift) / 3)


@compilable
class Auto(Learner):
    """Thompson sampling that adapts to the noise, and notices change. It needs no tuning.

    It models a loss as a level, shared by all arms, plus the arm's own mean. It is told only
    arm and loss and uses no importance weights, so feedback may be late, reordered or lost.

    - It samples each arm's mean with the standard error that the arm's losses have shown.
    - CUSUM tests watch the level. When it moves, the gaps between the arms are kept.
    - Each arm has a doubt: the odds that it has become the best since it was measured. Doubt
      grows with time and when the level rises, earns the arm trial plays, and is weighed
      against their losses. When it becomes conviction, the arm is measured afresh.

    Examples:
        >>> learner = Auto()
        >>> learner.start(Problem(arms=2), np.random.default_rng(0))
        >>> for arm in [0, 1] * 20:
        ...     learner.observe(arm, loss=1 - arm)
        >>> learner.act()
        1
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.rng = rng
        self.n, self.mean, self.squares, self.doubt = (np.zeros(problem.arms) for _ in range(4))
        self.mean += 0.5
        self.plays, self.unanswered = np.zeros(problem.arms), np.zeros(problem.arms)
        self.error = np.full(problem.arms, math.sqrt(PRIOR_SPREAD))
        self.everyone = np.ones(problem.arms, dtype=np.bool_)
        self.level = SharedLevel()
        self.best_mean = 0.5
        self.changes = self.heard = 0
        self.noise = 0.0  # the variance of a loss, over all arms
        self.t = 0.0

    def act(self) -> int:
        return self.act_among(self.everyone)

    def act_among(self, available: Mask) -> int:
        self.t += 1
        arm = self._choose(available)
        self.plays[arm] += 1
        self.unanswered[arm] += 1
        return arm

    def _choose(self, available: Mask) -> int:
        hazard = (
            CURIOSITY / (self.t + 300 * len(self.n)) ** 2 + RESTLESSNESS * self.changes / self.t
        )
        chosen, least, best_mean, total_doubt = 0, math.inf, math.inf, 0.0
        for arm in range(len(self.n)):
            sample = self.mean[arm] + NOISE * self.error[arm] * self.rng.standard_normal()
            if sample < least and available[arm]:
                chosen, least = arm, sample
            best_mean = min(best_mean, self.mean[arm] + self.error[arm])
            # An arm that may be the best anyway needs no trials.
            is_behind = self.mean[arm] > self.best_mean
            self.doubt[arm] = self.doubt[arm] + hazard if is_behind else 0.0
            total_doubt += min(self.doubt[arm], 1.0) * available[arm]
        self.best_mean = best_mean
        remaining = self.rng.random() * (1 + total_doubt)
        if remaining < total_doubt:
            for arm in range(len(self.n)):
                remaining -= min(self.doubt[arm], 1.0) * available[arm]
                if remaining < 0:
                    return arm
        return chosen

    def observe(self, arm: int, loss: float) -> None:
        variance = (self.squares[arm] + PRIOR_SPREAD) / (self.n[arm] + 1)
        self.unanswered[arm] -= 1
        # If delay depends on the loss, what is in flight may be unlike what has arrived.
        in_flight = min(max(self.unanswered[arm], 0.0), PATIENCE * math.sqrt(self.plays[arm]))
        if self.n[arm] >= 5:
            bias = in_flight / (self.n[arm] + in_flight)
            move = self.level.observe(loss - self.mean[arm], variance, bias)
            if move > 0:  # perhaps only the arms in play got worse
                for other in range(len(self.n)):
                    self.doubt[other] += SUSPICION
        value = loss - self.level.value
        if self.doubt[arm] > 0:
            shift = -max(2 * (self.mean[arm] - self.best_mean), self.level.rise, 0.05)
            self.doubt[arm] *= math.exp(evidence(value - self.mean[arm], shift, variance))
            if self.doubt[arm] > CONVICTION:
                self.changes += 1
                self.doubt[arm] = self.n[arm] = self.squares[arm] = 0.0
        self.n[arm] += 1
        surprise = value - self.mean[arm]
        self.mean[arm] += surprise / self.n[arm]
        self.squares[arm] += surprise * (value - self.mean[arm])
        self.heard += 1
        self.noise += (surprise * (value - self.mean[arm]) - self.noise) / self.heard
        spread = self.squares[arm] + PRIOR_SPREAD + BORROWED * self.noise
        self.error[arm] = math.sqrt(spread) / self.n[arm]


@compilable
class SharedLevel:
    """What all arms' losses share: 0 until it first moves, then a mean since its last move."""

    def __init__(self) -> None:
        self.value = self.count = self.rise = 0.0
        # For each test: its log-odds, and the count and sum of the readings behind them.
        self.odds, self.counts, self.sums = (np.zeros(len(SHIFTS)) for _ in range(3))

    def observe(self, reading: float, variance: float, bias: float) -> float:
        """Take a loss less its arm's mean, good to within ``bias``. Return the level's jump."""
        for test in range(len(SHIFTS)):
            surprise = reading - self.value - math.copysign(bias, SHIFTS[test])
            self.odds[test] += evidence(surprise, SHIFTS[test], variance)
            self.counts[test] += 1
            self.sums[test] += reading
            if self.odds[test] <= 0:
                self.odds[test] = self.counts[test] = self.sums[test] = 0.0
            elif self.odds[test] > ALARM:
                move = self.sums[test] / self.counts[test] - self.value
                self.value, self.count, self.rise = self.value + move, self.counts[test], move
                self.odds.fill(0.0)
                self.counts.fill(0.0)
                self.sums.fill(0.0)
                return move
        if self.count:
            self.count += 1
            self.value += (reading - self.value) / self.count
        return 0.0


__getattr__ = migrations.renamed_in(__name__)
