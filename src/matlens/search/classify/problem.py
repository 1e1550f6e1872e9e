"""A classification problem as the search sees it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.errors import InputError
from matlens.search.problem import Regression
from matlens.search.settings import SearchSettings

MAX_HULL_TERMS = 3
# A fit's cost grows as the square of the number of classes.
MAX_CLASSES = 30
_FEW_GROUPS = 10


@dataclass(frozen=True, eq=False)
class ClassProblem:
    """Distinct rows, sorted by task and then by group.

    Attributes:
        members: Each row's place among its task's classes.
        counts: The sample weights, summed over equal rows.
        weights: The same, scaled to the evidence that they carry: in all, one for each distinct row.
        groups: Labels of rows that are not independent, and so are left out together.
        classes: For each task, the codes of its classes.
    """

    members: Ints
    counts: Floats
    weights: Floats
    tasks: Ints
    groups: Ints
    classes: tuple[tuple[int, ...], ...]
    settings: SearchSettings

    def __len__(self) -> int:
        return len(self.members)

    def take(self, rows: Ints) -> "ClassProblem":
        """The problem on the given rows, which must be in rising order and leave no task empty."""
        arrays = self.members[rows], self.counts[rows], self.weights[rows], self.tasks[rows], self.groups[rows]
        return ClassProblem(*arrays, self.classes, self.settings)

    def sample(self, n_rows: int) -> tuple[Ints, "ClassProblem"]:
        """About that many rows, and the problem on them. Rare classes stay whole, and weights make up for the rest."""
        cells = np.unique(self.tasks * len(self) + self.members, return_inverse=True)[1]
        sizes = np.bincount(cells)
        chances = np.minimum(n_rows * np.sqrt(sizes) / np.sqrt(sizes).sum() / sizes, 1)[cells]
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chances)
        weights = self.weights[rows] / chances[rows]
        return rows, replace(self.take(rows), weights=weights * len(rows) / weights.sum())

    @cached_property
    def plain(self) -> Regression:
        """The rows with their weights and no target to speak of: it knows their tasks, groups and means."""
        settings = replace(self.settings, task_weighting="rows")
        return Regression(np.zeros(len(self)), self.weights, self.tasks, self.groups, settings)

    @cached_property
    def task_rows(self) -> list[slice]:
        return self.plain.start[0].tasks

    @cached_property
    def followers(self) -> list[Ints]:
        """For each task, the places among its rows of those that are in the same group as the row before."""
        return [1 + np.flatnonzero(self.groups[rows][1:] == self.groups[rows][:-1]) for rows in self.task_rows]

    @property
    def n_groups(self) -> int:
        return len(self.plain.group_edges) - 1

    def shares(self, task: int) -> Floats:
        """Each class's share of a task's weight."""
        rows = self.task_rows[task]
        totals = np.bincount(self.members[rows], self.weights[rows], len(self.classes[task]))
        return np.asarray(totals / totals.sum())

    def convex(self, task: int) -> tuple[bool, ...]:
        """For each class of a task, whether SISSO treats it as a convex domain."""
        return self.settings.convex[task] if self.settings.convex else (True,) * len(self.classes[task])

    @property
    def curved(self) -> bool:
        """Whether a class may surround another, so that scores need the terms' squares and products."""
        return not all(map(all, self.settings.convex or ()))

    def moments(self, columns: Floats) -> tuple[Floats, Floats]:
        """The columns' means and standard deviations, shape (columns, tasks); the latter infinite for a constant."""
        plain, shares = self.plain, self.plain.scale**2
        means = plain.per_task(columns * shares)
        spreads = np.sqrt(plain.per_task(np.square(columns - plain.per_row(means)) * shares))
        return means, np.where(spreads > 1e-9 * np.abs(means), spreads, np.inf)

    def standardised(self, columns: Floats) -> Floats:
        """Columns of shape (columns, rows) with mean 0 and variance 1 in each task, or 0 where they are constant."""
        return np.asarray(self.plain.start[0].project(columns).directions / self.plain.scale)


def check_settings(settings: SearchSettings) -> None:
    """Refuse settings that mean nothing for classes."""
    if settings.method not in ("deep", "sisso"):
        raise InputError(f"The method {settings.method} predicts numbers. For classes, use deep or sisso.")
    screening = ("screen_again", "whole_pool", "n_residuals", "max_correlation")
    options = {"strategy": "--strategy", "fit_intercept": "--no-intercept", "same_sign": "--same-sign"}
    for name in ("strategy", "metric", "fit_intercept", "same_sign", "with_laws", *screening):
        if (value := getattr(settings, name)) != getattr(SearchSettings, name):
            given = options.get(name, f"The setting {name}={value!r}")
            raise InputError(f"{given} is for a target of numbers, and this one holds classes. Leave it out.")
    if settings.method == "sisso" and (settings.n_terms or 1) > MAX_HULL_TERMS:
        raise InputError(
            f"SISSO's class maps have at most {MAX_HULL_TERMS} terms, not {settings.n_terms}. "
            "Ask for fewer, or use the method deep."
        )


def pose(
    values: Floats, codes: Ints, settings: SearchSettings, groups: Ints, weights: Floats | None, tasks: Ints
) -> tuple[ClassProblem, Floats]:
    """The problem on rows of positive weight, and the values, shape (variables, rows), in its order."""
    check_settings(settings)
    if not len(codes):
        raise InputError("Every sample weight is zero. At least a few rows need a positive one.")
    distinct = np.unique(values, axis=0, return_inverse=True)[1]
    labels = groups if len(np.unique(groups)) >= _FEW_GROUPS else distinct
    identities = np.column_stack([tasks, labels, distinct, codes])
    _, rows, places = np.unique(identities, axis=0, return_index=True, return_inverse=True)
    counts, tasks, codes = np.bincount(places.ravel(), weights).astype(float), tasks[rows], codes[rows]
    members, classes = np.empty(len(rows), dtype=np.int64), []
    for task in range(tasks.max() + 1):
        present, members[tasks == task] = np.unique(codes[tasks == task], return_inverse=True)
        classes.append(tuple(present.tolist()))
    _check_classes(classes, settings)
    evidence = counts if settings.task_weighting == "rows" else counts / np.bincount(tasks, counts)[tasks]
    room = max(len(np.unique(distinct[rows][tasks == task])) for task in range(len(classes))) - 1
    if (settings.n_terms or 1) > max(room, 1):
        raise InputError(
            f"A boundary of {settings.n_terms} terms needs at least {settings.largest + 1} rows with different "
            f"inputs, and there are {room + 1}. Ask for fewer terms."
        )
    most = min(settings.largest, max(room // 2, 1), MAX_HULL_TERMS if settings.method == "sisso" else room + 1)
    evidence = evidence * len(rows) / evidence.sum()
    problem = ClassProblem(
        members, counts, evidence, tasks, labels[rows], tuple(classes), replace(settings, max_terms=most)
    )
    return problem, np.ascontiguousarray(values[rows].T)


def _check_classes(classes: list[tuple[int, ...]], settings: SearchSettings) -> None:
    sizes = [len(own) for own in classes]
    if max(sizes) > MAX_CLASSES:
        raise InputError(
            f"The target has {max(sizes)} classes, and a formula can tell at most {MAX_CLASSES} apart. "
            "Merge rare classes or, if the target is a number, fit it as one."
        )
    if settings.convex and (given := [len(flags) for flags in settings.convex]) != sizes:
        raise InputError(f"convex needs a flag for each class of each task: {sizes} of them, not {given}.")
