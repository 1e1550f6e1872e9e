"""SISSO's measure of a descriptor: the rows that lie in another class's convex hull, and then the overlap's size."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from matlens.arrays import Bools, Floats, Ints, kernel
from matlens.search.classify.polygons import polygon_overlaps, within_polygon
from matlens.search.classify.polyhedra import polyhedron_overlaps, within_polyhedron
from matlens.search.classify.problem import ClassProblem


@dataclass(frozen=True, eq=False)
class Domains:
    """The sets of rows whose hulls are compared. Columns are given to its methods in the order of ``rows``.

    Attributes:
        rows: The problem's rows, domain by domain.
        edges: Where each domain begins among them, and where the last one ends.
        pairs: Shape (pairs, 3): two domains, and 1 if each one's rows count in the other's hull, or 0 if only the
            second one's count in the first one's.
        width: A row this close to a hull counts as inside.
    """

    rows: Ints
    edges: Ints
    pairs: Ints
    weights: Floats
    width: float

    @classmethod
    def of(cls, problem: ClassProblem, counted: Bools | None = None) -> "Domains":
        """The classes, or only their ``counted`` rows. Against a class that is not convex, a hull has all rows."""
        shuffled = np.random.default_rng(0).permutation(len(problem))  # hulls in space are built fastest unsorted
        numbers: dict[tuple[int, int, bool], int] = {}
        parts: list[Ints] = []
        pairs = []

        def number(task: int, member: int, whole: bool) -> int:
            chosen = (problem.tasks == task) & (problem.members == member)
            if counted is None:
                whole = True
            elif not whole:
                chosen &= counted
            rows = shuffled[chosen[shuffled]]
            if len(rows) and numbers.setdefault((task, member, whole), len(numbers)) == len(parts):
                parts.append(rows)
            return numbers.get((task, member, whole), -1)

        for task in range(len(problem.classes)):
            convex = problem.convex(task)
            for a, b in combinations(np.argsort(np.logical_not(convex), kind="stable").tolist(), 2):
                if convex[a]:
                    pairs.append((number(task, a, not convex[b]), number(task, b, False), convex[b]))
        rows = np.concatenate([shuffled[:0], *parts])
        table = np.array([pair for pair in pairs if min(pair) >= 0], dtype=np.int64).reshape(-1, 3)
        edges = np.cumsum([0, *map(len, parts)])
        return cls(rows, edges, table, problem.counts[rows], float(problem.settings.boundary_width))

    def on_line(self, block: Floats) -> tuple[Floats, Floats]:
        """The count and size of the overlap for single terms, whose values have the shape (rows, terms)."""
        counts, sizes = np.zeros(block.shape[1]), np.zeros((len(self.pairs), block.shape[1]))
        _interval_overlaps(np.ascontiguousarray(block), self.weights, self.edges, self.pairs, self.width, counts, sizes)
        return counts, self._combined(sizes)

    def overlaps(self, fixed: Floats, columns: Floats, limit: float = np.inf) -> tuple[Floats, Floats]:
        """The count and size for up to two fixed terms with each other one; both have the shape (terms, rows).

        Of a count above the limit, only that much is known.
        """
        if not len(fixed):
            return self.on_line(columns.T)
        fixed, columns = np.ascontiguousarray(fixed), np.ascontiguousarray(columns)
        counts, sizes = np.zeros(len(columns)), np.zeros((len(self.pairs), len(columns)))
        rest = self.edges, self.pairs, self.width, float(limit), counts, sizes
        if len(fixed) == 1:
            order = np.lexsort((fixed[0], np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))))
            polygon_overlaps(fixed[0, order], order, columns, self.weights[order], *rest)
        else:
            polyhedron_overlaps(fixed, columns, self.weights, *rest)
        return counts, self._combined(sizes)

    def _combined(self, sizes: Floats) -> Floats:
        sizes = sizes[self.pairs[:, 2] > 0]
        if len(sizes) < 2:
            return np.asarray(sizes.sum(axis=0))
        worst = sizes.max(axis=0)
        return np.asarray(np.where(worst < 0, worst, sizes.clip(min=0).mean(axis=0)))


def in_overlap(points: Floats, members: Ints, convex: tuple[bool, ...], width: float) -> Bools:
    """Which of one task's points, shape (rows, terms), lie in the hull of a convex class other than their own."""
    inside = np.zeros(len(points), dtype=bool)
    for member in np.unique(members):
        own, others = points[members == member], points[members != member]
        if not convex[member]:
            continue
        if points.shape[1] < 2:
            found = ((others >= own.min(axis=0) - width) & (others <= own.max(axis=0) + width)).all(axis=1)
        else:
            found = (within_polygon if points.shape[1] == 2 else within_polyhedron)(own, others, float(width))
        inside[members != member] |= found
    return inside


@kernel
def _interval_overlaps(
    block: Floats, weights: Floats, edges: Ints, pairs: Ints, width: float, counts: Floats, sizes: Floats
) -> None:
    """Every inner loop runs across the terms, and so is vectorised."""
    n_terms = block.shape[1]
    lows, highs = np.empty((len(edges) - 1, n_terms)), np.empty((len(edges) - 1, n_terms))
    for a in range(len(edges) - 1):
        low, high = lows[a], highs[a]
        for c in range(n_terms):
            low[c], high[c] = np.inf, -np.inf
        for i in range(edges[a], edges[a + 1]):
            x = block[i]
            for c in range(n_terms):
                low[c] = x[c] if x[c] < low[c] else low[c]
                high[c] = x[c] if x[c] > high[c] else high[c]
    for p in range(len(pairs)):
        for side in range(1 + pairs[p, 2]):
            low, high, b = lows[pairs[p, side]], highs[pairs[p, side]], pairs[p, 1 - side]
            for i in range(edges[b], edges[b + 1]):
                x, weight = block[i], weights[i]
                for c in range(n_terms):
                    counts[c] += weight if (x[c] >= low[c] - width) & (x[c] <= high[c] + width) else 0.0
        a, b = pairs[p, 0], pairs[p, 1]
        for c in range(n_terms):
            common = min(highs[a, c], highs[b, c]) - max(lows[a, c], lows[b, c])
            shorter = min(highs[a, c] - lows[a, c], highs[b, c] - lows[b, c])
            sizes[p, c] = common if common < 0 else common / shorter if shorter > 0 else 1.0
