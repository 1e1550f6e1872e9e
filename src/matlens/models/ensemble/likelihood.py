"""The covariance of the Gaussian process, and the search for its hyperparameters.

The covariance is a sum of Matérn 3/2 terms, each over some of the inputs, plus noise. Every input has its own
length scale. The scales maximise the marginal likelihood (Rasmussen and Williams 2006, eq. 5.8 and 5.9) under a
prior that pulls those of one family of inputs towards a common value, which lets a few hundred rows bear them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.models.ensemble.cholesky import factorise, invert, solve

JITTER = 1e-7

_FEWEST_STEPS, _ITERATIONS = 5, 20
_FEWEST_FOR_SINGLE, _ROUNDING = 128, 0.01  # single precision serves many rows, if it errs by this share of the noise
_ROWS_PER_BLOCK = 700
_MOST_BLOCKS = 3


class Covariance(NamedTuple):
    """Each term's inverse length scales, zero for an input that it lacks; each term's variance; and the noise's."""

    scales: Floats
    variances: Floats
    noise: float


class Prior(NamedTuple):
    """What is believed of a covariance before any rows are seen.

    Attributes:
        centre: The likeliest covariance. By default the scales are 1, the variances total 1 and the noise is 0.1.
        vague: The standard deviation of each logarithm but those of the inputs' own scales.
        within: That of a log length scale within its family.
        doubt: A covariance that gains this much log posterior over the centre is followed half way.
        slight: The search ends once two steps together have gained less log posterior than this.
    """

    centre: Covariance | None = None
    vague: float = 2.0
    within: float = 0.7
    doubt: float = 0.0
    slight: float = 0.0


def best_covariance(
    points: Floats, targets: Floats, weights: Floats, families: Ints, seed: int, prior: Prior | None = None
) -> Covariance:
    """The most probable covariance of targets with mean 0 and variance 1.

    Args:
        families: For each term and input, the family that shares a prior, from 0; -1 if the term lacks the input.
    """
    from scipy.optimize import minimize

    loss = Loss.of(points, targets, weights, families, seed, prior or Prior())
    bounds, losses = [(-12, 6)] * loss.n_shared + [(None, None)] * int((families >= 0).sum()), []

    def watch(intermediate_result: Any) -> None:
        losses.append(intermediate_result.fun)
        if len(losses) > _FEWEST_STEPS and losses[-3] - losses[-1] < loss.prior.slight:
            raise StopIteration

    start, options = np.zeros(len(bounds)), {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, callback=watch, options=options)
    if not (doubt := loss.prior.doubt):
        return loss.covariance(found.x)
    gain = loss(start)[0] - found.fun
    return loss.covariance(found.x * gain**2 / (gain**2 + doubt**2))


def matern(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """(1 + r) exp(-r), and exp(-r), for the distance r between each row of the first and each of the second."""
    lengths = [np.einsum("ij,ij->i", points, points) for points in (first, second)]
    left = np.column_stack([-2 * first, lengths[0], np.ones_like(lengths[0])])
    value = left @ np.column_stack([second, np.ones_like(lengths[1]), lengths[1]]).T
    farthest = -1.3 * math.log(np.finfo(value.dtype).eps)  # beyond it, products would only underflow, which is slow
    np.sqrt(value.clip(0, farthest**2, out=value), out=value)
    decay = np.negative(value)
    np.exp(decay, out=decay)
    value += 1
    value *= decay
    return value, decay


@lru_cache(maxsize=4)
def _upper_half(size: int) -> Floats:
    """The weights with which the upper half of a symmetric matrix adds up to half of the whole."""
    return np.triu(np.ones((size, size), np.float32)) - np.eye(size, dtype=np.float32) / 2


def _precision(scaled: Sequence[Floats], variances: Floats, noises: Floats) -> type[np.floating[Any]]:
    """Single precision takes half the time. Its errors grow with the points' squared lengths, and with their number."""
    if len(noises) < _FEWEST_FOR_SINGLE:
        return np.float64
    sizes = [np.einsum("ij,ij->i", points, points).max() + math.sqrt(len(noises)) for points in scaled]
    return np.float32 if np.finfo(np.float32).eps * (variances @ sizes) < _ROUNDING * noises.min() else np.float64


def _blocks(points: Floats, seed: int) -> list[Ints]:
    """A few sets of rows that lie close together, whose likelihoods stand in for that of a large table."""
    random = np.random.default_rng(seed)
    blocks = [np.arange(len(points))]
    while len(blocks[0]) > _ROWS_PER_BLOCK:
        halves = []
        for rows in blocks:
            centred, along = points[rows] - points[rows].mean(axis=0), random.normal(size=len(rows))
            for _ in range(4):  # towards the first principal component
                along = centred @ (along @ centred)
            halves += np.array_split(rows[np.argsort(along, kind="stable")], 2)
        blocks = halves
    return [blocks[i] for i in random.permutation(len(blocks))[:_MOST_BLOCKS]]


@dataclass(frozen=True, eq=False)
class Loss:
    """The negative log posterior per target, with its gradient.

    The parameters are the logarithms of each term's variance, of the noise and of each family's inverse length
    scale, then each input's departure from its family in standard deviations of the prior.

    Attributes:
        scatters: For each point that stands for repeats, their weighted squares about their mean, per target.
        repeats: How many rows each point stands for, less one.
    """

    points: Floats
    targets: Floats
    weights: Floats
    families: Ints
    blocks: Sequence[Ints]
    prior: Prior
    scatters: Floats
    repeats: Ints

    @classmethod
    def of(cls, points: Floats, targets: Floats, weights: Floats, families: Ints, seed: int, prior: Prior) -> "Loss":
        """Rows at one point become their mean. What they scatter by speaks of the noise alone, so nothing is lost."""
        places: dict[bytes, int] = {}
        which = np.array([places.setdefault(point.tobytes(), len(places)) for point in points])
        totals, points = np.bincount(which, weights), points[np.unique(which, return_index=True)[1]]
        means = np.column_stack([np.bincount(which, weights * target) / totals for target in targets.T])
        scatters = np.bincount(which, weights * np.mean((targets - means[which]) ** 2, axis=1))
        blocks, repeats = _blocks(points, seed), np.bincount(which) - 1
        return cls(points, means, totals.astype(float), families, blocks, prior, scatters.astype(float), repeats)

    @property
    def n_shared(self) -> int:
        return len(self.families) + 2 + int(self.families.max())

    def covariance(self, parameters: Floats) -> Covariance:
        n_terms, used = len(self.families), self.families >= 0
        variances, noise, common, own = np.split(parameters, [n_terms, n_terms + 1, self.n_shared])
        scales = np.zeros(self.families.shape)
        scales[used] = np.exp(np.clip(common[self.families[used]] + self.prior.within * own, -30, 7))
        centre = self.prior.centre or Covariance(np.ones(1), np.full(n_terms, 1 / n_terms), 0.1)
        factors = np.exp(variances), float(np.exp(noise[0]))
        return Covariance(scales * centre.scales, factors[0] * centre.variances, factors[1] * centre.noise)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        covariance = self.covariance(parameters)
        parts = [self._block(rows, covariance) for rows in self.blocks]
        loss, by_scale, by_variance, by_noise = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
        used = self.families >= 0
        by_family = np.bincount(self.families[used], by_scale[used])
        gradient = np.concatenate([by_variance, [by_noise], by_family, self.prior.within * by_scale[used]])
        precision = np.where(np.arange(len(parameters)) < self.n_shared, self.prior.vague**-2, 1.0)
        return float(loss + precision @ parameters**2 / 2), gradient + precision * parameters

    def _block(self, rows: Ints, covariance: Covariance) -> tuple[float, Floats, Floats, float]:
        """The loss of some rows, and its slopes in the logarithms of the scales, the variances and the noise."""
        scales, variances, noise = covariance
        noises, n_targets = noise / self.weights[rows], self.targets.shape[1]
        scaled = [self.points[np.ix_(rows, scale > 0)] * scale[scale > 0] for scale in scales]
        dtype = _precision(scaled, variances, noises)
        scaled, targets = [points.astype(dtype) for points in scaled], self.targets[rows].astype(dtype)
        terms = [matern(points, points) for points in scaled]
        matrix = reduce(
            np.add, (variance * term for variance, (term, _) in zip(variances.tolist(), terms, strict=True))
        )
        matrix.flat[:: len(rows) + 1] += noises + JITTER
        if not factorise(matrix):  # the line search steps back from a covariance that rounding has made indefinite
            return 1e10, np.zeros_like(scales), np.zeros_like(variances), 0.0
        dual, scatter, repeats = solve(matrix, targets), self.scatters[rows].sum() / noise, self.repeats[rows].sum()
        loss = np.sum(dual * targets, dtype=float) / (2 * n_targets) + np.log(np.diag(matrix), dtype=float).sum()
        loss += (scatter + repeats * np.log(noise)) / 2
        invert(slope := matrix)  # and then the loss's slope in each entry of the upper half
        slope -= dual * (dual.T / n_targets) if n_targets == 1 else dual @ (dual.T / n_targets)
        slope *= _upper_half(len(rows))
        by_scale, by_variance = np.zeros_like(scales), np.zeros_like(variances)
        for index, (points, (term, decay)) in enumerate(zip(scaled, terms, strict=True)):
            by_variance[index] = variances[index] * np.vdot(slope, term)
            decay *= slope
            ones = np.ones(len(rows), dtype)
            pull = 2 * np.einsum("ij,ij->j", points, decay @ points) - (decay @ ones + ones @ decay) @ points**2
            by_scale[index, scales[index] > 0] = variances[index] * pull
        return loss, by_scale, by_variance, float(np.diag(slope) @ noises + (repeats - scatter) / 2)
