"""What the measurements themselves say of a slope, from the differences between neighbouring rows.

A model may credit an input with the work of another that comes with it. Least squares on the differences does
not, and its error grows as the two become harder to tell apart.
"""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.jobs.explain.slopes import Slopes
from matlens.targets.distribution import student_size

LEVEL = 0.95

_NEIGHBOURS = 3
# It only keeps the algebra finite. A direction that the data never take gets a slope that is as good as unknown.
_RIDGE = 1e-7
_UNKNOWN = 10.0


@dataclass(frozen=True, eq=False)
class Fit:
    """Least squares on differences.

    Attributes:
        coefficients: Shape (columns, outputs).
        covariances: Two estimates for each output, shape (2, outputs, columns, columns): with errors all of one
            size, and with each material's own. The first holds for rare inputs and the second for uneven errors.
    """

    coefficients: Floats
    covariances: Floats
    multiplier: float

    def along(self, contrast: Floats) -> tuple[Floats, Floats]:
        """A weighted sum of the coefficients and the half width of its interval, for each output."""
        variances = np.abs(self.covariances @ contrast @ contrast).max(axis=0)
        return contrast @ self.coefficients, self.multiplier * np.sqrt(variances)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Pairs of points: each with its nearest few, and for each input with the nearest that differs in it."""

    first: Ints
    second: Ints
    materials: Ints
    spread: float

    @classmethod
    def of(cls, slopes: Slopes) -> "Neighbours":
        points, inputs, n = slopes.points, slopes.inputs, len(slopes.points)
        places = points[:, [own.place for own in inputs]] / [own.span for own in inputs]
        centred = places - places.mean(axis=0)
        squares = np.square(centred).sum(axis=1)
        distances = (squares[:, None] + squares - 2 * centred @ centred.T).round(11).astype(np.float32)  # ties stay
        np.fill_diagonal(distances, np.inf)
        nearest = np.argpartition(distances, min(_NEIGHBOURS, n) - 1, axis=1)[:, :_NEIGHBOURS]
        pairs = [np.column_stack([np.repeat(np.arange(n), nearest.shape[1]), nearest.ravel()])]
        for own, place in zip(inputs, places.T.astype(np.float32), strict=True):
            rows = np.flatnonzero(slopes.subject.holds(own.axis, points))
            apart = np.where(np.abs(place[rows, None] - place) > 0.1, distances[rows], np.inf)
            others = apart.argmin(axis=1)
            pairs.append(np.column_stack([rows, others])[np.isfinite(apart[np.arange(len(rows)), others])])
        first, second = np.divmod(np.unique(np.sort(np.vstack(pairs), axis=1) @ [n, 1]), n)
        materials = np.unique(slopes.subject.materials[slopes.origins], return_inverse=True)[1]
        return cls(first[first != second], second[first != second], materials, slopes.spread)

    def differences(self, values: Floats) -> Floats:
        return values[self.second] - values[self.first]

    def fit(self, columns: Floats, changes: Floats, further: Floats | None = None) -> Fit:
        """Regress the pairs' changes, shape (pairs, outputs), on their differences in the points' ``columns``.

        ``further`` has more columns, with a row for each pair. They are fitted too, and not reported.
        """
        sizes = np.where(np.ptp(columns, axis=0) > 0, np.ptp(columns, axis=0), 1)
        design, kept = self.differences(columns) / sizes, slice(len(sizes))
        design = design if further is None else np.hstack([design, further])
        inverse = np.linalg.inv(design.T @ design + _RIDGE * np.eye(design.shape[1]))
        unseen = _RIDGE * inverse
        coefficients = inverse @ (design.T @ changes)
        errors, pulls = changes - design @ coefficients, design @ inverse[:, kept]
        spare = max(len(columns) - 1 - (len(inverse) - np.trace(unseen)), 1e-3)
        inflation = len(columns) / spare
        noises = inflation * np.mean(errors**2, axis=0) / 2 if spare >= 1 else np.full(errors.shape[1], self.spread**2)
        rows = np.arange(len(columns))
        of_rows = _sums(pulls, self.second, len(rows)) - _sums(pulls, self.first, len(rows))
        alike = noises[:, None, None] * (of_rows.T @ of_rows)
        own = [inflation * self._by_material(pulls * error[:, None]) for error in errors.T]
        covariances = np.array([alike, own]) + (_UNKNOWN * self.spread) ** 2 * (unseen @ unseen)[kept, kept]
        multiplier = student_size(max(spare, 1), LEVEL)
        return Fit(coefficients[kept] / sizes[:, None], covariances / np.outer(sizes, sizes), multiplier)

    def _by_material(self, scores: Floats) -> Floats:
        """Pairs that share a material err together."""
        first, second, n = self.materials[self.first], self.materials[self.second], self.materials.max() + 1
        if n < 10:
            first, second, n = self.first, self.second, len(self.materials)
        totals = _sums(scores, first, n) + _sums(scores * (first != second)[:, None], second, n)
        return totals.T @ totals


def _sums(values: Floats, labels: Ints, n_labels: int) -> Floats:
    return np.column_stack([np.bincount(labels, column, n_labels) for column in values.T])


def reaching(model: Floats, measured: Floats, half_width: Floats) -> tuple[Floats, Floats]:
    """The interval that holds both the model's figure and all that the measurements allow."""
    return np.minimum(model, measured - half_width), np.maximum(model, measured + half_width)
