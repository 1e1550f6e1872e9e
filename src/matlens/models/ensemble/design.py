"""The matrix that the ensemble's members learn from, and the part of it that each sees."""

import re
from dataclasses import dataclass, replace

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.variables import Variable
from matlens.features.library import STATISTICS, Library
from matlens.features.rows import Rows
from matlens.features.vocabulary import COMPUTED
from matlens.materials.properties import shipped_properties
from matlens.models.trends import proxy_signs
from matlens.units import Unit

# What a column is. OWN is a block feature that no descriptor repeats: of a structure, or of a user's property.
# MOMENT is the mean or spread of a less familiar property, which, unlike an extreme, varies smoothly.
CONDITION, FRACTION, FAMILIAR, OWN, MOMENT, OTHER = range(6)

# With up to this many elements, fractions and familiar descriptors say it all, and the rest only crowd them out.
FEW_ELEMENTS = 30
FAMILIAR_NAMES = (
    *("mixing_entropy", "mixing_enthalpy", "sd_pair_enthalpy", "enthalpy_ratio", "VEC", "sd_VEC"),
    *("mean_radius", "size_mismatch", "mean_electronegativity", "sd_electronegativity", "density"),
    *("melting_point", "sd_melting_point", "mean_cohesive_energy", "mean_glawe_number", "sd_glawe_number"),
    *("mean_shear_modulus", "mean_bulk_modulus", "modulus_mismatch", "misfit_strength"),
    "maresca_curtin_strength",
)
# The strength at 0 K is offered for a target of numbers on concentrated alloys, which have no more elements than
# this, unless the temperature varies.
_STRENGTHS, _OF_ALLOYS = ("maresca_curtin_strength",), 30
_LEFT_OUT = ("omega", "capped_omega", "poisson_ratio", "maresca_curtin_", "varvenne_")
_TEMPERATURE = re.compile(r"(?i:temp)|^T(_|$)")
_FARTHEST = 1e4
_CELLS_PER_CHUNK = 2**18


@dataclass(frozen=True, eq=False)
class Design:
    """How inputs become a matrix of standardised columns, as learned from the training rows.

    The raw columns are the inputs' values, the atomic fractions, the descriptors, and each temperature over the
    mean melting point. Those that do not vary, or that only repeat another's order, are left out.

    Attributes:
        library: The property tables in force, with gaps filled; none for a plain table.
        values: Which of the inputs' values are used.
        elements: Which fractions, by Z - 1.
        descriptors: Which descriptors.
        temperatures: Which of the inputs' values are temperatures.
        kinds: What each column is.
        floors: Above zero for a column that spans decades: its logarithm is taken, of no less than this.
        centres: What is subtracted from each column.
        spreads: What it is then divided by.
    """

    library: Library
    values: Ints
    elements: Ints
    descriptors: list[str]
    temperatures: Ints
    kinds: Ints
    floors: Floats
    centres: Floats
    spreads: Floats

    def __post_init__(self) -> None:
        n_columns = len(self.values) + len(self.elements) + len(self.descriptors) + len(self.temperatures)
        if any(part.shape != (n_columns,) for part in (self.kinds, self.floors, self.centres, self.spreads)):
            raise ValueError("the ensemble's columns are not all described")

    @classmethod
    def of(cls, rows: Rows) -> tuple["Design", Floats]:
        """The design of some training rows, and their matrix."""
        design = _everything(rows)
        raw = design._raw(rows)
        least, most = raw.min(axis=0), raw.max(axis=0)
        floors = np.where((design.kinds == CONDITION) & (least > 0) & (most > 1000 * least), least / 1000, 0)
        raw = with_logarithms(raw, floors)
        design = replace(design, floors=floors, centres=raw.mean(axis=0), spreads=raw.std(axis=0))
        varies = np.flatnonzero(design.spreads > 1e-12 * np.abs(raw).max(axis=0))
        matrix = (raw[:, varies] - design.centres[varies]) / design.spreads[varies]
        distinct = _distinct(matrix, design.kinds[varies])
        return design._only(varies[distinct]), matrix[:, distinct]

    def matrix(self, rows: Rows) -> Floats:
        """Shape (rows, columns). A block feature that is unknown for a row counts as the training mean."""
        raw = with_logarithms(self._raw(rows), self.floors)
        raw -= self.centres
        raw /= self.spreads
        raw[np.isnan(raw)] = 0
        return np.clip(raw, -_FARTHEST, _FARTHEST, out=raw)

    def signs(self, rows: Rows, matrix: Floats) -> Ints:
        """For each column, 1 if the target must never fall with it, -1 if never rise, and else 0."""
        signs = [rows.signs.get(own.name, 0) for own in rows.variables]
        computed = [rows.signs.get(COMPUTED + name, 0) for name in self.descriptors]
        ratios = [signs[index] or -rows.signs.get(COMPUTED + "melting_point", 0) for index in self.temperatures]
        own = np.array([*(signs[index] for index in self.values), *[0] * len(self.elements), *computed, *ratios], int)
        return np.where((own == 0) & (self.kinds > FRACTION), proxy_signs(rows, matrix), own)

    def _raw(self, rows: Rows) -> Floats:
        columns = list(rows.values[:, self.values].T)
        if rows.fractions is not None:
            alloys = self.library.of(rows.fractions)
            columns += list(rows.fractions[:, self.elements].T)
            columns += [alloys[name] for name in self.descriptors]
            columns += [rows.values[:, index] / alloys["melting_point"] for index in self.temperatures]
        return np.array(columns, float).reshape(len(columns), len(rows)).T

    def _only(self, columns: Ints) -> "Design":
        kept = np.isin(np.arange(len(self.kinds)), columns)
        values, elements, descriptors, temperatures = np.split(
            kept, np.cumsum([len(self.values), len(self.elements), len(self.descriptors)])
        )
        names = [name for name, keep in zip(self.descriptors, descriptors, strict=True) if keep]
        sources = self.values[values], self.elements[elements], names, self.temperatures[temperatures]
        return Design(
            self.library, *sources, self.kinds[kept], self.floors[kept], self.centres[kept], self.spreads[kept]
        )


def table_names() -> list[str]:
    """The properties whose moments and extremes the ensemble takes. A user's further ones come as block features."""
    return [*(name for name, table in shipped_properties().items() if table.block == "atom"), "pair_enthalpy"]


def _descriptors(library: Library, tables: list[str]) -> list[str]:
    """The parameters of the whole material, the properties' statistics, and then the parameters of its parts."""
    parameters = [name for name in library.parameters if not name.startswith(_LEFT_OUT)]
    of_parts = [name for name in parameters if name.startswith(("anion_", "cation_", "donor_"))]
    statistics = [f"{statistic}_{name}" for name in tables for statistic in STATISTICS]
    return [*(name for name in parameters if name not in of_parts), *statistics, *of_parts]


def _around_a_site(rows: Rows) -> Design:
    """The cell's composition would only drown the few atoms that matter, and the process needs no spreads."""
    kinds = [
        CONDITION if not v.from_blocks or v.definition else OTHER if v.n_operations else OWN for v in rows.variables
    ]
    none, unset = np.zeros(0, int), np.zeros(len(kinds))
    return Design(Library(), np.arange(len(kinds)), none, [], none, np.array(kinds, int), unset, unset, unset)


def _everything(rows: Rows) -> Design:
    if rows.from_structures and rows.vocabulary.leading:
        return _around_a_site(rows)
    tables = [] if rows.fractions is None else table_names()
    library = rows.library.filled(tables)
    elements = np.flatnonzero([] if rows.fractions is None else rows.fractions.any(axis=0))
    descriptors = _descriptors(library, tables) if tables else []
    temperatures = np.flatnonzero([bool(tables) and _is_temperature(variable) for variable in rows.variables])
    is_concentrated = 0 < len(elements) <= _OF_ALLOYS and not rows.vocabulary.solvent
    if is_concentrated and not (rows.target.labels or rows.from_structures or len(temperatures)):
        descriptors += _STRENGTHS
    described = () if rows.from_structures else {*tables, *descriptors, "unlike"}
    if len(elements) <= FEW_ELEMENTS:
        descriptors = [name for name in descriptors if name in FAMILIAR_NAMES]
    kinds = [
        *((OTHER if v.source in described else OWN) if v.from_blocks and tables else CONDITION for v in rows.variables),
        *[FRACTION] * len(elements),
        *(
            FAMILIAR if n in FAMILIAR_NAMES else MOMENT if n.startswith(("mean_", "sd_")) else OTHER
            for n in descriptors
        ),
        *[CONDITION] * len(temperatures),
    ]
    for place, variable in enumerate(rows.variables):
        if variable.definition or variable.name in rows.signs:  # what the user singles out, every member sees
            kinds[place] = CONDITION
    values, unset = np.arange(len(rows.variables)), np.zeros(len(kinds))
    return Design(library, values, elements, descriptors, temperatures, np.array(kinds, int), unset, unset, unset)


def _is_temperature(variable: Variable) -> bool:
    """One with no unit counts too: its ratio to the melting point is still a useful input, if not in kelvin."""
    if not variable.is_column or variable.statistic == "indicator":
        return False
    return variable.unit == Unit.of({"K": 1}) or (not variable.unit and bool(_TEMPERATURE.search(variable.name)))


def with_logarithms(raw: Floats, floors: Floats) -> Floats:
    raw[:, floors > 0] = np.log(np.maximum(raw[:, floors > 0], floors[floors > 0]))
    return raw


def _distinct(matrix: Floats, kinds: Ints) -> Ints:
    """All columns but the descriptors that sort the rows as a more familiar column does.

    In a binary system two hundred descriptors say nothing but x, and would crowd out what else there is.
    """
    seen, kept, orders = set(), [], list[int]()
    for start in range(0, len(kinds), step := 1 + _CELLS_PER_CHUNK // len(matrix)):
        columns = np.ascontiguousarray(matrix[:, start : start + step].round(7).T)
        places, ranks = (np.arange(len(columns))[:, None], np.argsort(columns)), np.empty(columns.shape, np.int32)
        ranks[places] = (np.diff(columns[places], prepend=-np.inf) > 0).cumsum(axis=1) - 1
        both = zip(ranks, ranks.max(axis=1, keepdims=True) - ranks, strict=True)
        orders += [hash(min(rising.tobytes(), falling.tobytes())) for rising, falling in both]
    for column in np.argsort(kinds, kind="stable"):
        order = orders[column]
        if order not in seen or kinds[column] not in (FAMILIAR, MOMENT, OTHER):
            kept.append(column)
        seen.add(order)
    return np.sort(np.array(kept, int))
