"""Federated learning: what devices compute, and how good the model is."""

import math
from typing import Protocol, cast, runtime_checkable

import numpy as np

from simband.channels import Message
from simband.core import units, validation
from simband.core.part import Integers, Mask, Measures, fresh
from simband.core.problem import Problem
from simband.core.randomness import Streams
from simband.federation.devices import Devices, JobOutcome, Workload
from simband.federation.shards import Shards
from simband.learners import Learner
from simband.nature.base import ConvexNature, Nature
from simband.nature.domains import Ball

NUMBER_BITS, HEADER_BITS = 64, 800
#: A gradient costs about three evaluations of the loss.
GRADIENT_COST = 3
CHECKPOINTS = 100


@runtime_checkable
class TrainsLocally(Protocol):
    """A server whose devices take several steps of their own."""

    eta: float
    local_steps: int


@runtime_checkable
class WorksInRounds(Protocol):
    round_size: int


class Training(ConvexNature):
    """The learner holds the model. Each job gives it losses, a gradient or a local update.

    A learner that sees values gets all of them from one minibatch. One with ``local_steps``
    gets the sum of so many gradients, taken along a descent at its ``eta``, and then the
    shard's size. A job that fails is lost feedback.

    Args:
        shards: One for each device.
        devices: The channel.
        batch: The rows in a minibatch, drawn with replacement.
        target: The accuracy for ``time_to_target_s``.
    """

    regret_kind = "none"
    scores_late = has_gradient = True
    channel: Devices

    def __init__(
        self, shards: Shards, devices: Devices, batch: int = 32, target: float = 0.9
    ) -> None:
        if len(shards.rows) != (size := devices.fleet.size):
            raise ValueError(f"there are {len(shards.rows)} shards for {size} devices")
        self.shards, self.channel, self.domain = shards, devices, Ball(shards.dim, radius=100)
        self.batch = validation.whole("batch", batch)
        self.target = validation.fraction("target", target)
        self._made_with = ((shards,), {"batch": batch, "target": target})

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        self.rngs = Streams(int(rng.integers(2**62)))
        # The checkpoints are closer together at first, when the model changes fastest.
        slots = np.ceil(horizon * np.linspace(0, 1, CHECKPOINTS) ** 2).clip(1)
        self.checkpoints = set(slots.tolist())
        self.curve: list[tuple[float, float, float]] = []
        self.model, self.version, self.staleness, self.answers = self.domain.centre, 0, 0, 0
        self.version_at_origin: dict[int, int] = {}

    def width(self, learner: Learner) -> int | None:
        return self.domain.dim + 1 if isinstance(learner, TrainsLocally) else None

    def prepare(self, message: Message, learner: Learner) -> None:
        if message.origin == 1:  # isinstance is slow for a protocol, so it is asked only once
            self.wants_gradients = learner.sees == "full"
            self.local = learner if isinstance(learner, TrainsLocally) else None
            self.round_size = learner.round_size if isinstance(learner, WorksInRounds) else 0
        x, dim = message.point, self.domain.dim
        if not np.array_equal(x, self.model):
            self.model, self.version = x, self.version + 1
        if message.origin in self.checkpoints:
            self.curve.append((message.sent / units.SECOND, *self.shards.judge(x)))
        self.version_at_origin[message.origin] = self.version
        steps = self.local.local_steps if self.local else 1
        passes = GRADIENT_COST * steps if self.wants_gradients else len(message.values)
        message.order = Workload(
            HEADER_BITS + NUMBER_BITS * dim,
            passes * self.batch * dim,
            HEADER_BITS + NUMBER_BITS * len(message.values),
            round_size=self.round_size,
        )

    def score(self, message: Message) -> float:
        device, _, is_done = cast(JobOutcome, message.outcome)
        x, values = message.point, message.values
        version = self.version_at_origin.pop(message.origin)
        if is_done:
            self.staleness, self.answers = self.staleness + self.version - version, self.answers + 1
        rows = self._minibatch(device)
        if not self.wants_gradients:
            points = np.vstack([x, x + message.probes]) if len(values) > 1 else x[None]
            values[:] = self.shards.losses(points, rows).mean(axis=0)
            return float(values[0])
        total = self.shards.gradient(x, rows)
        if local := self.local:
            for _ in range(local.local_steps - 1):
                total += self.shards.gradient(x - local.eta * total, self._minibatch(device))
        values[: len(x)], values[len(x) :] = total, len(self.shards.rows[device])
        #: The last job's loss on each row of its first minibatch.
        self.row_losses = self.shards.losses(x[None], rows)
        return float(self.row_losses.mean())

    def measures(self) -> Measures:
        times, losses, accuracies = np.array(self.curve).T
        # A target that the untrained model meets says nothing about training.
        reached = times[(accuracies >= self.target) & (accuracies[0] < self.target)]
        return {
            "accuracy": accuracies[-1],
            "time_to_target_s": reached[0] if len(reached) else math.nan,
            "duration_s": times[-1],
            "held_out_loss": losses[-1],
            "staleness": self.staleness / max(1, self.answers),
            "curve": np.array(self.curve),
        }

    def _minibatch(self, device: int) -> Integers:
        rows = self.shards.rows[device]
        return rows[(self.rngs[device].random(self.batch) * len(rows)).astype(np.int64)]


class Selection(Nature):
    """The learner chooses the device for each job, and loses the seconds that it takes.

    Only devices that are online and idle can be chosen. A job that fails costs the deadline.
    Meanwhile ``server``, such as ``FedBuff()``, trains the model on what comes back.
    """

    regret_kind = "none"
    scores_late = True
    channel: Devices

    def __init__(self, training: Training, server: Learner) -> None:
        self.training, self.server, self.channel = training, server, training.channel
        if self.channel.deadline == units.NEVER or not isinstance(server, TrainsLocally):
            raise ValueError(
                "selection needs Devices(deadline=...), and a server such as FedBuff()"
            )
        self.arms = self.channel.fleet.size
        self.loss_range = (0, self.channel.deadline / units.SECOND)

    def start(self, horizon: int, rng: np.random.Generator) -> None:
        self.training, self.server = fresh(self.training), fresh(self.server)
        self.training.start(horizon, rng)
        self.server.start(Problem(domain=self.training.domain, horizon=horizon), rng)
        #: The server's own messages, by origin.
        self.updates: dict[int, Message] = {}

    def available_arms(self, t: int) -> Mask:
        return self.channel.available

    def width(self, learner: Learner) -> int:
        return 1  # the device's utility, for ``observe_among``

    def prepare(self, message: Message, learner: Learner) -> None:
        x = self.server.act().copy()
        update = Message(message.origin, message.sent, 0, np.empty(len(x) + 1), point=x)
        self.training.prepare(update, self.server)
        self.updates[message.origin] = update
        message.order = cast(Workload, update.order)._replace(device=message.arm)

    def score(self, message: Message) -> float:
        update = self.updates.pop(message.origin)
        update.outcome = outcome = cast(JobOutcome, message.outcome)
        self.training.score(update)
        message.lost, message.values[0] = False, 0.0
        if not outcome.is_done:
            return self.loss_range[1]
        self.server.observe(update.values, message.origin)
        message.values[0] = update.values[-1] * np.sqrt((self.training.row_losses**2).mean())
        return outcome.seconds

    def measures(self) -> Measures:
        return self.training.measures()
