"""From rows as they were read to the numbers that every model is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.expressions.variables import Variable, variable_of, with_distinct_names
from matlens.features.blocks.feature_set import FeatureSet, FeatureValues
from matlens.features.blocks.settings import FeatureSettings, as_list
from matlens.features.clusters.features import ClusterFeatures
from matlens.features.columns import Column, plan_columns
from matlens.features.family import Families, Offer
from matlens.features.library import Library
from matlens.features.naming import Naming
from matlens.features.rows import Rows
from matlens.features.vocabulary import Vocabulary, values_of
from matlens.materials.blocks import Blocks
from matlens.materials.elements import SYMBOLS
from matlens.materials.properties import Property, shipped_properties
from matlens.materials.structure.arrangement import arrangement_of
from matlens.materials.structure.crystals import Crystals
from matlens.materials.structure.lattice_names import NO_STRUCTURE
from matlens.readers.dataset import Dataset, Records, inputs_of
from matlens.readers.schema import Schema
from matlens.targets import Classes, Target, Values

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 8192


class Featuriser:
    """Features of the materials, then the conditions or a plain table's columns. It never sees a target.

    The keywords are those of :class:`~matlens.BlockFeatures`, but ``site`` is "auto" by default.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = FeatureSettings(**settings)

    def with_descriptors(self, descriptors: Sequence[str] | str) -> "Featuriser":
        """The same with further descriptors after its own."""
        own = [*as_list(self.settings.descriptors), *as_list(descriptors)]
        return Featuriser(**vars(self.settings) | {"descriptors": own or None})

    def fit(self, records: Records) -> "Features":
        """Choose the features, from the elements and lattices present and the columns' units and categories."""
        blocks, families, library, notes = None, Families(), Library(), list[str]()
        schema = records.schema if isinstance(records, Dataset) else Schema()
        own: dict[str, Property] = {}
        if records.materials is not None:
            from matlens.features.property_tables import read_properties

            own = read_properties(as_list(self.settings.tables), notes)
            n_before = len(notes)
            from matlens.features.blocks.choice import choose_features
            from matlens.features.geometry.variety import for_blocks

            blocks = choose_features(*for_blocks(records.materials, self.settings, own), own, notes)
            on_blocks = slice(n_before, len(notes))
            library = Library({**shipped_properties(), **own, **blocks.properties})
            unmeasured = Records(records.rows, records.materials, records.inputs, records.tasks)
            families = Families.choose(Offer(unmeasured, schema, self.settings, blocks, library, notes))
            if any(family.stands_alone for family in families):
                blocks, notes[on_blocks] = FeatureSet((), {}, blocks.rule, accepts_compositions=False), []
        elif given := [name for name in self.settings.given() if name != "descriptors"]:
            raise InputError(
                f"The table has no column of formulas or structures, so {', '.join(given)} would have no effect. "
                "Name the column with --formula or --structure, or leave these options out."
            )
        columns = plan_columns(records.inputs)
        notes += [f"{c.header} is converted to {c.unit} in formulas." for c in columns if c.is_converted]
        variables = [*(blocks.variables if blocks else ()), *families.variables]
        taken = {variable.name for variable in variables}
        quantities = tuple(name for name in dict.fromkeys(as_list(self.settings.quantities)) if name not in taken)
        variables += [library[name].variable for name in quantities]
        n_materials = len(variables)
        variables = list(with_distinct_names([*variables, *(v for column in columns for v in column.variables())]))
        asked = [
            v.name
            for v in variables
            if v.from_blocks and (v.source in own or v.name in as_list(self.settings.quantities))
        ]
        vocabulary, descriptors = self._vocabulary(records, schema, library, asked), list[Variable]()
        if leading := tuple(name for family in families for name in family.leading):
            vocabulary = replace(vocabulary, leading=leading, computed=(), is_open=False, solvent="")
        for text in as_list(self.settings.descriptors):
            descriptors.append(
                Naming([*variables, *descriptors], vocabulary, library if blocks else None).descriptor(text)
            )
        variables[n_materials:n_materials] = descriptors
        return Features(tuple(variables), columns, blocks, quantities, library, tuple(notes), vocabulary, families)

    def _vocabulary(self, records: Records, schema: Schema, library: Library, asked: list[str]) -> Vocabulary:
        if not records.materials:
            return Vocabulary()
        basis = (schema.elements.basis if schema.elements else schema.basis) or "at"
        is_open = not {"properties", "statistics", "differences"} & {*self.settings.given()}
        return Vocabulary.of(records.materials, library, basis, asked, is_open)


@dataclass(frozen=True, eq=False)
class Features:
    """The features that were chosen, with all that is needed to compute them again.

    Attributes:
        variables: What each column of the values is: block features, those of the families, further quantities, the
            user's descriptors, and then the table's columns.
        columns: How each column of the table is encoded.
        blocks: The block features; None for a plain table.
        quantities: The names of the further quantities from the library.
        library: Every quantity of a composition. It holds the shipped tables too, which a later release may change.
        notes: What a user should know of the choices made, a sentence each.
        vocabulary: What a formula may use beside the features.
        families: The features of the materials that are not moments of blocks.
    """

    variables: tuple[Variable, ...]
    columns: tuple[Column, ...]
    blocks: FeatureSet | None = None
    quantities: tuple[str, ...] = ()
    library: Library = Library()  # noqa: RUF009
    notes: tuple[str, ...] = ()
    vocabulary: Vocabulary = Vocabulary()  # noqa: RUF009
    families: Families = Families()  # noqa: RUF009

    def __post_init__(self) -> None:
        n_own = sum(len(column.variables()) for column in self.columns) + len(self.quantities)
        n_own += sum(bool(variable.definition) for variable in self.variables) + len(self.families.variables)
        if len(self.variables) != n_own + len(self.blocks.features if self.blocks else ()):
            raise ValueError("the variables do not match the features")

    @property
    def accepts_compositions(self) -> bool:
        """Whether a bare composition is enough: not for a plain table, nor if the arrangement is needed."""
        mixes = all(family.accepts_compositions for family in self.families)
        return self.blocks is not None and self.blocks.accepts_compositions and mixes

    @property
    def from_structures(self) -> bool:
        """Whether they were chosen for crystal structures, and not for compositions."""
        return self.blocks is not None and (self.blocks.rule is not None or not self.accepts_compositions)

    def transform(self, records: Records) -> Rows:
        """The rows as numbers. One that cannot be described has NaN, and its reason in ``problems``."""
        materials, more = records.materials, dict[str, Any](numbers=records.rows)
        if self.blocks is None or materials is None:
            return self._rows([], None, records, **more)
        fractions, rule = materials.fractions(), self.blocks.rule
        rule = rule if self.blocks.features else None
        if rule and materials and all(material.structure is not None for material in materials):
            more |= _bond_shares(Crystals([arrangement_of(material, rule) for material in materials]).pairs())
        if rule:
            names = [NO_STRUCTURE if own.structure is None else arrangement_of(own, rule).lattice for own in materials]
            more["lattices"] = np.array(names, str)
        if isinstance(clusters := self.families.get("clusters"), ClusterFeatures):
            more |= clusters.for_rows(materials)
        parts = [self.blocks.of_materials(materials), *(family.of_records(records) for family in self.families)]
        return self._rows(parts, fractions, records, **more)

    def table(self, records: Records) -> tuple["pd.DataFrame", dict[int, str]]:
        """The values alone, and by position why some are NaN. That takes a quarter of the memory of ``Rows``."""
        values, problems = np.empty((len(records), len(self.variables))), dict[int, str]()
        for first in range(0, len(records), _ROWS_AT_ONCE):
            rows = self.transform(records.take(part := slice(first, first + _ROWS_AT_ONCE)))
            values[part] = rows.values
            reasons = enumerate(() if rows.problems is None else rows.problems, first)
            problems |= {position: why for position, why in reasons if why}
        return Rows(values, self.variables).frame(), problems

    def transform_fractions(
        self, fractions: Floats, columns: "pd.DataFrame", tasks: NDArray[Any] | None = None
    ) -> Rows:
        """The same for compositions given as atomic fractions, shape (rows, 103) by Z - 1."""
        if self.blocks is None:
            raise InputError("The model was fitted on a table of plain numbers, so it cannot take compositions.")
        parts = [self.blocks.of_fractions(fractions), *(family.of_fractions(fractions) for family in self.families)]
        return self._rows(parts, fractions, Records(np.arange(len(fractions)) + 1, None, inputs_of(columns), tasks))

    def measured(self, dataset: Dataset) -> Rows:
        """The rows as numbers, with what was measured."""
        if dataset.target is None:
            raise InputError("The data were read without a target. Name the column to predict as the target.")
        rows, names = self.transform(dataset), dataset.target_names
        negative = tuple(name for name, column in rows.by_name.items() if (column < 0).any())
        rows = replace(rows, vocabulary=replace(self.vocabulary, negative=negative))
        variables = {task: variable_of(task if task in names else names[0]) for task in rows.task_masks}
        target: Target = Values(variables)
        observed = dataset.target
        if dataset.task == "classification":
            labels, observed = np.unique(observed.astype(str), return_inverse=True)
            target = Classes(tuple(labels.tolist()), variables)
        rows = replace(rows, censored=dataset.censored, batches=dataset.batches, batches_named=dataset.batches_named)
        return rows.measured(
            target, observed if target.labels else observed.astype(float), dataset.weights, dataset.groups
        )

    def _rows(self, parts: list[Any], fractions: Floats | None, records: Records, **more: Any) -> Rows:
        if fractions is not None and self.quantities:
            parts.append(self._further(fractions))
        parts += [column.encode(records.inputs[column.header]) for column in self.columns]
        filled = [np.empty((len(records), 0)), *(part for part, _ in parts)]
        is_alone = self.blocks is not None and filled[1].shape[1] == sum(part.shape[1] for part in filled)
        values = filled[1] if is_alone else np.hstack(filled)
        if any(variable.definition for variable in self.variables):
            values, reasons = self._with_descriptors(values, fractions)
            parts.append((values, reasons))
        more |= {"conversions": self.conversions, "vocabulary": self.vocabulary}
        rows = Rows(
            values,
            self.variables,
            fractions,
            self.library,
            tasks=records.tasks,
            from_structures=self.from_structures,
            **more,
        )
        if reasons := {row: reason for _, found in reversed(parts) for row, reason in found.items()}:
            return replace(rows, problems=np.array([reasons.get(row, "") for row in range(len(rows))], object))
        return rows

    @property
    def conversions(self) -> dict[str, tuple[float, float]]:
        columns = [column for column in self.columns for _ in column.variables()]
        own = zip(reversed(self.variables), reversed(columns), strict=False)
        return {variable.name: (column.factor, column.offset) for variable, column in own if column.is_converted}

    def _with_descriptors(self, values: Floats, fractions: Floats | None) -> FeatureValues:
        given = dict(zip((own.name for own in self.variables if not own.definition), values.T, strict=True))
        found = values_of(self.variables, given, fractions, self.library)
        reasons = {
            row: f"{own.name} has no value here: it is {own.description}."
            for own in self.variables
            for row in np.flatnonzero(~np.isfinite(found[own.name]) & bool(own.definition)).tolist()
        }
        values = np.column_stack(list(found.values()))
        return FeatureValues(np.where(np.isfinite(values), values, np.nan), reasons)

    def _further(self, fractions: Floats) -> FeatureValues:
        known = self.library.of(fractions)
        values = np.column_stack([known[name] for name in self.quantities])
        gaps = np.argwhere(~np.isfinite(values)).tolist()
        reasons = {row: f"{self.quantities[column]} has no value for this composition." for row, column in gaps}
        return FeatureValues(np.where(np.isfinite(values), values, np.nan), reasons)


def _bond_shares(bonds: Blocks) -> dict[str, Any]:
    """The ``bonds`` and ``pairs`` of :class:`Rows`. A structure with unclear neighbours has a row of NaN."""
    keys, kinds = np.unique(bonds.keys, return_inverse=True)
    named = [tuple(sorted(SYMBOLS[element] for element in divmod(key, len(SYMBOLS)))) for key in keys.tolist()]
    places = {pair: place for place, pair in enumerate(sorted(set(named)))}
    if not places:
        return {}
    sizes = np.diff(bonds.starts)
    shares = np.zeros((len(sizes), len(places)))
    columns = np.array([places[pair] for pair in named])[kinds]
    np.add.at(shares, (np.repeat(np.arange(len(sizes)), sizes), columns), bonds.weights)
    shares[sizes == 0] = np.nan
    return {"bonds": shares / shares.sum(axis=1, keepdims=True), "pairs": tuple(places)}
