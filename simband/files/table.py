"""The one reader of every table that simband takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simband.files.cells import Cells
from simband.files.formats import read_cells
from simband.files.layout import fold
from simband.files.numbers import are_numbers, decimal_marks, parse_numbers
from simband.files.source import check_file
from simband.files.times import parse_times

_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "summe", "gesamt"}
_FLAGS = {1.0: r"1([.,]0*)?|t(rue)?|y(es)?|wahr", 0.0: r"0([.,]0*)?|f(alse)?|no?|falsch"}


def read_table(path: str | PathLike[str], expect: Sequence[str] = ()) -> FileTable:
    """Read a CSV or TSV file (gzipped or not), Excel or Parquet, with the columns in `expect`."""
    path = Path(path)
    try:
        check_file(path)
        table = FileTable(path, read_cells(path, expect))
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror or error}") from None
    for name in expect:
        table.column(name)
    if len(table) == 0:
        raise ValueError(f"{path} has no rows under its header")
    table._refuse_totals()
    return table


class FileTable:
    """Columns that stay as written until they are asked for as text, numbers or times.

    `blank_lines` counts the blank rows skipped inside the table, and `notes` says in plain
    sentences what the reader had to decide.
    """

    def __init__(self, path: Path, cells: Cells) -> None:
        self.path = path
        self.has_header = cells.header is not None
        self.blank_lines = cells.blank_lines
        self.notes = cells.notes
        names = cells.header or [str(place + 1) for place in range(len(cells.columns))]
        self.columns = [name or f"unnamed {place}" for place, name in enumerate(names, 1)]
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise ValueError(f"{path} has {count} columns named {name!r}")
        self._cells = cells
        self._data = dict(zip(self.columns, cells.columns, strict=True))

    def __len__(self) -> int:
        return len(self._cells.places)

    def where(self, row: int) -> str:
        """The place in the file of a row counted from 0, such as ``"log.csv, line 113"``."""
        return f"{self.path.name}, {self._cells.unit} {self._cells.places[row]}"

    def find(self, *names: str) -> str | None:
        """The column for the first name that has one, ignoring case, accents and punctuation."""
        for name in names:
            if name in self._data:
                return name
            alike = [column for column in self.columns if fold(column) == fold(name)]
            if len(alike) > 1:
                raise ValueError(f"{self.path}: {name!r} may mean {' or '.join(map(repr, alike))}")
            if alike:
                return alike[0]
        return None

    def column(self, name: str) -> str:
        """Like `find`, but a missing column is an error."""
        if found := self.find(name):
            return found
        listed = ", ".join(map(repr, self.columns[:20])) + (", ..." if self.columns[20:] else "")
        cause = "its columns are" if self.has_header else "it has no header, so its columns are"
        raise ValueError(f"{self.path} has no column {name!r}; {cause} {listed}")

    def text(self, name: str) -> np.ndarray:
        """The cells as stripped strings, "" where blank."""
        return self._strings(name).fill_null("").to_numpy()

    def categories(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells, which come in order of first appearance."""
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            chunks = list(pool.map(pc.dictionary_encode, self._strings(name).fill_null("").chunks))
        coded = pa.chunked_array(chunks).combine_chunks()
        return coded.indices.to_numpy(), coded.dictionary.to_pylist()

    def is_numeric(self, name: str) -> bool:
        """Whether the column holds numbers, and otherwise only blanks."""
        cells = self._strings(name)
        return len(cells) - cells.null_count > 0 and all(
            are_numbers(part).sum() == len(part) - part.null_count for part in (cells[:100], cells)
        )

    def is_mostly_numeric(self, name: str) -> bool:
        """Whether most of the filled cells are numbers, by a sample from all over the column."""
        sample = self._sample(name)
        return bool(2 * are_numbers(sample).sum() > len(sample))

    def is_flags(self, name: str) -> bool:
        """Whether `try_flags` can read a sample from all over the column."""
        return not np.isnan(_flags(self._sample(name).to_pylist())).any()

    def numbers(self, name: str, blank: bool = False) -> np.ndarray:
        """Finite floats. With `blank`, a blank cell is NaN instead of an error."""
        values, unreadable = self.try_numbers(name)
        faults = unreadable if blank else np.isnan(values)
        if faults.any():
            row = int(np.argmax(faults))
            cell = self._strings(name)[row].as_py()
            raise ValueError(
                f"{self.where(row)}: {self.column(name)} must be a finite number, "
                f"but is {repr(cell[:60]) if cell else 'blank'}"
            )
        return values

    def try_numbers(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Floats with NaN where blank or unreadable, and a mask of the unreadable."""
        stored = self._data[self.column(name)]
        if pa.types.is_floating(stored.type) or pa.types.is_integer(stored.type):
            values = np.array(stored.to_numpy(), dtype=float)
            unreadable = np.isinf(values)
        else:
            cells = self._strings(name)
            values = parse_numbers(cells, self._marks, self._cells.separator == ";", self.where)
            unreadable = ~np.isfinite(values)
            if cells.null_count:
                unreadable &= cells.is_valid().to_numpy()
        values[unreadable] = np.nan
        return values, unreadable

    def try_flags(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Like `try_numbers`, for a column of 0 and 1, true and false, or yes and no."""
        codes, spellings = self.categories(name)
        values = _flags(spellings)
        return values[codes], (np.isnan(values) & np.array(list(map(bool, spellings))))[codes]

    def try_times(self, name: str, day_first: bool | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Times in UTC with NaT where blank or unreadable, and a mask of the unreadable."""
        if self.is_numeric(name):
            raise ValueError(
                f"{self.path}: {self.column(name)} holds plain numbers, whose unit is unknown, "
                "not dates and times such as 2024-03-15 14:30:00"
            )
        cells = self._strings(name)
        times = parse_times(cells, day_first, self.where)
        return times, np.isnat(times) & cells.is_valid().to_numpy()

    def _refuse_totals(self) -> None:
        """A spreadsheet's last row may sum the others, and would pass for one of them."""
        name = self.columns[0]
        label = str(self._data[name][-1].as_py())
        if fold(label) in _TOTALS and self.text(name).tolist().count(label) == 1 < len(self):
            raise ValueError(
                f"{self.where(len(self) - 1)}: the row {label!r} seems to sum up the others; "
                "remove it, or rename it if it is data"
            )

    def _sample(self, name: str) -> pa.ChunkedArray:
        cells = self._strings(name).drop_null()
        step = max(len(cells) // 100, 100)
        chunks = [
            chunk for at in range(0, len(cells), step) for chunk in cells[at : at + 100].chunks
        ]
        return pa.chunked_array(chunks, pa.string())

    def _strings(self, name: str) -> pa.ChunkedArray:
        """A column as text, null where blank."""
        cells = self._data[self.column(name)]
        if cells.type != pa.string():
            try:
                cells = pc.if_else(cells.is_null(nan_is_null=True), None, cells.cast(pa.string()))
            except pa.ArrowException:
                raise ValueError(f"{self.path}: {name} holds {cells.type}, not cells") from None
        if pc.min(pc.binary_length(cells)).as_py() == 0:
            return pc.if_else(pc.equal(cells, ""), None, cells)
        return cells

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the first rows use."""
        heads = [column[:1000] for column in self._data.values() if column.type == pa.string()]
        chunks = [chunk for head in heads[:100] for chunk in head.chunks]
        return decimal_marks(pa.chunked_array(chunks, pa.string()))


def _flags(cells: list[str]) -> np.ndarray:
    """1 or 0 for each cell, and NaN where it is neither."""

    def flag(cell: str) -> float:
        spelled = (value for value, form in _FLAGS.items() if re.fullmatch(form, cell, re.I))
        return next(spelled, np.nan)

    return np.array(list(map(flag, cells)))
