"""What do stragglers cost in wall-clock time, and should the server wait for them?"""

import functools
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd

import simband as sb
from simband import federation, learners
from simband.federation import Devices, Fleet, Selection, Shards, Training


def scenario(
    devices: Annotated[int, "How many, unless a file says."] = 30,
    concurrency: Annotated[int, "The most jobs in progress at once."] = 10,
    heterogeneity: Annotated[float, "How much the devices' data differs; 0 for alike."] = 1.0,
    data: Annotated[Path | None, "A table to train on, in place of generated data."] = None,
    label: Annotated[str | None, "The column of --data to predict."] = None,
    device_column: Annotated[str | None, "Splits --data; else a Dirichlet draw does."] = None,
    ignore: Annotated[list[str] | None, "Columns of --data that are not features."] = None,
    fleet: Annotated[Path | None, "A table of ops_per_s, down_mbps, up_mbps and more."] = None,
    bandwidth: Annotated[Path | None, "Traces: device, time_s, bandwidth_mbps."] = None,
    server_mbps: Annotated[float, "The server's link, which all devices share."] = 1.0,
    target: Annotated[float | None, "The accuracy to reach; near the best possible."] = None,
    horizon: Annotated[int, "The jobs in a run."] = 1000,
) -> sb.Study:
    """Train a model on slow, uneven devices, and choose among them."""
    traces = federation.read_bandwidth(bandwidth) if bandwidth else []
    own_fleet = federation.read_fleet(fleet, traces=traces) if fleet else None
    count = own_fleet.size if own_fleet else devices
    if not heterogeneity >= 0:
        raise ValueError(f"heterogeneity must be 0 or more, not {heterogeneity}")
    if bool(data) != bool(label):
        raise ValueError("--data and --label go together")
    if data and label:
        concentration = 1 / max(heterogeneity, 1e-6)
        shards = federation.read_shards(
            data, label, device_column or count, concentration, ignore or ()
        )
    else:
        shards = Shards.generated(count, heterogeneity)
    machines = own_fleet or Fleet.random(len(shards.rows), traces=traces)
    shards = federation.matched(shards, machines)
    untrained, best = shards.judge(np.zeros(shards.dim))[1], shards.judge(shards.fit())[1]
    target = max(best - 0.02, (untrained + best) / 2) if target is None else target
    notes = [*shards.notes]
    if untrained >= target:
        notes.append("The untrained model already meets the target.")
    notes.append(
        f"Trained in one place, the model's accuracy is {best:.3f}; the target is {target:.3f}."
    )
    if not shards.classes:
        notes.append("The label is a number, so accuracy is R squared.")
    if not own_fleet:
        notes.append("The devices are made up: small sensors of very uneven speed.")

    # 1 / smoothness is safe without delay; with n jobs in flight, an nth of it is.
    busy = min(concurrency, machines.size)
    channel = Devices(machines, busy, server_mbps)
    local, eta = 1 / (2 * shards.smoothness()), 1 / (shards.smoothness() * max(2, busy))
    servers = {
        "DBGD": learners.DBGD(eta, delta=1e-5),
        "delayed SGD": learners.OGD(eta),
        "serial SGD": learners.FedAvg(eta, local_steps=1, round_size=1),
        "FedAvg": learners.FedAvg(local, round_size=busy),
        "FedAsync": learners.FedAsync(local),
        "FedBuff": learners.FedBuff(local, buffer_size=busy),
    }
    world = Training(shards, channel, target=target)
    experiments = {"training": sb.Experiment(world, channel, servers, horizon, runs=3, notes=notes)}

    if machines.size > 1:
        # The deadline is ten times what a typical device takes to compute a job.
        deadline = 1 + 10 * 15 * world.batch * shards.dim / np.median(machines.ops_per_s)
        few = max(1, min(busy, machines.size // 5))
        channel = Devices(
            machines, few, server_mbps, f"{deadline:.0f}s", drift=3, drift_period="5min"
        )
        choosers = {
            "DEXP3": learners.DEXP3(),
            "Auto": learners.Auto(),
            "Thompson": learners.Thompson(),
            "random": learners.Uniform(),
            "round-robin": learners.RoundRobin(),
            "Oort": learners.Oort(),
        }
        choice = Selection(Training(shards, channel, target=target), servers["FedBuff"])
        note = (
            f"FedBuff trains, with {few} jobs at once. Speeds swing threefold every 5 minutes. "
            f"The loss is a job's seconds; one that fails or passes {deadline:.0f} s costs that."
        )
        experiments["selection"] = sb.Experiment(
            choice, channel, choosers, horizon, runs=3, notes=note
        )
    return sb.Study(experiments, functools.partial(analyse, machines))


def analyse(fleet: Fleet, results: sb.Results) -> None:
    for name, result in results.items():
        curves = pd.concat(
            pd.DataFrame(
                record.series["curve"].mean(axis=0), columns=["time (s)", "loss", "accuracy"]
            )
            .assign(learner=learner)
            .iloc[1:]
            for learner, record in result.records.items()
        )
        curves = curves[curves["time (s)"] > 0]
        for measure in ("accuracy", "loss") if len(curves) else ():
            axes = {"x": "time (s)", "y": measure, "by": "learner", "log": "x"}
            title = f"Held-out {measure} against simulated time"
            table = curves[["learner", "time (s)", measure]]
            result.exhibits.append(sb.Exhibit(f"{name}-{measure}", title, table, "lines", axes))

    training = results["training"]
    columns = ["device", "done", "start", "downloaded", "computed", "uploaded"]
    jobs = pd.concat(
        pd.DataFrame(training.records[name].series["timeline"][0], columns=columns).assign(
            learner=name
        )
        for name in ("FedAvg", "FedBuff")
    ).dropna(subset="device")
    title = "The first jobs of one run; a cross marks a job that failed"
    training.exhibits.append(sb.Exhibit("timeline", title, jobs, "timeline", {"panel": "learner"}))
    times = training.summary().time_to_target_s
    reached = [f"{name} {time:.3g} s" for name, time in times.dropna().sort_values().items()]
    missed = [f"{name} not in every run" for name in times.index[times.isna()]]
    results.findings.append(f"Time to the target accuracy: {', '.join(reached + missed)}.")

    if "selection" in results:
        groups = np.array_split(np.argsort(fleet.ops_per_s), min(10, fleet.size))
        shares = [
            (name, rank + 1, record.series["jobs"][:, group].sum() / record.series["jobs"].sum())
            for name, record in results["selection"].records.items()
            for rank, group in enumerate(groups)
        ]
        x = "group of devices, slowest first"
        table = pd.DataFrame(shares, columns=["learner", x, "share of jobs"])
        axes = {"x": x, "y": "share of jobs", "by": "learner"}
        results["selection"].exhibits.append(
            sb.Exhibit("participation", "Who took part", table, "lines", axes)
        )


if __name__ == "__main__":
    sb.main(scenario)
