"""What is known when a decision is made, and how it is put to the learner."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from simband.core import faults
from simband.core.part import IS_CHECKED, Action, Floats, Mask, compilable


class Situation(Protocol):
    """What a decision needs of nature."""

    def context(self, t: int) -> Floats: ...

    def available_arms(self, t: int) -> Mask: ...


class Chooser(Protocol):
    """Which arguments its methods take is checked before the run."""

    @property
    def act(self) -> Callable[..., Action]: ...

    act_among: Callable[..., int]

    def policy(self) -> Floats: ...

    def policy_among(self, available: Mask) -> Floats: ...


@compilable
class Decision:
    """Carries a slot's context and its mask, each checked, from nature to the learner.

    Machine code must know which call it makes, so there is a subclass for each.
    """

    def __init__(self, arms: int, context_shape: tuple[int, ...]) -> None:
        self.context_shape = context_shape
        self.available = np.ones(arms, dtype=np.bool_)

    def ask(self, t: int, nature: Situation, learner: Chooser) -> Action:
        return learner.act()

    def context(self, t: int, nature: Situation) -> Floats:
        context = nature.context(t)
        if np.shape(context) != self.context_shape:
            raise faults.InvalidContext(t, np.shape(context), self.context_shape)
        if IS_CHECKED:  # the learner may change it, or keep it
            return np.asarray(context).copy()
        return context

    def mask(self, t: int, nature: Situation) -> Mask:
        given = np.asarray(nature.available_arms(t))
        mask = given != 0  # the learner's own copy
        if mask.shape != self.available.shape or not mask.any() or (given != mask).any():
            raise faults.InvalidMask(t, len(self.available))
        self.available = mask.copy()
        return mask


@compilable
class IgnoringContext(Decision):
    """Nature is asked all the same, so that this learner faces the same world as the others."""

    def ask(self, t: int, nature: Situation, learner: Chooser) -> Action:
        nature.context(t)
        return learner.act()


@compilable
class WithContext(Decision):
    def ask(self, t: int, nature: Situation, learner: Chooser) -> Action:
        return learner.act(self.context(t, nature))


@compilable
class WithMask(Decision):
    def ask(self, t: int, nature: Situation, learner: Chooser) -> Action:
        nature.context(t)
        return learner.act_among(self.mask(t, nature))


@compilable
class WithBoth(Decision):
    def ask(self, t: int, nature: Situation, learner: Chooser) -> Action:
        context = self.context(t, nature)
        return learner.act_among(self.mask(t, nature), context)


def decision_kind(has_context: bool, uses_context: bool, has_mask: bool) -> type[Decision]:
    if has_mask:
        return WithBoth if uses_context else WithMask
    return WithContext if uses_context else IgnoringContext if has_context else Decision


@compilable
class PolicyReader:
    """Asks for the chances of the decision just made. Again there is a subclass for each call."""

    def read(self, learner: Chooser, available: Mask) -> Floats:
        return learner.policy()


@compilable
class MaskedPolicyReader(PolicyReader):
    def read(self, learner: Chooser, available: Mask) -> Floats:
        return learner.policy_among(available)


@compilable
class NoPolicyReader(PolicyReader):
    def read(self, learner: Chooser, available: Mask) -> Floats:
        return np.empty(0)
