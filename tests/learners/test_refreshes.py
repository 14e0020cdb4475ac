"""Learners whose weights are frozen between refreshes, and that may be told counts."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simband as sb
from simband import learners
from simband.core.fingerprints import fingerprint
from tests.helpers import started

COUNTED = {
    "Auto": learners.Auto,
    "Thompson": learners.Thompson,
    "SilentThompson": learners.SilentThompson,
    "ABTest": lambda: learners.ABTest(30),
    "DEXP3": lambda: learners.DEXP3(eta=0.3, delta2=0.1),
}
SELF_TUNING = [learners.TsallisINF, learners.ZimmertSeldin, learners.DAdaExp3]
#: For each period and arm: plays, successes and failures. The answers may outnumber the plays.
periods = st.lists(
    st.lists(st.tuples(*[st.integers(0, 9)] * 3), min_size=3, max_size=3), min_size=1, max_size=8
)


def tell(learner, period):
    for arm, (plays, _, _) in enumerate(period):
        learner.played(arm, plays)
    for arm, (_, successes, failures) in enumerate(period):
        learner.observe(arm, 0.0, successes)
        learner.observe(arm, 1.0, failures)
    learner.refresh()


def refreshed(learner, arms=3, seed=0, **facts):
    started(learner, arms, seed=seed, **facts).refresh()
    return learner


@pytest.mark.parametrize("name", COUNTED)
@settings(max_examples=20, deadline=None)
@given(periods)
def test_counts_are_the_same_as_their_outcomes_in_any_order(name, history):
    counted, single = refreshed(COUNTED[name]()), refreshed(COUNTED[name]())
    rng = np.random.default_rng(0)
    for period in history:
        tell(counted, period)
        table = np.array(period)
        for arm in rng.permutation(np.repeat(range(3), table[:, 0])):
            single.played(arm, 1)
        for kind in rng.permutation(np.repeat(range(6), table[:, 1:].ravel())):
            single.observe(kind // 2, kind % 2)
        single.refresh()
        assert single.policy() == pytest.approx(counted.policy(), abs=1e-7)


@pytest.mark.parametrize("name", COUNTED)
def test_a_million_million_outcomes_survive_a_restart(name, tmp_path):
    learner, many = refreshed(COUNTED[name]()), 10**12
    period = [(many, wins, many - wins) for wins in (many // 5, many // 2, many // 4)]
    tell(learner, period)
    assert learner.policy()[1] > 0.9
    learner.save(tmp_path / "it.json")
    restarted = sb.load_learner(tmp_path / "it.json")
    tell(learner, period)
    tell(restarted, period)
    assert np.array_equal(restarted.policy(), learner.policy())


@pytest.mark.parametrize("name", COUNTED)
def test_bad_counts_and_plays_are_refused(name):
    with pytest.raises(ValueError, match="not been started"):
        COUNTED[name]().refresh()
    learner = refreshed(COUNTED[name]())
    before = fingerprint(learner)
    for count in (-1, 0.5, math.nan, math.inf, "2", None, 10**30):
        with pytest.raises(ValueError, match="the count must"):
            learner.played(0, count)
        with pytest.raises(ValueError, match="the count must"):
            learner.observe(0, 1.0, count=count)
    with pytest.raises(ValueError, match="the arm must"):
        learner.played(3, 1)
    assert fingerprint(learner) == before


def test_thompson_takes_a_count_of_graded_losses_at_their_mean():
    learner = started(learners.Thompson(), 2)
    learner.observe(0, 0.25, 400)
    assert (learner.losses[0], learner.wins[0]) == (101, 301)


def test_dexp3_divides_by_the_frozen_chance_and_then_floors():
    learner = refreshed(learners.DEXP3(eta=0.01, delta1=math.inf, delta2=0.003))
    tell(learner, [(0, 0, 10), (0, 0, 20), (0, 0, 10**6)])
    weights = np.exp([-0.3, -0.6, -math.inf])
    weights = np.maximum(weights / weights.sum(), 0.001)
    assert learner.policy() == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("kind", SELF_TUNING)
def test_a_loss_is_divided_by_the_chance_that_was_in_force(kind):
    learner = refreshed(kind())
    learner.played(0, 1)
    learner.observe(0, 1.0, 1)
    learner.refresh()
    frozen = learner.policy().copy()
    for _ in range(50):
        learner.played(1, 1)
    assert np.array_equal(learner.policy(), frozen) and frozen[0] < 1 / 3
    learner.refresh()
    assert learner.policy()[0] > frozen[0]  # the rate has fallen
    learner.observe(1, 1.0, 40)
    assert learner.L.tolist() == pytest.approx([3, 1 / frozen[1], 0])


def test_tsallis_inf_refreshed_at_every_decision_is_itself():
    usual, frozen = started(learners.TsallisINF(), 3), started(learners.TsallisINF(), 3)
    for t in range(1, 40):
        arm = usual.act()
        frozen.refresh()
        assert frozen.policy() == pytest.approx(usual.policy())
        frozen.played(arm, 1)
        for learner in (usual, frozen):
            learner.observe(arm, arm / 2, t)


def test_a_refresh_is_a_fit_of_delay_corrected_thompson():
    usual = started(learners.DelayCorrectedThompson(batch=20), 2)
    frozen = started(learners.DelayCorrectedThompson(), 2)
    for t in range(100):
        arm = usual.act()
        if t % 20 == 0:
            frozen.refresh()
        assert frozen.policy() == pytest.approx(usual.policy())
        frozen.played(arm, 1)
        for learner in (usual, frozen) if t % 3 == 0 else ():
            learner.observe(arm, 0.0, max(1, t - 4))
    assert frozen.exposure.sum() < 80
