"""Thompson sampling on conversions, told each arm's delays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simband.core import validation
from simband.core.part import Mask, compilable
from simband.core.problem import Problem
from simband.learners.stochastic import BetaSampling


@compilable
class ExposureThompson(BetaSampling):
    """Draws an arm's rate from Beta(1 + S, max(1, 1 + E - S)), as Wang et al. (WWW 2022) do.

    S is its conversions. E counts each play by the chance that its conversion would have been
    heard by now, so a slow arm is not taken for a poor one. Both move at the end of each period.

    Args:
        heard: The share of conversions that are heard by the end of their play's period, by the
            end of the next, and so on; none come later. A row for each arm, or one for all.
        period: The decisions in a period, unless it is refreshed.

    Examples:
        >>> learner = ExposureThompson([[1, 1], [0, 1]])  # arm 1's news is a period late
        >>> learner.start(Problem(arms=2), np.random.default_rng(0))
        >>> learner.played(0, 100), learner.played(1, 100), learner.refresh()
        (None, None, None)
        >>> learner.exposure
        array([100.,   0.])
    """

    def __init__(self, heard: Sequence[Any] = (1.0,), period: int = 1) -> None:
        self.heard = validation.numbers("heard", _padded(heard), ndim=2, within=(0, 1))
        self.period = validation.whole("period", period)
        if np.diff(self.heard).min(initial=0) < -1e-12:
            raise ValueError("heard must not fall from one period to the next")

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        if len(self.heard) not in (1, problem.arms):
            raise ValueError(f"heard has {len(self.heard)} rows, but there are {problem.arms} arms")
        self.rises = np.diff(self.heard, prepend=0)
        self.successes, self.exposure = np.zeros(problem.arms), np.zeros(problem.arms)
        self.new_plays, self.new_successes = np.zeros(problem.arms), np.zeros(problem.arms)
        #: The exposure that the plays so far will add at the end of each coming period.
        self.coming = np.zeros((problem.arms, self.rises.shape[1]))
        self.acts_in_period = 0

    def _shapes(self, arm: int) -> tuple[float, float]:
        return 1 + max(self.exposure[arm] - self.successes[arm], 0.0), 1 + self.successes[arm]

    def _choose(self, available: Mask | None) -> int:
        if self.acts_in_period == self.period:
            self.refresh()
        self.acts_in_period += 1
        arm = self._draw(available)
        self.played(arm, 1)
        return arm

    def played(self, arm: int, count: int = 1) -> None:
        self.new_plays[arm] += count

    def observe(self, arm: int, loss: float, count: int = 1) -> None:
        self.new_successes[arm] += count * (1 - loss)

    def refresh(self) -> None:
        for arm in range(len(self.coming)):
            coming, rises = self.coming[arm], self.rises[arm % len(self.rises)]
            plays = self.new_plays[arm]
            self.exposure[arm] += coming[0] + plays * rises[0]
            for lag in range(1, len(coming)):
                coming[lag - 1] = coming[lag] + plays * rises[lag]
            self.successes[arm] += self.new_successes[arm]
            self.new_plays[arm] = self.new_successes[arm] = 0.0
        self.acts_in_period = 0


def _padded(heard: Sequence[Any]) -> list[Any]:
    """Rows of one length, each continued with its last share."""
    if not np.iterable(heard) or not len(heard):
        raise ValueError(f"heard must be a list of shares, or one for each arm, not {heard!r}")
    rows = [np.ravel(row) for row in (heard if np.iterable(heard[0]) else [heard])]
    longest = max(map(len, rows))
    return [np.pad(row, (0, longest - len(row)), "edge") for row in rows]
