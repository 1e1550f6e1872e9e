"""The most accurate model: extra trees, gradient boosting and a Gaussian process, weighted on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints
from matlens.features.rows import Rows
from matlens.folds import deal_folds, numbered
from matlens.materials.elements import SYMBOLS
from matlens.models.ensemble.design import Design, table_names
from matlens.models.ensemble.members import Fitted, Member, ProcessMember, TrainingSet, learners
from matlens.models.model import Model
from matlens.models.sharing import shared
from matlens.runtime import current

_FOLDS = 5
_FEWEST_TO_WEIGH = 20
_ENOUGH_HELD_OUT = 800
# A target has a floor, as the band gap has in metals, if this share and this many of the rows sit at its least value.
_FLOOR_SHARE, _FLOOR_ROWS = 0.2, 20
# The chances of being above the floor at which a prediction leaves it, and reaches its full height.
_RAMP = (0.25, 0.75)


@dataclass(frozen=True, eq=False)
class EnsembleModel(Model):
    """For regression and classification, on compositions, structures and plain tables.

    Equal rows are merged and all are sorted first, so the fit does not depend on their order, and a weight of 2
    is a repeated row. A target with a floor is learned in two parts: whether a row is above it, and how far.
    """

    design: Design
    blend: "_Blend"
    floor: float
    above_floor: "_Blend | None"

    keeps_signs = True
    imports = ("scipy.linalg", "scipy.optimize")

    def __post_init__(self) -> None:
        members = (member for blend in (self.blend, self.above_floor) if blend for member in blend.members.values())
        if not all(np.isin(member.columns, np.arange(len(self.design.kinds))).all() for member in members):
            raise ValueError("a member of the ensemble has a column out of range")

    @classmethod
    def fit(cls, rows: Rows, seed: int) -> Self:
        key = cls, seed, rows.values, rows.fractions, rows.observed, rows.weights, rows.signs
        return shared(key, lambda: cls._learned(_merged(rows), seed))

    @classmethod
    def _learned(cls, rows: Rows, seed: int) -> Self:
        design, matrix = Design.of(rows)
        floor = float(rows.observed.min())

        def blend(own: Any, observed: NDArray[Any], n_classes: int | None) -> _Blend:
            by_system = rows.fractions is not None and _are_many(rows.systems[own])
            folds = _inner_folds((rows.systems if by_system else rows.compositions)[own], observed[own], seed)
            data = matrix[own], observed[own], rows.all_weights[own] / rows.all_weights[own].mean()
            return _Blend.of(
                TrainingSet(design, *data, n_classes, None, folds, by_system, seed, design.signs(rows, matrix))
            )

        above = rows.observed > floor
        if rows.target.labels or (~above).mean() < _FLOOR_SHARE or min(above.sum(), (~above).sum()) < _FLOOR_ROWS:
            return cls(design, blend(slice(None), rows.observed, rows.target.n_classes), floor, None)
        return cls(design, blend(above, rows.observed, None), floor, blend(slice(None), above.astype(int), 2))

    def outputs(self, rows: Rows) -> Floats:
        matrix = self.design.matrix(rows)
        outputs = self.blend.predict(matrix)
        if self.above_floor is None:
            return outputs
        height = np.interp(self.above_floor.predict(matrix)[:, 1], _RAMP, (0, 1))
        return np.asarray(self.floor + height * np.maximum(outputs[:, 0] - self.floor, 0))

    def doubt(self, rows: Rows) -> Floats:
        """The logarithm of the Gaussian process's posterior deviation, whose length scales know what matters."""
        if not isinstance(member := self.blend.members.get("Gaussian process"), ProcessMember):
            return super().doubt(rows)
        return np.log(member.process.unexplained(member.points(self.design.matrix(rows)))) / 2

    @classmethod
    def notes(cls, rows: Rows) -> list[str]:
        """A sentence on the element data that are filled in for these rows, if there are any."""
        if rows.fractions is None or (rows.from_structures and rows.vocabulary.leading):
            return []
        *atoms, pairs = (np.isnan(rows.library.in_shipped_units.tables[name].values) for name in table_names())
        present, parts = rows.fractions > 0, []
        if lacking := [SYMBOLS[z] for z in np.flatnonzero(np.any(atoms, axis=0) & present.any(axis=0))]:
            parts.append(f"the median over the elements for unknown properties of {', '.join(lacking)}")
        if n_pairs := (pairs & (present.T.astype(float) @ present > 0)).sum() // 2:
            parts.append(f"zero for the unknown enthalpy of {n_pairs} of the pairs of elements")
        return [f"The ensemble uses {', and '.join(parts)}."] if parts else []


@dataclass(frozen=True, eq=False)
class _Blend:
    """``centre + spread * (the members' weighted mean)``. With nothing to learn there are no members."""

    members: dict[str, Member]
    shares: dict[str, float]
    centre: Floats
    spread: float

    @classmethod
    def of(cls, training: TrainingSet) -> "_Blend":
        centre, spread = np.average(training.outputs(), axis=0, weights=training.weights), 1.0
        if not training.matrix.size or np.ptp(training.target) == 0:
            return cls({}, {}, centre, spread)
        if training.n_classes is None:
            spread = float(training.target.std())
            zero = float(-centre[0] / spread) if training.target.min() >= 0 else None
            training = replace(training, target=(training.target - centre[0]) / spread, zero=zero)
        else:
            centre = np.zeros_like(centre)
        chosen = learners(training)
        members, held_out = zip(*current().map(_learn, training, list(chosen.values())), strict=True)
        shares = _shares(training, held_out).tolist()
        return cls(dict(zip(chosen, members, strict=True)), dict(zip(chosen, shares, strict=True)), centre, spread)

    def predict(self, matrix: Floats) -> Floats:
        outputs = np.tile(self.centre, (len(matrix), 1))
        for name, member in self.members.items():
            outputs += self.spread * self.shares[name] * member.predict(matrix)
        return outputs


def _learn(training: TrainingSet, learner: Callable[[TrainingSet], Fitted]) -> Fitted:
    return learner(training)


def _merged(rows: Rows) -> Rows:
    """One of each set of equal rows that has any weight, in sorted order, with the set's total weight."""
    rows = rows.take(rows.all_weights > 0)
    fractions = np.zeros((len(rows), 0)) if rows.fractions is None else rows.fractions
    table = np.column_stack([fractions[:, fractions.any(axis=0)], rows.values, rows.observed])
    _, first, which = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return replace(rows.take(first), weights=np.bincount(which, rows.all_weights).astype(float))


def _are_many(groups: Ints) -> bool:
    """Whether the groups can be dealt into even folds."""
    sizes = np.unique(groups, return_counts=True)[1]
    return bool(len(sizes) >= _FEWEST_TO_WEIGH and sizes.max() <= len(groups) / 4)


def _inner_folds(labels: Ints, target: NDArray[Any], seed: int) -> list[Ints]:
    """Folds of whole groups on which to weigh the members; a large table needs only one or two."""
    if len(target) < _FEWEST_TO_WEIGH:
        return []
    groups = numbered(labels)
    if groups.max() < _FOLDS:
        groups = np.arange(len(target))
    fold_of = deal_folds(groups, _FOLDS, np.random.default_rng(seed))
    folds: list[Ints] = [np.flatnonzero(fold_of == fold) for fold in range(_FOLDS)]
    folds = [fold for fold in folds if np.ptp(np.delete(target, fold)) > 0]
    return folds[: 1 + np.searchsorted(np.cumsum([len(fold) for fold in folds]), _ENOUGH_HELD_OUT)]


def _shares(training: TrainingSet, held_out: tuple[list[Floats], ...]) -> Floats:
    """Weights in inverse proportion to the square of each member's held-out squared error.

    Similar members stay near equal, and a far better one takes nearly all. Least-squares weights do worse: they
    follow the noise, and the optimism of the Gaussian processes, whose length scales have seen the folds.
    """
    if not training.folds:
        return np.full(len(held_out), 1 / len(held_out))
    rows = np.concatenate(training.folds)
    observed, weights = training.outputs()[rows], training.weights[rows]
    errors = np.array([weights @ ((np.concatenate(member) - observed) ** 2).sum(axis=1) for member in held_out])
    merits: Floats = (errors + 1e-12) ** -2
    return merits / float(merits.sum())
