"""Users' own tables of atom, pair and cluster properties."""

import re
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.expressions.variables import identifier
from matlens.features.blocks.statistic import TABLELESS
from matlens.materials.elements import ATOMIC_NUMBERS, SYMBOLS
from matlens.materials.properties import Block, Property, cluster_label, shipped_properties
from matlens.readers.tables.headers import is_unnamed
from matlens.readers.tables.table import Table, is_frame, read_table
from matlens.readers.tables.values import is_numeric, read_numbers
from matlens.units import Unit, split_header

_LAYOUTS = (
    "A table of atoms has a column of element symbols; one of pairs has two, or one with entries such as Ag-Pd; "
    "and one of clusters has the columns 'centre' and 'corners', with entries such as Si and 'C C Ge Ge'."
)
_USUAL_HEADERS = ("element", "symbol", "first", "second", "pair", "centre", "center", "corners")
_CORNER = re.compile(r"([A-Z][a-z]?)(\d{0,2})")
_MASS = r"(?:[mk]?g|Kg|KG|lbs?|(?:troy )?ozt?|(?:kilo)?gram(?:me)?s?|kilo|pound|ounce|(?:metric )?ton(?:ne)?s?|m?t|MT)"
# The words count too: the masses in "kg CO2/kg" cancel, and "price per kg (USD)" has none in its unit.
_PER_MASS = re.compile(
    rf"(?:/|(?<![A-Za-z])(?i:per)[ _-])[ (]{{0,2}}{_MASS}(?![a-z])|(?<![A-Za-z]){_MASS}(?:\^?[-−]1|⁻¹)"
)
_BETWEEN = re.compile(r"[\s,;:/_–—-]+")


def read_properties(sources: Iterable[Any], notes: list[str]) -> dict[str, Property]:
    """The properties in some files or data frames, by name. Columns that are passed over are added to the notes.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"element": ["Ag", "Pd"], "work function [eV]": [4.26, 5.12]})
    >>> table = read_properties([frame], [])["work_function"]
    >>> table.block, str(table.unit), table.among(["Pd"]).tolist()
    ('atom', 'eV', [5.12])
    """
    properties: dict[str, Property] = {}
    for source in sources:
        if not (isinstance(source, str | PathLike) or is_frame(source)):
            raise InputError(f"A property table is a file or a data frame, not a {type(source).__name__}.")
        if is_frame(source) and source.index.dtype.kind not in "biufc":
            source = source.reset_index()
        for found in _properties_of(read_table(source, expected=_USUAL_HEADERS), notes):
            if found.name in properties or found.name in TABLELESS:
                raise InputError(f"{found.source}: there is already a property named {found.name}. Rename one.")
            properties[found.name] = found
    return properties


def _properties_of(table: Table, notes: list[str]) -> list[Property]:
    block, key_headers, keys = _blocks_of(table)
    if all(header.partition(" #")[0] in ATOMIC_NUMBERS for header in key_headers) and block == "pair":
        raise InputError(f"Cannot find the header row of {table.name}. Begin with one such as 'first,second,e [eV]'.")
    others = [header for header in table.headers if header not in key_headers]
    if block == "atom" and len(others) > 1 and set(others) == {key[0] for key in keys}:
        # A square matrix of pairs, whose corner cell names the property.
        pairs = [(key[0], other) for other in others for key in keys]
        values = np.concatenate([_numbers(table, header) for header in others])
        return [_property(table, key_headers[0], "pair", pairs, values)]
    headers = [header for header in others if is_numeric(table.cells[header]) and not is_unnamed(header)]
    if not headers:
        raise InputError(f"{table.name} has no column of numbers. Add one, with a header such as 'radius [Å]'.")
    if passed := [repr(header) for header in others if header not in headers and not is_unnamed(header)]:
        notes.append(f"{table.name}: there are no numbers to use in {', '.join(passed)}.")
    return [_property(table, table.find(header), block, keys, _numbers(table, header)) for header in headers]


def _blocks_of(table: Table) -> tuple[Block, list[str], list[tuple[str, ...]]]:
    """What the rows are, the columns that say so, and each row's elements."""
    lower = {header.lower(): header for header in table.headers}
    centre, corners = lower.get("centre") or lower.get("center"), lower.get("corners")
    if centre and corners:
        rows = zip(_column(table, centre, 1), _column(table, corners, None), strict=True)
        return "cluster", [centre, corners], [(*first, *rest) for first, rest in rows]

    def columns_of(size: int) -> list[str]:
        counts = {h: sum(len(_elements(cell)) == size for cell in cells) for h, cells in table.cells.items()}
        return [header for header, count in counts.items() if 2 * count >= len(table)]

    singles, doubles = columns_of(1), columns_of(2)
    if len(singles) == 2:
        first, second = (_column(table, header, 1) for header in singles)
        return "pair", singles, [(*a, *b) for a, b in zip(first, second, strict=True)]
    if len(singles) == 1:
        return "atom", singles, _column(table, singles[0], 1)
    if len(doubles) == 1 and not singles:
        return "pair", doubles, _column(table, doubles[0], 2)
    raise InputError(f"Cannot tell what the rows of {table.name} are. {_LAYOUTS}")


def _elements(cell: str) -> tuple[str, ...]:
    """The atoms in ``Ag``, ``ag``, ``Ag-Pd``, ``C C Ge Ge`` or ``C2Ge2``; none for other text.

    >>> _elements("FE"), _elements("C2Ge2"), _elements("Ag–Pd"), _elements("silver")
    (('Fe',), ('C', 'C', 'Ge', 'Ge'), ('Ag', 'Pd'), ())
    """
    atoms: list[str] = []
    for word in _BETWEEN.split(cell[:200]):
        if word.capitalize() in ATOMIC_NUMBERS:
            atoms.append(word.capitalize())
            continue
        parts = _CORNER.findall(word)
        if "".join(map("".join, parts)) != word or any(symbol not in ATOMIC_NUMBERS for symbol, _ in parts):
            return ()
        atoms += [symbol for symbol, count in parts for _ in range(int(count or 1))]
    return tuple(atoms)


def _column(table: Table, header: str, size: int | None) -> list[tuple[str, ...]]:
    found = [_elements(cell) for cell in table.cells[header]]
    for position, atoms in enumerate(found):
        if not atoms or len(atoms) != (size or len(atoms)):
            wanted = {1: "one element's symbol", 2: "a pair such as Ag-Pd", None: "symbols such as C C Ge Ge"}
            raise InputError(f"{table.name}, {table.note(position, header, f'write {wanted[size]} here')}.")
    return found


def _numbers(table: Table, header: str) -> Floats:
    numbers = read_numbers(table, header)
    faults = numbers.faults | dict.fromkeys(numbers.bounds, "a bound is not a value")
    if faults:
        lines = [f"{table.name}, {table.note(row, header, faults[row])}." for row in sorted(faults)[:10]]
        raise InputError("\n".join([*lines, "Write a number, or leave the cell blank."]))
    return numbers.values


def _property(table: Table, header: str, block: Block, keys: Sequence[tuple[str, ...]], numbers: Floats) -> Property:
    description, unit = split_header(header)
    known: dict[str, float] = {}
    for key, number in zip(keys, numbers.tolist(), strict=True):
        label = cluster_label(key[0], key[1:]) if block == "cluster" else "-".join(sorted(key))
        if not np.isnan(number) and known.setdefault(label, number) != number:
            raise InputError(
                f"{table.name} gives {label} two values of {description}, {known[label]:g} and {number:g}. Keep one."
            )
    if block == "cluster":
        values = np.array(list(known.values()))
    else:
        values = np.full((len(SYMBOLS),) * len(keys[0]), np.nan)
        for label, number in known.items():
            places = tuple(ATOMIC_NUMBERS[symbol] - 1 for symbol in label.split("-"))
            values[places] = values[places[::-1]] = number
    name = identifier(description)
    shipped = {own.lower(): entry for own, entry in shipped_properties().items()}.get(name.lower())
    if shipped:
        name, latex, description = shipped.name, shipped.latex, shipped.description
    else:
        head, _, tail = name.strip("_").partition("_")
        latex = rf"{head}_\mathrm{{{tail.replace('_', ',')}}}" if len(head) == 1 and tail else _upright(name)
    clusters = tuple(known) if block == "cluster" else ()
    masses = shipped_properties()["mass"].values if block == "atom" and _is_per_mass(header, unit) else None
    return Property(name, block, values, unit, description, latex, table.name, clusters, masses)


def _is_per_mass(header: str, unit: Unit) -> bool:
    below = (Unit.of({symbol: 1}) for symbol, power in unit.powers if power == -1)
    return any(own.conversion(Unit.of({"kg": 1})) for own in below) or bool(_PER_MASS.search(header))


def _upright(name: str) -> str:
    return name if len(name) == 1 else r"\mathrm{" + name.replace("_", r"\_") + "}"
