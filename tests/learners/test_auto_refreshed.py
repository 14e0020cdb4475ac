"""Auto under refreshes, where a period may hold millions of plays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from simband.learners.nonnegative import solve_nonnegative
from tests.learners.test_refreshes import refreshed, tell

RATES = np.array([0.02, 0.021, 0.022])


@given(st.integers(1, 12), st.integers(0, 1000))
def test_the_solver_against_scipy_from_any_start(size, seed):
    rng = np.random.default_rng(seed)
    design, seen = rng.random((30, size)).cumsum(axis=1), rng.normal(1, 1, 30)
    design[:, seed % size] *= seed % 2  # a stage that no play has reached
    x = rng.random(size) * (rng.random(size) < 0.5)
    solve_nonnegative(design.T @ design, design.T @ seen, x)
    assert x == pytest.approx(optimize.nnls(design, seen)[0], abs=1e-6)


@pytest.mark.parametrize("medians", [(5, 5), (2, 8)])
def test_exposure_is_close_with_a_rhythm_and_a_law_for_each_arm(medians):
    hours = np.arange(120)
    shares = np.where(hours[:, None] < 30, [0.5, 0.5], [0.02, 0.98])
    plays = np.rint(10**9 * (1.5 - np.cos(hours / 24 * 2 * np.pi))[:, None] * shares)
    come = stats.lognorm(1, scale=medians).cdf(hours[:, None] + 1)
    exact = np.transpose([np.convolve(plays[:, arm], come[:, arm])[:120] for arm in range(2)])
    learner = refreshed(learners.Auto(), 2)
    for played, news in zip(plays, np.diff(exact * RATES[:2], axis=0, prepend=0), strict=True):
        tell(learner, [(played[arm], round(news[arm]), 0) for arm in range(2)])
    assert exact[-1, 1] < 0.95 * plays[:, 1].sum()  # so counting plays would not do
    assert learner.silence.successes.exposure == pytest.approx(exact[-1], rel=0.004)


def test_only_a_refresh_moves_its_policy():
    learner = refreshed(learners.Auto())
    for _ in range(200):
        arm = learner.act()
        learner.observe(arm, float(arm != 1))
    assert learner.policy() == pytest.approx([1 / 3] * 3)
    learner.refresh()
    assert learner.policy()[1] > 0.99


def test_a_log_says_nothing_of_the_delays():
    learner = refreshed(learners.Auto(), 2)
    tell(learner, [(0, 300, 700), (0, 400, 600)])
    assert learner.mean == pytest.approx([0.7, 0.6]) and learner.silence.ages.rounds == 0


def hours(mean):
    return ch.Distribution(stats.expon(scale=mean), unit="h")


def share_of_an_even_splits_regret(world, channel, rate="200/s", daily=0.0):
    lineup = {"Auto": learners.Auto(), "even": learners.Uniform()}
    experiment = sb.Experiment(
        world, channel, lineup, "30d", slot=sb.Poisson(rate, daily), update="1h"
    )
    regrets = {name: each.curves[:, -1] for name, each in experiment.run(10).records.items()}
    return regrets["Auto"] / regrets["even"].mean()


HEAVY_TAIL = ch.Distribution(stats.lognorm(3, scale=2), unit="h")
WORLDS = {
    "a window": (ch.Conversions(HEAVY_TAIL, "14d"), "200/s"),
    "no window, and much traffic": (ch.Conversions(HEAVY_TAIL), "20000/s"),
    "a daily rhythm": (ch.Conversions(HEAVY_TAIL, "1d"), "200/s", 0.8),
    "no delay": (0, "200/s"),
    "lost feedback": (ch.Lossy(0.1, HEAVY_TAIL), "200/s"),
    "slow good news": (ch.ByLoss([hours(24), 0]), "200/s"),
    "slightly slow good news": (ch.ByLoss([hours(14), hours(10)]), "20000/s"),
}


@pytest.mark.parametrize("name", WORLDS)
def test_no_run_loses_what_a_test_of_one_day_does(name):
    assert share_of_an_even_splits_regret(nature.Bernoulli(1 - RATES), *WORLDS[name]).max() < 1 / 30


def test_it_finds_a_best_arm_that_is_nine_times_slower():
    channel = ch.Conversions([hours(2), hours(6), hours(18)], "7d")
    assert share_of_an_even_splits_regret(nature.Bernoulli(1 - RATES), channel).max() < 0.25


def share_lost_to_changes(rates, days, channel):
    """Of an even split's regret, in each run, at 20 decisions a second."""
    pieces = [nature.Bernoulli(1 - np.array(each)) for each in rates]
    world = nature.Piecewise(pieces, [20 * 86_400 * day for day in days])
    lineup = {"Auto": learners.Auto(), "even": learners.Uniform()}
    records = sb.Experiment(world, channel, lineup, "30d", slot="50ms", update="1h").run(10).records
    return records["Auto"].curves[:, -1] / records["even"].curves[:, -1].mean()


AN_HOUR_OR_SO = ch.Distribution(stats.lognorm(1.5), unit="h")
CHANNELS = {
    "no delay": 0,
    "a fixed delay": "3h",
    "a random delay": hours(3),
    "a window": ch.Conversions(AN_HOUR_OR_SO, "1d"),
    "no window": ch.Conversions(AN_HOUR_OR_SO),
}


@pytest.mark.parametrize("name", CHANNELS)
def test_it_leaves_each_leader_that_falls(name):
    rates = [0.09, 0.06, 0.04], [0.04, 0.06, 0.04], [0.04, 0.02, 0.04]
    assert share_lost_to_changes(rates, [10, 20], CHANNELS[name]).max() < 0.1


def test_it_leaves_a_leader_whose_rare_failures_multiply():
    rates = [0.99, 0.98, 0.97], [0.96, 0.98, 0.97]
    assert share_lost_to_changes(rates, [7], hours(3)).max() < 0.1


@pytest.mark.parametrize("name", CHANNELS)
def test_it_keeps_the_best_arm_when_all_rates_move_together(name):
    rates = [RATES, 2 * RATES, RATES / 2]
    assert share_lost_to_changes(rates, [10, 20], CHANNELS[name]).mean() < 0.1


@pytest.mark.parametrize("channel", ["8h", ch.Conversions("8h", "1d")])
def test_a_sharp_delay_and_quiet_nights_are_not_a_change(channel):
    shares = share_of_an_even_splits_regret(
        nature.Bernoulli(1 - RATES), channel, daily=[1, 5, 3, 0]
    )
    assert shares.max() < 0.05


def test_empty_periods_are_not_a_change():
    learner = refreshed(learners.Auto(), 2)
    busy, empty = [(10_000, 1000, 9000), (10_000, 2000, 8000)], [(0, 0, 0)] * 2
    for period in ([empty] * 5 + [busy] * 20) * 3:
        tell(learner, period)
    assert learner.n == pytest.approx([600_000] * 2) and learner.mean == pytest.approx([0.9, 0.8])
