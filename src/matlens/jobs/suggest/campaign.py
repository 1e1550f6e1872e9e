"""The user's spreadsheet, which is the whole state of a campaign."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matlens.arrays import Ints
from matlens.design.goals import split_goal
from matlens.design.pool import basis_of, material_headers
from matlens.design.trials import Trials
from matlens.errors import InputError
from matlens.features.blocks.settings import as_list
from matlens.features.library import Library
from matlens.jobs.suggest.settings import SuggestSettings
from matlens.materials.elements import fraction_matrix
from matlens.readers.columns.bases import named_basis
from matlens.readers.columns.element_headers import parse_header
from matlens.readers.columns.log import ReadingLog
from matlens.readers.columns.materials import formula_column
from matlens.readers.columns.roles import Roles
from matlens.readers.columns.run_outs import flagged_sides
from matlens.readers.dataset import Dataset
from matlens.readers.leaks.columns import Bookkeeping
from matlens.readers.read import read
from matlens.readers.schema import ElementLayout, Schema
from matlens.readers.sources import open_source
from matlens.readers.tables.formats import read_sheets
from matlens.readers.tables.headers import MATERIAL_HEADER, added_by_suggest, distinct, matching
from matlens.readers.tables.selection import names_tested, select_rows
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import is_blank, is_numeric
from matlens.wording import counted

_AWAITED = re.compile(r"(?i)pending|queued|planned|running|awaited|to ?do|in (?:progress|(?:the )?furnace)")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The table, before its columns have roles.

    Attributes:
        headers: All that the file has, in order.
        table: Without the columns that are ignored, and the rows that are not picked.
        read: Its materials, if it has any rows.
        awaited: The rows that say in a word that their result is awaited, or that came with a batch.
    """

    headers: list[str]
    table: Table
    schema: Schema
    read: Dataset | None
    awaited: tuple[int, ...] = ()

    @classmethod
    def open(cls, source: Any, settings: SuggestSettings) -> "Sheet":
        named = _named(settings)
        whole = _open(source, settings.sheet, [*named, *names_tested(as_list(settings.rows))])
        table = select_rows(whole, as_list(settings.rows))[0] if len(whole) else whole
        asked = {header for name in named for header in matching(name, table.headers)}
        dropped = {table.find(name) for name in as_list(settings.ignore)}
        dropped |= (added := set(added_by_suggest(table.headers)) - asked)
        marks = [map(_AWAITED.fullmatch, table.cells[h]) for h in asked] + [
            map(_is_filled, table.cells[h]) for h in added
        ]
        awaited = tuple(row for row, *own in zip(table.rows, *marks, strict=True) if any(own))
        cells = {h: _without_awaited(own) if h in asked else own for h, own in table.cells.items() if h not in dropped}
        table = replace(table, cells=cells)
        if not len(table):
            return cls(whole.headers, table, _schema_of_headers(table, settings), None)
        aims = [name for name, is_aim in named.items() if is_aim]
        others = [h for h in asked - dropped if not (own := parse_header(h)) or (own.doubtful and matching(h, aims))]
        has_formulas = settings.formula or formula_column(table, [h for h in table.headers if h not in others])
        found = read(
            table,
            formula=settings.formula,
            ignore=sorted(others),
            group="none",
            basis=settings.basis,
            balance=None if has_formulas else settings.balance,
            skip_unreadable=settings.skip_unreadable,
        )
        if found.schema.material == "structure":
            raise InputError(f"{table.name} holds crystal structures, and suggest designs compositions. Use screen.")
        is_plain = settings.elements is None and not settings.formula and _names_a_setting(table, found.schema)
        return cls(whole.headers, table, Schema() if is_plain else replace(found.schema, inputs=()), found, awaited)

    @property
    def basis(self) -> str:
        return basis_of(self.schema, [own.name for own in (self.read and self.read.materials) or ()])

    def usual_inputs(self, results: Sequence[str]) -> list[str]:
        """The columns of numbers that are no bookkeeping, and that most rows have, the pending ones too."""
        table, taken = self.table, {*results, *material_headers(self.schema)}
        is_pending = np.all([list(map(is_blank, table.cells[header])) for header in results], axis=0)
        free = [header for header in table.headers if header not in taken and is_numeric(table.cells[header])]
        bookkeeping, usual = Bookkeeping(table, [], are_classes=False), []
        for header in free:
            blanks = np.array(list(map(is_blank, table.cells[header])))
            is_result = is_pending.any() and blanks[is_pending].all()
            if blanks.mean() <= 0.5 and not is_result and not bookkeeping.by_name(header):
                usual.append(header)
        return usual


@dataclass(frozen=True, eq=False)
class Campaign:
    """The rows that name a trial, with or without results.

    Attributes:
        trials: Their materials, inputs and results.
        numbers: Each one's row in the file.
        names: Each one's material as it was typed, or its row.
        sides: For each result, 1 where it is a lower bound, -1 where an upper one, and else 0.
        notes: What reading decided, in sentences.
    """

    trials: Trials
    numbers: Ints
    names: list[str]
    sides: dict[str, Ints]
    notes: list[str]

    @classmethod
    def read(
        cls, sheet: Sheet, columns: dict[str, bool], results: Sequence[str], library: Library, skip: bool
    ) -> "Campaign":
        """``columns`` says of each that is needed whether it holds numbers."""
        table, log = sheet.table, ReadingLog(sheet.table)
        measured = [header for header in results if columns[header]]
        roles = Roles(table, [], dict.fromkeys(columns, "input") | dict.fromkeys(measured, "target"))
        flagged, values, sides = flagged_sides(log, roles), dict[str, NDArray[Any]](), {}
        for header, is_number in columns.items():
            if header in measured:
                values[header], typed = log.bounded_numbers(header, required=False)
                sides[header] = np.where(typed, typed, flagged.get(header, 0))
            else:
                values[header] = log.numbers(header, required=False) if is_number else log.labels(header, False)
        if (faults := log.unreadable()) and not skip:
            lines = [f"{table.name}: {counted(len(faults), 'cell')} cannot be read.", *(f"  {f}" for f in faults[:20])]
            raise InputError("\n".join([*lines, "Correct them, or give --skip-unreadable to go on without them."]))
        materials = dict(zip(sheet.read.rows.tolist(), sheet.read.materials or (), strict=False)) if sheet.read else {}
        is_plain = sheet.schema.material == "none"
        kept = np.flatnonzero(log.usable() & np.array([is_plain or row in materials for row in table.rows], bool))
        numbers = np.array(table.rows, int)[kept]
        fractions = None if is_plain else fraction_matrix(materials[row].composition for row in numbers.tolist())
        names = [f"row {row}" if is_plain else materials[row].name for row in numbers.tolist()]
        notes = list(log.notes)
        if n_lost := len(table) - len(kept):
            notes.append(
                f"Left out {counted(n_lost, 'row')} of {table.name} with no material, or with unreadable cells."
            )
        trials = Trials(len(kept), fractions, {header: own[kept] for header, own in values.items()}, library)
        names = trials.names(sheet.basis) if sheet.schema.elements and len(kept) else names
        return cls(trials, numbers, names, {header: own[kept] for header, own in sides.items()}, notes)


def _named(settings: SuggestSettings) -> dict[str, bool]:
    """The names that may be columns, as far as they can be told without the table, and whether each is an objective."""
    named = dict.fromkeys(settings.conditions or (), True)
    for head, conditions in map(split_goal, settings.wishes):
        aim, is_aim = re.subn(r"(?i)^\s*(?:max|min)\w*\s*:", "", head)
        parts = (part.strip(" `") for part in re.split(r"[<>=!≤≥≠]+", aim))
        named |= {part: bool(is_aim) for part in parts if re.match(r"[^\W\d]", part)} | dict.fromkeys(conditions, True)
    return named


def _open(source: Any, sheet: str | None, expected: Sequence[str]) -> Table:
    """A table with nothing under its header is a campaign that has not begun."""
    headers: Iterable[str] = ()
    try:
        return open_source(source, sheet, expected)
    except InputError:
        if isinstance(source, pd.DataFrame) and not len(source):
            headers = map(str, source.columns)
        elif isinstance(source, str | os.PathLike):
            lines = [row for grid in read_sheets(Path(source), sheet) for row in grid.rows if any(row)]
            headers = filter(None, lines[0]) if len(lines) == 1 else ()
        if not (cells := {header: list[str]() for header in distinct(headers)}):
            raise
    return Table("The table" if isinstance(source, pd.DataFrame) else Path(source).name, cells, [])


def _names_a_setting(table: Table, schema: Schema) -> bool:
    """Whether the formulas are a few labels under some other header, as of a gas or a substrate."""
    header = schema.material_column
    return bool(header and not MATERIAL_HEADER.search(header) and len(set(table.cells[header])) < min(5, len(table)))


def _is_filled(cell: str) -> bool:
    return not is_blank(cell)


def _without_awaited(cells: list[str]) -> list[str]:
    return ["" if _AWAITED.fullmatch(cell) else cell for cell in cells]


def _schema_of_headers(table: Table, settings: SuggestSettings) -> Schema:
    elements = {header: own for header in table.headers if (own := parse_header(header))}
    basis = settings.basis or next(filter(None, map(named_basis, elements)), None)
    if str(settings.formula).lower() == "none" and settings.formula:
        return Schema()
    if (
        header := table.find(settings.formula)
        if settings.formula
        else next(filter(MATERIAL_HEADER.search, table.headers), None)
    ):
        return Schema("formula", header, settings.basis or named_basis(header))
    if sum(not own.doubtful for own in elements.values()) > 1:
        symbols = {header: own.symbol for header, own in elements.items()}
        amounts = "fraction" if any("fraction" in own.marks for own in elements.values()) else "percent"
        return Schema("elements", elements=ElementLayout(symbols, [], basis or "at", amounts, settings.balance))
    return Schema() if settings.elements is None else Schema("formula", "formula")
