"""What an object holds, described so that one struct fits it at every moment of a run."""

from __future__ import annotations

import copy
import functools
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from simband.core.part import CompileError, is_built_in, is_compilable
from simband.core.problem import Problem
from simband.engine.compiled.behaviours import Behaviour, behaviour_of
from simband.engine.compiled.stand_ins import Deque, Facts, stand_in

_NUMBERS = {bool: "bool", np.bool_: "bool", int: "int64", np.int64: "int64", np.longlong: "int64"}
_NUMBERS |= {float: "float64", np.float64: "float64"}
_WIDTHS = ["bool", "int64", "float64"]


class Shape(NamedTuple):
    """A tree of kinds.

    Attributes:
        kind: number, array, text, generator, none, tuple, list, dict or part; optional, or unset
            for an attribute that comes later; unknown for the items of what is empty; or other.
        items: The shapes inside.
        detail: A number's dtype; an array's dtype, dimensions, layout and whether it is read-only;
            a part's class and field names; for other, what it is.
    """

    kind: str
    items: tuple[Shape, ...] = ()
    detail: Any = None

    def walk(self) -> Iterator[Shape]:
        yield self
        for item in self.items:
            yield from item.walk()

    @property
    def fields(self) -> dict[str, Shape]:
        return dict(zip(self.detail[1], self.items, strict=True))

    @property
    def flaw(self) -> str | None:
        """What keeps an attribute of this shape out of a struct."""
        if self.kind in ("other", "part"):
            return self.detail if self.kind == "other" else None
        return next(filter(None, (item.flaw for item in self.items)), None)


UNKNOWN, NONE = Shape("unknown"), Shape("none")


class Misfit(CompileError):
    """An object does not have the shape that its code was compiled for."""


class Observer:
    """Finds shapes. It reads each class once, so it must not outlive an edit."""

    def __init__(self) -> None:
        self.behaviour_of: Callable[[type], Behaviour] = functools.cache(behaviour_of)

    def shape(self, value: Any, within: tuple[int, ...] = ()) -> Shape:
        if leaf := _shape_of_leaf(value):
            return leaf
        kind = type(value)
        if id(value) in within:
            return _other("an object that holds this one")
        within = (*within, id(value))
        if kind is tuple:
            return Shape("tuple", tuple(self.shape(item, within) for item in value))
        if kind is list:
            return Shape("list", (self._of_all(value, within),))
        if kind is dict:
            return Shape(
                "dict", (self._of_all(value, within), self._of_all(value.values(), within))
            )
        if is_compilable(value := stand_in(value)):
            fields = sorted(_attributes(value, self.behaviour_of(type(value))).items())
            shapes = tuple(self.shape(item, within) for _, item in fields)
            return Shape("part", shapes, (type(value), tuple(name for name, _ in fields)))
        return _other(f"a {kind.__name__}")

    def _of_all(self, values: Iterable[object], within: tuple[int, ...]) -> Shape:
        return functools.reduce(join, {self.shape(each, within): 0 for each in values}, UNKNOWN)


def _shape_of_leaf(value: Any) -> Shape | None:
    kind = type(value)
    if kind in _NUMBERS:
        too_large = kind is int and not -(2**63) <= value < 2**63
        return (
            _other("a whole number of over 64 bits")
            if too_large
            else Shape("number", (), _NUMBERS[kind])
        )
    if kind in (np.ndarray, np.memmap) and value.dtype.kind in "biuf" and value.dtype.isnative:
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return Shape("array", (), (value.dtype.name, value.ndim, layout, not value.flags.writeable))
    if simple := {type(None): "none", str: "text", np.random.Generator: "generator"}.get(kind):
        return Shape(simple)
    return None


def _other(what: str) -> Shape:
    return Shape("other", (), what)


def _attributes(part: object, behaviour: Behaviour) -> dict[str, object]:
    cls, own = type(part), vars(part)
    if hidden := own.keys() & behaviour.functions.keys() & (behaviour.names | ENGINE_CALLS):
        raise CompileError(
            f"{cls.__name__} has an attribute '{min(hidden)}' that hides its method; "
            "choose with an if inside the method"
        )
    shared = {name for name in behaviour.names - behaviour.functions.keys() if hasattr(cls, name)}
    values = {name: _constant(getattr(cls, name)) for name in shared if name[:2] != "__"} | own

    def is_wanted(name: str, value: object) -> bool:
        """Some kinds are slow to compile, so they are kept only where a method may read them."""
        if isinstance(value, str | dict):
            return name in behaviour.users_names
        if value is None or isinstance(value, tuple):
            return name in behaviour.names or cls is Facts
        return name in own or not callable(value)

    return {name: value for name, value in values.items() if is_wanted(name, value)}


def _constant(value: Any) -> object:
    """A class's attribute is shared by all runs in Python, so compiled code may not change it."""
    if isinstance(value, np.ndarray):
        return np.broadcast_to(value, value.shape)
    if isinstance(value, list | dict | deque):
        return tuple(value) if isinstance(value, list) else MappingProxyType({})
    return value


ENGINE_CALLS = {
    *["act", "act_among", "observe", "observe_among", "policy", "probes", "loss", "gap", "context"]
}
ENGINE_CALLS |= {"available_arms", "gradient", "probe"}


def join(one: Shape, other: Shape) -> Shape:
    """The narrowest shape that holds the values of both."""
    if one == other or other == UNKNOWN or one.kind == "other":
        return one
    if one == UNKNOWN or other.kind == "other":
        return other
    for wrapper in ("unset", "optional"):
        if wrapper in (one.kind, other.kind) or (wrapper == "optional" and NONE in (one, other)):
            inner = [each.items[0] if each.kind == wrapper else each for each in (one, other)]
            inner = [UNKNOWN if each == NONE and wrapper == "optional" else each for each in inner]
            return Shape(wrapper, (join(*inner),))
    if one.kind == other.kind == "number":
        return max(one, other, key=lambda each: _WIDTHS.index(each.detail))
    if one.kind == other.kind == "array":
        dtypes, ndims, layouts, read_only = map(set, zip(one.detail, other.detail, strict=True))
        if len(ndims) == 1 and (len(dtypes) == 1 or dtypes == {"int64", "float64"}):
            layout = layouts.pop() if len(layouts) == 1 else "A"
            return Shape("array", (), (min(dtypes), ndims.pop(), layout, any(read_only)))
    elif one.kind == other.kind == "part":
        if one.detail[0] is other.detail[0]:
            mine, theirs, unset = one.fields, other.fields, Shape("unset", (UNKNOWN,))
            names = tuple(sorted(mine | theirs))
            items = tuple(join(mine.get(name, unset), theirs.get(name, unset)) for name in names)
            return Shape("part", items, (one.detail[0], names))
    elif one.kind == other.kind and len(one.items) == len(other.items):
        return Shape(one.kind, tuple(map(join, one.items, other.items)))
    return _other(f"values of different kinds ({one.kind} and {other.kind})")


def alike_by_class(shape: Shape) -> Shape:
    """Give all objects of one user's class one shape, so that a wrapper can copy one to another."""
    joined: dict[type, Shape] = {}
    for each in shape.walk():
        if each.kind == "part" and not is_built_in(cls := each.detail[0]):
            joined[cls] = join(joined.get(cls, UNKNOWN), each)

    def replaced(own: Shape) -> Shape:
        common = joined.get(own.detail[0]) if own.kind == "part" else None
        if common and kept_fields(common).keys() >= kept_fields(own).keys():
            return common
        return own._replace(items=tuple(map(replaced, own.items)))

    return replaced(shape)


def has_users_part(shape: Shape) -> bool:
    return any(not is_built_in(each.detail[0]) for each in shape.walk() if each.kind == "part")


def kept_fields(shape: Shape) -> dict[str, Shape]:
    return {name: item for name, item in shape.fields.items() if not item.flaw}


_MISSING = object()


def pack(value: Any, shape: Shape, seen: set[int]) -> Any:
    """A value as the nested tuples and lists that `building` turns into a struct."""
    if shape.kind in ("optional", "unset"):
        absent = None if shape.kind == "optional" else _MISSING
        return None if value is absent else (pack(value, shape.items[0], seen),)
    if not _fits(value, shape):
        shown = reprlib.repr(value)
        raise Misfit(f"it holds {shown} where its first run had another kind of value; keep to one")
    match shape.kind:
        case "number":
            return {"bool": bool, "int64": int, "float64": float}[shape.detail](value)
        case "array" if value.dtype != shape.detail[0]:
            _claim(value if value.base is None else value.base, seen)
            return value.astype(shape.detail[0])
        case "array":
            return np.asarray(value)
        case "tuple":
            return tuple(pack(*pair, seen) for pair in zip(value, shape.items, strict=True))
        case "list":
            _claim(value, seen)
            return [pack(each, shape.items[0], seen) for each in value]
        case "dict":
            _claim(value, seen)
            return [pack(pair, Shape("tuple", shape.items), seen) for pair in value.items()]
        case "part":
            part = stand_in(value)
            if isinstance(part, Deque) or _has_state(part):
                _claim(value, seen)
            return tuple(
                pack(_member(part, name), item, seen) for name, item in kept_fields(shape).items()
            )
    return value


def _fits(value: Any, shape: Shape) -> bool:
    """Leaving aside what it holds."""
    if shape.kind == "part":
        return {deque: Deque, Problem: Facts}.get(type(value), type(value)) is shape.detail[0]
    if shape.kind in ("tuple", "list", "dict"):
        is_whole = shape.kind != "tuple" or (
            type(value) is tuple and len(value) == len(shape.items)
        )
        return is_whole and type(value).__name__ == shape.kind
    own = _shape_of_leaf(value)
    return own is not None and (own == shape or join(own, shape) == shape)


def _member(part: object, name: str) -> object:
    own = vars(part)
    return own[name] if name in own else _constant(getattr(type(part), name, _MISSING))


def _has_state(part: object) -> bool:
    return not is_built_in(part) or bool(behaviour_of(type(part)).reassigned)


def _claim(value: object, seen: set[int]) -> None:
    """The struct has a copy of this, so a second name for it would part company with the first."""
    if id(value) in seen:
        raise Misfit(f"one {type(value).__name__} is held in two attributes; keep one")
    seen.add(id(value))


def unpack(packed: Any, shape: Shape, before: Any, examples: dict[type, object]) -> Any:
    """The reverse of `pack`. A part is written to ``before``, or else to a copy of an example."""
    kind = shape.kind
    if kind in ("optional", "unset"):
        absent = None if kind == "optional" else _MISSING
        return absent if packed is None else unpack(packed[0], shape.items[0], before, examples)
    if kind == "tuple":
        return tuple(
            unpack(*pair, None, examples) for pair in zip(packed, shape.items, strict=True)
        )
    if kind == "list":
        return [unpack(each, shape.items[0], None, examples) for each in packed]
    if kind == "dict":
        return dict(unpack(each, Shape("tuple", shape.items), None, examples) for each in packed)
    if kind != "part":
        return packed
    cls = shape.detail[0]
    if cls is Facts:
        return before
    part = before if type(before) is cls else copy.copy(examples.get(cls)) or object.__new__(cls)
    for (name, item), each in zip(kept_fields(shape).items(), packed, strict=True):
        value = unpack(each, item, vars(part).get(name) if part is before else None, examples)
        if value is not _MISSING:
            vars(part)[name] = value
    return deque(part.as_list(), part.maxlen) if isinstance(part, Deque) else part
