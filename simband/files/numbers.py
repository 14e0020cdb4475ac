"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BLOCK = 2**16
_SPACE = "[ '’\u00a0\u202f\u2009]"


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(({thousands}\d{{3}})+|({_SPACE}\d{{3}})+)"
    return rf"^[-+−]?(({whole})({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?$"


_WITH_POINT = _pattern(r"\.", ",")
_WITH_COMMA = _pattern(",", r"\.")


def matches(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def are_numbers(cells: pa.ChunkedArray) -> np.ndarray:
    return matches(cells, f"{_WITH_POINT}|{_WITH_COMMA}")


def decimal_marks(cells: pa.ChunkedArray) -> set[str]:
    """The decimal marks that some cell leaves no doubt about."""
    return _marks(matches(cells, _WITH_POINT), matches(cells, _WITH_COMMA))


def _marks(point: np.ndarray, comma: np.ndarray) -> set[str]:
    return {mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any()}


def parse_numbers(
    cells: pa.ChunkedArray, nearby: set[str], semicolons: bool, where: Callable[[int], str]
) -> np.ndarray:
    """Floats, NaN where there is none. `nearby` holds the table's `decimal_marks`."""
    trust_points = "," not in nearby and (bool(nearby) or not semicolons)
    if trust_points:
        with suppress(pa.ArrowInvalid):
            return _floats(cells)
    point, comma = matches(cells, _WITH_POINT), matches(cells, _WITH_COMMA)
    own = _marks(point, comma)
    marks = own or nearby
    if marks == {","}:
        # 1.234 may be a stray decimal point, unless the column groups thousands elsewhere.
        grouped = (comma & ~point & matches(cells, r"\.")).any()
        doubtful = "" if grouped else r"\."
    elif marks == {"."}:
        doubtful = ""
    else:
        doubtful = "," if trust_points and not marks else "[.,]"
    if doubtful and (unclear := point & comma & matches(cells, doubtful)).any():
        row = int(np.argmax(unclear))
        raise ValueError(
            f"{where(row)}: {cells[row].as_py()!r} is ambiguous, since its mark may be a decimal "
            "mark or separate thousands; write it without a thousands mark, or add a decimal 0"
        )
    use_comma = comma if marks == {","} else comma & ~point
    plain = pc.replace_substring(pc.replace_substring_regex(cells, _SPACE, ""), "−", "-")
    plain = pc.if_else(
        use_comma,
        pc.replace_substring(pc.replace_substring(plain, ".", ""), ",", "."),
        pc.replace_substring(plain, ",", ""),
    )
    return _floats(pc.if_else(point | comma, plain, None))


def _floats(cells: pa.ChunkedArray) -> np.ndarray:
    values = np.empty(len(cells))

    def convert(start: int) -> None:
        values[start : start + _BLOCK] = cells[start : start + _BLOCK].cast(pa.float64()).to_numpy()

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(convert, range(0, len(cells), _BLOCK)))
    return values
