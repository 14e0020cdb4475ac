"""The past in little room: its error, its size, and pickles from before it."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simband import channels as ch
from simband import learners, nature
from simband.learners import delayed_ucb
from simband.learners.history import History
from tests.helpers import started, trace

WEEKS = 200 * 86_400 * np.array([0.01, 1, 7, 18])


def exact_exposure(arms, ages, rises):
    counts = [np.bincount(arms[: max(0, len(arms) - age)], minlength=3) for age in ages]
    return np.array(rises) @ counts


@given(st.lists(st.tuples(st.integers(1, 400), st.booleans()), min_size=1, max_size=12))
def test_totals_are_exact_when_recent_and_close_when_old(stretches):
    totals = np.cumsum([counts for length, counts in stretches for _ in range(length)])
    history = History(1)
    for slot, total in enumerate(totals, start=1):
        history.record(slot, [total])
    for age in range(0, len(totals), 7):
        history.add_totals_at(len(totals) - age, 1.0, found := np.zeros(1))
        assert abs(found[0] - totals[-1 - age]) <= (age / 128 if age >= 64 else 0)


def test_a_billion_slots_fit_in_2048_snapshots():
    history = History(1)
    for slot in np.unique(10**9 + 1 - np.geomspace(1, 10**9, 30_000).astype(int)):
        history.record(slot, [slot])
    assert len(history.slots) <= 2048


def test_exposure_at_long_delays_is_within_a_hundredth_of_the_age():
    ages, rises = np.array([5, 70_000, 100_000]), np.array([0.2, 0.3, 0.4])
    arms = np.arange(200_000) // 7919 % 3  # long runs of one arm are the hardest case
    exposure = delayed_ucb.Exposure(3, ages, rises)
    for t, arm in enumerate(arms.tolist(), start=1):
        exposure.play(arm)
        if t % 997 == 0:
            error = abs(exposure.near + exposure.far - exact_exposure(arms[:t], ages, rises)).max()
            assert error <= (1e-6 if t < 69_000 else 0.01 * ages[1:] @ rises[1:])


def test_both_engines_agree_at_long_delays(monkeypatch):
    monkeypatch.setattr(delayed_ucb, "RECENT", 0)  # so that the history starts at 2,048 slots
    world, channel = nature.Bernoulli([0.5, 0.7]), ch.Conversions(ch.Periodic([3, 2100, 2500]))
    plain, compiled = (
        trace(world, channel, learners.DelayedKLUCB(), 5000, engine=engine)
        for engine in ("simpy", "compiled")
    )
    assert plain.action.tolist() == compiled.action.tolist() and compiled.engine == "compiled"


@pytest.mark.parametrize(
    "kind", [learners.DelayedUCB, learners.DelayedKLUCB, learners.DelayCorrectedThompson]
)
def test_state_is_small_though_delays_take_weeks_and_failures_never_come(kind):
    learner = started(kind(), 3, horizon=10**9, delays=WEEKS)
    for _ in range(20_000):
        learner.act()
    assert len(pickle.dumps(learner)) < 50_000


@pytest.mark.parametrize("t", [0, 3, 80_000, 250_000])
def test_a_pickled_ring_of_plays_becomes_a_history(t):
    ages, rises = np.array([0, 900, 70_000, 100_000]), np.array([0.1, 0.2, 0.3, 0.4])
    arms, ring = np.arange(t) // 7919 % 3, np.zeros(100_001, dtype=np.int32)
    ring[np.arange(1, t + 1)[-len(ring) :] % len(ring)] = arms[-len(ring) :]
    learner = learners.DelayedUCB()
    learner.__setstate__(
        {"ages": ages, "rises": rises, "played": ring, "t": t, "conversions": np.zeros(3)}
        | {"plays": np.bincount(arms, minlength=3) * 1.0, "counted": np.zeros(3)}
    )
    for _ in range(3):
        error = learner.exposure.near - exact_exposure(arms, ages[:2], rises[:2])
        assert abs(error).max() < 1e-6
        error = learner.exposure.far - exact_exposure(arms, ages[2:], rises[2:])
        assert abs(error).max() <= 0.01 * ages[2:] @ rises[2:]
        arms = np.append(arms, [learner.act() for _ in range(700)])
    assert len(pickle.dumps(learner)) < 50_000
