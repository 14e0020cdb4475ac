"""The default step of the learners of points."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from simband.scenarios import convex

import simband as sb
from simband import channels as ch
from simband import learners, nature
from simband.core.fingerprints import fingerprint
from simband.learners.adaptive_step import AdaptiveStep
from simband.learners.probe_length import ProbeLength
from tests.helpers import arrivals, quadratics, started, summary, trace
from tests.learners.serving import ask, begun, report

NAMES = ["DBGD", "BCO", "OGD", "SOLID", "TwoPoint", "FKM", "GOLD", "CLWBCO"]
REMEMBERING = ["SOLID", "TwoPoint", "FKM", "GOLD"]
SHUFFLED = ch.Lossy(0.2, ch.Periodic([4, 0, 2]))


def default(name):
    return learners.CLWBCO(window=5) if name == "CLWBCO" else getattr(learners, name)()


def bowl(aim, radius, slots, noise=0.3):
    """|x - aim|^2, plus a random slope."""
    slopes = noise * np.random.default_rng(0).normal(size=(slots, 2)) - 2 * np.asarray(aim)
    return nature.Quadratic(1, slopes, sb.Ball(2, radius))


def share_of_standing_still(world, channel, learner):
    still = summary(world, channel, learners.FixedAction(world.domain.centre), engine="simpy")
    return summary(world, channel, learner).regret / still.regret


@pytest.mark.parametrize("name", NAMES)
def test_it_is_told_nothing_and_needs_no_bounds(name):
    learner = started(default(name), domain=sb.Ball(2))  # a fact that is missing would raise
    assert np.linalg.norm(learner.act()) < 0.001


@pytest.mark.parametrize("name", NAMES)
def test_an_unknown_tuning_is_refused(name):
    with pytest.raises(ValueError, match="tuning.*adaptive"):
        getattr(learners, name)(tuning="best")


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(-60, 60), st.integers(-40, 40), st.booleans(), st.integers(0, 99))
def test_units_change_nothing(name, loss_power, length_power, is_box, seed):
    """Powers of 2 round alike, so the paths agree to the last bit."""

    def path(size, length):
        domain = sb.Box(-length, 2 * length, 3) if is_box else sb.Ball(3, length)
        unit = quadratics(400, sb.Ball(3), seed)
        world = nature.Quadratic(unit.c * size / length**2, unit.w * size / length, domain)
        return trace(world, SHUFFLED, default(name), engine="simpy").policy / length

    plain = path(1.0, 1.0)
    assert np.ptp(plain, axis=0).all()
    np.testing.assert_array_equal(path(2.0**loss_power, 2.0**length_power), plain)


@pytest.mark.parametrize("name", ["DBGD", "TwoPoint", "FKM", "GOLD", "CLWBCO"])
def test_an_offset_in_the_loss_changes_nothing(name):
    def path(offset):
        world = nature.Function(lambda t, x: ((x - 0.4) ** 2).sum() + offset, sb.Ball(2))
        return trace(world, 2, default(name), 500).policy

    plain = path(0)
    np.testing.assert_allclose(path(1000), plain, atol=1e-4 * abs(plain).max())


@pytest.mark.parametrize("name", ["OGD", "SOLID"])
def test_nor_does_a_cost_that_all_shares_of_a_simplex_bear(name):
    costs = np.random.default_rng(0).random((300, 3)) * [1, 2, 3]
    plain, raised = (
        trace(nature.Quadratic(0, costs + extra, sb.Simplex(3)), 2, default(name)).action
        for extra in (0, 100)
    )
    assert plain[-1, 0] > 0.9 and np.allclose(raised, plain, rtol=0, atol=1e-9)


def test_the_first_two_steps_as_worked_on_paper():
    learner = started(learners.OGD(), domain=sb.Ball(2, 100))  # so the reach starts at 1
    learner.act()
    learner.observe(np.array([3.0, 4.0]), 1)  # V = 25, and eta = 0.6 / 5
    np.testing.assert_allclose(learner.act(), [-0.36, -0.48])
    # The reach fades to 2/3, and V to 25 (2/3)^4, before it gains (2/3)^2 times 100/9.
    learner.observe(np.array([0.0, 10 / 3]), 2)
    np.testing.assert_allclose(learner.act(), [-0.36, -0.48 - 0.6 / math.sqrt(50) * 10 / 3])


@pytest.mark.parametrize(
    "channel, expected",
    [
        (ch.Fixed(0), 0),
        (ch.Fixed(300), 300),
        (ch.Distribution(stats.uniform(0, 600)), 300),
        (ch.Lossy(0.5, 600), 300),  # only what is heard makes a step
        (ch.Lossy(0.5, 0), 0),  # though 10,000 are outstanding
    ],
    ids=repr,
)
def test_the_lag_tells_late_feedback_from_lost(channel, expected):
    step, slots = AdaptiveStep(sb.Ball(1)), 20_000
    step.knows_origins = True  # but none is noted, which leaves the estimate from arrivals alone
    traced = trace(nature.Bernoulli([0.5, 0.5]), channel, learners.Uniform(), slots)
    for landed in arrivals(traced):
        step.count_decision()
        step.steps += len(landed)
        step.arrival_slots += len(landed) * step.decisions
    # Losses add a variance of slots p (1 - p) / 3, and delays that vary add far less.
    error = math.sqrt(slots / 12) if isinstance(channel, ch.Lossy) else expected / 50
    assert step.lag() == pytest.approx(expected, abs=4 * error)


@pytest.mark.parametrize(
    "channel",
    [ch.Fixed(0), ch.Fixed(200), ch.Batched(100), ch.Lossy(0.9, 5), stats.pareto(1, scale=10)],
    ids=["none", "long", "batched", "mostly lost", "Pareto"],
)
@pytest.mark.parametrize("radius", [0.8, 30, 1000])
def test_it_learns_in_any_room_over_any_channel(radius, channel):
    assert share_of_standing_still(bowl([0.6, 0.8], radius, 10_000), channel, learners.DBGD()) < 0.3


@pytest.mark.parametrize("name, divisor", [("DBGD", 10), ("OGD", 3), ("TwoPoint", 3)])
@pytest.mark.parametrize("radius", [2, 1000])
def test_a_delay_that_grows_without_end_is_not_taken_for_loss(name, divisor, radius):
    world, channel = bowl([0.6, 0.8], radius, 10_000), ch.Replay(np.arange(10_000) // divisor)
    assert share_of_standing_still(world, channel, default(name)) < 0.6


@pytest.mark.parametrize("name", ["DBGD", "TwoPoint", "CLWBCO"])
@pytest.mark.parametrize("delay", [0, 4, 20])
def test_the_first_loss_gives_the_scale_in_a_domain_meant_as_no_constraint(name, delay):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(10_000, 3))
    targets = rows @ [0.6, -0.7, 0.4] + 0.3 * rng.normal(size=len(rows))
    world = nature.LeastSquares(rows, targets, sb.Ball(3, 1e6))
    assert share_of_standing_still(world, delay, getattr(learners, name)()) < 0.6


def test_a_first_loss_that_is_0_but_for_rounding_does_not_stall_it():
    world = nature.Function(lambda t, x: (x[0] - 1.8) ** 2 - 0.09, sb.Box(1, 2, 1))
    assert 0 < abs(world.loss(1, world.domain.centre)) < 1e-16
    assert trace(world, 0, learners.DBGD(), 200).action[-1] == pytest.approx(1.8, abs=0.001)


@pytest.mark.parametrize("name", ["DBGD", "TwoPoint", "CLWBCO"])
@pytest.mark.parametrize(
    "kind, offset, centre, radius",
    [
        (np.float32, 0, 0, 2),
        (np.float32, 1000, 0, 2),
        (np.float32, 0, 1000, 2),
        (np.float32, 0, 0, 1e5),
        (np.float64, 1e12, 0, 2),
    ],
)
def test_rounding_in_the_loss_does_not_hide_the_slopes(name, kind, offset, centre, radius):
    aim = centre + np.array([0.6, -0.7])

    def loss(t, x):
        return float(((kind(x) - kind(aim)) ** 2).sum() + kind(offset))

    world = nature.Function(loss, sb.Box(centre - radius, centre + radius, 2))
    points = trace(world, 3, default(name), 3000 if name == "CLWBCO" else 500).action
    np.testing.assert_allclose(points[-1], aim, rtol=0, atol=0.02)  # the longest probe


@pytest.mark.parametrize("name", REMEMBERING)
@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.lists(st.none() | st.integers(0, 30), max_size=80))
def test_feedback_in_any_order_fits_within_the_limit(name, limit, events):
    learner, due, t = begun(name, max_waiting=limit), [], 0
    for event in events:
        if event is None or not due:
            t += 1
            due.append(report(learner, ask(learner), 0.5, t))
        else:
            learner.observe(*due.pop(event % len(due)))
        tables = [each for each in vars(learner).values() if isinstance(each, learners.Memos)]
        assert max(table.count for table in tables) <= limit


@pytest.mark.parametrize("name", REMEMBERING)
def test_it_ignores_the_oldest_feedback_and_refuses_a_repeat(name):
    learner = begun(name, max_waiting=5)
    due = [report(learner, ask(learner), 0.5, t) for t in range(1, 9)]
    before = fingerprint(learner)
    learner.observe(*due[2])
    assert fingerprint(learner) == before
    learner.observe(*due[3])
    for _ in range(2):  # GOLD first holds the value, and then has used it
        after = fingerprint(learner)
        with pytest.raises(ValueError, match="no decision from that origin"):
            learner.observe(*due[3])
        assert before != after == fingerprint(learner)
        learner.act()


@pytest.mark.parametrize("name", REMEMBERING)
def test_one_pickled_without_a_limit_gets_the_default(name):
    learner = begun(name)
    tables = [each for each in vars(learner).values() if isinstance(each, learners.Memos)]
    for table in tables:
        table.limit = learners.Memos().limit
    opened = pickle.loads(pickle.dumps(learner))
    table = opened.lengths_at_origin if name == "SOLID" else opened.u_at_origin
    assert table.limit == sb.Problem(2).max_waiting


@pytest.mark.parametrize("noise", [0, 1e-12])
def test_a_start_with_no_gradient_to_speak_of_does_no_harm(noise):
    aim = np.outer(np.arange(10_000) >= 1000, [0.3, 0.4])
    points = trace(bowl(aim, 1, 10_000, noise), 5, learners.OGD()).action
    assert ((points - aim) ** 2).sum() < 0.1 * (aim**2).sum()  # which standing still would lose
    np.testing.assert_allclose(points[-1], aim[-1], atol=0.001)


@pytest.mark.parametrize("delay", [0, 20])
def test_slopes_that_defeat_the_leader_cost_less_than_the_bound_of_tuned_descent(delay):
    """The bound is R L sqrt(T + 2D), for a step that is told all four."""
    t = np.arange(20_000)
    slopes = np.column_stack([(-1) ** (t // (delay + 1)), np.full(len(t), 0.3)])
    world = nature.Quadratic(0, slopes, sb.Ball(2))
    row = summary(world, delay, learners.DBGD())
    assert row.regret < 2 * world.lipschitz * math.sqrt(len(t) + 2 * row.total_delay)


@pytest.mark.parametrize("name", ["TwoPoint", "FKM", "GOLD", "CLWBCO"])
@pytest.mark.parametrize("radius", [2, 1000])
def test_the_others_beat_standing_still(name, radius):
    assert share_of_standing_still(bowl([0.6, 0.8], radius, 20_000), 3, default(name)) < 0.5


@pytest.mark.parametrize("curvature, least, most", [(0, 500, 500), (1, 0.1, 3), (1e-4, 10, 300)])
def test_probes_grow_until_they_cost_about_as_much_as_the_noise(curvature, least, most):
    probe, rng = ProbeLength(1000), np.random.default_rng(0)
    for t in range(1, 2000):
        probe.note(curvature * (probe.length(0) * rng.normal()) ** 2 + rng.normal(), t, t)
    assert not probe.is_searching and least <= probe.found <= most


def test_the_suite_reports_ratios_to_the_best_step_and_to_standing_still():
    study = convex.scenario("OGD", draw=0, horizon=300)
    assert len(study) == 21 * 5
    tasks = {name: study[name] for name in ("bowl, noisy / short", "reversing / none")}
    results = sb.Study(tasks, study.analyse).run(runs=1, engine="simpy")
    losses, world = results["reversing / none"].summary().mean_loss, tasks["reversing / none"]
    task = dict(convex.Tasks(np.random.default_rng([0, 0]), 300))["reversing"]
    excess = losses - (world.nature.w * task.path).sum(axis=1).mean()
    ratios = results.exhibits[1].table.query("loss == 'reversing'").ratio
    expected = excess["default"] / np.array([excess[1:].min(), excess["standing still"]])
    np.testing.assert_allclose(ratios, expected)
