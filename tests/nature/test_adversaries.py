"""Natures that are built to be hard."""

import simband as sb
from simband import learners, nature
from tests.helpers import summary, trace


def test_the_punisher_follows_the_favourite():
    class Scripted(sb.Learner):
        def start(self, problem, rng):
            self.script = iter([1, 1, 0, 0, 0, 1, 1, 1])

        def act(self):
            return next(self.script)

        def observe(self, arm, loss):
            pass

    world = nature.Punisher([0, 0], penalty=1, memory=3)
    assert trace(world, 0, Scripted(), 8).loss.tolist() == [0, 1, 0, 0, 1, 0, 0, 1]


def test_policy_regret_reruns_each_policy():
    # A fixed arm is punished from slot 2. Round-robin never replays the last arm.
    world = nature.Punisher([0, 0], penalty=1, memory=1)
    row = summary(world, 3, learners.FixedAction(0), 50)
    assert (row.regret, row.regret_kind) == (49, "policy")
    assert summary(world, 3, learners.RoundRobin(), 50).regret == 0


def test_switching_and_swinging():
    first = learners.FixedAction(0)
    assert trace(nature.Switching([0, 1, 1], [2, 3, 4]), 0, first, 6).loss.tolist() == [
        0,
        0,
        1,
        1,
        0,
        0,
    ]
    swinging = nature.Swinging([0, 0], swing=1, first=1, growth=2)
    assert trace(swinging, 0, first, 8).loss.tolist() == [0, 1, 1, 0, 0, 0, 0, 1]
    row = summary(nature.Swinging([0.25, 0], swing=0.5), 0, first, 1000)
    assert (row.regret, row.regret_kind) == (250, "pseudo")
