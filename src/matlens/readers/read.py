"""``read``: from a table or a set of structures to data that are ready to be fitted."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from matlens.errors import InputError
from matlens.materials.composition.grammar import check_basis
from matlens.readers.audit import Audit
from matlens.readers.columns.grades import grade_names
from matlens.readers.columns.groups import material_groups
from matlens.readers.columns.log import ReadingLog
from matlens.readers.columns.materials import (
    compare_with_element_columns,
    find_materials,
    formula_column,
    formula_schema,
    structure_column,
)
from matlens.readers.columns.measurements import read_measurements, unit_notes
from matlens.readers.columns.roles import Roles
from matlens.readers.columns.run_outs import flagged_sides
from matlens.readers.columns.sites import with_sites
from matlens.readers.columns.targets import check_varies, choose_task
from matlens.readers.contents import by_task, with_contents
from matlens.readers.dataset import Dataset
from matlens.readers.energies.convert import with_bases
from matlens.readers.idle import check_source_options, idle_options
from matlens.readers.leaks.batches import with_batches, with_named_batches
from matlens.readers.leaks.cells import with_cell_targets
from matlens.readers.schema import Schema
from matlens.readers.sources import joined, open_source
from matlens.readers.tables.headers import added_by_suggest
from matlens.readers.tables.selection import names_tested, select_rows
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import is_numeric
from matlens.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

Names = str | Sequence[str] | None


class UnreadableRows(InputError):
    """Rows that cannot be read. ``audit`` says how the rest were."""

    def __init__(self, message: str, audit: Audit) -> None:
        super().__init__(message)
        self.audit = audit


def read(
    source: Any,
    target: Names = None,
    conditions: Names = None,
    *,
    formula: str | None = None,
    structure: str | None = None,
    elements: Names = None,
    balance: str | None = None,
    basis: str | None = None,
    site: Any = None,
    features: Names = None,
    ignore: Names = None,
    rows: Names = None,
    task: str | None = None,
    tasks: str | None = None,
    group: str | None = None,
    folds: str | None = None,
    weights: str | None = None,
    table: "str | os.PathLike[str] | pd.DataFrame | None" = None,
    key: str | None = None,
    sheet: str | int | None = None,
    skip_unreadable: bool = False,
    per_atom: bool | None = None,
    reference: Any = None,
) -> Dataset:
    """Read and check data. Columns are named regardless of case, spacing and unit, where that is unambiguous.

    Args:
        source: A CSV, TSV, Excel or JSON file, a file of structures, a folder of DFT runs, a data frame, or a list of
            formulas or structures.
        target: The column to predict, or several for a multi-task fit.
        conditions: Further inputs beside the material, as numbers or categories.
        formula: The column of formulas, found unaided if there is just one; ``"none"`` for plain numbers.
        structure: The column of structures, or of their files' paths relative to the table.
        elements: The columns that hold one element each, found unaided if they total 100 or 1.
        balance: The element that makes up what the element columns leave.
        basis: ``"at"`` or ``"wt"``, for percentages whose text or header does not say.
        site: For formulas, their family, such as ``"ABX3"``, or the columns that hold each site's element. For
            structures, the atom, adsorbate or vacancy whose surroundings are described, or the column that names it.
            Either is found unaided where it is plain; ``"none"`` turns that off.
        features: The only columns to use. By default a table without materials uses all its numeric columns.
        ignore: Columns to leave out.
        rows: Tests such as ``"property=HV"`` or ``"T<300"`` that pick rows.
        task: ``"regression"`` or ``"classification"``; by default classes for text and two-valued targets.
        tasks: The column that gives each row's task in a multi-task fit.
        group: The column that names the specimens or batches whose rows are held out together. By default they
            are found from the table's labels and inputs; ``"none"`` turns that off.
        folds: The column of your own fold labels.
        weights: The column of sample weights.
        table: For a file or folder of structures, a table of their targets keyed by id.
        key: That table's column of ids, if it is not ``id`` or an unnamed first column.
        sheet: A workbook's sheet, by name or counted from 1.
        skip_unreadable: Whether to go on without unreadable rows, where by default they stop the run.
        per_atom: Whether the target is a total over the cell, to be divided by its atoms. By default the header and
            the values tell.
        reference: What to subtract from the energy per atom: ``"pure"`` for the data's own pure cells, values such
            as ``{"Ag": -2.72, "O2": -9.86}``, a file or folder of references, or a list of these.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"alloy": ["CoCrNi", "FeNi3", "NbTi"], "HV": ["168 ± 5", ">50", "210"]})
    >>> data = read(frame, target="hv")
    >>> data.target.tolist(), data.censored.tolist()
    ([168.0, 50.0, 210.0], [0, 1, 0])
    """
    check_basis(basis)
    check_source_options(source, table, sheet, key)
    plain = str(formula).lower() == "none" and formula is not None
    named = {"target": target, "formula": None if plain else formula, "structure": structure}
    named |= {"element": elements, "condition": conditions, "input": features, "ignored": ignore}
    named |= {"task": tasks, "fold": folds, "weight": weights}
    expected = [name for names in named.values() for name in _names(names)] + names_tested(_names(rows))
    grouping = [] if str(group).lower() == "none" else _names(group)
    expected += grouping
    whole = open_source(source, sheet if table is None else None, expected)
    if table is not None:
        whole = joined(whole, open_source(table, sheet, expected), key)
    picked, tested, dropped = select_rows(whole, _names(rows))

    roles, log = Roles(picked, tested), ReadingLog(picked)
    for role, names in named.items():
        roles.claim(_names(names), role)
    roles.claim([header for header in added_by_suggest(picked.headers) if header in roles.free], "ignored")
    kind = choose_task(log, roles.headers("target"), task)
    flagged = flagged_sides(log, roles) if kind == "regression" else {}
    find = None if plain and structure is None else partial(_material_schema, log, roles, basis, balance)
    schema = with_sites(log, roles, site, find)
    for header in map(picked.find, grouping):  # it may have another role too, such as that of the formulas
        roles.assigned.setdefault(header, "group")
    if schema.material == "none" and not roles.headers("input"):
        log.notes += roles.claim_plain_inputs(kind == "classification")
    data = read_measurements(log, roles, schema, kind, flagged)
    if schema.material == "formula":
        compare_with_element_columns(log, data, roles.free, chosen=formula is not None)
    data = _grouped(log, roles, data, grouping, guess=group is None)

    log.notes += unit_notes(data.schema)
    log.notes += idle_options(schema, basis=basis, balance=balance, element=roles.headers("element"))
    audit = replace(
        data.audit,
        n_read=len(whole),
        columns=roles.described(data.schema, kind),
        notes=tuple(log.notes),
        left_out=(*dropped, *log.left_out()),
        judgements=tuple(log.judgements()),
    )
    _check_rows(audit, log, skip_unreadable)
    data = with_cell_targets(with_bases(log, data, roles.free, per_atom, reference))
    _check_fittable(data, log)
    return replace(data, audit=with_contents(replace(audit, notes=tuple(log.notes)), data))


def _names(names: Any) -> list[str]:
    if names is None:
        return []
    return list(map(str, names if np.iterable(names) and not isinstance(names, str) else [names]))


def _grouped(log: ReadingLog, roles: Roles, data: Dataset, named: list[str], guess: bool) -> Dataset:
    """The data with what is held out together, beyond what the features will show."""
    groups, shows_materials = material_groups(log, roles, data) if data.materials is None else (None, True)
    data = replace(data, groups=groups)
    if len(named) > 1:
        raise InputError(f"Name one column of groups, and not {listed(named)}.")
    if named and len(data):
        return with_named_batches(log, data, log.table.find(named[0]))
    return with_batches(log, roles, data, shows_materials) if guess else data


def _material_schema(log: ReadingLog, roles: Roles, basis: str | None, balance: str | None) -> Schema:
    ways = [role for role in ("formula", "structure") if roles.headers(role)]
    ways += ["element column"] if roles.headers("element") or balance else []
    if len(ways) > 1:
        raise InputError(f"The materials are given both as {ways[0]}s and as {ways[1]}s. Choose one.")
    if header := roles.header("structure"):
        return Schema("structure", header)
    if header := roles.header("formula"):
        return formula_schema(log.table, header, basis)
    if roles.headers("input") and not ways:
        return Schema()
    if not ways and (header := _lone_formula_column(log.table, roles)):
        schema = formula_schema(log.table, header, basis)
    else:
        schema = find_materials(log, roles.free, roles.headers("element"), basis, balance, roles.headers("condition"))
    if schema.material_column:
        roles.claim([schema.material_column], schema.material)
    if schema.elements:
        roles.claim([header for header in schema.elements.symbols if header not in roles.assigned], "element")
    return schema


def _lone_formula_column(table: Table, roles: Roles) -> str | None:
    """One formula throughout is a label beside the real inputs, unless there is nothing to fit or else to read."""
    if len(table) > 1 and (roles.headers("target") or any(is_numeric(table.cells[h]) for h in roles.free)):
        return None
    return None if structure_column(table, roles.free) else formula_column(table, roles.free, differing=False)


def _check_rows(audit: Audit, log: ReadingLog, skip_unreadable: bool) -> None:
    if (notes := log.unreadable()) and not (skip_unreadable and audit.n_used):
        count = counted(len({note.row for note in notes}), "row")
        skip = ", or give --skip-unreadable to go on without them" if audit.n_used else ""
        lines = [f"{audit.source}: {count} cannot be read.", *(f"  {note}" for note in notes), f"Correct them{skip}."]
        raise UnreadableRows("\n".join(lines), audit)
    if not audit.n_used:
        reasons = "; ".join(f"{group.reason} ({counted(group.n_rows, 'row')})" for group in audit.left_out)
        raise InputError(
            f"No row of {audit.source} can be used: {reasons}. Fill in those cells, or leave the column out."
        )


def _check_fittable(data: Dataset, log: ReadingLog) -> None:
    if data.target is None:
        return
    source = data.audit.source
    if data.materials is None and not data.schema.inputs:
        table = log.table
        if header := next((header for header in table.headers if grade_names(table, header)), None):
            raise InputError(
                f"Column {header!r} of {source} names grades ({listed(table.cells[header], 3)}), which are no "
                "formulas, and there is no other input. Add their compositions, as formulas or one column per element."
            )
        raise InputError(
            f"{source} has no column of differing formulas and no numeric column to use as an input. "
            "Name the formulas with --formula, or the inputs with --feature."
        )
    for name, part in by_task(data):
        check_varies(name, data.target[part], source)
