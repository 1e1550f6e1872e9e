"""Data that are given as Python objects, as a data frame."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from matlens.errors import InputError
from matlens.materials.convert import is_structure
from matlens.materials.elements import ATOMIC_NUMBERS
from matlens.materials.material import Material
from matlens.readers.sources import STRUCTURES
from matlens.readers.structures.site_keys import site_values

_COLUMN = (list, tuple, np.ndarray, pd.Series)


def beside(structures: Sequence[Any], values: pd.DataFrame) -> pd.DataFrame:
    """A column of structures, and then their values."""
    frame = values.reset_index(drop=True)
    frame.insert(0, STRUCTURES, _objects(structures), allow_duplicates=True)
    return frame


def _objects(entries: Collection[Any]) -> pd.Series:
    """A column of objects. Left to itself, NumPy would take each structure for a list of atoms."""
    return pd.Series(np.fromiter(entries, dtype=object, count=len(entries)), dtype=object)


def as_frame(source: Any) -> pd.DataFrame:
    """The frame for a series, a mapping of columns, a material, or a list of materials or records."""
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, pd.Series):
        return source.to_frame(source.name or "formula")
    if (
        isinstance(source, Mapping)
        and not is_structure(source)
        and any(isinstance(value, _COLUMN) for value in source.values())
    ):
        if len({len(value) for value in source.values() if isinstance(value, _COLUMN)}) > 1:
            raise InputError("The columns differ in length. Give each a value for every row.")
        return pd.DataFrame({h: _objects(v) if isinstance(v, _COLUMN) else v for h, v in source.items()})
    if isinstance(source, Mapping | Material) or is_structure(source):
        source = [source]
    if not np.iterable(source):
        raise InputError(f"Cannot read data from a {type(source).__name__}. Give a path, a data frame or a list.")
    entries = list(source)
    if any(is_structure(getattr(entry, "structure", entry)) for entry in entries if type(entry) is not str):
        return beside(entries, pd.DataFrame([_values_of(entry) for entry in entries], index=range(len(entries))))
    if all(isinstance(entry, list | tuple | np.ndarray) or _is_record(entry) for entry in entries):
        return pd.DataFrame(entries)
    return pd.DataFrame({"formula": _objects(entries)})


def _is_record(entry: object) -> bool:
    """Whether this is a row by header, and not a composition by symbol."""
    return isinstance(entry, dict) and not entry.keys() <= ATOMIC_NUMBERS.keys()


def _values_of(structure: Any) -> dict[str, Any]:
    """The single values that a structure carries: its info or properties, and its calculator's results."""
    results = getattr(getattr(structure, "calc", None), "results", {})
    if isinstance(structure, dict):
        results = structure.get("properties") or {}
    values = results | getattr(structure, "info", {}) | (getattr(structure, "properties", None) or {})
    return {name: value for name, value in values.items() if np.isscalar(value)} | site_values(values)
