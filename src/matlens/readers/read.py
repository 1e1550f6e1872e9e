"""``read``: from a table or a set of structures to data that are ready to be fitted."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matlens.errors import InputError
from matlens.materials.composition import check_basis
from matlens.materials.material import Material
from matlens.readers import contents, targets
from matlens.readers.audit import Audit, RowGroup, counted, listed
from matlens.readers.dataset import Dataset
from matlens.readers.ledger import Ledger
from matlens.readers.material_columns import (
    compare_with_element_columns,
    find_materials,
    formula_schema,
    read_materials,
)
from matlens.readers.roles import Roles
from matlens.readers.schema import InputColumn, Schema
from matlens.readers.selection import select_rows, tested_names
from matlens.readers.sources import joined, open_source
from matlens.readers.values import is_blank, is_numeric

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
    features: Names = None,
    ignore: Names = None,
    rows: Names = None,
    task: str | None = None,
    tasks: str | None = None,
    folds: str | None = None,
    weights: str | None = None,
    table: str | os.PathLike[str] | pd.DataFrame | None = None,
    key: str | None = None,
    sheet: str | int | None = None,
    skip_unreadable: bool = False,
) -> Dataset:
    """Read and check data. Columns are named regardless of case, spacing and unit, where that is unambiguous.

    Args:
        source: A CSV, TSV or Excel file, a file of structures, a data frame, or a list of formulas or structures.
        target: The column to predict, or several for a multi-task fit.
        conditions: Further inputs beside the material, as numbers or categories.
        formula: The column of formulas, found unaided if there is just one; ``"none"`` for plain numbers.
        structure: The column of structures, or of their files' paths relative to the table.
        elements: The columns that hold one element each, found unaided if they total 100 or 1.
        balance: The element that makes up what the element columns leave.
        basis: ``"at"`` or ``"wt"``, for percentages whose text or header does not say.
        features: The only columns to use. By default a table without materials uses all its numeric columns.
        ignore: Columns to leave out.
        rows: Tests such as ``"property=HV"`` or ``"T<300"`` that pick rows.
        task: ``"regression"`` or ``"classification"``; by default classes for text and two-valued targets.
        tasks: The column that gives each row's task in a multi-task fit.
        folds: The column of your own fold labels.
        weights: The column of sample weights.
        table: For a file of structures, a table of their targets keyed by id.
        key: That table's column of ids, if it is not ``id`` or an unnamed first column.
        sheet: A workbook's sheet, by name or counted from 1.
        skip_unreadable: Whether to go on without unreadable rows, where by default they stop the run.

    >>> data = read(pd.DataFrame({"alloy": ["CoCrNi", "FeNi3", "NbTi"], "HV": ["168 ± 5", ">50", "210"]}), "hv", task="regression")
    >>> data.target.tolist(), data.rows.tolist()
    ([168.0, 210.0], [1, 3])
    """
    check_basis(basis)
    plain = formula is not None and formula.lower() == "none"
    named = {"target": target, "formula": None if plain else formula, "structure": structure, "element": elements}
    named |= {"condition": conditions, "input": features, "task": tasks, "fold": folds, "weight": weights}
    expected = [name for names in named.values() for name in _names(names)] + tested_names(_names(rows))
    whole = open_source(source, sheet if table is None else None, expected)
    if table is not None:
        whole = joined(whole, open_source(table, sheet, expected), key)
    picked, tested, dropped = select_rows(whole, _names(rows))
    roles, ledger = Roles(picked), Ledger(picked)
    given = {role: roles.claim(_names(names), role) for role, names in (named | {"ignored": ignore}).items()}
    kind = targets.choose_task(ledger, given["target"], task)
    values = targets.read_targets(ledger, given["target"], kind) if given["target"] else None
    schema = Schema() if plain else _material_schema(ledger, roles, given, basis, balance)
    inputs = given["condition"] + given["input"]
    if schema.material == "none" and not given["input"]:
        found, notes = roles.claim_plain_inputs(given["target"], tested)
        inputs = found + inputs
        ledger.notes += notes
    data = _measurements(ledger, roles, given, replace(schema, targets=tuple(given["target"])), inputs, values)
    audit = replace(data.audit, n_read=len(whole), columns=roles.described(data.schema, kind, tested))
    data = replace(data, task=kind, audit=replace(audit, left_out=(*dropped, *audit.left_out)))
    _check(data, ledger, skip_unreadable)
    return replace(data, audit=_with_contents(data))


def _names(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(name) for name in names] if np.iterable(names) and not isinstance(names, str) else [str(names)]


def _material_schema(
    ledger: Ledger, roles: Roles, given: dict[str, list[str]], basis: str | None, balance: str | None
) -> Schema:
    ways = [role for role in ("formula", "structure", "element") if given[role] or (role == "element" and balance)]
    if len(ways) > 1:
        raise InputError(f"The materials are given both as {ways[0]}s and as {ways[1]}s. Choose one.")
    if given["structure"]:
        return Schema("structure", given["structure"][0])
    if given["formula"]:
        return formula_schema(ledger.table, given["formula"][0], basis)
    if given["input"] and not ways:
        return Schema()
    schema = find_materials(ledger, roles.free, given["element"], basis, balance)
    if schema.material_column:
        roles.assigned[schema.material_column] = schema.material
    if layout := schema.elements:
        roles.assigned |= dict.fromkeys(layout.symbols, "element")
        basis_name = {"at": "atomic", "wt": "weight"}[layout.basis]
        amounts = {"percent": "percent", "fraction": "fractions", "ratio": "ratios"}[layout.amounts]
        rest = f", with {layout.balance} as the balance" if layout.balance else ""
        ledger.notes.append(f"The element columns are read as {basis_name} {amounts}{rest}; a blank is zero.")
        if layout.others:
            ledger.notes.append(f"Named like elements but not read as such (see --element): {listed(layout.others)}.")
    return schema


def _measurements(
    ledger: Ledger,
    roles: Roles,
    given: dict[str, list[str]],
    schema: Schema,
    inputs: list[str],
    values: NDArray[Any] | None,
) -> Dataset:
    """Read the remaining columns, and keep one entry for each target's value in each usable row."""
    table = ledger.table
    if given["task"] and len(schema.targets) > 1:
        raise InputError("Give either several targets or a column of tasks, and not both.")
    _leave_out_totals(ledger, roles)
    columns = {h: ledger.numbers(h) if is_numeric(table.cells[h]) else ledger.labels(h) for h in inputs}
    labels = {role: ledger.labels(given[role][0]) for role in ("task", "fold") if given[role]}
    weights = _weights(ledger, given["weight"][0]) if given["weight"] else None
    materials = None if schema.material == "none" else read_materials(ledger, schema)
    if materials and schema.material == "formula":
        compare_with_element_columns(ledger, schema, materials, roles.free, bool(given["formula"]))
    if schema.targets and not any(
        role != "not used" and h.lower() in ("unit", "units") for h, role in roles.assigned.items()
    ):
        targets.check_one_unit(ledger, labels.get("task"))
    present = np.ones((len(table), 1), dtype=bool) if values is None else ~pd.isna(values)
    kept, which = np.nonzero(present & ledger.usable()[:, None])
    tasks = np.array(schema.targets, dtype=object)[which] if len(schema.targets) > 1 else None
    if "task" in labels:
        tasks = labels["task"][kept]
    frame = pd.DataFrame({h: pd.Series(c[kept], dtype=c.dtype) for h, c in columns.items()}, index=range(len(kept)))
    described = [InputColumn(h, tuple(sorted(set(c[kept]))) if c.dtype == object else None) for h, c in columns.items()]
    names = (
        tuple(sorted(set(tasks)))
        if tasks is not None and given["task"]
        else schema.targets[: len(schema.targets) * (tasks is not None)]
    )
    return Dataset(
        rows=np.array(table.rows)[kept],
        materials=materials and tuple(material for i in kept.tolist() if (material := materials[i])),
        columns=frame,
        target=None if values is None else values[kept, which],
        target_names=schema.targets,
        task="regression",
        tasks=tasks,
        weights=None if weights is None else weights[kept],
        folds=labels["fold"][kept] if "fold" in labels else None,
        schema=replace(schema, inputs=tuple(described), task_column=next(iter(given["task"]), None), tasks=names),
        audit=_audit(ledger, len(np.unique(kept)), materials, schema),
    )


def _leave_out_totals(ledger: Ledger, roles: Roles) -> None:
    """A last row that is labelled as a total or an average is no measurement."""
    table, header = ledger.table, ledger.table.headers[0]
    for position in range(max(len(table) - 3, 0), len(table)):
        word = table.cells[header][position].lower().rstrip(":.")
        is_category = roles.assigned.get(header) in ("target", "condition", "task", "input")
        if word in ("total", "totals", "sum", "mean", "average", "avg", "std", "stdev") and not is_category:
            ledger.leave_out(position, header, "a row of totals or averages")
            ledger.faults.pop(position, None)


def _weights(ledger: Ledger, header: str) -> NDArray[Any]:
    weights = ledger.numbers(header)
    for position in np.flatnonzero(weights <= 0).tolist():
        if weights[position] < 0:
            ledger.refuse(position, header, "a weight cannot be negative")
        else:
            ledger.leave_out(position, header, f"{header!r} is zero")
    return weights


def _audit(ledger: Ledger, n_used: int, materials: list[Material | None] | None, schema: Schema) -> Audit:
    table = ledger.table
    left_out = ledger.left_out()
    if schema.material == "structure" and schema.material_column:  # name the file and frame, not just the row
        names = dict(zip(table.rows, table.cells[schema.material_column], strict=True))
        left_out = [
            RowGroup(group.reason, tuple(replace(n, detail=n.detail or names[n.row]) for n in group.notes))
            for group in left_out
        ]
    return Audit(table.name, len(table), n_used, (), tuple(ledger.notes), tuple(left_out), tuple(ledger.judgements()))


def _check(data: Dataset, ledger: Ledger, skip_unreadable: bool) -> None:
    source = data.audit.source
    if (notes := ledger.unreadable()) and not (skip_unreadable and len(data)):
        remedy = "Correct them" + (", or give --skip-unreadable to go on without them." if len(data) else ".")
        count = counted(len({note.row for note in notes}), "row")
        lines = [f"{source}: {count} cannot be read.", *(f"  {note}" for note in notes), remedy]
        raise UnreadableRows("\n".join(lines), data.audit)
    if not len(data):
        reasons = "; ".join(f"{group.reason} ({group.n_rows:,})" for group in data.audit.left_out)
        raise InputError(f"No row of {source} can be used: {reasons}. Fill in those cells, or leave the column out.")
    if data.target is None:
        return
    if data.materials is None and not data.schema.inputs:
        raise InputError(
            f"{source} has no column of differing formulas and no numeric column to use as an input. "
            "Name the formulas with --formula, or the inputs with --feature."
        )
    for name, part in _by_task(data):
        if data.schema.task_column is None:
            targets.check_varies(name, data.target[part], source)
    targets.check_varies(data.target_names[0], data.target, source)


def _by_task(data: Dataset) -> list[tuple[str, NDArray[Any]]]:
    if data.tasks is None:
        return [(name, np.ones(len(data), dtype=bool)) for name in data.target_names]
    return [(name, data.tasks == name) for name in data.schema.tasks]


def _with_contents(data: Dataset) -> Audit:
    """The audit, with the repeats, elements, classes and tasks of the usable rows."""
    audit, inputs = data.audit, data.columns.set_axis(range(data.columns.shape[1]), axis="columns")
    names = np.array([material.name for material in data.materials or ()] or [""] * len(data), dtype=object)
    if data.materials is not None:
        codes = contents.composition_codes(data.materials)
        audit = replace(audit, elements=contents.element_counts(data.materials, codes))
        inputs["material"] = list(map(id, data.materials)) if data.schema.material == "structure" else codes
    if data.target is None:
        return audit
    found = (
        contents.find_repeats(name, data.target[part], inputs[part], data.rows[part], names[part])
        for name, part in _by_task(data)
    )
    return replace(
        audit,
        repeats=tuple(filter(None, found)),
        classes=contents.label_counts(data.target) if data.task == "classification" else (),
        tasks=() if data.tasks is None else contents.label_counts(data.tasks),
    )
