"""Learners, a nature and a channel, ready to run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from simband.channels import Channel
from simband.channels.combinations import as_channel
from simband.core import units, validation
from simband.core.clocks import Clock, WhenFree, as_clock
from simband.core.units import Duration
from simband.engine.job import Job
from simband.engine.layout import ChannelLayout
from simband.experiment.lineup import Undelayed, line_up
from simband.experiment.plan import Plan, World
from simband.experiment.refreshing import refresh_period
from simband.experiment.runner import run_plan
from simband.experiment.tracing import traced
from simband.learners import Learner
from simband.nature import ConvexNature, Nature
from simband.results import Result, Trace


@dataclass
class Experiment:
    """Each learner plays the same nature over the same channel.

    Args:
        nature: Turns actions into losses.
        channel: Carries the feedback back.
        learners: By name. The objects are copied for each run, and never changed.
        horizon: The number of decisions; by default, all that nature has losses for. A time such
            as ``"30d"`` stands for the mean number in that time.
        slot: The time between decisions, such as ``"10ms"``; or `Poisson` or `Timestamps`.
            Only a channel in physical time needs it.
        runs: How many runs `run` makes by default.
        notes: What was assumed, for the report.
        company: Experiments of one learner each that run at the same time, such as other
            senders on the same network. The summary has their mean losses.
        update: The slots, or a time such as ``"1h"``, between two refreshes of each learner's
            weights. By default it learns at every decision.

    Examples:
        >>> import simband as sb
        >>> lineup = {"in turn": sb.learners.RoundRobin(), "best": sb.learners.FixedAction(0)}
        >>> experiment = Experiment(sb.nature.Bernoulli([0.25, 0.75]), 5, lineup, horizon=100)
        >>> experiment.run(runs=3).summary().regret.to_dict()
        {'in turn': 25.0, 'best': 0.0}
    """

    nature: Nature
    channel: Channel
    learners: Mapping[str, Learner | Undelayed]
    horizon: int | Duration | None = None
    _: KW_ONLY
    slot: Duration | Clock | None = None
    runs: int = 100
    notes: Sequence[str] = ()
    company: Mapping[str, Experiment] = field(default_factory=dict)
    update: int | Duration | None = None

    def __post_init__(self) -> None:
        self.world()

    def run(
        self,
        runs: int | None = None,
        seed: int = 0,
        engine: str = "auto",
        workers: int = 1,
        progress: bool | str = False,
    ) -> Result:
        """Run every learner ``runs`` times.

        Args:
            runs: Each has a world of its own, which all learners share.
            seed: With the run's number, it fixes every random draw.
            engine: ``"simpy"``, ``"compiled"``, ``"counts"``, or ``"auto"`` to count where there is
                an ``update``, and else to compile long jobs, where possible.
            workers: The number of processes. The numbers do not depend on it.
            progress: True or a label, to show a progress bar.
        """
        runs = validation.whole("runs", self.runs if runs is None else runs, 1, validation.MAX_RUNS)
        workers = validation.whole("workers", workers, most=1024)
        plan = Plan(self.world(), seed, engine, runs)
        return run_plan(plan, runs, workers, progress, self.notes)

    def trace(self, learner: str, seed: int = 0, engine: str = "auto", run: int = 0) -> Trace:
        """One run of one learner, slot by slot."""
        world = self.world()
        nature = self.nature
        size = 2 * nature.domain.dim if isinstance(nature, ConvexNature) else nature.arms
        if world.horizon * (3 + size) > validation.MAX_TRACE_VALUES:
            raise ValueError(
                f"a trace of {world.horizon:,} slots could hold over "
                f"{validation.MAX_TRACE_VALUES:,} numbers; trace a shorter horizon"
            )
        plan = self._plan(learner, seed, engine)
        return traced(plan, learner, validation.whole("run", run, least=0))

    def started(self, learner: str, seed: int = 0, run: int = 0) -> Learner:
        """A learner as it stands before slot 1 of that run, ready to be driven by a service."""
        return self._job(learner, seed, "simpy").start(run)[0].gate.learner

    def _job(self, learner: str, seed: int, engine: str) -> Job:
        return self._plan(learner, seed, engine).jobs[learner]

    def _plan(self, learner: str, seed: int, engine: str) -> Plan:
        validation.one_of("learner", learner, list(self.learners))
        world = self.world()
        world = world._replace(entrants={learner: world.entrants[learner]})
        return Plan(world, seed, engine, runs=1, is_slot_by_slot=True)

    def world(self) -> World:
        """The checked parts. Checking again for each run catches fields that were changed."""
        entrants = line_up(self.learners, self.nature)
        channel, clock = as_channel(self.channel), as_clock(self.slot)
        if channel.paces_decisions:
            if self.slot is not None:
                raise ValueError(f"{type(channel).__name__} sets the pace itself; give no slot")
            clock = WhenFree()
        lengths = {"nature has losses": self.nature.length, "there are times": clock.length}
        if self.horizon is None and not any(lengths.values()):
            raise ValueError(f"give a horizon: {type(self.nature).__name__} has no end of its own")
        wanted = min(filter(None, lengths.values())) if self.horizon is None else self.horizon
        update = 0 if self.update is None else refresh_period(self.update, clock, self.nature)
        most = validation.MAX_COUNTED if update else validation.MAX_HORIZON
        horizon = validation.whole("horizon", _in_decisions(wanted, clock), most=most)
        if update and horizon * clock.slot > update * validation.MAX_HORIZON:
            raise ValueError(f"update={self.update!r} makes over 10^9 refreshes; leave it out")
        for what, length in lengths.items():
            if length is not None and length < horizon:
                raise ValueError(f"the horizon is {horizon:,}, but {what} for {length:,} slots")
        layout = ChannelLayout(channel, clock, self.nature, horizon, update)
        read = self.nature.channel
        if read is not None and not any(read is each for each in layout.processes.values()):
            raise ValueError(f"{self.nature} was made for {read}, which the channel must include")
        if read is not None and self.nature.scores_late:
            layout.check_loss_comes_first(read)
        company = {name: other.world() for name, other in self.company.items()}
        for name, other in company.items():
            if len(other.entrants) > 1 or other.company or not name:
                raise ValueError(f"the company {name!r} must have one learner, and none of its own")
        return World(self.nature, channel, clock, horizon, layout, entrants, company, update)


def _in_decisions(horizon: int | Duration, clock: Clock) -> object:
    if not units.is_duration(horizon):
        return horizon
    time = units.nanoseconds("a horizon that is not a whole number", horizon, least=1)
    if not clock.physical or clock.cycle is None:
        raise ValueError(f"a horizon of {horizon} needs a slot such as '10ms', or sb.Poisson")
    return max(1, round(float(clock.expected_before(time))))
