"""The ensemble's learners. Each fits all rows, and says how it predicts folds of them that it has not seen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints
from matlens.models.ensemble.design import CONDITION, FAMILIAR, FEW_ELEMENTS, FRACTION, MOMENT, OTHER, OWN, Design
from matlens.models.ensemble.gaussian_process import GaussianProcess, fit_process
from matlens.models.ensemble.tree_kernels import Rules
from matlens.models.ensemble.tree_learners import Lesson, boosted, extra_trees
from matlens.models.trees import Trees

MOST_PROCESS_ROWS = 5000

# What changes with the size of the table, at these numbers of rows. Fewer trees keep a large model's file small.
_ROWS = [300, 600, 1500, 3000, 15000]
_TREES = [80, 64, 56, 50, 50]
_TRIAL_TREES = [12, 12, 12, 12, 12]
_ROUNDS = [150, 150, 250, 400, 250]
_RATES = [0.07, 0.07, 0.07, 0.07, 0.12]
_TRIAL_SPEED = 3


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a member learns from.

    Attributes:
        target: Values with mean 0 and variance 1, or class codes.
        zero: Where zero lies on that scale if no value is below it, else None.
        folds: The rows to hold out in turn.
        across_systems: Whether they hold whole alloy systems.
        signs: For each column, the direction that predictions must keep with it, or 0. Only trees can.
    """

    design: Design
    matrix: Floats
    target: NDArray[Any]
    weights: Floats
    n_classes: int | None
    zero: float | None
    folds: Sequence[Ints]
    across_systems: bool
    seed: int
    signs: Ints | None = None

    def columns(self, *kinds: int) -> Ints:
        return np.flatnonzero(np.isin(self.design.kinds, kinds))

    @property
    def few_elements(self) -> bool:
        return 0 < len(self.columns(FRACTION)) <= FEW_ELEMENTS

    def tree_columns(self) -> Ints:
        """What the booster and the forest on descriptors see."""
        return self.columns(CONDITION, FRACTION, FAMILIAR, OWN, *[MOMENT, OTHER] * (not self.few_elements))

    def by_size(self, settings: Sequence[float]) -> float:
        return float(np.interp(len(self.target), _ROWS, settings))

    def outputs(self) -> Floats:
        """The target as a column, or a 0/1 column for each class."""
        return self.target[:, None] if self.n_classes is None else np.eye(self.n_classes)[self.target]


@dataclass(frozen=True, eq=False)
class TreeMember:
    """Trees over some columns of the matrix."""

    columns: Ints
    trees: Trees

    def predict(self, matrix: Floats) -> Floats:
        return self.trees.predict(matrix[:, self.columns]).reshape(len(matrix), len(self.trees.baseline))


@dataclass(frozen=True, eq=False)
class ProcessMember:
    """A Gaussian process over some columns of the matrix.

    Attributes:
        origins: Where a fraction's zero lies, if the process sees its root, as the first percent of an element
            matters more than the fortieth. NaN for other columns.
        factors: What each column is then multiplied by.
        zero: If not None, the process models the root of the distance from this: errors in a positive quantity
            grow with it.
    """

    columns: Ints
    origins: Floats
    factors: Floats
    zero: float | None
    process: GaussianProcess

    def predict(self, matrix: Floats) -> Floats:
        return _from_process(self.process.predict(self.points(matrix)), self.zero)

    def points(self, matrix: Floats) -> Floats:
        return _rooted(matrix[:, self.columns], self.origins) * self.factors


Member = TreeMember | ProcessMember
Fitted = tuple[Member, list[Floats]]


def learners(training: TrainingSet) -> dict[str, Callable[[TrainingSet], Fitted]]:
    """The learners that suit the rows, by name."""
    chosen: dict[str, Callable[[TrainingSet], Fitted]] = {
        "extra trees": _descriptor_trees,
        "gradient boosting": _boosting,
    }
    if len(training.columns(FRACTION)):
        chosen["extra trees on fractions"] = _fraction_trees
    smooth = training.columns(CONDITION, FRACTION, FAMILIAR, OWN)
    if len(training.target) <= MOST_PROCESS_ROWS and len(smooth) and not np.any(training.signs):
        chosen["Gaussian process"] = _additive_process
        if training.across_systems:
            chosen["joint Gaussian process"] = _joint_process
    return chosen


def _fraction_trees(training: TrainingSet) -> Fitted:
    columns = training.columns(CONDITION, FRACTION)
    return _forest(training, columns, 1.0 if len(columns) <= FEW_ELEMENTS else 0.4)


def _descriptor_trees(training: TrainingSet) -> Fitted:
    columns = training.tree_columns()
    return _forest(training, columns, float(np.clip(20 / len(columns), 0.1 if training.n_classes else 0.25, 1)))


def _forest(training: TrainingSet, columns: Ints, share: float) -> Fitted:
    """Extra trees that try the given share of the columns at each split.

    The conditions are repeated until they are about an eighth of the columns. One among hundreds is so seldom tried
    that a tree would answer with the same alloy's value under another condition.
    """
    if len(conditions := training.columns(CONDITION)):
        columns = np.concatenate([columns, np.tile(conditions, len(columns) // (8 * len(conditions)))])

    def forest(lesson: Lesson, trial: bool) -> Trees:
        n_trees = round(training.by_size(_TRIAL_TREES if trial else _TREES))
        return extra_trees(lesson, n_trees, share, 1 + len(training.target) // 12_000)

    return _tree_member(training, columns, forest)


def _boosting(training: TrainingSet) -> Fitted:
    """More rows get larger trees. Many classes, each with its own trees, get fewer rounds."""
    columns = training.tree_columns()
    n_rows, n_columns = len(training.target), len(columns)
    rounds, rate = training.by_size(_ROUNDS), training.by_size(_RATES)
    if (training.n_classes or 0) > 2:
        rounds, rate = rounds * max(0.2, 2 / (training.n_classes or 0)), 0.1
    rules = Rules(
        n_tried=math.ceil(n_columns * np.clip(10 / n_columns, 0.15, 1)),
        least_rows=int(np.clip(n_rows // 10, 1, 5)),
        n_bins=63 if n_columns > 20 else 255,
        most_leaves=int(np.clip(n_rows // 110, 8, 48)),
        ridge=float(training.n_classes is not None),
    )

    def booster(lesson: Lesson, trial: bool) -> Trees:
        speed = _TRIAL_SPEED if trial else 1
        return boosted(lesson, round(rounds / speed), rate * speed, rules)

    return _tree_member(training, columns, booster, rules.n_bins)


def _tree_member(
    training: TrainingSet, columns: Ints, learn: Callable[[Lesson, bool], Trees], n_bins: int = 0
) -> Fitted:
    """The folds are predicted by a quicker trial version of the learner."""
    signs = np.zeros(len(columns), int) if training.signs is None else training.signs[columns]
    data = training.matrix[:, columns], training.target, training.weights
    lesson = Lesson(*data, training.n_classes, signs, training.seed)
    lesson = lesson.binned(n_bins) if n_bins else lesson
    return TreeMember(columns, learn(lesson, False)), [
        TreeMember(columns, learn(lesson.without(fold), True)).predict(training.matrix[fold]) for fold in training.folds
    ]


def _additive_process(training: TrainingSet) -> Fitted:
    """One term on the roots of the fractions and one on the familiar descriptors."""
    return _process(training, [[FRACTION], [FAMILIAR, OWN]], rooted=True)


def _joint_process(training: TrainingSet) -> Fitted:
    """One term on all that is smooth, with no roots. In a new system it errs differently from the additive one."""
    kinds = [FRACTION, FAMILIAR, OWN, *[MOMENT] * (not training.few_elements)]
    return _process(replace(training, zero=None), [kinds], rooted=False)


def _process(training: TrainingSet, terms: list[list[int]], rooted: bool) -> Fitted:
    """Each term of the covariance has the columns of the given kinds, and the conditions."""
    design, columns = training.design, training.columns(CONDITION, *(kind for term in terms for kind in term))
    terms = [term for term in terms if len(training.columns(*term))] or [[]]
    kinds = design.kinds[columns]
    kinds[kinds == MOMENT] = FAMILIAR
    origins = np.where(rooted & (kinds == FRACTION), -design.centres[columns] / design.spreads[columns], np.nan)
    points = _rooted(training.matrix[:, columns], origins)
    # Fractions keep their common unit, so that a rare element does not count for as much as a main one.
    factors = np.where(kinds == FRACTION, design.spreads[columns] ** (0.5 if rooted else 1), 1.0)
    variances = np.bincount(kinds, (points * factors).var(axis=0))
    factors *= 1.2 / np.sqrt(np.where(variances > 1e-20, variances, 1)[kinds])
    families = np.array(
        [np.where(np.isin(kinds, [*term, CONDITION]), kinds + OTHER * t, -1) for t, term in enumerate(terms)]
    )
    families[families >= 0] = np.unique(families[families >= 0], return_inverse=True)[1]
    outputs = (
        training.outputs() if training.zero is None else np.sqrt(np.maximum(training.outputs() - training.zero, 0))
    )
    process, held_out = fit_process(
        points * factors, outputs, training.weights, families, training.folds, training.seed
    )
    member = ProcessMember(columns, origins, factors, training.zero, process)
    return member, [_from_process(part, training.zero) for part in held_out]


def _rooted(points: Floats, origins: Floats) -> Floats:
    fractions = np.isfinite(origins)
    points[:, fractions] = np.sqrt(np.maximum(points[:, fractions] - origins[fractions], 0))
    return points


def _from_process(outputs: Floats, zero: float | None) -> Floats:
    """Values, or probabilities from the regression on each class's 0/1 column."""
    if outputs.shape[1] > 1:
        outputs = np.maximum(outputs, 0)
        return outputs / outputs.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
    return outputs if zero is None else np.maximum(outputs, 0) ** 2 + zero
