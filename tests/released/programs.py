"""Programs that a user of the release could have written. They use only the manual's names.

`record.py` runs them under the release, and the tests run them under today's code.
"""

import networkx as nx
import numpy as np
from scipy import stats

import simband as sb
from simband import channels, federation, learners, nature, networks

EDGES = [("s", "a"), ("a", "t"), ("s", "t"), ("a", "b"), ("b", "t")]
ARMS, CONTEXT_SIZE = 4, 2


class Cautious(sb.Learner):
    """A user's learner that keeps its problem, and files numbers by origin."""

    sees = "known delay"

    def start(self, problem, rng):
        self.problem, self.rng, self.t = problem, rng, 0
        self.weights, self.chances = np.ones(problem.arms), learners.Memos()

    def act(self):
        self.t += 1
        arm = sb.draw(self.weights, self.rng)
        self.chances.put(self.t, self.weights[arm] / self.weights.sum())
        return arm

    def observe(self, arm, loss, origin):
        rate = (self.problem.horizon + self.problem.total_delay) ** -0.5
        self.weights[arm] *= np.exp(-rate * loss / self.chances.pop(origin))


class Curious(Cautious):
    """It first reads a fact of its problem after it has been pickled."""

    def act(self):
        if self.t == 200:
            self.weights[self.problem.max_delay] *= 1000
        return super().act()


def serve(learner, slots, waiting, masked=False):
    """Drive a learner as a service would, with feedback three slots late. Return its actions."""
    actions = []
    for t in slots:
        world = np.random.default_rng(t)
        if masked:
            action = learner.act_among(np.arange(ARMS) != t % ARMS)
        elif learner.uses_context:
            action = learner.act(world.random(CONTEXT_SIZE))
        else:
            action = learner.act()
        actions.append(np.array(action).tolist())
        waiting.append((t, _report(learner, np.array(action), world, t)))
        if len(waiting) > 3:
            origin, report = waiting.pop(0)
            if masked and hasattr(learner, "observe_among"):
                learner.observe_among(*report, 1.0 + origin % 3)
            elif learner.sees == "anonymous":
                learner.observe(report[-1])
            elif learner.sees == "unknown delay":
                learner.observe(*report)
            else:
                learner.observe(*report, origin)
    return actions


def _report(learner, action, world, t):
    if action.ndim == 0:
        mean = 0.1 + 0.1 * int(action) + (0.45 if t > 60 else 0)
        return int(action), float(world.random() < mean)
    if learner.chooses == "paths":
        return (action * world.random(len(action)),)
    aim = 0.3 + 0.1 * world.random(len(action))
    if learner.sees == "full":
        return (2 * (action - aim),)
    points = [action, *(action + offset for offset in learner.probes())]
    return (np.array([((point - aim) ** 2).sum() for point in points]),)


def experiments():
    """Every learner, nature, channel and clock of the release, at least once."""
    rng = np.random.default_rng(0)
    coins, late = nature.Bernoulli([0.6, 0.3, 0.5]), channels.Periodic([2, 1, 0, 3, 0, 2, 1])

    def lineup(names):
        return {name: getattr(learners, name)() for name in names.split()}

    few = lineup("DEXP3 Thompson") | {"twin": sb.Undelayed("DEXP3")}
    yield "arms", sb.Experiment(coins, late, lineup(OF_ARMS), 200)
    for domain in (sb.Ball(3), sb.Box(-1, 2, dim=3), sb.Simplex(3)):
        bowls = nature.Quadratic(rng.random(120), rng.normal(0.5, 1, (120, 3)), domain)
        yield f"points in {domain}", sb.Experiment(bowls, late, lineup(OF_POINTS))
    paths = nature.EdgeTable(rng.random((120, 5)), sb.Routes(EDGES, "s", "t"))
    yield "paths", sb.Experiment(paths, late, lineup("EdgeWeights Uniform"))

    rows, column = rng.normal(size=(120, 2)), rng.normal(size=120)
    for world in (
        nature.LeastSquares(rows, column, sb.Ball(2)),
        nature.Logistic(rows, column > 0, sb.Ball(2)),
        nature.Function(lambda t, x: ((x - 0.2) ** 2).sum(), sb.Ball(2)),
    ):
        yield type(world).__name__, sb.Experiment(world, late, lineup("DBGD"), 120)
    for world in (
        nature.Table(rng.random((150, 3))),
        nature.Gaussian([0.3, 0.5], 0.2),
        nature.Piecewise([coins, nature.Bernoulli([0.1, 0.9, 0.5])], [70]),
        nature.Switching([0.2, 0.7], [50]),
        nature.Swinging([0.1, 0.3], 0.5),
        nature.Punisher([0.2, 0.4], memory=20),
    ):
        yield type(world).__name__, sb.Experiment(world, late, few, 150)
    audience = nature.LogisticAudience(rows, rng.normal(size=(3, 2)))
    window = channels.Conversions([1, stats.geom(0.1), 30], 15)
    readers = lineup("OTFLinUCB LinearThompson DelayedUCB DEXP3")
    yield "conversions", sb.Experiment(audience, window, readers, 200)

    travel = channels.Distribution(stats.lognorm(1, scale=40), unit="ms")
    for name, (channel, slot) in {
        "series": (channels.Series(channels.Lossy(0.1, travel), channels.Batched("90ms")), "10ms"),
        "by arm": (channels.PerArm([0, channels.Resampled([1, 9]), channels.Batched(7)]), None),
        "by loss": (channels.ByLoss([1, stats.expon(scale=9)]), None),
        "withheld": (channels.Series(channels.Withholder(200, 20), stats.geom(0.5)), None),
        "poisson": (travel, sb.Poisson("50/s")),
        "daily": (channels.Conversions("2h", "5h"), sb.Poisson("5/h", daily=0.6)),
        "logged": ("70ms", sb.Timestamps(rng.random(150).cumsum() / 20, unit="s")),
    }.items():
        yield name, sb.Experiment(coins, channel, few, 150, slot=slot)

    graph = nx.Graph()
    for one, other, latency in [("A", "X", 5), ("X", "B", 5), ("A", "B", 30)]:
        graph.add_edge(one, other, latency_ms=latency, capacity_mbps=5)
    trouble = [networks.Bursts("X", "B", 6, "200ms", "1s")], [networks.Failure("A", "X", "1s")]
    for model in ("packets", "load"):
        network = networks.Network(graph, *trouble, model=model)
        flow, other = (networks.Flow(network, "A", "B", paths=2) for _ in range(2))
        rival = sb.Experiment(nature.Latency(other), other, lineup("DEXP3"), 150, slot="10ms")
        parts = nature.Latency(flow), flow, lineup("DEXP3 Thompson"), 150
        yield model, sb.Experiment(*parts, slot="10ms", company={"rival": rival})
    parts = nature.LinkLatencies(flow), flow, lineup("EdgeWeights"), 150
    yield "links", sb.Experiment(*parts, slot="10ms")
    flow = networks.Flow(network, "A", "B", paths=2, rate_mbps=1)
    parts = nature.SplitLatency(flow), flow, {"DBGD": learners.DBGD(1e-4, 0.01)}, 150
    yield "split", sb.Experiment(*parts, slot="10ms")

    devices = federation.Devices(federation.Fleet.random(8), 3, server_mbps=1, deadline="3s")
    training = federation.Training(federation.Shards.generated(8), devices, target=0.7)
    servers = lineup("FedAvg FedAsync FedBuff") | {
        "OGD": learners.OGD(0.05),
        "DBGD": learners.DBGD(0.05, 1e-5),
    }
    yield "training", sb.Experiment(training, devices, servers, 80)
    selection = federation.Selection(training, learners.FedBuff(buffer_size=3))
    choosers = lineup("DEXP3 Auto Thompson Uniform RoundRobin Oort")
    yield "selection", sb.Experiment(selection, devices, choosers, 80)


OF_ARMS = (
    "Auto BOLD CLW DAdaExp3 DEW DEXP3 DelayedUCB EXP3 EpsilonGreedy FixedShare LinearThompson "
    "OTFLinUCB Oort QPMD RoundRobin Skipper SuccessiveElimination Thompson TsallisINF UCB1 "
    "Uniform ZimmertSeldin"
)
OF_POINTS = "BCO CLWBCO DBGD FKM FedAsync FedAvg FedBuff GOLD OGD SOLID TwoPoint Uniform"


def numbers(experiment):
    """Two runs of each learner, as plain data."""
    table = experiment.run(runs=2, seed=7).runs().astype(float)
    return {
        learner: rows.dropna(axis=1, how="all").to_dict("list")
        for learner, rows in table.groupby("learner")
    }
