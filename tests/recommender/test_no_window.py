"""Conversions with no attribution window."""

import numpy as np
import pytest
from scipy import stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from tests.helpers import agrees, random_table, spy, summary, trace


def test_successes_come_however_late_and_failures_are_lost():
    table = nature.Table(np.repeat([[0, 0.5, 1, 0, 1, 0, 0, 1]], 2, axis=0).T)
    learner, log = spy()
    row = summary(table, ch.Conversions(ch.Periodic([6, 0, np.inf, 1, 9])), learner)
    assert [(t, loss, origin) for t, _, loss, origin in log] == [(2, 0.5, 2), (7, 0, 1), (7, 0, 6)]
    assert (row.delivered, row.pending, row.lost, row.conversions_hidden) == (3, 1, 4, 0)


def test_tunings_are_told_of_successes_alone():
    class Asking(learners.Uniform):
        def start(self, problem, rng):
            super().start(problem, rng)
            self.facts = problem.total_delay, problem.max_delay, problem.max_outstanding
            self.delays = problem.delays

    table = nature.Table(np.repeat([[0, 1] * 50], 2, axis=0).T)
    told = sb.Experiment(table, ch.Conversions(4), {"it": Asking()}).started("it")
    assert told.facts == (48 * 4 + 3 + 1, 4, 2) and set(told.delays) == {4}
    told = sb.Experiment(table, ch.Conversions(stats.geom(0.001)), {"it": Asking()}).started("it")
    assert agrees(told.delays, 1000)


@pytest.mark.parametrize(
    ("channel", "same"),
    [
        (ch.Conversions([1, 7, 3]), ch.ByLoss([ch.PerArm([1, 7, 3]), np.inf])),
        (
            ch.Series(ch.Conversions(2), ch.Batched(9)),
            ch.ByLoss([ch.Series(2, ch.Batched(9)), np.inf]),
        ),
        (ch.Series(3, ch.Conversions(2)), ch.Conversions(5)),
        (ch.Conversions(ch.Conversions(2), 6), ch.Conversions(2, 6)),
        (ch.Conversions(ch.Withholder(0)), ch.Conversions(0)),
    ],
    ids=repr,
)
def test_it_combines_with_other_channels(channel, same):
    world = nature.Table(random_table(200).losses.round())
    one, other = (trace(world, each, learners.RoundRobin()) for each in (channel, same))
    np.testing.assert_array_equal(one.delay, other.delay)


def test_both_engines_agree_in_physical_time_and_no_window_is_blamed():
    channel = ch.Lossy(0.5, ch.Conversions(ch.Distribution(stats.expon(scale=3), "s")))
    lineup = {"it": learners.SilentThompson()}
    experiment = sb.Experiment(nature.Bernoulli([0.7, 0.9]), channel, lineup, 500, slot="100ms")
    plain, compiled = (experiment.run(2, engine=engine) for engine in ("simpy", "compiled"))
    assert plain.runs().equals(compiled.runs()) and not plain.findings
