"""What do my delays cost, and which learner should I deploy?"""

import functools
import math
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

import simband as sb
from simband import channels, learners, nature
from simband.core import units
from simband.files import read_table
from simband.recommender.delay_log import DelayLog, read_delays

#: Beyond this many decisions the traffic is thinned, unless a horizon is given.
USUAL_HORIZON = 100_000
HALVED, TWIN = ", delays halved", ", no delay"


class Model(NamedTuple):
    world: nature.Nature
    #: Turns simulated regret into successes lost at the real traffic.
    scale: float


def scenario(
    delays: Annotated[Path, "The log: CSV, TSV, xlsx or Parquet."],
    rate: Annotated[str, "How often decisions are made, such as 20/s."] = "1/s",
    duration: Annotated[str, "How long the learner will run, such as 30d."] = "1d",
    column: Annotated[str | None, "The column of delays."] = None,
    unit: Annotated[str | None, "Its unit, if the header has none."] = None,
    sent: Annotated[str | None, "The column of decision times."] = None,
    received: Annotated[str | None, "The column of feedback times."] = None,
    arm: Annotated[str | None, "The column that names the arm."] = None,
    skip_bad_rows: Annotated[bool, "Count negative and unreadable rows, and go on."] = False,
    day_first: Annotated[bool | None, "Whether 01/02 is the first of February."] = None,
    replay: Annotated[bool, "Take the delays in the log's order, not at random."] = False,
    conversions: Annotated[bool, "The delays are those of successes; failures are silent."] = False,
    window: Annotated[str | None, "With --conversions; by default 95% fit in it."] = None,
    origins: Annotated[bool, "Production knows which decision each feedback answers."] = False,
    means: Annotated[list[float] | None, "Each arm's success rate, from 0 to 1."] = None,
    losses: Annotated[Path | None, "A table of losses from 0 to 1, a column for each arm."] = None,
    horizon: Annotated[int | None, "The most decisions to simulate; 100,000."] = None,
) -> sb.Study:
    """Replay your own delay log: what the delays cost, and which learner to use."""
    log = read_delays(delays, column, unit, sent, received, arm, skip_bad_rows, day_first)
    seconds = units.nanoseconds("duration", duration, least=1) / units.SECOND
    decisions = max(1, round(seconds * units.per_second("rate", rate)))
    slots = min(decisions, USUAL_HORIZON if horizon is None else horizon)
    thinning = decisions / max(slots, 1)
    if window and not conversions:
        raise ValueError("--window needs --conversions")
    cutoff = math.inf
    if conversions:
        cutoff = (
            units.nanoseconds("window", window) / 1e9 if window else np.quantile(log.observed, 0.95)
        )

    lineup: dict[str, Any] = {
        "Auto": learners.Auto(),
        "Thompson": learners.Thompson(),
        "DEXP3": learners.DEXP3(),
    }
    lineup |= {"DelayedUCB": learners.DelayedUCB()} if conversions else {"UCB1": learners.UCB1()}
    lineup |= {"Zimmert-Seldin": learners.ZimmertSeldin()} if origins else {}
    twins = {name + TWIN: sb.Undelayed(name) for name in lineup}
    notes = [*log.notes, log.account()]
    if log.arms:
        notes.append(f"The arms are, in order: {', '.join(log.arms)}.")
    if conversions:
        notes.append(f"The window is {units.spoken(cutoff)}; blank rows are failures.")
    models = _models(log, means, losses, slots, thinning)
    clock = sb.Poisson(f"{max(slots, 1) / seconds:e}/s")
    experiments = {}
    for name, model in models.items():
        for suffix, factor, players in [("", 1, lineup | twins), (HALVED, 0.5, lineup)]:
            channel = _channel(log, factor, replay, cutoff)
            experiments[name + suffix] = sb.Experiment(
                model.world, channel, players, slots, slot=clock, runs=10, notes=notes
            )

    counted = log.observed if conversions else log.seconds
    arriving = float((np.clip(1 - counted / seconds, 0, 1) * (counted <= cutoff)).mean())
    context = [log.account()]
    if means and len(log.arms) > 1:
        pairs = ", ".join(f"{name} {mean:g}" for name, mean in zip(log.arms, means, strict=True))
        context.append(f"The success rates are: {pairs}.")
    if thinning > 1:
        context.append(
            f"The {decisions:,} decisions were simulated as {slots:,} over the same time, "
            + (
                "on your losses as they are"
                if losses
                else "with arms as much easier to tell apart as fits"
            )
            + f", and costs were scaled back, so they may be off severalfold either way, "
            f"which the intervals leave out. --horizon {decisions} is exact."
        )
    what = "conversions" if conversions else "feedback"
    return sb.Study(
        experiments, functools.partial(analyse, models, list(lineup), arriving, what, context)
    )


def _channel(log: DelayLog, factor: float, replay: bool, cutoff: float) -> channels.Channel:
    groups = (
        [log.seconds[log.arm == arm] for arm in range(len(log.arms))]
        if len(log.arms) > 1
        else [log.seconds]
    )
    if cutoff < math.inf:  # an arm with no conversion in the log borrows the others' delays
        groups = [
            each[np.isfinite(each)] if np.isfinite(each).any() else log.observed for each in groups
        ]
    rules = [
        (channels.Periodic if replay else channels.Resampled)(factor * each, "s") for each in groups
    ]
    channel = channels.PerArm(rules) if len(rules) > 1 else rules[0]
    return channel if cutoff == math.inf else channels.Conversions(channel, f"{factor * cutoff:f}s")


def _models(
    log: DelayLog, means: list[float] | None, losses: Path | None, slots: int, thinning: float
) -> dict[str, Model]:
    if means and losses:
        raise ValueError("give --means or --losses, not both")
    if len(log.arms) > 1000:
        raise ValueError(
            f"the arm column holds {len(log.arms):,} names; at most 1,000 are simulated"
        )
    if losses:
        table = read_table(losses)
        names = log.arms if len(log.arms) > 1 and table.has_header else table.columns
        rows = np.column_stack([table.numbers(name) for name in names])
        replayed = rows[(np.arange(slots) * thinning).astype(int) % len(rows)]
        return {"your losses": Model(nature.Table(replayed), thinning)}
    if means:
        if not 0 <= min(means) <= max(means) <= 1:
            raise ValueError(f"--means are success rates from 0 to 1, not {means}")
        if len(log.arms) > 1 and len(means) != len(log.arms):
            raise ValueError(f"--means has {len(means)} rates, but the log's arms are {log.arms}")
        return {"your success rates": _thinned(np.array(means), thinning)}
    arms = len(log.arms) if len(log.arms) > 1 else 5
    ranges = {
        "a clear winner": (0.3, 0.6),
        "a close race": (0.48, 0.5),
        "rare successes": (0.01, 0.03),
    }
    return {  # the best arm is a different one in each
        f"{name} ({low:.0%} to {high:.0%})": _thinned(
            np.roll(np.linspace(low, high, arms), at * arms // 3), thinning
        )
        for at, (name, (low, high)) in enumerate(ranges.items())
    }


def _thinned(rates: np.ndarray, thinning: float) -> Model:
    """Exaggerate the rates, so that thinned traffic gives about as much evidence each second.

    Evidence grows with the rate of a rare success, and with the square of the gaps.
    """
    boost = max(1, min(thinning, 0.5 / (rates.mean() or 1), 1 / (rates.max() or 1)))
    middle, gaps = boost * rates.mean(), boost * (rates - rates.mean())
    room = min(middle / (-gaps.min() or 1e-9), (1 - middle) / (gaps.max() or 1e-9))
    stretch = max(1, min(math.sqrt(thinning / boost), 0.9 * room))
    world = nature.Bernoulli(np.clip(1 - middle - stretch * gaps, 0, 1))
    return Model(world, thinning / boost / stretch)


def analyse(
    models: dict[str, Model],
    names: list[str],
    arriving: float,
    what: str,
    context: list[str],
    results: sb.Results,
) -> None:
    rows, leaders = [], {}
    for model, (_, scale) in models.items():
        regret = scale * results[model].runs().regret
        halved = scale * results[model + HALVED].runs().regret
        best = min(names, key=lambda name: regret[name].mean())
        gaps = {name: sb.estimate((regret[name] - regret[best]).to_numpy()) for name in names}
        leaders[model] = [
            name for name in sorted(names, key=lambda n: gaps[n].mean) if not gaps[name].low > 0
        ]
        for name in names:
            own = regret[name].to_numpy()
            cost = sb.estimate(own - regret[name + TWIN].to_numpy())
            rows.append(
                (model, name, own.mean(), *cost, *sb.estimate(own - halved[name].to_numpy()))
            )
    columns = ["rewards", "learner", "successes lost", "cost of delay", "cost low", "cost high"]
    table = pd.DataFrame(rows, columns=[*columns, "gain from halving", "gain low", "gain high"])
    results.exhibits.append(
        sb.Exhibit("costs", "Successes lost against the best arm, with 95% intervals", table)
    )

    limit = "the window and the duration" if what == "conversions" else "the duration"
    share = f"{arriving:.0%} of the {what} would arrive within {limit}"
    if arriving < 0.5:
        remedy = "window or duration" if what == "conversions" else "duration"
        advice = f"Only {share}: too little to recommend a learner. Try a longer {remedy}."
        results.findings += [advice, *context]
        return
    survivors = [
        name
        for name in leaders[next(iter(models))]
        if all(name in each for each in leaders.values())
    ]
    by_model = "; ".join(f"{' or '.join(each)} for {model}" for model, each in leaders.items())
    if len(survivors) == 1:
        advice = f"Use {survivors[0]}."
    else:
        advice = (
            f"It is too close to call: {' or '.join(survivors) or 'no learner is best throughout'}."
        )
    if len(models) > 1:
        verdict = "survives" if survivors else "does not survive"
        advice += (
            f" The log holds no rewards, and the lead {verdict} three made-up kinds: {by_model}."
        )
    results.findings += [advice, f"{share}."]
    for row in table.itertuples(index=False):
        if row.learner == (survivors or leaders[row.rewards])[0]:
            results.findings.append(
                f"With {row.rewards}, the delays cost {row.learner} {_amount(*row[3:6])}; "
                f"halving them would gain {_amount(*row[6:9])}."
            )
    results.findings += context


def _amount(mean: float, low: float, high: float) -> str:
    if low <= 0 <= high:
        return f"nothing measurable ({low:,.0f} to {high:,.0f} successes)"
    interval = f" ({low:,.0f} to {high:,.0f})" if math.isfinite(low) else ""
    return f"{mean:,.0f} successes{interval}"


if __name__ == "__main__":
    sb.main(scenario)
