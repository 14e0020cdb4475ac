import numpy as np
import pytest
from scipy import stats

from simband import learners, nature
from tests.helpers import agrees, started, trace
from tests.learners.test_refreshes import refreshed, tell


@pytest.mark.parametrize("length", [None, 60])
def test_an_even_split_and_then_the_leader_for_ever(length):
    losses = np.array([[1, 0, 1]] * 60 + [[0, 1, 0]] * 540)
    traced = trace(nature.Table(losses), 2, learners.ABTest(length))
    assert traced.policy[:60] == pytest.approx(np.full((60, 3), 1 / 3))
    assert (traced.action[60:] == 1).all() and (traced.policy[60:, 1] == 1).all()


@pytest.mark.parametrize(("silence_is_failure", "leader"), [(True, 0), (False, 1)])
def test_what_silence_counts_for(silence_is_failure, leader):
    learner = refreshed(learners.ABTest(300, silence_is_failure))
    tell(learner, [(100, 30, 70), (100, 10, 10), (100, 0, 0)])
    assert learner.policy()[leader] == 1
    assert learner.act_among(np.arange(3) != leader) == 1 - leader


def test_it_picks_the_better_arm_as_often_as_two_binomials_say():
    world, picks, wins = np.random.default_rng(0), [], np.arange(6)
    for seed in range(1500):
        learner = refreshed(learners.ABTest(10), 2, seed)
        tell(learner, [(5, world.binomial(5, rate), 0) for rate in (0.1, 0.2)])
        picks.append(learner.policy()[1])
    worse, better = stats.binom(5, 0.1), stats.binom(5, 0.2)
    assert agrees(picks, better.pmf(wins) @ (worse.cdf(wins) - worse.pmf(wins) / 2))


@pytest.mark.parametrize(("length", "periods"), [(1, 1), (2351, 24), (2449, 24), (2451, 25)])
def test_it_ends_at_the_nearest_refresh(length, periods):
    learner = refreshed(learners.ABTest(length), 2)
    for _ in range(periods):
        assert learner.policy().tolist() == [0.5, 0.5]
        tell(learner, [(50, 1, 0), (50, 2, 0)])
    assert learner.policy().tolist() == [0, 1]


def test_bad_settings():
    with pytest.raises(ValueError, match="length"):
        learners.ABTest(0)
    with pytest.raises(ValueError, match="True or False"):
        learners.ABTest(5, "no")
    with pytest.raises(ValueError, match="horizon"):
        started(learners.ABTest(), 2)
