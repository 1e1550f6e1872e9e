"""Data as read and checked, ready to be fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints
from matlens.folds import numbered
from matlens.materials.listing import Materials
from matlens.materials.material import Material
from matlens.readers.audit import Audit
from matlens.readers.schema import Schema

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """Rows as they were read, before they become numbers. Every array has one entry per measurement.

    Attributes:
        rows: The data row or frame that each measurement came from, counted from 1.
        materials: Each row's material, or None for a plain table.
        inputs: The conditions, or a plain table's inputs, under the file's headers and in the file's units.
            Numbers are floats and categories are text; nothing is missing.
        tasks: For a multi-task fit, each measurement's task as text: a label from the task column, or the
            header of its target. A row with several targets gives one measurement for each.
    """

    rows: Ints
    materials: Materials | None
    inputs: dict[str, NDArray[Any]]
    tasks: NDArray[Any] | None

    @classmethod
    def of(cls, materials: Sequence[Material], columns: "pd.DataFrame | None" = None) -> "Records":
        """The rows of some materials, with their conditions if they have any."""
        inputs = {} if columns is None else inputs_of(columns)
        return Records(np.arange(1, len(materials) + 1), Materials.of(materials), inputs, None)

    @cached_property
    def columns(self) -> "pd.DataFrame":
        """The inputs as a data frame."""
        import pandas as pd

        series = {header: pd.Series(column, dtype=column.dtype) for header, column in self.inputs.items()}
        return pd.DataFrame(series, index=range(len(self)))

    @property
    def coded_inputs(self) -> Floats:
        """The inputs as a matrix, in which categories are numbered."""
        columns = [numbered(own) if own.dtype == object else own for own in self.inputs.values()]
        return np.array(columns, float).reshape(len(columns), len(self)).T

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: NDArray[Any] | slice) -> Self:
        """The given measurements, by position or mask."""
        positions = np.arange(len(self))[chosen]
        arrays: Any = {name: part[chosen] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        materials = None if self.materials is None else Materials.of(self.materials).take(positions)
        inputs = {header: column[chosen] for header, column in self.inputs.items()}
        return replace(self, **arrays, materials=materials, inputs=inputs)


def inputs_of(frame: "pd.DataFrame") -> dict[str, NDArray[Any]]:
    """A data frame's columns as ``Records`` hold them."""
    from pandas.api.types import is_numeric_dtype

    return {
        cast(str, header): column.to_numpy(float, na_value=np.nan)
        if is_numeric_dtype(column)
        else column.to_numpy(object)
        for header, column in frame.items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Records):
    """The usable rows of a table or structure file, with what was measured.

    Attributes:
        target: Floats, or class labels as text. None if the data were read without a target.
        target_names: The header of the target column, or of each of several.
        task: Whether the target is a number or a class.
        weights: Sample weights.
        folds: The user's own fold labels, as text.
        schema: How to read new rows in the same way.
        audit: How every column and row was read.
        groups: Without materials, a label shared by the measurements of one material, if the table shows that.
        censored: 1 where the true value is at or above ``target``, -1 where at or below, and else 0. None if no
            measurement is a bound.
        batches: A label shared by the repeats of one specimen or batch, which are held out together.
        batches_named: Whether the user named them. They then stay whole even in a random split.
    """

    target: NDArray[Any] | None
    target_names: tuple[str, ...]
    task: Literal["regression", "classification"]
    weights: Floats | None
    folds: NDArray[Any] | None
    schema: Schema
    audit: Audit
    groups: Ints | None = None
    censored: Ints | None = None
    batches: Ints | None = None
    batches_named: bool = False

    def __repr__(self) -> str:
        return repr(self.audit)
