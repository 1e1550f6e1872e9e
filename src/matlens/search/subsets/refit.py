"""Formulas whose terms are kept, and whose coefficients are fitted again without some rows."""

from collections.abc import Sequence

import numpy as np

from matlens.arrays import Bools, Floats
from matlens.search.problem import Regression
from matlens.search.screening.probe import NEGLIGIBLE
from matlens.search.subsets.least_squares import DEPENDENT, linear_fit


def refit(problem: Regression, columns: Floats, tests: Sequence[Bools] | Bools) -> tuple[Floats, Floats, Floats]:
    """For each mask of test rows: the values on all rows, the training RMSE and the test RMSE.

    ``columns`` has shape (terms, rows). The errors weigh rows and tasks as the search does.
    """
    importance = (problem.scale * problem.per_row(problem.importance)) ** 2
    predicted = np.empty((len(tests), len(problem)))
    for values, test in zip(predicted, tests, strict=True):
        train = np.flatnonzero(~spare_tasks(problem, test))
        intercepts, coefficients = _fitted(problem.take(train), columns[:, train])
        values[:] = problem.per_row(intercepts) + (problem.per_row(coefficients.T) * columns).sum(axis=0)
    squares, tested = importance * (predicted - problem.target) ** 2, np.array(tests)
    on_train, on_test = (np.sqrt(squares.sum(axis=1, where=rows) / (rows @ importance)) for rows in (~tested, tested))
    return predicted, on_train, on_test


def _fitted(problem: Regression, columns: Floats) -> tuple[Floats, Floats]:
    """One task is left to NumPy, which spares a fit of alloys the compiling of the search's kernels."""
    if len(problem.edges) > 2 or not np.isfinite(columns).all():
        return linear_fit(problem, columns)
    both = np.vstack([columns, problem.target])
    means = np.average(both, axis=1, weights=problem.scale**2) * problem.settings.fit_intercept
    centred = (both - means[:, None]) * problem.scale
    lengths = np.linalg.norm(centred[:-1], axis=1)
    lengths[lengths**2 <= NEGLIGIBLE * np.square(columns * problem.scale).sum(axis=1)] = np.inf
    coefficients = np.linalg.lstsq(centred[:-1].T / lengths, centred[-1], DEPENDENT**0.5)[0] / lengths
    return means[-1:] - means[:-1] @ coefficients, coefficients[None]


def spare_tasks(problem: Regression, test: Bools) -> Bools:
    """The test rows, less those of any task that would have none left to train on."""
    return test & (problem.per_row(problem.per_task(1.0 - test)) > 0)
