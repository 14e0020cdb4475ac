"""Fix a job as it is now, code and all, so that it can be filed, and played later or elsewhere."""

import contextlib
import functools
import hashlib
import io
import pickle
import sys
import uuid
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from simband.core.fingerprints import (
    Walk,
    digest,
    imported_by,
    own_digest,
)
from simband.core.part import is_built_in
from simband.core.reflection import is_users
from simband.engine.job import Job

#: An array of more bytes than this travels apart from its jobs, and so only once.
LARGE = 2**16
#: Pickled jobs and large arrays, by their digest.
Pieces = dict[str, Any]


class CannotThaw(Exception):
    """A worker cannot rebuild a job, as when it lacks a library."""


class Freezer:
    """Freezes jobs, and keeps one copy of what they share."""

    def __init__(self) -> None:
        self.pieces: Pieces = {}
        self.arrays: dict[int, tuple[object, str]] = {}

    def freeze(self, job: Job) -> "FrozenJob":
        return FrozenJob(job, self)


class FrozenJob:
    """A job as it was when it was hashed.

    Attributes:
        key: What its runs are filed under.
        unknown: What could not be identified, if anything; no other job then has its key.
        needs: The keys of its pieces, with its own first; empty if only this process can play it.
        is_frozen: False if it depends on more than its pieces, and so must be played at once.
    """

    def __init__(self, job: Job, freezer: Freezer) -> None:
        self.job, self._freezer, self.needs = job, freezer, list[str]()
        walk = Walk(freezer.arrays, is_strict=False)
        self._state = walk.digest(job.inputs())
        functions = [
            each for each in walk.met() if type(each) is FunctionType and not is_built_in(each)
        ]
        imported = {
            each.__name__: each for own in functions for each in imported_by(own) if is_users(each)
        }
        if imported:  # the walk itself may have made those imports, and so changed their packages
            self._state = Walk(freezer.arrays, is_strict=False).digest(job.inputs())
        self.unknown = str(walk.unknown[0]) if walk.unknown else ""
        self.key = digest(own_digest(), uuid.uuid4().hex if self.unknown else self._state)
        if all(each.is_shared for each in walk.unknown):
            self._pack(imported)
        self.is_frozen = bool(self.needs) and not (walk.unknown or walk.reads_environment)

    def _pack(self, imported: dict[str, ModuleType]) -> None:
        job, freezer = self.job, self._freezer
        packer = _Packer(packed := io.BytesIO(), freezer)
        with contextlib.suppress(pickle.PicklingError, TypeError), _users_code_by_value():
            packer.dump((job, imported))
            freezer.pieces[own := hashlib.sha256(packed.getbuffer()).hexdigest()] = (
                packed.getvalue()
            )
            self.needs = [own, *packer.arrays]

    def has_changed(self) -> bool:
        """Whether the living job, or code or data that it reaches, is no longer as it was."""
        return Walk(self._freezer.arrays, is_strict=False).digest(self.job.inputs()) != self._state


@contextlib.contextmanager
def thawed(needs: list[str], pieces: Pieces) -> Iterator[Job]:
    """On a worker: the job. Meanwhile an import of the user's modules finds them as they were."""
    unpacker, before = _Unpacker(io.BytesIO(pieces[needs[0]]), pieces), dict(sys.modules)
    try:
        try:
            job, imported = unpacker.load()
        except Exception as error:
            raise CannotThaw(repr(error)) from None
        sys.modules.update(imported)
        yield job
    finally:
        for name, module in list(sys.modules.items()):
            if (
                module is not before.get(name)
                and isinstance(module, ModuleType)
                and is_users(module)
            ):
                del sys.modules[name]
                sys.modules.update({name: before[name]} if name in before else {})


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, freezer: Freezer) -> None:
        super().__init__(file)
        self.freezer, self.arrays, self.numbers = freezer, dict[str, object](), dict[int, int]()

    def persistent_id(self, value: Any) -> object:
        if (
            type(value) not in (np.ndarray, np.memmap)
            or value.nbytes < LARGE
            or value.dtype.hasobject
        ):
            return None
        key = Walk(self.freezer.arrays).digest(value)
        if key not in self.freezer.pieces:
            is_fixed = value.flags.owndata and not value.flags.writeable
            self.freezer.pieces[key] = value if is_fixed else np.array(value)
        self.arrays[key] = value
        return key, self.numbers.setdefault(id(value), len(self.numbers)), value.flags.writeable

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and is_users(value):  # whose globals may lead back to it
            members = {name: each for name, each in vars(value).items() if name not in _LOADING}
            return ModuleType, (value.__name__,), members
        if isinstance(value, _REMEMBERING) and is_users(sys.modules.get(value.__module__, sys)):
            return _remembering, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):  # which holds a lock in Python 3.11
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


#: Thousands of modules, which would otherwise be looked at for every job.
_NEVER_EDITED = ("numpy.", "scipy.", "pandas.", "numba.", "matplotlib.", "networkx.", "pyarrow.")
_LOADING = ("__builtins__", "__loader__", "__spec__")
_REMEMBERING: Any = type(functools.cache(print))


def _remembering(function: FunctionType, settings: dict[str, Any]) -> object:
    return functools.lru_cache(**settings)(function)


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, pieces: Pieces) -> None:
        super().__init__(file)
        self.pieces, self.made = pieces, dict[int, Any]()

    def persistent_load(self, name: tuple[str, int, bool]) -> object:
        key, number, is_writeable = name
        if number not in self.made:
            self.made[number] = (
                np.array(self.pieces[key]) if is_writeable else self.pieces[key].view()
            )
            self.made[number].flags.writeable = is_writeable
        return self.made[number]


@contextlib.contextmanager
def _users_code_by_value() -> Iterator[None]:
    """A worker may lack the user's modules, or have them as they were before an edit."""
    registered = cloudpickle.list_registry_pickle_by_value()
    added = [
        module
        for name, module in list(sys.modules.items())
        if not name.startswith(_NEVER_EDITED) and name not in registered
        if type(module) is ModuleType and module.__name__ == name
        if str(vars(module).get("__file__")).endswith(".py") and is_users(module)
    ]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
