"""Machine code on disk. Whatever goes wrong here costs a compile, and never a run."""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.registry import cpu_target

from simband.core.fingerprints import digest

#: Beyond this, the files that were used longest ago are deleted.
MOST_BYTES = 500 * 10**6
_SOURCE = digest([path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))])


class DiskCache(NullCache):
    """One file for one function and signature, in the folder that numba would choose.

    The name tells processors and versions apart, and a checksum comes before the code.
    """

    def __init__(self, function: FunctionType) -> None:
        self._numba = CompileResultCacheImpl(function)
        processor = cpu_target.target_context.codegen().magic_tuple()
        versions = _SOURCE, sys.version, numba.__version__, np.__version__
        name = digest(function.__qualname__, processor, versions)
        self._file = Path(self._numba.locator.get_cache_path(), f"{name}.machine")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):
            saved = self._file.read_bytes()
            if saved[:32] == hashlib.sha256(saved[32:]).digest():
                context.refresh()
                with contextlib.suppress(OSError):
                    self._file.touch()
                return self._numba.rebuild(context, pickle.loads(saved[32:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        folder = self._file.parent
        with contextlib.suppress(Exception):
            if compiled.library.has_dynamic_globals:  # addresses that hold for this process only
                return
            code = serialize.dumps(self._numba.reduce(compiled))
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                (whole := Path(scratch, "code")).write_bytes(hashlib.sha256(code).digest() + code)
                os.replace(whole, self._file)
            _keep_within_bound(folder)


def _keep_within_bound(folder: Path) -> None:
    files = {path: path.stat() for path in folder.glob("*.machine")}
    total = 0
    for path in sorted(files, key=lambda path: -files[path].st_mtime):
        if (total := total + files[path].st_size) > MOST_BYTES:
            path.unlink(missing_ok=True)
