"""Refreshed weights, and the engine that simulates them as counts."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import simband as sb
from simband import channels, learners, nature
from tests.helpers import agrees

COINS = nature.Bernoulli([0.8, 0.7, 0.75])
RHYTHM = sb.Poisson("40/h", daily=0.9)


class Recorder(sb.Learner):
    """Plays fixed weights, and measures what it has been told by each refresh."""

    def __init__(self, weights=(0.5, 0.2, 0.3)):
        self.weights = np.array(weights)

    def start(self, problem, rng):
        self.plays, self.heard, self.told = np.zeros(3), np.zeros((3, 2)), []

    def act(self):
        raise AssertionError("the engine draws from the weights")

    def played(self, arm, count):
        self.plays[arm] += count

    def observe(self, arm, loss, count=1):
        self.heard[arm, int(loss)] += count

    def refresh(self):
        self.told.append([*self.plays, *self.heard.ravel()])

    def policy(self):
        return self.weights

    def measures(self):
        return {"seen": np.array(self.told[:6])}


def hours(median):
    return channels.Distribution(stats.lognorm(1.2, scale=median), "h")


def both(experiment, runs, engine="compiled"):
    counted, slow = experiment.run(runs, engine="counts"), experiment.run(runs, 1, engine)
    assert set(counted.summary().engine) == {"counts"} and set(slow.summary().engine) == {engine}
    return counted, slow


WORLDS = {
    "delays by arm": (channels.PerArm([hours(1), hours(20), "7h"]), sb.Poisson("40/h"), "6h"),
    "windows": (channels.Conversions([hours(2), hours(9), hours(30)], "20h"), "90s", "6h"),
    "lost feedback": (channels.Lossy(0.3, channels.Series(hours(2), hours(3))), "90s", "5h"),
    "a daily rhythm": (channels.Conversions(hours(4)), RHYTHM, "9h"),
    "empty nights": (channels.Conversions("7h", "1d"), sb.Poisson("40/h", [1, 5, 0, 0]), "6h"),
    "whole slots": (channels.ByLoss([stats.geom(0.01), 150]), None, 150),
}


@pytest.mark.parametrize("name", WORLDS)
def test_counts_agree_with_decisions_in_distribution(name):
    channel, slot, update = WORLDS[name]
    lineup = {"Auto": learners.Auto(), "silent": learners.SilentThompson()}
    experiment = sb.Experiment(COINS, channel, lineup, 3000, slot=slot, update=update)
    counted, slow = both(experiment, 400)
    for learner in lineup:
        ours, theirs = counted.runs().loc[learner], slow.runs().loc[learner]
        assert list(ours.columns) == list(theirs.columns)
        assert agrees(ours - theirs, 0)
        for measure in ("regret", "delivered", "total_delay"):
            assert stats.ks_2samp(ours[measure], theirs[measure], method="asymp").pvalue > 1e-4


@pytest.mark.parametrize("name", ["windows", "a daily rhythm", "empty nights"])
def test_a_learner_is_told_the_same_at_each_refresh_as_on_simpy(name):
    channel, slot, update = WORLDS[name]
    experiment = sb.Experiment(COINS, channel, {"it": Recorder()}, 2500, slot=slot, update=update)
    counted, slow = (each.records["it"].series["seen"] for each in both(experiment, 60, "simpy"))
    assert agrees(counted - slow, 0)


def test_arrivals_follow_the_closed_form_at_huge_traffic():
    """With exponential delays, a share 1 - (1 - e^-x) / x of a period's news comes within it."""
    channel = channels.Conversions(channels.Distribution(stats.expon(scale=2), "h"))
    experiment = sb.Experiment(
        COINS, channel, {"it": Recorder()}, "6h", slot=sb.Poisson("1e6/s"), update="1h"
    )
    result = experiment.run(3)
    told = result.records["it"].series["seen"].mean(axis=0)
    x = np.arange(1, 6) / 2
    successes = 3.6e9 * 0.5 * 0.2 * np.arange(1, 6) * (1 + np.expm1(-x) / x)
    assert told[1:, 3] == pytest.approx(successes, rel=3e-4) and not told[:, 4::2].any()
    row = result.summary().loc["it"]
    assert row.regret == pytest.approx(2.16e10 * (0.5 * 0.1 + 0.3 * 0.05), rel=1e-4)
    assert row.total_delay > 2**63 and row.delivered + row.pending + row.lost == 2.16e10


def test_plays_and_arrivals_vary_together_as_a_multinomial():
    """Successes heard, given the plays, are binomial; drawn apart, they would vary more."""
    coins = nature.Bernoulli([0.1, 0.1, 0.1])
    channel = channels.Resampled([0, math.inf], weights=[9, 1])
    experiment = sb.Experiment(coins, channel, {"it": Recorder()}, 6 * 10**7, update=10**7)
    told = experiment.run(500).records["it"].series["seen"][:, 1]
    plays, successes = told[:, 0], told[:, 3]
    chance = round(0.9 * 2**17) / 2**17 * 0.9
    scores = (successes - chance * plays) / np.sqrt(plays * chance * (1 - chance))
    assert stats.kstest(scores, "norm").pvalue > 0.001
    assert stats.kstest((plays - 5e6) / math.sqrt(2.5e6), "norm").pvalue > 0.001


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 4), st.integers(0, 2))
def test_a_fixed_arm_and_delay_give_the_same_books_on_every_engine(horizon, update, lag, arm):
    delay = lag * update
    phases = [nature.Bernoulli([0, 1, 1]), nature.Bernoulli([1, 0, 1])]
    lineup = {"it": learners.FixedAction(arm)}
    experiment = sb.Experiment(
        nature.Piecewise(phases, [3 * update]), delay, lineup, horizon, update=update
    )
    counted, slow = both(experiment, 1, "simpy")
    assert counted.runs().equals(slow.runs())
    assert np.array_equal(counted.records["it"].curves, slow.records["it"].curves)


@pytest.mark.parametrize("learner", [learners.Auto(), learners.Thompson(), learners.EXP3()])
def test_weights_stand_still_between_refreshes(learner):
    experiment = sb.Experiment(COINS, 3, {"it": learner}, 200, update=50)
    plain, compiled = (experiment.trace("it", engine=each) for each in ("simpy", "compiled"))
    assert np.array_equal(plain.action, compiled.action)
    assert plain.delay[[0, 46, 47, 50]].tolist() == [49, 3, 52, 49]
    moves = np.flatnonzero(abs(np.diff(plain.policy, axis=0)).max(axis=1) > 1e-12)
    assert moves.tolist() == [49, 99, 149]


@pytest.mark.parametrize("learner", [learners.Auto(), learners.DEXP3()])
def test_an_undelayed_twin_is_still_refreshed_and_differs_only_by_the_delay(learner):
    lineup = {"it": learner, "twin": sb.Undelayed("it")}
    result = sb.Experiment(COINS, 0, lineup, 10**6, update=10**4).run(4)
    assert result.compare("twin").difference["it"] == 0
    assert result.summary().regret["twin"] > 0.9 * 10**4 * 0.05


def test_numbers_do_not_depend_on_the_runs_the_workers_or_the_other_learners():
    lineup = {"Auto": learners.Auto(), "Thompson": learners.Thompson()}
    how = {"slot": RHYTHM, "update": "6h"}
    many = sb.Experiment(COINS, hours(5), lineup, "12d", **how).run(6, workers=2)
    few = sb.Experiment(COINS, hours(5), {"Auto": learners.Auto()}, "12d", **how).run(2)
    assert few.runs().loc["Auto"].equals(many.runs().loc["Auto"][:2])
    assert (few.settings["horizon"], few.settings["update"]) == (12 * 24 * 40, "6 h")


class Cooling(sb.Learner):
    def start(self, problem, rng):
        self.rng, self.t = rng, 0

    def act(self):
        self.t += 1
        return sb.draw(self.policy(), self.rng)

    def observe(self, arm, loss):
        pass

    def policy(self):
        return np.array([1, 1, self.t]) / (2 + self.t)


class Steady(Cooling):
    def policy(self):
        return np.array([0.2, 0.3, 0.5])


class Bursty(channels.Resampled):
    def delays(self, count, rng):
        return np.repeat(super().delays(count, rng), 10)[:count]


class Stubborn(learners.Thompson):
    def act(self):
        return 0


@pytest.mark.parametrize(
    ("world", "channel", "learner", "cause"),
    [
        (COINS, 0, Steady(), r"no method played"),
        (COINS, 0, Stubborn(), r"no method played"),
        (COINS, channels.Periodic([1, 2]), learners.Auto(), "depend on their order"),
        (COINS, Bursty([1, 2]), learners.Auto(), "depend on their order"),
        (COINS, channels.Batched(7), learners.Auto(), "when the message was sent"),
        (nature.Gaussian([0.2, 0.5, 0.6]), 0, learners.Auto(), "Bernoulli arms"),
        (nature.Piecewise([COINS, COINS], [15]), 0, learners.Auto(), "change between two"),
    ],
)
def test_what_cannot_be_counted_runs_decision_by_decision(world, channel, learner, cause):
    experiment = sb.Experiment(world, channel, {"it": learner}, 100, update=10)
    assert experiment.run(1).summary().engine["it"] == "simpy"
    with pytest.raises(ValueError, match=cause):
        experiment.run(1, engine="counts")
    with pytest.raises(ValueError, match=f"must be simulated as counts.*{cause}"):
        sb.Experiment(world, channel, {"it": learner}, 2 * 10**9, update=10**8).run(1)


@pytest.mark.parametrize(
    ("learner", "how", "cause"),
    [
        (learners.UCB1(), {"update": 10}, "no policy"),
        (learners.CLW(), {"update": 10}, "hears only sums"),
        (Cooling(), {"update": 10}, "moves between refreshes"),
        (Recorder([0.5, 0.2, 0.2]), {"update": 10}, "not 3 chances that sum to 1"),
        (Recorder([1.5, -0.5, 0]), {"update": 10}, "not 3 chances that sum to 1"),
        (learners.Auto(), {"update": "1h"}, "physical time"),
        (learners.Auto(), {"update": 5, "slot": RHYTHM}, "counts slots"),
        (learners.Auto(), {"update": 0}, "at least 1"),
    ],
)
def test_what_cannot_be_refreshed_is_refused(learner, how, cause):
    with pytest.raises(ValueError, match=cause):
        sb.Experiment(COINS, 0, {"it": learner}, 100, **how).run(1)


def test_a_rhythm_can_be_given_hour_by_hour():
    clock = sb.Poisson("1/s", daily=[3, 0, 1, 0])
    times = clock.drawn_ticks(864_000, np.random.default_rng(0), clock.slot).cumsum() / 1e9
    shares = np.bincount((times % 86_400 // 21_600).astype(int), minlength=4) / len(times)
    assert shares == pytest.approx([0.75, 0, 0.25, 0], abs=0.003)
    assert clock.expected_before(30 * 3600 * 10**9) == pytest.approx(86_400 * 1.75)
