"""The learners for late successes, each against its rule written out plainly."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from simband.learners import klucb
from tests.helpers import arrivals, random_table, started, summary, trace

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


class Asking(learners.RoundRobin):
    def start(self, problem, rng):
        self.delays = problem.delays


def poisson_index(conversions, exposure, level):
    if conversions >= exposure:
        return 1.0

    def excess(q):
        return exposure * special.kl_div(conversions / exposure, q) - level

    return 1.0 if excess(1) <= 0 else optimize.brentq(excess, conversions / exposure, 1, xtol=1e-15)


@pytest.mark.parametrize("delays", [[0], [3, 20, 50, np.inf]])
def test_delayed_klucb_plays_the_largest_index_and_then_the_least_played(delays):
    traced = trace(COINS, ch.Conversions(ch.Periodic(delays)), learners.DelayedKLUCB(), 600)
    experiment = sb.Experiment(COINS, ch.Conversions(ch.Periodic(delays)), {"it": Asking()}, 600)
    cdf = stats.ecdf(experiment.started("it").delays.clip(max=1e9)).cdf.evaluate
    for t, arm, plays, _, wins in decisions(traced, 4):
        exposure = np.bincount(traced.action[: t - 1], cdf(t - 1 - np.arange(1, t)), minlength=4)
        index = np.array([poisson_index(wins[k], exposure[k], 1.1 * math.log(t)) for k in range(4)])
        assert index[arm] == pytest.approx(index.max(), abs=1e-9)
        assert index[arm] < 1 or plays[arm] == plays[index == 1].min()
    assert index.max() < 1


def test_delayed_klucb_beats_delayed_ucb_at_low_rates():
    """The comparison that their paper makes."""
    world, channel = nature.Bernoulli([0.9, 0.95, 0.97]), ch.Conversions(stats.geom(1 / 500), 1000)
    kl, plain = (
        summary(world, channel, kind(), 10_000, runs=20)
        for kind in (learners.DelayedKLUCB, learners.DelayedUCB)
    )
    assert kl.ci_high < 0.7 * plain.ci_low


@pytest.mark.parametrize("alpha", [0.2, 3])
def test_patient_bandits_plays_the_largest_index(alpha):
    traced = trace(COINS, ch.Conversions([0, 90, 4, 9]), learners.PatientBandits(alpha), 600)
    assert traced.action[:4].tolist() == [0, 1, 2, 3]
    for t, arm, n, _, wins in decisions(traced, 4):
        if t > 4:
            index = wins / n + np.sqrt(2 * math.log(8 * 600**3) / n) + 2 * n ** -min(alpha, 0.5)
            assert index[arm] == pytest.approx(index.max(), abs=1e-12)


def test_opse_with_no_delay_is_successive_elimination():
    world = nature.Bernoulli([0.9, 0.1, 0.6])
    one, other = (
        trace(world, 0, kind(), 2000).action
        for kind in (learners.OPSE, learners.SuccessiveElimination)
    )
    assert one.tolist() == other.tolist() and set(one[-100:]) == {1}


def test_opse_waits_until_what_is_missing_cannot_matter():
    # After n sweeps, 20 losses of each arm are missing. The intervals are [0, 20 / n] and
    # [1 - 20 / n, 1], and each is widened by the radius.
    traced = trace(nature.Table([[0, 1]] * 1000), 40, learners.OPSE())
    parted = (n for n in range(1, 500) if 1 - 40 / n > 2 * math.sqrt(2 * math.log(1000) / n))
    assert traced.action.sum() == next(parted)


def fit_play_by_play(elapsed, converted, waited):
    """An arm's exposure, from ten steps of EM over its single plays."""
    weights, exposure = converted.astype(float), len(elapsed)
    for _ in range(10):
        hazard = converted.sum() / (weights * np.where(converted, waited, elapsed)).sum()
        rate, unheard = min(converted.sum() / exposure, 1), (1 - hazard) ** elapsed
        weights = np.where(converted, 1, rate * unheard / (1 - rate + rate * unheard))
        exposure = (1 - unheard).sum()
    return exposure


@pytest.mark.parametrize(
    ("batch", "mean_delay", "slots", "error"),
    [(1, 4, 60, 1e-5), (1, 150, 700, 1e-3), (None, 1000, 6000, 1e-3)],
)
def test_the_delay_correction_is_em_over_single_plays(batch, mean_delay, slots, error):
    learner, rng = started(learners.DelayCorrectedThompson(batch), 2), np.random.default_rng(1)
    arms, due = np.zeros(2 * slots, dtype=int), np.full(2 * slots, np.inf)
    t = 0
    while t < slots or t != learner.next_fit:
        t += 1
        arms[t] = learner.act_among(np.arange(2) == (t % 50 < 20))
        if rng.random() < 0.4:
            due[t] = t + rng.geometric(1 / mean_delay / (1 + arms[t])) - 1
        for origin in np.flatnonzero(due == t):
            learner.observe(arms[origin], 0.0, origin)
    learner.act()
    for arm in range(2):
        made = 1 + np.flatnonzero(arms[1 : t + 1] == arm)
        exposure = fit_play_by_play(t + 1 - made, due[made] <= t, due[made] + 1 - made)
        assert learner.exposure[arm] == pytest.approx(exposure, rel=error)
        assert exposure < (1 - 10 * error) * len(made)  # so there was something to correct


def test_with_no_delay_the_correction_leaves_plain_thompson_sampling():
    corrected, plain = (
        trace(COINS, ch.Conversions(0), learner, 500).action
        for learner in (learners.DelayCorrectedThompson(batch=1), learners.SilentThompson())
    )
    assert corrected.tolist() == plain.tolist()


def test_the_correction_finds_a_better_arm_that_converts_slowly_and_drops_a_barren_one():
    world = nature.Bernoulli([0.9, 0.8, 1])
    channel = ch.Conversions([stats.geom(1 / 10), stats.geom(1 / 2000), 0])
    corrected, silent = (
        summary(world, channel, kind(), 10_000, runs=20)
        for kind in (learners.DelayCorrectedThompson, learners.SilentThompson)
    )
    assert corrected.ci_high < silent.ci_low


def test_an_origin_that_was_never_played_is_refused():
    with pytest.raises(ValueError, match="origin"):
        started(learners.DelayCorrectedThompson(), 2).observe(0, 0.0, 1)


SERVERS = [
    getattr(learners, name)()
    for name in (
        *("UCB1", "KLUCB", "EpsilonGreedy", "SuccessiveElimination", "OPSE", "PatientBandits"),
        *("DelayedUCB", "DelayedKLUCB", "Thompson", "SilentThompson", "DelayCorrectedThompson"),
    )
]


@pytest.mark.parametrize("learner", SERVERS, ids=repr)
def test_a_subset_is_served_and_its_best_arm_found(learner):
    def serve(offer):
        started(learner, 4, horizon=3000, delays=[0])
        for t in range(1, 3001):
            arm = learner.act_among(offer(t)) if offer else learner.act()
            origin = [t] * (learner.sees == "known delay")
            learner.observe(arm, [0.9, 0.0, 0.4, 1.0][arm], *origin)
            yield arm

    assert list(serve(None)) == list(serve(lambda t: np.ones(4, dtype=bool)))
    arms = np.array(list(serve(lambda t: np.arange(4) != (1 if t % 3 else 3))))
    without_the_best = np.arange(1, 3001) % 3 > 0
    assert 1 not in arms[without_the_best] and 3 not in arms[~without_the_best]
    assert np.mean(arms[without_the_best][-500:] == 2) > 0.7
    assert np.mean(arms[~without_the_best][-250:] == 1) > 0.7
    for wrong in ([False] * 4, [True] * 3):
        with pytest.raises(ValueError, match="available"):
            learner.act_among(wrong)
