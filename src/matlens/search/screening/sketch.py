"""Ruling out most products ``u v`` from a few coordinates, in place of a sum over all rows.

A family's nodes are functions of the same few features, so they lie near a space of low dimension. With P an
orthonormal basis of it and e what P leaves of u, ``|(u v)·r| <= |Pu·P(v r)| + |e| |v r|``. The sum itself is needed
only where that bound could place the candidate. Any basis gives a true bound, so no result depends on its choice.
"""

import numpy as np

from matlens.arrays import Floats, Ints, kernel

_MOST_RANK, _ROWS_PER_RANK = 64, 8
SAMPLE = 4 * _MOST_RANK
"""How many nodes a basis is drawn from."""
# With fewer rows, or fewer nodes on either side, the coordinates cost more than they save.
LEAST_ROWS, LEAST_NODES = 128, 512
LEAST_THRESHOLD = 0.1  # what the coordinates leave out nearly always reaches a lower one
# One sum on its own takes as long as five or more within a matrix product.
_MOST_SHARE = 0.15
_TRIES = 2


def basis_for(sample: Floats) -> Floats:
    """Orthonormal vectors, shape (rank, rows), near which the rows of ``sample`` lie: two steps of power iteration."""
    unit = sample / np.linalg.norm(sample, axis=1, keepdims=True).clip(1e-30).astype(float)
    rank = min(_MOST_RANK, sample.shape[1] // _ROWS_PER_RANK)
    basis = np.linalg.qr(unit.T @ np.random.default_rng(0).normal(size=(len(unit), rank)))[0]
    return np.linalg.qr(unit.T @ (unit @ basis))[0].T.astype(sample.dtype)


class Sketch:
    """Right nodes, times the residual, in a basis of the left ones.

    Attributes:
        tries: How many more tiles in a row it may fail on. A low threshold, or unlike nodes, leave too many sums.
    """

    def __init__(self, basis: Floats, right: Floats, residual: Floats, rounding: float) -> None:
        self._basis, self._right, self.tries = basis, right * residual, _TRIES
        self._coordinates, self._lengths = self._right @ basis.T, np.sqrt(np.vecdot(self._right, self._right))
        self._slack = 1 + 4 * rounding * len(basis) ** 0.5  # for the rounding of e, and far more than that of the rest

    def dots(
        self, left: Floats, columns: slice, start: Ints, stop: Ints, inverses: Ints, threshold: float
    ) -> Floats | None:
        """Each ``x·r``, or a bound on its size that keeps the score below the threshold; None if too few have one.

        Args:
            inverses: One over the candidates' lengths, as :func:`~matlens.search.screening.tiles.add_bounds` has them.
        """
        coordinates = left @ self._basis.T
        rests = np.sqrt(np.vecdot(left, left) * float(self._slack) - np.vecdot(coordinates, coordinates))
        dots = coordinates @ self._coordinates[columns].T
        # Roots of scores that come this near the threshold's get their sums, for later steps round bounds up.
        near = np.float32(0.99 * threshold**0.5)
        if _complete(dots, left, rests, self._right[columns], self._lengths[columns], start, stop, inverses, near):
            self.tries = _TRIES
            return dots
        self.tries -= 1
        return None


@kernel
def _complete(
    dots: Floats,
    left: Floats,
    rests: Floats,
    right: Floats,
    lengths: Floats,
    start: Ints,
    stop: Ints,
    inverses: Ints,
    near: np.float32,
) -> bool:
    numbers = np.empty(dots.shape[1], dtype=np.float32)
    bits, allowed = numbers.view(np.uint32), 32 * _MOST_SHARE * dots.shape[1]
    for i in range(len(dots)):
        first, last, u, rest = start[i], stop[i], left[i], rests[i]
        out, kept, sizes, n_near = dots[i, first:last], inverses[i, first:last], lengths[first:last], 0
        for j in range(len(out)):
            bits[j] = np.uint32(kept[j]) << np.uint32(16)
        for j in range(len(out)):
            out[j] = abs(out[j]) + rest * sizes[j]
            numbers[j] *= out[j]
            n_near += numbers[j] >= near
        allowed += _MOST_SHARE * len(out) - n_near
        if allowed < 0:
            return False
        for j in range(len(out) if n_near else 0):
            if numbers[j] >= near:
                v, total = right[first + j], np.float32(0)
                for k in range(len(u)):
                    total += u[k] * v[k]
                out[j] = total
    return True
