"""Weights over arms that change, and are sampled, in O(log K)."""

import math

import numpy as np

from simband.core.part import Floats, Mask, compilable
from simband.core.vectors import add_scaled, normalise

#: A weight of 1 in whole units, and the total below which the units become too coarse.
ONE, LOW = 2.0**61, 2.0**-8
#: A floor for when none is asked for, so that no weight becomes 0.
TINY = 1e-200


@compilable
class WeightTree:
    """Weights that sum to at most about 1, kept also in whole units in a binary tree.

    Node n holds the sum of nodes 2n and 2n + 1. In whole numbers the sums never drift, and a
    draw is three times as quick. Owners rescale the weights when their total falls below
    `LOW`, which keeps a unit below 2^-53 of it: as fine as a random float.
    """

    def __init__(self, arms: int) -> None:
        self.leaves = 1 << (arms - 1).bit_length()
        self.nodes = np.zeros(2 * self.leaves, dtype=np.int64)
        self.weights = np.full(arms, 1 / arms)
        self.total = 1.0
        self.resum()

    def probabilities(self) -> Floats:
        return self.weights / self.total

    def set(self, arm: int, weight: float) -> None:
        nodes, node = self.nodes, self.leaves + arm
        self.total = (nodes[1] - nodes[node]) / ONE + weight
        self.weights[arm] = weight
        change = int(weight * ONE) - nodes[node]
        while node > 0:
            nodes[node] += change
            node >>= 1

    def resum(self) -> None:
        """Call this after changing `weights` directly."""
        nodes = self.nodes
        for arm in range(len(self.weights)):
            nodes[self.leaves + arm] = int(self.weights[arm] * ONE)
        for node in range(self.leaves - 1, 0, -1):
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1]
        self.total = nodes[1] / ONE

    def draw(self, uniform: float) -> int:
        nodes, node = self.nodes, 1
        remaining = min(int(uniform * nodes[1]), nodes[1] - 1)
        while node < self.leaves:
            beyond = remaining - nodes[2 * node]
            go_left = beyond >> 63  # -1 or 0: a branch here could not be predicted
            remaining = beyond + (nodes[2 * node] & go_left)
            node = 2 * node + 1 + go_left
        return int(node - self.leaves)


@compilable
class FlooredWeights:
    """Weights w with a floor, which also remembers them as they were at the last `freeze`.

    The probabilities are w / sum(w). The weights are seldom normalised, and a frozen weight is
    copied only when it is about to change, so a step costs O(log K) until the floor is reached.
    """

    def __init__(self, arms: int, floor: float) -> None:
        self.tree, self.floor, self.smallest = WeightTree(arms), max(floor, TINY), 1 / arms
        self.freezes, self.frozen_sum = 0, self.tree.total
        self.copies, self.copied_at = np.zeros(arms), np.full(arms, -1)

    def freeze(self) -> None:
        self.freezes += 1
        self.frozen_sum = self.tree.total

    def frozen(self, arm: int) -> float:
        copy, current = self.copies[arm], self.tree.weights[arm]
        self.copies[arm] = copy if self.copied_at[arm] == self.freezes else current
        self.copied_at[arm] = self.freezes
        return self.copies[arm]

    def multiply(self, arm: int, factor: float) -> None:
        """Call `frozen` for this arm first, if its frozen weight may still be wanted."""
        weight = self.tree.weights[arm] * factor
        self.tree.set(arm, weight)
        self.smallest = min(self.smallest, weight)

    def normalise_and_floor(self) -> None:
        if self.smallest >= self.floor * self.tree.total and self.tree.total >= LOW:
            return
        weights, total = self.tree.weights, 0.0
        for arm in range(len(weights)):
            self.frozen(arm)
            total += weights[arm]
        for arm in range(len(weights)):
            weights[arm] = max(weights[arm] / total, self.floor)
        self.smallest = max(self.smallest / total, self.floor)
        self.tree.resum()


@compilable
class ExponentialWeights:
    """p(k) proportional to exp(-eta L(k)). The totals L are kept, so no weight is lost to zero."""

    def __init__(self, arms: int, eta: float) -> None:
        self.eta = eta
        self.totals = np.zeros(arms)
        self.tree = WeightTree(arms)
        self.scale = 1 / arms

    def probability(self, arm: int) -> float:
        return self.tree.weights[arm] / self.tree.total

    def add(self, arm: int, loss: float) -> None:
        self.totals[arm] += loss
        self.tree.set(arm, math.exp(-self.eta * self.totals[arm]) * self.scale)
        if self.tree.total < LOW:
            self._rescale()

    def add_to_all(self, losses: Floats) -> None:
        add_scaled(self.totals, 1.0, losses)
        self._rescale()

    def _rescale(self) -> None:
        totals, weights = self.totals, self.tree.weights
        least, total = math.inf, 0.0
        for arm in range(len(totals)):
            least = min(least, totals[arm])
        for arm in range(len(totals)):
            totals[arm] -= least
            weights[arm] = math.exp(-self.eta * totals[arm])
            total += weights[arm]
        self.scale = 1 / total
        for arm in range(len(totals)):
            weights[arm] *= self.scale
        self.tree.resum()


def exponential_among(totals: Floats, eta: float, available: Mask) -> Floats:
    """Chances in proportion to exp(-eta L), from the totals, since the weights may all be 0."""
    chances, least = np.zeros(len(totals)), math.inf
    for arm in range(len(totals)):
        least = min(least, totals[arm]) if available[arm] else least
    for arm in range(len(totals)):
        if available[arm]:
            chances[arm] = math.exp(eta * (least - totals[arm]))
    normalise(chances)
    return chances
