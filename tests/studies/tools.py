"""A user's script, and ways to run it and to wait for it."""

import os
import shlex
import sqlite3
import sys
import time
from contextlib import closing, suppress

import pytest
from click.testing import CliRunner

from simband.cli import simband

SCRIPT = """
import os, time
import simband as sb
from scipy import stats
import neighbour

class Mine(sb.Learner):
    def __init__(self, bias=0.5):
        self.bias = bias
    def start(self, problem, rng):
        self.rng, self.is_doomed = rng, rng.random() < DOOM
    def act(self):
        if self.is_doomed:
            raise KeyError("doomed")
        time.sleep(PAUSE)
        return neighbour.choose(self.rng, self.bias)
    def observe(self, arm, loss):
        pass

DOOM, PAUSE = 0, 0

def scenario(delay: int = 1, means: list[float] = (0.3, 0.6)):
    lineup = {"mine": Mine(), "DEXP3": sb.learners.DEXP3()}
    return sb.Experiment(sb.nature.Bernoulli(means), stats.poisson(delay), lineup, 20)
"""
NEIGHBOUR = "def choose(rng, bias):\n    return int(rng.random() < bias)\n"
SWEEP = "sweep mine.py --vary delay=1,5 --runs 30"
posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals and limits")


def cli(line):
    sys.modules.pop("neighbour", None)
    return CliRunner().invoke(simband, shlex.split(line), catch_exceptions=False)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def saved_runs(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/work.sqlite?mode=ro", uri=True)) as work,
    ):
        return work.execute("SELECT total(stop - first) FROM blocks").fetchone()[0]
    return 0


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
