"""SISSO's files of numbers: ``train.dat``, ``predict.dat``, ``feature_units`` and ``lasso.weight``."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.patterns import regex
from matlens.readers.tables.sheet import cell_text, read_text
from matlens.wording import counted, shortened

if TYPE_CHECKING:
    from matlens.readers.tables.table import Table

_CELL = regex(r'"([^"]*)"(?![^\s,;])|([^\s,;]+)')
_USUAL = regex(r"-?\d{1,99}\.\d+")
_NUMBER = regex(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:[edq]([-+]?\d+)|([-+]\d{3}))?", re.IGNORECASE)


class Line(NamedTuple):
    """The cells on one line of a file, counted from 1."""

    number: int
    cells: list[str]


def real(text: str) -> float | None:
    """A finite number as Fortran reads or writes it, or None.

    >>> real("1d-3"), real("0.25-100"), real("NaN")
    (0.001, 2.5e-101, None)
    """
    if _USUAL.fullmatch(text):
        return float(text)
    match = _NUMBER.fullmatch(text.replace("−", "-"))
    value = float(f"{match[1]}e{match[2] or match[3] or 0}") if match else math.nan
    return value if math.isfinite(value) else None


def read_lines(path: Path) -> list[Line]:
    """The lines that hold anything. Any run of spaces, tabs, commas and semicolons separates cells."""
    texts = read_text(path).splitlines()
    lines = _numbered([bare or quoted.strip() for quoted, bare in _CELL.findall(text)] for text in texts)
    if not _is_even(lines):  # in a table from a spreadsheet, names and labels can hold spaces
        for separator in "\t;,":
            table = _numbered([cell.strip().strip('"') for cell in text.split(separator)] for text in texts)
            if _is_even(table) and all(map(_holds_data, table[1:])):
                return table
    return lines


def read_rows(path: Path) -> tuple[Line, list[Line]]:
    """The header of a ``.dat`` file and its rows, without comments."""
    lines = read_lines(path)
    rows = [line for line in lines if not _is_comment(line)]
    if rows and _holds_data(rows[0]) and lines[0] is not rows[0]:  # NumPy writes its header as a comment
        number, (first, *rest) = lines[lines.index(rows[0]) - 1]
        rows.insert(0, Line(number, [name for name in (first.lstrip("#!"), *rest) if name]))
    if len(rows) < 2:
        raise InputError(f"{path.name} needs a line of column names, and then a line for each sample.")
    if _holds_data(rows[0]):
        raise InputError(f"{path.name}, line {rows[0].number}: the first line must name the columns. Add that line.")
    header, *rows = rows
    rows = [_without_remark(row, len(header.cells)) for row in rows]
    if all(len(row.cells) == len(header.cells) + 1 for row in rows) and real(rows[0].cells[0]) is None:
        raise InputError(
            f"{path.name}, line {header.number}: there are {len(header.cells)} column names, and every row has one "
            "cell more. Give the column of labels a name, and take any spaces out of the labels."
        )
    return header, rows


def read_dat(path: Path) -> "Table":
    """A ``predict.dat`` or ``train.dat`` as a table. No number is taken from a row of the wrong length."""
    from matlens.readers.tables.headers import distinct
    from matlens.readers.tables.table import Table

    header, rows = read_rows(path)
    width = len(header.cells)
    cells = [
        [row.cells[0], *(cell if (value := real(cell)) is None else cell_text(value) for cell in row.cells[1:])]
        if len(row.cells) == width
        else [row.cells[0], *["(row of the wrong length)"] * (width - 1)]
        for row in rows
    ]
    columns = dict(zip(distinct(header.cells), map(list, zip(*cells, strict=True)), strict=True))
    return Table(path.name, columns, list(range(1, len(rows) + 1)), [row.number for row in rows], folder=path.parent)


def numbers_in(name: str, header: Line, rows: Sequence[Line], n_columns: int) -> Floats:
    """The numbers in the first columns after the labels, shape (rows, n_columns)."""
    names = header.cells[1 : 1 + n_columns]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name}, line {header.number}: two columns are named {repeated[0]!r}. Rename one of them.")
    for row in rows:
        if len(row.cells) != len(header.cells):
            raise InputError(
                f"{name}, line {row.number}: there are {counted(len(row.cells), 'cell')}, and {len(header.cells)} "
                f"column names on line {header.number}. Every cell needs a value, names and labels cannot hold "
                "spaces, and numbers need a decimal point, not a comma."
            )
    return np.array([_numbers(name, Line(row.number, row.cells[1:]), names) for row in rows])


def read_exponents(path: Path, n_features: int) -> Floats:
    """``feature_units``: a row for each feature, with its exponent of each base unit."""
    lines = [_without_remark(line, 1) for line in read_lines(path) if not _is_comment(line)]
    if len(lines) != n_features:
        raise InputError(f"{path.name} has {counted(len(lines), 'row')}, and needs one for each of nsf={n_features}.")
    width = len(lines[0].cells)
    for line in lines:
        if len(line.cells) != width:
            raise InputError(
                f"{path.name}, line {line.number}: there are {counted(len(line.cells), 'exponent')}, and {width} on "
                f"line {lines[0].number}. Give every feature one for each base unit."
            )
    return np.array([_numbers(path.name, line, range(1, width + 1)) for line in lines])


def read_weights(path: Path, n_rows: int) -> Floats:
    """``lasso.weight``: a title line, and then a weight for each sample."""
    lines = [_without_remark(line, 1) for line in read_lines(path) if line.number > 1]
    if len(lines) != n_rows:
        raise InputError(
            f"{path.name} has {counted(len(lines), 'weight')} after its title line, and the job has {n_rows} samples. "
            "Give a title line, and then one weight for each sample."
        )
    weights = [real(line.cells[0]) if len(line.cells) == 1 else None for line in lines]
    for line, weight in zip(lines, weights, strict=True):
        if weight is None or weight <= 0:
            found = shortened(" ".join(line.cells))
            raise InputError(f"{path.name}, line {line.number}: a weight must be one positive number, not {found!r}.")
    return np.array(weights)


def _numbered(rows: Iterable[list[str]]) -> list[Line]:
    return [Line(number, cells) for number, cells in enumerate(rows, start=1) if any(cells)]


def _is_even(lines: list[Line]) -> bool:
    return len({len(line.cells) for line in lines}) <= 1


def _numbers(name: str, line: Line, columns: Sequence[object]) -> list[float]:
    values = []
    for column, cell in zip(columns, line.cells, strict=False):
        if (value := real(cell)) is None:
            raise InputError(
                f"{name}, line {line.number}, column {column!r}: {shortened(cell)!r} is not a number. "
                "Correct it; SISSO's files have no missing values."
            )
        values.append(value)
    return values


def _holds_data(line: Line) -> bool:
    return len(line.cells) > 1 and all(real(cell) is not None for cell in line.cells[1:])


def _is_comment(line: Line) -> bool:
    """A label such as ``#12`` with numbers after it is a sample, as it is for Fortran."""
    return line.cells[0].startswith(("!", "#")) and not _holds_data(line)


def _without_remark(line: Line, least: int) -> Line:
    marks = (i for i, cell in enumerate(line.cells) if i >= least and cell.startswith(("!", "#")))
    return Line(line.number, line.cells[: next(marks, None)])
