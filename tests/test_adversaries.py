"""Adversaries, and the scenarios that pit learners against them."""

import numpy as np
import pytest
from simband.scenarios import scaling, suite

import simband as sb
from simband import channels as ch
from simband import learners, nature
from tests.helpers import spy, summary, trace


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


def test_the_withholder_spends_its_budget_on_the_favourites_bad_news():
    table = nature.Table([[1, 1], [1, 0], [0, 1], *[[1, 1]] * 9])
    channel = ch.Withholder(budget=8, hold=3)
    assert trace(table, channel, spy()[0]).delay.tolist() == [3, 0, 0, 3, 2] + [0] * 7
    assert summary(table, channel, learners.DEXP3()).total_delay == 8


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


def test_the_suites_halves_part_it_and_its_ratios_are_saved(no_data, tmp_path):
    halves = [set(suite.scenario(half)) for half in ("development", "held-out")]
    assert len(halves[0]) == len(halves[1]) == 27 and halves[0] | halves[1] == set(suite.scenario())
    tasks = {name: task for name, task in suite.scenario().items() if name.startswith("paper / p")}
    results = sb.Study(tasks, suite.analyse).run(runs=1)
    regret = results.summary().regret
    expected = np.sqrt(np.prod([regret[name, "Auto"] / regret[name, "Thompson"] for name in tasks]))
    results.save(tmp_path)
    targets = sb.load(tmp_path).exhibits[0].table.set_index("Auto against")
    assert targets["geometric mean"]["Thompson"] == pytest.approx(expected)
    assert (tmp_path / "ratios.csv").exists() and (tmp_path / "figures/ratios.pdf").exists()


def test_scaling_finds_dbgds_square_root_in_time(tmp_path):
    study = scaling.scenario(horizon=2000)
    results = study.run(runs=3, engine="compiled")
    exponents = results.exhibits[0].table.set_index(["learner", "swept"]).exponent
    assert exponents["DBGD", "T"] == pytest.approx(0.5, abs=0.1)
    assert tmp_path / "figures/scaling.png" in results.save(tmp_path)
