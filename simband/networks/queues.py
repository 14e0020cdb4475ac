"""One link during a run, modelled packet by packet or as a load."""

import functools
import math
from collections import deque

import numpy as np

from simband.core.randomness import in_blocks
from simband.networks.topology import PACKET_BITS, Link

DROPPED = -1
#: When a link goes down and comes up again, in nanoseconds.
Outages = list[tuple[int, int]]


class Port:
    """What both models share: random loss, and outages."""

    #: The rate that crosses the link. It stays 0 in the packet model.
    load_mbps = 0.0

    def __init__(self, link: Link, outages: Outages, rng: np.random.Generator) -> None:
        self.latency, self.buffer, self.loss_rate = link.latency, link.buffer, link.loss_rate
        self.capacity = link.capacity_mbps
        self.bit_time = 1e3 / link.capacity_mbps
        self.outages, self.rng = outages, rng
        self.can_lose = bool(outages or link.loss_rate)
        self.uniforms = in_blocks(rng.random)

    def admit(self, now: int, bits: float) -> int:
        """The time until a packet reaches the far end, or `DROPPED`."""
        raise NotImplementedError

    def is_down(self, since: int, until: int) -> bool:
        return any(start <= until and since < end for start, end in self.outages)

    def survives(self, entered: int, left: int) -> bool:
        if self.is_down(entered, left):
            return False
        return not self.loss_rate or next(self.uniforms) >= self.loss_rate


class PacketPort(Port):
    """A FIFO queue. A packet's departure is known on entry, so a hop is one SimPy event."""

    def __init__(self, link: Link, outages: Outages, rng: np.random.Generator) -> None:
        super().__init__(link, outages, rng)
        self.departures: deque[int] = deque()

    def admit(self, now: int, bits: float) -> int:
        departures = self.departures
        while departures and departures[0] <= now:
            departures.popleft()
        if len(departures) >= self.buffer:  # the packet being sent takes up a place too
            return DROPPED
        leaves = (departures[-1] if departures else now) + round(bits * self.bit_time)
        if self.can_lose:
            if self.is_down(now, leaves):
                return DROPPED
            if not self.survives(now, leaves + self.latency):
                departures.append(leaves)
                return DROPPED
        departures.append(leaves)
        return leaves + self.latency - now


class LoadPort(Port):
    """An M/M/1/K queue, in its steady state under the present load."""

    def admit(self, now: int, bits: float) -> int:
        # The number of packets ahead is geometric, cut off at the buffer. Under overload it is
        # the number of free places that is geometric.
        rho, ahead = self.load_mbps / self.capacity, 0
        if rho > 1e-12:
            uniform, places = next(self.uniforms), self.buffer + 1
            if rho == 1:
                ahead = int(uniform * places)
            else:
                decay = -abs(math.log(rho))
                ahead = int(math.log1p(uniform * math.expm1(decay * places)) / decay)
                ahead = ahead if rho < 1 else self.buffer - ahead
        if ahead >= self.buffer:
            return DROPPED
        queued = self.rng.standard_gamma(ahead) * PACKET_BITS if ahead else 0.0
        time = round((queued + bits) * self.bit_time) + self.latency
        return DROPPED if self.can_lose and not self.survives(now, now + time) else time

    def expect(self, now: int, extra_mbps: float) -> tuple[float, float]:
        """A packet's chance to get through with this load added, and its mean time if it does."""
        blocked, ahead = steady_state((self.load_mbps + extra_mbps) / self.capacity, self.buffer)
        through = 0.0 if self.is_down(now, now) else (1 - blocked) * (1 - self.loss_rate)
        return through, (ahead + 1) * PACKET_BITS * self.bit_time + self.latency


@functools.lru_cache(maxsize=1024)
def steady_state(rho: float, buffer: int) -> tuple[float, float]:
    """M/M/1/K: the chance that the buffer is full, and the mean number ahead when it is not."""
    if rho <= 1e-12:
        return 0.0, 0.0
    decay = -abs(math.log(rho))
    if -decay * buffer < 1e-6:
        return 1 / (buffer + 1), (buffer - 1) / 2
    at_mode = math.expm1(decay) / math.expm1(decay * (buffer + 1))
    from_mode = buffer * math.exp(decay * buffer) / math.expm1(decay * buffer)
    from_mode -= math.exp(decay) / math.expm1(decay)
    if rho > 1:
        return at_mode, buffer - 1 - from_mode
    return at_mode * math.exp(decay * buffer), from_mode
