"""Each later learner against its identity, or against its rule written out plainly."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from simband.learners.tsallis import Leader
from tests.helpers import (
    PAPER_DELAYS,
    agrees,
    arrivals,
    quadratics,
    random_table,
    started,
    summary,
    trace,
)

PERIODIC = ch.Periodic(PAPER_DELAYS)
UNEVEN = ch.Periodic([0, 40, 2, np.inf, 1, 9])
TABLE = random_table(300)


def same_play(one, other, channel=0, world=TABLE):
    first, second = trace(world, channel, one), trace(world, channel, other)
    return np.array_equal(first.action, second.action)


def totals_at_each_decision(traced):
    totals = np.zeros(traced.policy.shape[1])
    for landed in arrivals(traced):
        yield totals.copy()
        for s in landed:
            totals[traced.action[s]] += traced.loss[s] / traced.policy[s, traced.action[s]]


def outstanding(traced, t):
    return [s for s in range(1, t) if s + traced.delay[s - 1] >= t]


def test_dew_and_skipper():
    assert same_play(learners.DEW(0.1), learners.EXP3(0.1))
    assert same_play(learners.Skipper(5, eta=0.1), learners.EXP3(0.1))
    assert same_play(learners.DEW(1), learners.EXP3(1 / (12 * math.e)), PERIODIC)
    assert same_play(learners.Skipper(4, eta=0.02), learners.DEW(0.02), PERIODIC)
    late_ones_lost = trace(TABLE, ch.Periodic([2, 1, 0, np.inf, 0, 2, 1]), learners.EXP3(0.1))
    skipping = trace(TABLE, PERIODIC, learners.Skipper(3, eta=0.1))
    np.testing.assert_array_equal(skipping.policy, late_ones_lost.policy)


@pytest.mark.parametrize("channel", [0, UNEVEN], ids=repr)
def test_dada_exp3(channel):
    traced, so_far = trace(TABLE, channel, learners.DAdaExp3()), 0
    for t, totals in enumerate(totals_at_each_decision(traced), start=1):
        so_far += len(outstanding(traced, t))
        eta = math.sqrt(math.log(3) / (3 * t + so_far))
        np.testing.assert_allclose(traced.policy[t - 1], special.softmax(-eta * totals))


def leader_by_bisection(totals, h, c):
    def p(m):
        shifted = totals - totals.min() + m
        if c == 0:
            return (h / shifted) ** 2
        return (2 * c / h * special.wrightomega(shifted / (2 * c) + math.log(h / (2 * c)))) ** -2

    top = h * math.sqrt(len(totals)) + c * math.log(len(totals))
    return p(optimize.brentq(lambda m: p(m).sum() - 1, h * 0.99, top * 1.01, xtol=1e-13))


def test_the_solver_on_worked_values():
    p, leader = np.zeros(3), Leader(3)
    leader.solve(np.array([0.0, 5, 20]), 10, 3, p)
    np.testing.assert_allclose(p, [0.542194, 0.339096, 0.118710], atol=1e-6)
    leader.solve(np.array([0.0, 5, 20]), 10, 0, p)
    np.testing.assert_allclose(p, [0.597155, 0.310687, 0.092158], atol=1e-6)


problems = st.tuples(
    st.lists(st.floats(0, 1e6), min_size=6, max_size=6).map(np.array),
    st.floats(1, 3000),
    st.just(0) | st.floats(0.01, 1e5),
)


@given(st.lists(problems, min_size=3, max_size=3))
def test_the_solver_converges_from_any_warm_start(sequence):
    p, leader = np.zeros(6), Leader(6)
    for totals, h, c in sequence:
        leader.solve(totals, h, c, p)
        np.testing.assert_allclose(p, leader_by_bisection(totals, h, c), rtol=1e-6)


@pytest.mark.parametrize("tuning", ["simple", "advanced"])
def test_zimmert_seldin(tuning):
    assert same_play(learners.ZimmertSeldin(tuning), learners.TsallisINF())
    traced, so_far, marked = trace(TABLE, UNEVEN, learners.ZimmertSeldin(tuning)), 0, set()
    for t, totals in enumerate(totals_at_each_decision(traced), start=1):
        waiting = set(outstanding(traced, t))
        so_far += len(waiting - marked)
        c = math.sqrt((2 if tuning == "simple" else 1) * so_far / math.log(3))
        marked |= {s for s in waiting if t - s > c and tuning == "advanced"}
        expected = leader_by_bisection(totals, math.sqrt(t), c)
        np.testing.assert_allclose(traced.policy[t - 1], expected, rtol=1e-7)
    assert bool(marked) == (tuning == "advanced")


def test_fixed_share():
    learner = started(learners.FixedShare(eta=math.log(3) / 2, alpha=0.2), 2)
    arm = learner.act()
    learner.observe(arm, 1.0, 1)
    assert learner.policy()[arm] == pytest.approx(0.8 * 0.25 + 0.1)
    unshared = trace(TABLE, PERIODIC, learners.FixedShare(eta=0.02, alpha=0))
    for t, totals in enumerate(totals_at_each_decision(unshared)):
        np.testing.assert_allclose(unshared.policy[t], special.softmax(-0.02 * totals))


@pytest.mark.parametrize("channel", [0, UNEVEN], ids=repr)
def test_ucb1_and_greedy_use_what_has_arrived(channel):
    for learner, bonus in [(learners.UCB1(), 2), (learners.EpsilonGreedy(0), 0)]:
        traced, heard = trace(TABLE, channel, learner), [[], [], []]
        for t, landed in enumerate(arrivals(traced), start=1):
            plays = np.bincount(traced.action[: t - 1], minlength=3)
            ranks = [
                (np.mean(ls) - math.sqrt(bonus * math.log(t) / len(ls)), 0) if ls else (-np.inf, n)
                for ls, n in zip(heard, plays, strict=True)
            ]
            assert traced.action[t - 1] == ranks.index(min(ranks))
            for s in landed:
                heard[traced.action[s]].append(traced.loss[s])


def test_epsilon_greedy_explores_at_its_rate():
    traced = trace(nature.Bernoulli([1, 0]), 0, learners.EpsilonGreedy(0.3), 4000)
    assert agrees(traced.action[9:] == 0, 0.15)


def test_thompson_plays_each_arm_as_often_as_it_is_best():
    learner = started(learners.Thompson(), 3)
    assert agrees(np.eye(3)[[learner.act() for _ in range(3000)]], 1 / 3)
    posteriors = [(1, 4), (3, 6), (12, 30)]
    for arm, (losses, wins) in enumerate(posteriors):
        for loss in [1.0] * (losses - 1) + [0.0] * (wins - 1):
            learner.observe(arm, loss)
    draws = np.array(
        [stats.beta(*each).rvs(400_000, random_state=a) for a, each in enumerate(posteriors)]
    )
    expected = np.bincount(draws.argmin(axis=0)) / 400_000
    assert agrees(np.eye(3)[[learner.act() for _ in range(20_000)]], expected)


def test_elimination_takes_turns_and_drops_an_arm_when_the_intervals_part():
    traced = trace(nature.Table([[0, 1, 0.1]] * 1000), 0, learners.SuccessiveElimination())
    plays = np.bincount(traced.action)
    assert plays[1] == math.ceil(8 * math.log(1000)) and abs(plays[0] - plays[2]) <= 1


def test_qpmd_shows_its_base_an_undelayed_world():
    for base in (learners.UCB1(), learners.EXP3(), learners.Thompson()):
        assert same_play(learners.QPMD(base), base)
    fed = []

    class Cycling(sb.Learner):
        def act(self):
            return len(fed) // 2 % 3

        def observe(self, arm, loss):
            fed.append((arm, loss))

    traced = trace(TABLE, 4, learners.QPMD(Cycling()))
    assert [arm for arm, _ in fed] == [n // 2 % 3 for n in range(len(fed))] and len(fed) > 250
    for arm in range(3):
        losses = [loss for each, loss in fed if each == arm]
        assert losses == traced.loss[traced.action == arm][: len(losses)].tolist()


@pytest.mark.parametrize("kind", [learners.FKM, learners.TwoPoint])
@pytest.mark.parametrize("domain", [sb.Ball(3), sb.Simplex(3)], ids=repr)
def test_spherical_estimates_average_to_the_gradient(kind, domain):
    world = nature.Quadratic(1, np.tile([1, -2, 0.5], (20_000, 1)), domain)
    steps = -np.diff(trace(world, 0, kind(eta=1e-8, delta=0.3)).policy, axis=0) / 1e-8
    assert agrees(steps, domain.directions.T @ domain.directions @ [1, -2, 0.5])


@pytest.mark.parametrize("channel", [0, ch.Periodic([5, 0, 1])], ids=repr)
def test_gold_steps_once_a_slot_on_the_oldest_value(channel):
    world = quadratics(100)
    traced, waiting = trace(world, channel, learners.GOLD(0.2, 0.5)), []
    for t, landed in enumerate(arrivals(traced)[:-1], start=1):
        x, waiting = traced.policy[t - 1], sorted(waiting + landed)
        if waiting:
            s = waiting.pop(0)
            delta = 0.5 * (s + 1) ** -0.25
            u = (traced.action[s] - traced.policy[s]) / delta
            assert np.linalg.norm(u) == pytest.approx(1)
            x = x - 0.2 * t**-0.75 * 2 / delta * (traced.loss[s] - np.mean(world.loss_range)) * u
            x = x * min(1, (1 - 0.5 * (t + 1) ** -0.25) / np.linalg.norm(x))
        np.testing.assert_allclose(traced.policy[t], x, atol=1e-9)


def regret(world, channel, learner, slots=10_000):
    return summary(world, channel, learner, slots, runs=30)


def test_trackers_follow_a_switch():
    world = nature.Switching([0.2, 0.6, 0.6], [5000])
    stuck = regret(world, 10, learners.EXP3()).ci_low
    assert regret(world, 10, learners.FixedShare()).ci_high < stuck / 2
    assert regret(world, 10, learners.Auto()).ci_high < stuck / 2
