"""Why code cannot be compiled, in a line that names the place and the remedy.

numba buries an error under every attempt that led to it, so the first cause is noted here.
"""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import NoReturn

from numba.core.errors import NumbaError, TypingError
from numba.core.ir import Loc

GENERAL_REMEDY = "write it with numbers, arrays and plain loops"
#: Both are used only under numba's compiler lock.
reasons: list[str] = []
located: list[str] = []


def refuse(problem: str, remedy: str, loc: Loc | None = None) -> NoReturn:
    reasons.append(f"{problem}; {remedy}")
    raise TypingError(reasons[-1], loc)


def place(function: FunctionType, line: int | None = None) -> str:
    file, line = function.__code__.co_filename, line or function.__code__.co_firstlineno
    source = linecache.getline(file, line).strip()
    where = (
        f"{function.__code__.co_qualname.rpartition('<locals>.')[2]}, {Path(file).name} line {line}"
    )
    return f"{where} (`{source}`)" if source else where


@contextmanager
def locating(function: FunctionType) -> Iterator[None]:
    """Note where a user's function failed, unless one that it calls has done so."""
    reasons_before, located_before = len(reasons), len(located)
    try:
        yield
    except Exception as error:
        loc = error.loc if isinstance(error, NumbaError) else None
        is_here = loc is not None and loc.filename == function.__code__.co_filename
        if len(located) == located_before:
            reason = reasons[reasons_before] if reasons[reasons_before:] else first_line(error)
            located.append(f"in {place(function, loc.line if loc and is_here else None)}, {reason}")
        raise
    del reasons[reasons_before:], located[located_before:]  # numba found another way


def explanation(error: Exception) -> str:
    return (located or reasons or [first_line(error)])[0]


def first_line(error: Exception) -> str:
    lines = re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()
    first = next(
        (
            line
            for line in lines
            if line.strip() and not re.search("mode pipeline|Resolution failure", line)
        ),
        "",
    )
    return (
        f"numba says: {first.strip()[:160].rstrip(':.') or type(error).__name__}; {GENERAL_REMEDY}"
    )
