"""Bandit feedback on points: the loss at the point played, and at each of the learner's probes."""

from typing import Protocol

import numpy as np

from simband.core import faults
from simband.core.feedback.base import Feedback
from simband.core.part import Floats, compilable, is_built_in
from simband.core.problem import ConvexSet


class Prober(Protocol):
    def probes(self) -> Floats: ...


class Probed(Protocol):
    def probe(self, t: int, x: Floats, offsets: Floats, on_axes: bool, losses: Floats) -> None: ...


@compilable
class PointValues(Feedback[Floats, Prober, Probed]):
    def __init__(self, domain: ConvexSet, loss_range: tuple[float, float]) -> None:
        self.domain, self.range = domain, faults.LossRange(*loss_range, slack=1e-9)

    def start(self, learner: Prober, nature: Probed) -> None:
        offsets = np.asarray(learner.probes())
        self.width = 1 + len(offsets)
        is_constant = is_built_in(learner) and not offsets.flags.writeable
        self.on_axes = is_constant and np.array_equal(
            offsets, offsets[0, 0] * np.eye(self.domain.dim)
        )
        # Checking each probe costs K times as much as a slot, so built-in learners are spared it.
        self.checks_probes = not is_built_in(learner)

    def fill(
        self, t: int, action: Floats, loss: float, values: Floats, learner: Prober, nature: Probed
    ) -> None:
        offsets = learner.probes()
        if len(offsets) != len(values) - 1 or (len(offsets) and offsets.shape[1] != len(action)):
            raise faults.InvalidProbe(t, len(values) - 1)
        for row in range(len(offsets) if self.checks_probes else 0):
            if not self.domain.contains(action + offsets[row]):
                raise faults.InvalidProbe(t, len(values) - 1)
        values[0] = loss
        nature.probe(t, action, offsets, self.on_axes, values[1:])
        least, most, is_valid = self.range.least, self.range.most, True
        for row in range(1, len(values)):  # with no branch, so that it runs as vector instructions
            is_valid &= (least <= values[row]) & (values[row] <= most)
        for row in range(1, 0 if is_valid else len(values)):
            self.range.check(t, values[row])
