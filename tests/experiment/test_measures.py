"""Any part reports measures, on either engine, and none overwrites another's."""

import networkx as nx
import numpy as np
import pytest

import simband as sb
from simband import channels as ch
from simband import learners, nature, networks
from tests.helpers import flat_table, summary, trace


@sb.compilable
class CountingLearner(learners.RoundRobin):
    def start(self, problem, rng):
        super().start(problem, rng)
        self.calls = 0

    def observe(self, total):
        self.calls += 2

    def measures(self):
        return {"calls": self.calls, "regret": -1, "last": self.last}


@sb.compilable
class CountingNature(nature.Nature):
    arms, regret_kind = 2, "none"

    def start(self, horizon, rng):
        self.calls, self.plays = 0, np.zeros(2)

    def loss(self, t, arm):
        self.calls += 1
        self.plays[arm] += 1
        return 0.0

    def measures(self):
        return {"calls": self.calls, "plays": self.plays}


class CountingRule(ch.Fixed):
    def measures(self):
        return {"calls": -7}


@pytest.mark.parametrize("engine", ["simpy", "compiled"])
def test_three_parts_that_use_one_name(engine):
    lineup = {"mine": CountingLearner(), "other": learners.RoundRobin()}
    result = sb.Experiment(CountingNature(), CountingRule(1), lineup, 5).run(3, engine=engine)
    mine, other = result.summary().to_dict("records")
    assert (mine["learner_calls"], mine["nature_calls"], mine["channel_calls"]) == (10, 5, -7)
    assert (mine["learner_regret"], mine["last"], mine["engine"]) == (-1, 0, engine)
    assert other["nature_calls"] == 5 and np.isnan(other["learner_calls"])
    assert result.records["mine"].series["plays"].tolist() == [[3, 2]] * 3
    assert "learner calls" in repr(result) and len(result.compare(measure="last")) == 1


def test_each_flow_of_per_arm_keeps_its_measures():
    def flow(milliseconds):
        graph = nx.Graph([("A", "B", {"latency_ms": milliseconds})])
        return networks.Flow(networks.Network(graph), "A", "B")

    row = summary(flat_table(40), ch.PerArm([flow(1), flow(40)]), learners.RoundRobin(), slot="9ms")
    assert row.channel_arm_0_mean_latency_ms == pytest.approx(1, abs=0.1)
    assert row.channel_arm_1_mean_latency_ms == pytest.approx(40, abs=0.1)


def test_a_measure_that_only_some_runs_have_survives_a_sweep(tmp_path):
    class Sometimes(learners.Uniform):
        def measures(self):
            return {"draw": draw} if (draw := self.rng.random()) < 0.5 else {}

    experiment = sb.Experiment(flat_table(3), 0, {"it": Sometimes()})
    direct = experiment.run(12).runs().draw
    swept = sb.sweep(experiment, {}, runs=12, out=tmp_path, engine="simpy").runs().draw
    assert 0 < direct.isna().sum() < 12 and np.array_equal(direct, swept, equal_nan=True)


def test_a_measure_that_is_no_number_is_refused():
    class Wordy(learners.Uniform):
        def measures(self):
            return {"mood": "fine"}

    with pytest.raises(ValueError, match="learner's measure 'mood' must be a number"):
        summary(flat_table(3), 0, Wordy())


@pytest.mark.parametrize("engine", ["simpy", "compiled"])
def test_a_subclass_of_fixed_has_its_own_delays(engine):
    class Doubled(ch.Fixed):
        def delays(self, count, rng):
            return 2 * super().delays(count, rng) + 1

    assert trace(flat_table(5), Doubled(1), learners.Uniform(), engine=engine).delay[0] == 3
    assert "total_delay=4 " in summary(flat_table(5), Doubled(0), learners.DEXP3()).told


def test_a_stage_cannot_read_a_loss_that_the_channel_has_yet_to_determine():
    graph = nx.cycle_graph(3)
    flow = networks.Flow(networks.Network(graph, default_latency="1ms"), 0, 1)
    parts = {"it": learners.Uniform()}, 5
    sb.Experiment(nature.Latency(flow), ch.Series(flow, ch.ByLoss([0, 1])), *parts, slot="9ms")
    with pytest.raises(ValueError, match="looks at the loss before"):
        sb.Experiment(nature.Latency(flow), ch.Series(ch.ByLoss([0, 1]), flow), *parts, slot="9ms")
    with pytest.raises(ValueError, match="every arm's feedback must pass it"):
        sb.Experiment(nature.Latency(flow), ch.PerArm([flow, 1]), *parts, slot="9ms")


def test_channels_that_share_a_place_keep_their_measures():
    class Both(ch.Channel):
        def lay_out(self, layout, place):
            return layout.by_arm([layout.add(CountingRule(d), place) for d in (1, 2)])

    row = summary(flat_table(5), Both(), learners.Uniform())
    assert (row.channel_calls, row.channel_2_calls) == (-7, -7)


def test_a_measure_may_have_the_name_of_what_is_swept(tmp_path):
    def scenario(calls=0):
        return sb.Experiment(flat_table(3), CountingRule(calls), {"it": learners.Uniform()})

    swept = sb.sweep(scenario, {"calls": [1, 2]}, runs=1, out=tmp_path, engine="simpy")
    assert swept.summary().channel_calls.tolist() == [-7, -7]
