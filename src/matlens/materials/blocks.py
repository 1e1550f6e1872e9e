"""A material as a weighted list of building blocks, and the moments of a property over that list.

With a structure the weights are counts. With a composition they are the probabilities of random mixing.
Both go through :func:`moments`, which is eq. 7 to 9 of Hoock, Rigamonti and Draxl (arXiv:2206.12129).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from matlens.arrays import Floats, Ints, exact_kernel
from matlens.materials.elements import SYMBOLS
from matlens.materials.properties import Property

Moment = Literal["mean", "sd", "skew", "raw2", "raw3"]
MOMENTS: tuple[Moment, ...] = get_args(Moment)

_FEW = 10


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks of one kind in several materials, one material after another.

    Attributes:
        keys: Which block each is: Z - 1 for an atom, 103 (Z - 1) + Z' - 1 for a pair, and a place in
            ``clusters`` for a cluster.
        weights: How often each occurs. Only ratios within a material matter.
        starts: Material i has the blocks from ``starts[i]`` up to ``starts[i + 1]``.
        clusters: The labels of the clusters that occur.
    """

    keys: Ints
    weights: Floats
    starts: Ints
    clusters: tuple[str, ...] = ()

    def values(self, table: Property) -> Floats:
        """The property of each block; NaN where the table has none."""
        if table.block != "cluster":
            return table.values.ravel()[self.keys]
        known = dict(zip(table.clusters, table.values, strict=True))
        return np.array([known.get(label, np.nan) for label in self.clusters], dtype=float)[self.keys]

    def weights_for(self, table: Property) -> Floats:
        """What each block counts for in a property's moments: how often it occurs, or its mass."""
        return self.weights if table.masses is None else self.weights * table.masses[self.keys]

    def gaps(self, table: Property, row: int) -> list[str]:
        """The blocks of one material that the table lacks, as a user would write them."""
        own = replace(self, keys=self.keys[self.starts[row] : self.starts[row + 1]])
        keys = np.unique(own.keys[np.isnan(own.values(table))]).tolist()
        if table.block == "pair":
            pairs = sorted({tuple(sorted(divmod(key, len(SYMBOLS)))) for key in keys})
            return [f"{SYMBOLS[first]}-{SYMBOLS[second]}" for first, second in pairs]
        return [(SYMBOLS if table.block == "atom" else self.clusters)[key] for key in keys]


def starts_of(counts: Ints | list[int]) -> Ints:
    """Where each of several runs begins, and where the last ends.

    >>> starts_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def moments(values: Floats, weights: Floats, starts: Ints) -> Floats:
    """The five statistics of each material's blocks, shape (materials, 5), in the order of ``MOMENTS``.

    They are the mean; the square root and the signed cube root of the second and third central moments; and the
    second and third raw moments, which carry no root. A material with no blocks, or with an unknown value, has NaN.

    >>> moments(np.array([1.0, 3.0]), np.array([5.0, 5.0]), np.array([0, 2])).tolist()
    [[2.0, 1.0, 0.0, 5.0, 14.0]]
    """
    result = np.full((len(MOMENTS), len(starts) - 1), np.nan)
    _moments(values, weights, starts, result)
    result[1], result[2] = np.sqrt(result[1]), np.cbrt(result[2])
    return result.T


def _steps(values: Floats, weights: Floats, starts: Ints, result: Floats) -> float:
    return 3 * len(values) if len(starts) <= _FEW else 6 * sum(set(np.diff(starts).tolist())) + len(values) / 120


def _side_by_side(kernel: Callable[..., None], values: Floats, weights: Floats, starts: Ints, result: Floats) -> None:
    """Python's way through the kernel: materials with equally many blocks go as one, whose numbers are arrays."""
    if len(starts) <= _FEW:
        return kernel(values, weights, starts, result)
    sizes = np.diff(starts)
    for size in set(sizes.tolist()):
        rows = np.flatnonzero(sizes == size)
        blocks, found = starts[rows] + np.arange(size)[:, None], result[:, None, rows]
        kernel(values[blocks], weights[blocks], [0, size], found)
        result[:, rows] = found[:, 0]
    return None


@exact_kernel(_steps, in_python=_side_by_side)
def _moments(values: Floats, weights: Floats, starts: Ints, result: Floats) -> None:
    """The moments before their roots are taken, a column for each material. No branch depends on a value."""
    for row in range(len(starts) - 1):
        begin, end = starts[row], starts[row + 1]
        if begin == end:
            continue
        total = first = size = 0.0
        for block in range(begin, end):
            total += weights[block]
            first += weights[block] * values[block]
            size = np.maximum(size, abs(values[block]))
        mean = first / total
        second = third = 0.0
        for block in range(begin, end):
            deviation = values[block] - mean
            square = weights[block] * deviation * deviation
            second += square
            third += square * deviation
        second, third = second / total, third / total
        # Roots magnify rounding (the cube root of 1e-18 is 1e-6), so what is only rounding is set to zero.
        noise = 1e-12 * size
        second *= second > noise * noise
        third = third * ((second > 0) & (abs(third) > noise * second)) + 0.0  # the sum turns -0.0 into 0.0
        mean = mean * (abs(mean) > noise) + 0.0
        result[0, row], result[1, row], result[2, row] = mean, second, third
        result[3, row] = second + mean * mean
        result[4, row] = third + mean * (3.0 * second + mean * mean)
