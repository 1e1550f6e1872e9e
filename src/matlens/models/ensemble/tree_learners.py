"""Extra trees and gradient boosting.

scikit-learn's take three to seven times as long on these tables, and its boosters cannot be fitted side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints
from matlens.models.ensemble.tree_kernels import LEAF, Course, Nodes, Room, Rules, grow
from matlens.models.trees import Trees


@dataclass(frozen=True, eq=False)
class Lesson:
    """What trees learn from.

    Attributes:
        matrix: Shape (rows, columns), without NaN.
        target: Values of about unit spread, or class codes below ``n_classes``.
        signs: For each column, the direction that a value must keep with it, or 0.
        bins: For boosting, each value's bin by column and row, and each bin's upper edge.
    """

    matrix: Floats
    target: NDArray[Any]
    weights: Floats
    n_classes: int | None
    signs: Ints
    seed: int
    bins: tuple[Ints, Floats] | None = None

    def binned(self, n_bins: int) -> "Lesson":
        return replace(self, bins=_binned(self.matrix, n_bins))

    def without(self, rows: Ints) -> "Lesson":
        matrix, target, weights = (np.delete(own, rows, axis=0) for own in (self.matrix, self.target, self.weights))
        bins = self.bins and (np.delete(self.bins[0], rows, axis=1), self.bins[1])
        return replace(self, matrix=matrix, target=target, weights=weights, bins=bins)

    def outcomes(self) -> Floats:
        """Shape (outputs, rows). Two classes need one output, that of the second."""
        if self.n_classes is None:
            return self.target[None].astype(float)
        return np.asarray(self.target == np.arange(self.n_classes == 2, self.n_classes)[:, None], float)


def extra_trees(lesson: Lesson, n_trees: int, share: float, least_rows: int = 1) -> Trees:
    """Fully grown trees, each split the best of random cuts in the given share of the columns."""
    pulls, none = np.vstack([lesson.weights, lesson.weights * lesson.outcomes()]), np.empty((0, 0))
    rules = Rules(max(1, int(share * lesson.matrix.shape[1])), least_rows, 0, 0, 0.0)
    sizes, nodes = _grown(
        lesson, lesson.matrix.T, pulls, Course(none, pulls[0], none, none, 0.0, False), rules, n_trees
    )
    values = np.hstack([1 - nodes.values, nodes.values]) if lesson.n_classes == 2 else nodes.values
    return _trees(lesson, sizes, nodes._replace(values=values / n_trees), [0], np.zeros(values.shape[1]), False)


def boosted(lesson: Lesson, n_rounds: int, rate: float, rules: Rules) -> Trees:
    """Boosting for the squared error, or for the log loss with a tree for each class in each round."""
    outcomes, weights, is_classes = lesson.outcomes(), lesson.weights.astype(float), lesson.n_classes is not None
    bins, edges = lesson.bins or _binned(lesson.matrix, rules.n_bins)
    start = outcomes @ weights / weights.sum()
    with np.errstate(divide="ignore"):
        start = np.log(start / (1 - start if lesson.n_classes == 2 else 1)) if is_classes else start
    learned = np.flatnonzero(np.isfinite(start))
    scores = np.repeat(start[learned, None], len(weights), axis=1)
    course = Course(outcomes[learned], weights, scores, np.empty_like(scores), float(rate), is_classes)
    sizes, nodes = _grown(lesson, bins, np.empty((2, len(weights))), course, rules, n_rounds * len(learned))
    thresholds = edges[nodes.features, nodes.thresholds.astype(int)]
    if lesson.n_classes == 2:
        learned, start = learned + 1, np.r_[0, start]
    return _trees(
        lesson, sizes, nodes._replace(thresholds=thresholds, values=rate * nodes.values), learned, start, is_classes
    )


def _grown(
    lesson: Lesson, columns: Floats | Ints, pulls: Floats, course: Course, rules: Rules, n_trees: int
) -> tuple[list[int], Nodes]:
    """Each tree's size, and their nodes end to end."""
    most, sizes = 2 * (rules.most_leaves or len(lesson.target)), np.empty(n_trees, np.int64)
    values = np.ascontiguousarray(columns[: 0 if rules.n_bins else None], np.float32)
    codes = np.ascontiguousarray(columns[: None if rules.n_bins else 0], np.uint8)
    seeds = (np.random.default_rng(lesson.seed).bit_generator.random_raw(n_trees) >> 2).astype(np.int64)
    nodes = Nodes._make(map(np.empty, (*[most * n_trees] * 3, (most * n_trees, len(pulls) - 1)), "ifid"))
    room = Room.of(len(lesson.target), len(columns), len(pulls), most, rules.n_bins)
    grow(values, codes, pulls, course, lesson.signs.astype(np.int64), rules, seeds, nodes, sizes, room)
    return sizes.tolist(), Nodes._make(part[: sizes.sum()] for part in nodes)


def _binned(matrix: Floats, n_bins: int) -> tuple[Ints, Floats]:
    """The edges lie midway between quantiles of a column's distinct values."""
    bins, edges = np.empty(matrix.T.shape, np.uint8), np.zeros((matrix.shape[1], n_bins), np.float32)
    for column, codes, ends in zip(matrix.T, bins, edges, strict=True):
        if len(levels := np.unique(column.round(9))) > n_bins:
            levels = levels[np.linspace(0, len(levels) - 1, n_bins).round().astype(int)]
        ends[: len(levels) - 1] = (levels[1:] + levels[:-1]) / 2
        codes[:] = np.searchsorted(ends[: len(levels) - 1], column.astype(np.float32))
    return bins, edges


def _trees(
    lesson: Lesson, sizes: list[int], nodes: Nodes, outputs: Sequence[int] | Ints, baseline: Floats, softmax: bool
) -> Trees:
    """The trees take their turns at the ``outputs``."""
    children = np.where(nodes.lefts[:, None] == LEAF, 0, nodes.lefts[:, None] + [0, 1])
    missing_left = np.zeros(len(children), bool)
    return Trees.of_nodes(
        sizes,
        (nodes.features, nodes.thresholds, missing_left, children, nodes.values),
        np.resize(outputs, len(sizes)),
        baseline,
        lesson.matrix.shape[1],
        softmax,
    )
