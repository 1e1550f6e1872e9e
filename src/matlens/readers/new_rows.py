"""Reading rows to predict, in the way that the training data were read. A bad row never stops the rest."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools
from matlens.errors import InputError
from matlens.materials.composition.grammar import check_basis
from matlens.materials.composition.terms import Judgement
from matlens.patterns import regex
from matlens.readers.columns.elements import layout_for_new_rows
from matlens.readers.columns.log import ReadingLog
from matlens.readers.columns.materials import (
    find_materials,
    formula_column,
    formula_schema,
    read_materials,
    structure_column,
)
from matlens.readers.columns.sites import for_new_rows, marked
from matlens.readers.dataset import Records
from matlens.readers.idle import check_new_row_options, check_source_options
from matlens.readers.schema import InputColumn, Schema
from matlens.readers.sources import joined, open_source
from matlens.readers.tables.headers import (
    MATERIAL_HEADER,
    SCREENED_ALLOY,
    added_by_suggest,
    matching,
    missing_column,
    simplified,
    stem,
)
from matlens.readers.tables.sheet import Percent
from matlens.readers.tables.table import Table, is_frame
from matlens.readers.tables.values import column_unit, label_key
from matlens.units import split_header
from matlens.wording import listed

if TYPE_CHECKING:
    import pandas as pd

_OTHER_SIZE = (
    "it has {} atoms, and the model's target was taken over cells of {}. "
    "To rank cells of any size, fit again with --per-atom, or with --no-per-atom if the target is no total"
)
_NEAREST = regex(r"nearest(?:[ _].*)?")  # the measured material that a prediction or a screen names


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to predict.

    Attributes:
        typed: Every input row, as typed: the data frame, if one was given.
        usable: Which of them can be predicted.
        records: The usable rows, with their inputs under the training data's headers and in its units.
        reasons: For every input row, why it is not usable, or ``""``.
        warnings: For every input row, the judgements that reading it took, or ``""``.
        table: The cells of every input row.
        schema: Where this table has its materials.
    """

    typed: "Table | pd.DataFrame"
    usable: Bools
    records: Records
    reasons: tuple[str, ...]
    warnings: tuple[str, ...]
    table: Table
    schema: Schema

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def frame(self) -> "pd.DataFrame":
        return self.typed.frame() if isinstance(self.typed, Table) else self.typed.reset_index(drop=True)


def read_new(
    source: Any,
    schema: Schema,
    *,
    formula: str | None = None,
    structure: str | None = None,
    basis: str | None = None,
    sheet: str | int | None = None,
    table: "str | os.PathLike[str] | pd.DataFrame | None" = None,
    key: str | None = None,
    accepts_compositions: bool = False,
    n_atoms: int | None = None,
) -> NewRows:
    """Read rows for a fitted model. They need its conditions or inputs, but no target.

    Args:
        source: Whatever ``read`` takes, a SISSO ``predict.dat``, or a single formula.
        schema: How the training data were read.
        formula: The column of formulas, if it has another name than in the training data and is not found unaided.
        structure: Likewise, the column of structures.
        basis: ``"at"`` or ``"wt"``, if it differs from the training data's.
        sheet: A workbook's sheet.
        table: For a file of structures, a table of their conditions keyed by id.
        key: That table's column of ids.
        accepts_compositions: Whether a model that was fitted on structures can do without them.
        n_atoms: The only size of cell that will do, if rows are to be ranked by a total.
    """
    check_basis(basis)
    check_source_options(source, table, sheet, key)
    headers = [column.header for column in schema.inputs]
    expected = [name for name in (formula, structure, schema.material_column, *headers) if name]
    expected += schema.elements.symbols if schema.elements else ()
    rows = open_source(_prepared(source, schema), sheet if table is None else None, expected, keep_long=True)
    if table is not None:
        rows = joined(rows, open_source(table, sheet, expected), key)
    may_be_formulas = schema.material == "structure" and accepts_compositions and not structure
    if may_be_formulas and (formula or not structure_column(rows, _candidates(rows.headers, schema))):
        schema = replace(schema, material="formula", material_column=None)
    check_new_row_options(schema, formula, structure, basis)
    return _read_rows(rows, source if is_frame(source) else rows, schema, formula or structure, basis, n_atoms)


def _candidates(headers: list[str], schema: Schema) -> list[str]:
    """The columns that may hold the materials."""
    others = {*schema.targets, *added_by_suggest(headers), *filter(_NEAREST.fullmatch, headers)}
    return [h for h in headers if h == schema.material_column or h not in others]


def _read_rows(
    table: Table,
    typed: "Table | pd.DataFrame",
    schema: Schema,
    named: str | None,
    basis: str | None,
    n_atoms: int | None,
) -> NewRows:
    table, site_layout = for_new_rows(table, schema, named)
    log = ReadingLog(table)
    found = _find_inputs(table, schema)
    materials, own = None, schema
    if schema.material != "none":
        taken = [name for header, name in found.items() if not (schema.elements and header in schema.elements.symbols)]
        free = [header for header in _candidates(table.headers, schema) if header not in taken]
        own = replace(_material_schema(log, schema, free, named, basis), site_layout=site_layout)
        materials = marked(log, own, read_materials(log, own))
        for position in np.flatnonzero(log.usable()).tolist() if n_atoms else ():
            if (size := len(materials[position].structure or ())) not in (0, n_atoms):
                log.leave_out(position, "", _OTHER_SIZE.format(size, n_atoms))
    columns = {column.header: _input(log, found[column.header], column) for column in schema.inputs}
    tasks = None
    if schema.task_column and matching(schema.task_column, table.headers):
        tasks = _known_labels(log, table.find(schema.task_column), schema.tasks)
    usable = log.usable()
    return NewRows(
        typed=typed,
        usable=usable,
        records=Records(
            rows=np.flatnonzero(usable) + 1,
            materials=None if materials is None else materials.take(np.flatnonzero(usable)),
            inputs={header: column[usable] for header, column in columns.items()},
            tasks=None if tasks is None else tasks[usable],
        ),
        reasons=tuple(_reason(log, position) for position in range(len(table))),
        warnings=_warnings(log),
        table=table,
        schema=own,
    )


def _prepared(source: Any, schema: Schema) -> Any:
    """A lone formula as a list, and a bare array under the training data's headers."""
    if isinstance(source, str) and schema.material != "none" and not re.search(r"\.[a-z]{2,6}$", source):
        return source if len(source) < 200 and Path(source).exists() else [source]
    if schema.material == "none" and isinstance(source, np.ndarray | list) and np.ndim(source) == 2:
        if np.shape(source)[1] != len(schema.inputs):
            raise InputError(f"The model needs {len(schema.inputs)} columns, and the array has {np.shape(source)[1]}.")
        import pandas as pd

        return pd.DataFrame(source, columns=[column.header for column in schema.inputs])
    return source


def _find_inputs(table: Table, schema: Schema) -> dict[str, str]:
    """A column of its own for each of the model's inputs, perhaps in another unit. The closest names go first."""
    wanted = [column.header for column in schema.inputs]
    found = {header: table.find(header) for header in wanted if header in table.cells}
    categories = {column.header for column in schema.inputs if column.categories is not None}
    for same_case in (True, False):
        for header in (header for header in wanted if header not in found):
            taken = {*found.values(), *schema.targets, schema.material_column}
            free = [h for h in table.headers if h not in taken]
            if fitting := _namesakes(header, free, same_case, is_category=header in categories):
                if len(fitting) > 1:
                    choices = " or ".join(map(repr, fitting))
                    raise InputError(
                        f"In {table.name}, {header!r} could be {choices}. Keep one, or head it exactly so."
                    )
                found[header] = table.find(fitting[0])
    if missing := [header for header in wanted if header not in found]:
        unused = [header for header in table.headers if header not in found.values()]
        message = f"{missing_column(missing[0], unused, table.name)} The model needs it as an input."
        for other in matching(stem(missing[0]), unused)[:1]:
            if label := split_header(other)[0].removeprefix(stem(other)).strip():
                message += f" In {other!r}, {label} is no known unit, so that is another quantity."
        raise InputError(message)
    return found


def _namesakes(header: str, free: list[str], same_case: bool, is_category: bool) -> list[str]:
    """The headers that give the same quantity. Brackets that hold no unit belong to the name: (RD) is not (TD)."""
    name = split_header(header)[0]
    own = {h: stem(h) if is_category and name == stem(name) else split_header(h)[0] for h in free}
    if same_case:
        return [h for h in free if own[h] in (name, header)]
    forms = {h: {simplified(form) for form in (h, own[h], own[h].partition(":")[2] or h)} for h in free}
    return [h for h in free if forms[h] & {simplified(header), simplified(name)}]


def _material_schema(log: ReadingLog, trained: Schema, free: list[str], named: str | None, basis: str | None) -> Schema:
    table = log.table
    same = matching(trained.material_column, free) if trained.material_column else []
    if SCREENED_ALLOY in free and trained.material != "structure" and trained.material_column not in free:
        same = [SCREENED_ALLOY]
    header = table.find(named) if named else next(iter(same), None)
    if trained.material == "structure":
        if header := header or structure_column(table, free):
            return Schema("structure", header)
        raise InputError(f"{table.name} has no structures, and the model was fitted on crystal structures. Give some.")
    failure = InputError(f"{table.name} has no column of formulas. Name it with --formula.")
    if trained.elements and not header:
        try:
            return replace(trained, elements=layout_for_new_rows(table, free, trained.elements, basis))
        except InputError as error:
            failure = error
    header = header or formula_column(table, free, differing=False)
    if not header and not trained.elements:
        if (found := find_materials(log, free, [], basis, None)).material != "none":
            return found
        header = next((h for h in free if MATERIAL_HEADER.search(h) or len(free) == 1), None)
    if not header:
        raise failure
    schema = formula_schema(table, header, basis)
    return replace(schema, basis=schema.basis or trained.basis)


def _input(log: ReadingLog, header: str, column: InputColumn) -> NDArray[Any]:
    if column.categories is not None:
        return _known_labels(log, header, column.categories)
    table, fitted = log.table, split_header(column.header)[1]
    given, place = column_unit(table, header), f"Column {header!r} of {table.name}"
    if given and not fitted:
        if not split_header(header)[1] and any(isinstance(cell, Percent) for cell in table.cells[header]):
            _assume(log, header, "a cell that is formatted as a percentage is taken as its fraction", "25% is 0.25")
            return log.numbers(header) / 100
        raise InputError(
            f"{place} is in {given}, and the fitted data gave no unit for {column.header!r}. If they were in {given} "
            "too, take the unit out of this column; if not, convert it first."
        )
    is_bare = not given and split_header(header)[0] == header
    conversion = (1.0, 0.0) if is_bare or given == fitted else given.conversion(fitted)
    if conversion is None:
        raise InputError(f"{place} must be in {fitted}, as {column.header!r} was; it is in {given or 'no unit'}.")
    if is_bare and fitted:
        _assume(log, header, f"{header} has no unit", f"taken to be in {fitted}, as in the fitted data")
    return log.numbers(header, assumed=fitted) * conversion[0] + conversion[1]


def _assume(log: ReadingLog, header: str, kind: str, detail: str) -> None:
    """Put a judgement on each cell that is not typed with a unit of its own."""
    for position, cell in enumerate(log.table.cells[header]):
        if cell[-1:].isdigit() or isinstance(cell, Percent):
            log.judge(position, header, Judgement(kind, detail))


def _known_labels(log: ReadingLog, header: str, known: tuple[str, ...]) -> NDArray[Any]:
    spellings = {label_key(label): label for label in known}
    labels = log.labels(header)
    for position, label in enumerate(labels):
        if label is not None:
            labels[position] = spellings.get(label_key(label))
            if labels[position] is None:
                log.refuse(position, header, f"the model knows only {listed(list(known))}")
    return labels


def _reason(log: ReadingLog, position: int) -> str:
    causes = [f"{note.column} {note.cell[:80]!r}: {note.detail}" for note in log.faults.get(position, ())]
    return "; ".join(causes + [reason for reason, _ in filter(None, [log.gaps.get(position)])])


def _warnings(log: ReadingLog) -> tuple[str, ...]:
    warnings = defaultdict(list)
    for group in log.judgements():
        for note in group.notes:
            warnings[note.row].append(f"{group.reason} ({note.detail})")
    return tuple("; ".join(warnings.get(row, ())) for row in log.table.rows)
