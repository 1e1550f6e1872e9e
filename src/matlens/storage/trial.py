"""A trial of a loaded model file: whatever would fail on the user's rows fails here first."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from matlens.features.blocks.feature_set import FeatureSet
from matlens.features.blocks.statistic import COORDINATION
from matlens.features.clusters.features import ClusterFeatures
from matlens.features.columns import MAX_CATEGORIES
from matlens.features.featuriser import Features
from matlens.features.rows import Rows
from matlens.materials.composition.grammar import check_basis
from matlens.materials.elements import SYMBOLS
from matlens.materials.material import Material
from matlens.materials.properties import cluster_atoms
from matlens.materials.structure.arrangement import MAX_SHELLS
from matlens.readers.schema import Schema

if TYPE_CHECKING:
    from matlens.storage.predictor import Predictor

_HIGHEST_POWER, _LARGEST_CLUSTER, _LONGEST_EDGE = 100, 50, 1000


def tried(predictor: "Predictor") -> "Predictor":
    """Put made-up rows through the features, the models and the warnings of every task.

    There are several, since one row would broadcast against an array of any length.
    """
    _check_reading(predictor.schema, predictor.features)
    if {
        *(predictor.schema.tasks or [""])
    } != predictor.domains.keys() or predictor.domains.keys() != predictor.target.variables.keys():
        raise ValueError("the tasks to read are not those that were measured")
    if predictor.features.blocks:
        _check_blocks(predictor.features.blocks)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for task in predictor.domains:
            rows = _made_up(predictor, task)
            for name in {predictor.best, *predictor.models}:
                if predictor.model(name).target.labels != predictor.classes:
                    raise ValueError("a model's outputs do not match the classes")
                prediction = predictor.estimate(rows, name)
                if prediction.outputs.shape != (len(rows), *[len(predictor.classes or ())] * bool(predictor.classes)):
                    raise ValueError("a model's outputs have the wrong shape")
                if any(np.shape(column) not in ((), (len(rows),)) for column in prediction.columns().values()):
                    raise ValueError("a model's intervals have the wrong shape")
            predictor.check(rows, None if predictor.classes else prediction.outputs, predictor.best)
            _try_formulas(predictor, rows)
    return predictor


def _check_reading(schema: Schema, features: Features) -> None:
    if (schema.material == "none") != (not features.blocks) or (schema.material == "elements") != bool(schema.elements):
        raise ValueError("the materials to read are not those that the models take")
    if [column.header for column in schema.inputs] != [column.header for column in features.columns]:
        raise ValueError("the columns to read are not those that the models take")
    categories = [own.categories for own in features.columns]
    if [own.categories or () for own in schema.inputs] != categories or any(
        len(own) > MAX_CATEGORIES for own in categories
    ):
        raise ValueError("the categories to read are not those that the models take")
    check_basis(schema.basis)
    if layout := schema.elements:
        check_basis(layout.basis)
        symbols = {*layout.symbols.values(), *filter(None, [layout.balance])}
        if not layout.symbols or not symbols <= {*SYMBOLS} or layout.amounts not in ("percent", "fraction", "ratio"):
            raise ValueError("the element columns are not described")
    if any(abs(power) > _HIGHEST_POWER for own in features.variables for _, power in own.unit.powers):
        raise ValueError("a unit has a power out of range")


def _check_blocks(blocks: FeatureSet) -> None:
    """What only structures, or alloys of many elements, would trip over."""
    for quantity in (feature.quantity for feature in blocks.features):
        table = blocks.properties.get(quantity.source)
        needs_shell = quantity.local or quantity.source == COORDINATION or (table and table.block == "pair")
        if not bool(needs_shell) <= quantity.shell <= MAX_SHELLS or (quantity.source == COORDINATION) > quantity.local:
            raise ValueError("a feature has a shell out of range")
    for table in blocks.properties.values():
        if any(len(cluster_atoms(label)) > _LARGEST_CLUSTER for label in table.clusters):
            raise ValueError("a cluster has too many corners")
    if parent := blocks.rule and blocks.rule.parent:
        numbers = np.append(parent.cell, parent.basis)
        if not (np.all(np.abs(numbers) < _LONGEST_EDGE) and abs(np.linalg.det(parent.cell)) > 1e-3 * len(parent.basis)):
            raise ValueError("the parent lattice has no proper cell")


def _made_up(predictor: "Predictor", task: str) -> Rows:
    features = predictor.features
    values = np.outer([1, 1e9, -1e9], np.ones(len(features.variables)))
    fractions = np.eye(len(values), len(SYMBOLS), k=25) if features.blocks else None
    if features.blocks and fractions is not None:
        features.blocks.of_fractions(fractions)
        known = features.library.of(fractions)
        for name in features.quantities:
            known[name]
    clusters = features.families.get("clusters")
    counted = clusters.for_rows([Material("Fe", {"Fe": 1.0})] * 3) if isinstance(clusters, ClusterFeatures) else {}
    return Rows(
        values,
        features.variables,
        fractions,
        features.library,
        tasks=np.full(len(values), task) if task else None,
        vocabulary=features.vocabulary,
        from_structures=features.from_structures,
        **counted,
    )


def _try_formulas(predictor: "Predictor", rows: Rows) -> None:
    """Other sizes and runners-up can be asked for too, so each must find its variables."""
    if "formula" in predictor.models:
        ranked = predictor.model("formula").whole.discovery.ranked
        for size in range(1, len(ranked) + 1):
            predictor.estimate(rows, n_terms=size).columns()
        used = {variable for size in ranked for tasks in size for own in tasks for variable in own.variables}
        predictor.model("formula").seen(rows).values_of(list(used))
