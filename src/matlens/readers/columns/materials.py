"""Finding where a table holds its materials, and reading them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import PurePath

import numpy as np

from matlens.arrays import Ints
from matlens.errors import InputError
from matlens.materials.composition.bulk import Readings, read_usual
from matlens.materials.composition.grammar import MissingBasis, ParsedComposition, format_composition, read_composition
from matlens.materials.composition.terms import Judgement
from matlens.materials.convert import as_material, is_structure
from matlens.materials.listing import Materials, rows_left
from matlens.materials.material import Material
from matlens.readers.columns.bases import named_basis, row_bases, title_basis
from matlens.readers.columns.element_headers import check_none_missed, element_headers, misnamed_elements
from matlens.readers.columns.elements import find_layout, read_element_columns
from matlens.readers.columns.grades import grade_names
from matlens.readers.columns.log import ReadingLog
from matlens.readers.dataset import Dataset
from matlens.readers.schema import ElementLayout, Schema
from matlens.readers.structures.beside import id_column, structure_path, with_files_beside
from matlens.readers.structures.formats import format_named
from matlens.readers.tables.headers import MATERIAL_HEADER, matching
from matlens.readers.tables.table import Table
from matlens.readers.tables.untrusted import refusal
from matlens.readers.tables.values import filled, is_blank, is_numeric
from matlens.wording import listed

_SAMPLE = 200
_GRADE = "this column names grades, and a grade is no formula; give its composition"
_MATERIAL_NAME = rf"(?i)(?:{MATERIAL_HEADER.pattern.removeprefix('(?i)')})s?(?:[ _]name)?"


def find_materials(
    log: ReadingLog,
    free: list[str],
    elements: list[str],
    basis: str | None,
    balance: str | None,
    conditions: Sequence[str] = (),
) -> Schema:
    """Where the materials are, if no column is named: structures, formulas, element columns, or nowhere."""
    schema = _stated_materials(log, free, elements, basis, balance, conditions)
    return with_files_beside(schema, log.table, free, log.notes)


def _stated_materials(
    log: ReadingLog,
    free: list[str],
    elements: list[str],
    basis: str | None,
    balance: str | None,
    conditions: Sequence[str],
) -> Schema:
    table = log.table
    if not elements and balance is None:
        if header := structure_column(table, free, by_id=False):
            return Schema("structure", header)
        if header := formula_column(table, free):
            return formula_schema(table, header, basis)
    layout = find_layout(table, free, elements, basis, balance, conditions)
    named = element_headers(table, free)
    if layout is None and not (elements or balance) and (header := _meant_as_formulas(table, free)):
        return formula_schema(table, header, basis)
    if layout is None and (elements or balance or basis):
        raise InputError(
            f"{table.name} has no column of formulas, and no element columns that total 100 or 1 "
            f"(named like elements: {listed(list(named)) or 'none'}). "
            "Name the formulas with --formula, or the element that makes up the rest with --balance."
        )
    if layout is None:
        if sum(not parsed.doubtful for parsed in named.values()) > 1:
            log.notes.append(
                f"The columns {listed(list(named))} do not total 100 or 1, so they are read as plain numbers. "
                "If they are a composition, name the element that makes up the rest, as in --balance Fe."
            )
        if header := next((h for h in free if MATERIAL_HEADER.search(h) and grade_names(table, h)), None):
            log.notes.append(f"Column {header!r} names grades, which are labels and not formulas.")
        return Schema()
    if not elements:
        check_none_missed(table, free, "leave it out with --ignore")
    return _element_schema(log, layout)


def _element_schema(log: ReadingLog, layout: ElementLayout) -> Schema:
    table = log.table
    if not layout.basis:
        raise InputError(
            f"The element columns of {table.name} ({listed(list(layout.symbols))}) may be atomic or weight "
            "percent. Give --basis at or --basis wt, or say so in their headers, as in 'Cr (wt%)'."
        )
    amounts = {"percent": "percent", "fraction": "fractions", "ratio": "ratios"}[layout.amounts]
    rest = f", with {layout.balance} as the balance" if layout.balance else ""
    kind = "atomic" if layout.basis == "at" else "weight"
    log.notes.append(f"The element columns are read as {kind} {amounts}{rest}; a blank is zero.")
    if layout.others:
        log.notes.append(f"Named like elements but not read as such (see --element): {listed(layout.others)}.")
    # What is passed over here, such as an ignored column, is passed over in rows to predict as well.
    rest_of_table = [header for header in table.headers if header not in layout.symbols]
    others = [*element_headers(table, rest_of_table), *misnamed_elements(table, rest_of_table)]
    return Schema("elements", elements=replace(layout, others=others))


def unused_materials(table: Table, free: list[str]) -> Schema | None:
    """Where a table shows its materials, if they are not to be inputs. Nothing is refused, as only equality counts."""
    if header := next((header for header in free if _holds_structures(table, header)), None):
        return Schema("structure", header)
    ranks = {header: _formula_rank(table, header, differing=True) for header in free}
    if header := max((header for header in free if ranks[header] > 1), key=ranks.__getitem__, default=None):
        return Schema("formula", header)
    with suppress(InputError):
        if layout := find_layout(table, free, [], None, None):
            return Schema("elements", elements=replace(layout, basis=layout.basis or "at"))
    names = (header for header in free if re.fullmatch(_MATERIAL_NAME, header) and not is_numeric(table.cells[header]))
    return next((Schema("formula", header) for header in names), None)


def _meant_as_formulas(table: Table, free: list[str]) -> str | None:
    """A column headed "formula" that cannot be read. Its faults are to be shown, and not passed over."""
    for header in matching("formula", free) + matching("composition", free):
        cells = set(table.cells[header])
        are_labels = all(re.fullmatch(r"[A-Za-z]?\W?\d+", cell) for cell in cells)
        if not are_labels and not is_numeric(list(cells)) and not any(map(_any_reading, sorted(cells)[:_SAMPLE])):
            return header
    return None


def formula_schema(table: Table, header: str, basis: str | None) -> Schema:
    """The schema for a column of formulas, whose header or title may state their basis."""
    stated = named_basis(header)
    if stated and basis and stated != basis:
        raise InputError(f"Column {header!r} of {table.name} says {stated}%, but the basis is given as {basis}.")
    # Above element columns, a title speaks of those.
    titled = title_basis(table) if table.preamble and len(element_headers(table, table.headers)) < 2 else None
    return Schema("formula", header, stated or basis or titled)


def structure_column(table: Table, free: Sequence[str], by_id: bool = True) -> str | None:
    """The one column that holds structures or names of structure files, or else ids that stand for such files."""
    found = [header for header in free if _holds_structures(table, header)]
    if len(found) > 1:
        raise InputError(f"The columns {listed(found)} of {table.name} all hold structures. Pick one with --structure.")
    return found[0] if found else id_column(table, free) if by_id else None


def _holds_structures(table: Table, header: str) -> bool:
    if header in table.objects:
        return any(is_structure(getattr(entry, "structure", entry)) for entry in table.objects[header])
    names = [PurePath(cell.replace("\\", "/")).name.lower() for cell in table.cells[header][:_SAMPLE] if cell]
    files = sum(bool(format_named(name)) or "poscar" in name or "contcar" in name for name in names)
    return 2 * files > len(names)


def formula_column(table: Table, free: Sequence[str], differing: bool = True) -> str | None:
    """The one column of correctly written compositions, which differ unless ``differing`` is false."""
    ranks = {header: _formula_rank(table, header, differing) for header in free}
    best = max(ranks.values(), default=0)
    found = [header for header, rank in ranks.items() if rank == best]
    if best == 0 or (best == 1 and len(found) > 1):
        return None
    if any(table.cells[header] != table.cells[found[0]] for header in found):
        raise InputError(
            f"The columns {listed([repr(header) for header in found])} of {table.name} all hold compositions. "
            "Pick one with --formula, or give --formula none."
        )
    return found[0]


def _formula_rank(table: Table, header: str, differing: bool) -> int:
    """3 for alloys or compounds, 2 for those in part under a telling header, 1 for pure elements, else 0."""
    if header in table.objects:
        return 3
    cells = filled(table.distinct(header))
    sample = cells[:: len(cells) // _SAMPLE + 1]
    if not sample or is_numeric(sample):
        return 0
    grades = grade_names(table, header)
    readings = {cell: reading for cell in sample if cell not in grades and (reading := _any_reading(cell))}
    if differing and len({format_composition(reading.fractions) for reading in readings.values()}) < 2:
        return 0
    mixed = [cell for cell, reading in readings.items() if len(reading.fractions) > 1]
    exact = [cell for cell, r in readings.items() if not any("case" in j.kind for j in r.judgements)]
    # Codes such as HP, SC or B1 spell formulas by chance; a real column has two-letter symbols or amounts.
    telling = [cell for cell in exact if not cell.isupper() or (cell in mixed and not cell.isalpha())]
    if 2 * len(exact) > len(sample) and set(telling) & set(mixed):
        return 3
    if mixed and (MATERIAL_HEADER.search(header) or (2 * len(mixed) > len(sample) and min(map(len, mixed)) > 4)):
        return 2
    return int(len(exact) == len(sample) and bool(telling))


def _any_reading(cell: str) -> ParsedComposition | None:
    try:
        try:
            return read_composition(cell)
        except MissingBasis:
            return read_composition(cell, "at")
    except InputError:
        return None


def read_materials(log: ReadingLog, schema: Schema) -> Materials:
    """Each row's material. One has no elements where the log says why."""
    if schema.elements is not None:
        return Materials.of(read_element_columns(log, schema.elements))
    table, header = log.table, str(schema.material_column)
    if schema.material == "structure" and table.folder is None:
        raise refusal(header, table.name)
    are_text = schema.material == "formula" and header not in table.objects
    bases = row_bases(log, schema.basis) if are_text else [None] * len(table)
    grades = grade_names(table, header) if are_text else set()
    parts, judged = list[tuple[Ints, Materials]](), dict[int, Sequence[Judgement]]()
    for basis in set(bases) if are_text else ():
        for positions, found, judgements in _read_at_once(log, header, bases, basis, grades):
            parts.append((positions, found))
            rows = np.array(list(judgements), int)
            spelt = map(_with_reading, judgements.values(), found.take(rows))
            judged |= zip(positions[rows].tolist(), spelt, strict=True)
    rest, others = rows_left(parts, len(table)), []
    read_one = _reader(log, schema, bases, grades)
    for position in sorted([*rest.tolist(), *judged]):
        if position not in judged:
            material, judged[position] = read_one(position)
            others.append(material)
        for judgement in judged.pop(position):
            log.judge(position, header, judgement)
    return Materials.placed([*parts, (rest, Materials.of(others))])


def _read_at_once(
    log: ReadingLog, header: str, bases: Sequence[str | None], basis: str | None, grades: set[str]
) -> Iterator[Readings]:
    """The simple formulas among the rows of one basis that are still in use."""
    cells = log.table.cells[header]
    is_open = (np.array(bases, object) == basis) & ~np.fromiter(map(is_blank, cells), bool)
    is_open[[*log.gaps, *(i for i, cell in enumerate(cells if grades else ()) if cell in grades)]] = False
    positions = np.flatnonzero(is_open)
    for found in read_usual(list(compress(cells, is_open.tolist())), basis):
        yield found._replace(positions=positions[found.positions])


def _reader(
    log: ReadingLog, schema: Schema, bases: Sequence[str | None], grades: set[str]
) -> Callable[[int], tuple[Material | None, Sequence[Judgement]]]:
    """A function that reads the row at a position, and each distinct cell only once."""
    table, header = log.table, str(schema.material_column)
    entries = table.objects.get(header, table.cells[header])
    schemas = {basis: replace(schema, basis=basis or schema.basis) for basis in set(bases)}
    known: dict[str | None, dict[str, tuple[Material, Sequence[Judgement]] | str]] = {
        basis: dict.fromkeys(grades, _GRADE) for basis in schemas
    }

    def read(position: int) -> tuple[Material | None, Sequence[Judgement]]:
        cell, entry, basis = table.cells[header][position], entries[position], bases[position]
        if is_blank(cell) and cell.lower() != "nan":  # NaN also spells sodium nitride, so it is shown
            log.leave_out(position, header, f"{header!r} is blank")
        elif position in log.gaps:
            if schema.material == "structure":
                log.name_row(position, cell)
        else:
            if not isinstance(entry, str) or (outcome := known[basis].get(cell)) is None:
                outcome = known[basis][cell] = _material(entry, table.rows[position], table, schemas[basis])
            if not isinstance(outcome, str):
                return outcome
            log.refuse(position, header, outcome)
        return None, ()

    return read


def _material(entry: object, row: int, table: Table, schema: Schema) -> tuple[Material, Sequence[Judgement]] | str:
    """A cell's material and the judgements that it took, or the cause if there is none."""
    try:
        if not isinstance(entry, str):
            material = as_material(entry, f"structure {row}")
            return (material if schema.material == "structure" else replace(material, structure=None)), ()
        if schema.material == "structure":
            from matlens.readers.structures.files import read_structure

            assert table.folder
            return read_structure(structure_path(table.folder, entry)), ()
        reading = read_composition(entry, schema.basis)
    except (InputError, OSError) as error:
        return str(error).rstrip(".")
    material = Material(str(entry), reading.fractions)
    return material, reading.judgements and _with_reading(reading.judgements, material)


def _with_reading(judgements: Sequence[Judgement], material: Material) -> list[Judgement]:
    result = f"read as {format_composition(material.composition)}"
    return [Judgement(kind, f"{result}, {detail}" if detail else result) for kind, detail in judgements]


def compare_with_element_columns(log: ReadingLog, data: Dataset, free: list[str], chosen: bool) -> None:
    """Report where element columns disagree with the formulas, and refuse if many do and neither was chosen."""
    table, header = log.table, str(data.schema.material_column)
    try:
        layout = find_layout(table, free, [], None, None)
    except InputError:
        return
    if layout is None:
        return
    by_row = dict(zip(data.rows.tolist(), data.materials or (), strict=True))
    materials = [by_row.get(row) for row in table.rows]
    bases = [layout.basis] if layout.basis and layout.amounts == "percent" else ["at", "wt"]
    differences = min((_differences(table, replace(layout, basis=basis), materials) for basis in bases), key=len)
    if not chosen and sum(gap > 0.05 for gap, _ in differences.values()) > 0.2 * len(by_row):
        position, (_, name) = max(differences.items(), key=lambda item: item[1])
        raise InputError(
            f"In {table.name}, the formulas and the element columns disagree in {len(differences):,} rows, such as "
            f"{table.note(position, header, f'the columns give {name}')}. Give --formula {header!r} to use the "
            f"formulas, or --ignore {header!r} to use the element columns."
        )
    log.notes.append(f"The formulas are used; --ignore {header!r} uses the element columns in their place.")
    for position, (_, name) in differences.items():
        kind = "the formula is used, though the element columns differ from it by over 2 at%"
        log.judge(position, header, Judgement(kind, f"the columns give {name}"))


def _differences(table: Table, layout: ElementLayout, materials: list[Material | None]) -> dict[int, tuple[float, str]]:
    """By position, the largest difference in an atomic fraction and the columns' composition, where they differ."""
    differences = {}
    columns = read_element_columns(ReadingLog(table), layout)
    for position, (ours, theirs) in enumerate(zip(materials, columns, strict=True)):
        if ours and theirs:
            a, b = ours.composition, theirs.composition
            if (gap := max(abs(a.get(symbol, 0) - b.get(symbol, 0)) for symbol in {*a, *b})) > 0.02:
                differences[position] = gap, theirs.name
    return differences
