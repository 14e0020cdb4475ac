"""Auto: its parts against closed forms, and its regret against simple rivals."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from simband.learners.arrival_law import Ages, _solve_for_chances
from simband.learners.silence import Silence
from tests.helpers import started, summary


def regrets(world, channel, learner, horizon, runs):
    """Each run's curve, at every hundredth of the horizon."""
    result = sb.Experiment(world, channel, {"it": learner}, horizon).run(runs, engine="compiled")
    return result.records["it"].curves


def test_a_play_leaves_each_stage_after_a_geometric_time():
    ages = Ages(2)
    ages.within[0, 1] = 1
    for _ in range(30):
        ages.advance()
    # It leaves stage 0 in round 1, and then waits with chances of 1/4 and 1/16 a round.
    waits = np.arange(30)
    second, third = stats.geom.pmf(waits, 1 / 4), stats.geom.pmf(waits, 1 / 16)
    assert ages.left[:2, 1] == pytest.approx([1, second.sum()])
    assert ages.left[2, 1] == pytest.approx(np.convolve(second, third)[:30].sum(), abs=0.01)
    assert ages.within.sum(axis=0) == pytest.approx([0, 1])


def test_the_chances_are_those_of_non_negative_least_squares():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(200, 4))
    seen = design @ [0.7, -0.2, 0.3, 0.1] + rng.normal(size=200)
    expected, chances = optimize.nnls(design, seen)[0], np.zeros(4)
    assert _solve_for_chances(design.T @ design, design.T @ seen, chances)
    assert chances == pytest.approx(expected / expected.sum(), abs=1e-6) and chances[1] == 0


def listen(delay_of, rates=(0.2, 0.2), slots=12_000):
    """Arm 0 is played in the first half of each 4,000 slots, and arm 1 in the second."""
    rng, silence, due = np.random.default_rng(1), Silence(2), {}
    arms = np.arange(slots) // 2000 % 2
    for t, arm in enumerate(arms):
        silence.played(arm, 1)
        loss = float(rng.random() > rates[arm])
        due.setdefault(t + delay_of(loss, rng), []).append((arm, loss))
        for news in due.pop(t, []):
            silence.observe(*news, 1)
        if t % 8 == 7:
            silence.end_round()
    silence.interpret()
    return silence, arms


def test_exposure_is_learnt_with_no_origins():
    silence, arms = listen(lambda loss, rng: math.inf if loss else rng.geometric(1 / 600))
    come_by_now = stats.geom.cdf(np.arange(len(arms))[::-1], 1 / 600)
    exact = np.bincount(arms, come_by_now)
    assert exact[1] < 0.92 * 6000  # so counting plays would not do
    # 1,100 successes fix an arm's rate only to within 3%, so finer exposure would be of no use.
    assert silence.successes.exposure == pytest.approx(exact, rel=0.03)
    assert silence.unspoken + silence.successes.total == pytest.approx(silence.successes.exposure)


def test_silence_says_nothing_where_feedback_is_lost_at_random():
    silence, _ = listen(lambda loss, rng: math.inf if rng.random() < 0.3 else rng.geometric(0.1))
    assert not silence.unspoken.any()


def test_the_chances_on_paper():
    learner = started(learners.Auto(), arms=3)
    for loss in (0, 0, 0, 1):
        learner.observe(0, loss)
    for loss in (1, 0, 1, 1):
        learner.observe(1, loss)
    # Both have the variance (3/4 + 1/4) / 5, and arm 2 counts as one loss of 1/2, of variance 1/4.
    z = np.array([0, 0.5 * math.sqrt(4 / 0.2), 0.25 * math.sqrt(1 / 0.25)])
    weights = np.exp(-(z**2) / 2) / (1 + 2 * z)
    assert learner.policy() == pytest.approx(weights / weights.sum())
    # Without arm 0, both others have a bound near 1, and arm 1's is the lower.
    assert learner.policy_among([False, True, True]) == pytest.approx([0, 0.5, 0.5])


@pytest.mark.parametrize("available", [[True] * 4, [False, True, True, True]])
def test_its_policy_is_the_chance_of_each_play(available):
    learner, world = started(learners.Auto(), arms=4), np.random.default_rng(2)
    played, expected, variance = np.zeros((3, 4))
    for _ in range(3000):
        arm = learner.act() if all(available) else learner.act_among(available)
        chances = learner.policy_among(available)
        played[arm] += 1
        expected, variance = expected + chances, variance + chances * (1 - chances)
        learner.observe(arm, float(world.random() < 0.48 + 0.01 * arm))
    assert (abs(played - expected) <= 4 * np.sqrt(variance)).all()


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(0, 2), st.floats(0, 1), st.integers(0, 40)))
)
def test_any_order_of_plays_and_feedback_leaves_a_policy(bursts):
    learner = started(learners.Auto(), arms=3)
    for plays, arm, loss, reports in bursts[:12]:
        for _ in range(plays):
            learner.act()
        for _ in range(reports):
            learner.observe(arm, loss)
        assert learner.policy().min() >= 0 and learner.policy().sum() == pytest.approx(1)


def test_it_is_told_nothing():
    row = summary(nature.Bernoulli([0.3, 0.5]), 5, learners.Auto(), 100)
    assert (row.sees, row.told) == ("unknown delay", "nothing")


OFFERS = [0.96, 0.94, 0.9]
LATE = {
    "a window": ([0.5, 0.6, 0.7], ch.Conversions(stats.geom(0.1), 1000)),
    "slow bad news": ([0.4, 0.5, 0.5], ch.ByLoss([0, 1000])),
    "slow good news": ([0.7, 0.8, 0.8], ch.ByLoss([2000, 0])),
    "no window": (1 - np.linspace(0.05, 0.2, 8), ch.Conversions(stats.geom(1 / 500))),
    "silent successes": ([0.2, 0.1, 0.3], ch.ByLoss([math.inf, 30])),
    "the best arm's feedback is lost": ([0.3, 0.4, 0.5], ch.PerArm([ch.Lossy(0.6, 5), 5, 5])),
    "a window, and lost feedback": ([0.5, 0.6, 0.7], ch.Lossy(0.2, ch.Conversions(10, 1000))),
    "a stray failure is reported": (OFFERS, ch.ByLoss([stats.geom(0.01), ch.Lossy(0.999, 100)])),
    "successes come in batches": (OFFERS, ch.ByLoss([ch.Batched(1000), 0])),
    "a delay for each arm": ([0.3, 0.5, 0.6], ch.PerArm([300, 0, 9])),
}


@pytest.mark.parametrize("name", LATE)
def test_it_rivals_both_samplers_and_its_regret_levels_off(name):
    world, channel = nature.Bernoulli(LATE[name][0]), LATE[name][1]
    curve = regrets(world, channel, learners.Auto(), 200_000, runs=20).mean(axis=0)
    assert curve[-1] < 2 * curve[9]
    for rival in learners.Thompson(), learners.SilentThompson():
        assert curve[9] < 2 * regrets(world, channel, rival, 20_000, runs=20)[:, -1].mean()


def test_valued_conversions_are_judged_by_rate_times_value():
    # Arm 0 has the smallest baskets, and so the worst of the losses that are ever reported.
    buys = np.random.default_rng(0).random((20_000, 3)) < [0.2, 0.02, 0.03]
    world = nature.Table(1 - buys * [0.2, 0.45, 0.3])
    auto, silent = (
        regrets(world, ch.Conversions(stats.geom(1 / 500)), learner, 20_000, runs=20)[:, -1].mean()
        for learner in (learners.Auto(), learners.SilentThompson())
    )
    assert auto < silent


def test_a_log_in_any_order_gives_it_a_head_start():
    learner = started(learners.Auto(), arms=3)
    for loss, counts in {1.0: [960, 940, 900], 0.0: [40, 60, 100]}.items():
        for arm in np.repeat(range(3), counts):
            learner.observe(arm, loss)
    world, served = np.random.default_rng(3), []
    for _ in range(3000):  # failures are silent from here on
        served.append(learner.act())
        if world.random() > OFFERS[served[-1]]:
            learner.observe(served[-1], 0.0)
    assert served.count(2) > 0.95 * len(served)


def test_an_unlucky_start_at_rare_rates_heals():
    world = nature.Bernoulli([0.99, 0.995, 0.995, 0.995])
    uniform = 200_000 * 0.005 * 3 / 4
    assert regrets(world, 0, learners.Auto(), 200_000, runs=200)[:, -1].max() < uniform / 2


@pytest.mark.parametrize(("swing", "delay"), [(0.2, 0), (0.5, 10), (0.7, 100)])
def test_frequent_swings_cost_under_twice_thompsons_regret(swing, delay):
    world = nature.Swinging([0.2, 0.2, 0.1, 0.2, 0.2], swing, first=300, growth=1.01)
    auto, thompson = (
        regrets(world, delay, learner, 20_000, runs=100)[:, -1].mean()
        for learner in (learners.Auto(), learners.Thompson())
    )
    assert auto < 2 * thompson
