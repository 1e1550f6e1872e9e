"""Conformal prediction intervals, calibrated on the errors that validation has already measured.

A row from an alloy system that the model has never seen gets the interval of the held-out rows that were in
the same position, and any other row that of new compositions in known systems.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from matlens.arrays import Bools, Floats, Ints, State
from matlens.evaluation.problem import Problem
from matlens.evaluation.validation import Validation
from matlens.features.inputs import Inputs
from matlens.models.per_task import task_masks

LEVEL = 0.9


@dataclass(frozen=True)
class Coverage:
    """How intervals did on rows that had no part in calibrating them.

    Attributes:
        share: The share of those rows that lay inside.
        half_width: The intervals' mean half width.
        n_rows: How many rows had an interval.
    """

    share: float
    half_width: float
    n_rows: int


@dataclass(frozen=True)
class Intervals:
    """One model's half widths for each task: in a known system, and in a new one. NaN if not measured."""

    half_widths: dict[str, tuple[float, float]]

    def around(self, inputs: Inputs, new_system: Bools) -> Floats:
        """Each row's half width. If no new system was ever held out, it is that of known ones."""
        widths = np.full(len(inputs), np.nan)
        for task, rows in task_masks(inputs).items():
            known, new = self.half_widths.get(task, (np.nan, np.nan))
            widths[rows] = np.where(new_system[rows], np.fmax(known, new), known)
        return widths

    @property
    def knows_new_systems(self) -> bool:
        return all(math.isfinite(new) for _, new in self.half_widths.values())

    def to_state(self) -> State:
        return dict(self.half_widths)

    @classmethod
    def from_state(cls, state: State) -> "Intervals":
        if any(width < 0 for widths in state.values() for width in widths):
            raise ValueError("an interval has a negative width")
        return cls({task: (float(known), float(new)) for task, (known, new) in state.items()})


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """One model's absolute errors over all splits, with how new each row was to its fold's training rows."""

    problem: Problem
    positions: Ints
    errors: Floats
    new_composition: Bools
    new_system: Bools

    @classmethod
    def of(cls, model: str, problem: Problem, validations: Sequence[Validation]) -> "HeldOutErrors":
        parts = []
        for validation in validations:
            errors = np.abs(validation.predictions[model] - validation.held_out.target)
            novelty = (_is_new(g, validation) for g in (problem.inputs.compositions, problem.inputs.systems))
            parts.append([part[~validation.undefined[model]] for part in (validation.positions, errors, *novelty)])
        return cls(problem, *map(np.concatenate, zip(*parts, strict=True)))

    def intervals(self, without: Ints | None = None) -> Intervals:
        """Calibrate on all errors, or on all but those of the given data rows."""
        usable = ~np.isin(self.problem.rows[self.positions], [] if without is None else without)
        half_widths = {}
        for task, rows in task_masks(self.problem.inputs).items():
            own = usable & rows[self.positions]
            known = own & ~self.new_system
            # Repeats of a training composition are easier than any alloy that a user will ask about.
            if (known & self.new_composition).sum() >= known.sum() / 4:
                known &= self.new_composition
            widths = [half_width(self.errors[chosen]) for chosen in (known, own & self.new_system, own)]
            half_widths[task] = (widths[2] if math.isnan(widths[0]) else widths[0]), widths[1]
        return Intervals(half_widths)


def half_width(errors: Floats) -> float:
    """The conformal quantile: a further error like these is no larger with probability at least ``LEVEL``.

    >>> half_width(np.arange(1.0, 20.0)), half_width(np.ones(8))
    (18.0, nan)
    """
    rank = math.ceil((len(errors) + 1) * LEVEL - 1e-9)
    return float(np.sort(errors)[rank - 1]) if rank <= len(errors) else np.nan


def coverage(model: str, errors: HeldOutErrors, validation: Validation, problem: Problem) -> Coverage | None:
    """Check each fold's rows against intervals calibrated without those rows."""
    new_system = _is_new(problem.inputs.systems, validation)
    widths = np.full(len(validation.positions), np.nan)
    for fold in np.unique(validation.folds):
        rows = validation.folds == fold
        intervals = errors.intervals(without=validation.held_out.rows[rows])
        widths[rows] = intervals.around(validation.held_out.inputs.take(rows), new_system[rows])
    checked = np.isfinite(widths) & ~validation.undefined[model]
    if not checked.any():
        return None
    inside = np.abs(validation.predictions[model] - validation.held_out.target) <= widths
    return Coverage(float(inside[checked].mean()), float(widths[checked].mean()), int(checked.sum()))


def _is_new(groups: Ints, validation: Validation) -> Bools:
    """Whether each held-out row's group is absent from its fold's training rows."""
    new = np.zeros(len(groups), bool)
    for fold in np.unique(validation.folds):
        held = validation.split.folds == fold
        new[held] = ~np.isin(groups[held], groups[~held])
    return new[validation.positions]
