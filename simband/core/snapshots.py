"""Try a user's code without leaving a trace in its globals or classes."""

import contextlib
import copy
import random
from collections import deque
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from simband.core.fingerprints import Unidentifiable, Walk
from simband.core.part import is_built_in
from simband.core.reflection import steps_of


@contextlib.contextmanager
def undoing_changes(*parts: object) -> Iterator[None]:
    """Put back what the code of these parts changes outside them, such as a log or a counter."""
    walk = Walk(is_strict=False)
    with contextlib.suppress(Unidentifiable):
        walk.digest(tuple(map(type, parts)))
    with contextlib.ExitStack() as undo:
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.callback(random.setstate, random.getstate())
        for value in walk.met():
            _note(value, undo)
        yield


def _note(value: Any, undo: contextlib.ExitStack) -> None:
    if isinstance(value, np.ndarray) and value.flags.writeable:
        undo.callback(np.copyto, value, value.copy())
    elif isinstance(value, list | deque | dict | set):
        undo.callback(_refill, value, copy.copy(value))
    elif isinstance(value, np.random.Generator):
        undo.callback(setattr, value.bit_generator, "state", value.bit_generator.state)
    elif isinstance(value, type) and not is_built_in(value):
        undo.callback(_reset, value, dict(vars(value)))
    elif isinstance(value, FunctionType):
        names = {step.argval for step in steps_of(value.__code__) if step.opname == "STORE_GLOBAL"}
        scope = value.__globals__
        undo.callback(scope.update, {name: scope[name] for name in names & scope.keys()})


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.update if isinstance(container, dict | set) else container.extend)(contents)


def _reset(cls: type, members: dict[str, object]) -> None:
    for name, member in members.items():
        if vars(cls).get(name) is not member:
            setattr(cls, name, member)
