"""A learner's packets, and their acknowledgements."""

import math
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple, cast

import numpy as np
import simpy

from simband.channels.base import Channel, Environment, Message, Process
from simband.core import units, validation
from simband.core.part import Floats, Measures
from simband.networks.logbook import Logbook
from simband.networks.network import Network
from simband.networks.queues import LoadPort, Port
from simband.networks.topology import MAX_PATHS, MS, PACKET_BITS, Path

LEAST_TIMEOUT = 200 * MS
#: In the load model, the sender's own load is spread over the paths of so many recent packets.
RECENT = 12


class Survey(NamedTuple):
    """Asks for a report on all paths in place of a packet. It takes ``wait`` nanoseconds."""

    wait: int


class Flow(Channel):
    """Each decision sends a packet; the feedback is its acknowledgement, or the timeout.

    Use it with `nature.Latency`, `nature.LinkLatencies` or `nature.SplitLatency`. With any
    other nature it only delays the feedback, and the arms take the paths in turn.

    Args:
        network: It may be shared with other flows.
        source: A node's key or label.
        target: Likewise.
        paths: How many of the shortest paths to choose among.
        timeout: When an unanswered packet counts as dropped; by default 200 ms, or twice the
            longest round trip if that is more.
        rate_mbps: In the load model, the sender's own load; by default that of its packets.
    """

    is_physical = is_followed_to_the_end = True

    def __init__(
        self,
        network: Network,
        source: Hashable,
        target: Hashable,
        paths: int = 4,
        timeout: units.Duration | None = None,
        rate_mbps: float = 0.0,
    ) -> None:
        self.network, topology = network, network.topology
        self.source, self.target = topology.node(source), topology.node(target)
        count = validation.whole("paths", paths, 1, MAX_PATHS)
        self.paths = topology.paths(self.source, self.target, count)
        self.rate_mbps = validation.positive("rate_mbps", rate_mbps) if rate_mbps else 0.0
        if rate_mbps and network.model == "packets":
            raise ValueError("rate_mbps is for the load model; with packets, each decision is one")
        trips = [topology.latency_ms(path + topology.way_back(path)) * MS for path in self.paths]
        self.timeout = max(LEAST_TIMEOUT, round(2 * max(trips)))
        if timeout is not None:
            self.timeout = units.nanoseconds("timeout", timeout, least=1)
            if self.timeout <= min(trips):
                shortest = min(trips) / MS
                raise ValueError(f"timeout is {timeout}, but a round trip takes {shortest:g} ms")
        self.timeout_ms = self.timeout / MS

    def nodes(self, arm: int) -> list[Hashable]:
        """The nodes along one of the paths."""
        return self.network.topology.nodes(self.paths[arm])

    def start(self, env: Environment, rng: np.random.Generator) -> None:
        self.fabric = self.network.running_in(env, rng)
        self.sizes = self.fabric.sizes(f"sender {rng.integers(2**62)}")
        self.trips = [self._trip(path) for path in self.paths]
        self.logbook = Logbook(env.horizon, len(self.paths), self.network.outages)
        self.recent: deque[list[Port]] = deque()
        self.recent_mbps = (self.rate_mbps or PACKET_BITS * 1e3 / env.slot) / RECENT
        self.own_load: dict[Port, float] = {}

    def carry(self, env: Environment, message: Message) -> Process:
        if isinstance(message.order, Survey):
            yield simpy.Timeout(env, message.order.wait)
            return
        arm = message.arm % len(self.paths)
        path = cast(Path, message.order) or self.paths[arm]
        out, back = self._trip(path) if message.order else self.trips[arm]
        self.logbook.sent(message.origin, env._now, arm, path)
        if self.network.model == "load":
            self._shift_load(out)

        answer = simpy.Event(env)
        deadline = env._now + self.timeout

        def end(times: list[int] | None) -> None:
            if not answer.triggered and (times is None or env._now < deadline):
                answer.succeed(times)

        simpy.Timeout(env, self.timeout).callbacks.append(lambda _: end(None))
        self.fabric.send(out, next(self.sizes), back, end)
        times = yield answer
        self.logbook.answered(times and sum(times))
        # Each link's milliseconds. A drop could have been anywhere, so all are given the timeout.
        message.outcome = [time / MS for time in times or [self.timeout] * len(path)]

    def expected(self, shares: Floats) -> tuple[float, int, dict[Port, float]]:
        """Under the present loads, a split's mean loss in ms, its longest trip and its load."""
        load: dict[Port, float] = {}
        for share, (out, _) in zip(shares.tolist(), self.trips, strict=True):
            for port in out:
                load[port] = load.get(port, 0.0) + share * self.rate_mbps
        now = self.fabric.env._now
        added = {port: mbps - self.own_load.get(port, 0.0) for port, mbps in load.items()}
        links = {port: cast(LoadPort, port).expect(now, mbps) for port, mbps in added.items()}
        loss = longest = 0.0
        for share, (out, back) in zip(shares.tolist(), self.trips, strict=True):
            through = math.prod(links[port][0] for port in out)
            time = min(sum(links[port][1] for port in out), self.timeout)
            loss += share * (through * time + (1 - through) * self.timeout)
            round_trip = time + sum(port.latency for port in back) if through else math.inf
            longest = max(longest, round_trip)
        return loss / MS, round(min(longest, self.timeout)), load

    def put_load(self, load: dict[Port, float]) -> None:
        """Move the sender's own load."""
        for port in self.own_load | load:
            port.load_mbps += load.get(port, 0.0) - self.own_load.get(port, 0.0)
        self.own_load = load

    def measures(self) -> Measures:
        return self.logbook.measures() if self.logbook.plays.any() else {}

    def _shift_load(self, ports: list[Port]) -> None:
        """Move a share of the sender's load from its oldest recent path to this one."""
        self.recent.append(ports)
        oldest = self.recent.popleft() if len(self.recent) > RECENT else []
        if oldest is not ports:
            for port in ports:
                port.load_mbps += self.recent_mbps
            for port in oldest:
                port.load_mbps -= self.recent_mbps

    def _trip(self, path: Path) -> tuple[list[Port], list[Port]]:
        return self.fabric.ports(path), self.fabric.ports(self.network.topology.way_back(path))
