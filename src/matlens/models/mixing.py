"""The materials whose mixing or formation energy is zero by its definition, whatever a model makes of them."""

import re
from dataclasses import dataclass, replace

import numpy as np

from matlens.arrays import Bools, Floats
from matlens.features.rows import Rows
from matlens.materials.elements import SYMBOLS
from matlens.models.model import Model, fractions_in

_RELATIVE = re.compile(r"mix|excess|formation|(?<![a-z])e?_?form(?![a-z])", re.IGNORECASE)
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class ZeroEnds:
    """One task's pure ends. Each row of an array begins with the atomic fractions.

    Attributes:
        measured: The cells that were measured as zero, with their features and correlations.
        of_lattice: The ends of the common lattice that the cluster expansion holds to zero, with their correlations.
    """

    measured: Floats
    of_lattice: Floats

    @classmethod
    def of(
        cls, rows: Rows, task: str, references: Floats, apart: Rows | None, expansion: Model | None
    ) -> "ZeroEnds | None":
        """None unless the target is counted from some pure ends, by its name or by the ``references`` subtracted.

        Args:
            apart: The cells of any references that are not among the rows.
            expansion: The cluster expansion of the rows, if it was fitted.
        """
        if not _is_relative(rows, task, references):
            return None
        from matlens.models.clusters.ends import SAME

        marks, is_zero = _marks(rows), zero_by_definition(rows, task, references)
        measured = np.unique(marks[is_zero], axis=0)
        is_far = np.abs(rows.observed) > SAME * np.ptp(rows.observed)
        measured = measured[~_among(measured, marks[is_far & _among(marks, measured)])]
        return cls(np.vstack([measured, _marks(apart)]) if apart else measured, _of_lattice(rows, expansion))

    def among(self, rows: Rows) -> Bools:
        """Which of the rows are these ends."""
        assert rows.fractions is not None
        found = _among(_marks(rows), self.measured)
        if rows.correlations is not None:
            found |= _among(np.hstack([rows.fractions, rows.correlations]), self.of_lattice) & ~rows.off_lattice
        return found


def zero_by_definition(rows: Rows, task: str, references: Floats) -> Bools:
    """Which of one task's rows are pure elements or references, and zero as a mixing or formation energy must be."""
    if not _is_relative(rows, task, references):
        return np.zeros(len(rows), bool)
    from matlens.models.clusters.ends import ZERO

    is_end = (fractions_in(rows).max(axis=1) > 1 - _ROUNDING) | _among(fractions_in(rows), references)
    return np.asarray(is_end & (np.abs(rows.observed) <= ZERO * np.ptp(rows.observed)))


def _is_relative(rows: Rows, task: str, references: Floats) -> bool:
    if not rows.from_structures or rows.fractions is None or rows.target.labels:
        return False
    return bool(len(references) or _RELATIVE.search(rows.target.variables[task].name))


def _of_lattice(rows: Rows, expansion: Model | None) -> Floats:
    if rows.clusters is None or rows.on_lattice is None or rows.correlations is None:
        return np.zeros((0, len(SYMBOLS)))
    from matlens.models.clusters.ends import end_fractions, pure_ends
    from matlens.models.clusters.model import ClusterModel

    ends = pure_ends(rows.clusters)
    marks = np.hstack([end_fractions(rows.clusters.lattice), ends])
    if not isinstance(expansion, ClusterModel):
        if _among(ends, rows.correlations[rows.on_lattice]).all() or rows.on_lattice.sum() < ClusterModel.fewest_rows:
            return marks[:0]
        expansion = ClusterModel.fit(replace(rows, tasks=None), 0)
    return np.asarray(marks[expansion.values_of(ends) == 0])


def _marks(rows: Rows) -> Floats:
    """All that tells one structure from another."""
    assert rows.fractions is not None
    parts = [rows.fractions, rows.values[:, [not own.is_column for own in rows.variables]]]
    return np.column_stack(parts if rows.correlations is None else [*parts, rows.correlations, rows.off_lattice])


def _among(rows: Floats, others: Floats) -> Bools:
    """Which rows equal one of the others but for rounding. The first columns soon rule most of them out."""
    found = np.zeros(len(rows), bool)
    for other in others if len(rows) else ():
        near = np.flatnonzero(np.abs(rows[:, : len(SYMBOLS)] - other[: len(SYMBOLS)]).max(axis=1) < _ROUNDING)
        found[near] |= np.isclose(rows[near], other, _ROUNDING, _ROUNDING).all(axis=1)
    return found
