"""Runs of one learner, on either engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, cast

from simband.channels import Channel, Environment
from simband.core.clocks import Clock
from simband.core.faults import Fault, original
from simband.core.part import (
    CompileError,
    Measures,
    Part,
    fresh,
    has_measures,
    inner_parts,
    is_built_in,
    is_compilable,
    measures_of,
)
from simband.core.problem import Problem
from simband.core.randomness import Key, is_unused, rewind, stream
from simband.engine.layout import ChannelLayout
from simband.engine.ledger import Totals
from simband.engine.processes import Simulation
from simband.engine.rules import Rules, rules_for
from simband.engine.stages import StageTable
from simband.learners import Learner
from simband.nature import Nature

if TYPE_CHECKING:
    import numpy as np

Progress = Callable[[int], object]
T = TypeVar("T")


def silent(slots: int) -> None:
    pass


@dataclass
class Job:
    """All that a worker needs.

    Attributes:
        name: For errors.
        stream: The name of the learner's random stream.
        engine: ``"simpy"`` or ``"compiled"``.
        accelerate: Whether the SimPy engine calls compiled twins of built-in parts.
        company: Other learners that run in the same simulation, by name.
    """

    name: str
    stream: str
    learner: Learner
    problem: Problem
    nature: Nature
    channel: Channel
    clock: Clock
    horizon: int
    seed: int
    engine: str = "simpy"
    accelerate: bool = False
    company: dict[str, Job] = field(default_factory=dict)

    def layout(self) -> ChannelLayout:
        return ChannelLayout(self.channel, self.clock, self.nature, self.horizon)

    def start(self, run: int, tracing: bool = False) -> tuple[Rules, list[np.random.Generator]]:
        """The rules between started copies of the learner and nature, and their generators."""
        learner, nature = fresh(self.learner), fresh(self.nature)
        rngs = [stream(*key) for key in self._keys(run)]
        learner.start(self.problem, rngs[0])
        nature.start(self.horizon, rngs[1])
        return rules_for(learner, nature, self.horizon, tracing), rngs

    def inputs(self) -> tuple[object, ...]:
        """All that the numbers depend on."""
        company = {name: other.inputs() for name, other in self.company.items()}
        parts = self.learner, self.nature, self.channel, self.clock
        return *parts, self.stream, self.horizon, self.seed, self.engine, company

    def run(self, runs: range, progress: Progress = silent, traced: Rules | None = None) -> Totals:
        """Play the given runs; or play ``traced``, whose ledger then holds the trace."""
        totals = Totals.empty(len(runs), self.horizon)
        play = self._on_compiled if self.engine == "compiled" else self._on_simpy
        try:
            play(runs, totals, progress, traced)
        except ValueError as error:
            cause = original(error)
            if isinstance(cause, Fault | CompileError):
                raise ValueError(f"{self.name}: {cause}") from cause
            raise
        return totals

    def _keys(self, run: int) -> tuple[Key, Key]:
        return (self.seed, run, "learner", self.stream), (self.seed, run, "nature")

    def _on_simpy(
        self, runs: range, totals: Totals, progress: Progress, traced: Rules | None
    ) -> None:
        layout = self.layout()
        table = self._twin(layout.table)
        layouts = {name: job.layout() for name, job in self.company.items()}
        for row, run in enumerate(runs):
            env = Environment(self.clock.slot, self.horizon)
            others = {
                name: job._simulation(env, run, job.start(run)[0], each, each.table, silent)
                for (name, job), each in zip(self.company.items(), layouts.values(), strict=True)
            }
            rules = traced or self.start(run)[0]
            learner, nature = rules.gate.learner, rules.nature
            own = self._simulation(env, run, rules, layout, table, progress)
            env.run(env.all_of([each.finished for each in (own, *others.values())]))
            totals.total_loss[row] = own.close(totals.costs[row], totals.counts[row])
            company = {
                f"{name}_mean_loss": other.rules.ledger.total_loss / other.horizon
                for name, other in others.items()
            }
            totals.measures[row] = _measures(learner, nature, layout, company)

    def _simulation(
        self,
        env: Environment,
        run: int,
        rules: Rules,
        layout: ChannelLayout,
        table: StageTable,
        progress: Progress,
    ) -> Simulation:
        layout.start(self.seed, run)
        # A channel that stands at several stages is one channel, with one set of queues.
        copies: dict[int, Channel] = {}
        env.slot, env.horizon = self.clock.slot, self.horizon  # company has its own
        for stage, channel in layout.processes.items():
            if id(channel) not in copies:
                copies[id(channel)] = fresh(channel)
                copies[id(channel)].start(env, stream(self.seed, run, "channel", stage))
        channels = {stage: copies[id(channel)] for stage, channel in layout.processes.items()}
        layout.running |= channels
        if self.nature.channel is not None:
            rules.nature.channel = copies[id(self.nature.channel)]

        learner, fast_rules = rules.gate.learner, self._twin(rules)
        if fast_rules is rules:  # one part is plain Python; the other may still be compiled
            rules.gate.learner, rules.nature = self._twin(learner), self._twin(rules.nature)
        return Simulation(env, learner, rules, fast_rules, layout, table, channels, progress)

    def _twin(self, part: T) -> T:
        # A user's part is never compiled here, so this engine is a check on the other.
        if not self.accelerate or why_not_compilable(part) or not _is_all_built_in(part):
            return part
        if any(isinstance(each, Part) and has_measures(each) for each in _whole(part)):
            return part
        from simband.engine.compiled import CompiledTwin

        return cast(T, CompiledTwin(part))

    def _on_compiled(
        self, runs: range, totals: Totals, progress: Progress, traced: Rules | None
    ) -> None:
        from simband.engine.compiled import CompiledEngine, CompiledTwin

        layout = self.layout()
        engine = copy_of_start = None
        is_measured = has_measures(self.learner) or has_measures(self.nature)
        for row, run in enumerate(runs):
            if copy_of_start is None:
                rules, rngs = (traced, []) if traced else self.start(run)
                twin = CompiledTwin(rules)
                # If starting drew no random numbers, every run starts alike: copy, not rebuild.
                alike = all(map(is_unused, rngs, self._keys(run)))
                if len(runs) > 1 and alike and _is_all_built_in(rules) and not is_measured:
                    copy_of_start = twin.cloner()
            else:
                for rng, key in zip(rngs, self._keys(run), strict=True):
                    rewind(rng, key)
            layout.start(self.seed, run)
            engine = engine or CompiledEngine(layout, rules.feedback.width)
            struct = copy_of_start() if copy_of_start else twin.struct
            sums = totals.costs[row], totals.counts[row]
            totals.total_loss[row] = engine.run(struct, sums, progress)
            if is_measured:
                twin.write_back()
            if is_measured or layout.has_measures:
                totals.measures[row] = _measures(rules.gate.learner, rules.nature, layout, {})


def _measures(
    learner: Learner, nature: Nature, layout: ChannelLayout, company: Measures
) -> Measures:
    """Each under ``owner:name``, so that no part's measure can overwrite another's."""
    own = {"learner": measures_of(learner), "nature": measures_of(nature)}
    return {
        f"{owner}:{name}": value
        for owner, measures in (own | layout.measures() | {"company": company}).items()
        for name, value in measures.items()
    }


def _whole(part: object) -> list[object]:
    return [part, *inner_parts(part)]


def _is_all_built_in(part: object) -> bool:
    return all(map(is_built_in, _whole(part)))


def why_not_compilable(part: object) -> str | None:
    """Which of the objects in a started part is not declared compilable, if any."""
    for inner in _whole(part):
        if not is_compilable(inner):
            kind = "runs only in Python" if is_built_in(inner) else "is not marked @sb.compilable"
            return f"{type(inner).__name__} {kind}"
    return None
