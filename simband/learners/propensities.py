"""The chance that each of several independent samples is the least, as samplers' propensities."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from simband.core.part import Floats, Mask, inner_parts
from simband.learners.base import Learner
from simband.learners.choosing import checked_offer

#: Takes a column of n values, and gives an n x K table, as numpy's broadcasting does.
ForEachArm = Callable[[Floats], Floats]
Method = TypeVar("Method", bound=Callable[..., Floats])

#: Each sample's range is marked where a normal has these scores. 1e-12 lies beyond each end.
SCORES = np.arange(-7.0, 7.5)
NODES = 12


def deferred(policy: Method) -> Method:
    """Mark a ``policy`` method as slow, or as plain Python.

    No engine calls it then, even through a wrapper, until someone reads a trace's ``policy``.
    """
    policy.is_deferred = True  # type: ignore[attr-defined]
    return policy


def has_deferred_policy(learner: Learner) -> bool:
    methods = [getattr(type(each), "policy", None) for each in (learner, *inner_parts(learner))]
    return methods[0] is not Learner.policy and any(hasattr(m, "is_deferred") for m in methods)


def chances_of_least(
    cdf: ForEachArm, quantile: ForEachArm, available: Mask | None = None
) -> Floats:
    """For each arm, the integral of the chance that all the others exceed x, over its own cdf.

    The samples are independent and continuous. Arms that are not available get 0.

    Examples:
        >>> rates = np.array([1.0, 3.0])  # of two exponential samples
        >>> chances_of_least(lambda x: -np.expm1(-rates * x), lambda u: -np.log1p(-u) / rates)
        array([0.25, 0.75])
    """
    levels, nodes, weighted_slopes = _quadrature()
    marks = quantile(levels[:, None])
    chances = np.zeros(marks.shape[1])
    offered = slice(None) if available is None else checked_offer(available, len(chances))
    edges = _panel_edges(marks[:, offered])
    x = edges[:-1, None] + np.diff(edges)[:, None] * nodes
    below = cdf(x.reshape(-1, 1))[:, offered].reshape(*x.shape, marks[0, offered].size)
    chances[offered] = (_product_of_others(1 - below) * (weighted_slopes @ below)).sum(axis=(0, 1))
    chances = chances.clip(0)
    if not abs(chances.sum() - 1) < 1e-3:
        raise ValueError("cdf and quantile must describe the same continuous distributions")
    return chances / chances.sum()


def chances_of_largest(
    cdf: ForEachArm, quantile: ForEachArm, available: Mask | None = None
) -> Floats:
    return chances_of_least(lambda x: 1 - cdf(-x), lambda u: -quantile(1 - u), available)


def _panel_edges(marks: Floats) -> Floats:
    """Panels with at most one mark of each arm inside, so that every cdf is smooth on each.

    They end with the first sample that ends, since no larger value can be the least.
    """
    arms, last = np.arange(marks.shape[1]), len(marks) - 1
    edges, end = [marks[0].min()], marks[last].min()
    while edges[-1] < end:
        passed = (marks <= edges[-1]).sum(axis=0)
        next_but_one = np.where(passed, np.minimum(passed + 1, last), 0)
        edges.append(marks[next_but_one, arms].min())
    return np.array(edges)


def _product_of_others(factors: Floats) -> Floats:
    """Along the last axis, without dividing, since a factor may be 0."""
    products = np.ones_like(factors)
    products[..., 1:] = factors[..., :-1].cumprod(axis=-1)
    products[..., :-1] *= factors[..., :0:-1].cumprod(axis=-1)[..., ::-1]
    return products


@functools.cache
def _quadrature() -> tuple[Floats, Floats, Floats]:
    """The marks' levels; Gauss-Lobatto nodes in [0, 1]; and weights times differentiation.

    The last turns a cdf at a panel's nodes into the mass that each node stands for.
    """
    from numpy.polynomial import legendre
    from scipy import special

    basis = np.eye(NODES)
    nodes = np.concatenate([[-1], legendre.legroots(legendre.legder(basis[-1])), [1]])
    values, slopes = (legendre.legval(nodes, each).T for each in (basis, legendre.legder(basis)))
    weights = 2 / (NODES * (NODES - 1) * values[:, -1:] ** 2)
    return special.ndtr(SCORES), (nodes + 1) / 2, weights * slopes @ np.linalg.inv(values)
