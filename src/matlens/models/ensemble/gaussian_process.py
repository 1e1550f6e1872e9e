"""Gaussian process regression, with held-out predictions that need no refit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.models.ensemble.cholesky import factorise, invert, solve
from matlens.models.ensemble.likelihood import JITTER, Prior, best_covariance, matern

_CELLS_PER_CHUNK = 2**15
_ROWS_PER_CHUNK = 2048
_MOST_REFERENCES = 800
_LEAST_HALVED = 64
_NOISE = 0.03
_PRIOR = Prior(slight=0.3)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """A fitted process. Several targets share one covariance.

    Attributes:
        points: The training inputs, shape (rows, inputs).
        dual: The inverse covariance times the centred targets, shape (rows, targets).
        mean: Each target's constant mean.
        scales: Each term's inverse length scales, shape (terms, inputs); zero for an input that it lacks.
        variances: Each term's variance.
    """

    points: Floats
    dual: Floats
    mean: Floats
    scales: Floats
    variances: Floats

    def __post_init__(self) -> None:
        (n_rows, n_inputs), n_targets, n_terms = self.points.shape, self.mean.size, self.variances.size
        if not n_rows or self.dual.shape != (n_rows, n_targets) or self.scales.shape != (n_terms, n_inputs):
            raise ValueError("a Gaussian process has arrays of unequal length")

    def predict(self, inputs: Floats) -> Floats:
        """The posterior mean, shape (rows, targets)."""
        predictions = np.tile(self.mean, (len(inputs), 1))
        for rows, variance, term in _terms(inputs, self.points, self.scales, self.variances):
            predictions[rows] += variance * (term @ self.dual)
        return predictions

    def unexplained(self, inputs: Floats) -> Floats:
        """The share of the prior variance that the points leave at each input, if each has the same small noise."""
        points, inverse_root = self._reference
        shares = np.empty(len(inputs))
        for start in range(0, len(inputs), _ROWS_PER_CHUNK):
            own = self._correlations(inputs[start : start + _ROWS_PER_CHUNK], points)
            shares[start : start + _ROWS_PER_CHUNK] = 1 - ((own @ inverse_root.T) ** 2).sum(axis=1)
        return np.asarray(shares.clip(min=0) + _NOISE)

    @cached_property
    def _reference(self) -> tuple[Floats, Floats]:
        points = self.points[np.linspace(0, len(self.points) - 1, min(len(self.points), _MOST_REFERENCES)).astype(int)]
        root = np.linalg.cholesky(self._correlations(points, points) + _NOISE * np.eye(len(points)))
        return points, _inverse_of_lower(root)

    def _correlations(self, inputs: Floats, points: Floats) -> Floats:
        matrix = np.zeros((len(inputs), len(points)))
        for rows, variance, term in _terms(inputs, points, self.scales, self.variances / self.variances.sum()):
            matrix[rows] += variance * term
        return matrix


def fit_process(
    points: Floats, targets: Floats, weights: Floats, families: Ints, folds: Sequence[Ints], seed: int
) -> tuple[GaussianProcess, list[Floats]]:
    """A fitted process, and what the same covariance predicts for each fold from the other rows.

    Args:
        points: Inputs scaled so that a distance of 1 is a fair first guess for a length scale.
        targets: Shape (rows, targets).
        weights: A row's noise variance is inversely proportional to its weight.
        families: See :func:`~matlens.models.ensemble.likelihood.best_covariance`.
    """
    mean = np.average(targets, axis=0, weights=weights)
    centred = targets - mean
    spread = np.sqrt(np.average(centred**2, axis=0, weights=weights).mean()) or 1.0
    scales, variances, noise = best_covariance(points, centred / spread, weights, families, seed, _PRIOR)
    # With the held-out rows last, their part of the inverse follows from the last corner of the factor alone.
    held = np.concatenate([np.empty(0, int), *folds])
    order = np.r_[np.delete(np.arange(len(points)), held), held]
    matrix = covariances(points[order], points[order], scales, variances)
    matrix[np.diag_indices(len(points))] += noise / weights[order] + JITTER * max(1, variances.sum())
    factorise(matrix)
    dual = solve(matrix, centred[order])[np.argsort(order)]
    invert(corner := matrix[len(points) - len(held) :, len(points) - len(held) :].copy())
    held_out: list[Floats] = []
    for fold, end in zip(folds, np.cumsum([len(fold) for fold in folds]), strict=True):
        factorise(own := corner[end - len(fold) : end, end - len(fold) : end].copy())
        held_out.append(targets[fold] - solve(own, dual[fold]))
    return GaussianProcess(points, dual, mean, scales, variances), held_out


def _inverse_of_lower(lower: Floats) -> Floats:
    """By halves, which takes a third of the time of a general inverse. A prediction does not load SciPy."""
    if len(lower) <= _LEAST_HALVED:
        return np.linalg.inv(lower)
    half, inverse = len(lower) // 2, np.zeros(lower.shape)
    first = inverse[:half, :half] = _inverse_of_lower(lower[:half, :half])
    second = inverse[half:, half:] = _inverse_of_lower(lower[half:, half:])
    inverse[half:, :half] = -second @ (lower[half:, :half] @ first)
    return inverse


def covariances(inputs: Floats, points: Floats, scales: Floats, variances: Floats) -> Floats:
    """The prior covariance of each input with each point, without noise."""
    matrix = np.zeros((len(inputs), len(points)))
    for rows, variance, term in _terms(inputs, points, scales, variances):
        matrix[rows] += variance * term
    return matrix


def _terms(inputs: Floats, points: Floats, scales: Floats, variances: Floats) -> Iterator[tuple[slice, float, Floats]]:
    """Each term's correlations between inputs and points, a few rows at a time so that they stay in the cache."""
    step = max(64, _CELLS_PER_CHUNK // len(points))
    for scale, variance in zip(scales, variances, strict=True):
        asked, known = (np.ascontiguousarray((part * scale)[:, scale > 0]) for part in (inputs, points))
        for start in range(0, len(inputs), step):
            yield slice(start, start + step), variance, matern(asked[start : start + step], known)[0]
