"""Machine code on disk costs at worst a compile, and simband leaves numba as it found it."""

import os
from pathlib import Path

import numba
import numpy as np
import pytest
import scipy

from simband.core import reflection
from simband.engine.compiled import CompiledTwin, cache
from simband.learners import Memos

PROGRAM = """
from simband.engine.compiled import CompiledTwin
from simband.learners import Memos
twin = CompiledTwin(Memos())
twin.put(3, 0.5)
print(twin.pop(3))
"""


def test_damaged_files_are_compiled_again_and_processors_keep_their_own(python, tmp_path):
    def run(**environment):
        assert python("-c", PROGRAM, NUMBA_CACHE_DIR=str(tmp_path), **environment) == "0.5\n"
        return {path: path.read_bytes() for path in sorted(tmp_path.rglob("*.machine"))}

    files = run()
    assert run() == files and len(files) == 3
    damages = [lambda code: b"", lambda code: code[:-99], lambda code: code[:-999] + bytes(999)]
    for (path, code), damage in zip(files.items(), damages, strict=True):
        path.write_bytes(damage(code))
    damaged = {path: path.read_bytes() for path in files}
    assert all(code != damaged[path] for path, code in run().items())
    assert len(run(NUMBA_CPU_NAME="generic")) == 6


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX limits")
def test_a_full_disk_costs_only_the_compile(python, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    assert python("-Bc", limit + PROGRAM, NUMBA_CACHE_DIR=str(tmp_path)) == "0.5\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_files_used_longest_ago_give_way(tmp_path, monkeypatch):
    for age in range(5):
        (path := tmp_path / f"{age}.machine").write_bytes(bytes(100))
        os.utime(path, (0, 1000 - age))
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    cache._keep_within_bound(tmp_path)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["0", "1"]


def test_a_long_job_runs_as_python_if_numba_is_switched_off(python):
    program = """
import simband as sb
lineup = {"it": sb.learners.RoundRobin()}
row = sb.Experiment(sb.nature.Bernoulli([0, 1]), 2, lineup, 60_000).run(1).summary()
print(row.regret.item(), row.engine.item())"""
    assert python("-c", program, NUMBA_DISABLE_JIT="1") == "30000.0 simpy\n"


def test_no_rewrite_is_registered_for_other_peoples_code():
    CompiledTwin(Memos())
    rewrites = numba.core.rewrites.rewrite_registry.rewrites.values()
    assert not [each for kind in rewrites for each in kind if "simband" in each.__module__]


def test_a_library_is_known_wherever_it_was_installed(tmp_path):
    (tmp_path / "lib-1.0.dist-info").mkdir()
    (tmp_path / "lib-1.0.dist-info/RECORD").write_text("lib/core.py,sha256=x,1\n")
    assert reflection.is_installed(str(tmp_path / "lib/core.py"))
    assert reflection.is_installed(str(Path.home() / ".local/lib/python3/site-packages/a.py"))
    assert reflection.is_installed(np.__file__) and reflection.is_installed(scipy.__file__)
    assert not reflection.is_installed(str(tmp_path / "mine.py"))
