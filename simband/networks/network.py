"""A topology with its cross traffic and failures."""

from __future__ import annotations

from collections.abc import Sequence

import networkx as nx
import numpy as np

from simband.channels.base import Environment
from simband.core import units, validation
from simband.core.part import Part
from simband.networks.fabric import Fabric, LoadFabric, PacketFabric
from simband.networks.queues import Outages
from simband.networks.topology import DEFAULT_CAPACITY_MBPS, PACKET_BITS, Topology
from simband.networks.traffic import Failure, Traffic

MAX_CROSS_PACKETS = 10**8


class Network(Part):
    """A networkx graph whose links have queues. Flows that are given one network share them.

    Args:
        graph: Edges may have ``latency_ms``, ``capacity_mbps``, ``buffer_packets`` and
            ``loss_rate``; nodes may have ``label``, ``Latitude`` and ``Longitude``.
        traffic: Cross traffic. It keeps to its shortest path, even through a failure.
        failures: Links that go down.
        model: ``"packets"`` simulates every packet hop by hop. ``"load"`` treats each link as
            an M/M/1/K queue under the rate that crosses it, and suits backbone rates.
        default_latency: For links with no latency whose ends lack coordinates.
        default_capacity_mbps: For links with no capacity.
        sizes: Packets have 1,500 bytes: on average if ``"exponential"``, or ``"fixed"``.
    """

    def __init__(
        self,
        graph: nx.Graph,
        traffic: Sequence[Traffic] = (),
        failures: Sequence[Failure] = (),
        *,
        model: str = "packets",
        default_latency: units.Duration | None = None,
        default_capacity_mbps: float = DEFAULT_CAPACITY_MBPS,
        sizes: str = "exponential",
    ) -> None:
        self.topology = topology = Topology(graph, default_latency, default_capacity_mbps)
        self.model = validation.one_of("model", model, ["packets", "load"])
        self.fixed_sizes = validation.one_of("sizes", sizes, ["exponential", "fixed"]) == "fixed"
        if self.fixed_sizes and model == "load":
            raise ValueError("the load model is of exponential sizes; fixed ones need packets")
        self.traffic = [
            (each, topology.paths(topology.node(each.source), topology.node(each.target), 1)[0])
            for each in traffic
        ]
        self.outages: dict[int, Outages] = {}
        for failure in failures:
            for link in topology.between(*failure.ends):
                self.outages.setdefault(link, []).append((failure.start, failure.end))
        self._made_with = ((str(graph), list(traffic), list(failures)), {"model": model})

    def running_in(self, env: Environment, rng: np.random.Generator) -> Fabric:
        """This network's state in a run. The first flow to ask starts it."""
        if id(self) not in env.shared:
            mbps = sum(each.rate_mbps for each, _ in self.traffic)
            packets = mbps * 1e-3 / PACKET_BITS * env.slot * env.horizon
            if self.model == "packets" and packets > MAX_CROSS_PACKETS:
                raise ValueError(
                    f"the cross traffic is about {packets:.1e} packets a run, too many to "
                    "simulate one by one; use the load model"
                )
            kind = PacketFabric if self.model == "packets" else LoadFabric
            key = int(rng.integers(2**62))
            fabric = kind(env, self.topology.links, self.outages, self.fixed_sizes, key)
            for number, (each, path) in enumerate(self.traffic):
                env.process(fabric.cross(each, path, number))
            env.shared[id(self)] = fabric
        return env.shared[id(self)]

    def __deepcopy__(self, memo: object) -> Network:
        return self  # nothing in it changes, and copies of its flows must still share it
