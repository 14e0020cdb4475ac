"""A graph of objects as JSON's values, and back, with no code in it.

None, text, whole numbers and finite floats stand for themselves. Anything else is a mapping with
a ``type``. What can change has an ``id`` too, and is ``{"type": "same", "id": ...}`` thereafter.
"""

import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from simband.core.part import Part, describe
from simband.core.problem import Problem

_SEQUENCES = {kind.__name__: kind for kind in (list, set, deque)}
_FROZEN = {kind.__name__: kind for kind in (tuple, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter, defaultdict)}
_FACTORIES = {kind.__name__: kind for kind in (bool, int, float, list, dict, set, deque)}
_BITS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}
_HEAP_TYPE = 1 << 9  # the flag of a class that is made while Python runs


def name_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


class Encoder:
    def __init__(self) -> None:
        self._met: dict[int, tuple[int, object]] = {}  # holding a value keeps its id its own

    def encode(self, value: Any, where: str) -> Any:
        """``where`` names the value, for the error if it cannot be written."""
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is float:
            return {"type": "float", "value": str(value)}
        if isinstance(value, np.bool_ | np.integer | np.floating):
            return {"type": "scalar", "dtype": value.dtype.name, "value": _plain(value.item())}
        if kind in _FROZEN.values():
            return {"type": kind.__name__, "items": [self.encode(item, where) for item in value]}
        if id(value) in self._met:
            return {"type": "same", "id": self._met[id(value)][0]}
        number = len(self._met)
        self._met[id(value)] = number, value
        return {"type": kind.__name__, "id": number} | self._contents(value, where)

    def _contents(self, value: Any, where: str) -> dict[str, Any]:
        kind = type(value)
        if kind in _SEQUENCES.values():
            bound = {"maxlen": value.maxlen} if kind is deque else {}
            return bound | {"items": [self.encode(item, where) for item in value]}
        factory = getattr(value, "default_factory", None) if kind is defaultdict else None
        if kind in _MAPPINGS.values() and factory in (None, *_FACTORIES.values()):
            pairs = [[self.encode(each, where) for each in pair] for pair in value.items()]
            return ({"factory": factory.__name__} if factory else {}) | {"pairs": pairs}
        if kind is np.ndarray and value.dtype.kind in "biuf":
            return self._array(value, where)
        if kind is np.random.Generator and type(value.bit_generator) in _BITS.values():
            seeds = getattr(value.bit_generator.seed_seq, "state", {})  # which `spawn` draws on
            both = {"state": value.bit_generator.state, "seeds": seeds}
            return {name: self.encode(each, where) for name, each in both.items()}
        if _is_only_attributes(value):
            return self._object(value, where)
        raise ValueError(
            f"{where} holds a {kind.__name__}, which cannot be saved; keep state in numbers, text, "
            "arrays, numpy's generators, lists, dicts, sets, deques and objects made of those"
        )

    def _array(self, array: Any, where: str) -> dict[str, Any]:
        found = {"dtype": array.dtype.name, "shape": list(array.shape)}
        found["writeable"], base = array.flags.writeable, array.base
        if type(base) is np.ndarray and base.flags.forc and base.dtype == array.dtype:
            offset = array.ctypes.data - base.ctypes.data if array.size else 0
            view = {"offset": offset, "strides": list(array.strides)}
            return found | view | {"base": self.encode(base, where)}
        order = "F" if array.flags.fnc else "C"
        values = array.ravel(order).tolist()
        values = values if np.isfinite(array).all() else list(map(_plain, values))
        return found | {"order": order, "values": values}

    def _object(self, value: Any, where: str) -> dict[str, Any]:
        whole: Any = value.settled() if type(value) is Problem else value
        state = dict(whole.__getstate__() or {})
        if isinstance(value, Part) and "_made_with" in state:
            arguments, named = state["_made_with"]
            state["_made_with"] = (
                tuple(map(_or_description, arguments)),
                {name: _or_description(named[name]) for name in named},
            )
        attributes = {name: self.encode(state[name], f"{where}.{name}") for name in state}
        return {"type": "object", "class": name_of(type(value)), "attributes": attributes}


def _plain(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)


def _is_only_attributes(value: object) -> bool:
    kind = type(value)
    is_python = all(base.__flags__ & _HEAP_TYPE for base in kind.__mro__[:-1])
    reducers = kind.__reduce__, kind.__reduce_ex__
    if not is_python or reducers != (object.__reduce__, object.__reduce_ex__):
        return False
    return hasattr(value, "__dict__") and isinstance(value.__getstate__(), dict | None)


def _or_description(setting: object) -> object:
    """A constructor's argument is kept only to be shown, so it need not stop the saving."""
    try:
        Encoder().encode(setting, "")
    except ValueError:
        return describe(setting)
    return setting


class Decoder:
    """``class_named`` decides which classes may be made. No constructor is run."""

    def __init__(self, class_named: Callable[[str], type]) -> None:
        self._class_named = class_named
        self._met: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        match kind := node["type"]:
            case "same":
                return self._met[node["id"]]
            case "float":
                return float(node["value"])
            case "scalar":
                return _dtype(node).type(node["value"])
            case "ndarray":
                return self._noted(node, self._array(node))
            case "Generator":
                state = self.decode(node["state"])
                bits = _BITS[state["bit_generator"]](
                    np.random.SeedSequence(**self.decode(node["seeds"]))
                )
                bits.state = state
                return self._noted(node, np.random.Generator(bits))
            case "object":
                return self._object(node)
        if kind in _FROZEN:
            return _FROZEN[kind](map(self.decode, node["items"]))
        return self._container(node, kind)

    def _noted(self, node: dict[str, Any], value: Any) -> Any:
        self._met[node["id"]] = value
        return value

    def _container(self, node: dict[str, Any], kind: str) -> Any:
        if kind in _SEQUENCES:
            empty: Any = deque(maxlen=node["maxlen"]) if kind == "deque" else _SEQUENCES[kind]()
            made = self._noted(node, empty)
            (made.update if kind == "set" else made.extend)(map(self.decode, node["items"]))
            return made
        made = self._noted(node, _MAPPINGS[kind]())
        if "factory" in node:
            made.default_factory = _FACTORIES[node["factory"]]
        for key, value in (map(self.decode, pair) for pair in node["pairs"]):
            made[key] = value
        return made

    def _array(self, node: dict[str, Any]) -> Any:
        if "base" in node:  # numpy checks that the view lies within it
            memory = self.decode(node["base"]).ravel("A")
            array = np.ndarray(node["shape"], _dtype(node), memory, node["offset"], node["strides"])
        else:
            flat = np.array(node["values"], _dtype(node))
            array = flat.reshape(node["shape"], order=node["order"]).copy(node["order"])
        array.flags.writeable = node["writeable"] and array.flags.writeable
        return array

    def _object(self, node: dict[str, Any]) -> Any:
        made = self._noted(node, object.__new__(self._class_named(node["class"])))
        state = {name: self.decode(each) for name, each in node["attributes"].items()}
        if hasattr(made, "__setstate__"):  # as pickle does, so the same migrations apply
            made.__setstate__(state)
        else:
            vars(made).update(state)
        return made


def _dtype(node: dict[str, Any]) -> np.dtype:
    if (dtype := np.dtype(node["dtype"])).kind not in "biuf":
        raise TypeError(f"{dtype} is not a kind of number")
    return dtype
