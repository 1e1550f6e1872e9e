"""How every column and row of a table is read, with its cells beside that. Nothing is fitted."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matlens.errors import InputError
from matlens.features.blocks.settings import as_list
from matlens.materials.composition.terms import format_composition
from matlens.readers.audit import Audit
from matlens.readers.dataset import Dataset
from matlens.readers.idle import check_source_options
from matlens.readers.read import Names, UnreadableRows, read
from matlens.readers.sources import open_source
from matlens.readers.tables.formats import WORKBOOKS
from matlens.readers.tables.selection import names_tested
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import is_blank
from matlens.readers.tables.workbook import sheet_names

_COLUMNS = ("formula", "structure", "elements", "features", "ignore", "tasks", "group", "folds", "weights")


class Remark(NamedTuple):
    """What was made of one cell. A remark that is not ``doubtful`` only says that it is blank or was not picked."""

    column: str
    text: str
    leaves_out: bool
    doubtful: bool


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """A table as it was read. It prints as its audit.

    Attributes:
        table: Its ``cells`` by header as they were typed, with the numbers of their ``rows`` and ``lines``.
        sheets: The names of a workbook's sheets.
        data: What ``read`` returns; None if it refuses the table.
        audit: How the columns and rows were read, as far as that got. Suspect values are among the rows left out.
        problem: Why ``read`` refuses the table, or "".
    """

    table: Table
    sheets: tuple[str, ...]
    data: Dataset | None
    audit: Audit | None
    problem: str

    def __repr__(self) -> str:
        return "\n".join(filter(None, [repr(self.audit) if self.audit else "", self.problem]))

    def compositions(self, rows: Collection[int]) -> dict[int, str]:
        """The composition in at.% of each of these rows that has one."""
        if not (self.data and self.data.materials):
            return {}
        places = np.flatnonzero(np.isin(self.data.rows, list(rows)))
        return {int(self.data.rows[i]): format_composition(self.data.materials[i].composition) for i in places}

    @cached_property
    def balance(self) -> str | None:
        """The element that the table names as the balance, or that is more than half of every alloy."""
        if not (self.data and self.data.materials):
            return None
        if (layout := self.data.schema.elements) and layout.balance:
            return layout.balance
        first, every = self.data.materials[0].composition, self.data.materials
        return next((symbol for symbol in first if all(own.composition.get(symbol, 0) > 0.5 for own in every)), None)

    @cached_property
    def remarks(self) -> dict[int, list[Remark]]:
        """By row number, for the rows that were left out or took a judgement."""
        found = defaultdict(list)
        left_out, judged = (self.audit.left_out, self.audit.judgements) if self.audit else ((), ())
        for place, group in enumerate((*left_out, *judged)):
            for note in group.notes:
                is_plain = group.reason.startswith("not picked") or (is_blank(note.cell) and not note.detail)
                text = ": ".join(filter(None, [group.reason, note.detail]))
                found[note.row].append(Remark(note.column, text, place < len(left_out), not is_plain))
        return dict(found)


def check(
    source: Any, target: Names = None, conditions: Names = None, *, keep_suspects: bool = False, **reading: Any
) -> Check:
    """Read as :func:`matlens.read` does. If the table opens but is refused, that is returned as its ``problem``.

    >>> found = check({"alloy": ["CoCrNi", "FeNi3", "NbQq"], "HV": [168, 150, 210]}, "HV")
    >>> found.data is None, list(found.remarks)
    (True, [3])
    """
    check_source_options(source, reading.get("table"), reading.get("sheet"), reading.get("key"))
    named = [target, conditions, *map(reading.get, _COLUMNS), names_tested(as_list(reading.get("rows")))]
    sheet = None if reading.get("table") is not None else reading.get("sheet")
    table = open_source(
        source, sheet, [name for names in named for name in as_list(names) if str(name).lower() != "none"]
    )
    is_book = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in WORKBOOKS
    sheets = tuple(sheet_names(Path(source).expanduser())) if is_book else ()
    try:
        data = read(table, target, conditions, **(reading if sheet is None else reading | dict.fromkeys(["sheet"])))
    except InputError as error:
        return Check(table, sheets, None, error.audit if isinstance(error, UnreadableRows) else None, str(error))
    try:
        return Check(table, sheets, data, data.audit if keep_suspects else with_suspects(data), "")
    except InputError:  # the data were read, and a fit's feature options may yet describe them
        return Check(table, sheets, data, data.audit, "")


def with_suspects(data: Dataset) -> Audit:
    """The audit with the rows that a fit would leave out for their values."""
    if data.target is None or data.task != "regression":
        return data.audit
    from matlens.evaluation.suspects import examined
    from matlens.features.featuriser import Featuriser
    from matlens.jobs.fit.usable import usable_rows

    part = data
    if data.tasks is None and data.censored is None and data.schema.material in ("formula", "elements"):
        part = data.take(examined(data.target))  # the other rows need no features
    kept = usable_rows(part, Featuriser().fit(part).measured(part))[0]
    return kept.audit if len(part) == len(data) else replace(kept.audit, n_used=len(data) - len(part) + len(kept))
