"""Does adaptive path selection beat the shortest path?"""

import functools
from pathlib import Path
from typing import Annotated, Any, Literal

import networkx as nx
import numpy as np
import pandas as pd

import simband as sb
from simband import learners, nature, networks
from simband.core import units
from simband.networks.topology import Link, Topology
from simband.networks.traffic import Node


def scenario(
    topology: Annotated[str, "A Topology Zoo name, or a GML, GraphML or CSV file."] = "Abilene",
    source: Annotated[str | None, "By default, one end of the network."] = None,
    target: Annotated[str | None, "By default, the node farthest from the source."] = None,
    paths: Annotated[int, "How many of the shortest paths to choose among."] = 4,
    default_latency: Annotated[str | None, "For links without one, such as 5ms."] = None,
    default_capacity_mbps: Annotated[float, "For links without one."] = 1000,
    traffic: Annotated[Path | None, "A table of time_s, source, target, rate_mbps."] = None,
    congestion: Annotated[float, "Without --traffic: bursts, as a share of capacity."] = 1.05,
    failure: Annotated[str, "NODE,NODE,START[,END], as in A,B,20s,30s; or auto, or none."] = "auto",
    model: Annotated[Literal["load", "packets"], "How cross traffic is simulated."] = "load",
    choose: Annotated[
        Literal["path", "split", "links"], "One of the paths, shares of them, or any path by links."
    ] = "path",
    slot: Annotated[str | None, "Between packets: 10ms, or enough to span --traffic."] = None,
    timeout: Annotated[str | None, "When a packet counts as dropped; 200ms or more."] = None,
    horizon: Annotated[int, "The packets in a run."] = 3000,
) -> sb.Study:
    """Learn paths on a real network, under congestion and a link failure."""
    if paths < 2:
        raise ValueError(f"paths must be at least 2 for there to be a choice, not {paths}")
    graph = networks.read_topology(topology)
    network = functools.partial(
        networks.Network,
        graph,
        model=model,
        default_latency=default_latency,
        default_capacity_mbps=default_capacity_mbps,
    )
    idle = network()
    quiet = networks.Flow(idle, *_ends(graph, idle.topology, source, target), paths)
    link = _link_to_disturb(quiet)
    ends = idle.topology.name(link.tail), idle.topology.name(link.head)
    notes = [*idle.topology.assumed, f"Cross traffic is simulated as {model}."]

    cross: list[Any] = networks.read_traffic(traffic) if traffic else []
    times = np.unique(np.concatenate([[0], *(each.times_s for each in cross)]))
    span = 2 * times[-1] - times[-2:][0]  # the last rates hold for one more interval
    slot = slot or f"{max(10, np.ceil(1000 * span / max(horizon, 1))):.0f}ms"
    seconds = horizon * units.nanoseconds("slot", slot) / units.SECOND
    if congestion and not traffic:
        cross = [networks.Bursts(*ends, congestion * link.capacity_mbps, on="200ms", off="800ms")]
        notes.append(
            f"Made-up bursts load {ends[0]} > {ends[1]} to {congestion:.0%}, for 200 ms in every "
            "second on average. --congestion 0 removes them."
        )
    failures = []
    if failure == "auto":
        failures = [networks.Failure(*ends, f"{seconds / 2:f}s", f"{seconds * 3 / 4:f}s")]
        notes.append(
            f"A made-up failure cuts {ends[0]} - {ends[1]} from {seconds / 2:g} s to "
            f"{seconds * 3 / 4:g} s. --failure none removes it."
        )
    elif failure != "none":
        words = [word.strip() for word in failure.split(",")]
        if len(words) not in (3, 4):
            raise ValueError(
                f"failure must be NODE,NODE,START[,END], auto or none, not {failure!r}"
            )
        failures = [networks.Failure(*words)]
        if failures[0].start >= seconds * units.SECOND:
            raise ValueError(f"the failure starts at {words[2]}, but the run lasts {seconds:g} s")

    rate = 0.2 * link.capacity_mbps if choose == "split" and model == "load" else 0.0
    flow = networks.Flow(network(cross, failures), quiet.source, quiet.target, paths, timeout, rate)
    if rate:
        notes.append(f"The flow that is split is {rate:g} Mbit/s.")
    notes.append(
        f"Regret is in ms. A packet leaves every {slot}. "
        f"A drop costs the timeout, {flow.timeout_ms:g} ms."
    )
    world, lineup = _players(choose, flow)
    experiment = sb.Experiment(world, flow, lineup, horizon, slot=slot, runs=10, notes=notes)
    return sb.Study({"routing": experiment}, functools.partial(analyse, flow, seconds, choose))


def _ends(
    graph: nx.Graph, topology: Topology, source: str | None, target: str | None
) -> tuple[Node, Node]:
    """Ends that were not named are far apart, where there is most choice."""
    hops = nx.Graph(graph)
    core = max(nx.biconnected_components(hops), key=len, default=set(hops))

    def farthest(node: Node) -> Node:
        distance = nx.single_source_shortest_path_length(hops, node)
        return max(distance, key=lambda other: (other != node, other in core, distance[other]))

    last = None if target is None else topology.node(target)
    if source is None:
        first = farthest(next(node for node in hops if node in core) if last is None else last)
    else:
        first = topology.node(source)
    return first, farthest(first) if last is None else last


def _link_to_disturb(flow: networks.Flow) -> Link:
    """The link of the shortest path that the fewest others share."""
    least_shared = min(flow.paths[0], key=lambda link: sum(link in path for path in flow.paths))
    return flow.network.topology.links[least_shared]


def _players(choose: str, flow: networks.Flow) -> tuple[nature.Nature, dict[str, sb.Learner]]:
    if choose == "path":
        return nature.Latency(flow), {
            "shortest path": learners.FixedAction(0),
            "even split": learners.RoundRobin(),
            "DEXP3": learners.DEXP3(),
            "Auto": learners.Auto(),
        }
    world = nature.SplitLatency(flow) if choose == "split" else nature.LinkLatencies(flow)
    shortest, *others = map(learners.FixedAction, world.fixed_actions())
    lineup: dict[str, sb.Learner] = {"shortest path": shortest}
    if choose == "split":
        dbgd = learners.DBGD(delta=world.domain.inner_radius / 20, tuning="scaled")
        return world, lineup | {"even split": others[-1], "DBGD": dbgd}
    return world, lineup | {
        "random path": learners.Uniform(),
        "EdgeWeights": learners.EdgeWeights(),
    }


def analyse(flow: networks.Flow, seconds: float, choose: str, results: sb.Results) -> None:
    result, topology = results["routing"], flow.network.topology
    routes = {
        "path": list(map(topology.describe, flow.paths)),
        "latency_ms": list(map(topology.latency_ms, flow.paths)),
        "number": range(1, len(flow.paths) + 1),
    }
    result.exhibits.append(
        sb.Exhibit("paths", "Paths, one way without queueing", pd.DataFrame(routes))
    )
    results.findings.append(_verdict(result))
    if choose != "path":
        return

    shares, links = [], []
    places = topology.layout()
    for name in ("DEXP3", "Auto"):
        mean = result.records[name].series["path_shares"].mean(axis=0)
        times = (np.arange(len(mean)) + 0.5) * seconds / len(mean)
        shares += [
            (name, f"path {arm + 1}", times[at], share) for (at, arm), share in np.ndenumerate(mean)
        ]
        use = np.zeros(len(topology.links))
        for path, share in zip(flow.paths, mean.mean(axis=0), strict=True):
            use[list(path)] += share
        links += [
            (name, *map(topology.name, link[:2]), *places[link.tail], *places[link.head])
            + (use[index], index in flow.network.outages)
            for index, link in enumerate(topology.links)
        ]
    columns = ["learner", "source", "target", "x1", "y1", "x2", "y2", "share", "fails"]
    over_time = pd.DataFrame(shares, columns=["learner", "path", "time (s)", "share"])
    axes = {"x": "time (s)", "y": "share", "by": "path", "panel": "learner", "share_y": True}
    title = "Where the packets went; a cross marks a link that fails"
    result.exhibits += [
        sb.Exhibit(
            "map", title, pd.DataFrame(links, columns=columns), "network", {"panel": "learner"}
        ),
        sb.Exhibit("shares", "Each path's share of the packets", over_time, "lines", axes),
    ]


def _verdict(result: sb.Result) -> str:
    others = result.compare("shortest path", "mean_loss").drop("shortest path")
    name = others.difference.idxmin()
    saved, most, least = -others.loc[name, ["difference", "ci_low", "ci_high"]]
    if saved <= 0 or least <= 0:
        return "Nothing tried is clearly better than the shortest path here."
    interval = f" (95% interval {least:.3g} to {most:.3g})" if np.isfinite(least) else ""
    return (
        f"{name} saves {saved:.3g} ms a packet over the shortest path{interval}, "
        "where a drop costs the timeout."
    )


if __name__ == "__main__":
    sb.main(scenario)
