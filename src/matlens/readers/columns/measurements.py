"""From a table whose columns have their roles to one entry per measurement."""

from dataclasses import replace

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.errors import InputError
from matlens.readers.audit import Audit
from matlens.readers.columns.grades import holds_quantities
from matlens.readers.columns.log import ReadingLog
from matlens.readers.columns.materials import read_materials
from matlens.readers.columns.roles import Roles
from matlens.readers.columns.sites import marked
from matlens.readers.columns.targets import Task, are_given, check_one_unit, read_targets
from matlens.readers.dataset import Dataset
from matlens.readers.schema import InputColumn, Schema
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import column_unit, is_numeric
from matlens.units import Unit, split_header
from matlens.wording import listed

_TOTALS = ("total", "totals", "sum", "mean", "average", "avg", "std", "stdev")


def read_measurements(log: ReadingLog, roles: Roles, schema: Schema, task: Task, flagged: dict[str, Ints]) -> Dataset:
    """One entry for each target's value in each usable row. The audit holds just the counts so far."""
    table, targets = log.table, tuple(roles.headers("target"))
    task_column = roles.header("task")
    if task_column and len(targets) > 1:
        raise InputError("Give either several targets or a column of tasks, and not both.")
    _leave_out_totals(log, roles)
    nothing = np.zeros((len(table), 1), int)
    values, sides = read_targets(log, list(targets), task, flagged) if targets else (nothing, nothing)
    inputs = roles.headers("input") + roles.headers("condition")
    columns = {h: log.numbers(h) if holds_quantities(table, h) else log.labels(h) for h in inputs}
    columns = {h if column.dtype == object else with_unit(table, h): column for h, column in columns.items()}
    tasks = log.labels(task_column) if task_column else None
    folds = log.labels(header) if (header := roles.header("fold")) else None
    weights = _weights(log, header) if (header := roles.header("weight")) else None
    materials = None if schema.material == "none" else marked(log, schema, read_materials(log, schema))
    if targets:
        check_one_unit(log, roles.free, tasks)

    kept, which = np.nonzero(are_given(values) & log.usable()[:, None])
    task_names: tuple[str, ...] = ()
    if tasks is not None:
        tasks, task_names = tasks[kept], tuple(sorted(set(tasks[kept])))
    elif len(targets) > 1:
        tasks, task_names = np.array(targets, dtype=object)[which], targets
    described = tuple(
        InputColumn(header, tuple(sorted(set(column[kept]))) if column.dtype == object else None)
        for header, column in columns.items()
    )
    return Dataset(
        rows=np.array(table.rows)[kept],
        materials=None if materials is None else materials.take(kept),
        inputs={header: column[kept] for header, column in columns.items()},
        target=values[kept, which] if targets else None,
        target_names=targets,
        task=task,
        tasks=tasks,
        weights=None if weights is None else weights[kept],
        folds=None if folds is None else folds[kept],
        schema=replace(schema, inputs=described, targets=targets, task_column=task_column, tasks=task_names),
        audit=Audit(table.name, len(table), int(np.count_nonzero(np.bincount(kept)))),
        censored=sides[kept, which] if sides[kept, which].any() else None,
    )


def with_unit(table: Table, header: str) -> str:
    """A header with the unit that only its cells give, so that the schema, the features and predictions know it."""
    unit = Unit() if split_header(header)[1] else column_unit(table, header)
    return f"{header} [{unit}]" if unit and f"{header} [{unit}]" not in table.cells else header


def unit_notes(schema: Schema) -> list[str]:
    """A sentence for each input or target whose unit is not in the vocabulary."""
    headers = [*schema.targets, *(column.header for column in schema.inputs if column.categories is None)]
    return [
        f"In {header!r}, {listed(list(map(repr, unknown)))} is an unknown unit. It is a dimension of its own, "
        "which is never converted or added to another."
        for header in headers
        if (unknown := split_header(header)[1].unknown)
    ]


def _leave_out_totals(log: ReadingLog, roles: Roles) -> None:
    """A last row that is labelled as a total or an average is no measurement."""
    table, header = log.table, log.table.headers[0]
    if roles.assigned.get(header) in ("target", "condition", "task") and not is_numeric(table.cells[header]):
        return
    for position in range(max(len(table) - 3, 0), len(table)):
        if table.cells[header][position].lower().rstrip(":.") in _TOTALS:
            log.leave_out(position, header, "a row of totals or averages")


def _weights(log: ReadingLog, header: str) -> Floats:
    weights = log.numbers(header)
    for position in np.flatnonzero(weights < 0).tolist():
        log.refuse(position, header, "a weight cannot be negative")
    for position in np.flatnonzero(weights == 0).tolist():
        log.leave_out(position, header, f"{header!r} is zero")
    return weights
