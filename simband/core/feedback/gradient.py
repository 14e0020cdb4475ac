"""Full feedback: the gradient at the point played."""

import math
from typing import Protocol

from simband.core import faults
from simband.core.feedback.base import Feedback
from simband.core.part import Floats, compilable
from simband.core.vectors import assign, dot


class Smooth(Protocol):
    def gradient(self, t: int, x: Floats) -> Floats: ...


@compilable
class Gradient(Feedback[Floats, object, Smooth]):
    arguments = ("gradient",)
    is_full = True

    def __init__(self, width: int) -> None:
        self.width = width

    def fill(
        self, t: int, action: Floats, loss: float, values: Floats, learner: object, nature: Smooth
    ) -> None:
        gradient = nature.gradient(t, action)
        if len(gradient) != len(values) or not math.isfinite(dot(gradient, gradient)):
            raise faults.InvalidGradient(t, len(values))
        assign(values, gradient)
