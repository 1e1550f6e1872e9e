"""CSV files that open rightly and safely in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools
from matlens.errors import InputError
from matlens.patterns import regex
from matlens.readers.tables.formats import WORKBOOKS
from matlens.runtime.files import replacing

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts with one of these. Signs followed by mere numbers, as in "-3 ± 1", are safe.
_ACTIVE = regex(r"\s*(?:[=@]|[+-](?!(?:[\d.,]+(?:[eE][+-]?\d+)?(?: ?± ?[\d.,]+)?%?)?$))|[\t\r]")
_CELLS_AT_ONCE = 2**17


def as_text(cell: object) -> object:
    """A cell that a spreadsheet shows and never runs.

    >>> as_text("=1+1"), as_text("-3.5")
    ("'=1+1", '-3.5')
    """
    return f"'{cell}" if isinstance(cell, str) and _ACTIVE.match(cell) else cell


def check_name(path: Path) -> None:
    """Refuse a name that would make a spreadsheet take the CSV file for a damaged workbook."""
    if path.suffix.lower() in WORKBOOKS:
        raise InputError(f"{path} is the name of a workbook, and the table is written as CSV. End it in .csv.")


def are_missing(cells: NDArray[Any]) -> Bools:
    """Which cells are NaN or None."""
    return np.asarray((cells != cells) | (cells.dtype == object and np.equal(cells, np.array(None))))


def write_csv(frame: "pd.DataFrame", destination: str | Path | TextIO) -> None:
    """Write a data frame, without its index, as :func:`write_columns` does."""
    write_columns([(header, _cells_of(column)) for header, column in frame.items()], destination)


def write_columns(columns: Sequence[tuple[object, Any]], destination: str | Path | TextIO) -> None:
    """Write headers and their cells, which are arrays or lists, as UTF-8. A file appears whole or not at all."""
    if not isinstance(destination, str | Path):
        destination.writelines(_pieces(columns))
        return
    check_name(Path(destination))
    pieces = list(_pieces(columns))
    # Without the mark, Excel garbles all but ASCII, and takes a file that starts with ID for another format.
    needs_mark = not all(piece.isascii() for piece in pieces) or pieces[0].startswith("ID")
    encoding = "utf-8-sig" if needs_mark else "utf-8"
    with replacing(destination) as partial, Path(partial).open("w", encoding=encoding, newline="") as file:
        file.writelines(pieces)


def _cells_of(column: "pd.Series") -> NDArray[Any]:
    """Dates, durations and numbers of single precision are spelt by pandas. A cell that holds an array becomes text."""
    if column.dtype == np.float64:
        return np.asarray(column)
    shown = column.astype(str if column.dtype.kind in "fmM" else object)
    cells = np.where(column.isna(), np.array(None), shown.to_numpy(object))
    if column.dtype == object:
        return np.fromiter((str(own) if getattr(own, "ndim", 0) else own for own in cells), object, len(cells))
    return cells


def _pieces(columns: Sequence[tuple[object, Any]]) -> Iterator[str]:
    """The text, some rows at a time."""
    yield _lines([[as_text(header) for header, _ in columns]])
    step = _CELLS_AT_ONCE // max(len(columns), 1) + 1
    for first in range(0, len(columns[0][1]) if columns else 0, step):
        yield _lines(zip(*(_safe(cells[first : first + step]) for _, cells in columns), strict=True))


def _safe(cells: Any) -> list[Any]:
    cells = cells if isinstance(cells, np.ndarray) else np.array(cells, object)
    values = cells.tolist()
    for gap in np.flatnonzero(are_missing(cells)).tolist():
        values[gap] = None
    return list(map(as_text, values)) if cells.dtype == object else values


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()
