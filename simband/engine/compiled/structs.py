"""The numba types that mirror a Python object's attributes and methods."""

import dis
import inspect
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from simband.core.fingerprints import digest, fingerprint
from simband.core.part import CompileError, is_built_in, is_compilable
from simband.core.reflection import code_blocks


@dataclass(frozen=True)
class Behaviour:
    """The compilable side of a class. Classes that differ only in set-up share one."""

    key: str
    methods: dict[str, FunctionType]
    names: frozenset[str]
    reassigned: frozenset[str]


behaviours: dict[str, Behaviour] = {}
_built_in: dict[type, Behaviour] = {}


@structref.register
class Owner(types.StructRef):
    """A counted reference to an object's struct."""

    def __init__(self, behaviour: str, fields: tuple[tuple[str, Any], ...]) -> None:
        super().__init__(fields)
        self.behaviour = behaviour
        self.name = f"Part_{digest(behaviour, [(name, str(kind)) for name, kind in fields])}"


structref.define_boxing(Owner, structref.StructRefProxy)


class View(types.Type):
    """A bare pointer to the struct. Methods take this: counting costs more than they do."""

    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        super().__init__(f"{owner.name}_view")


def behaviour_of(cls: type) -> Behaviour:
    if cls in _built_in:
        return _built_in[cls]
    methods = {
        name: method
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("__") and name not in ("start", "measures")
        if inspect.isfunction(inspect.getattr_static(cls, name))
    }
    blocks = [block for method in methods.values() for block in code_blocks(method.__code__)]
    steps = [step for block in blocks for step in dis.get_instructions(block)]
    behaviour = Behaviour(
        key=fingerprint(tuple(methods.items())),
        methods=methods,
        names=frozenset(name for block in blocks for name in block.co_names),
        reassigned=frozenset(step.argval for step in steps if step.opname == "STORE_ATTR"),
    )
    behaviours[behaviour.key] = behaviour
    if is_built_in(cls):
        _built_in[cls] = behaviour
    return behaviour


def flatten(value: Any, seen: set[int]) -> tuple[Any, Any]:
    """A value's numba type, and its contents as nested tuples; no type if it has none."""
    if is_compilable(value):
        behaviour = behaviour_of(type(value))
        if id(value) in seen and behaviour.reassigned:
            raise CompileError(f"one {type(value).__name__} is held in two attributes; keep one")
        seen.add(id(value))
        constants = {
            name: getattr(type(value), name) for name in behaviour.names & {*dir(type(value))}
        }
        members = {
            name: flatten(item, seen) for name, item in sorted((constants | vars(value)).items())
        }
        kept = {name: member for name, member in members.items() if member[0] is not None}
        # Text is slow to compile, so it is kept only where a user's methods may read it.
        if not is_built_in(value):
            texts = {name: item for name, item in vars(value).items() if isinstance(item, str)}
            kept |= {
                name: (types.string, texts[name]) for name in sorted(behaviour.names & {*texts})
            }
        fields = tuple((name, kind) for name, (kind, _) in kept.items())
        return Owner(behaviour.key, fields), tuple(contents for _, contents in kept.values())
    if isinstance(value, tuple) and value and all(type(item) is int for item in value):
        return numba.typeof(value), value
    if isinstance(value, list) and value:
        kinds, contents = zip(*(flatten(item, seen) for item in value), strict=True)
        if len(set(kinds)) == 1 and isinstance(kinds[0], Owner):
            return types.List(kinds[0]), contents
        if len(set(kinds)) == 1 and isinstance(kinds[0], types.Number):
            return types.List(kinds[0]), np.array(contents)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        value = np.asarray(value)  # workers receive large arrays as memory maps
        return numba.typeof(value), value
    if isinstance(value, int | float | np.number | np.bool_ | np.random.Generator):
        return numba.typeof(value), value
    return None, None
