"""The learners for late successes, each against its rule written out plainly."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from simband import channels as ch
from simband import learners, nature
from simband.learners import klucb
from tests.helpers import arrivals, random_table, started, trace

COINS = nature.Bernoulli([0.9, 0.7, 0.75, 0.9])
UNEVEN = ch.Periodic([0, 40, 2, np.inf, 1, 9])


def decisions(traced, arms):
    """At each decision: t, the arm chosen, and each arm's plays, reports and successes so far."""
    plays, reports, successes = np.zeros((3, arms))
    for t, landed in enumerate(arrivals(traced), start=1):
        yield t, traced.action[t - 1], plays, reports, successes
        plays[traced.action[t - 1]] += 1
        for s in landed:
            reports[traced.action[s]] += 1
            successes[traced.action[s]] += 1 - traced.loss[s]


def kl_upper_bound(p, radius):
    def excess(q):
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - radius

    top = 1 - 1e-15
    return 1.0 if p >= top or excess(top) < 0 else optimize.brentq(excess, p, top, xtol=1e-15)


@given(st.floats(0, 1), st.floats(1e-9, 30))
def test_the_kl_bound_is_the_root(p, radius):
    found = math.exp(klucb.log_lower_bound(p, klucb.entropy(p), radius))
    assert found == pytest.approx(1 - kl_upper_bound(1 - p, radius), abs=1e-9)


@pytest.mark.parametrize("channel", [0, UNEVEN], ids=repr)
@pytest.mark.parametrize("world", [COINS, random_table(600, 4)], ids=["coins", "fractions"])
def test_klucb_plays_the_largest_index(world, channel):
    for t, arm, plays, n, wins in decisions(trace(world, channel, learners.KLUCB(), 600), 4):
        if not n.all():
            assert n[arm] == 0 and plays[arm] == plays[n == 0].min()
            continue
        index = [kl_upper_bound(wins[k] / n[k], math.log(t) / n[k]) for k in range(4)]
        assert index[arm] == pytest.approx(max(index), abs=1e-9)


def test_klucb_takes_turns_where_it_hears_only_of_successes():
    plays = np.bincount(trace(COINS, ch.Conversions(0), learners.KLUCB(), 1000).action)
    assert plays.tolist() == [250] * 4


def test_silence_is_failure_whether_or_not_it_is_reported():
    silent, told = (
        trace(COINS, ch.Conversions(5, window), learners.SilentThompson(), 500)
        for window in (None, 20)
    )
    np.testing.assert_array_equal(silent.action, told.action)


def test_silent_thompson_draws_from_plays_and_successes():
    learner, twin = started(learners.SilentThompson(), 3), np.random.default_rng(0)
    plays, successes = np.zeros((2, 3))
    for t in range(300):
        arm = learner.act()
        assert arm == twin.beta(1 + plays - successes, 1 + successes).argmin()
        plays[arm] += 1
        if t % (arm + 2) == 0:
            learner.observe(arm, 0.25)
            successes[arm] += 0.75
