"""Screening for a logistic fit, by the weighted least-squares problems that stand for it nearby."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from matlens.arrays import Floats, Ints, kernel
from matlens.expressions.space import Space
from matlens.search.classify.boundary import softmax
from matlens.search.classify.logistic import ROBUSTNESS, linear_scores
from matlens.search.classify.problem import ClassProblem
from matlens.search.outcome import Terms
from matlens.search.problem import Regression
from matlens.search.screening.pool import Pool
from matlens.search.screening.probe import Probe
from matlens.search.screening.scan import screen
from matlens.search.subsets.l0 import best_subsets

MOST_CONTRASTS = 4
_LEAST_CURVATURE = 1e-6
_LEAST_TRUST = 1e-3
_PASSES_KEPT = 10
_FLUSH = 1e-15
# What the held terms leave of a member's squared length is rounding below this share of it.
_DEPENDENT = 1e-5


def contrasts(problem: ClassProblem, coefficients: list[Floats], columns: Floats) -> Regression:
    """For each of the worst fitted classes, the least-squares problem that moves its score with the others held.

    They lie end to end as the tasks of one problem, each with a copy of all rows.
    Two classes need only one. A row that is badly missed counts for more than its curvature ``p(1 - p)``, so that
    the promised gain never exceeds its loss; otherwise every spike at such a row would look like the best term.
    """
    count = min(MOST_CONTRASTS, max(len(own) if len(own) > 2 else 1 for own in problem.classes))
    targets, weights = np.zeros((count, len(problem))), np.tile(_LEAST_CURVATURE * problem.weights, (count, 1))
    for own, rows in zip(coefficients, problem.task_rows, strict=True):
        scores = linear_scores(own, columns[:, rows]) / (1 - ROBUSTNESS)
        chances = softmax(scores)
        trusts = np.take_along_axis(chances, problem.members[None, rows], axis=0)[0] ** ROBUSTNESS
        row_weights = problem.weights[rows] * trusts.clip(min=_LEAST_TRUST)
        residuals = (problem.members[rows] == np.arange(len(own))[:, None]) - chances
        deviances = -2 * np.log1p(-np.abs(residuals).clip(_LEAST_CURVATURE, 1 - 1e-12))
        curvatures = np.maximum(chances * (1 - chances), residuals**2 / deviances).clip(min=_LEAST_CURVATURE)
        rivalry = (chances * row_weights) @ chances.T + 1e-300
        np.fill_diagonal(rivalry, 0)
        worst = np.argsort(-deviances @ row_weights, kind="stable")[:count] if len(own) > 2 else range(1, len(own))
        for slot, k in enumerate(worst):
            lead = scores[k] - rivalry[k] @ scores / rivalry[k].sum()
            targets[slot, rows], weights[slot, rows] = lead + residuals[k] / curvatures[k], row_weights * curvatures[k]
    tasks = problem.tasks + len(problem.classes) * np.arange(count)[:, None]
    groups = np.tile(problem.groups, count)
    return Regression(targets.ravel(), weights.ravel(), tasks.ravel(), groups, problem.plain.settings)


def apart(probe: Probe, edges: Ints) -> Iterator[Probe]:
    """From a probe of all contrasts, one for each that has a residual left. ``edges`` are those of the tasks."""
    for first in range(0, len(probe.scale), edges[-1]):
        rows = slice(first, first + edges[-1])
        if length := np.linalg.norm(probe.residual[rows]):
            yield Probe(probe.scale[rows], probe.basis[:, rows].copy(), probe.residual[rows] / length, edges)


class RecentBest:
    """The best candidates of the latest whole passes, standardised; the oldest make room for new ones.

    Their values are in single precision, which is enough to choose those that get an exact fit.

    Attributes:
        from_pass: How many candidates a pass gives; half as many for each of several contrasts.
        version: Changes whenever the members do.
    """

    def __init__(self, space: Space, problem: ClassProblem, from_pass: int) -> None:
        self.space, self.problem, self.from_pass, self.version = space, problem, from_pass, 0
        size = min(_PASSES_KEPT * self.from_pass, len(space))
        self.keys, self.n_operations = np.full((2, size), -1)
        self.columns, self.squares = np.zeros((2, size, len(problem)), np.float32)
        self._members: set[int] = set()

    def refill(self, probe: Probe, n_contrasts: int, held: Terms) -> None:
        """Take in the best candidates of a pass over the whole space for each of the first contrasts."""
        plain, nodes = self.problem.plain, self.space.nodes
        probes = list(islice(apart(probe, plain.edges), n_contrasts))
        for own in probes:
            keys = screen(self.space, plain.request(own, self.from_pass // min(len(probes), 2), held))[0]
            new = np.array([key for key in keys.tolist() if key not in self._members], dtype=np.int64)
            places = (self.version + np.arange(len(new))) % len(self.keys)
            self._members.difference_update(self.keys[places].tolist())
            self._members.update(new.tolist())
            self.keys[places], self.n_operations[places] = new, nodes.n_operations(new)
            self.columns[places] = columns = _single(self.problem.standardised(nodes.evaluate(new)))
            self.squares[places] = np.square(columns)
            self.version += len(new)

    def best(self, probe: Probe, held: Terms, count: int) -> Ints:
        """The keys of the ``count`` members that promise most, and of any that promises most for its simplicity."""
        keys, n_rows = self.keys[: self.version], len(self.problem)
        vectors = _single(np.vstack([probe.residual, probe.basis]) * probe.scale).reshape(-1, n_rows)
        weights = _single(np.square(probe.scale)).reshape(-1, n_rows)
        gains = np.zeros(len(keys))
        for rows in self.problem.task_rows:
            sums = vectors[:, rows] @ self.columns[: len(keys), rows].T
            _add_gains(sums, weights[:, rows] @ self.squares[: len(keys), rows].T, gains)
        gains *= self.problem.plain.request(probe, count, held).within_inputs(self.space.nodes, keys)
        order = np.argsort(-gains)[: np.count_nonzero(gains)]
        fewest = np.minimum.accumulate(self.n_operations[order])
        taken = np.arange(len(order)) < count
        taken[1:] |= fewest[1:] < fewest[:-1]
        return np.asarray(keys[order[taken]])


def _single(values: Floats) -> Floats:
    """In single precision, without values so small that their products would be denormal, and so slow."""
    single = values.astype(np.float32)
    single[np.abs(single) < _FLUSH] = 0
    return single


@kernel
def _add_gains(sums: Floats, squares: Floats, gains: Floats) -> None:
    """Add the probe's scores. ``sums`` has a row for each contrast's residual, and then for each basis vector's."""
    n_contrasts, left = len(squares), np.empty(len(gains))
    for q in range(n_contrasts):
        for j in range(len(gains)):
            left[j] = squares[q, j]
        for b in range(n_contrasts + q, len(sums), n_contrasts):
            for j in range(len(gains)):
                left[j] -= sums[b, j] * sums[b, j]
        for j in range(len(gains)):
            gains[j] += sums[q, j] * sums[q, j] / left[j] if left[j] > _DEPENDENT * squares[q, j] else 0.0


def promising_subsets(space: Space, joint: Regression, keys: Ints, size: int, count: int) -> list[Terms]:
    """The best subsets of the keys for all contrasts together, by exact l0."""
    if len(keys) < size or not joint.start[1]:
        return []
    projection = joint.start[0].project(np.tile(space.nodes.evaluate(keys), len(joint) // space.nodes.n_rows))
    pool = Pool(keys, projection.directions, projection.labels, space.nodes.n_operations(keys))
    return [tuple(sorted(terms)) for terms in keys[best_subsets(space.nodes, joint, pool, size, count)].tolist()]
