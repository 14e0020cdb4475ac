"""Telling a table's format from its first bytes, and reading the binary formats."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import python_calamine

from simband.files import layout
from simband.files.cells import Cells, tidy
from simband.files.delimited import read_delimited


def read_cells(path: Path, expect: Sequence[str]) -> Cells:
    with path.open("rb") as file:
        signature = file.read(4)
    try:
        if signature == b"PAR1":
            return _parquet(path)
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return tidy(_workbook(path, expect))
        return tidy(read_delimited(path, expect, gzipped=signature[:2] == b"\x1f\x8b"))
    except (pa.ArrowException, python_calamine.CalamineError, csv.Error) as error:
        raise ValueError(f"{path} is damaged, or is not a table: {error}") from None


def _parquet(path: Path) -> Cells:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(path).read()
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    table = table.select([place for place, name in enumerate(table.column_names) if name in names])
    return Cells(names, list(map(_plain, table.columns)), np.arange(len(table)) + 1, unit="row")


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A Parquet column in the types that the other formats give, where it has one."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp(kind.unit))  # it is stored in UTC
    if pa.types.is_duration(kind):
        # A bare count would be taken for the unit in the header.
        return pc.binary_join_element_wise(column.cast(pa.int64()).cast(pa.string()), kind.unit, "")
    return column


def _workbook(path: Path, expect: Sequence[str]) -> Cells:
    with path.open("rb") as file:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
    visible = python_calamine.SheetVisibleEnum.Visible
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    sheets = {name: book.get_sheet_by_name(name) for name in names}
    heads = {
        name: _spelled(sheet.to_python(skip_empty_area=False, nrows=layout.HEAD))
        for name, sheet in sheets.items()
    }
    names = [name for name in names if any(map(any, heads[name]))]
    if not names:
        raise ValueError(f"{path} is empty")

    def likelihood(name: str) -> tuple[bool, bool]:
        # A cover sheet seldom has two rows of two cells.
        wide_rows = sum(sum(map(bool, row)) > 1 for row in heads[name])
        return any(layout.holds(row, expect) for row in heads[name]), wide_rows > 1

    name = max(names, key=likelihood)
    rows = _spelled(sheets[name].to_python(skip_empty_area=False))
    start, has_header = layout.find_start(heads[name], expect)
    first = start + has_header
    columns = [
        pa.chunked_array([[row[place] or None for row in rows[first:]]], pa.string())
        for place in range(len(rows[start]))
    ]
    places = np.arange(first, len(rows)) + 1
    cells = Cells(rows[start] if has_header else None, columns, places, unit="row")
    if len(names) > 1:
        cells.notes.append(f"Of the {len(names)} sheets in {path.name}, only {name!r} was read.")
    return cells


def _spelled(rows: list[list[Any]]) -> list[layout.Row]:
    """A sheet's cells as text."""

    def text(cell: object) -> str:  # a sheet stores the 7 that it shows as 7.0
        return repr(cell).removesuffix(".0") if type(cell) is float else str(cell).strip()

    return [list(map(text, row)) for row in rows]
