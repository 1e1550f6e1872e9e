"""Any table, as columns of text cells that remember where they came from."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from matlens.collector import uncollected
from matlens.errors import InputError
from matlens.materials.convert import is_structure
from matlens.materials.material import Material
from matlens.patterns import regex
from matlens.readers.audit import RowNote
from matlens.readers.tables import headers as names
from matlens.readers.tables.formats import read_sheets
from matlens.readers.tables.sheet import MAX_CELLS, MAX_COLUMNS, Sheet, cell_text
from matlens.readers.tables.untrusted import Untrusted
from matlens.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

_PLAIN = str | float | int
_PLAIN_DECIMAL = regex(r"(?![-+]?[1-9]\d{0,2}[.,]\d{3}$)[-+]?\d+([.,])\d+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a table.

    Attributes:
        name: The file's name, for messages.
        cells: Each column's cells as stripped text, by header. Headers are distinct and never blank.
        rows: Each data row's number, counted from 1 without the empty rows.
        lines: Each data row's line in the file, or None if there is no file.
        objects: For a column that holds structures or mappings, the objects themselves.
        folder: What paths in the table are relative to; None if it may not open other files.
        separator: The separator of a text file.
        preamble: The text above the header.
        notes: Decisions taken in finding the table.
        short_rows: The numbers of the rows that have fewer cells than the header.
        long_rows: Those that have more, if they were kept.
        files: If the table stands for a folder, each row's file within it.
        failures: By row number, why a run in that folder cannot be used.
        totals: The headers of the columns that are known to hold totals over a cell.
    """

    name: str
    cells: dict[str, list[str]]
    rows: list[int]
    lines: list[int] | None = None
    objects: dict[str, list[Any]] = field(default_factory=dict)
    folder: Path | None = Path()
    separator: str = ""
    preamble: str = ""
    notes: tuple[str, ...] = ()
    short_rows: Collection[int] = ()
    long_rows: Collection[int] = ()
    files: Sequence[str] = ()
    failures: dict[int, str] = field(default_factory=dict)
    totals: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def headers(self) -> list[str]:
        return list(self.cells)

    def find(self, name: str) -> str:
        """The header that a name means, regardless of case, spacing and unit where that is unambiguous."""
        found = names.matching(str(name), self.cells)
        if not found:
            raise names.missing_column(str(name), self.headers, self.name)
        if len(found) > 1:
            choices = " or ".join(map(repr, found))
            raise InputError(f"In {self.name}, {name!r} could be {choices}. Give the header exactly.")
        if self.cells.get(f"{found[0]} #2", self.cells[found[0]]) != self.cells[found[0]]:
            raise InputError(f"{self.name} has two columns named {found[0]!r}. Rename one of them.")
        return found[0]

    def note(self, position: int, header: str, detail: str = "") -> RowNote:
        """A note on the cell at a position, counted from 0."""
        cell = str(self.cells[header][position]) if header in self.cells else ""
        return RowNote(self.rows[position], self.lines[position] if self.lines else None, header, cell, detail)

    def take(self, positions: Sequence[int]) -> "Table":
        """The rows at the given positions, with the numbers that they had."""
        return replace(
            self,
            cells={header: [cells[i] for i in positions] for header, cells in self.cells.items()},
            objects={header: [cells[i] for i in positions] for header, cells in self.objects.items()},
            rows=[self.rows[i] for i in positions],
            lines=self.lines and [self.lines[i] for i in positions],
            files=self.files and [self.files[i] for i in positions],
        )

    def frame(self) -> "pd.DataFrame":
        """The cells as a data frame of text."""
        import pandas as pd

        return pd.DataFrame({header: list(map(str, cells)) for header, cells in self.cells.items()}, dtype=object)

    def distinct(self, header: str) -> list[str]:
        """A column's cells, each once, in order of appearance."""
        if header not in self._distinct:
            self._distinct[header] = list(dict.fromkeys(self.cells[header]))
        return self._distinct[header]

    @cached_property
    def _distinct(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def decimal_signs(self) -> set[str]:
        """The decimal signs of those numbers in which the sign cannot be a thousands separator."""
        sample = {cell for cells in self.cells.values() for cell in cells[:2000] if type(cell) is str}
        return {match[1] for cell in sample if (match := _PLAIN_DECIMAL.fullmatch(cell))}


def is_frame(source: object) -> "TypeGuard[pd.DataFrame]":
    """Whether this is a data frame. A path is told without pandas, which is slow to import."""
    if isinstance(source, str | os.PathLike):
        return False
    import pandas as pd

    return isinstance(source, pd.DataFrame)


@uncollected()
def read_table(
    source: "str | os.PathLike[str] | pd.DataFrame",
    sheet: str | int | None = None,
    expected: Sequence[str] = (),
    keep_long: bool = False,
) -> Table:
    """Read a CSV, TSV, Excel or JSON file, or a data frame.

    Args:
        source: The file or frame.
        sheet: A workbook's sheet, by name or counted from 1. By default the first with the expected columns.
        expected: Names of columns that the caller will ask for. They help to find the sheet and the header row.
        keep_long: Whether to keep rows with more cells than the header, which are otherwise refused.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source)
    path = Path(source).expanduser()
    grids = [grid for grid in read_sheets(path, sheet) if any(map(any, grid.rows))]
    if not grids:
        raise InputError(f"{path.name} is empty. It needs a header row and rows of data.")

    def fit(grid: Sheet) -> tuple[int, bool]:
        header = names.find_header(grid.rows, expected)[0]
        return sum(bool(names.matching(name, header)) for name in expected), sum(map(bool, header)) > 1

    grid = max(grids, key=fit) if len(grids) > 1 else grids[0]
    table = _from_grid(grid, path, expected)
    if isinstance(source, Untrusted):
        table = replace(table, folder=None)
    if not keep_long:
        _check_widths(table)
    if others := [repr(other.sheet) for other in grids if other is not grid]:
        note = f"Sheet {grid.sheet!r} is read; --sheet picks another: {listed(others)}."
        return replace(table, notes=(note, *table.notes))
    return table


def _from_grid(grid: Sheet, path: Path, expected: Sequence[str]) -> Table:
    header, first, above = (grid.rows[0], 1, "") if grid.starts_with_header else names.find_header(grid.rows, expected)
    width = len(header)
    if width > MAX_COLUMNS or width * len(grid.rows) > MAX_CELLS:
        raise InputError(
            f"{path.name} has {width:,} columns and {len(grid.rows):,} rows; "
            f"the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Drop some."
        )
    # A lone "" is how a one-column table records a blank cell; any other empty row is mere layout.
    repeated = header if any(header) else None
    rows = grid.rows[first:]
    kept: Sequence[int] = range(first, len(grid.rows))
    if repeated in rows or not all(map(any, rows)):
        kept = [i for i, row in enumerate(rows, first) if (any(row) or (width == 1 and row)) and row != repeated]
        rows = [grid.rows[i] for i in kept]
    if not kept:
        raise InputError(f"{path.name} has a header but no rows of data under it.")
    needed = max((place for place, name in enumerate(header, start=1) if name), default=width)
    notes = []
    if not any(header):
        notes.append("There is no header row, so the columns are named 'column 1' and so on.")
    if above:
        notes.append(f"The data start on line {grid.lines[kept[0]]}; the text above the header is skipped.")
    header = [header[0].removeprefix("#").strip() or header[0], *header[1:]]
    is_even = set(map(len, rows)) == {width}
    ragged = {number: row for number, row in enumerate(() if is_even else rows, start=1) if len(row) != width}
    for number, row in ragged.items():
        rows[number - 1] = row + [""] * (width - len(row))
    columns = (list(map(itemgetter(place), rows)) for place in range(width))
    named = zip(names.distinct(header), header, columns, strict=True)
    return Table(
        name=path.name,
        cells={name: column for name, typed, column in named if typed or any(column)},
        rows=list(range(1, len(kept) + 1)),
        lines=[grid.lines[i] for i in kept] if grid.lines else None,
        folder=path.parent,
        separator=grid.separator,
        preamble=above,
        notes=(*notes, *grid.notes),
        short_rows={number for number, row in ragged.items() if len(row) < needed},
        long_rows={number for number, row in ragged.items() if any(row[width:])},
    )


def _check_widths(table: Table) -> None:
    if lines := [str(table.note(row - 1, "").line) for row in sorted(table.long_rows)]:
        raise InputError(
            f"{table.name}: more cells than the header in {counted(len(lines), 'row')}, on line {listed(lines)}. "
            f"Put quotation marks around any cell that holds {table.separator!r}, or add the missing header."
        )


def _from_frame(frame: "pd.DataFrame") -> Table:
    if frame.empty:
        raise InputError("The table is empty. It needs at least one row of data.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    cells: dict[str, list[str]] = {}
    objects = {}
    for position, header in enumerate(names.distinct(map(str, frame.columns))):
        column = frame.iloc[:, position]
        values = column.tolist()
        for gap in np.flatnonzero(column.isna()).tolist():
            values[gap] = None
        cells[header] = ["" if value is None else _described(value) for value in values]
        if column.dtype == object and any(map(_is_material, values)):
            objects[header] = values
    return Table("The table", cells, list(range(1, len(frame) + 1)), objects=objects)


def _is_material(value: object) -> bool:
    return type(value) is not str and (isinstance(value, Material) or hasattr(value, "items") or is_structure(value))


def _described(value: Any) -> str:
    if isinstance(value, _PLAIN):
        return cell_text(value)
    if isinstance(value, Material):
        return value.name
    if isinstance(value, InputError):
        return "a faulty frame"
    if hasattr(value, "get_chemical_formula"):
        return str(value.get_chemical_formula())
    return cell_text(getattr(value, "formula", value))
