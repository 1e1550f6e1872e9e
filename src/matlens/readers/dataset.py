"""Data as read and checked, ready to be fitted."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints
from matlens.materials.material import Material
from matlens.readers.audit import Audit
from matlens.readers.schema import Schema


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The usable rows of a table or structure file. Every array has one entry per measurement.

    Attributes:
        rows: The data row or frame that each measurement came from, counted from 1.
        materials: Each row's material, or None for a plain table.
        columns: The conditions, or a plain table's inputs, under the file's headers and in the file's units.
            Numbers are floats and categories are text; nothing is missing.
        target: Floats, or class labels as text. None if the data were read without a target.
        target_names: The header of the target column, or of each of several.
        task: Whether the target is a number or a class.
        tasks: For a multi-task fit, each measurement's task as text: a label from the task column, or the
            header of its target. A row with several targets gives one measurement for each.
        weights: Sample weights.
        folds: The user's own fold labels, as text.
        schema: How to read new rows in the same way.
        audit: How every column and row was read.
        groups: Without materials, a label shared by the measurements of one material, if the table shows that.
    """

    rows: Ints
    materials: tuple[Material, ...] | None
    columns: pd.DataFrame
    target: NDArray[Any] | None
    target_names: tuple[str, ...]
    task: Literal["regression", "classification"]
    tasks: NDArray[Any] | None
    weights: Floats | None
    folds: NDArray[Any] | None
    schema: Schema
    audit: Audit
    groups: Ints | None = None

    def __repr__(self) -> str:
        return repr(self.audit)

    def __len__(self) -> int:
        return len(self.rows)
