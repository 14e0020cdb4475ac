"""Bad input is refused with its cause."""

import numpy as np
import pytest
from scipy import stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from tests.helpers import quadratics, random_table, trace

TABLE = random_table(10)
DEXP3 = {"DEXP3": learners.DEXP3()}
COINS = nature.Bernoulli([0.5, 0.5])


def playing(action, kind="arms", offsets=None):
    class Mine(sb.Learner):
        chooses = kind

        def act(self):
            return action

        def observe(self, *feedback):
            pass

        def probes(self):
            return super().probes() if offsets is None else np.array(offsets)

    return Mine()


def function(f, **more):
    return nature.Function(f, sb.Ball(2), **more)


CASES = {
    "position 1 is nan": lambda: ch.Replay([3, np.nan, 2]),
    "position 1 is -2": lambda: ch.Periodic([1, -2]),
    "is 1.5, but must be a whole number of slots": lambda: ch.Fixed(1.5),
    "must be a list of numbers": lambda: ch.Periodic([]),
    "time with its unit.*'3'": lambda: ch.Fixed("3"),
    "time with its unit.*'1,5s'": lambda: ch.Fixed("1,5s"),
    "time with its unit.*'-5ms'": lambda: ch.Fixed("-5ms"),
    "'m' is not a unit": lambda: ch.Fixed("5m"),
    r"norm\(5\) can draw negative": lambda: ch.Distribution(stats.norm(5)),
    "with its parameters set": lambda: ch.Distribution(stats.gamma),
    "loss rate must be a number from 0 to 1": lambda: ch.Lossy(20),
    "2 channels need 1 rising thresholds": lambda: ch.ByLoss([1, 2], [0.2, 0.4]),
    "a list, in order": lambda: ch.PerArm({0: 50, 1: 50}),
    "go back.*position 2": lambda: sb.Timestamps([0, 2, 1], unit="s"),
    "need a unit": lambda: sb.Timestamps([0, 1]),
    "rate such as": lambda: sb.Poisson(20),
    r"losses\[1, 0\] is nan": lambda: nature.Table([[0, 1], [np.nan, 0]]),
    r"losses\[0, 1\] is 1.5.*range \[0, 1\]": lambda: nature.Table([[0, 1.5]]),
    "rows of one length": lambda: nature.Table([[0, 1], [0]]),
    r"means\[1\] is -0.1": lambda: nature.Bernoulli([0.5, -0.1]),
    "sd must be one positive": lambda: nature.Gaussian([0.5, 0.5], sd=0),
    "rising changes": lambda: nature.Piecewise([COINS] * 3, [9, 4]),
    "labels must be": lambda: nature.Logistic(np.ones((2, 1)), [1, 2], sb.Ball(1)),
    "shape is": lambda: nature.LeastSquares(np.ones((2, 3)), [1, 2], sb.Ball(2)),
    "low must be below high": lambda: sb.Box([0, 1], [1, 1]),
    "eta must be a positive number": lambda: learners.DEXP3(eta=-1),
    "tuning must be one of": lambda: learners.DEXP3(tuning="paper"),
    "horizon is 11, but nature has losses for 10": lambda: sb.Experiment(TABLE, 0, DEXP3, 11),
    "give a horizon": lambda: sb.Experiment(COINS, 0, DEXP3),
    "horizon must be a whole number": lambda: sb.Experiment(COINS, 0, DEXP3, 2.5),
    "horizon must be at most": lambda: sb.Experiment(COINS, 0, DEXP3, 10**12),
    "Replay has 2 delays": lambda: sb.Experiment(TABLE, ch.Replay([1, 2]), DEXP3),
    "PerArm has 2 channels": lambda: sb.Experiment(TABLE, ch.PerArm([1, 2]), DEXP3),
    "slot='10ms'": lambda: sb.Experiment(TABLE, ch.Fixed("5ms"), DEXP3),
    "no fixed interval": lambda: sb.Experiment(TABLE, 3, DEXP3, slot=sb.Poisson("1/s")),
    "73 years": lambda: sb.Experiment(COINS, 0, DEXP3, 10**5, slot="1d"),
    "chooses points, but Table offers arms": lambda: trace(TABLE, 0, learners.DBGD()),
    "chooses arms, but Quadratic offers points": lambda: trace(quadratics(5), 0, learners.EXP3()),
    "needs gradients": lambda: trace(function(lambda t, x: 0), 0, learners.OGD(), 5),
    "it: delta = 2 must be below": lambda: trace(quadratics(5), 0, learners.DBGD(delta=2)),
    "the arm must be at most 2": lambda: trace(TABLE, 0, learners.FixedAction(3)),
    "the original of it must be one of": lambda: trace(TABLE, 0, sb.Undelayed("nobody")),
    "seed must be at least 0": lambda: trace(TABLE, 0, learners.EXP3(), seed=-1),
    "engine must be one of": lambda: trace(TABLE, 0, learners.EXP3(), engine="fast"),
    "runs must be at least 1": lambda: sb.Experiment(TABLE, 0, DEXP3).run(0),
    "trace a shorter horizon": lambda: trace(COINS, 0, learners.EXP3(), 10**9),
    "in slot 1 the learner played -1": lambda: trace(TABLE, 0, playing(-1)),
    "in slot 1 the learner played 0.5": lambda: trace(TABLE, 0, playing(0.5)),
    "in slot 1 the learner played None": lambda: trace(TABLE, 0, playing(None)),
    "2 numbers inside the domain": lambda: trace(quadratics(5), 0, playing([1, 1], "points")),
    "not an array of 2": lambda: trace(quadratics(5), 0, playing([np.nan, 0], "points")),
    "an array of 2 numbers": lambda: trace(quadratics(5), 0, playing([0], "points")),
    "probes": lambda: trace(quadratics(5), 0, playing([1, 0], "points", [[0.1, 0]])),
    "gave the loss nan": lambda: trace(function(lambda t, x: np.nan), 0, learners.DBGD(), 5),
    r"loss 3.0.*\[0, 2\]": lambda: trace(
        function(lambda t, x: t, loss_range=(0, 2)), 0, learners.DBGD(), 5
    ),
    "must be one number": lambda: trace(function(lambda t, x: x), 0, learners.DBGD(), 5),
}


@pytest.mark.parametrize("cause", CASES)
def test_refused(cause):
    with pytest.raises(ValueError, match=cause):
        CASES[cause]()
