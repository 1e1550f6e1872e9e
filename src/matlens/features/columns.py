"""Conditions and plain tables' columns as primary features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.expressions.variables import Variable, identifier, variable_of
from matlens.units import Unit

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Column:
    """How one column of the user's table is turned into numbers.

    Attributes:
        header: Its header in the table.
        unit: The unit of the result, which is ``factor * value + offset``.
        categories: For a column of text, its values; each becomes a 0/1 indicator.
    """

    header: str
    unit: Unit
    factor: float = 1.0
    offset: float = 0.0
    categories: tuple[str, ...] = ()

    @property
    def is_converted(self) -> bool:
        return (self.factor, self.offset) != (1.0, 0.0)

    def variables(self) -> list[Variable]:
        base = variable_of(self.header)
        if self.is_converted:
            # The unit joins the name, lest someone put the column's own numbers into a printed formula.
            name, description = identifier(f"{base.name} {self.unit}"), f"{self.header}, converted to {self.unit}"
            return [Variable(name, self.unit, description)]
        return [
            Variable(
                identifier(f"{base.name} {category}"),
                description=f"1 if {self.header} is {category}, else 0",
                source=base.name,
                statistic="indicator",
                may_vanish=True,
            )
            for category in self.categories
        ] or [replace(base, unit=self.unit)]

    def encode(self, cells: ArrayLike) -> tuple[Floats, dict[int, str]]:
        """Values of shape (rows, variables), and by row position why some are NaN."""
        if not self.categories:
            values = np.asarray(cells, float)[:, None] * self.factor + self.offset
            return values, dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), f"{self.header} is missing.")
        labels, places = np.asarray(cells, object).tolist(), {name: i for i, name in enumerate(self.categories)}
        codes = np.fromiter(map(places.get, labels, repeat(-1)), int, len(labels))
        values = np.eye(len(self.categories))[codes]
        values[codes < 0] = np.nan
        known = ", ".join(self.categories)
        return values, {
            row: f"{self.header} is {labels[row]!r}, but the training data has only: {known}."
            for row in np.flatnonzero(codes < 0).tolist()
        }


def plan_columns(inputs: Mapping[str, NDArray[Any]]) -> tuple[Column, ...]:
    """The encoding of each column: temperatures in kelvin, and each dimension in the first unit given for it.

    >>> inputs = dict.fromkeys(["a [nm]", "b [pm]", "T (°C)"], np.ones(1))
    >>> [(str(column.unit), column.factor, column.offset) for column in plan_columns(inputs)]
    [('nm', 1.0, 0.0), ('nm', 0.001, 0.0), ('K', 1.0, 273.15)]
    """
    units = [Unit.of({"K": 1})]
    columns = []
    for header, cells in inputs.items():
        if cells.dtype != object:
            columns.append(Column(header, *common_unit(variable_of(header).unit, units)))
            continue
        categories = tuple(sorted(set(cells)))
        if len(categories) > MAX_CATEGORIES:
            raise InputError(
                f"Column {header!r} has {len(categories)} different values, and a category may have at most "
                f"{MAX_CATEGORIES}. Merge rare values, or leave the column out."
            )
        columns.append(Column(header, Unit(), categories=categories))
    return tuple(columns)


def common_unit(unit: Unit, units: list[Unit]) -> tuple[Unit, float, float]:
    """The first of the units that this one converts to, with the factor and offset. A new one joins the list."""
    for goal in units if unit else ():
        if conversion := unit.conversion(goal):
            return goal, *conversion
    if unit:
        units.append(unit)
    return unit, 1.0, 0.0
