"""Whether a function's code can get at something that no walk through its values would meet."""

import builtins
import sys
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from simband.core.reflection import code_blocks, is_users

GLOBAL_RNG = np.random.get_state.__self__  # type: ignore[attr-defined]

#: The only parts of the standard library that are trusted to compute from their arguments alone.
_PURE = """abc array bisect builtins cmath collections contextlib copy dataclasses decimal enum
fractions functools hashlib heapq itertools json logging math numbers operator queue re statistics
string struct threading traceback types typing warnings"""
_HARMLESS = "sleep exit _exit abort kill getpid signal raise_signal join fsdecode fspath"
#: In any library: what reads files, and what finds code or values by name.
_READING = """open input load loadtxt genfromtxt fromfile memmap loadmat read_text read_bytes exists
is_file iterdir glob rglob"""
_LOOKING_UP = """eval exec globals __import__ import_module get_type_hints fields __subclasses__
__annotations__ __dataclass_fields__"""
_AS_METHODS = {"read_text", "read_bytes", "exists", "is_file", "iterdir", "glob", "rglob"}


class Outside(NamedTuple):
    """Something that a function gets at. Other processes on this machine may share it, or not."""

    what: str
    is_shared: bool


def outside_of(function: FunctionType, reached: Mapping[str, object]) -> Outside | None:
    """``reached`` is its globals and imports, by the names that it uses."""
    blocks = list(code_blocks(function.__code__))
    names = {name for block in blocks for name in block.co_names}
    found = {name: _shared(name, value, names) for name, value in reached.items()}
    found |= dict.fromkeys(names & _AS_METHODS, True)
    found |= {name: False for name in _LOOKING_UP.split() if name in names and name[0] == "_"}
    if names & {"query", "eval"} and any(
        "@" in str(each) for block in blocks for each in block.co_consts
    ):
        found["pandas' @"] = False
    ranked = sorted((shared, name) for name, shared in found.items() if shared is not None)
    return (
        Outside(f"what {function.__qualname__} gets from {ranked[0][1]}", ranked[0][0])
        if ranked
        else None
    )


def _shared(name: str, value: object, names: set[str]) -> bool | None:
    """None if there is nothing outside to it."""
    if isinstance(value, ModuleType):  # an import in the function, so any of its names may be used
        members = {own: vars(value)[own] for own in names if own in vars(value)}
        verdicts = {
            _shared(own, member, set()) for own, member in members.items() if not is_users(value)
        }
        return min(verdicts - {None}, default=None)  # type: ignore[type-var]
    if value is sys.modules or getattr(value, "__self__", None) is GLOBAL_RNG:
        return False
    if not callable(value):
        return None
    own_name = str(getattr(value, "__name__", ""))
    home = sys.modules.get(getattr(value, "__module__", None) or "", builtins)
    if is_users(home):
        return None
    package = home.__name__.partition(".")[0].lstrip("_")
    if own_name in _LOOKING_UP.split() or package in ("inspect", "random", "importlib"):
        return None if own_name == "Random" else False
    is_impure = package in sys.stdlib_module_names and package not in _PURE.split()
    is_impure = is_impure and own_name not in (*_HARMLESS.split(), "getenv")
    return (
        True if is_impure or own_name in _READING.split() or own_name.startswith("read_") else None
    )
