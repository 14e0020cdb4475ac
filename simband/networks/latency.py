"""Losses that a network determines, in milliseconds. A drop costs the timeout."""

from typing import cast

import numpy as np

from simband.channels import Message
from simband.core.feedback.edges import EdgeLosses
from simband.core.part import Floats
from simband.learners import Learner
from simband.nature.base import ConvexNature, Nature
from simband.nature.domains import Simplex
from simband.nature.routes import Routes
from simband.networks.flow import Flow, Survey


def _check_choice(flow: Flow, routes: float) -> None:
    if routes < 2:
        topology, path = flow.network.topology, flow.paths[0]
        raise ValueError(
            f"there is only one route to choose from, so nothing to learn: "
            f"{topology.describe(path)}, {topology.latency_ms(path):g} ms"
        )


class Latency(Nature):
    """The arms are a flow's paths, and the loss is a packet's latency one way."""

    regret_kind = "policy"
    scores_late = True

    def __init__(self, flow: Flow) -> None:
        _check_choice(flow, len(flow.paths))
        self.channel, self.arms, self.loss_range = flow, len(flow.paths), (0.0, flow.timeout_ms)
        self._made_with = ((), {})  # the flow is described as the experiment's channel

    def score(self, message: Message) -> float:
        return min(sum(cast(list[float], message.outcome)), self.loss_range[1])


class LinkLatencies(ConvexNature):
    """Any path that keeps moving towards the target; feedback is each of its links' latency.

    Regret is against those of the flow's shortest paths that are among them.
    """

    offers = "paths"
    regret_kind = "policy"
    scores_late = True
    domain: Routes
    channel: Flow

    def __init__(self, flow: Flow) -> None:
        topology = flow.network.topology
        onward = topology.onward_links(flow.source, flow.target)
        ends = [topology.links[link][:2] for link in onward]
        self.domain = Routes(ends, flow.source, flow.target)
        self.links = np.array(onward)[self.domain.edges]
        _check_choice(flow, self.domain.count)
        self.channel, self.loss_range = flow, (0.0, flow.timeout_ms)
        self._made_with = ((), {})  # the flow is described as the experiment's channel

    def fixed_actions(self) -> list[Floats]:
        points = [np.isin(self.links, path).astype(float) for path in self.channel.paths]
        return [point for point in points if self.domain.contains(point)]

    def feedback_for(self, learner: Learner) -> EdgeLosses:
        return EdgeLosses(self.domain.dim)

    def prepare(self, message: Message, learner: Learner) -> None:
        message.order = tuple(self.links[message.point > 0].tolist())

    def score(self, message: Message) -> float:
        message.values[:] = 0
        message.values[message.point > 0] = np.array(message.outcome) / self.loss_range[1]
        return min(sum(cast(list[float], message.outcome)), self.loss_range[1])


class SplitLatency(ConvexNature):
    """A point splits the flow's ``rate_mbps`` over its paths; the loss is the expected latency.

    All of a slot's probes are evaluated under the same loads. The report takes as long as the
    slowest path's round trip.
    """

    regret_kind = "policy"
    channel: Flow

    def __init__(self, flow: Flow) -> None:
        if flow.network.model != "load":
            raise ValueError(
                "splitting a flow needs the load model: DBGD divides differences of losses by a "
                "small delta, and the noise of single packets would ruin its gradient"
            )
        _check_choice(flow, len(flow.paths))
        self.channel, self.domain = flow, Simplex(len(flow.paths))
        self.loss_range = (0.0, flow.timeout_ms)
        self.lipschitz = flow.timeout_ms  # this bound holds except very close to overload
        self._made_with = ((), {})  # the flow is described as the experiment's channel

    def fixed_actions(self) -> list[Floats]:
        return [*np.eye(self.domain.dim), self.domain.centre]

    def loss(self, t: int, action: Floats) -> float:
        loss, self.longest_trip, load = self.channel.expected(action)
        self.channel.put_load(load)
        return float(loss)

    def prepare(self, message: Message, learner: Learner) -> None:
        message.order = Survey(self.longest_trip)

    def probe(self, t: int, x: Floats, offsets: Floats, on_axes: bool, losses: Floats) -> None:
        losses[:] = [self.channel.expected(x + offset)[0] for offset in offsets]
