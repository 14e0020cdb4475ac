"""Summaries, figures, the report and saved files."""

import json
import shutil
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simband as sb
from simband import learners, nature
from simband.results import report
from tests.helpers import random_table

AWKWARD = ["<b>&", "=1+1", "a_b%", "$x^$", "_hidden", "NA", "[é] {#~\\"]


@pytest.fixture(scope="module")
def result():
    lineup = {name: learners.EXP3() for name in AWKWARD}
    return sb.Experiment(random_table(150), 2, lineup).run(12)


def test_differences_are_paired(result):
    regret = result.runs().regret
    low, high = stats.ttest_rel(regret["NA"], regret["a_b%"]).confidence_interval()
    row = result.compare("a_b%").loc["NA"]
    # One end is Student's, and the other is widened for skewness.
    assert row.difference == pytest.approx((low + high) / 2)
    assert min(low - row.ci_low, row.ci_high - high) == pytest.approx(0, abs=1e-9)
    assert result.compare().baseline.iloc[0] == result.summary().regret.idxmin()


def test_one_run_has_no_interval():
    row = sb.Experiment(random_table(9), 0, {"it": learners.EXP3()}).run(1).summary().iloc[0]
    assert np.isfinite(row.regret) and np.isnan(row.ci_low)


def test_saved_results_load_whole_and_names_stay_text(result, tmp_path):
    result.save(tmp_path)
    loaded = sb.load(tmp_path)
    assert loaded.summary().equals(result.summary()) and loaded.settings == result.settings
    assert loaded.curve("NA").equals(result.curve("NA"))
    table = pd.read_csv(tmp_path / "summary.csv", keep_default_na=False)
    assert list(table.columns[:4]) == ["experiment", "learner", "regret", "ci_low"]
    assert table.learner.tolist() == [name.replace("=", "'=") for name in AWKWARD]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;&amp;" in page and "<b>" not in page and "http" not in page


def test_the_figure_has_no_type_3_fonts_and_changes_no_settings(result, tmp_path):
    before = dict(matplotlib.rcParams)
    ax = result.plot()
    ax.figure.savefig(tmp_path / "figure.pdf")
    assert b"Type3" not in (tmp_path / "figure.pdf").read_bytes()
    assert dict(matplotlib.rcParams) == before
    assert [text.get_text() for text in ax.get_legend().get_texts()] == AWKWARD
    assert ax.get_ylabel() == "hindsight regret" and result.plot(ax=ax) is ax


def test_saving_destroys_nothing(result, tmp_path, monkeypatch):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(ValueError, match="already holds summary.csv"):
        result.save(tmp_path)
    with pytest.raises(ValueError, match="not a folder"):
        result.save(tmp_path / "summary.csv" / "inside")
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
    monkeypatch.setattr(report, "write", lambda *_: 1 / 0)
    with pytest.raises(ValueError, match="the numbers are saved .*ZeroDivisionError"):
        result.save(tmp_path / "undrawn")
    assert sb.load(tmp_path / "undrawn").runs().equals(result.runs())


def test_unreadable_results_name_the_cause(result, tmp_path):
    with pytest.raises(ValueError, match="holds no simband results"):
        sb.load(tmp_path)
    result.save(tmp_path)
    (tmp_path / "arrays.npz").write_bytes((tmp_path / "arrays.npz").read_bytes()[:999])
    with pytest.raises(ValueError, match="cannot read the results"):
        sb.load(tmp_path)
    (tmp_path / "result.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="needs a newer simband"):
        sb.load(tmp_path)


@pytest.mark.parametrize("runs", [10, 50])
def test_intervals_cover_uniform_plays_known_regret(runs):
    experiment = sb.Experiment(nature.Bernoulli([0.4, 0.6]), 0, {"it": learners.Uniform()}, 100)
    _, low, high = sb.estimate(
        experiment.run(2000 * runs).runs().regret.to_numpy().reshape(runs, -1)
    )
    assert ((low <= 10) & (high >= 10)).mean() == pytest.approx(
        0.953, abs=4 * (0.05 * 0.95 / 2000) ** 0.5
    )


def test_intervals_cover_skewed_regret_better_than_students():
    experiment = sb.Experiment(nature.Bernoulli([0.45, 0.55]), 0, {"it": learners.Thompson()}, 2000)
    regrets = experiment.run(10_000).runs().regret.to_numpy()
    samples, truth = np.random.default_rng(0).choice(regrets, (20, 8000)), regrets.mean()
    _, low, high = sb.estimate(samples)
    students = (stats.ttest_1samp(samples, truth).pvalue > 0.05).mean()
    assert students < 0.91 and ((low <= truth) & (truth <= high)).mean() > students + 0.025


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles(result, tmp_path):
    result.save(tmp_path)
    page = r"\documentclass{article}\begin{document}\input{summary}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    done = subprocess.run(["pdflatex", "-halt-on-error", "page"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-999:]
    assert r"{a\_b\%}" in (tmp_path / "summary.tex").read_text(encoding="utf-8")


def test_results_show_as_tables_in_notebooks(result):
    for shown in (result, sb.Results({"one": result})):
        assert "<table" in shown._repr_html_() and "&lt;b&gt;" in shown._repr_html_()


def test_results_of_format_1_open_whole():
    loaded = sb.load(Path(__file__).parents[1] / "released/format-1/results")
    # An arm that always loses 1 more than the other, played at horizons of 4 and 6.
    assert loaded.summary().regret.xs("worst", level="learner").tolist() == [4, 6]
    result = loaded["experiment, horizon=4"]
    assert result.varied == {"horizon": 4} and result.curve("worst").regret.tolist() == [1, 2, 3, 4]
    assert result.runs().total_delay["worst"].tolist() == [3, 3] and result.notes == ["A sample."]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [[np.inf, 1, 2], [1, np.inf, 2], [np.inf, np.inf], [np.inf]])
def test_a_mean_is_infinite_whichever_run_is(samples):
    mean, low, high = sb.estimate(samples)
    assert mean == np.inf and np.isnan([low, high]).all()
