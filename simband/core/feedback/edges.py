"""Semi-bandit feedback: the loss of each edge on the path played, and 0 for the other edges."""

from typing import Protocol

from simband.core.feedback.base import Feedback
from simband.core.part import Floats, compilable


class Graph(Protocol):
    def edge_losses(self, t: int) -> Floats: ...


@compilable
class EdgeLosses(Feedback[Floats, object, Graph]):
    def __init__(self, edges: int) -> None:
        self.width = edges

    def fill(
        self, t: int, action: Floats, loss: float, values: Floats, learner: object, nature: Graph
    ) -> None:
        losses = nature.edge_losses(t)
        for edge in range(len(values)):
            values[edge] = losses[edge] * action[edge]
