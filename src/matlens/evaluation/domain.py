"""Where the measurements lie, so that a prediction away from them carries a warning."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Floats, Ints, exact_kernel
from matlens.expressions.variables import Variable
from matlens.features.rows import Rows
from matlens.materials.elements import SYMBOLS
from matlens.materials.structure.lattice_names import NO_STRUCTURE, few_lattices
from matlens.units import Unit, split_header

_KELVIN = Unit.of({"K": 1})
# A material is far if it is farther from the data than this share of the measured ones are from each other.
_USUAL_SHARE = 0.95
# An element's fraction may pass its measured range by this share of its largest value.
_FRACTION_MARGIN = 0.2
# A prediction may pass the measured values by this share of their range.
_TARGET_MARGIN = 0.25
# And by this many times as much above lower bounds, such as ">50".
_OPEN_MARGIN = 4
_ROUNDING = 1e-6

_OFF_LATTICE = "it does not fit the sites and species of the data's lattice, so its clusters "
_CLUSTERS = {False: "count as those of a random alloy", True: "cannot be counted"}

_Concern = tuple[Bools, Callable[[int], str]]


@dataclass(frozen=True, eq=False)
class Domain:
    """The measured rows of one task, reduced to what a warning needs.

    The distance between compositions is the share of atoms to replace, in at.%. Between structures, or the
    rows of a plain table, it is the mean difference of their features, in standard deviations.

    Attributes:
        names: Each measured row's material.
        observed: Each row's measured value or class.
        columns: Each row's conditions, or a plain table's columns.
        points: The distinct materials, in coordinates whose Manhattan distance is the one above.
        point_of_row: Which of them each row measured.
        scales: What each coordinate is divided by.
        reach: The distance beyond which a material is far from the data.
        fraction_range: The least and most of each element, shape (2, 103); None for a plain table.
        melting_points: Each element's, in kelvin.
        systems: The sets of elements that occur, as packed bits; None for a plain table.
        lattices: Those of the measured structures, with "" for any unrecognised. Empty if they are too varied.
        open_sides: 1 if some measurements are lower bounds, so that the data have no known top; -1 for the reverse.
        numbers: Each measured row's number in the data, if it is known.
        fractions: For structures, each point's atomic fractions, if they are known.
    """

    names: list[str]
    observed: list[Any]
    columns: Floats
    points: Floats
    point_of_row: Ints
    scales: Floats
    reach: float
    fraction_range: Floats | None
    melting_points: Floats
    systems: Any
    lattices: tuple[str, ...] = ()
    open_sides: tuple[int, ...] = ()
    numbers: Ints | None = None
    fractions: Floats | None = None

    def __post_init__(self) -> None:
        n_rows, (n_points, n_coordinates) = len(self.names), self.points.shape
        if not (
            len(self.observed) == len(self.columns) == n_rows
            and self.point_of_row.shape == (n_rows,)
            and set(self.point_of_row.tolist()) == set(range(min(n_points, n_rows + 1)))
            and (self.numbers is None or self.numbers.shape == (n_rows,))
            and (self.fractions is None or self.fractions.shape == (n_points, len(SYMBOLS)))
            and self.scales.shape == (n_coordinates,)
            and self.melting_points.shape == (len(SYMBOLS),)
            and (self.fraction_range is None or self.fraction_range.shape == (2, len(SYMBOLS)))
            and (self.systems is None or self.systems.shape[1:] == _packed_systems(self.melting_points[None]).shape[1:])
        ):
            raise ValueError("the record of the measured rows has arrays of unequal length")

    @classmethod
    def of(cls, inputs: Rows, names: Sequence[str]) -> "Domain":
        """The domain of the training rows, given each one's name."""
        coordinates = _coordinates(inputs)
        if _by_composition(inputs):
            scales = np.full(len(SYMBOLS), 2 / 100)
        else:
            spread = coordinates.std(axis=0)
            varies = spread > _ROUNDING * np.abs(coordinates).max(axis=0)
            scales = np.where(varies, spread * varies.sum(), np.inf)
        points, first, point_of_row = np.unique(coordinates / scales, axis=0, return_index=True, return_inverse=True)
        gaps = _nearest(points, points, skip_own=True)[1] if len(points) > 1 else np.zeros(1)
        fractions = inputs.fractions
        return cls(
            names=list(names),
            observed=inputs.target.shown(inputs.observed, typed=True).tolist(),
            columns=inputs.columns,
            points=points,
            point_of_row=point_of_row,
            scales=scales,
            reach=float(np.quantile(gaps, _USUAL_SHARE, method="higher")),
            fraction_range=None if fractions is None else np.stack([fractions.min(0), fractions.max(0)]),
            melting_points=np.full(len(SYMBOLS), np.nan)
            if fractions is None
            else inputs.library.in_shipped_units.tables["melting_point"].values,
            open_sides=tuple(np.unique(inputs.sides[inputs.sides != 0]).tolist()),
            systems=None if fractions is None else np.unique(_packed_systems(fractions), axis=0),
            lattices=few_lattices([] if inputs.lattices is None else inputs.lattices.tolist()),
            numbers=inputs.numbers if len(inputs.numbers) else None,
            fractions=fractions[first] if fractions is not None and inputs.from_structures else None,
        )

    def check(self, inputs: Rows, prediction: Floats | None = None) -> dict[str, NDArray[Any]]:
        """Each row's ``warning`` ("" if none), and the nearest measurement's name, distance, value and conditions.

        Given a regression model's predictions, undefined and implausible ones are flagged too.
        """
        point, distance = self._nearest_points(inputs)
        warnings = np.full(len(point), "", object)
        for flagged, describe in self._concerns(inputs, distance, prediction):
            places = np.flatnonzero(flagged)
            warnings[places[warnings[places] != ""]] += "; "
            warnings[places] += np.array(list(map(describe, places.tolist())), object)
        rows, of_row = np.unique(self._nearest_rows(inputs, point), return_inverse=True)
        checks = {
            "warning": warnings,
            "nearest": np.array([self.names[row] for row in rows], object)[of_row],
            "nearest_distance": distance.round(3),
            "nearest_observed": np.array([self.observed[row] for row in rows])[of_row],
        }
        if inputs.fractions is not None and self.columns.size:
            texts = [_conditions(_columns(inputs), self.columns[row]) for row in rows]
            checks["nearest_conditions"] = np.array(texts, object)[of_row]
        return checks

    def compositions(self) -> tuple[list[str], Floats]:
        """The names and atomic fractions of the distinct alloys, if the rows were compositions."""
        first = np.unique(self.point_of_row, return_index=True)[1]
        return [self.names[row] for row in first], self.points * self.scales

    def is_warned(self, inputs: Rows, prediction: Floats | None = None) -> Bools:
        """Whether :meth:`check` would warn of each row; fast enough for millions."""
        concerns = self._concerns(inputs, self._nearest_points(inputs)[1], prediction)
        return np.any([flagged for flagged, _ in concerns], axis=0)  # type: ignore[no-any-return]

    def is_new_system(self, inputs: Rows) -> Bools:
        """Whether each row's set of elements was never measured. In a plain table every row counts as new."""
        if inputs.fractions is None:
            return np.ones(len(inputs), bool)
        known, asked = (
            bits.view(f"V{bits.shape[1]}").ravel() for bits in (self.systems, _packed_systems(inputs.fractions))
        )
        return ~np.fromiter(map(set(known.tolist()).__contains__, asked.tolist()), bool, len(asked))

    def _nearest_points(self, inputs: Rows) -> tuple[Ints, Floats]:
        return _nearest(_coordinates(inputs) / self.scales, self.points)

    def _nearest_rows(self, inputs: Rows, point: Ints) -> Ints:
        """Among the measurements of each nearest material, the one of the closest conditions."""
        span = np.ptp(self.columns, axis=0)
        span[span == 0] = 1
        measured, asked = self.columns / span, inputs.columns / span
        nearest = np.unique(self.point_of_row, return_index=True)[1][point]
        rows_of_point = _places(self.point_of_row) if measured.size else {}
        for index, rows in _places(point).items() if measured.size else ():
            if len(choices := rows_of_point[index]) > 1:
                nearest[rows] = choices[_nearest(asked[rows], measured[choices])[0]]
        return nearest

    def _concerns(self, inputs: Rows, distance: Floats, prediction: Floats | None) -> Iterator[_Concern]:
        if inputs.fractions is not None:
            yield from self._element_concerns(inputs.fractions)
        if self.lattices and inputs.lattices is not None:
            yield self._other_lattice(inputs.lattices)
        if inputs.off_lattice.any():
            yield inputs.off_lattice, lambda row: _OFF_LATTICE + _CLUSTERS[self._has_unseen(inputs, row)]
        for column, values, measured in zip(_columns(inputs), inputs.columns.T, self.columns.T, strict=True):
            yield _outside(column, values, measured)
            if column.variable.unit == _KELVIN and inputs.fractions is not None and _by_composition(inputs):
                yield self._melting(column, values, measured, inputs.fractions)
        unit = "at.%" if _by_composition(inputs) else "SD"
        yield (
            distance > self.reach * (1 + 10 * _ROUNDING) + 10 * _ROUNDING,
            lambda row: f"far from the data ({distance[row]:.3g} {unit}, where up to {self.reach:.3g} is usual)",
        )
        if prediction is not None:
            has_reason = False if inputs.problems is None else inputs.problems != ""
            yield from self._prediction_concerns(prediction, inputs.off_lattice | has_reason)

    def _has_unseen(self, inputs: Rows, row: int) -> bool:
        assert inputs.fractions is not None and self.fraction_range is not None
        return bool(inputs.fractions[row, self.fraction_range[1] == 0].any())

    def _other_lattice(self, lattices: NDArray[np.str_]) -> _Concern:
        known = " or ".join(filter(None, self.lattices))
        return (
            ~np.isin(lattices, [*self.lattices, NO_STRUCTURE]),
            lambda row: f"another lattice ({lattices[row] or 'not recognised'}, where the data are {known})",
        )

    def _element_concerns(self, fractions: Floats) -> Iterator[_Concern]:
        assert self.fraction_range is not None
        least, most = self.fraction_range
        unseen = (fractions > 0) & (most == 0)
        yield (
            unseen.any(axis=1),
            lambda row: "unseen element " + ", ".join(SYMBOLS[z] for z in np.flatnonzero(unseen[row])),
        )
        margin = _FRACTION_MARGIN * most
        beyond = ((fractions > most + margin) | (fractions < least - margin)) & (most > 0)
        yield (
            beyond.any(axis=1),
            lambda row: "; ".join(
                f"{SYMBOLS[z]} {100 * fractions[row, z]:.3g} at.% is outside the data "
                f"({100 * least[z]:.3g} to {100 * most[z]:.3g})"
                for z in np.flatnonzero(beyond[row])
            ),
        )

    def _melting(self, column: "_Column", values: Floats, measured: Floats, fractions: Floats) -> _Concern:
        """By the rule of mixtures. A temperature often above it in the data, as in casting, is let pass."""
        melting = self._melting_point(fractions)
        molten = measured > self._melting_point(self.points * self.scales)[self.point_of_row]
        return (
            (values > melting) & (molten.mean() < 0.25),
            lambda row: (
                f"{column.name} {column.as_typed(values[row])} is above the estimated melting point "
                f"({column.as_typed(melting[row])})"
            ),
        )

    def _melting_point(self, fractions: Floats) -> Floats:
        known = np.isfinite(self.melting_points)
        with np.errstate(invalid="ignore"):
            return (fractions @ np.nan_to_num(self.melting_points)) / (fractions @ known)

    def _prediction_concerns(self, prediction: Floats, explained: Bools) -> Iterator[_Concern]:
        yield ~np.isfinite(prediction) & ~explained, lambda _: "the formula is undefined here"
        least, most = min(self.observed), max(self.observed)
        margin = _TARGET_MARGIN * (most - least)
        floor = max(least - margin, least / 100) if least > 0 else least - margin
        too_low, too_high = (
            prediction < floor,
            prediction > most + (_OPEN_MARGIN if 1 in self.open_sides else 1) * margin,
        )
        yield (
            np.isfinite(prediction) & (too_high | (too_low & (-1 not in self.open_sides))),
            lambda _: f"the prediction is beyond the measured values ({least:.4g} to {most:.4g})",
        )


def _places(labels: Ints) -> dict[int, Ints]:
    """Where each label occurs."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts)[1:], strict=True))


def _packed_systems(fractions: Floats) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.packbits(fractions > 0, axis=1))


def _by_composition(inputs: Rows) -> bool:
    return inputs.fractions is not None and not inputs.from_structures


def _coordinates(inputs: Rows) -> Floats:
    if inputs.fractions is None:
        return inputs.values
    if inputs.from_structures:
        return inputs.values[:, [variable.from_blocks for variable in inputs.variables]]
    return inputs.fractions


class _Column(NamedTuple):
    """A condition or a plain table's column, with the conversion that the fit gave it, if any."""

    variable: Variable
    conversion: tuple[float, float] | None

    @property
    def name(self) -> str:
        return _header(self.variable)[0]

    def as_typed(self, value: float) -> str:
        """A value in the unit of the column's header, so that a temperature given in °C is not told in kelvin."""
        factor, offset = self.conversion or (1.0, 0.0)
        typed = _header(self.variable)[1]
        unit = typed if self.conversion or self.variable.unit.conversion(typed) == (1, 0) else self.variable.unit
        return f"{0.0 if isclose(value, offset) else (value - offset) / factor:.4g} {unit}".rstrip()


def _columns(inputs: Rows) -> list[_Column]:
    return [_Column(own, inputs.conversions.get(own.name)) for own in inputs.variables if own.is_column]


def _outside(column: _Column, values: Floats, measured: Floats) -> _Concern:
    least, most = measured.min(), measured.max()
    slack = _ROUNDING * max(abs(least), abs(most))
    return (
        (values < least - slack) | (values > most + slack),
        lambda row: (
            f"{column.name} {column.as_typed(values[row])} is outside the data "
            f"({column.as_typed(least)} to {column.as_typed(most)})"
        ),
    )


def _conditions(columns: list[_Column], values: Floats) -> str:
    texts = []
    for column, value in zip(columns, values, strict=True):
        variable = column.variable
        if variable.statistic != "indicator":
            texts.append(f"{column.name} {column.as_typed(value)}")
        elif value:
            texts.append(variable.description.removeprefix("1 if ").removesuffix(", else 0") or variable.name)
    return ", ".join(texts)


def _header(variable: Variable) -> tuple[str, Unit]:
    """The name and unit of the column that a variable was made from."""
    if variable.statistic == "indicator" or not variable.description:
        return variable.name, variable.unit
    return split_header(variable.description.removesuffix(f", converted to {variable.unit}"))


def _nearest(queries: Floats, points: Floats, skip_own: bool = False) -> tuple[Ints, Floats]:
    """Each query's nearest point and its Manhattan distance. A coordinate that is NaN counts for nothing."""
    centre = points.mean(axis=0)  # so that single precision resolves small differences of large values
    varies = np.ptp(points, axis=0) > 0
    with np.errstate(over="ignore"):
        moved = np.ascontiguousarray((queries - centre)[:, varies], np.float32)
    reference = np.ascontiguousarray((points - centre)[:, varies].T, np.float32)
    index = np.zeros(len(queries), np.int64)
    _find_nearest(moved, reference, skip_own, index, np.empty(len(points), np.float32))
    return index, np.nansum(np.abs(queries - points[index]), axis=1)


@exact_kernel(lambda queries, reference, *_: len(queries) * reference.size / 4)
def _find_nearest(queries: Floats, reference: Floats, skip_own: bool, nearest: Ints, distances: Floats) -> None:
    """``reference`` has a column per point, so that the inner loop runs along memory."""
    for row in range(len(queries)):
        for point in range(len(distances)):
            distances[point] = np.inf if skip_own and point == row else 0
        for axis in range(len(reference)):
            value = queries[row, axis]
            if value == value:
                for point in range(len(distances)):
                    distances[point] += abs(reference[axis, point] - value)
        least = np.inf
        for point in range(len(distances)):
            if distances[point] < least:
                least, nearest[row] = distances[point], point
