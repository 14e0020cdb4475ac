"""The law of a channel's delays, found by sending evenly spread messages through its stages."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from simband.channels.rules import Rule
from simband.core.part import Floats, Integers, compilable
from simband.core.units import NEVER
from simband.engine import stages
from simband.engine.compiled import CompiledTwin
from simband.engine.job import is_written_after
from simband.engine.layout import ChannelLayout
from simband.engine.stages import CLOCK, StageTable

#: Messages of each kind, as a power of 2: fewer with many rules, so that their quantiles fit.
MOST_BITS, FEWEST_BITS, ALL_BITS = 17, 12, 23
#: The most random rules that a message may pass.
DEPTH = 16
#: What the learner is told, besides a loss of 0 or 1.
LOST = 2


class Uncountable(Exception):
    """Why a job cannot be simulated as counts."""


class Delays(NamedTuple):
    """The ways in which one kind of message ends, each with its chance.

    Attributes:
        held: The last nanosecond, since it was sent, at which it has not yet arrived.
        told: The loss that it then holds, or `LOST`.
    """

    held: Integers
    told: Integers
    chance: Floats


@compilable
class Survey(StageTable):
    """Each tape holds a rule's quantiles, and each message takes those of one Sobol point."""

    def __init__(self, layout: ChannelLayout, tapes: dict[int, Integers], bits: int) -> None:
        from scipy.stats import qmc

        lengths = np.array([len(tapes.get(at, [0])) for at in range(len(layout.stages))])
        super().__init__(
            layout.stages, layout.table.first, layout.exits, lengths, layout.clock.regular
        )
        for stage, ticks in tapes.items():
            self.tape[self.starts[stage] : self.ends[stage]] = ticks
        sobol = qmc.Sobol(min(max(1, (lengths > 1).sum()), DEPTH), scramble=False)
        self.points = (sobol.random_base2(bits) * 2**bits).astype(np.int64)
        self.message = self.depth = 0

    def take(self, stage: int) -> int:
        if self.ends[stage] - self.starts[stage] == 1:
            return self.tape[self.starts[stage]]
        self.depth += 1
        return self.tape[self.starts[stage] + self.points[self.message, (self.depth - 1) % DEPTH]]

    def send_all(self, arm: int, loss: float, held: Integers, told: Integers) -> int:
        """Return the most random rules that a message passed. If that is 0, only one is sent."""
        deepest = 0
        for message in range(len(held)):
            self.message, self.depth = message, 0
            _, due, _, heard = self.follow(self.first, 0, 0, arm, loss)
            held[message] = 0 if due == NEVER else max(due - 1, 0)
            told[message] = LOST if due == NEVER else int(heard)
            deepest = max(deepest, self.depth)
            if deepest == 0:
                break
        return deepest


def survey(layout: ChannelLayout) -> Iterator[Delays]:
    """For a success and then a failure: of each arm, or of all arms if they are treated alike."""
    for channel in layout.processes.values():
        raise Uncountable(f"{type(channel).__name__} is a SimPy process")
    if layout.measured or len(layout.tallies) > 1:
        raise Uncountable("its channel has measures of its own")
    if any(stage.kind == stages.BATCH for stage in layout.stages):
        raise Uncountable("Batched makes a delay depend on when the message was sent")
    rules = {stage: waits for stage, (waits, _) in layout.waits.items() if stage != CLOCK}
    distinct = {id(rule): rule for rule in rules.values()}
    bits = min(max(ALL_BITS - len(rules).bit_length(), FEWEST_BITS), MOST_BITS)
    quantiles = {key: _quantiles(rule, bits, layout.clock.slot) for key, rule in distinct.items()}
    tapes = {stage: quantiles[id(rule)] for stage, rule in rules.items()}
    table = cast(Survey, CompiledTwin(Survey(layout, tapes, bits)))
    held, told = np.zeros((2, 2**bits), dtype=np.int64)
    for arm in range(layout.arms if layout.exits else 1):
        for loss in (0.0, 1.0):
            deepest = table.send_all(arm, loss, held, told)
            if deepest > DEPTH:
                raise Uncountable(f"a message passes more than {DEPTH} random rules")
            sent = slice(None if deepest else 1)
            yield _tallied(held[sent], told[sent])


def _quantiles(rule: object, bits: int, slot: int) -> Integers:
    if isinstance(rule, Rule) and is_written_after(rule, "quantiles", "delays"):
        delays = rule.quantiles((np.arange(2**bits) + 0.5) / 2**bits)
        if delays is not None:
            ticks = rule.ticks(delays, slot)
            if len(ticks) not in (1, 2**bits):
                raise ValueError(f"{rule}.quantiles must give a delay for each level")
            return ticks
    raise Uncountable(f"{rule} has no quantiles(levels), so its delays may depend on their order")


def _tallied(held: Integers, told: Integers) -> Delays:
    ends, counts = np.unique(held * (LOST + 1) + told, return_counts=True)  # 3 FAR fits in 64 bits
    return Delays(ends // (LOST + 1), ends % (LOST + 1), counts / len(held))
