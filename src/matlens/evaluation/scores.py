"""A model's held-out predictions, summed up."""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.evaluation import metrics
from matlens.evaluation.problem import Problem

# A model is no better than the mean unless it removes this share of the mean's error.
_LEAST_GAIN = 0.03


@dataclass(frozen=True, eq=False)
class Score:
    """How well one model predicted the rows of one split.

    Attributes:
        folds: Each metric's value in each fold; NaN where it has none, as R² for a fold of one row.
        pooled: Each metric over all held-out rows together.
        n_undefined: Rows for which the model gave no value. They are scored with the training rows' mean.
        confusion: For classes, the rows counted by observed and predicted class.
        calibration: For classes, the check of the probabilities.
    """

    folds: dict[str, Floats]
    pooled: dict[str, float]
    n_undefined: int = 0
    confusion: Floats | None = None
    calibration: metrics.Calibration | None = None

    @classmethod
    def of(cls, held_out: Problem, folds: Ints, predicted: Floats, undefined: Bools | None = None) -> "Score":
        masks = [folds == fold for fold in np.unique(folds)]
        by_fold = [_metrics(held_out, predicted, rows) for rows in masks]
        pooled = _metrics(held_out, predicted, np.ones(len(folds), bool))
        values = {name: np.array([fold[name] for fold in by_fold]) for name in pooled}
        n_undefined = 0 if undefined is None else int(undefined.sum())
        if held_out.classes is None:
            return cls(values, pooled, n_undefined)
        confusion = metrics.confusion_matrix(held_out.target, predicted.argmax(axis=1), len(held_out.classes))
        return cls(values, pooled, n_undefined, confusion, metrics.Calibration.of(held_out.target, predicted))

    @property
    def mean(self) -> dict[str, float]:
        """Each metric's mean over folds, or its pooled value if some fold has none."""
        return {
            name: self.pooled[name] if np.isnan(values).any() else float(values.mean())
            for name, values in self.folds.items()
        }

    @property
    def std(self) -> dict[str, float]:
        """Each metric's standard deviation over folds."""
        return {name: float(values.std()) for name, values in self.folds.items()}

    def beats(self, mean: "Score") -> bool:
        """Whether the model has skill, given the score of guessing the mean."""
        return bool(self.errors.mean() < (1 - _LEAST_GAIN) * mean.errors.mean())

    @property
    def metric(self) -> str:
        """The metric that ranks models."""
        return "rmse" if self.confusion is None else "f1"

    @property
    def losses(self) -> Floats:
        """Each fold's RMSE, or 1 - F1: lower is better for both."""
        return self.folds["rmse"] if self.confusion is None else 1 - self.folds["f1"]

    @property
    def errors(self) -> Floats:
        """Each fold's RMSE, or the root of its Brier score. Unlike F1, neither rewards guessing at random."""
        return self.folds["rmse"] if self.confusion is None else np.sqrt(self.folds["brier"])


def _metrics(problem: Problem, predicted: Floats, rows: Bools) -> dict[str, float]:
    inputs, observed, predicted = problem.inputs, problem.target[rows], predicted[rows]
    weights = None if problem.weights is None else problem.weights[rows]
    if problem.classes is not None:
        return metrics.classification_metrics(observed, predicted, weights)
    observed, predicted = np.array([observed, predicted]) / problem.error_units[rows]
    tasks = None if inputs.tasks is None else np.unique(inputs.tasks[rows], return_inverse=True)[1]
    values = metrics.regression_metrics(observed, predicted, weights, tasks)
    if inputs.from_structures:
        values["mae_arr"] = metrics.arrangement_mae(observed, predicted, arrangements(problem)[rows])[0]
    return values


def arrangements(problem: Problem) -> Ints:
    """A label shared by rows that differ in nothing but the arrangement of their atoms."""
    inputs = problem.inputs
    tasks = [] if inputs.tasks is None else [np.unique(inputs.tasks, return_inverse=True)[1]]
    keys = np.column_stack([inputs.compositions, inputs.columns, *tasks])
    return np.unique(keys, axis=0, return_inverse=True)[1]
