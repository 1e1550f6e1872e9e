"""Structures that differ in what was measured, and in no feature."""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Ints
from matlens.features.rows import Rows, near_equal_rows
from matlens.folds import equal_rows
from matlens.wording import figure

_NEGLIGIBLE = 0.005  # of the target's standard deviation


@dataclass(frozen=True)
class Twins:
    """The structures that some description cannot tell from another one with a different target.

    Attributes:
        count: How many there are.
        floor: The RMSE over all the task's rows that this alone causes; None for classes.
        example: The data rows of the two that differ most.
    """

    task: str
    count: int
    n_rows: int
    floor: float | None
    example: tuple[int, int]

    @classmethod
    def among(cls, rows: Rows, labels: Ints, task: str) -> "Twins | None":
        values = rows.observed.astype(float)
        low, high = np.full(len(rows), np.inf), np.full(len(rows), -np.inf)
        np.minimum.at(low, labels, values)
        np.maximum.at(high, labels, values)
        gaps, least = (high - low)[labels], _NEGLIGIBLE * values.std()
        floor = float(np.std(values - np.bincount(labels, values)[labels] / np.bincount(labels)[labels]))
        if floor <= least or not (gaps > least).any():
            return None
        worst = np.flatnonzero(labels == labels[gaps.argmax()])
        first, second = sorted(rows.numbers[worst[[values[worst].argmin(), values[worst].argmax()]]].tolist())
        return cls(task, int(np.sum(gaps > least)), len(rows), None if rows.target.labels else floor, (first, second))


def find_twins(rows: Rows) -> dict[str, list[Twins]]:
    """For each task, the twins to the "features", and those that remain with all the "clusters" as well."""
    found: dict[str, list[Twins]] = {"features": [], "clusters": []}
    for task, own in rows.task_masks.items() if rows.from_structures else ():
        part = rows.take(own & (rows.sides == 0))
        labels: dict[str, Ints] = {"features": np.column_stack([near_equal_rows(part.values)])} if len(part) else {}
        if labels and part.correlations is not None:
            from matlens.models.clusters.computed import labels_of

            labels["clusters"] = np.column_stack([labels["features"], labels_of(part.correlations)[1]])
        for name, keys in labels.items():
            found[name] += filter(None, [Twins.among(part, equal_rows(keys), task)])
    return found


def twin_notes(twins: dict[str, list[Twins]], rows: Rows, has_expansion: bool) -> list[str]:
    notes = []
    for own in twins["features"]:
        target = rows.target.variables[own.task]
        left = next((other for other in twins["clusters"] if other.task == own.task), None)
        note = (
            f"The features cannot tell {own.count:,} of {own.n_rows:,} structures from another with a different "
            f"{own.task or target.name}, such as rows {own.example[0]} and {own.example[1]}."
        )
        if own.floor is not None:
            note += (
                f" No model of them can fit these rows with an RMSE below {figure(own.floor, 2)} {target.unit}".rstrip()
                + "."
            )
        if rows.correlations is not None and own.floor is not None and (not left or left.count < own.count):
            name = "The cluster expansion" if has_expansion else "--model clusters"
            note += f" {name} tells {f'all but {left.count:,}' if left else 'them'} apart."
        elif left:
            note += " Their clusters are the same too, so they may be one arrangement that was computed twice."
        notes.append(note)
    return notes
