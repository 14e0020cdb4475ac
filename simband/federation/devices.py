"""The server's view of a fleet."""

import math
from typing import NamedTuple

import numpy as np
import simpy

from simband.channels.base import Channel, Environment, Message, Process
from simband.core import units, validation
from simband.core.part import Measures
from simband.core.randomness import Streams, in_blocks, stream
from simband.core.units import NEVER, SECOND
from simband.federation.fleet import Fleet

TIMELINE_JOBS = 60
DOWNLOAD, COMPUTE, UPLOAD = STAGES = range(3)


class Workload(NamedTuple):
    """What nature asks of a device."""

    down_bits: float
    ops: float
    up_bits: float
    #: None for any free device, at random.
    device: int | None = None
    #: After so many jobs the server waits until all are over; 0 if it never waits.
    round_size: int = 0


class JobOutcome(NamedTuple):
    device: int
    seconds: float
    is_done: bool


DEFAULT_WORKLOAD = Workload(8000, 10_000, 8000)


class Devices(Channel):
    """Each decision is a job for one device, and is made as soon as one is free.

    Args:
        fleet: The devices.
        concurrency: The most jobs in progress at once.
        server_mbps: The server's link in each direction, which transfers use in turn. A transfer
            ends when both this and the device's own link have carried it.
        deadline: When the server gives a job up.
        drift: Each device's speed swings up and down by this factor.
        drift_period: The time of one swing.
    """

    is_physical = is_followed_to_the_end = paces_decisions = True

    def __init__(
        self,
        fleet: Fleet,
        concurrency: int = 10,
        server_mbps: float = math.inf,
        deadline: units.Duration | None = None,
        drift: float = 1.0,
        drift_period: units.Duration = "10min",
    ) -> None:
        if not server_mbps:
            raise ValueError("the server's link has no bandwidth, so no job would ever start")
        self.fleet, self.concurrency = fleet, validation.whole("concurrency", concurrency)
        self.bit_time = 1e3 / validation.positive("server_mbps", server_mbps, infinite=True)
        self.deadline = NEVER if deadline is None else units.nanoseconds("deadline", deadline, 1)
        self.swing = math.log(validation.positive("drift", drift))
        self.period = units.nanoseconds("drift_period", drift_period, least=1)

    def start(self, env: Environment, rng: np.random.Generator) -> None:
        size = self.fleet.size
        self.env, self.picks, self.key = env, in_blocks(rng.random), int(rng.integers(2**62))
        self.phases = rng.random(size).tolist()
        self.dropout_rngs = Streams(self.key, "dropout")
        #: Which devices are online and idle: as a mask, and as a list that can be drawn from.
        self.is_free = bytearray(size)  # Python reads this faster than an array
        self.available = np.frombuffer(self.is_free, dtype=bool)
        self.free: list[int] = []
        self.place, self.is_busy, self.leaves_at = [0] * size, [False] * size, [-1] * size
        self.remaining, self.running, self.round_left, self.waits_for_all = size, 0, 0, False
        self.change: simpy.Event | None = None
        self.link_free_at = {DOWNLOAD: 0, UPLOAD: 0}
        self.bits = self.worked = self.wasted = 0.0
        self.jobs = [0] * size
        self.timeline = np.full((TIMELINE_JOBS, 6), np.nan)
        for device in range(size):
            env.process(self._presence(device))

    def is_ready(self) -> bool:
        """Whether the next decision can be made now."""
        if not self.remaining:
            raise ValueError(
                f"every device is offline for ever, from {self.env.now / SECOND:g} s on, "
                "so the run cannot go on"
            )
        return bool(self.free) and self.running < (1 if self.waits_for_all else self.concurrency)

    def next_change(self) -> simpy.Event:
        self.change = simpy.Event(self.env)
        return self.change

    def carry(self, env: Environment, message: Message) -> Process:
        job = message.order if isinstance(message.order, Workload) else DEFAULT_WORKLOAD
        device = job.device
        if device is None:
            device = self.free[int(next(self.picks) * len(self.free))]
        self._take(device, job.round_size)

        # The job is abandoned at `cutoff`. That time is known here, but is reported only then.
        began, fleet = env._now, self.fleet
        cutoff = min(self.leaves_at[device], began + self.deadline)
        times = [began]
        for stage in STAGES:
            now = env._now
            if stage == COMPUTE:
                speed = fleet.ops_per_s[device]
                if self.swing:
                    angle = math.tau * (now / self.period + self.phases[device])
                    speed *= math.exp(self.swing * math.sin(angle))
                end = now + round(job.ops / speed * SECOND)
                if fleet.dropout[device]:
                    # If this is below 1, it is the share of the work after which it quits.
                    quits = self.dropout_rngs[device].random() / fleet.dropout[device]
                    cutoff = min(cutoff, now + int(quits * (end - now))) if quits < 1 else cutoff
            else:
                end = self._transfer(device, stage, job)
            yield simpy.Timeout(env, (end if end < cutoff else cutoff) - now)
            times.append(env._now)
            if end > cutoff:
                break

        is_done = end <= cutoff
        computed = times[2] - times[1] if len(times) > 2 else 0
        self.worked += computed
        self.wasted += 0 if is_done else computed
        if message.origin <= TIMELINE_JOBS:
            row = self.timeline[message.origin - 1]
            row[: 2 + len(times)] = device, is_done, *(time / SECOND for time in times)
        message.outcome = JobOutcome(device, (env._now - began) / SECOND, is_done)
        message.lost = not is_done
        self._release(device)

    def measures(self) -> Measures:
        jobs = np.array(self.jobs, dtype=float)
        return {
            "bytes_sent": self.bits / 8,
            "wasted_work": self.wasted / self.worked if self.worked else 0.0,
            # Jain's index: 1 if all devices had as many jobs, 1 / n if one had them all.
            "participation": jobs.sum() ** 2 / (len(jobs) * (jobs**2).sum()),
            "jobs": jobs,
            "timeline": self.timeline,
        }

    def _presence(self, device: int) -> Process:
        """A device's life: online, offline, online again."""
        env, on, off = self.env, self.fleet.online_s[device], self.fleet.offline_s[device]
        if on == math.inf:
            self._come_online(device, NEVER)
            return
        rng = stream(self.key, "presence", device)
        is_on = on > 0 and (off == math.inf or rng.random() < on / (on + off))
        while on:
            if is_on:
                spell = env.timeout(rng.exponential(on) * SECOND)
                self._come_online(device, env._now + spell._delay)  # type: ignore[arg-type]
                yield spell
                self._set_free(device, False)
            if off == math.inf:
                break
            yield env.timeout(rng.exponential(off) * SECOND)
            is_on = True
        self.remaining -= 1
        self._wake()

    def _come_online(self, device: int, until: int) -> None:
        self.leaves_at[device] = until
        self._set_free(device, not self.is_busy[device])
        self._wake()

    def _transfer(self, device: int, way: int, job: Workload) -> int:
        """When a download or upload that starts now ends."""
        now, fleet = self.env._now, self.fleet
        bits = job.up_bits if way == UPLOAD else job.down_bits
        self.bits += bits
        shared = max(now, self.link_free_at[way]) + round(bits * self.bit_time)
        self.link_free_at[way] = shared
        if fleet.traces:
            trace = fleet.traces[device % len(fleet.traces)]
            own = trace.seconds(now / SECOND + self.phases[device] * trace.times[-1], bits) * SECOND
        else:
            own = bits * 1e3 / (fleet.up_mbps if way == UPLOAD else fleet.down_mbps)[device]
        return max(shared, now + round(own)) + round(fleet.latency_ms[device] * 1e6)

    def _take(self, device: int, round_size: int) -> None:
        self._set_free(device, False)
        self.is_busy[device] = True
        self.jobs[device] += 1
        self.running += 1
        if round_size:
            self.round_left = (self.round_left or round_size) - 1
            self.waits_for_all = not self.round_left

    def _release(self, device: int) -> None:
        self.is_busy[device] = False
        self.running -= 1
        self._set_free(device, self.env._now < self.leaves_at[device])
        self._wake()

    def _set_free(self, device: int, is_free: bool) -> None:
        if is_free == self.is_free[device]:
            return
        self.is_free[device] = is_free
        if is_free:
            self.place[device] = len(self.free)
            self.free.append(device)
        elif (last := self.free.pop()) != device:
            self.free[self.place[device]], self.place[last] = last, self.place[device]

    def _wake(self) -> None:
        if self.change is not None:
            self.change.succeed()
            self.change = None
