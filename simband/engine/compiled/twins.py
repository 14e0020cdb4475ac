"""Call compiled code from Python, and keep it on disk between programs."""

import contextlib
import copy
import functools
import gc
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.experimental.structref import StructRefProxy as Struct

from simband.core.fingerprints import digest, fingerprint
from simband.core.part import CompileError, clone
from simband.engine.compiled.building import assemble, disassemble, lend
from simband.engine.compiled.functions import jitted
from simband.engine.compiled.structs import behaviours, flatten

_OWN_SOURCE = digest([path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))])
_entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

# Each copy of the two entry points below has these set in globals of its own.
TARGET: Any = None
OWNER: Any = None


def _run(arguments):  # type: ignore[no-untyped-def]
    return TARGET(*lend(arguments))


def _build(contents):  # type: ignore[no-untyped-def]
    return assemble(OWNER, contents)


def _clone(part: Any) -> Any:
    return clone(part)


def _take_apart(part: Any) -> Any:
    return disassemble(part)


def _write_back(struct: Struct, part: Any) -> Any:
    values = _compiled(_take_apart, (struct,))((struct,))
    for name, value in zip(struct._numba_type_.field_dict, values, strict=True):
        if isinstance(value, Struct):
            value = _write_back(value, getattr(part, name))
        elif isinstance(value, list) and value and isinstance(value[0], Struct):
            value = [_write_back(item, copy.deepcopy(getattr(part, name)[0])) for item in value]
        setattr(part, name, value)
    return part


class CompiledTwin:
    """The compiled twin of an object, with the same methods.

    It starts from the object's state and shares its arrays and generators. An array that a
    method returns may belong to the twin: copy it to keep it.
    """

    def __init__(self, part: object) -> None:
        owner, contents = flatten(part, set())
        self.struct = _entry(_build, owner.name, contents, OWNER=owner)(contents)
        self._part, self._methods = part, behaviours[owner.behaviour].methods

    def __getattr__(self, name: str) -> Any:
        if name not in self._methods:
            return getattr(self._part, name)  # as it was at the start

        own, entry = (self.struct,), None

        def method(*arguments: Any) -> Any:
            nonlocal entry
            if entry is None:  # engines always pass a method the same types
                entry = _compiled(self._methods[name], own + arguments)
            return entry(own + arguments)

        setattr(self, name, method)
        return method

    def write_back(self) -> None:
        """Give the Python object the state that its twin has reached."""
        _write_back(self.struct, self._part)

    def cloner(self) -> Callable[[], Any]:
        """A quick way to copy the struct as it stands."""
        return functools.partial(_compiled(_clone, (self.struct,)), (self.struct,))


def call(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """Compile a function for arguments of exactly the types of these."""
    entry = _compiled(function, arguments)
    return lambda *arguments: entry(arguments)


def _compiled(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    with global_compiler_lock:  # a Dask worker may have several threads
        return _entry(_run, fingerprint(function), arguments, TARGET=jitted(function))


def _entry(template: Any, key: str, arguments: tuple[Any, ...], **scope: Any) -> Any:
    kinds = numba.typeof(arguments)
    if (key, kinds) not in _entries:
        function = FunctionType(template.__code__, globals() | scope)
        # A cache file to each signature: two processes that add to one can swap their entries.
        function.__qualname__ = f"entry_{digest(_OWN_SOURCE, key, str(kinds))}"
        dispatcher = numba.njit(function, no_cfunc_wrapper=True)
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile every time
            dispatcher.enable_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # compiling makes so many objects that collecting them takes a tenth longer
        try:
            _entries[key, kinds] = dispatcher.compile((kinds,))
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise CompileError(_cause(error)) from error
        finally:
            if was_collecting:
                gc.enable()
    return _entries[key, kinds]


def _cause(error: Exception) -> str:
    """The first reason and the first source line in numba's long report."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [line for line in text.splitlines() if line.strip() and "mode pipeline" not in line]
    reasons = [line for line in lines if not line.startswith(("- Resolution failure", "None"))]
    place = re.search(r'File "[^"]+", line \d+', text)
    return f"numba cannot compile this: {reasons[0].strip()}" + (f" ({place[0]})" if place else "")
