"""Seeds, workers, memory and odd computers."""

import os
import random
import shutil
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import simband as sb
from simband import learners, nature
from tests.helpers import random_table

COINS = nature.Bernoulli([0.3, 0.5, 0.6])
LATE = stats.geom(0.2, loc=-1)


def test_a_learners_numbers_depend_only_on_seed_run_and_name():
    def regrets(lineup, runs=8, **how):
        return sb.Experiment(COINS, LATE, lineup, 300).run(runs, **how).runs().loc["DEXP3"]

    alone = {"DEXP3": learners.DEXP3()}
    expected = regrets(alone)
    assert expected.regret.nunique() == 8
    assert expected.equals(regrets(alone, workers=3))
    assert expected.equals(regrets({"BOLD": learners.BOLD(), **alone}))
    assert expected[:3].equals(regrets(alone, runs=3))
    assert not expected.equals(regrets(alone, seed=1))


def test_learners_share_a_world_but_not_their_coins():
    lineup = {name: learners.Uniform() for name in "ab"}
    experiment = sb.Experiment(COINS, LATE, lineup, 300)
    a, b = experiment.trace("a"), experiment.trace("b")
    same = a.action == b.action
    assert 0.2 < same.mean() < 0.5
    assert np.array_equal(a.delay, b.delay) and np.array_equal(a.loss[same], b.loss[same])


def test_a_twin_differs_only_by_the_delay():
    learner = learners.DEXP3()
    lineup = {"it": learner, "by name": sb.Undelayed("it"), "by object": sb.Undelayed(learner)}
    prompt = sb.Experiment(COINS, 0, lineup, 300).run(4)
    assert not prompt.compare("it")[["difference", "ci_low", "ci_high"]].to_numpy().any()
    late = sb.Experiment(COINS, 50, lineup, 300).run(4).runs()
    assert late.loc["by name"].equals(prompt.runs().loc["it"])
    assert not late.loc["it"].regret.equals(late.loc["by name"].regret)


def test_no_global_state_and_no_learner_is_changed():
    learner = learners.BOLD()
    before = np.random.get_state()[1].tolist(), random.getstate(), set(vars(learner))  # noqa: NPY002
    sb.Experiment(COINS, LATE, {"it": learner}, 99).run(2)
    assert before == (np.random.get_state()[1].tolist(), random.getstate(), set(vars(learner)))  # noqa: NPY002


def test_a_learner_typed_at_the_prompt_runs_on_workers(python):
    program = """
import multiprocessing, simband as sb
multiprocessing.set_start_method("spawn")
@sb.compilable
class Mine(sb.Learner):
    def start(self, problem, rng): self.rng = rng
    def act(self): return int(self.rng.random() < 0.5)
    def observe(self, arm, loss): pass
experiment = sb.Experiment(sb.nature.Bernoulli([0.1, 0.9]), 1, {"mine": Mine()}, 50)
serial = experiment.run(4).runs()
print([serial.equals(experiment.run(4, 0, engine, 2).runs()) for engine in ("simpy", "compiled")])
"""
    assert python("-c", program).strip() == "[True, True]"


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folders are Linux's")
def test_it_runs_where_nothing_can_be_written(python, tmp_path):
    # A file where each cache folder should be stops root too, which permissions would not.
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sb.__file__).parent, tmp_path / "simband", ignore=ignore)
    (tmp_path / "simband/engine/compiled/__pycache__").touch()
    program = """
import simband as sb
lineup = {"it": sb.learners.FixedAction(1)}
result = sb.Experiment(sb.nature.Bernoulli([0, 1]), 1, lineup, 9).run(1, engine="compiled")
print(sb.__file__, result.summary().regret.item())
"""
    printed = python("-c", program, HOME=os.devnull, XDG_CACHE_HOME=os.devnull, NUMBA_CACHE_DIR="")
    assert printed.split() == [str(tmp_path / "simband/__init__.py"), "9.0"]


def test_imports_stay_light(python):
    program = "import sys, simband.{}; print(*sorted(set(sys.modules) & {{{}}}))"
    assert python("-c", program.format("cli", "'numpy', 'simpy'")).strip() == ""
    heavy = "'simpy', 'matplotlib', 'numba', 'pandas'"
    assert python("-c", program.format("learners", heavy)).strip() == ""


def test_memory_does_not_hold_every_slot_of_every_run():
    experiment = sb.Experiment(random_table(20_000, 100), 3, {"it": learners.DEXP3()})
    experiment.run(10)
    tracemalloc.start()
    experiment.run(10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
