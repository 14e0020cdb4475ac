"""simband run, on built-in scenarios and on a user's script."""

import shlex

import pytest
from click.testing import CliRunner

import simband as sb
from simband.cli import simband

SCRIPT = '''
from typing import Annotated, Literal
import simband as sb

class First(sb.Learner):
    def act(self): return 0
    def observe(self, arm, loss): pass

def study(
    delay: Annotated[int, "In slots."] = 1,
    means: list[float] = (1, 0),
    name: Literal["a", "b"] = "a",
    twin: bool = True,
):
    """My study."""
    lineup = {name: First(), **({"twin": sb.Undelayed(name)} if twin else {})}
    return sb.Experiment(sb.nature.Bernoulli(means), delay, lineup, horizon=10, runs=2)

if __name__ == "__main__":
    sb.main(study)
'''


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SCRIPT)
    return lambda line: CliRunner().invoke(simband, shlex.split(line), catch_exceptions=False)


def test_a_scripts_parameters_become_options(cli):
    assert "In slots." in cli("run mine.py --help").output
    done = cli("run mine.py --delay 2 --means 0.5,0.25 --name b --no-twin --horizon 20 --workers 2")
    assert done.exit_code == 0 and "report.html" in done.output
    loaded = sb.load("results/mine")
    assert loaded.summary()[["regret", "total_delay"]].to_dict("index") == {
        "b": {"regret": 5, "total_delay": 37}
    }
    cli(loaded.source["command"].removeprefix("simband"))
    assert sb.load("results/mine-2").runs().equals(loaded.runs())


def test_a_script_runs_by_itself(cli, python):
    assert "2 runs of 7 slots" in python("mine.py", "--horizon", 7, DISPLAY="")
    assert sb.load("results/mine").summary().regret["a"] == 7


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run nothing", "neither a Python script nor one of"),
        ("run mine.py --delay -1", "cannot be negative"),
        ("run mine.py --means 1,x", "--means"),
        ("run mine.py --runs 0", "runs must be at least 1"),
        ("run mine.py --engine compiled", "First is not marked"),
        ("run mine.py --out mine.py", "not a folder"),
        ("run paper --horizon 0", "horizon must be"),
    ],
)
def test_bad_input_exits_with_2(cli, line, cause):
    done = cli(line)
    assert done.exit_code == 2 and cause in done.stderr and "Traceback" not in done.output


def test_out_keeps_earlier_results(cli):
    cli("run mine.py --out kept")
    again = cli("run mine.py --horizon 3 --out kept")
    assert again.exit_code == 2 and "already holds" in again.stderr
    assert sb.load("kept").settings["horizon"] == 10


def test_without_data_the_synthetic_panels_run(cli, no_data):
    done = cli("run paper --runs 2 --horizon 50 --out here")
    assert done.exit_code == 0 and "mab-jester was not run" in done.output
    assert "--download" in done.output and not no_data.exists()
    assert list(sb.load("here")) == ["mab-synthetic", "bco-synthetic"]
