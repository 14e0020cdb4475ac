"""What waits for feedback is bounded."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simband as sb
from simband import learners
from simband.core.fingerprints import fingerprint
from simband.engine.compiled import CompiledTwin
from tests.learners.serving import ask, begun, names, report, serve

REMEMBERING = ["EXP3", "DEW", "Skipper", "DAdaExp3", "TsallisINF", "ZimmertSeldin", "FixedShare"]
REMEMBERING += ["BOLD", "OTFLinUCB", "LinearThompson", "EdgeWeights", "FedBuff", "FedAsync"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 20), st.lists(st.none() | st.integers(0, 30), max_size=150))
def test_memos_against_a_dict(limit, steps):
    memos, model, t = learners.Memos(limit=limit), {}, 0
    for step in steps:
        if step is None or not model:
            t += 1
            if len(model) == limit:
                assert model.pop(oldest := min(model)) and not memos.has_given_up(oldest)
            memos.put(t, t / 2)
            model[t] = t / 2
        else:
            origin = list(model)[step % len(model)]
            assert memos.pop(origin) == model.pop(origin)
        assert [each for each in range(t + 2) if memos.holds(each)] == list(model)
        assert not any(map(memos.has_given_up, model))


def test_memos_with_a_limit_take_origins_in_order():
    memos = learners.Memos(limit=1)
    memos.put(5, 0.0)
    with pytest.raises(ValueError, match="in order"):
        memos.put(3, 0.0)


@pytest.mark.parametrize(
    "name", sorted({*REMEMBERING, *names("arms")} - {"DelayCorrectedThompson"})
)
def test_state_stops_growing_though_most_feedback_is_lost(name):
    learner, sizes = begun(name, max_waiting=16), []
    for t in range(1, 901):
        action = ask(learner)
        if t % 3 == 0 or learner.sees == "anonymous":
            learner.observe(*report(learner, action, 0.0, t))
        if t % 450 == 0:
            sizes.append(len(pickle.dumps(learner)))
    assert sizes[1] < sizes[0] + 200  # whole numbers take more bytes as they grow


@pytest.mark.parametrize("name", REMEMBERING)
def test_only_the_oldest_feedback_is_ignored(name):
    learner = begun(name, max_waiting=5)
    due = [report(learner, np.array(ask(learner)).tolist(), 0.5, t) for t in range(1, 9)]
    before = fingerprint(learner)
    for arguments in due[:3]:
        learner.observe(*arguments)
    assert fingerprint(learner) == before
    learner.observe(*due[3])
    assert fingerprint(learner) != before


@pytest.mark.parametrize("name", [*REMEMBERING, "QPMD"])
def test_a_limit_that_is_not_reached_changes_nothing(name):
    plays = [serve(begun(name, max_waiting=most), range(1, 200), []) for most in (12, 10**6)]
    assert plays[0] == plays[1]


def test_qpmd_keeps_few_of_the_losses_that_it_has_not_asked_for():
    learner = begun("QPMD", max_waiting=10)
    for _ in range(1000):
        learner.observe(3, 1.0)
    learner.observe(first := learner.act(), 0.0)
    assert learner.queued.count == 11 and learner.act() != first


def test_compiled_code_gives_up_alike():
    plain, twin = begun("BOLD", max_waiting=4), CompiledTwin(begun("BOLD", max_waiting=4))
    plays = []
    for t in range(1, 300):
        plays.append(plain.act())
        assert twin.act() == plays[-1]
        for origin in [t] if t % 3 == 0 else [t - 30] if t > 30 else []:  # prompt, or too late
            plain.observe(plays[origin - 1], 1.0, origin)
            twin.observe(plays[origin - 1], 1.0, origin)
    assert len(plain.pool) == 4


def test_a_simulated_learner_never_gives_up():
    horizon = 2**21
    experiment = sb.Experiment(sb.nature.Bernoulli([0, 1]), 5, {"it": learners.EXP3()}, horizon)
    assert experiment.started("it").p_at_origin.limit >= horizon
