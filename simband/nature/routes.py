"""The paths through a graph without loops, each written as a 0 or 1 for every edge."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.feedback.edges import EdgeLosses
from simband.core.part import Floats, compilable
from simband.core.vectors import dot
from simband.nature.base import Comparator, ConvexNature
from simband.nature.domains import Domain


@compilable
class Routes(Domain):
    """The paths from ``source`` to ``target`` over one-way ``edges``, given as pairs of nodes.

    Attributes:
        edges: For each coordinate, its edge's position in the list given. Edges on no path are
            left out, and the rest are ordered so that a path meets them in turn.
        tails: Each edge's first node, numbered likewise from the source, 0, to the target.
        heads: Its second node.
        ways: The number of paths from each node to the target.
    """

    def __init__(
        self, edges: Iterable[tuple[Hashable, Hashable]], source: Hashable, target: Hashable
    ) -> None:
        import networkx as nx

        pairs = [tuple(edge[:2]) for edge in edges]
        graph = nx.DiGraph(pairs)
        if not nx.is_directed_acyclic_graph(graph):
            raise ValueError("the edges must form no loop")
        if source not in graph or target not in nx.descendants(graph, source):
            raise ValueError(f"no route leads from {source} to {target}")
        useful = nx.descendants(graph, source) & nx.ancestors(graph, target) | {source, target}
        order = [node for node in nx.topological_sort(graph) if node in useful]
        number = {node: at for at, node in enumerate(order)}
        kept = [(number[u], number[v], at) for at, (u, v) in enumerate(pairs) if {u, v} <= useful]
        self.tails, self.heads, self.edges = np.array(sorted(kept)).T.copy()
        self.dim = validation.whole("the number of edges", len(kept), most=10**5)
        self.ways = np.zeros(len(order))
        self.ways[-1] = 1
        for tail, head in zip(self.tails[::-1], self.heads[::-1], strict=True):
            self.ways[tail] += self.ways[head]
        self.count = float(self.ways[0])
        self._made_with = ((f"{self.count:,.0f} paths over {self.dim} edges",), {})

    def contains(self, x: Floats) -> bool:
        node = 0
        for edge in range(len(x)):
            if x[edge] == 1 and self.tails[edge] == node:
                node = self.heads[edge]
            elif x[edge] != 0:
                return False
        return node == len(self.ways) - 1

    def sample(self, rng: np.random.Generator) -> Floats:
        x, node, remaining = np.zeros(self.dim), 0, rng.random()
        for edge in range(self.dim):
            if self.tails[edge] == node:
                remaining -= self.ways[self.heads[edge]] / self.ways[node]
                if remaining < 0 or edge + 1 == self.dim or self.tails[edge + 1] != node:
                    x[edge], node, remaining = 1.0, self.heads[edge], rng.random()
        return x

    def cheapest(self, costs: Floats) -> Floats:
        """The path with the least total cost."""
        onward, exits = np.full(len(self.ways), np.inf), np.zeros(len(self.ways), dtype=np.int64)
        onward[-1] = 0
        for edge in range(self.dim - 1, -1, -1):
            cost = costs[edge] + onward[self.heads[edge]]
            if cost <= onward[self.tails[edge]]:
                onward[self.tails[edge]], exits[self.tails[edge]] = cost, edge
        x, node = np.zeros(self.dim), 0
        while node < len(self.ways) - 1:
            x[exits[node]], node = 1.0, self.heads[exits[node]]
        return x


@compilable
class EdgeTable(ConvexNature):
    """A loss in [0, 1] for each slot and edge. A path loses their sum, and sees each of its own."""

    offers = "paths"
    domain: Routes

    def __init__(self, losses: ArrayLike, routes: Routes) -> None:
        table = validation.numbers("losses", losses, ndim=2, within=(0, 1))
        if table.shape[1] <= routes.edges.max():
            raise ValueError(f"losses need a column for each edge, but have {table.shape[1]}")
        self.losses = validation.numbers("losses", table[:, routes.edges], ndim=2)
        self.domain, self.length = routes, len(table)

    def loss(self, t: int, action: Floats) -> float:
        return dot(self.losses[t - 1], action)

    def edge_losses(self, t: int) -> Floats:
        return self.losses[t - 1]

    def feedback_for(self, learner: object) -> EdgeLosses:
        return EdgeLosses(self.domain.dim)

    def comparator(self, horizon: int) -> Comparator:
        best = self.domain.cheapest(self.losses[:horizon].sum(axis=0))
        edges = self.domain.edges[best > 0].tolist()
        return Comparator(f"the path of edges {edges}", self.losses[:horizon] @ best)
