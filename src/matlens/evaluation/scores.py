"""A model's held-out predictions, summed up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.features.rows import Rows
from matlens.folds import equal_rows
from matlens.targets import Target
from matlens.targets.metrics import Calibration, arrangement_mae, log_metrics

# A model is no better than the mean unless it removes this share of the mean's error.
_LEAST_GAIN = 0.03
_ROUNDING = 1e-5  # of the target's range
_BLOCKS = 50
# On a log scale, a prediction of zero counts as a thousandth of the least measurement.
_FAR_BELOW = np.log(1000)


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
    target: Target
    n_undefined: int = 0
    confusion: Floats | None = None
    calibration: Calibration | None = None

    @classmethod
    def of(cls, held_out: Rows, folds: Ints, predicted: Floats, undefined: Bools | None = None) -> "Score":
        measure = _measure(held_out, predicted)
        by_fold, pooled = [measure(folds == fold) for fold in np.unique(folds)], measure(np.ones(len(folds), bool))
        values = {name: np.array([fold[name] for fold in by_fold]) for name in pooled}
        target, n_undefined = held_out.target, 0 if undefined is None else int(undefined.sum())
        return cls(values, pooled, target, n_undefined, **target.diagnostics(held_out.observed, predicted))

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

    @property
    def error(self) -> float:
        """The measure of ``errors`` over all held-out rows together."""
        return float(self.target.errors({name: np.array(value) for name, value in self.pooled.items()}))

    def beats(self, mean: "Score") -> bool:
        """Whether the model has skill, given the score of guessing the mean."""
        return self.error < (1 - _LEAST_GAIN) * mean.error

    @property
    def metric(self) -> str:
        """The metric that ranks models."""
        return "factor" if "factor" in self.pooled else self.target.metric

    @property
    def losses(self) -> Floats:
        """Each fold's RMSE, on a log scale that of the logarithms, or 1 - F1: lower is better."""
        return self.target.losses(self.folds)

    @property
    def errors(self) -> Floats:
        """The same with the root of the Brier score for classes. Unlike F1, it does not reward random guesses."""
        return self.target.errors(self.folds)


def standard_error(held_out: Rows, predicted: Floats, groups: Ints, metric: str) -> float:
    """Of a pooled metric, by the jackknife over blocks of whole groups. It leaves out the luck of the training rows."""
    blocks = np.unique(groups, return_inverse=True)[1] % _BLOCKS
    if not (n_others := blocks.max()):
        return np.nan
    measure = _measure(held_out, predicted)
    return float(np.sqrt(n_others) * np.std([measure(blocks != block)[metric] for block in range(n_others + 1)]))


def _measure(rows: Rows, predicted: Floats) -> Callable[[Bools], dict[str, float]]:
    """The metrics of any part of the rows."""
    tasks, units = rows.task_codes, rows.error_units
    nearest, scales = rows.nearest_to(predicted), [rows.target.scale_of(task) for task in rows.task_masks]
    log = scales[0] if len(scales) == 1 and scales[0].kind == "log" else None
    levels = rows.observed if log is None else log.forward(rows.observed)
    alike = arrangements(rows) if rows.from_structures and not rows.target.labels else None

    def measure(part: Bools) -> dict[str, float]:
        observed, weights = nearest[part], None if rows.weights is None else rows.weights[part]
        values = rows.target.metrics(observed, predicted[part], weights, tasks[part], units[part])
        if log is not None:
            least = log.forward(rows.observed).min() - _FAR_BELOW
            values |= log_metrics(log.forward(observed), np.maximum(log.forward(predicted[part]), least), weights)
        if "r2" in values and _is_level(levels, tasks, part):
            values |= {name: np.nan for name in ("r2", "r2_log") if name in values}
        if alike is not None:
            values["mae_arr"] = arrangement_mae(observed / units[part], predicted[part] / units[part], alike[part])[0]
        return values

    return measure


def _is_level(observed: Floats, tasks: Ints, part: Bools) -> bool:
    """Whether a part's values differ only by rounding, beside how each task's do. Its R² would then be noise."""
    masks = (tasks == task for task in np.unique(tasks[part]))
    return all(np.ptp(observed[own & part]) <= _ROUNDING * np.ptp(observed[own]) for own in masks)


def arrangements(rows: Rows) -> Ints:
    """A label shared by rows that differ in nothing but the arrangement of their atoms."""
    compositions = (
        equal_rows(rows.fractions.round(9))
        if rows.from_structures and rows.fractions is not None
        else rows.compositions
    )
    keys = np.column_stack([compositions, rows.columns, rows.task_codes])
    return np.unique(keys, axis=0, return_inverse=True)[1]
