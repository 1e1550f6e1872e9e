"""Least-squares fits of many small subsets of columns, by orthogonalisation."""

from itertools import product
from typing import NamedTuple

import numpy as np

from matlens.arrays import Bools, Floats, Ints, kernel
from matlens.search.problem import Regression

# A unit column that keeps less than this of its squared length beside the others depends on them.
DEPENDENT = 1e-10


class Fits(NamedTuple):
    """Fits to the residual of a problem's starting probe.

    Attributes:
        coefficients: Of the unit columns, shape (subsets, tasks, terms); 0 in a task where a term adds nothing.
        squares: The squared error, shape (subsets, tasks).
        worst: The largest absolute error in the target's own unit, shape (subsets, tasks).
        independent: Whether every term adds something in some task.
    """

    coefficients: Floats
    squares: Floats
    worst: Floats
    independent: Bools


def linear_fit(problem: Regression, columns: Floats) -> tuple[Floats, Floats]:
    """Each task's intercept, and its coefficients of shape (tasks, terms), for columns of shape (terms, rows)."""
    intercepts, coefficients = linear_fits(problem, columns, np.arange(len(columns))[None])
    return intercepts[0], coefficients[0]


def linear_fits(problem: Regression, columns: Floats, subsets: Ints) -> tuple[Floats, Floats]:
    """The same for each row of ``subsets``, which picks from the columns."""
    probe, error = problem.start
    projection = probe.project(columns)
    fitted = fit_subsets(problem, projection.directions, subsets).coefficients
    lengths = np.where(projection.lengths > 0, projection.lengths, np.inf)[subsets].mT
    coefficients = fitted * error / (lengths * problem.importance[:, None])
    rest = problem.target - (problem.per_row(coefficients.mT) * columns[subsets]).sum(axis=1)
    return problem.per_task(problem.scale**2 * rest) * problem.settings.fit_intercept, coefficients


def fit_subsets(problem: Regression, directions: Floats, subsets: Ints) -> Fits:
    """Fit each row of ``subsets``, which picks from unit columns as the starting probe projects them."""
    free = _unconstrained(problem, directions, subsets)
    if not problem.settings.same_sign or len(problem.edges) == 2:
        return free
    # The best fit with given signs is the plain fit on some of the terms, with 0 for the rest.
    size = subsets.shape[1]
    parts = []
    for support in map(np.flatnonzero, product((1, 0), repeat=size)):
        part = _unconstrained(problem, directions, subsets[:, support])
        coefficients = np.zeros_like(free.coefficients)
        coefficients[..., support] = part.coefficients
        parts.append((coefficients, part.squares, part.worst))
    coefficients, squares, worst = map(np.stack, zip(*parts, strict=True))
    best, least = np.zeros(free.squares.shape, dtype=int), np.full(len(subsets), np.inf)
    for signs in product((1, -1), repeat=size):
        allowed = np.where((coefficients * signs >= 0).all(axis=-1), squares, np.inf)
        better = allowed.min(axis=0).sum(axis=1) < least
        best[better], least[better] = allowed.argmin(axis=0)[better], allowed.min(axis=0).sum(axis=1)[better]
    pick = (best, *np.indices(best.shape))
    return Fits(coefficients[pick], squares[pick], worst[pick], free.independent)


def _unconstrained(problem: Regression, directions: Floats, subsets: Ints) -> Fits:
    probe, error = problem.start
    shape = len(subsets), len(problem.edges) - 1
    used = np.zeros(subsets.shape, dtype=bool)
    coefficients, squares, worst = np.zeros((*shape, subsets.shape[1])), np.empty(shape), np.empty(shape)
    unscale = error / (problem.scale * problem.per_row(problem.importance))
    subsets = np.ascontiguousarray(subsets, dtype=np.int64)
    size = subsets.shape[1] + 1
    room = np.empty((size, len(unscale))), np.zeros((size, size)), np.zeros(size)
    _fit(directions, subsets, probe.residual, unscale, problem.edges, coefficients, squares, worst, used, *room)
    return Fits(coefficients, squares, worst, np.asarray(used.all(axis=1)))


@kernel
def _fit(
    directions: Floats,
    subsets: Ints,
    target: Floats,
    unscale: Floats,
    edges: Ints,
    coefficients: Floats,
    squares: Floats,
    worst: Floats,
    used: Bools,
    vectors: Floats,
    factors: Floats,
    norms: Floats,
) -> None:
    """Modified Gram-Schmidt on the columns and then the target, and back substitution."""
    size = subsets.shape[1]
    for s in range(len(subsets)):
        for t in range(len(edges) - 1):
            first, last = edges[t], edges[t + 1]
            for a in range(size + 1):
                z = vectors[a, first:last]
                x = directions[subsets[s, a], first:last] if a < size else target[first:last]
                for i in range(len(z)):
                    z[i] = x[i]
                for b in range(a):
                    q, along = vectors[b, first:last], 0.0
                    for i in range(len(z)):
                        along += z[i] * q[i]
                    factors[b, a] = factor = along / norms[b] if norms[b] > DEPENDENT else 0.0
                    for i in range(len(z)):
                        z[i] -= factor * q[i]
                norm = 0.0
                for i in range(len(z)):
                    norm += z[i] * z[i]
                norms[a] = norm
            for a in range(size - 1, -1, -1):
                used[s, a] |= norms[a] > DEPENDENT
                coefficients[s, t, a] = factors[a, size]
                for b in range(a + 1, size):
                    coefficients[s, t, a] -= factors[a, b] * coefficients[s, t, b]
            largest = 0.0
            for i in range(first, last):
                largest = max(largest, abs(vectors[size, i] * unscale[i]))
            squares[s, t], worst[s, t] = norms[size], largest
