"""A Gaussian process for the few results of a campaign, which knows how unsure it is of each candidate."""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.design.calibration import Calibration, held_out
from matlens.design.gain import Gain
from matlens.models.ensemble.design import CONDITION, FAMILIAR, FRACTION
from matlens.models.ensemble.gaussian_process import covariances
from matlens.models.ensemble.likelihood import JITTER, Covariance, Prior, best_covariance
from matlens.targets import ValuePrediction
from matlens.targets.distribution import Uncertainty
from matlens.targets.scale import Scale

MOST_ROWS = 2500

# The covariance's terms: what each sees beside the conditions, its inverse length scale and its variance. A term with
# so long a length scale is a linear trend, which carries what a few rows show out to the edges of the space.
_TERMS = ((FRACTION, 1.0, 0.4), (FRACTION, 0.1, 40.0), (FAMILIAR, 1.0, 0.2), (FAMILIAR, 0.1, 10.0))
# Among this many elements a few rows say little of each, and the descriptors weigh this many times as much.
_ELEMENTS, _DESCRIPTORS = (25, 50), (1, 10)
_NOISE = 0.03
_VAGUE, _WITHIN, _DOUBT = 0.6, 1.0, 3.0


@dataclass(frozen=True, eq=False)
class Surrogate:
    """It works in standard units: on the target's scale, less ``centre`` and over ``unit``.

    Attributes:
        points: Where the results are.
        factor: The lower Cholesky factor of their covariance.
        whitened: Its inverse times the results, with the gain taken out of them.
        skill: The share of the results' variance that held-out predictions explain.
    """

    points: Floats
    covariance: Covariance
    factor: Floats
    whitened: Floats
    gain: Gain
    scale: Scale
    centre: float
    unit: float
    calibration: Calibration
    skill: float

    @classmethod
    def fit(cls, points: Floats, kinds: Ints, values: Floats, scale: Scale, groups: Ints, seed: int) -> "Surrogate":
        """``kinds`` says what each coordinate is, and ``groups`` which results are of one material."""
        from scipy.linalg import solve_triangular

        numbers = scale.forward(values)
        centre, unit = float(numbers.mean()), float(numbers.std()) or 1.0
        targets, (families, usual) = (numbers - centre) / unit, _usual(kinds)
        size = np.mean(solve_triangular(_factor(points, usual), targets, lower=True) ** 2)
        prior = Prior(Covariance(usual.scales, size * usual.variances, size * usual.noise), _VAGUE, _WITHIN, _DOUBT)
        covariance = best_covariance(points, targets[:, None], np.ones(len(points)), families, seed, prior)
        factor = _factor(points, covariance)
        inverse = _inverse(factor)
        zero = -centre / unit if scale.kind == "plain" else 0.0
        gain = Gain.fit(points, (kinds == CONDITION) & (FRACTION in kinds), targets, inverse, zero)
        gains = gain.at(points)
        latent = gain.applied(targets, 1 / gains)
        errors, spreads = held_out(inverse, latent, groups)
        calibration = Calibration.of(latent - errors, np.abs(errors) / spreads, len(np.unique(groups)))
        whitened = solve_triangular(factor, latent, lower=True)
        skill = 1 - float(np.mean((gains * errors) ** 2))
        return cls(points, covariance, factor, whitened, gain, scale, centre, unit, calibration, skill)

    def belief(self, points: Floats) -> "Belief":
        from scipy.linalg import solve_triangular

        known = covariances(points, self.points, *self.covariance[:2]).T
        explained = solve_triangular(self.factor, known, lower=True, overwrite_b=True, check_finite=False)
        variance = np.maximum(self.covariance.variances.sum() - np.einsum("ij,ij->j", explained, explained), 1e-12)
        return Belief(self, points, self.whitened @ explained, variance, explained)

    def standard(self, values: Floats) -> Floats:
        return (self.scale.forward(values) - self.centre) / self.unit


class Belief:
    """What a surrogate expects at some points, and how that narrows as other results are awaited.

    Attributes:
        mean: In standard units.
        variance: Of the true value before its gain, once the awaited results are in.
        prediction: The distribution of a measurement today.
        influence: Above 1 where a result would teach more of other candidates than is usual.
    """

    influence: Floats | float = 1.0

    def __init__(self, model: Surrogate, points: Floats, latent: Floats, variance: Floats, explained: Floats) -> None:
        self.model, self.points, self.variance, self._gains = model, points, variance, model.gain.at(points)
        self.mean = model.gain.applied(latent, self._gains)
        self._explained, self._awaited = explained, np.zeros((0, len(points)))
        spread = (
            model.unit * self._gains * model.calibration.widening(latent) * np.sqrt(variance + model.covariance.noise)
        )
        errors = Uncertainty(np.ones(len(points), bool), model.scale, model.calibration.shape, lambda: spread)
        self.prediction = ValuePrediction(model.scale.inverse(model.centre + model.unit * self.mean), (errors,))

    @property
    def deviation(self) -> Floats:
        """The standard deviation of the true value in standard units, once the awaited results are in."""
        return np.asarray(self._gains * np.sqrt(self.variance))

    def likeness(self, others: "Belief") -> Floats:
        """For each point, the mean share of the others' variance that its true value would explain."""
        shared = covariances(self.points, others.points, *self.model.covariance[:2])
        shared -= self._explained.T @ others._explained
        return np.asarray(np.square(shared, out=shared) @ (1 / others.variance) / self.variance / len(others.points))

    def await_results(self, places: Ints, noisiness: float = 1) -> None:
        """Narrow the variance as measuring some of the points will. That does not depend on what is found there."""
        from scipy.linalg import solve_triangular

        shared = covariances(self.points[places], self.points, *self.model.covariance[:2])
        shared -= self._explained[:, places].T @ self._explained + self._awaited[:, places].T @ self._awaited
        noise = noisiness * self.model.covariance.noise + JITTER * self.model.covariance.variances.sum()
        rows = solve_triangular(np.linalg.cholesky(shared[:, places] + noise * np.eye(len(places))), shared, lower=True)
        self._awaited = np.vstack([self._awaited, rows])
        self.variance = np.maximum(self.variance - np.einsum("ij,ij->j", rows, rows), 1e-12)


def _usual(kinds: Ints) -> tuple[Ints, Covariance]:
    """The families of the coordinates in each term, and the covariance that is expected before any result."""
    weight = np.interp(np.sum(kinds == FRACTION), _ELEMENTS, _DESCRIPTORS)
    terms = [term for term in _TERMS if term[0] in kinds] or _TERMS[:2]
    seen = np.array([(kinds == kind) | (kinds == CONDITION) for kind, _, _ in terms])
    families = np.full(seen.shape, -1)
    families[seen] = np.unique((2 * np.arange(len(terms))[:, None] + (kinds == CONDITION))[seen], return_inverse=True)[
        1
    ]
    scales = seen * np.array([[inverse] for _, inverse, _ in terms])
    variances = np.array([variance * (weight if kind == FAMILIAR else 1) for kind, _, variance in terms])
    return families, Covariance(scales, variances, _NOISE)


def _factor(points: Floats, covariance: Covariance) -> Floats:
    matrix = covariances(points, points, *covariance[:2])
    matrix[np.diag_indices(len(points))] += covariance.noise + JITTER * covariance.variances.sum()
    return np.linalg.cholesky(matrix)


def _inverse(factor: Floats) -> Floats:
    from scipy.linalg import lapack

    lower = lapack.dpotri(factor, lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)
