"""Every learner of arms serves a subset of them."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

import simband as sb
from simband import learners
from simband.learners.absences import Absences
from simband.learners.stand_ins import StandIns
from tests.helpers import agrees, spy, trace
from tests.learners.serving import ARMS, ask, begun, names, serve

WEIGHTED = ["EXP3", "DEW", "Skipper", "DAdaExp3", "TsallisINF", "ZimmertSeldin", "FixedShare"]
LEARNING = [*WEIGHTED, "BOLD", "QPMD", "OTFLinUCB", "LinearThompson"]
ALL = np.ones(ARMS, dtype=bool)


def flickering(slots):
    """The best arm, 2, is there half the time, and the worst, 3, a fifth of it."""
    return np.random.default_rng(1).random((slots + 1, ARMS)) < [1, 1, 0.5, 0.2]


@pytest.mark.parametrize("name", names("arms", "either"))
def test_it_plays_only_what_is_available(name):
    learner, rng, waiting = begun(name), np.random.default_rng(0), []
    for t in range(1, 61):
        mask = (rng.random(ARMS) < 0.4) | (np.arange(ARMS) == t % ARMS)
        (arm,) = serve(learner, range(t, t + 1), waiting, lambda t, mask=mask: mask)
        assert mask[arm]
        if t % 10 == 0 and len(chances := learner.policy_among(mask)):
            assert chances.sum() == pytest.approx(1) and not chances[~mask].any()


@pytest.mark.parametrize(
    ("learner", "slots"),
    [(name, 6000) for name in LEARNING]
    + [(learners.DEXP3(delta2=0), 6000), (learners.CLW(window=3), 30_000)],
    ids=str,
)
def test_it_learns_the_best_available_arm(learner, slots):
    masks, late = flickering(slots), slice(-slots // 4, None)
    means = (1.0, 0.4, 0.0, 1.0)
    plays = serve(begun(learner, slots), range(1, slots + 1), [], masks.__getitem__, means)
    is_right, best_is_there = (plays == np.where(masks[1:, 2], 2, 1))[late], masks[late, 2]
    # Uniform play scores 0.32 and 0.47.
    assert is_right[best_is_there].mean() > 0.7 and is_right[~best_is_there].mean() > 0.7


@pytest.mark.parametrize("name", LEARNING)
def test_a_bad_arm_gains_nothing_by_a_long_absence(name):
    learner, waiting, means = begun(name, 3000), [], (0.9, 0.9, 0.4, 0.9)
    serve(learner, range(1, 2001), waiting, lambda t: ALL if t < 20 else np.arange(ARMS) < 3, means)
    # If it were charged nothing, it would take all of the next 1,600 slots.
    assert serve(learner, range(2001, 3001), waiting, lambda t: ALL, means).count(3) < 250


@pytest.mark.parametrize(
    "name", [*WEIGHTED, "DEXP3", "BOLD", "LinearThompson", "Uniform", "FixedAction"]
)
def test_policy_among_is_the_chance_of_the_decision_just_made(name):
    learner, mask = begun(name), np.array([True, False, True, True])
    serve(learner, range(1, 60), [], flickering(60).__getitem__)
    played, stated = [], []
    for seed in range(300):
        twin = copy.deepcopy(learner)
        inner = twin.pool[0].level.learner if name == "BOLD" else twin
        if name != "FixedAction":
            inner.rng.bit_generator.state = np.random.PCG64(seed).state
        played.append(np.eye(ARMS)[ask(twin, mask)])
        stated += [twin.policy_among(mask)] if seed < 10 else []
    assert np.allclose(stated, stated[0])
    error = np.sqrt(stated[0] * (1 - stated[0]) / 300)
    assert (abs(np.mean(played, axis=0) - stated[0]) <= 4 * error).all()


def test_a_loss_is_divided_by_its_chance_under_the_mask():
    learner = begun(learners.EXP3(eta=0.1))
    arm = learner.act_among([True, True, False, False])
    learner.observe(arm, 0.8, 1)
    estimate = 0.8 / (1 / 2 + 1 / 4)  # the second term is 1 / (2 sqrt(K t))
    assert learner.policy()[arm] / learner.policy()[1 - arm] == pytest.approx(
        np.exp(-estimate / 10)
    )


def test_an_absent_arm_is_charged_its_own_mean():
    absences = Absences(2)
    for t in (1, 2, 3):
        absences.note(np.array([True, True]), t)
    absences.estimated += [3.0, 0.5]
    absences.note(np.array([True, False]), 4)  # the pooled mean is 3.5 / 7
    assert absences.charge.tolist() == absences.revised_charge.tolist() == [0, (0.5 + 0.5) / 4]
    absences.estimated[1] += 5.5
    absences.note(np.array([True, True]), 5)  # now 9 / 9
    assert absences.revised_charge[1] == pytest.approx((6 + 1) / 5 - 0.25)
    assert not absences.charge.any()


def test_weights_that_are_0_on_every_available_arm():
    learner = begun(learners.EXP3(eta=1.0))
    learner.weights.add_to_all(np.array([0, 5000, 5001, 9000.0]))
    assert learner.policy().tolist() == [1, 0, 0, 0]
    expected = np.array([0, 1, np.exp(-1), 0]) / (1 + np.exp(-1))
    assert np.allclose(learner.policy_among(np.arange(ARMS) > 0), expected)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.floats(0, 1e5), min_size=ARMS, max_size=ARMS),
    st.lists(st.booleans(), min_size=ARMS, max_size=ARMS).filter(any),
    st.integers(1, 10**6),
    st.sampled_from([0, 10, 10**7]),
)
def test_the_leader_of_a_subset_against_a_root_finder(totals, mask, t, outstanding):
    learner = begun("ZimmertSeldin")
    learner.L[:], learner.t, learner.O_t = totals, t, outstanding
    learner._choose_p()
    h, c, L = np.sqrt(t), np.sqrt(outstanding / np.log(ARMS)), learner.L[mask]

    def chances(level):  # where the objective's slope, L - h / sqrt(p) + c ln p, is the same
        def slope(log_p, behind):
            return behind - h * np.exp(-log_p / 2) + c * log_p + level

        return np.exp([brentq(slope, -200, 50, behind, xtol=1e-13) for behind in L - L.min()])

    expected = chances(brentq(lambda level: chances(level).sum() - 1, h / 2, 3 * h + 2 * c))
    assert np.allclose(learner.policy_among(mask)[mask], expected, atol=1e-6)


def test_stand_ins_are_taken_out_of_a_sum():
    stand_ins, rng, means, found = StandIns(3), np.random.default_rng(0), [0.1, 0.3, 0.45], []
    for window in range(3000):
        held = window % 3
        plays = np.where(rng.random(7) < 0.4, held, rng.integers(3))
        for arm in plays:
            stand_ins.note(arm)
        loss = np.take(means, plays).mean() + rng.uniform(-0.05, 0.05)
        found.append(stand_ins.without_them(held, loss))
    assert agrees(np.reshape(found[1500:], (-1, 3)), means)


def test_a_wrapper_names_a_base_that_takes_no_mask():
    with pytest.raises(ValueError, match=r"BOLD wraps Spy\(\), which needs act_among"):
        begun(learners.BOLD(spy()[0])).act_among(ALL)


@sb.compilable
class Flickering(sb.nature.Nature):
    arms, regret_kind = ARMS, "dynamic"

    def start(self, horizon, rng):
        self.rng, self.masks = rng, flickering(horizon)

    def available_arms(self, t):
        return self.masks[t]

    def loss(self, t, arm):
        return float(self.rng.random() < 0.2 * (1 + arm))

    def gap(self, t, arm):
        return 0.2 * arm


@pytest.mark.parametrize(
    "learner",
    [
        learners.BOLD(learners.ZimmertSeldin()),
        learners.QPMD(learners.FixedShare()),
        learners.CLW(),
        learners.LinearThompson(),
    ],
    ids=repr,
)
def test_the_engines_agree(learner):
    plain, compiled = (
        trace(Flickering(), 2, learner, 400, engine=engine) for engine in ("simpy", "compiled")
    )
    assert np.array_equal(plain.action, compiled.action)
