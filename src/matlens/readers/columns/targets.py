"""Reading the targets: numbers or classes, in one column or several."""

from collections import defaultdict
from itertools import compress
from typing import Any, Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Ints
from matlens.errors import InputError, unknown
from matlens.readers.columns.log import ReadingLog
from matlens.readers.tables.headers import matching
from matlens.readers.tables.values import filled, is_numeric, read_numbers
from matlens.wording import listed

Task = Literal["regression", "classification"]


def choose_task(log: ReadingLog, targets: list[str], task: str | None) -> Task:
    """The task asked for; or else classification for text and for two-valued targets."""
    if task in get_args(Task):
        return cast(Task, task)
    if task is not None:
        raise unknown("task", task, ["regression", "classification"])
    classes = [header for header in targets if _holds_classes(log, header)]
    if classes and len(classes) < len(targets):
        raise InputError(
            f"{classes[0]!r} holds classes and another target holds numbers. Fit them one by one, or give --task."
        )
    return "classification" if classes else "regression"


def _holds_classes(log: ReadingLog, header: str) -> bool:
    cells = filled(log.table.cells[header])
    if not cells:
        raise InputError(f"The target {header!r} is blank in every row of {log.table.name}. Pick another column.")
    if is_numeric(cells):
        first = read_numbers(log.table.take(range(min(len(log.table), 200))), header).values
        if len(np.unique(first)) > 20:
            return False
        numbers = read_numbers(log.table, header)
        values = numbers.values[~np.isnan(numbers.values)]
        two = len(np.unique(values)) == 2 and len(values) > 2 and not numbers.bounds
        if two:
            log.notes.append(f"{header!r} has two values, so they are classes; --task regression fits numbers.")
        return two
    if len(cells) >= 10 and len(set(cells)) > 0.8 * len(cells):
        raise InputError(
            f"The target {header!r} of {log.table.name} holds neither numbers nor classes: nearly every cell "
            f"is a different text ({listed([repr(cell) for cell in cells], 3)}). Correct it or pick another column."
        )
    return True


def read_targets(
    log: ReadingLog, targets: list[str], task: Task, flagged: dict[str, Ints]
) -> tuple[NDArray[Any], Ints]:
    """The values, shape (rows, targets), NaN or None where there is none; and which are bounds.

    A row with no value is left out. ``flagged`` has the bounds that another column marks.
    """
    is_alone, columns, sides = len(targets) == 1, list[NDArray[Any]](), np.zeros((len(log.table), len(targets)), int)
    for place, header in enumerate(targets):
        if task == "classification":
            columns.append(log.labels(header, is_alone))
        else:
            numbers, typed = log.bounded_numbers(header, is_alone)
            columns.append(numbers)
            sides[:, place] = np.where(typed, typed, flagged.get(header, 0))
    values = np.column_stack(columns)
    if is_alone:
        return values, sides
    for position in np.flatnonzero(~are_given(values).any(axis=1)).tolist():
        if position not in log.faults:
            log.leave_out(position, targets[0], "no target has a value")
    for header, column in zip(targets, columns, strict=True) if task == "regression" else ():
        if bounds := [position for position in read_numbers(log.table, header).bounds if np.isnan(column[position])]:
            rows = listed([str(log.table.rows[position]) for position in bounds])
            log.notes.append(f"Bounds in {header!r} that give no number are left out: row {rows}.")
    return values, sides


def are_given(values: NDArray[Any]) -> Bools:
    """Which numbers are not NaN, or which labels are not None."""
    return np.asarray(np.not_equal(values, np.array(None)) if values.dtype == object else ~np.isnan(values))


def check_one_unit(log: ReadingLog, free: list[str], tasks: NDArray[Any] | None) -> None:
    """In a long table with a column of units, refuse to fit values in different units as one target."""
    table = log.table
    for header in matching("unit", free) + matching("units", free):
        pairs = zip([""] * len(table) if tasks is None else tasks, table.cells[header], strict=True)
        of_task = defaultdict[str, list[str]](list)
        for task, unit in dict.fromkeys(compress(pairs, log.usable())):
            of_task[task] += [unit] * bool(unit)
        for _, units in sorted(of_task.items()):
            if len({unit.replace(" ", "").lower() for unit in units}) > 1:
                raise InputError(
                    f"Column {header!r} of {table.name} gives several units ({listed(units)}). Pick the rows "
                    f'of one with --rows "{header}={units[0]}", or give --ignore {header} if it is not the target\'s.'
                )


def check_varies(name: str, values: NDArray[Any], source: str) -> None:
    """Refuse a target that is the same throughout."""
    if len(values) == 0:
        raise InputError(f"The target {name!r} has no usable row in {source}. Leave it out.")
    if len(values) > 1 and (values == values[0]).all():
        raise InputError(
            f"The target {name!r} is constant: it is {values[0]} in every usable row of {source}, "
            "so there is nothing to learn. Pick another column, or other rows."
        )
