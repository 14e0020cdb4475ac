"""Choosing among the arms on offer. Where a mask is optional, None stands for all of them."""

import math

import numpy as np

from simband.core.part import Floats, Mask
from simband.core.vectors import argmin
from simband.learners.base import Learner


class Choosing(Learner):
    """A learner with one rule, `_choose`, for all the arms and for some of them."""

    def act(self) -> int:
        return self._choose(None)

    def act_among(self, available: Mask) -> int:
        return self._choose(checked_offer(available, self._arms()))

    def _arms(self) -> int:
        raise NotImplementedError

    def _choose(self, available: Mask | None) -> int:
        raise NotImplementedError


def checked_offer(available: Mask, arms: int) -> Mask:
    mask = np.asarray(available)
    if mask.shape != (arms,) or not mask.any():
        raise ValueError("available must hold True or False for each arm, and at least one True")
    return mask


def is_offered(available: Mask | None, arm: int) -> bool:
    if available is None:
        return True
    return bool(available[arm])


def argmin_among(values: Floats, available: Mask | None) -> int:
    """The first of the arms on offer with the least value."""
    if available is None:
        return argmin(values)
    chosen, least = -1, math.inf
    for arm in range(len(values)):
        if available[arm] and (values[arm] < least or chosen < 0):
            chosen, least = arm, values[arm]
    return chosen
