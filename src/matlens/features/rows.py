"""Rows as numbers: the one form in which models, validation and jobs hold data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Floats, Ints
from matlens.expressions.variables import Variable
from matlens.features.clusters.space import ClusterSpace
from matlens.features.library import Library
from matlens.features.naming import Naming
from matlens.features.vocabulary import Vocabulary, values_of
from matlens.folds import equal_rows, joined_groups
from matlens.materials.structure.lattice_names import NO_STRUCTURE
from matlens.targets import Target, Values

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Rows:
    """Every array has one entry per measurement. No feature depends on the target, so one copy serves all folds.

    Attributes:
        values: The primary features, shape (rows, variables): those of the material first, then the conditions or
            a plain table's columns, with temperatures in kelvin and categories as 0/1 indicators.
        variables: What each column of ``values`` is.
        fractions: Atomic fractions, shape (rows, 103) by atomic number; None for a plain table.
        library: Every further quantity of a material, by the property tables in force.
        numbers: The data row that each measurement came from; a row with several targets gives several.
        tasks: Each row's task in a multi-task fit.
        from_structures: Whether the block statistics come from crystal structures.
        problems: Why a row has NaN among its values, in a sentence; "" for a complete row. None if all are.
        bonds: For structures, each row's share of nearest-neighbour bonds by pair of elements, shape
            (rows, pairs). None for compositions, and where the nearest neighbours are unclear.
        pairs: The two symbols, in alphabetical order, of each column of ``bonds``.
        lattices: For structures, the name of each one's lattice; "" where none is recognised.
        clusters: The cluster functions of the structures' common lattice, if they have one.
        correlations: Their means, shape (rows, functions); those of a random alloy for a row that is not on it.
        on_lattice: Which rows are structures on that lattice.
        conversions: By variable name, the factor and offset that took a column's typed numbers to its values.
        target: What was measured. This and the rest are set by :meth:`measured`, and rows to predict lack them.
        observed: Floats, or class codes.
        weights: Sample weights, which count in fitting and in scoring alike.
        censored: 1 where the true value is at or above the observed one, -1 where at or below, and else 0.
        compositions: A label that rows of one composition share; in a plain table, rows with equal inputs.
        systems: A label that rows with the same set of elements share; in a plain table, as ``compositions``.
        batches: A label that the repeats of one specimen or batch share. A batch joins the compositions, the
            systems and the arrangements that it spans.
        batches_named: Whether the user named the batches, which then stay whole even in a random split.
        has_references_apart: Whether the target is counted from cells on another lattice, which are not among the rows.
        vocabulary: What a formula may use beside the features.
        signs: By name, the inputs with which a model must never fall (1) or never rise (-1).
    """

    values: Floats
    variables: tuple[Variable, ...]
    fractions: Floats | None = None
    library: Library = field(default_factory=Library)
    numbers: Ints = field(default_factory=lambda: np.zeros(0, int))
    tasks: NDArray[Any] | None = None
    from_structures: bool = False
    problems: NDArray[Any] | None = None
    bonds: Floats | None = None
    pairs: tuple[tuple[str, str], ...] = ()
    lattices: NDArray[np.str_] | None = None
    clusters: ClusterSpace | None = None
    correlations: Floats | None = None
    on_lattice: Bools | None = None
    conversions: dict[str, tuple[float, float]] = field(default_factory=dict)
    target: Target = field(default_factory=Values)
    observed: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    weights: Floats | None = None
    censored: Ints | None = None
    compositions: Ints = field(default_factory=lambda: np.zeros(0, int))
    systems: Ints = field(default_factory=lambda: np.zeros(0, int))
    batches: Ints | None = None
    batches_named: bool = False
    has_references_apart: bool = False
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    signs: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def measured(
        self, target: Target, observed: NDArray[Any], weights: Floats | None = None, groups: Ints | None = None
    ) -> "Rows":
        """The rows with their measurements. ``groups`` says which are one material, if the features cannot."""
        from matlens.materials.composition.grouping import alloy_labels

        if groups is not None or self.fractions is None:
            compositions = systems = equal_rows(self.values) if groups is None else groups
        else:  # a typed composition may be rounded, and counted atoms never are
            compositions = equal_rows(self.fractions.round(9)) if self.from_structures else alloy_labels(self.fractions)
            systems = equal_rows(self.fractions[:, self.fractions.any(axis=0)] > 0)
        if self.batches is not None and compositions.any():
            compositions, systems = joined_groups(compositions, self.batches), joined_groups(systems, self.batches)
        elif self.batches is not None:  # of one composition throughout, only the batches can be new
            compositions = self.arrangements if self.from_structures else self.batches
        return replace(
            self, target=target, observed=observed, weights=weights, compositions=compositions, systems=systems
        )

    def take(self, chosen: NDArray[Any] | slice) -> "Rows":
        """The given rows, by position or mask."""
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool and chosen.all():
            return self
        arrays = {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        taken: dict[str, Any] = {name: part[chosen] for name, part in arrays.items() if len(part) == len(self)}
        return replace(self, **taken)

    @property
    def columns(self) -> Floats:
        """The conditions, or a plain table's columns: the values that do not describe the material."""
        return self.values[:, [variable.is_column for variable in self.variables]]

    @property
    def by_name(self) -> dict[str, Floats]:
        """The values by variable name, as formulas take them."""
        return {variable.name: column for variable, column in zip(self.variables, self.values.T, strict=True)}

    def values_of(self, variables: Sequence[Variable]) -> dict[str, Floats]:
        """The values by name of features, and of any other variables that have a definition."""
        return values_of(variables, self.by_name, self.fractions, self.library)

    @property
    def has_mixed_blocks(self) -> bool:
        """Whether the block statistics are those of compositions, as they also are beside a varied set's geometry."""
        is_varied = self.lattices is None and any(variable.from_geometry for variable in self.variables)
        return self.fractions is not None and (is_varied or not self.from_structures)

    @property
    def naming(self) -> Naming:
        return Naming(self.variables, self.vocabulary, None if self.fractions is None else self.library)

    @property
    def off_lattice(self) -> Bools:
        """Which rows are structures that do not fit the data's common lattice."""
        if self.on_lattice is None or self.lattices is None:
            return np.zeros(len(self), bool)
        return np.asarray(~self.on_lattice & (self.lattices != NO_STRUCTURE))

    @property
    def arrangements(self) -> Ints:
        """A label that structures share if no feature tells them apart, as for rattled or reordered copies."""
        blocks = self.values[:, [variable.from_blocks for variable in self.variables]]
        labels = near_equal_rows(blocks)
        if self.batches is None:
            return labels
        joined = joined_groups(labels, self.batches)  # a few common arrangements may chain all batches together
        is_chain = np.bincount(joined).max() > 0.6 * len(self)
        return joined if not is_chain else np.unique(self.batches, return_inverse=True)[1]

    @property
    def task_masks(self) -> dict[str, Bools]:
        """The rows of each task. Data with one task have it under the name ""."""
        if self.tasks is None:
            return {"": np.ones(len(self), bool)}
        return {str(task): self.tasks == task for task in dict.fromkeys(self.tasks)}

    @property
    def task_labels(self) -> NDArray[np.str_]:
        return np.full(len(self), "") if self.tasks is None else np.asarray(self.tasks, dtype=str)

    @property
    def task_codes(self) -> Ints:
        """Each row's task, numbered from 0 in alphabetical order."""
        return np.unique(self.task_labels, return_inverse=True)[1]

    @property
    def all_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def sides(self) -> Ints:
        return np.zeros(len(self), int) if self.censored is None else self.censored

    def nearest_to(self, outputs: Floats) -> NDArray[Any]:
        """The observations to score some outputs against. A bound that is kept counts as met exactly."""
        if self.censored is None:
            return self.observed
        return np.where(self.censored * (outputs - self.observed) > 0, outputs, self.observed)

    def misses(self, outputs: Floats) -> tuple[Floats, Floats]:
        """How far off each output is; and the same in units of how far its task's mean is, so that tasks compare."""
        sizes, relative, observed = np.empty(len(self)), np.empty(len(self)), self.nearest_to(outputs)
        for task, own in self.task_masks.items():
            scale = self.target.scale_of(task)
            sizes[own] = self.target.misses(observed[own], outputs[own], task)
            values = scale.forward(self.observed[own]) if scale.kind == "log" else self.observed[own]
            relative[own] = sizes[own] / self.target.spread(values)
        return sizes, relative

    @property
    def spreads(self) -> Floats:
        """The standard deviation of each row's task, the unit in which errors of different tasks compare."""
        spreads = np.ones(len(self))
        for rows in self.task_masks.values():
            spreads[rows] = self.target.spread(self.observed[rows])
        return spreads

    @property
    def error_units(self) -> Floats:
        """What each row's error is divided by in a score over all rows."""
        return self.spreads if self.target.per_spread and len(self.task_masks) > 1 else np.ones(len(self))

    def frame(self) -> "pd.DataFrame":
        """The values as a data frame that carries its variables."""
        import pandas as pd

        frame = pd.DataFrame(self.values, columns=[variable.header for variable in self.variables], copy=False)
        frame.attrs["variables"] = {variable.header: variable for variable in self.variables}
        return frame


def near_equal_rows(matrix: Floats) -> Ints:
    """Numbers from 0 that rows share if they differ only by rounding."""
    sizes = 1e-7 * np.abs(matrix).max(axis=0) + 1e-12
    steps = np.floor(matrix / sizes + 0.4871)  # no round value is on an edge
    return np.unique(steps, axis=0, return_inverse=True)[1]
