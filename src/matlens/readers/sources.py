"""Files, frames, structures and lists of them, all as one kind of table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matlens.errors import InputError
from matlens.readers.sisso.data import read_dat
from matlens.readers.structures.beside import with_first_row
from matlens.readers.structures.formats import ending, format_signed
from matlens.readers.structures.numbering import POSITION, counts_from_zero
from matlens.readers.tables.formats import FORMATS
from matlens.readers.tables.headers import distinct, is_unnamed, matching
from matlens.readers.tables.table import Table, read_table
from matlens.readers.tables.untrusted import Untrusted
from matlens.readers.tables.values import is_numeric, label_key
from matlens.wording import counted, listed

STRUCTURES = "structure"
"""The header under which the frames of a structure file appear."""


def open_source(source: Any, sheet: str | int | None, expected: Sequence[str], keep_long: bool = False) -> Table:
    """The table for a file, a folder, a data frame, a mapping of columns, or a list of materials or records."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        from matlens.readers.frames import as_frame

        return read_table(as_frame(source))
    path = Path(source).expanduser()
    if isinstance(source, Untrusted):
        if is_structure_file(path):  # some of their formats name further files
            raise InputError(f"{path.name} holds structures, and only tables can be uploaded. Use matlens fit on it.")
        is_sisso = path.suffix.lower() == ".dat"
        return replace(read_dat(path), folder=None) if is_sisso else read_table(source, sheet, expected, keep_long)
    if path.is_dir():
        from matlens.readers.structures.runs.folder import read_folder

        return read_folder(path, STRUCTURES)
    if not is_structure_file(path):
        is_sisso = path.suffix.lower() == ".dat"
        return read_dat(path) if is_sisso else with_first_row(read_table(path, sheet, expected, keep_long))
    from matlens.readers.frames import beside
    from matlens.readers.structures.files import read_structures

    materials, values = read_structures(path, keep_faults=True)
    return replace(read_table(beside(materials, values)), name=path.name, folder=path.parent)


def is_structure_file(path: Path) -> bool:
    """Whether a file holds structures and not a table. The usual tables are told without ASE, which is slow to load."""
    if not path.is_file():
        return False
    if ending(path.name) in (".txt", ".dat", ".data", ".json", ".jsonl"):  # endings that both kinds of file have
        return format_signed(path) is not None
    if ending(path.name) in FORMATS:
        return False
    from matlens.readers.structures.files import format_of

    return format_of(path) is not None


def joined(structures: Table, values: Table, key: str | None) -> Table:
    """Structures beside the rows of a table that have their ids."""
    if STRUCTURES not in structures.objects:
        raise InputError(f"{structures.name} is not a file of structures, so no table can be joined to it.")
    if structures.files:
        from matlens.readers.structures.runs.joining import rows_by_path

        ours, (theirs, found) = "path", rows_by_path(structures, values, key)
    else:
        ours, theirs, found = _rows_by_id(structures, values, key)
    added = {h: ["" if i is None else cells[i] for i in found] for h, cells in values.cells.items() if h != theirs}
    # The table's columns come first in line for a name that both have.
    own = {header: cells for header, cells in structures.cells.items() if header not in added or header == STRUCTURES}
    cells = dict(zip(distinct([*own, *added]), [*own.values(), *added.values()], strict=True))
    note = f"{values.name} is joined by its column {theirs!r} to the structures' {ours}."
    short = {row for row, i in zip(structures.rows, found, strict=True) if i is not None and i + 1 in values.short_rows}
    notes, totals = (*structures.notes, *values.notes, note), tuple(h for h in structures.totals if h in own)
    return replace(structures, cells=cells, separator=values.separator, notes=notes, short_rows=short, totals=totals)


def _rows_by_id(structures: Table, values: Table, key: str | None) -> tuple[str, str, list[int | None]]:
    """What identifies the structures, the table's column that gives it, and each structure's position in the table."""
    theirs = values.find(key) if key else _key_column(values, structures)
    ours = next(iter(matching(theirs, structures.headers) or matching("id", structures.headers)), None)
    ids = structures.cells[ours] if ours else [str(row) for row in structures.rows]
    if counts_from_zero(values, theirs, structures.objects[STRUCTURES], ids, has_ids=ours is not None):
        ours, ids = "position counted from 0", [str(position) for position in range(len(structures))]
    positions: dict[str, int] = {}
    for position, cell in enumerate(values.cells[theirs]):
        if positions.setdefault(label_key(cell), position) != position:
            raise InputError(f"{values.name}, {values.note(position, theirs)}: this id occurs twice. Keep one row.")
    found = [positions.get(label_key(cell)) for cell in ids]
    strays = [values.cells[theirs][position] for position in sorted(set(positions.values()) - set(found))]
    if len(strays) == len(positions):
        raise InputError(
            f"No id in column {theirs!r} of {values.name} ({listed(strays, 3)}) is an id in {structures.name} "
            f"({listed(ids, 3)}). Name the column of ids with --id."
        )
    if strays:
        raise InputError(
            f"{counted(len(strays), 'id')} in column {theirs!r} of {values.name} cannot be found in "
            f"{structures.name}: {listed(strays)}. Its ids run {ids[0]} to {ids[-1]}. Correct or delete those rows."
        )
    _check_agreement(structures, values, found, theirs)
    return ours or "frame number", theirs, found


def _shared_keys(values: Table, structures: Table) -> list[tuple[str, str]]:
    """The table's header and the structures', for each column that both have and that tells the structures apart."""
    pairs = [(h, own) for h in values.headers if not is_unnamed(h) for own in matching(h, structures.headers)[:1]]
    return [(h, own) for h, own in pairs if len(set(map(label_key, structures.cells[own]))) == len(structures)]


def _check_agreement(structures: Table, values: Table, found: list[int | None], key: str) -> None:
    """Refuse a join that gives a structure the row in which another one is named."""
    for header, own in _shared_keys(values, structures):
        names = list(map(label_key, structures.cells[own]))
        known = set() if is_numeric(values.cells[header]) else set(names)
        for name, cell, position in zip(names, structures.cells[own], found, strict=True):
            if position is not None and name != (given := label_key(values.cells[header][position])) and given in known:
                raise InputError(
                    f"{values.name}, {values.note(position, header)}: its column {key!r} pairs this row with the "
                    f"structure {cell!r}. Correct the table, or name the right column of ids with --id."
                )


def _key_column(values: Table, structures: Table) -> str:
    """A key that both sides hold goes before any that stands for a place in the file."""
    ids, shared = matching("id", values.headers), _shared_keys(values, structures)
    held = [
        h for h, own in shared if set(map(label_key, values.cells[h])) <= set(map(label_key, structures.cells[own]))
    ]
    held = [h for h in held if len(set(values.cells[h])) == len(values)]
    places = ids + matching(POSITION, values.headers)
    names = [h for h in held if not is_numeric(values.cells[h])]
    found = (ids if matching("id", structures.headers) else []) + names + places + held
    found += [*filter(is_unnamed, values.headers[:1]), *(h for h, _ in shared)]
    if not found:
        raise InputError(f"{values.name} has no column 'id'. Name the column of structure ids with --id.")
    return found[0]
