"""check_learner finds the faults that users make."""

import numpy as np
import pytest

import simband as sb
from tests.engine.compiled.test_own_parts import Greedy


class Unseeded(Greedy):
    def act(self):
        return np.random.default_rng().integers(3)


class Unnormalised(Greedy):
    def policy(self):
        return np.ones(3)


class Contrary(Greedy):
    def observe(self, arm, loss):
        self.totals[arm] -= loss * (arm != 1)


class Unpicklable(Greedy):
    def start(self, problem, rng):
        super().start(problem, rng)
        self.slots = (t for t in range(9))


@pytest.mark.parametrize(
    ("learner", "complaint"),
    [
        (Unseeded(), "same seed"),
        (Unnormalised(), r"probabilities are \[1. 1. 1.\]"),
        (Contrary(), "beats uniform play"),
        (Unpicklable(), "pickled copy"),
        (Greedy, r"add \(\) after the class"),
    ],
)
def test_check_learner_finds_faults(learner, complaint):
    with pytest.raises(ValueError, match=complaint):
        sb.check_learner(learner)
