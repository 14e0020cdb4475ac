"""The network during one run."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import simpy
from simpy.events import NORMAL

from simband.channels.base import Environment, Process
from simband.core.randomness import in_blocks, stream
from simband.networks.queues import DROPPED, LoadPort, Outages, PacketPort, Port
from simband.networks.topology import PACKET_BITS, Link, Path
from simband.networks.traffic import Traffic

ACK_BITS = 40 * 8
#: Called when a packet's trip ends, with its time on each link that it crossed.
Done = Callable[[list[int]], None]


class Fabric:
    """Makes a link's state when it is first used, so that idle links cost nothing."""

    port_kind: type[Port]

    def __init__(
        self,
        env: Environment,
        links: list[Link],
        outages: dict[int, Outages],
        fixed_sizes: bool,
        key: int,
    ) -> None:
        self.env, self.links, self.outages = env, links, outages
        self.fixed_sizes, self.key = fixed_sizes, key
        self._ports: dict[int, Port] = {}
        self.sent = self.delivered = self.dropped = self.hops = 0

    def ports(self, path: Path) -> list[Port]:
        for link in path:
            if link not in self._ports:
                outages, rng = self.outages.get(link, []), stream(self.key, "link", link)
                self._ports[link] = self.port_kind(self.links[link], outages, rng)
        return [self._ports[link] for link in path]

    def sizes(self, name: str) -> Iterator[float]:
        """The bits of a flow's packets."""
        if self.fixed_sizes:
            return itertools.repeat(float(PACKET_BITS))
        rng = stream(self.key, "sizes", name)
        return in_blocks(lambda count: rng.exponential(PACKET_BITS, count))

    def cross(self, traffic: Traffic, path: Path, number: int) -> Process:
        """The SimPy process of one flow of cross traffic."""
        raise NotImplementedError

    def send(self, out: list[Port], bits: float, back: list[Port], done: Done) -> None:
        """Send a packet out and its acknowledgement back; call ``done`` only if both arrive."""
        raise NotImplementedError


class Packet(simpy.Event):
    """A packet is the event of its own next arrival, and is scheduled anew at each hop."""

    def __init__(self, fabric: Fabric, ports: list[Port], bits: float, done: Done | None) -> None:
        self.env, self._ok, self._value = fabric.env, True, None
        self.fabric, self.ports, self.bits, self.done = fabric, ports, bits, done
        self.times: list[int] = []
        fabric.sent += 1
        self.hop()

    def hop(self) -> None:
        fabric, times = self.fabric, self.times
        if len(times) == len(self.ports):
            fabric.delivered += 1
        elif (time := self.ports[len(times)].admit(fabric.env._now, self.bits)) == DROPPED:
            fabric.dropped += 1
        else:
            fabric.hops += 1
            times.append(time)
            self.callbacks = _HOP
            fabric.env.schedule(self, NORMAL, time)
            return
        if self.done:
            self.done(times)


#: All packets share these callbacks, which saves making a list at each hop.
_HOP: Any = (Packet.hop,)


class PacketFabric(Fabric):
    port_kind = PacketPort

    def cross(self, traffic: Traffic, path: Path, number: int) -> Process:
        env, ports, sizes = self.env, self.ports(path), self.sizes(f"cross {number}")
        gaps = in_blocks(stream(self.key, "arrivals", number).standard_exponential)
        for length, rate in traffic.spells(stream(self.key, "spells", number)):
            end, mean_gap = env._now + length, PACKET_BITS * 1e3 / rate if rate else 0
            while rate and env._now + (gap := round(next(gaps) * mean_gap)) < end:
                yield simpy.Timeout(env, gap)
                Packet(self, ports, next(sizes), None)
            yield simpy.Timeout(env, end - env._now)

    def send(self, out: list[Port], bits: float, back: list[Port], done: Done) -> None:
        def arrived(times: list[int]) -> None:
            def returned(times_back: list[int]) -> None:
                if len(times_back) == len(back):
                    done(times)

            if len(times) == len(out):
                Packet(self, back, ACK_BITS, returned)

        Packet(self, out, bits, arrived)


class LoadFabric(Fabric):
    port_kind = LoadPort

    def cross(self, traffic: Traffic, path: Path, number: int) -> Process:
        ports, last = self.ports(path), 0.0
        for length, rate in traffic.spells(stream(self.key, "spells", number)):
            for port in ports:
                port.load_mbps += rate - last
            last = rate
            yield simpy.Timeout(self.env, length)

    def send(self, out: list[Port], bits: float, back: list[Port], done: Done) -> None:
        """The whole trip is computed at once, from the loads as they are now."""
        times, now = [], self.env._now
        for ports, size in ((out, bits), (back, ACK_BITS)):
            for port in ports:
                if (time := port.admit(now, size)) == DROPPED:
                    return
                times.append(time)
                now += time
        trip = simpy.Timeout(self.env, now - self.env._now)
        trip.callbacks.append(lambda _: done(times[: len(out)]))
