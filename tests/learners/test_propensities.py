"""The samplers' chances, and how traces come by them."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from simband.learners import stochastic
from simband.learners.least_beta import chances_of_least_beta
from simband.learners.propensities import chances_of_largest, chances_of_least
from tests.helpers import agrees, arrivals, started, trace

COINS = nature.Bernoulli([0.6, 0.5, 0.7])
SAMPLERS = [learners.Thompson(), learners.SilentThompson(), learners.DelayCorrectedThompson()]
counts = st.floats(0, 9).map(lambda power: 10**power)


@given(st.lists(counts, min_size=2, max_size=100).map(np.array))
def test_arms_that_never_lost_win_in_proportion_to_their_counts(wins):
    found = chances_of_least_beta(np.ones(len(wins)), wins)
    np.testing.assert_allclose(found, wins / wins.sum(), atol=1e-8)


@given(counts, counts)
def test_a_uniform_sample_is_below_another_as_often_as_that_ones_mean(a, b):
    found = chances_of_least_beta(np.array([1, a]), np.array([1, b]))
    assert found[0] == pytest.approx(a / (a + b), abs=1e-7)


@pytest.mark.parametrize("others", [(7, 3, 5), (10**9, 1000, 1.01e9), (30, 900, 25)])
def test_two_betas_against_the_finite_sum(others):
    (b, c, d), a = others, 1000
    found = chances_of_least_beta(np.array([a, c * 1.0]), np.array([b, d * 1.0]))
    i = np.arange(a)
    terms = special.betaln(c + i, b + d) - np.log(b + i) - special.betaln(1 + i, b)
    assert found[1] == pytest.approx(np.exp(terms - special.betaln(c, d)).sum(), abs=1e-5)


def test_normal_and_gamma_samples_against_closed_forms():
    for scale in (1e-7, 1, 300):
        normal = stats.norm([0, 0.7], [1, scale])
        found = chances_of_least(normal.cdf, normal.ppf)[0]
        assert found == pytest.approx(special.ndtr(0.7 / np.hypot(1, scale)), abs=1e-9)
    gamma = stats.gamma([1.5, 400], scale=[1 / 2, 1 / 500])
    found = chances_of_largest(gamma.cdf, gamma.ppf)[1]
    assert found == pytest.approx(special.betainc(1.5, 400, 2 / 502), abs=1e-8)


def test_a_hundred_arms_of_very_unequal_widths_against_monte_carlo():
    rng = np.random.default_rng(0)
    n = 10 ** np.append([2, 3, 4], rng.uniform(6, 9, 97))
    mean = 0.3 + rng.uniform(1, 3, 100) * np.sqrt(0.21 / n)
    a, b, draws = 1 + n * mean, 1 + n * (1 - mean), 100_000
    found = chances_of_least_beta(a, b)
    won = np.bincount(rng.beta(a, b, (draws, 100)).argmin(axis=1), minlength=100)
    assert (abs(won - draws * found) <= 4 * np.sqrt(draws * found) + 1).all()
    assert (found > 0.001).sum() > 20


def test_samples_with_no_width_are_refused():
    with pytest.raises(ValueError, match="continuous"):
        chances_of_least(lambda x: x >= np.zeros(2), lambda u: u * np.zeros(2))


@pytest.mark.parametrize("learner", SAMPLERS, ids=repr)
def test_the_policy_is_the_chance_of_the_decision_just_made(learner):
    started(learner, 3)
    for t in range(1, 9):
        learner.observe(learner.act(), float(t % 3 == 0), *[t] * (learner.sees == "known delay"))
    learner.act()
    for mask in (np.ones(3, dtype=bool), np.array([True, False, True])):
        twins = [copy.deepcopy(learner, {id(learner.rng): learner.rng}) for _ in range(2000)]
        arms = [twin.act_among(mask) for twin in twins]
        before = pickle.dumps(twins[0])
        chances = twins[0].policy() if mask.all() else twins[0].policy_among(mask)
        assert pickle.dumps(twins[0]) == before
        assert chances == pytest.approx(twins[arms.index(2 - 2 * (arms[0] > 0))].policy_among(mask))
        assert agrees(np.eye(3)[arms], chances)


def test_a_trace_works_the_policy_out_only_when_it_is_read(monkeypatch):
    calls = []

    def counting(*arguments):
        calls.append(arguments)
        return chances_of_least_beta(*arguments)

    learner = learners.SilentThompson()
    traced = trace(COINS, ch.Conversions(3), learner, 60, engine="compiled", seed=4, run=2)
    monkeypatch.setattr(stochastic, "chances_of_least_beta", counting)
    trace(COINS, 3, learner, 60)
    assert "action" in repr(traced) and traced.engine == "compiled" and not calls
    wins = np.zeros(3)
    for t, landed in enumerate(arrivals(traced)):
        plays = np.bincount(traced.action[:t], minlength=3)
        assert traced.policy[t] == pytest.approx(chances_of_least_beta(1 + plays - wins, 1 + wins))
        np.add.at(wins, traced.action[landed], 1)
    assert len(calls) <= 61
    assert np.array_equal(pickle.loads(pickle.dumps(traced)).policy, traced.policy)


def test_a_wrapper_of_a_sampler_still_compiles():
    traced = trace(COINS, 1, learners.BOLD(learners.Thompson()), 20, engine="compiled")
    assert traced.engine == "compiled" and traced.policy[:2] == pytest.approx(
        np.full((2, 3), 1 / 3)
    )
    assert trace(COINS, 1, learners.QPMD(learners.Thompson()), 20).policy is None


def test_a_run_that_does_not_repeat_has_no_policy_to_give():
    outside = np.random.default_rng(0)

    class Unseeded(nature.Bernoulli):
        def loss(self, t, arm):
            return outside.random()

    traced = trace(Unseeded([0.5, 0.5]), 0, learners.Thompson(), 60)
    with pytest.raises(ValueError, match="same seed"):
        _ = traced.policy


@sb.compilable
class Rotating(nature.Bernoulli):
    def available_arms(self, t):
        return np.arange(3) != t % 3


@pytest.mark.parametrize("learner", [learners.DEXP3(), learners.Thompson()], ids=repr)
def test_under_a_mask_a_trace_has_the_chances_among_the_available(learner):
    policy = trace(Rotating([0.6, 0.5, 0.7]), 5, learner, 30).policy
    assert policy[0] == pytest.approx([0.5, 0, 0.5]) and policy.sum(axis=1) == pytest.approx(1)
    assert not policy[np.arange(30), np.arange(1, 31) % 3].any()
