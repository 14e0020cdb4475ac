"""The timing rule, on cases worked out on paper."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import simpy
from scipy import stats

import simband as sb
from simband import channels as ch
from simband import learners, nature
from tests.helpers import PAPER_DELAYS, agrees, flat_table, spy, summary, trace

INF = np.inf


@pytest.fixture(params=["simpy", "compiled"])
def delays(request):
    def run(channel, slots=12, **how):
        traced = trace(flat_table(slots), channel, learners.Uniform(), engine=request.param, **how)
        return traced.delay.tolist()

    return run


def test_three_losses_land_together_before_decision_four():
    learner, log = spy()
    trace(flat_table(4), ch.Replay([2, 1, 0, 0]), learner)
    assert [(t, origin) for t, _, _, origin in log] == [(3, 1), (3, 2), (3, 3), (4, 4)]


@pytest.mark.parametrize("engine", ["simpy", "compiled"])
def test_feedback_due_at_the_last_slot_is_delivered(engine):
    row = summary(flat_table(5), ch.Fixed(2), learners.Uniform(), engine=engine)
    assert (row.delivered, row.pending, row.lost, row.total_delay) == (3, 2, 0, 7)


@pytest.mark.parametrize(("slots", "total"), [(2000, 2569), (24983, 32119), (308, 394)])
def test_the_papers_total_delays(slots, total):
    row = summary(flat_table(slots), ch.Periodic(PAPER_DELAYS), learners.DEXP3(tuning="theorem"))
    assert row.total_delay == total
    assert row.told == f"horizon={slots}, total_delay={total}, max_delay=3"


@pytest.mark.parametrize(
    ("slot", "latency", "delay"),
    [
        ("0.01s", "0.07s", 6),
        ("10ms", "70 MS", 6),
        (timedelta(seconds=0.01), pd.Timedelta("70ms"), 6),
        ("10ms", np.timedelta64(70, "ms"), 6),
        ("10ms", "10ms", 0),
        ("10ms", "10000001ns", 1),
        ("10ms", "0ms", 0),
    ],
)
def test_latency_in_any_unit(delays, slot, latency, delay):
    assert delays(ch.Fixed(latency), slot=slot) == [delay] * (12 - delay) + [INF] * delay


def test_numbers_of_a_unit_do_not_depend_on_rounding(delays):
    assert delays(ch.Periodic([0.07], unit="s"), slot="0.01s")[0] == 6


def test_arrivals_within_a_slot_come_in_order_of_time():
    learner, log = spy()
    trace(flat_table(3), ch.Replay([29, 12, 2], unit="ms"), learner, slot="10ms")
    assert [origin for *_, origin in log] == [2, 3, 1]


def test_stages_add_up(delays):
    assert delays(ch.Series(2, 0, 3))[0] == 5
    assert delays(ch.Series("4ms", "6ms"), slot="10ms")[0] == 0
    assert delays(ch.Series("6ms", "6ms"), slot="10ms")[0] == 1
    assert delays(ch.Series(2, "10ms"), slot="10ms")[0] == 2


def test_batched_reports(delays):
    assert delays(ch.Batched(3), 7) == [2, 1, 0, 2, 1, 0, INF]
    assert delays(ch.Batched("30ms"), 7, slot="10ms") == [2, 1, 0, 2, 1, 0, INF]
    assert delays(ch.Series(1, ch.Batched(3)), 6) == [2, 1, 3, 2, 1, INF]
    assert delays(ch.Series(ch.Batched(3), 1), 7) == [3, 2, 1, 3, 2, 1, INF]


def test_logged_decision_times(delays):
    # A decision at the very instant of arrival sees the feedback.
    seconds = [0, 1, 2, 2, 10, 11]
    dates = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(seconds, unit="s")
    for clock in (sb.Timestamps(seconds, unit="s"), sb.Timestamps(dates)):
        assert delays(ch.Fixed("2s"), 6, slot=clock) == [1, 2, 1, 0, 1, 0]
        assert delays(ch.Fixed(0), 6, slot=clock) == [0] * 6


def test_poisson_decisions_make_a_fixed_latency_a_poisson_delay(delays):
    apart = np.array(delays(ch.Fixed("250ms"), 20_000, slot=sb.Poisson("20/s")))[:-100:25]
    assert agrees(apart, 5) and agrees((apart - 5) ** 2, 5)


def test_a_continuous_draw_is_a_latency(delays):
    drawn = np.array(delays(ch.Distribution(stats.expon(scale=2)), 5000))[:-100]
    assert agrees(drawn, 1 / (np.exp(1 / 2) - 1))  # ceil(x) - 1 is geometric
    assert set(delays(stats.Uniform(a=1, b=3), 100)[:90]) == {1, 2}
    assert set(delays(stats.randint(1, 3), 100)[:90]) == {1, 2}


def test_delays_by_arm_and_by_loss():
    by_arm = trace(flat_table(9), ch.PerArm([0, ch.Periodic([1, 2])]), spy()[0])
    assert by_arm.delay.tolist() == [0, 1, 0, 2, 0, 1, 0, INF, 0]
    losses = nature.Table(np.repeat([[0.2, 0.5, 1.5, 0.1, 0, 0]], 2, axis=0).T, (0, 2))
    by_loss = trace(losses, ch.ByLoss([0, 1, 3], [0.2, 1]), spy()[0])
    assert by_loss.delay.tolist() == [0, 1, 3, 0, 0, 0]


def test_lost_feedback_is_reported_but_not_tuned_on():
    experiment = sb.Experiment(flat_table(1000), ch.Lossy(0.2, 3), {"it": learners.DEXP3()})
    result = experiment.run(30)
    runs = result.runs()
    assert agrees(runs.lost, 200) and agrees(runs.total_delay, 0.1 * 1000 * 999 + 0.8 * 2994)
    told = result.summary().told["it"]
    assert "pilot" in told and 2000 < int(told.split("total_delay=")[1].split()[0]) < 3000


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("anonymous", [(1, 0.0), (2, 0.75), (3, 0.0)]),
        ("unknown delay", [(2, 0, 0.5), (2, 1, 0.25)]),
        ("known delay", [(2, 0, 0.5, 1), (2, 1, 0.25, 2)]),
    ],
)
def test_each_level_sees_only_its_share_rescaled(level, expected):
    learner, log = spy(level)
    traced = trace(nature.Table([[3, 2]] * 3, loss_range=(1, 5)), ch.Replay([1, 0, 1]), learner)
    assert log == expected and traced.loss.tolist() == [3, 2, 3]


class Queue(ch.Channel):
    def __init__(self, service):
        self.service = service

    def start(self, env, rng):
        self.server = simpy.Resource(env)

    def carry(self, env, message):
        with self.server.request() as turn:
            yield turn
            yield env.wait(self.service)
        message.lost = message.origin == 3


def test_a_users_simpy_channel_alone_and_as_a_stage():
    # Served for 2 slots each, message n leaves at time 2n, at the end of slot 2n.
    alone = trace(flat_table(10), Queue(2), learners.Uniform())
    assert alone.delay.tolist()[:6] == [1, 2, INF, 4, 5, INF]
    staged = trace(flat_table(10), ch.Series(1, Queue("20ms"), 1), learners.Uniform(), slot="10ms")
    assert staged.delay.tolist()[:5] == [3, 4, INF, 6, INF]
    shared = trace(flat_table(10), ch.PerArm([Queue(2)] * 2), spy()[0])
    assert shared.delay.tolist() == alone.delay.tolist()


@pytest.mark.parametrize("wait", [np.nan, -1])
def test_a_channel_cannot_turn_the_clock_back(wait):
    with pytest.raises(ValueError, match="cannot be negative or NaN"):
        trace(flat_table(3), Queue(wait), learners.Uniform())


def test_epoch_timestamps_keep_their_spacing(delays):
    nanoseconds = sb.Timestamps(1700000000123456789 + np.arange(12) * 10**7, "ns")
    for clock in (nanoseconds, sb.Timestamps(1.7e9 + np.arange(12) / 100, "s")):
        assert delays(ch.Fixed("10ms"), slot=clock) == [0] * 12
