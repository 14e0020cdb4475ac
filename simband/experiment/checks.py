"""Tests that any learner should pass."""

import pickle
from collections.abc import Callable

import numpy as np

from simband import channels
from simband.core.part import Floats, fresh
from simband.core.problem import Problem
from simband.engine.job import why_not_compilable
from simband.engine.rules import rules_for
from simband.experiment.experiment import Experiment
from simband.learners import Learner, Uniform
from simband.nature import Bernoulli, ConvexNature, EdgeTable, Nature, Quadratic, Table
from simband.nature.domains import Ball, Box, Domain, Simplex
from simband.nature.routes import Routes
from simband.results import Trace

SHUFFLING = channels.Periodic([6, 0, 3, 1, 0, 0, 2])
SHORT = 300


def check_learner(learner: Learner, *, learns: bool = True) -> list[str]:
    """Test a learner, and return the names of the checks that it passed.

    Args:
        learner: As it would go into an experiment.
        learns: False for a baseline that is not meant to beat uniform play.

    Raises:
        ValueError: Names the check that failed, and why.
    """
    checks = [_repeats, _survives_pickling, _bears_any_feedback, _stays_valid, _engines_agree]
    checks += [_beats_uniform_play] if learns else []
    chooses = learner.chooses if isinstance(learner, Learner) else "arms"
    for check in checks:
        for kind in ["arms", "points"] if chooses == "either" else [chooses]:
            _apply(check, learner, kind)
    return [str(check.__doc__) for check in checks]


def _apply(check: Callable[[Learner, str], None], learner: Learner, kind: str) -> None:
    try:
        check(learner, kind)
    except Exception as error:
        cause = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(f"{learner} fails the check '{check.__doc__}': {cause}") from error


def _easy(kind: str, horizon: int, domain: Domain | None = None) -> Nature:
    if kind == "arms":
        return Bernoulli([0.8, 0.1, 0.9])
    if kind == "paths":
        diamond = Routes([("s", "a"), ("a", "t"), ("s", "t"), ("a", "b"), ("b", "t")], "s", "t")
        return EdgeTable(np.tile([0.1, 0.0, 0.9, 0.5, 0.4], (horizon, 1)), diamond)
    return Quadratic(1.0, np.tile([-1.0, 0.5], (horizon, 1)), domain or Ball(2))


def _trace(
    learner: Learner, nature: Nature, channel: channels.Channel, horizon: int, engine: str = "auto"
) -> Trace:
    name = type(learner).__name__
    trace = Experiment(nature, channel, {name: learner}, horizon).trace(name, engine=engine)
    if trace.policy is not None and not isinstance(nature, ConvexNature):
        valid = (trace.policy >= 0).all(axis=1) & (abs(trace.policy.sum(axis=1) - 1) < 1e-6)
        valid &= trace.policy.shape[1] == nature.arms
        slot = valid.argmin()
        _require(valid.all(), f"in slot {slot + 1} the probabilities are {trace.policy[slot]}")
        chances = trace.policy[np.arange(horizon), trace.action]
        _require(chances.all(), f"slot {chances.argmin() + 1} played an arm of probability 0")
    return trace


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _repeats(learner: Learner, kind: str) -> None:
    """the same seed gives the same run"""
    first, second = (_trace(learner, _easy(kind, SHORT), SHUFFLING, SHORT) for _ in range(2))
    _require(np.array_equal(first.action, second.action), "use only the rng given to start()")


def _survives_pickling(learner: Learner, kind: str) -> None:
    """a pickled copy goes on alike"""
    import cloudpickle  # pickle's format, but it also finds classes defined in a notebook

    nature, started = _easy(kind, SHORT), fresh(learner)
    problem = (
        Problem(nature.arms)
        if not isinstance(nature, ConvexNature)
        else Problem(domain=nature.domain, loss_range=nature.loss_range, lipschitz=nature.lipschitz)
    )
    started.start(problem.undelayed(SHORT), np.random.default_rng(0))

    def drive(player: Learner, slots: range) -> list[Floats]:
        rules = rules_for(player, nature, SHORT, tracing=False)
        actions: list[Floats] = []
        for t in slots:
            actions.append(action := np.array(rules.choose(t)))
            values = np.linspace(0.5, 0.5 + t % 3 / 1000, rules.feedback.width)
            rules.deliver(t, t, int(action) if nature.arms else 0, t % 3 / 2, values)
            rules.end_slot()
        return actions

    drive(started, range(1, 100))
    restored = pickle.loads(cloudpickle.dumps(started))
    same = np.array_equal(drive(started, range(100, SHORT)), drive(restored, range(100, SHORT)))
    _require(same, "it keeps state outside the object, or uses global random numbers")


def _bears_any_feedback(learner: Learner, kind: str) -> None:
    """feedback may be absent, out of order, or all at once"""
    for channel in (channels.Lossy(1), channels.Lossy(0.3, SHUFFLING), channels.Batched(100)):
        _trace(learner, _easy(kind, SHORT), channel, SHORT)


def _stays_valid(learner: Learner, kind: str) -> None:
    """actions and probabilities stay valid over a long run"""
    if kind == "arms":
        _trace(learner, Table(np.tile([1.0, 0.0, 1.0], (30_000, 1))), SHUFFLING, 30_000)
        return
    for domain in (Ball(2, radius=0.3), Box([-1, 0], [0.2, 2]), Simplex(2)):
        _trace(learner, _easy(kind, 2000, domain), SHUFFLING, 2000)


def _engines_agree(learner: Learner, kind: str) -> None:
    """both engines give the same run, if it is compilable"""
    if why_not_compilable(learner) is None:
        plain, compiled = (
            _trace(learner, _easy(kind, SHORT), SHUFFLING, SHORT, engine=engine)
            for engine in ("simpy", "compiled")
        )
        _require(np.allclose(plain.action, compiled.action, 0, 1e-9), "the actions differ")


def _beats_uniform_play(learner: Learner, kind: str) -> None:
    """it beats uniform play on an easy problem"""
    players = {"it": learner, "uniform": Uniform()}
    result = Experiment(_easy(kind, 4000), channels.Periodic([1, 0]), players, 4000).run(runs=3)
    regret, uniform = result.summary().regret
    _require(
        regret < 0.7 * uniform, f"its regret is {regret:.0f}, and uniform play's {uniform:.0f}"
    )
