"""The chance that each of several Beta samples is the least, in code that compiles.

The integrals are over y = ln(x / (1 - x)), where every Beta's density is one smooth hump.
"""

import math

import numpy as np
from numpy.polynomial import legendre

from simband.core.part import Floats, Mask
from simband.core.vectors import normalise
from simband.learners.choosing import is_offered

#: A sample's range leaves out a chance of about exp(-TAIL) at each end.
TAIL = 21.0
#: A panel's Gauss-Legendre nodes, and its width in standard deviations if one arm contends.
NODES, PANEL = 10, 3.5


def _quadrature() -> tuple[Floats, Floats, Floats]:
    """Nodes and weights in [0, 1], and what turns a running sum of masses into their integral."""
    nodes, weights = legendre.leggauss(NODES)
    polynomials = np.linalg.inv(legendre.legvander(nodes, NODES - 1))
    integrals = legendre.legval(nodes, legendre.legint(polynomials, lbnd=-1))
    return (nodes + 1) / 2, weights / 2, integrals / weights[:, None] - np.tri(NODES).T


PLACES, WEIGHTS, CORRECTION = _quadrature()


def chances_of_least_beta(a: Floats, b: Floats, available: Mask | None = None) -> Floats:
    """For shapes of 1 or more. Arms that are not available get 0.

    Examples:
        >>> chances_of_least_beta(np.array([1.0, 1.0]), np.array([1.0, 3.0])).round(6)
        array([0.25, 0.75])
    """
    chances, lows, spreads = np.zeros(len(a)), np.zeros(len(a)), np.zeros(len(a))
    end = math.inf  # of the first range to end, since no larger value can be the least
    for arm in range(len(a)):
        lows[arm] = math.inf
        if is_offered(available, arm):
            mode, spreads[arm] = math.log(a[arm] / b[arm]), math.sqrt(1 / a[arm] + 1 / b[arm])
            reach = math.sqrt(2 * TAIL) * spreads[arm]
            lows[arm] = mode - reach - TAIL / a[arm]
            end = min(end, mode + reach + TAIL / b[arm])
    contenders = [arm for arm in range(len(a)) if lows[arm] < end]
    if len(contenders) == 1:
        chances[contenders[0]] = 1.0
        return chances
    log_x, log_rest, weights = _nodes(_panels(contenders, lows, spreads, end), end)
    hazards, all_exceed = [], np.ones(len(weights))
    for arm in contenders:
        at_end = _log_density(a[arm], b[arm], end)
        mass = weights * np.exp(a[arm] * log_x + b[arm] * log_rest + at_end)
        within = np.dot(mass.reshape(-1, NODES), CORRECTION).ravel()
        exceeds = np.maximum(1 - mass.cumsum() - within, 1e-30)
        all_exceed *= exceeds
        mass /= exceeds
        hazards.append(mass)
    for place, arm in enumerate(contenders):
        chances[arm] = np.dot(hazards[place], all_exceed)
    normalise(chances)
    return chances


def _panels(contenders: list[int], lows: Floats, spreads: Floats, end: float) -> list[float]:
    """Their edges, from ``end`` down and measured from it. Each suits the narrowest arm in it."""
    # The least of many samples varies less than one of them does.
    edges, scale = [0.0], PANEL / math.sqrt(1 + math.log(len(contenders)) / 2)
    while True:
        edge, spread = edges[len(edges) - 1], math.inf
        for arm in contenders:
            if lows[arm] - end < edge:
                spread = min(spread, spreads[arm])
        if spread == math.inf:
            return edges
        # Small shapes bend within a unit of y, however wide their tails make them.
        edges.append(edge - scale * spread / (1 + spread))


def _nodes(edges: list[float], end: float) -> tuple[Floats, Floats, Floats]:
    """In rising order: ln x and ln(1 - x), each less its value at ``end``, and the weight."""
    size, odds, node = (len(edges) - 1) * NODES, math.exp(end), 0
    log_x, log_rest, weights = np.zeros(size), np.zeros(size), np.zeros(size)
    for panel in range(len(edges) - 1, 0, -1):
        width = edges[panel - 1] - edges[panel]
        for each in range(NODES):
            log_x[node], log_rest[node] = _log_changes(odds, edges[panel] + width * PLACES[each])
            weights[node] = width * WEIGHTS[each]
            node += 1
    return log_x, log_rest, weights


def _log_changes(odds: float, step: float) -> tuple[float, float]:
    """Of x and 1 - x, as y steps away from ln(odds); so exact that 10^12 times them is, too."""
    if odds < 1:
        log_rest = -math.log1p(odds / (1 + odds) * math.expm1(step))
        return log_rest + step, log_rest
    log_x = -math.log1p(math.expm1(-step) / (1 + odds))
    return log_x, log_x - step


def _log_density(a: float, b: float, y: float) -> float:
    log_x, log_rest = _log_changes(a / b, y - math.log(a / b))
    at_mode = math.log(a * b / (a + b) / (2 * math.pi)) / 2
    at_mode += _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    return at_mode + a * log_x + b * log_rest


def _stirling_error(z: float) -> float:
    if z > 1000:  # where the difference below would be lost in rounding
        return 1 / (12 * z)
    return math.lgamma(z) - (z - 0.5) * math.log(z) + z - math.log(2 * math.pi) / 2
