"""A digest of a value, and of all the code and data that it can reach.

Machine code and finished runs are both filed under it. It fails closed: what it cannot identify
by value raises `Unidentifiable`, and must then be neither cached nor reused.
"""

import copyreg
import functools
import hashlib
import importlib
import os
import sys
from importlib import metadata
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from simband.core.part import Part, is_built_in
from simband.core.reach import GLOBAL_RNG, outside_of
from simband.core.reflection import code_blocks, globals_of, is_users, steps_of

_PLAIN = {int, float, complex, bool, str, bytes, type(None), type(...)}
_HEAP_TYPE = 1 << 9  # the flag of a class that is made while Python runs
_built_in: dict[FunctionType, str] = {}
_first_met: dict[int, tuple[object, str, str]] = {}
_being_walked: set[int] = set()


class Unidentifiable(Exception):
    """Names what cannot be identified by value, and says if local workers would see it too."""

    def __init__(self, what: str, is_shared: bool = False) -> None:
        super().__init__(what)
        self.is_shared = is_shared


def digest(*things: object) -> str:
    """Of plain values, which their ``repr`` identifies."""
    return hashlib.sha256(repr(things).encode()).hexdigest()[:32]


def fingerprint(value: object) -> str:
    return Walk().digest(value)


@functools.cache
def own_digest() -> str:
    """Of simband's source, and the libraries that draw its random numbers."""
    root = Path(__file__).parent.parent
    files = sorted(
        path for path in root.rglob("*.py") if path.relative_to(root).parts[0] != "scenarios"
    )
    # Read as text, so that a worker with other line ends has the same digest.
    text = [path.read_text(encoding="utf-8") for path in files]
    return digest(*text, *map(metadata.version, ("numpy", "scipy")))


@functools.cache
def _library(package: str) -> str:
    """A library's version; or, since it may be installed anew under one version, its files'."""
    module = sys.modules.get(package)
    if package in sys.stdlib_module_names or module is None:
        return sys.version
    if package in ("simband", "numpy", "scipy"):
        return str(module.__version__)
    folders = vars(module).get("__path__", ())
    files = [each for folder in folders for each in sorted(Path(folder).rglob("*.*"))]
    code = [each for each in files if each.suffix != ".pyc"] or [Path(str(module.__file__))]
    return digest([(each.stat().st_size, each.stat().st_mtime_ns) for each in code])


class Walk:
    """Goes through objects as pickle would, but follows the user's code too.

    Args:
        arrays: The digests of read-only arrays by their id, for walks to share.
        is_strict: False to list what cannot be identified in ``unknown``, and go on.
    """

    def __init__(
        self, arrays: dict[int, tuple[object, str]] | None = None, is_strict: bool = True
    ) -> None:
        self._is_strict = is_strict
        self._arrays = {} if arrays is None else arrays
        self._seen: dict[int, tuple[int, object]] = {}
        self._is_setting_up = self.reads_environment = False
        #: All that a walk which is not strict has passed over.
        self.unknown: list[Unidentifiable] = []

    def digest(self, value: object) -> str:
        try:
            return digest(self._of(value))
        except RecursionError:
            self._refuse(Unidentifiable("objects that are nested too deeply"))
            return ""

    def met(self) -> list[object]:
        """Every object that the walk has been through, and that could change."""
        return [value for _, value in self._seen.values()]

    def _aside(self, value: object, is_setting_up: bool = False) -> str:
        """A digest that does not mark what it meets as seen."""
        walk = Walk(self._arrays, self._is_strict)
        walk._seen, walk._is_setting_up = dict(self._seen), is_setting_up or self._is_setting_up
        walk.unknown = self.unknown
        return walk.digest(value)

    def _of(self, value: Any) -> object:
        if type(value) in _PLAIN:
            return value
        if type(value) is tuple:
            return tuple(map(self._of, value))
        if isinstance(value, FunctionType) and is_built_in(value) and not value.__closure__:
            if value not in _built_in:
                _built_in[value] = value.__qualname__  # for a function that calls itself
                _built_in[value] = digest(Walk()._code(value))
            return [_built_in[value]]
        if id(value) in self._seen:  # two names for one object differ from two equal objects
            return [self._seen[id(value)][0]]
        self._seen[id(value)] = len(self._seen), value
        try:
            return [type(value).__qualname__, self._contents(value)]
        except Unidentifiable as what:
            self._refuse(what)
            return None

    def _refuse(self, what: Unidentifiable) -> None:
        if self._is_strict:
            raise what
        self.unknown.append(what)

    def _contents(self, value: Any) -> object:
        kind = type(value)
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return self._array(value)
        if kind is list:
            return digest(value) if {*map(type, value)} <= _PLAIN else self._of(tuple(value))
        if kind in (dict, MappingProxyType):
            return self._of(tuple(value.items()))
        if isinstance(value, set | frozenset):
            items = [repr(item) if type(item) in _PLAIN else self._aside(item) for item in value]
            return sorted(items), self._of((kind, getattr(value, "__dict__", None)))
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type):
            return self._class(value)
        if kind is FunctionType:
            return self._function(value)
        if kind is CodeType:
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
            steps = value.co_code, value.co_exceptiontable, value.co_names, value.co_consts
            return self._of((shape, steps))
        if kind is CellType:
            return self._of(value.cell_contents) if value != CellType() else None
        if isinstance(value, property):
            return self._of((value.fget, value.fset))
        if isinstance(value, staticmethod | classmethod):
            return self._of(value.__func__)
        if isinstance(value, functools.cached_property):
            return self._of(value.func)
        if kind.__module__.startswith(("numba.", "functools")) and hasattr(value, "__wrapped__"):
            return self._remembering(value)
        # Every scipy distribution holds numpy's global generator, and is given another to use.
        if value is GLOBAL_RNG or value is sys.stdout or value is sys.stderr:
            return None
        return self._reduced(value)

    def _array(self, array: Any) -> str:
        if id(array) in self._arrays:
            return self._arrays[id(array)][1]
        data = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        found = digest(array.dtype, array.shape, array.strides, data.digest())
        if array.flags.owndata and not array.flags.writeable:
            self._arrays[id(array)] = array, found  # holding it keeps its id from being reused
        return found

    def _module(self, module: ModuleType) -> object:
        if not is_users(module):
            return module.__name__, _library(module.__name__.partition(".")[0])
        names = sorted(name for name in vars(module) if not name.startswith("__"))
        return self._of(tuple((name, vars(module)[name]) for name in names))

    def _class(self, cls: type) -> object:
        module = sys.modules.get(cls.__module__)
        # A class that a library makes at the user's call carries the library's name.
        is_listed = getattr(module, cls.__qualname__.partition(".")[0], None) is not None
        if module and not is_users(module) and (is_listed or not cls.__flags__ & _HEAP_TYPE):
            return cls.__qualname__, self._module(module)
        members = {
            name: member
            for name, member in vars(cls).items()
            if not name.startswith(("__", "_abc_")) or callable(member)
            if not name.startswith("__annotate")
        }
        # What a part's constructor read from a file is in its attributes by now.
        made = self._aside(members.pop("__init__", None), True) if issubclass(cls, Part) else None
        return cls.__name__, made, self._of((type(cls), cls.__bases__, tuple(members.items())))

    def _function(self, function: FunctionType) -> object:
        if _is_users_function(function) or function.__code__.co_filename == "<string>":
            return self._code(function)
        if function.__code__.co_qualname.startswith("singledispatch."):
            return self._of(vars(function)["registry"])
        module = sys.modules[function.__globals__["__name__"]]
        name = function.__code__.co_qualname  # one made by a call holds that call's arguments
        held = (function.__closure__, function.__defaults__) if "<locals>" in name else None
        return name, self._module(module), self._of(held)

    def _code(self, function: FunctionType) -> object:
        reached = globals_of(function)
        if not is_built_in(function):
            reached |= {f"import {each.__name__}": each for each in imported_by(function)}
            if outside := None if self._is_setting_up else outside_of(function, reached):
                self._refuse(Unidentifiable(*outside))
            for name, value in reached.items():
                library: Any = function.__globals__.get(name.partition(".")[0])
                is_librarys = isinstance(library, ModuleType) and not is_users(library)
                if is_librarys and type(value) is FunctionType and _is_users_function(value):
                    self._refuse(Unidentifiable(f"{name}, which has been replaced"))
            if {"environ", "getenv"} & {
                name for block in code_blocks(function.__code__) for name in block.co_names
            }:
                reached["the environment"] = sorted(os.environ.items())
                self.reads_environment |= not self._is_setting_up
        own = function.__defaults__, function.__kwdefaults__, function.__closure__, vars(function)
        return self._of((function.__code__, own, tuple(reached.items())))

    def _remembering(self, wrapper: Any) -> object:
        """A function under ``numba.njit`` or ``functools.cache``, which goes by old globals."""
        if id(wrapper) in _being_walked:  # it calls itself
            return None
        _being_walked.add(id(wrapper))
        try:
            now = fingerprint(wrapper.__wrapped__)
        finally:
            _being_walked.remove(id(wrapper))
        # Signatures are added by use, so those of the first meeting stand for them.
        options = [getattr(wrapper, key, None) for key in ("targetoptions", "signatures", "types")]
        _, first, settings = _first_met.setdefault(id(wrapper), (wrapper, now, repr(options)))
        if first != now:
            raise Unidentifiable(f"{wrapper.__name__}, which remembers values that have changed")
        return now, settings

    def _reduced(self, value: Any) -> object:
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            raise Unidentifiable(f"a {type(value).__name__}") from None
        if isinstance(reduced, str):  # pickle would look it up by this name
            homes = [getattr(value, "__module__", None) or "builtins", "numpy", "scipy.special"]
            for module in filter(None, map(sys.modules.get, homes)):
                if getattr(module, reduced, None) is value and not is_users(module):
                    return reduced, self._module(module)
            if not isinstance(value, np.ufunc) and _is_librarys(value):
                return reduced, value.__module__
            raise Unidentifiable(reduced)
        make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if isinstance(value, Part) and isinstance(state, dict):
            state = tuple(
                pair for pair in state.items() if pair[0] not in ("_made_with", "_as_made")
            )
        return self._of((make, arguments, state, tuple(items or ()), tuple(pairs or ())))


def _is_users_function(function: FunctionType) -> bool:
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    return module is None or is_users(module)


def _is_librarys(value: object) -> bool:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return module is not None and not is_users(module)


def imported_by(function: FunctionType) -> list[ModuleType]:
    """The modules that a function imports in its body, as they are now."""
    found, steps = [], steps_of(function.__code__)
    for at, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, names = steps[at - 2].argval, steps[at - 1].argval
            try:
                module = __import__(step.argval, function.__globals__, None, names or ["_"], level)
            except ImportError:
                continue
            found += [module, importlib.import_module(module.__name__.partition(".")[0])]
    return found
