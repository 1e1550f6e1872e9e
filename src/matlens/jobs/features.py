"""A data set's features as a table for other programs."""

from typing import Any

import pandas as pd

from matlens.features.featuriser import Featuriser
from matlens.readers.dataset import Dataset
from matlens.readers.read import read


def features(data: Any, featuriser: Featuriser | None = None) -> pd.DataFrame:
    """The row number, material, features and target of each usable row, with units in the headers.

    A row whose features cannot be computed keeps its place with blank cells, and ``attrs["notes"]`` says why.

    Args:
        data: What :func:`matlens.read` returns, or anything that it reads unaided.
        featuriser: Other features than the usual ones.

    >>> features(["CoCrNi", "FeNi3"], Featuriser(quantities="VEC"))["VEC"].round(2).tolist()
    [8.33, 9.5]
    """
    dataset = data if isinstance(data, Dataset) else read(data)
    fitted = (featuriser or Featuriser()).fit(dataset)
    values, problems = fitted.table(dataset)
    labels = pd.DataFrame({"row": dataset.rows})
    if dataset.materials is not None:
        labels[dataset.schema.material_column or "formula"] = dataset.materials.names.tolist()
    if dataset.tasks is not None:
        labels["task"] = dataset.tasks
    parts = [labels, values]
    if dataset.target is not None:
        header = dataset.target_names[0] if len(dataset.target_names) == 1 else "target"
        parts.append(pd.DataFrame({header: dataset.target}))
    blanks = [f"Row {dataset.rows[position]} has blank features. {why}" for position, why in problems.items()]
    table = pd.concat(parts, axis="columns")
    table.attrs["notes"] = [*fitted.notes, *blanks]
    return table
