"""The interface of a kind of feedback."""

from typing import Generic, Protocol, TypeVar

import numpy as np

from simband.core.part import Floats

A = TypeVar("A")  # the action: an arm or a point
L = TypeVar("L")  # what a kind needs of its learner
N = TypeVar("N")  # and of its nature
#: The arguments of ``observe``, without the origin.
Report = tuple[int, float] | tuple[Floats]


class Recipient(Protocol[L]):
    """A learner's gate, which lets through only what that learner may see."""

    learner: L

    def receive(self, report: Report, origin: int) -> None: ...

    def end_slot(self) -> None: ...


class Feedback(Generic[A, L, N]):
    """What a message holds besides its arm and loss, and how that reaches the learner.

    A kind is made anew for each run, and may be ``@compilable``. One that comes in instalments
    keeps the later ones in `deliver`, and hands them over in `end_slot`.
    """

    #: The arguments of the learner's ``observe``, without the origin.
    arguments: tuple[str, ...] = ("values",)
    #: How many values a message holds.
    width = 0
    #: Whether it serves a learner with ``sees = "full"``.
    is_full = False

    def start(self, learner: L, nature: N) -> None:
        """Set up for a run. The learner and nature have already started."""

    def fill(self, t: int, action: A, loss: float, values: Floats, learner: L, nature: N) -> None:
        """Write a message's values. It is not called for a nature that ``scores_late``."""

    def deliver(self, to: Recipient[L], origin: int, arm: int, loss: float, values: Floats) -> None:
        to.receive((values,), origin)

    def end_slot(self, to: Recipient[L]) -> None:
        to.end_slot()

    def empty_sum(self) -> float | Floats:
        """What an anonymous learner is told of a slot in which nothing arrives."""
        return np.zeros(self.width)
