"""The lessons' experiments and figures. They use only simband's public names, and not marimo.

Everything here is small enough for the SimPy engine, so no picture waits for a compile.
"""

import functools
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import simband as sb
from simband import channels, learners, nature, networks

BLUE, RED, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#8a93a0"
ARMS = [BLUE, RED, GREEN]
STEP_SLOTS, ROUTING_SLOTS = 14, 1200


def _panels(*widths: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(9, 3.6))
    axes = figure.subplots(1, len(widths), width_ratios=widths)
    figure.subplots_adjust(0.08, 0.15, 0.98, 0.9, wspace=0.28)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _trace(
    world: nature.Nature, channel: Any, learner: sb.Learner, horizon: int, **more: Any
) -> sb.Trace:
    experiment = sb.Experiment(world, channel, {"it": learner}, horizon, **more)
    return experiment.trace("it", engine="simpy")


ETA, DELTA1, DELTA2 = 0.3, 3.0, 0.3


@functools.cache
def _steps() -> sb.Trace:
    losses = nature.Table([[0.2, 0.9, 0.6]] * STEP_SLOTS)
    return _trace(
        losses,
        channels.Periodic([2, 1, 0, 3, 0, 2, 1]),
        learners.DEXP3(ETA, DELTA1, DELTA2),
        STEP_SLOTS,
    )


def one_slot(t: int = 3) -> Figure:
    """Lesson 1: what has been played, what is in flight, and p_t."""
    trace, (figure, (flights, bars)) = _steps(), _panels(2.2, 1)
    for origin in range(1, t + 1):
        arm, lands = trace.action[origin - 1], origin + trace.delay[origin - 1]
        style = {
            "color": ARMS[arm],
            "lw": 4 if lands == t else 2,
            "alpha": 0.35 if lands < t else 1,
        }
        flights.plot(
            [origin - 0.4, min(lands, t) + 0.4], [origin] * 2, ":" if lands > t else "-", **style
        )
        flights.plot(origin - 0.4, origin, "o", color=ARMS[arm])
        if lands <= t:
            flights.plot(lands + 0.4, origin, ">", color=ARMS[arm], ms=9)
    flights.axvline(t + 0.5, color=GREY)
    ticks = range(1, STEP_SLOTS + 1)
    flights.set(
        xlim=(0.3, STEP_SLOTS + 0.7), ylim=(STEP_SLOTS + 0.7, 0.3), xticks=ticks, yticks=ticks
    )
    flights.set(
        xlabel="slot", ylabel="feedback of decision", title="Thick: lands now. Dotted: in flight"
    )
    bars.bar_label(
        bars.bar(["arm 0", "arm 1", "arm 2"], np.asarray(trace.policy)[t - 1], color=ARMS),
        fmt="%.3f",
    )
    bars.set(ylim=(0, 1), title=f"p at decision {t}")
    return figure


def one_slot_sums(t: int = 3) -> str:
    """Equations 5 to 8 for each arrival of slot t, as a Markdown table."""
    trace = _steps()
    p = p_t = np.asarray(trace.policy)[t - 1]
    rows = []
    for origin in np.flatnonzero(np.arange(1, STEP_SLOTS + 1) + trace.delay == t):
        arm, loss = trace.action[origin], trace.loss[origin]
        estimate = loss / p_t[arm]
        tilted = p * np.exp(-ETA * min(DELTA1, estimate) * (np.arange(3) == arm))
        floored = np.maximum(tilted / tilted.sum(), DELTA2 / 3)
        p = floored / floored.sum()
        vectors = " | ".join(", ".join(f"{x:.3f}" for x in each) for each in (tilted, floored, p))
        rows.append(
            f"| {origin + 1} | {arm} | {loss} / {p_t[arm]:.3f} = {estimate:.3f} | {vectors} |"
        )
    header = (
        "| from slot | arm | (5) estimate | (6) tilt | (7) floor | (8) new p |\n" + "|---" * 6 + "|"
    )
    return (
        "\n".join([header, *rows]) if rows else "Nothing lands in this slot, so p stays as it is."
    )


SHAPES = {
    "fixed": channels.Fixed,
    "geometric": lambda mean: channels.Distribution(stats.geom(1 / (1 + mean), loc=-1)),
    "heavy-tailed": lambda mean: channels.Distribution(stats.pareto(1.2, scale=1e-6 + mean / 6)),
    "batched": lambda mean: channels.Batched(2 * mean + 1),
}


def cost_of_delay(mean: int = 100, shape: str = "fixed") -> Figure:
    """Lesson 2: regret against the undelayed twin, and the delays behind it."""
    lineup: dict[str, Any] = {
        "DEXP3": learners.DEXP3(),
        "its twin, with no delay": sb.Undelayed("DEXP3"),
    }
    experiment = sb.Experiment(nature.Bernoulli([0.2, 0.6, 0.7]), SHAPES[shape](mean), lineup, 1000)
    figure, (curves, spread) = _panels(1.8, 1)
    experiment.run(runs=8, engine="simpy").plot(curves).set(
        ylim=(0, 310), title="What the delay costs"
    )
    delays = experiment.trace("DEXP3", engine="simpy").delay
    spread.hist(delays[np.isfinite(delays)], bins=np.arange(0, 601, 20), color=BLUE)
    spread.set(xlabel="delay in slots", title="The delays that ended")
    return figure


def biased_estimate(delay: int = 30, delta1: float = 5.0, delta2: float = 0.1) -> Figure:
    """Lesson 3: DEXP3 divides by the probability at arrival, not at the origin."""
    learner = learners.DEXP3(0.05, delta1, delta2)
    trace = _trace(nature.Table([[0.1, 0.8]] * 300), delay, learner, 300)
    p, (figure, (left, right)) = np.asarray(trace.policy)[:, 1].clip(1e-6), _panels(1, 1)
    played = np.flatnonzero((trace.action == 1) & np.isfinite(trace.delay))
    lands = played + delay
    left.plot(p, color=RED)
    left.axhline(delta2 / 2, color=GREY, ls="--", label="the floor, δ₂ / K")
    left.set(yscale="log", ylim=(1e-3, 1), xlabel="slot", title="The bad arm's probability")
    right.plot(
        lands,
        0.8 / p[played],
        "o",
        color=BLUE,
        mfc="none",
        label="unbiased: loss / p at the origin",
    )
    right.plot(lands, 0.8 / p[lands], "x", color=RED, label="DEXP3: loss / p at arrival")
    right.axhline(delta1, color=GREY, ls="--", label="the cap, δ₁")
    right.set(
        yscale="log",
        ylim=(0.5, 1000),
        xlim=(0, 300),
        xlabel="slot of arrival",
        title="Its loss estimates",
    )
    for ax in (left, right):
        ax.legend(fontsize="small", loc="upper right")
    return figure


def straggler(delay: int = 300) -> Figure:
    """Lesson 3: one late report, and both tunings."""
    lineup = {
        "Theorem 1's tuning": learners.DEXP3(tuning="theorem"),
        "simband's default": learners.DEXP3(),
    }
    losses = nature.Table([[0.5, 1.0]] * 1500)
    experiment = sb.Experiment(losses, channels.Replay([delay] + [0] * 1499), lineup)
    figure, (curves, caps) = _panels(1.8, 1)
    experiment.run(runs=4, engine="simpy").plot(curves).set(
        ylim=(0, 400), title=f"One delay of {delay}"
    )
    values = [min(vars(experiment.started(name))["delta1"], 99) for name in lineup]
    caps.bar_label(caps.bar(["theorem", "default"], values, color=ARMS), fmt="%.2f")
    caps.set(title="The cap δ₁")
    return figure


def stale_gradients(delay: int = 8, eta: float = 0.05) -> Figure:
    """Lesson 4: DBGD over the contours of a valley."""

    def valley(t: int, x: Any) -> Any:
        return (x[0] - 0.5) ** 2 / 2 + 1.5 * (x[1] - 0.3) ** 2

    figure, (plane, losses) = _panels(1, 1.3)
    grid = np.meshgrid(*[np.linspace(-0.3, 1, 60)] * 2)
    plane.contour(*grid, np.sqrt(valley(0, grid)), 10, colors="#d5dae1", linewidths=0.8)
    for d, colour in ((0, GREEN), (delay, RED)):
        trace = _trace(nature.Function(valley, sb.Ball(2)), d, learners.DBGD(eta, 1e-3), 150)
        plane.plot(*trace.action.T, ".-", color=colour, ms=3, lw=1)
        losses.plot(trace.loss, color=colour, label=f"delay {d}")
    plane.plot(0.5, 0.3, "k*", ms=10)
    plane.set(aspect="equal", title="The path from (0, 0) to the star")
    losses.set(yscale="log", ylim=(1e-6, 10), xlabel="slot", title="The loss")
    losses.legend()
    return figure


@functools.cache
def _routed(learner: str) -> tuple[nx.Graph, networks.Flow, sb.Trace]:
    graph = networks.read_topology("Abilene")
    failure = networks.Failure("Kansas City", "Indianapolis", "5s")
    network = networks.Network(graph, failures=[failure])
    flow = networks.Flow(network, "Seattle", "New York", paths=4)
    player = getattr(learners, learner)()
    return graph, flow, _trace(nature.Latency(flow), flow, player, ROUTING_SLOTS, slot="10ms")


def rerouting(seconds: float = 5.5, learner: str = "Auto") -> Figure:
    """Lesson 5: the last 30 packets on the map, and each path's share until now."""
    (graph, flow, trace), (figure, (atlas, shares)) = _routed(learner), _panels(1.5, 1)
    places = {node: np.array([at["Longitude"], at["Latitude"]]) for node, at in graph.nodes.items()}
    nx.draw_networkx_edges(nx.Graph(graph), places, ax=atlas, edge_color="#c4c9d0")
    for node, label in graph.nodes(data="label"):
        atlas.annotate(label, places[node], (2, 5), textcoords="offset points", size=7)
    named = {label: places[node] for node, label in graph.nodes(data="label")}
    if seconds >= 5:
        atlas.plot(*(named["Kansas City"] + named["Indianapolis"]) / 2, "kX", ms=14, zorder=5)
    now, colours = min(ROUTING_SLOTS, round(seconds * 100)), [*ARMS, "#CC79A7"]
    for slot in range(max(0, now - 30), now):  # slowed down tenfold, so that several show
        nodes = flow.nodes(trace.action[slot])
        stops = np.array([places[node] for node in nodes])
        along = (now - slot) / 30 * (len(stops) - 1)
        if trace.loss[slot] == flow.timeout_ms:  # it gets no further than the failed link
            along = min(
                along, [graph.nodes[node]["label"] for node in nodes].index("Kansas City") + 0.3
            )
        where = [np.interp(along, range(len(stops)), column) for column in stops.T]
        atlas.plot(
            *where,
            "x" if trace.loss[slot] == flow.timeout_ms else "o",
            color=colours[trace.action[slot]],
        )
    atlas.set_title(f"{seconds:.1f} s: packets, slowed down; × is lost")
    atlas.set_axis_off()
    for arm, colour in enumerate(colours):
        recent = np.convolve(trace.action == arm, np.ones(30))[:now] / np.arange(1, now + 1).clip(
            max=30
        )
        shares.plot(np.arange(now) / 100, recent, color=colour, label=f"path {arm + 1}")
    shares.axvline(5, color=GREY, ls="--")
    shares.set(xlim=(0, 12), ylim=(-0.03, 1.03), xlabel="seconds", title="Each path's share")
    shares.legend(fontsize="small", loc="center right")
    return figure


def ranking(yours: sb.Learner, delay: int = 20) -> Figure:
    """Lesson 6: a learner against the built-ins."""
    rivals = {"Auto": learners.Auto(), "DEXP3": learners.DEXP3(), "uniform": learners.Uniform()}
    experiment = sb.Experiment(
        nature.Bernoulli([0.6, 0.3, 0.7]), channels.Fixed(delay), {"yours": yours, **rivals}, 600
    )
    result, (figure, (curves, ranks)) = experiment.run(runs=5, engine="simpy"), _panels(1.6, 1)
    result.plot(curves)
    order = result.summary().sort_values("regret", ascending=False)
    errors = order.regret - order.ci_low, order.ci_high - order.regret
    ranks.barh(
        order.index,
        order.regret,
        xerr=errors,
        color=[BLUE if n == "yours" else GREY for n in order.index],
    )
    ranks.set(xlabel="regret", title=f"With a delay of {delay}")
    return figure
