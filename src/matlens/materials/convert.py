"""Whatever a user passes to a transformer, as a list of materials."""

from collections.abc import Mapping
from math import isfinite
from numbers import Number, Real
from os import PathLike
from typing import Any

import numpy as np

from matlens.errors import InputError
from matlens.materials.composition.bulk import read_usual
from matlens.materials.composition.grammar import parse_composition
from matlens.materials.elements import ATOMIC_NUMBERS, SYMBOLS
from matlens.materials.listing import Materials, rows_left
from matlens.materials.material import Material

_KINDS = "a formula, a mapping of symbols to amounts, ASE Atoms, or a pymatgen structure or composition"


def as_materials(X: Any) -> Materials:
    """The materials in a sequence, or in a data frame or array with one column, or in a data frame of amounts.

    Each entry is a formula, a mapping of symbols to amounts, ASE ``Atoms``, a pymatgen structure or
    composition, or a :class:`Material`.

    >>> [dict(material.composition) for material in as_materials(["CuZn", {"Fe": 3, "Al": 1}])]
    [{'Cu': 0.5, 'Zn': 0.5}, {'Fe': 0.75, 'Al': 0.25}]
    """
    entries = _entries(X)
    texts = [entry if isinstance(entry, str) else "" for entry in entries]
    parts = [(positions, found) for positions, found, _ in read_usual(texts, None)]
    rest, others, formulas = rows_left(parts, len(entries)), [], dict[str, Material]()
    for row in rest.tolist():
        try:
            others.append(formulas.get(texts[row]) or as_material(entries[row], f"structure {row + 1}"))
        except InputError as error:
            raise InputError(f"Row {row + 1}: {error}") from None
        if texts[row]:
            formulas[texts[row]] = others[-1]
    return Materials.placed([*parts, (rest, Materials.of(others))])


def as_material(entry: Any, name: str) -> Material:
    """One material. The name is given to it if it is a structure."""
    if isinstance(entry, Material):
        return entry
    if isinstance(entry, InputError):  # a faulty frame of a structure file
        raise entry
    if isinstance(entry, str):
        return Material(entry, parse_composition(entry))
    if is_structure(entry):
        from matlens.materials.structure.checks import structure_material

        return structure_material(entry, name)
    if isinstance(entry, Mapping):
        return _from_amounts(entry)
    raise InputError(f"{entry!r:.60} is not {_KINDS}.")


def is_structure(entry: Any) -> bool:
    """Whether this is ASE ``Atoms`` or a pymatgen structure, itself or as a mapping. Neither package is imported."""
    if isinstance(entry, dict):
        sites = entry.get("sites")
        return isinstance(sites, list) and any(isinstance(site, dict) and "species" in site for site in sites[:1])
    return hasattr(entry, "get_atomic_numbers") or hasattr(entry, "is_ordered")


def holds_amounts(X: Any) -> bool:
    """Whether this is a data frame with a column of amounts for each element, under its symbol."""
    named = hasattr(X, "columns") and X.columns.is_unique and all(header in ATOMIC_NUMBERS for header in X.columns)
    return named and (X.shape[1] != 1 or all(isinstance(amount, Number) for amount in X.iloc[:, 0]))


def _entries(X: Any) -> list[Any]:
    if holds_amounts(X):
        return list(X.to_dict("records"))
    if isinstance(X, str | bytes | PathLike | Mapping) or is_structure(X) or not hasattr(X, "__iter__"):
        raise InputError(f"Give a list or column of materials, each {_KINDS}; not one {type(X).__name__}.")
    if len(getattr(X, "shape", ())) == 2:
        if X.shape[1] != 1:
            raise InputError(
                f"Give one column of materials, not {X.shape[1]} columns. Amounts need a data frame whose headers are "
                "element symbols. To pass other columns through, put this transformer in a ColumnTransformer."
            )
        return list(X.iloc[:, 0] if hasattr(X, "iloc") else X[:, 0])
    entries = X.tolist() if hasattr(X, "iloc") else X
    return [entry[0] if isinstance(entry, (list, tuple)) and len(entry) == 1 else entry for entry in entries]


def _from_amounts(amounts: Mapping[Any, Any]) -> Material:
    totals: dict[str, float] = {}
    for key, amount in amounts.items():
        symbol = getattr(key, "symbol", key)  # pymatgen's keys are Element or Species objects
        if symbol not in ATOMIC_NUMBERS:
            raise InputError(f"{symbol!r} is not the symbol of an element from H to {SYMBOLS[-1]}.")
        if not isinstance(amount, Real) or not isfinite(amount) or amount < 0:
            raise InputError(f"The amount of {symbol} must be a number from 0 up, not {amount!r}.")
        if amount:
            totals[symbol] = totals.get(symbol, 0.0) + float(amount)
    if not totals:
        raise InputError("A composition needs at least one element with a positive amount.")
    name = "".join(f"{symbol}{np.format_float_positional(n, 6, trim='-')}" for symbol, n in totals.items())
    total = sum(totals.values())
    return Material(name, {symbol: amount / total for symbol, amount in totals.items()})
