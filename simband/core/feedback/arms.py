"""Bandit feedback on arms: the arm played and its loss, rescaled to [0, 1]."""

from typing import Protocol, runtime_checkable

from simband.core.feedback.base import Feedback, L, Recipient
from simband.core.part import Floats, compilable


@runtime_checkable
class ObservesAmong(Protocol):
    def observe_among(self, arm: int, loss: float, utility: float) -> None: ...


@compilable
class ArmLoss(Feedback[int, L, object]):
    arguments = ("arm", "loss")

    def __init__(self, loss_range: tuple[float, float]) -> None:
        self.low, self.span = float(loss_range[0]), float(loss_range[1] - loss_range[0])

    def deliver(self, to: Recipient[L], origin: int, arm: int, loss: float, values: Floats) -> None:
        to.receive((arm, (loss - self.low) / self.span), origin)

    def empty_sum(self) -> float:
        return 0.0


@compilable
class ArmLossAmong(ArmLoss[ObservesAmong]):
    """For a learner that allows for masks. The utility is 1, unless a message holds another."""

    def deliver(
        self, to: Recipient[ObservesAmong], origin: int, arm: int, loss: float, values: Floats
    ) -> None:
        utility = values[0] if len(values) else 1.0
        to.learner.observe_among(arm, (loss - self.low) / self.span, utility)
