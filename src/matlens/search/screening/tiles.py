"""Upper bounds on the scores of a tile of candidates, from matrix products.

A score needs the sums ``x·r``, ``x·q`` for each basis vector, and ``x·x``. For all products of left and right
nodes each is one matrix product; for sums and differences they follow from one Gram matrix. The products run in
single precision, and each bound allows for their rounding, so a candidate that cancellation makes uncertain is
passed on to exact scoring rather than lost. A tile with many such candidates is redone in double precision.

Where passes differ only in the residual, as SISSO's do, what does not depend on it is remembered. Later passes then
need one product in place of three, and none for sums. That one, ``x·r``, is mostly spared by a :class:`Sketch`.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from matlens.arrays import Floats, Ints, kernel
from matlens.expressions.families import Crossing
from matlens.expressions.nodes import Nodes
from matlens.expressions.operators import DISTANCE, OVER, PLUS, TIMES
from matlens.search.screening.memory import TileMemory
from matlens.search.screening.probe import Probe, Projection
from matlens.search.screening.sketch import LEAST_NODES, LEAST_ROWS, LEAST_THRESHOLD, SAMPLE, Sketch, basis_for

# Double precision is cheaper than exact scoring once this share of a tile's bounds is loose, beyond a few.
LOOSE_SHARE, LOOSE_ALLOWED = 0.02, 500
_DOUBT = np.float32(1e-3)
_DOUBT_SQUARED = np.float32(0.99e-6)
_NONE: Ints = np.empty((0, 0), np.uint16)


@dataclass(frozen=True)
class Precision:
    """A float type, with the allowances that bounds computed in it need.

    Attributes:
        rounding: The error of a sum over the rows, relative to the product of its factors' lengths.
        flush: Operands are scaled to at most 1, and smaller values than this become 0, to avoid underflow.
    """

    dtype: Any
    rounding: float
    flush: float

    @classmethod
    def of(cls, dtype: Any, n_rows: int) -> "Precision":
        rounding = float(np.finfo(dtype).eps) * (8 + 2 * np.sqrt(min(n_rows, 4096)))
        return cls(dtype, rounding, 1e-9 if dtype is np.float32 else 1e-70)


class Tiles(ABC):
    """Bounds for strips of left nodes against one set of right nodes, which is prepared once.

    Attributes:
        threshold: Bounds that stay below it need not be tight.
    """

    def __init__(
        self,
        nodes: Nodes,
        probe: Probe,
        family: Crossing,
        right: slice,
        precision: Precision,
        memory: TileMemory | None = None,
    ) -> None:
        self.nodes, self.probe, self.family, self.precision = nodes, probe, family, precision
        self.memory = memory or TileMemory(0)
        self.threshold = 0.0
        self.first, self.width = right.start, right.stop - right.start
        self.vectors = np.vstack([probe.residual, probe.basis]) * probe.scale
        self.prepare(family.right[right])

    @abstractmethod
    def prepare(self, right: Ints) -> None:
        """Bring the right nodes into the form that ``fill`` needs."""

    @abstractmethod
    def fill(self, left: Ints, columns: slice, start: Ints, stop: Ints, bounds: Floats) -> int:
        """Add each task's bounds into ``bounds``, and count those that rounding has made loose."""

    def _name(self, left: Ints, columns: slice, rows: slice) -> Hashable:
        """What the memory knows one task's part of a tile by."""
        right = self.first + columns.start, self.first + columns.stop
        return id(self.family), int(left[0]), len(left), right, rows.start, self.precision.dtype

    def bounds(self, left: slice) -> tuple[Floats, int, int]:
        """Bounds of shape (operators, left, some right), 0 for non-candidates; the first right; the loose count."""
        start = np.clip(self.family.start[left] - self.first, 0, self.width)
        stop = np.clip(self.family.stop[left] - self.first, 0, self.width)
        low, high = int(start.min()), int(stop.max())
        bounds = np.zeros((len(self.family.operators), len(start), max(high - low, 0)), dtype=np.float32)
        loose = self.fill(self.family.left[left], slice(low, high), start - low, stop - low, bounds)
        return bounds, self.first + low, loose


class ProductTiles(Tiles):
    """Products, and quotients as products with reciprocals."""

    def prepare(self, right: Ints) -> None:
        self.right = scaled_operands(self.nodes, right, self.family.operators[0] is OVER, self.precision)
        self.factors = self.vectors.astype(self.precision.dtype)
        self.weights = np.square(self.probe.scale).astype(self.precision.dtype)

    def fill(self, left: Ints, columns: slice, start: Ints, stop: Ints, bounds: Floats) -> int:
        operands = scaled_operands(self.nodes, left, False, self.precision)
        sketch = self._sketch if self.threshold > LEAST_THRESHOLD and self._sketch and self._sketch.tries else None
        loose = 0
        for rows in self.probe.tasks:
            u, name = operands[:, rows], self._name(left, columns, rows)
            if (inverses := self.memory.get(name)) is None:
                sums, squares = self._sums(u, columns, rows, with_residual=not sketch)
                is_wanted = sketch or 2 * squares.size <= self.memory.room
                inverses = np.empty(squares.shape if is_wanted else (0, 0), np.uint16)
                target = np.zeros_like(bounds[0]) if sketch else bounds[0]
                n_loose = add_bounds(sums, squares, start, stop, self.precision, target, inverses)
                if is_wanted:
                    self.memory.keep(name, inverses)
                if not sketch:
                    loose += n_loose
                    continue
            dots = sketch.dots(u, columns, start, stop, inverses, self.threshold) if sketch else None
            if dots is None:
                dots = (self.factors[0, rows] * u) @ self.right[columns, rows].T
            loose += _add_known_bounds(dots, inverses, start, stop, bounds[0])
        return loose

    def _sums(self, u: Floats, columns: slice, rows: slice, with_residual: bool) -> tuple[Floats, Floats]:
        """``x·r``, or else 0, with each ``x·q``; and ``x·x``."""
        right, first = self.right[columns, rows], int(not with_residual)
        sums = np.empty((len(self.factors), len(u), len(right)), self.precision.dtype)
        sums[:first] = 0
        stacked = (self.factors[first:, None, rows] * u).reshape(-1, u.shape[1])
        np.matmul(stacked, right.T, out=sums[first:].reshape(len(stacked), len(right)))
        return sums, (u * u * self.weights[rows]) @ self._squares[columns, rows].T

    @cached_property
    def _squares(self) -> Floats:
        return np.square(self.right)

    @cached_property
    def _sketch(self) -> Sketch | None:
        """For large tiles of one task. With terms held, ``x·r`` is a small part of the work, and scores are low."""
        left, is_plain = self.family.left, len(self.probe.tasks) == 1 and len(self.probe.basis) < 2
        is_large = self.nodes.n_rows >= LEAST_ROWS and min(len(left), self.width) >= LEAST_NODES
        if not (is_plain and is_large and self.precision.dtype is np.float32):
            return None
        if (basis := self.memory.get(id(self.family))) is None:
            basis = basis_for(scaled_operands(self.nodes, left[:: len(left) // SAMPLE + 1], False, self.precision))
            self.memory.keep(id(self.family), basis)
        return Sketch(basis, self.right, self.factors[0], self.precision.rounding)


class DistanceTiles(Tiles):
    """Absolute differences, which no matrix product gives: a fused loop in double precision makes their sums."""

    def prepare(self, right: Ints) -> None:
        self.right = self.nodes.columns(right)

    def fill(self, left: Ints, columns: slice, start: Ints, stop: Ints, bounds: Floats) -> int:
        u, v = self.nodes.columns(left), self.right[columns]
        sums, squares = np.empty((len(self.vectors), len(u), len(v))), np.empty((len(u), len(v)))
        weights, double = np.square(self.probe.scale), Precision.of(np.float64, self.nodes.n_rows)
        for rows in self.probe.tasks:
            _distance_sums(u, v, self.vectors, weights, rows.start, rows.stop, start, stop, sums, squares)
            add_bounds(sums, squares, start, stop, double, bounds[0])
        return 0


class SumTiles(Tiles):
    """Sums and differences, from the cosines between what the basis leaves of the operands."""

    def prepare(self, right: Ints) -> None:
        self.right = _Summands(self, right)

    def fill(self, left: Ints, columns: slice, start: Ints, stop: Ints, bounds: Floats) -> int:
        u, v = _Summands(self, left), self.right
        loose = 0
        for t, rows in enumerate(self.probe.tasks):
            if (cosines := self.memory.get(name := self._name(left, columns, rows))) is None:
                cosines = u.directions[:, rows] @ v.directions[columns, rows].T
                self.memory.keep(name, cosines)
            sides = (u.lengths[:, t], u.dots[:, t], v.lengths[columns, t], v.dots[columns, t])
            for operator, target in zip(self.family.operators, bounds, strict=True):
                a, along_a, b, along_b = (np.array(side) for side in sides)
                b *= 1 if operator is PLUS else -1
                loose += _add_sum_bounds(cosines, a, along_a, b, along_b, start, stop, self.precision.rounding, target)
        return loose


class _Summands:
    """Nodes as a :class:`Projection` describes them. Once their lengths are remembered, nothing is projected."""

    def __init__(self, tiles: Tiles, nodes: Ints) -> None:
        self._probe, self._precision, self._nodes, self._which = tiles.probe, tiles.precision, tiles.nodes, nodes
        if (lengths := tiles.memory.get(nodes.tobytes())) is None:
            self.lengths, self.dots = self._projection.lengths, self._projection.dots
            tiles.memory.keep(nodes.tobytes(), self.lengths)
            return
        columns = tiles.nodes.columns(nodes)
        dots = np.column_stack([columns[:, rows] @ tiles.vectors[0, rows] for rows in tiles.probe.tasks])
        self.lengths, self.dots = lengths, dots / np.where(lengths > 0, lengths, np.inf)

    @cached_property
    def _projection(self) -> Projection:
        return self._probe.project(self._nodes.columns(self._which), floor=1e-28)  # a sum may need all that is left

    @cached_property
    def directions(self) -> Floats:
        directions = self._projection.directions.astype(self._precision.dtype)
        directions[abs(directions) < self._precision.flush**2] = 0
        del self._projection
        return directions


def tiles_for(family: Crossing) -> type[Tiles]:
    operator = family.operators[0]
    return ProductTiles if operator in (TIMES, OVER) else DistanceTiles if operator is DISTANCE else SumTiles


def column_bounds(probe: Probe, columns: Floats) -> Floats:
    """Bounds for candidates whose values, of shape (candidates, rows), are at hand."""
    vectors = np.vstack([probe.residual, probe.basis]) * probe.scale
    bounds = np.zeros((1, len(columns)), dtype=np.float32)
    start, stop = np.array([0]), np.array([len(columns)])
    with np.errstate(all="ignore"):
        for rows in probe.tasks:
            x = columns[:, rows]
            sums = (vectors[:, rows] @ x.T)[:, None]
            squares = (np.square(x) @ np.square(probe.scale[rows]))[None]
            add_bounds(sums, squares, start, stop, Precision.of(np.float64, x.shape[1]), bounds)
    return bounds.ravel()


def scaled_operands(nodes: Nodes, which: Ints, invert: bool, precision: Precision) -> Floats:
    """Nodes or their reciprocals, each scaled to a largest size of 1, shape (nodes, rows)."""
    table = nodes.table
    factors = table["nearest_zero"][which] if invert else 1 / np.maximum(table["high"][which], -table["low"][which])
    stored = which.max() < len(nodes.values)
    values, places = (nodes.values, which) if stored else (nodes.columns(which), np.arange(len(which)))
    result = np.empty((len(which), nodes.n_rows), dtype=precision.dtype)
    _scale(values, places, factors, invert, precision.flush, result)
    return result


def add_bounds(
    sums: Floats, squares: Floats, start: Ints, stop: Ints, precision: Precision, bounds: Floats, inverses: Ints = _NONE
) -> int:
    """Add one task's bounds, from ``x·r`` and each ``x·q`` in ``sums`` and ``x·x``; count the loose ones.

    ``inverses`` gets, unless it is empty, one over the length that the basis leaves of each candidate: the upper half
    of a single-precision number, rounded up. It is infinite if rounding could move a root bound by over ``_DOUBT``.
    """
    constants = np.array([precision.rounding, precision.flush, 3, 30], dtype=precision.dtype)
    return _add_bounds(sums, squares, start, stop, constants, bounds, inverses)


@kernel
def _scale(values: Floats, places: Ints, factors: Floats, invert: bool, flush: float, result: Floats) -> None:
    for j in range(len(places)):
        x, out, factor = values[places[j]], result[j], factors[j]
        for i in range(len(x)):
            value = factor / x[i] if invert else factor * x[i]
            out[i] = value if abs(value) >= flush else 0.0


@kernel
def _add_bounds(
    sums: Floats, squares: Floats, start: Ints, stop: Ints, constants: Floats, bounds: Floats, inverses: Ints
) -> int:
    # The constants come in the sums' own float type, so that no step is widened to double precision.
    rounding, flush, three, thirty = constants[0], constants[1], constants[2], constants[3]
    remainders = np.empty(squares.shape[1], dtype=squares.dtype)
    numbers = np.empty(squares.shape[1], dtype=np.float32)
    bits, loose = numbers.view(np.uint32), 0
    for i in range(len(squares)):
        first, last = start[i], stop[i]
        whole, left, out = squares[i, first:last], remainders[first:last], bounds[i, first:last]
        for j in range(len(whole)):
            left[j] = whole[j]
        for b in range(1, len(sums)):
            along = sums[b, i, first:last]
            for j in range(len(whole)):
                left[j] -= along[j] * along[j]
        dots = sums[0, i, first:last]
        for j in range(len(whole)):
            length = np.sqrt(whole[j])
            error = rounding * length + flush
            slack = error * (length + error)
            least = left[j] - three * slack
            most = abs(dots[j]) + error
            out[j] += np.float32(np.inf) if least <= 0 else np.float32(most * most / least) * np.float32(1.000001)
            loose += least < thirty * slack
            left[j] = least if error * error < _DOUBT_SQUARED * least else 0
        if len(inverses):
            kept = inverses[i, first:last]
            for j in range(len(kept)):
                numbers[j] = np.float32(1.000001) / np.float32(np.sqrt(left[j]))
            for j in range(len(kept)):
                kept[j] = (bits[j] + np.uint32(0xFFFF)) >> np.uint32(16)
    return loose


@kernel
def _add_known_bounds(dots: Floats, inverses: Ints, start: Ints, stop: Ints, bounds: Floats) -> int:
    """The same from ``x·r`` alone, and the inverse lengths that an earlier pass has left."""
    numbers = np.empty(dots.shape[1], dtype=np.float32)
    bits, loose = numbers.view(np.uint32), 0
    for i in range(len(dots)):
        along, kept, out = dots[i, start[i] : stop[i]], inverses[i, start[i] : stop[i]], bounds[i, start[i] : stop[i]]
        for j in range(len(kept)):
            bits[j] = np.uint32(kept[j]) << np.uint32(16)
        for j in range(len(kept)):
            root = np.float32(abs(along[j]) * numbers[j]) + _DOUBT
            out[j] += root * root if numbers[j] < np.inf else numbers[j]
            loose += numbers[j] == np.inf
    return loose


@kernel
def _add_sum_bounds(
    cosines: Floats,
    a: Floats,
    along_a: Floats,
    b: Floats,
    along_b: Floats,
    start: Ints,
    stop: Ints,
    rounding: float,
    bounds: Floats,
) -> int:
    """For ``a u + b v`` with unit vectors u and v, whose products with the residual are ``along_a``, ``along_b``."""
    loose = 0
    for i in range(len(a)):
        first, last = start[i], stop[i]
        cosine, size, along, out = (
            cosines[i, first:last],
            b[first:last],
            along_b[first:last],
            bounds[i, first:last],
        )
        for j in range(len(out)):
            whole = a[i] * a[i] + size[j] * size[j]
            least = whole * (1 - rounding) + 2 * a[i] * size[j] * cosine[j]
            dot = a[i] * along_a[i] + size[j] * along[j]
            out[j] += np.float32(np.inf if least < 0 else 1.000001 * dot * dot / (least + 1e-300))
            loose += least < 10 * rounding * whole
    return loose


@kernel
def _distance_sums(
    left: Floats,
    right: Floats,
    vectors: Floats,
    weights: Floats,
    first: int,
    last: int,
    start: Ints,
    stop: Ints,
    sums: Floats,
    squares: Floats,
) -> None:
    w, r, q = weights[first:last], vectors[0, first:last], vectors[min(1, len(vectors) - 1), first:last]
    x = np.empty(last - first)
    for block in range(0, len(right), 8):  # eight right nodes stay in the fastest cache
        for i in range(len(left)):
            u = left[i, first:last]
            for j in range(max(block, start[i]), min(block + 8, stop[i])):
                v = right[j, first:last]
                square = along_r = along_q = 0.0
                for k in range(len(x)):
                    x[k] = distance = abs(u[k] - v[k])
                    square += distance * distance * w[k]
                    along_r += distance * r[k]
                    along_q += distance * q[k]
                squares[i, j], sums[min(1, len(vectors) - 1), i, j], sums[0, i, j] = square, along_q, along_r
                for b in range(2, len(vectors)):
                    vector, along = vectors[b, first:last], 0.0
                    for k in range(len(x)):
                        along += x[k] * vector[k]
                    sums[b, i, j] = along
