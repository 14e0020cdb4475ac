"""A learner that is told the log's delays, but not more exactly than a log can give them."""

import numpy as np
from numpy.typing import ArrayLike

from simband.core.part import Floats, compilable
from simband.core.problem import Problem
from simband.learners import ExposureThompson


@compilable
class FromLog(ExposureThompson):
    """In each run, every arm's law is as another log of so many ``delays`` might have shown it.

    That is the Bayesian bootstrap. The simulated delays follow the estimate itself, so telling it
    that would flatter this learner, above all where a short window hides most conversions.
    """

    def __init__(self, heard: list[Floats], period: int, delays: ArrayLike) -> None:
        super().__init__(heard, period)
        self.delays = np.array(delays, dtype=float)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        shares = np.diff(self.heard, prepend=0, append=1).clip(0)
        drawn = rng.standard_gamma(self.delays[:, None] * shares)
        self.rises = drawn[:, :-1] / drawn.sum(axis=1, keepdims=True)
