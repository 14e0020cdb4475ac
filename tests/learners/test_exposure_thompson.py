import numpy as np
import pytest
from scipy import stats

from simband import learners
from simband.recommender.log.laws import DelayLaw
from tests.helpers import started


def test_exposure_is_the_plays_weighted_by_what_would_be_heard():
    heard = [[0.5, 0.75, 0.875], [0.0, 1.0]]
    learner, exposures = started(learners.ExposureThompson(heard), 2), []
    for plays in ([8, 4], [16, 0], [0, 2], [0, 0]):
        for arm, count in enumerate(plays):
            if count:
                learner.played(arm, count)
        learner.refresh()
        exposures.append(learner.exposure.tolist())
    assert exposures == [[4, 0], [6 + 8, 4], [7 + 12, 4], [7 + 14, 6]]


def test_its_policy_is_that_of_the_beta_posteriors():
    learner = started(learners.ExposureThompson([[1], [0.5]]), 2)
    for arm in range(2):
        learner.played(arm, 1000)
        learner.observe(arm, 0.0, 20)
    learner.refresh()
    second = stats.beta(21, 481).expect(stats.beta(21, 981).cdf, lb=0, ub=0.2)
    assert learner.policy()[1] == pytest.approx(second, abs=1e-6)


@pytest.mark.parametrize(
    ("heard", "cause"),
    [([0.5, 0.4], "must not fall"), ([2], "range"), (0.5, "a list"), ([[1], [1], [1]], "3 rows")],
)
def test_bad_shares_are_refused(heard, cause):
    with pytest.raises(ValueError, match=cause):
        started(learners.ExposureThompson(heard), 2)


def test_a_law_gives_the_share_heard_by_each_refresh():
    law = DelayLaw(np.array([15.0, 90.0, 500.0]), np.array([0.4, 0.4, 0.2]))
    assert law.heard(60, periods=9, window=100) == pytest.approx([0.3, 0.6, 0.8])
    assert law.heard(60, periods=2) == pytest.approx([0.3, 0.6])
