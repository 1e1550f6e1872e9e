"""Columns of grades, such as N5, IC21 and 304. They name materials, and are neither formulas nor quantities."""

import re
from contextlib import suppress

from matlens.errors import InputError
from matlens.materials.composition.grammar import read_composition
from matlens.patterns import regex
from matlens.readers.tables.headers import stem
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import filled, is_blank, is_numeric
from matlens.units import split_header

_HEADER = regex(
    r"(?i)(?:(?:.*[ _]grade|grade|alloy|steel|material|designation|aisi|sae|uns|din|aa|series|werkstoff)s?"
    r"[ _./-]*){1,3}(?:no|nr|number|nummer|name|id|code|type|#)?\.?"
)
_OF_FORMULAS = regex(r"(?i)formula|composition|compound|molecule|species")
_NUMBERED = regex(r"\d+(?:[.,]0+)?|\d\.\d{4}")  # 304, or 1.4301
_SHAPE = regex(r"(?P<letters>[A-Z]{1,5})[ -]?(?P<number>\d+)[A-Za-z+]{0,3}")
_FORMULAS = regex(r"[HNOF]2|O3|P4|S8|C[67]0|[A-Z]1(?:00)?|[A-Z]B\d\d")
_SAMPLE = 200


def holds_quantities(table: Table, header: str) -> bool:
    """Whether a column holds numbers that measure something."""
    return is_numeric(table.cells[header]) and not holds_grade_numbers(table, header)


def holds_grade_numbers(table: Table, header: str) -> bool:
    """Whether a header such as ``Grade`` or ``Alloy no.`` stands above whole numbers."""
    if not _HEADER.fullmatch(stem(header).rpartition(":")[2].strip()) or split_header(header)[1]:
        return False
    cells = [cell for cell in set(table.cells[header]) if not is_blank(cell)]
    return all(_NUMBERED.fullmatch(cell) or not is_numeric([cell]) or cell[-1].isalpha() for cell in cells)


def grade_names(table: Table, header: str) -> set[str]:
    """The cells that are shaped like grades, if half of the column can be nothing else; otherwise none."""
    if header in table.objects or _OF_FORMULAS.search(header):
        return set()
    cells = filled(table.distinct(header))
    sample = cells[:: len(cells) // _SAMPLE + 1]
    if 2 * sum(map(_is_grade, sample)) < len(sample):
        return set()
    return {cell for cell in cells if _SHAPE.fullmatch(cell)}


def _is_grade(cell: str) -> bool:
    """N5 and IC21 spell formulas, but none that anyone means: one element with a count, or a count in the dozens."""
    shape = _SHAPE.fullmatch(cell)
    if shape and not _FORMULAS.fullmatch(cell) and (int(shape["number"][:9]) > 12 or cell[1:].isdecimal()):
        return not re.fullmatch(r"[A-Z]\d+[A-Z][a-z]?", cell) or int(shape["number"][:9]) > 100  # W24Re is an alloy
    if not re.search(r"\d", cell) or not re.search(r"[A-Z]{2,}[ -]?\d|[a-zé]{3}|^\d+[A-Z]{0,2}$", cell):
        return False
    with suppress(InputError):
        return not read_composition(cell, "at")
    return True
