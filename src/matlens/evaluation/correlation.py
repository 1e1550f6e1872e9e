"""How much the terms of a formula, or the candidates of a pool, repeat one another."""

import numpy as np

from matlens.arrays import Floats


def correlations(columns: Floats) -> Floats:
    """The absolute Pearson correlation of every pair of columns."""
    tiny = np.finfo(float).tiny
    scaled = columns / np.abs(columns).max(axis=0).clip(min=tiny)  # the squares of a term such as exp(Z) can overflow
    centred = scaled - scaled.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=0).clip(min=tiny)
    return np.asarray(np.abs(unit.T @ unit).clip(max=1))


def mean_correlation(matrix: Floats) -> float:
    """The mean over pairs of different columns; NaN for a single column.

    >>> mean_correlation(np.array([[1.0, 0.5], [0.5, 1.0]]))
    0.5
    """
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    return float(pairs.mean()) if len(pairs) else np.nan
