"""How learners that a release pickled are opened. All such migrations are in this module.

A pickle names each class by its module, and holds its attributes. `tests/released` has examples.
"""

from __future__ import annotations

import functools
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

#: Format 1: what has moved or has a new name, under ``simband.``.
MOVED = {
    "parts": "core.part",
    "problem": "core.problem",
    "vectors": "core.vectors",
    "channels.clocks": "core.clocks",
    "nature.audience": "recommender.audience",
    "learners.auto.Level": "learners.auto.SharedLevel",
    "learners.levels.Prompt": "learners.levels.InnerLearner",
}
#: A learner that kept the `Problem` of an experiment also kept that experiment's machinery.
MACHINERY = [
    *("plan", "engine.route", "engine.timetable"),
    *("nature.latency", "nature.shards", "nature.training"),
    *("channels.clocks._Daily", "channels.clocks._Exponential"),
    "channels.combinations.Conversions",
    *(f"channels.network.{name}" for name in ("flow", "network", "topology", "traffic")),
    *("channels.devices.devices", "channels.devices.fleet"),
]


class Retired:
    """Stands in for such machinery, which holds nothing that was learnt."""

    def __new__(cls, *arguments: object) -> Retired:
        return super().__new__(cls)

    def get(self, *arguments: object) -> None:
        raise ValueError("this learner was pickled before it had read that fact of its problem")

    delays = get


def renamed_in(module: str) -> Callable[[str], object]:
    """A ``__getattr__`` for the names that a module had."""
    return functools.partial(_find, module.removeprefix("simband."))


def _find(module: str, name: str) -> object:
    if not name.startswith("__"):
        if {module, f"{module}.{name}"} & {*MACHINERY}:
            return Retired
        if home := MOVED.get(f"{module}.{name}") or (module in MOVED and f"{MOVED[module]}.{name}"):
            return pkgutil.resolve_name(f"simband.{home}")
    raise AttributeError(f"module 'simband.{module}' has no attribute {name!r}")


def stand_in_for_old_modules() -> None:
    for old in (*MOVED, *MACHINERY):
        if old.islower():
            module = sys.modules[f"simband.{old}"] = ModuleType(f"simband.{old}")
            vars(module)["__getattr__"] = renamed_in(old)


def dexp3(learner: object, state: dict[str, Any]) -> None:
    """In format 1, DEXP3 itself held the attributes that are now in its `FlooredWeights`."""
    if "noted_at" in state:
        kind = pkgutil.resolve_name("simband.learners.weights.FlooredWeights")
        weights, old = kind.__new__(kind), "w floor smallest t sum_w_t w_t noted_at"
        new = "tree floor smallest freezes frozen_sum copies copied_at"
        vars(weights).update(zip(new.split(), map(state.pop, old.split()), strict=True))
        state["w"] = weights
    vars(learner).update(state)
