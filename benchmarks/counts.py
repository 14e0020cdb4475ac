"""The counts engine, and the study of a log that stands on it."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from simband.scenarios.late_suite import criteo_delays

import simband as sb
from benchmarks import peers
from benchmarks.measure import Row, python, rate, seconds, times_as_long, verdict
from simband import channels, learners

RATES = np.array([0.02, 0.0205, 0.021, 0.0215, 0.022])
HOURS, HOURLY = 720, 200 * 3600
STUDY = """
import sys
from simband.cli import simband
simband(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read())
"""


def _study(log: Path, traffic: str, means: np.ndarray, *more: str) -> tuple[float, float, Path]:
    """Its seconds and peak megabytes, through the command line, and its folder."""
    out = Path(tempfile.mkdtemp(dir=log.parent))
    options = f"--conversions --duration 30d --update 1h --rate {traffic}".split()
    options += ["--delays", str(log), "--out", str(out), "--means", ",".join(map(str, means))]
    began = time.perf_counter()
    status = python("-c", STUDY, "run", "logs", *options, *more)
    return time.perf_counter() - began, int(status.split("VmHWM:")[1].split()[0]) / 1024, out


def _numpy_counts(delays: np.ndarray, runs: int) -> None:
    """Silent Thompson by counts, all runs in lockstep, with weights from 1,000 draws."""
    rng, arms = np.random.default_rng(0), len(RATES)
    lags = (delays + rng.random((100, 1)) * 3600).ravel() // 3600
    law = np.bincount(lags.astype(int), minlength=HOURS) / len(lags)
    plays, heard = np.zeros((2, runs, arms))
    due = np.zeros((runs, arms, HOURS), dtype=np.int64)
    for hour in range(HOURS):
        best = rng.beta(1 + heard, 1 + plays - heard, (1000, runs, arms)).argmax(axis=2)
        shown = rng.multinomial(HOURLY, (best[..., None] == np.arange(arms)).mean(axis=0))
        within = law[: HOURS - hour]
        chances = np.append(within, max(0, 1 - within.sum()))
        due[..., hour:] += rng.multinomial(rng.binomial(shown, RATES), chances)[..., :-1]
        plays, heard = plays + shown, heard + due[..., hour]


def rows() -> Iterator[Row]:
    if (delays := criteo_delays()) is None:
        return
    late = channels.Conversions(channels.Resampled(delays, "s"))
    parts = sb.nature.Bernoulli(1 - RATES), late, {"it": learners.SilentThompson()}
    experiment = sb.Experiment(*parts, "30d", slot=sb.Poisson("200/s"), update="1h")
    ours, work = (
        seconds(lambda: experiment.run(20), repeats=2),
        "20 counted runs of silent Thompson",
    )
    theirs = seconds(lambda: _numpy_counts(delays, 20), repeats=1)
    yield times_as_long(work, ours, "counts in lockstep numpy", theirs, most=0.5)
    counted, singly = rate(5 * HOURS * HOURLY, lambda: experiment.run(5)), peers.banditlab_rate(5)
    peer = f"banditlab, {singly / 1e3:.3g} k/s"
    yield Row("Its decisions", f"{counted / 1e9:.3g} G/s", peer, f"{counted / singly:,.0f}", "")

    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame({"delay_s": delays}).to_csv(log := Path(folder, "log.csv"), index=False)
        _study(log, "200/s", RATES, "--runs", "2")
        took, peak, out = _study(log, "200/s", RATES)
        runs = sb.load(out)["your success rates"].settings["runs"]
        work = f"`simband run logs`, 200 a second for 30 days, 5 arms, {runs} runs"
        target = verdict("≤ 30 s, < 1,000 MB", took <= 30 and peak < 1000)
        yield Row(work, f"{took:.0f} s, {peak:.0f} MB", "", "", target)
        heavy = _study(log, "20000/s", RATES)[0]
        yield times_as_long("A hundred times that traffic", heavy, "200 a second", took, most=1.5)
        out = _study(log, "200/s", RATES[::2], "--ab-test", "1d")[2]
        lost = pd.read_csv(out / "learners.csv").set_index("learner").lost
    ratio, peer = lost["Auto"] / lost["A/B test"], f"a one-day A/B test, {lost['A/B test']:,.0f}"
    work, target = (
        "Conversions that Auto loses at 2, 2.1 and 2.2%",
        verdict("≤ 0.25", ratio <= 0.25),
    )
    yield Row(work, f"{lost['Auto']:,.0f}", peer, f"{ratio:.2f}", target)
