"""Natures built to be hard."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import compilable
from simband.core.vectors import argmin
from simband.nature.base import Nature
from simband.nature.stochastic import Stochastic


@compilable
class Switching(Stochastic):
    """Bernoulli arms. After each slot of ``changes``, arm k takes the mean of arm k - 1."""

    regret_kind = "dynamic"

    def __init__(self, means: ArrayLike, changes: Sequence[int]) -> None:
        row = validation.numbers("means", means, ndim=1, within=(0, 1))
        rows = np.array([np.roll(row, phase) for phase in range(len(changes) + 1)])
        super().__init__(rows, 0 * rows, rows, changes)


@compilable
class Swinging(Stochastic):
    """Bernoulli arms whose level swings in ever longer phases, while the gaps between them stay.

    Averages mislead here, since arms are sampled in different phases.

    Args:
        means: The arms' means in the first phase, and in every other one after it.
        swing: Added to every mean in the remaining phases.
        first: The slots in the first phase.
        growth: How many times longer each phase is than the last.
    """

    def __init__(
        self, means: ArrayLike, swing: float, first: int = 10, growth: float = 1.6
    ) -> None:
        row = validation.numbers("means", means, ndim=1, within=(0, 1))
        swung = validation.numbers("(means + swing)", (row + swing).round(12), 1, within=(0, 1))
        if validation.positive("growth", growth) < 1.01:
            raise ValueError(f"growth must be at least 1.01, not {growth}")
        ends = [validation.whole("first", first)]
        while ends[-1] < validation.MAX_HORIZON:
            ends.append(ends[-1] + round(first * growth ** len(ends)))
        rows = np.array([(row, swung)[phase % 2] for phase in range(len(ends))])
        super().__init__(rows, 0 * rows, rows, ends[:-1])


@compilable
class Punisher(Nature):
    """Watches the learner, and raises the mean loss of its favourite arm by ``penalty``.

    The favourite is the arm played most in the last ``memory`` slots, the lowest if several tie.
    """

    regret_kind = "policy"

    def __init__(self, means: ArrayLike, penalty: float = 0.3, memory: int = 100) -> None:
        self.means = validation.numbers("means", means, ndim=1, within=(0, 1))
        self.arms = len(self.means)
        self.penalty = validation.fraction("penalty", penalty)
        self.memory = validation.whole("memory", memory, most=10**7)

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.recent = np.zeros(self.memory, dtype=np.int64)
        self.neglect = np.zeros(self.arms)  # minus each arm's recent plays

    def loss(self, t: int, action: int) -> float:
        is_favourite = t > 1 and action == argmin(self.neglect)
        place = t % self.memory
        if t > self.memory:
            self.neglect[self.recent[place]] += 1
        self.recent[place] = action
        self.neglect[action] -= 1
        return 1.0 if self.rng.random() < self.means[action] + self.penalty * is_favourite else 0.0
