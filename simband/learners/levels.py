"""Pass a learner only what its level allows.

A report is the tuple ``(arm, loss)`` or ``(values,)``. Engines and wrappers hand it over
with its origin, and a gate for each level decides what gets through.
"""

import numpy as np

from simband.core import migrations
from simband.core.feedback.base import Report
from simband.core.part import Floats, Mask, compilable, fresh
from simband.core.problem import Problem
from simband.learners.base import Learner


@compilable
class UnknownDelay:
    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def receive(self, report: Report, origin: int) -> None:
        self.learner.observe(*report)

    def end_slot(self) -> None:
        pass


@compilable
class KnownDelay(UnknownDelay):
    def receive(self, report: Report, origin: int) -> None:
        self.learner.observe(*report, origin)


@compilable
class Anonymous(UnknownDelay):
    def __init__(self, learner: Learner, empty_sum: float | Floats) -> None:
        self.learner, self.total = learner, empty_sum

    def receive(self, report: Report, origin: int) -> None:
        self.total += report[-1]

    def end_slot(self) -> None:
        self.learner.observe(self.total)
        self.total = self.total * 0.0  # a new array, in case the learner kept the old one


def gate_for(learner: Learner, empty_sum: float | Floats = 0.0) -> UnknownDelay:
    if learner.sees == "anonymous":
        return Anonymous(learner, empty_sum)
    return UnknownDelay(learner) if learner.sees == "unknown delay" else KnownDelay(learner)


@compilable
class InnerLearner:
    """A wrapper's learner. It gets each loss before its next decision, whatever its level."""

    def __init__(self, base: Learner, problem: Problem, rng: np.random.Generator) -> None:
        learner = fresh(base)
        learner.start(problem, rng)
        self.level = gate_for(learner)
        self.t = 0

    def act(self) -> int:
        self.t += 1
        return self.level.learner.act()

    def act_among(self, available: Mask) -> int:
        self.t += 1
        return self.level.learner.act_among(available)

    def observe(self, arm: int, loss: float) -> None:
        self.level.receive((arm, loss), self.t)
        self.level.end_slot()

    def policy(self) -> Floats:
        return self.level.learner.policy()

    def policy_among(self, available: Mask) -> Floats:
        return self.level.learner.policy_among(available)


__getattr__ = migrations.renamed_in(__name__)
