"""simband delays, and simband run logs."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from simband.scenarios import logs

import simband as sb
from simband.cli import simband


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, line):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return CliRunner().invoke(simband, shlex.split(line), catch_exceptions=False)

    return run


STAMPS = """sent,got
2024-03-01 10:00,2024-03-01 10:00:01
2024-03-01 09:00,
2024-03-01 10:01,2024-03-01 10:01:03
"""


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,delay_s\n1,1\n2,\n3,3\n", ""),
        ("\ufeffExport\r\n\r\nID;Delay (ms)\r\n1;999,5\r\n2;\r\n3;3000,5\r\n", ""),
        ("time_s\tlatencyMs\n1\t1000\n2\t\n3\t3000\n", ""),
        ("id,delay_milli_seconds\n1,1000\n2,\n3,3000\n", ""),
        ("id,took\n1,1000\n2,\n3,3000\n", "--column TOOK --unit ms"),
        ("id,delay_s\n1,1\n2,\n3,3\n4,-1\n5,soon\n", "--skip-bad-rows"),
        (STAMPS, "--sent sent --received got"),
        ("a,b\n1700000000000,1700000001000\n5,\n7,3007\n", "--sent a --received b --unit ms"),
    ],
)
def test_every_spelling_gives_the_same_facts(cli, text, options):
    facts = json.loads(cli(text, f"delays log.csv --json {options}").stdout)
    assert (facts["observed"], facts["unanswered"], facts["median_s"]) == (2, 1, 2)
    assert facts["skipped"] == 2 * ("skip" in options)
    assert "2 delays and 1 unanswered" in cli(text, f"delays log.csv {options}").stdout


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("delay\n1\n", "", "names no unit"),
        ("time_s,delay\n1,2\n", "", "names no unit"),
        ("delay_s\n1\n", "--unit ms", "another unit"),
        ("delay (100 ms)\n1\n", "", "names no unit"),
        ("video_duration_s,response_time_s\n1,2\n", "", "which column"),
        ("a_s,b_s\n1,2\n", "", "which column"),
        ("delay_s\n1\n-2\n", "", "line 3: delay_s is negative ('-2')"),
        ("id,delay_s\n1,1\n\n2,x\n", "", "line 4: delay_s is not a number"),
        ("id,delay_s\n1,\n", "", "no observed delay"),
        (STAMPS, "--sent got --received sent", "line 2: sent is before got"),
        ("a,b\n1,2\n", "--sent a --received b", "names no unit"),
        ("a,b\n01/02/2024,03/02/2024\n", "--sent a --received b", "day"),
    ],
)
def test_what_is_unclear_is_refused(cli, text, options, cause):
    done = cli(text, f"delays log.csv {options}")
    assert done.exit_code == 2 and cause in done.stderr


def test_young_blanks_may_be_pending(cli):
    text = STAMPS + "2024-03-01 10:01:01,\n"
    assert "1 of those are younger" in cli(text, "delays log.csv --sent sent --received got").stdout


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_other_formats(tmp_path, kind):
    sent = pd.to_datetime(["2024-01-01", "2024-01-02"])
    table = pd.DataFrame(
        {"Arm": ["a", "b"], "sent": sent, "got": sent + pd.to_timedelta(["1h", None])}
    )
    getattr(table, "to_excel" if kind == "xlsx" else "to_parquet")(
        tmp_path / f"log.{kind}", index=False
    )
    log = sb.read_delays(tmp_path / f"log.{kind}", sent="sent", received="got")
    assert (log.seconds.tolist(), log.arms) == ([3600, np.inf], ["a", "b"])


def test_the_answer_is_in_plain_words(cli):
    text = "arm,delay_s\n" + "a,400\nb,400\n" * 9 + "a,\nb,\n"
    done = cli(
        text, "run logs --delays log.csv --rate 1/s --duration 4000s --means 0.1,0.9 --runs 15"
    )
    findings, costs = sb.load("results/logs").findings, pd.read_csv("results/logs/costs.csv")
    assert findings[0].startswith(("Use ", "It is too close")) and findings[0] in done.stdout
    assert findings[1].startswith("81% of the feedback")  # nine in ten, but for the last tenth
    # Until the first feedback, Thompson plays at random: half of 400 decisions lose 0.8.
    row = costs.set_index("learner").loc["Thompson"]
    assert row["cost of delay"] == pytest.approx(160, rel=0.1)
    assert row["gain from halving"] == pytest.approx(80, rel=0.15)
    assert not {"known delay"} & set(sb.load("results/logs").summary().sees)


def test_no_recommendation_when_most_feedback_comes_too_late(cli):
    done = cli("delay_h\n20\n30\n", "run logs --delays log.csv --rate 1/h --duration 1d --runs 2")
    assert "Only 8% of the feedback" in done.stdout and "Use " not in done.stdout


def test_thinning_keeps_the_cost_of_a_long_delay(tmp_path):
    (tmp_path / "log.csv").write_text("delay_s\n20000\n")
    study = logs.scenario(
        tmp_path / "log.csv", "1/s", "200000s", means=[0.02, 0.04], horizon=10_000
    )
    costs = study.run(10).exhibits[0].table.set_index("learner")
    assert costs["cost of delay"]["Thompson"] == pytest.approx(20_000 * 0.01, rel=0.15)


def test_criteo(real_data):
    path = real_data / "criteo_conversion_delays.csv"
    with pytest.raises(ValueError, match="line 113"):
        sb.read_delays(path)
    facts = sb.read_delays(path, arm="product", skip_bad_rows=True).facts()
    assert [facts[key] for key in ("observed", "skipped", "median_s", "max_s")] == [
        5433,
        16,
        4064,
        2537439,
    ]
    how = {"arm": "product", "skip_bad_rows": True, "conversions": True, "horizon": 3000}
    findings = logs.scenario(path, "20/s", "30d", **how).run(3).findings
    assert "three made-up kinds" in findings[0] and "--horizon 51840000 is exact" in findings[-1]
