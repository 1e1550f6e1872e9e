"""How far off a Gaussian process is on materials that it has not seen, beside how far off it expects to be."""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.evaluation.intervals import FEWEST_ERRORS, error_shape
from matlens.targets.distribution import ErrorShape

# Held-out errors are too small by about this many parts in the number of materials, and at least by this share: the
# covariance was fitted to the same results, and picks go further afield than they did.
_OPTIMISM, _LEAST_OPTIMISM = 14, 0.15
# Student's law with three degrees of freedom, for when there are too few errors to go by.
_CAUTIOUS = ErrorShape((0.5, 0.9, 0.99), (0.77, 2.35, 5.84))
# The growths that are tried, and their prior's standard deviation.
_GROWTHS, _VAGUE = np.linspace(-1, 1, 41), 0.3


@dataclass(frozen=True)
class Calibration:
    """Errors often grow with the prediction, and picks have extreme predictions, so one width for all would not do.

    Attributes:
        shape: The errors, in units of their widened spreads.
        growth: The slope of the logarithm of their size in the prediction.
        ends: The range of the held-out predictions, beyond which they grow no more.
    """

    shape: ErrorShape
    growth: float = 0.0
    ends: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, predicted: Floats, ratios: Floats, n_groups: int) -> "Calibration":
        """From held-out predictions in standard units, and the sizes of their errors over their spreads."""
        if n_groups < FEWEST_ERRORS:
            return cls(_CAUTIOUS)
        # The most probable growth under Laplace's law, with each material as one observation.
        sizes = np.exp(-np.outer(_GROWTHS, predicted - predicted.mean())) @ ratios
        growth = float(_GROWTHS[np.argmin(n_groups * np.log(sizes) + (_GROWTHS / _VAGUE) ** 2 / 2)])
        optimism = max(_OPTIMISM / n_groups, _LEAST_OPTIMISM)
        shape = error_shape((1 + optimism) * ratios * np.exp(-growth * predicted), 1 / n_groups)
        return cls(shape, growth, (float(predicted.min()), float(predicted.max())))

    def widening(self, predicted: Floats) -> Floats:
        return np.asarray(np.exp(self.growth * np.clip(predicted, *self.ends)))


def held_out(inverse: Floats, targets: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Each result's error and spread when its whole group is predicted from the others, by the inverse covariance."""
    dual = inverse @ targets
    errors, variances = dual / np.diag(inverse), 1 / np.diag(inverse)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = np.flatnonzero(groups == group)
        block = np.linalg.inv(inverse[np.ix_(rows, rows)])
        errors[rows], variances[rows] = block @ dual[rows], np.diag(block)
    return errors, np.sqrt(variances)
