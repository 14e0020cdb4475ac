"""Compile a plain function together with the helpers that it calls.

numba notices edits only in a cached function's own file, and freezes globals when it compiles.
So a function is identified here by a digest of all that it can reach.
"""

import sys
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba

from simband.core import vectors
from simband.core.fingerprints import fingerprint, is_users
from simband.core.part import clone, is_built_in
from simband.core.reflection import globals_of

_dispatchers: dict[str, Any] = {}


def jitted(function: FunctionType) -> Any:
    """The numba dispatcher for a function, whose helpers are compiled likewise."""
    key = fingerprint(function)
    if key not in _dispatchers:
        scope: dict[str, Any] = {
            "__name__": __name__,
            "__simband_built_in__": is_built_in(function),
        }
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        cells = tuple(CellType(_compiled(value)) for value in held)
        copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
        copy.__qualname__ = f"{function.__name__}_{key}"
        _dispatchers[key] = numba.njit(
            copy,
            error_model="numpy" if is_built_in(function) else "python",
            boundscheck=not is_built_in(function),
            # Only sums may be reordered, which lets them use vector instructions.
            fastmath={"reassoc"} if function in vectors.SUMS else False,
            forceinline=True,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        )
        for name, value in globals_of(function).items():
            *modules, last = name.split(".")
            place = scope
            for module in modules:  # as in sb.draw(...): stand in for the module
                place = vars(place.setdefault(module, ModuleType(module)))
            place[last] = _compiled(value)
    return _dispatchers[key]


def _compiled(value: Any) -> Any:
    return jitted(value) if _is_helper(value) else value


def _is_helper(value: Any) -> bool:
    """Whether this is plain Python of simband's or the user's; numba knows its libraries."""
    if not isinstance(value, FunctionType) or value in (clone, vectors.prefetch):
        return False
    module = sys.modules.get(value.__module__)
    return is_built_in(value) or module is None or is_users(module)
