"""How the conditions magnify or shrink the differences between materials.

A Gaussian process expects differences of one size everywhere. It would carry an alloy's lead of 1,500 MPa at room
temperature to a heat at which no alloy is that strong. So a result is taken as ``anchor + gain * (latent - anchor)``,
where the process models the latent value, and the gain depends on the conditions.
"""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Bools, Floats

# The prior's standard deviation of a slope. That of the anchor is 1, about the quantity's zero if that is within reach.
_VAGUE, _REACH = 0.4, 3.0
# The bound on the logarithm. Without one, a condition under which all results are alike would take the gain to zero.
_MOST = 1.5
# Slopes that raise the log posterior by this much are followed half way.
_DOUBT = 3.0
_ITERATIONS = 20


@dataclass(frozen=True, eq=False)
class Gain:
    """Its logarithm is a parabola in each condition, which levels off, and stays put beyond the results' range.

    Attributes:
        seen: Which coordinates it depends on.
        known: Those of the results.
        anchor: The value that no gain moves, in standard units.
    """

    seen: Bools
    known: Floats
    slopes: Floats
    anchor: float

    @classmethod
    def fit(cls, points: Floats, seen: Bools, targets: Floats, inverse: Floats, zero: float) -> "Gain":
        """The most probable gain, if the latent values' covariance is some multiple of that whose inverse is given."""
        from scipy.optimize import minimize

        known, zero = points[:, seen], float(np.clip(zero, -_REACH, _REACH))
        best = np.zeros(1 + 2 * seen.sum())
        if seen.any():
            given = _VAGUE * _basis(known, known), targets, inverse, zero
            found = minimize(gain_loss, best, given, "L-BFGS-B", jac=True, options={"maxiter": _ITERATIONS})
            lead = gain_loss(best, *given)[0] - found.fun
            best = np.append(found.x[0], found.x[1:] * lead**2 / (lead**2 + _DOUBT**2))
        return cls(seen, known, _VAGUE * best[1:], zero + float(best[0]))

    def at(self, points: Floats) -> Floats:
        if not self.slopes.any():
            return np.ones(len(points))
        return np.asarray(np.exp(_levelled(_basis(points[:, self.seen], self.known) @ self.slopes)))

    def applied(self, values: Floats, gains: Floats) -> Floats:
        return values + (gains - 1) * (values - self.anchor)


def gain_loss(parameters: Floats, basis: Floats, targets: Floats, inverse: Floats, zero: float) -> tuple[float, Floats]:
    """The negative log posterior of the anchor's distance from zero and of the slopes, with its gradient."""
    anchor, logarithms = zero + parameters[0], _levelled(basis @ parameters[1:])
    shrinkage = np.exp(-logarithms)
    latent = anchor + (targets - anchor) * shrinkage
    dual = inverse @ latent
    misfit = latent @ dual / len(latent)
    by_logarithm = 1 - dual * (latent - anchor) / misfit
    gradient = np.append(dual @ (1 - shrinkage) / misfit, (by_logarithm * (1 - (logarithms / _MOST) ** 2)) @ basis)
    return len(latent) * np.log(misfit) / 2 + logarithms.sum() + parameters @ parameters / 2, gradient + parameters


def _levelled(logarithms: Floats) -> Floats:
    return np.asarray(_MOST * np.tanh(logarithms / _MOST))


def _basis(conditions: Floats, known: Floats) -> Floats:
    inside = np.clip(conditions, known.min(axis=0), known.max(axis=0))
    return np.hstack([inside - known.mean(axis=0), inside**2 - np.mean(known**2, axis=0)])
