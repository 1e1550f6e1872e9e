"""Deciding what each column is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from matlens.errors import InputError
from matlens.readers.audit import ColumnRole, listed
from matlens.readers.headers import is_unnamed, simplified, stem
from matlens.readers.schema import Schema
from matlens.readers.table import Table
from matlens.readers.values import is_blank, is_numeric
from matlens.units import split_header

_COUNTER = re.compile(
    r"(?i)(?:.*[ _])?(?:id|index|idx)|#|no\.?|nr\.?|row|entry|(?:sample|specimen|run)[ _]?(?:no\.?|#|number|id)?"
)
_SPLIT = re.compile(r"(?i)(?:cv[ _]?|k)?folds?(?:[ _].*|\d+)?|split|is[ _]?(?:train|test)|sample[ _]?weights?")
_UNCERTAINTY = r"(?:err|error|std|stdev|sd|unc|uncertainty)"


@dataclass
class Roles:
    """The role of each column so far. A column has one role."""

    table: Table
    assigned: dict[str, str] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)

    def claim(self, names: Sequence[str], role: str) -> list[str]:
        """Give a role to the columns that the names mean, and return their headers."""
        headers = list(dict.fromkeys(self.table.find(name) for name in names))
        for header in headers:
            if self.assigned.setdefault(header, role) != role:
                raise InputError(
                    f"Column {header!r} is given both as {self.assigned[header]} and as {role}. Give it one role."
                )
        return headers

    @property
    def free(self) -> list[str]:
        return [header for header in self.table.headers if header not in self.assigned]

    def claim_plain_inputs(self, targets: list[str], tested: list[str]) -> tuple[list[str], list[str]]:
        """Take as inputs the free columns of numbers, bookkeeping apart. Returns them and any notes."""
        notes = []
        numeric = [header for header in self.free if is_numeric(self.table.cells[header])]
        for header in numeric:
            if header in tested and len(set(self.table.cells[header])) == 1:
                self.details[header] = "the same in all rows picked"
            elif cause := self._bookkeeping(header, targets):
                self.details[header] = cause
                notes.append(f"Column {header!r} is not an input: it {cause}. --condition makes it one.")
        inputs = [header for header in numeric if header not in self.details]
        self.assigned |= dict.fromkeys(inputs, "input")
        if text := [h for h in self.free if h not in numeric and not all(map(is_blank, self.table.cells[h]))]:
            notes.append(f"Columns of text are not inputs unless named with --condition: {listed(text)}.")
        return inputs, notes

    def _bookkeeping(self, header: str, targets: list[str]) -> str:
        cells = self.table.cells[header]
        is_whole = all(cell.isdecimal() for cell in cells)
        is_first = header == self.table.headers[0] or header.startswith("Unnamed")
        if is_whole and is_unnamed(header) and is_first and not all(map(is_unnamed, self.table.headers)):
            return "is an unnamed index"
        if is_whole and _COUNTER.fullmatch(header) and len(set(cells)) == len(cells):
            return "numbers the rows"
        if _SPLIT.fullmatch(header):
            return "looks like fold labels or weights"
        for target in targets:
            name = re.escape(simplified(stem(target)))
            if cells == self.table.cells[target] or (stem(header) == stem(target) and split_header(header)[1]):
                return "repeats the target"
            if re.fullmatch(rf"{name}{_UNCERTAINTY}|{_UNCERTAINTY}{name}", simplified(stem(header))):
                return "is the target's uncertainty"
        return ""

    def described(self, schema: Schema, task: str, tested: list[str]) -> tuple[ColumnRole, ...]:
        """Every column's role and unit, for the audit."""
        details = self.details | {
            target: "classes" if task == "classification" else "numbers" for target in schema.targets
        }
        for column in schema.inputs:
            details[column.header] = (
                f"categories: {listed(list(column.categories))}" if column.categories else "numbers"
            )
        if schema.elements:
            details |= schema.elements.symbols | dict.fromkeys(schema.elements.others, "only named like an element")
        described = []
        for header in self.table.headers:
            role = self.assigned.get(header, "row test" if header in tested else "not used")
            unit = "" if role in ("formula", "structure") else str(split_header(header)[1])
            if role == "element" and schema.elements:
                unit = schema.elements.basis + (
                    "%" if schema.elements.amounts == "percent" else f" {schema.elements.amounts}"
                )
            detail = "ignored as asked" if role == "ignored" else details.get(header, "")
            described.append(ColumnRole(header, "not used" if role == "ignored" else role, unit, detail))
        return tuple(described)
