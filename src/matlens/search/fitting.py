"""Turning descriptors into formulas with coefficients in the data's own units."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.formula import Formula
from matlens.expressions.nodes import Nodes
from matlens.expressions.printing import EXACT_DIGITS
from matlens.expressions.variables import Variable
from matlens.search.outcome import Terms
from matlens.search.problem import Regression
from matlens.search.subsets.least_squares import linear_fits

_BATCH_VALUES = 2**16


def fit_formulas(
    nodes: Nodes, problem: Regression, descriptors: Sequence[Terms], targets: Sequence[Variable]
) -> Iterator[tuple[Formula, ...]]:
    """For each descriptor, one formula for each task. Terms are in falling order of correlation with the target."""
    for size, alike in groupby(descriptors, key=len):
        keys, step = np.array(list(alike), dtype=np.int64), _BATCH_VALUES // ((size + 1) * len(problem)) + 1
        for first in range(0, len(keys), step):
            yield from _fit_batch(nodes, problem, keys[first : first + step], targets)


def _fit_batch(
    nodes: Nodes, problem: Regression, descriptors: Ints, targets: Sequence[Variable]
) -> Iterator[tuple[Formula, ...]]:
    keys = np.unique(descriptors)
    columns, subsets = nodes.evaluate(keys), np.searchsorted(keys, descriptors)
    projection = problem.start[0].project(columns)
    order = np.argsort(-np.round(projection.scores, 9)[subsets], axis=1, kind="stable")
    subsets = np.take_along_axis(subsets, order, axis=1)
    expressions = list(map(nodes.expression, keys.tolist()))
    intercepts, coefficients = linear_fits(problem, columns, subsets)

    def formulas(t: int, rows: slice) -> Iterator[Formula]:
        directions, lengths = projection.directions[subsets, rows], projection.lengths[subsets, t]
        freedom = max(rows.stop - rows.start - subsets.shape[1] - problem.settings.fit_intercept, 1)
        inflations = np.linalg.diagonal(np.linalg.pinv(directions @ directions.mT, hermitian=True))
        factors, lengths = np.sqrt(inflations / freedom), np.where(lengths > 0, lengths, np.inf)
        design = np.ones((subsets.shape[1] + 1, rows.stop - rows.start))
        for s, numbers in enumerate(np.column_stack([intercepts[:, t], coefficients[:, t]])):
            design[1:] = columns[subsets[s], rows]
            rmse = float(np.linalg.norm((numbers @ design - problem.target[rows]) * problem.scale[rows]))
            yield Formula(
                terms=tuple(expressions[place] for place in subsets[s].tolist()),
                coefficients=tuple(numbers[1:].tolist()),
                intercept=float(numbers[0]),
                target=targets[problem.tasks[rows.start]],
                train_rmse=rmse,
                standard_errors=tuple((rmse * factors[s] / lengths[s]).tolist()),
                digits=digits(numbers, design, rmse),
            )

    return zip(*(formulas(t, rows) for t, rows in enumerate(problem.start[0].tasks)), strict=True)


def digits(numbers: Floats, design: Floats, rmse: float, share: float = 1e-3, fewest: int = 4) -> int:
    """The fewest digits with which no row's prediction moves by over that share of the error."""
    fitted = numbers @ design
    low, high = fitted.min(), fitted.max()
    tolerance = max(share * rmse, 1e-10 * (high - low), 1e-15 * max(high, -low))
    for count in range(fewest, EXACT_DIGITS + 1):
        rounded = np.array([float(f"{number:.{count}g}") for number in numbers.tolist()])
        if np.abs((rounded - numbers) @ design).max() <= tolerance:
            break
    return count
