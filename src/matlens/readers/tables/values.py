"""Numbers and labels as people type them: ``1198 ± 27``, ``150-200``, ``>50``, ``1,5``, `` bcc``."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, filterfalse

import numpy as np

from matlens.arrays import Floats
from matlens.materials.composition.terms import Judgement
from matlens.patterns import regex
from matlens.readers.tables.sheet import Exact, Percent
from matlens.readers.tables.table import Table
from matlens.units import Unit, split_header, typed_unit

_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!", "#DATA!", "#ERROR!"}
# The same in German, French, Spanish, Portuguese, Italian and Russian, in LibreOffice, and in too narrow a column.
_ERRORS |= {"#NV", "#WERT!", "#ZAHL!", "#BEZUG!", "#VALEUR!", "#NOMBRE!", "#NOM?", "#N/D", "#¡REF!", "#¡DIV/0!"}
_ERRORS |= {"#¡VALOR!", "#¡NUM!", "#¿NOMBRE?", "#VALOR!", "#NÚM!", "#NOME?", "#VALORE!", "#RIF!", "#Н/Д", "#ССЫЛКА!"}
_ERRORS |= {"#ЗНАЧ!", "#ДЕЛ/0!", *(f"Err:{code}" for code in range(501, 541)), *("#" * n for n in range(3, 30))}
_UNKNOWN = _ERRORS | {"?", "??", "???", "？"}
_BLANKS = _UNKNOWN | {"", "NA", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "<NA>", "NULL", "null", "\\N"}
_BLANKS |= {"-", "--", "–", "—"}
_NOT_MEASURED = {"nr", "n.r.", "n/r", "n.m.", "missing", "unknown", "tbd", "not measured", "not reported"}
_NOT_MEASURED |= {"not available"}
_NO_NUMBER = _NOT_MEASURED | {"na", "n/a", "none", "nd", "n.d.", "n.d", "---", "−", "/", ".", "…", "..."}

_PLAIN = regex(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_GROUPED = regex(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SIMPLE = regex(rf"(?!{_GROUPED.pattern}$)-?[0-9]{{1,20}}+(?:[.,][0-9]{{1,20}}+)?+")  # the same number in any table
_THOUSANDS = regex(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_DIGITS = r"(?:\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d++(?:[.,]\d++)*+\.?|[.,]\d++)"
_NUMBER = rf"[-+]?{_DIGITS}(?:[eEdD][-+]?\d++)?"
_UNIT = r"(?:[^\W\d]|[%°])[\w%°/^.·*√ -]{0,20}?"
_VALUE = regex(
    rf"(?P<about>[~≈∼]|ca\.?|approx\.?|about)? ?(?P<first>{_NUMBER})(?: ?%(?= ?[±(-]))?"
    rf"(?P<spread> ?\(?± ?(?:{_NUMBER})?%?\)?| ?\({_DIGITS}\)| ?\+{_DIGITS} ?/ ?-{_DIGITS})?"
    rf"(?: ?(?:-|~|to|\.\.\.?) ?(?P<last>{_NUMBER}))? ?(?P<unit>{_UNIT})?"
    r"(?P<mark> ?[*†‡]+| ?\[[\d, -]+\]|,? ?\([nN] ?= ?\d+\))?"
)
RUN_OUT = (
    r"run[ -]?outs?|r[./ ]?o\.?|dnf|unbroken|unfailed|survived|suspended|discontinued|interrupted|stopped|ongoing"
    r"|(?:no|not|did not) (?:fail(?:ed|ure)?|break|broken|ruptured?|fractured?)|durchläufer"
)
_AT_LEAST = r"[>≥⩾≧≳]=?|=>|\\geq?|\\gt|above|over|(?:more|greater) than|at least|exceeds|min\.?"
_AT_MOST = r"[<≤⩽≦≲]=?|=<|\\leq?|\\lt|below|under|less than|at most|up to|max\.?"
_REMARK = r"(?: ?\([^\d()]*\))?"
_BOUNDS = [
    (side, regex(pattern.replace("VALUE", rf"(?P<value>[~≈]? ?{_NUMBER}.*?)"), re.IGNORECASE))
    for side, pattern in [
        (1, rf"(?:{_AT_LEAST})? ?VALUE[ ,;]*(?<![a-z])[(\[]?(?:{RUN_OUT})[)\]]?"),
        (1, rf"(?:{RUN_OUT})(?: at|:)? ?\(?VALUE\)?"),
        (1, rf"(?:{_AT_LEAST}) ?VALUE{_REMARK}"),
        (-1, rf"(?:{_AT_MOST}) ?VALUE{_REMARK}"),
        (1, r"VALUE ?(?:\+|[→↑↗⟶➔]|-+>| or (?:more|above))"),
        (1, rf"(?P<value>{_NUMBER}) ?(?:\+(?P<unit> ?{_UNIT})|min\.)"),
        (-1, r"VALUE ?(?:max\.| or (?:less|below))"),
    ]
]
_NO_LIMIT = regex(rf"(?i)(?:<|below) ?(?:l\.?o\.?[dq]\.?|m?d\.?l\.?|detection(?: limit)?)|b\.?d\.?l\.?|{RUN_OUT}")
_SPELLINGS = [
    (regex(r"[$]|\\[,;]"), ""),
    (regex(r"\\pm|\+ ?/ ?-|\+-|Â±"), "±"),
    (regex(r"\\sim|\\approx"), "~"),
    (regex(r"\\%"), "%"),
    (regex(r"^(?=10\^)"), "1×"),
    # A pasted exponent is often no longer raised, and then only its sign shows it.
    (regex(r" ?(?:[xX×*·⋅]|\\times) ?10(?:\^|\*\*|(?=[-+]))[{(]?([-+]?\d++)(?![.,·]\d)[})]?"), r"e\1"),
    (regex(r"(?<=\d)·(?=\d)"), "."),
    (regex(r"\s+"), " "),
]
_WORD = regex(r"[^\d.,+-]")
_RAISED = regex(r"[⁻⁺⁰¹²³⁴-⁹]+")
_DASHES = str.maketrans("‐‑‒–—−º", "------°")
_ROOM = regex(r"(?i)r\.?t\.?|room(?: temp(?:erature|\.)?)?|ambient")


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. Positions count from 0.

    Attributes:
        values: NaN where the cell is blank, a bound or unreadable.
        bounds: For each cell such as ``>50``, 1 if it is a lower bound or -1 if an upper one, and its number.
            That is NaN if the cell gives none that can be read, as in ``<LOD``.
        faults: The cause for each cell that is unreadable.
        judgements: What was made of each cell that is more than a plain number.
    """

    values: Floats
    bounds: dict[int, tuple[int, float]] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    judgements: dict[int, Judgement] = field(default_factory=dict)


class _Unreadable(Exception):
    """A cell that is no number, with the cause."""


def is_blank(cell: str) -> bool:
    """Whether a cell is empty or holds a usual mark for a missing value."""
    return cell in _BLANKS


def filled(cells: Iterable[str]) -> list[str]:
    """The cells that are not blank."""
    return list(filterfalse(_BLANKS.__contains__, cells))


def is_unknown(cell: str) -> bool:
    """Whether a cell says that there is a value which is not known, as ``?`` and ``#REF!`` do and ``-`` does not."""
    return cell in _UNKNOWN or cell.lower() in _NOT_MEASURED


def is_not_available(cell: str) -> bool:
    """Whether a cell holds a mark such as ``n/a`` or ``NaN``, which means none in some tables only."""
    return cell.lower() in ("na", "n/a", "n.a.", "nan", "<na>", "null")


def is_numeric(cells: list[str]) -> bool:
    """Whether at least half of the filled cells are numbers; text among them is then a fault, not a category."""
    cells = filled(cells)
    sample = [
        cell for cell in cells[:: len(cells) // 500 + 1] if not (_lacks_number(cell) or _NO_LIMIT.fullmatch(cell))
    ]
    return bool(sample) and 2 * sum(map(_looks_numeric, sample)) >= len(sample)


def _lacks_number(cell: str) -> bool:
    return cell in _BLANKS or cell.lower() in _NO_NUMBER


def _looks_numeric(cell: str) -> bool:
    if _PLAIN.fullmatch(cell) or _ROOM.fullmatch(cell):
        return True
    text = _cleaned(cell)
    match = _VALUE.fullmatch(text)
    return bool((match and (not match["unit"] or typed_unit(match["unit"]))) or _bound(text))


def _bound(text: str) -> tuple[int, str] | None:
    """Which side of a bound the true value lies on, and the bound's own text."""
    for side, pattern in _BOUNDS:
        if match := pattern.fullmatch(text):
            return side, (match["value"] + (match.groupdict().get("unit") or "")).strip()
    return None


def read_numbers(table: Table, header: str, assumed: Unit | None = None) -> Numbers:
    """A column's numbers, in its own unit or, if it has none, in the one assumed."""
    cells = table.cells[header]
    if table.separator == "," or all(type(cell) is Exact for cell in cells):  # a point is then a decimal point
        with suppress(ValueError):
            is_plain = not "".join(cells).encode().translate(None, b"0123456789+-.eE")
            if is_plain and np.isfinite(values := np.fromiter(map(float, cells), float)).all():
                return Numbers(values)
    column = _Column(table, header, assumed)
    numbers = Numbers(np.full(len(table), np.nan))
    is_simple = np.fromiter(map(_SIMPLE.fullmatch, cells), bool, len(cells)) & (not column.has_whole_percentages)
    numbers.values[is_simple] = list(
        map(float, " ".join(compress(cells, is_simple.tolist())).replace(",", ".").split())
    )
    for position in np.flatnonzero(~is_simple).tolist():
        if _lacks_number(cell := cells[position]):
            continue
        try:
            if bound := column.bound(cell):
                numbers.bounds[position] = bound
                continue
            value, judgement = column.read(cell)
        except _Unreadable as error:
            numbers.faults[position] = str(error)
            continue
        if not math.isfinite(value):
            numbers.faults[position] = "the number is too large"
        else:
            numbers.values[position] = value
            if judgement:
                numbers.judgements[position] = Judgement(judgement, f"read as {value:.10g}")
    return numbers


def column_unit(table: Table, header: str) -> Unit:
    """The unit in a column's header, or else the one that most of its numbers are typed with."""
    if unit := split_header(header)[1]:
        return unit
    cells = table.cells[header]
    if not _WORD.search("".join(cells)):
        return Unit()
    typed: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        if _PLAIN.fullmatch(cell):
            typed[""] += count * (float(cell) != 0)  # a zero is seldom given its unit
        elif match := _VALUE.fullmatch(_cleaned(cell)):
            if match["unit"] and not typed_unit(match["unit"], header) and _bound(match[0]):
                continue
            typed[match["unit"] or ""] += count
    commonest = max(typed, key=typed.__getitem__, default="")
    return typed_unit(commonest, header) if commonest else Unit()


def _cleaned(cell: str) -> str:
    text = _RAISED.sub(lambda match: "^" + match[0], cell[:200]).translate(_DASHES)
    text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text.strip(" '\u200b") if len(cell) <= 200 else ""


@dataclass(frozen=True)
class _Column:
    """One column's habits, which settle what a single cell leaves open."""

    table: Table
    header: str
    assumed: Unit | None

    def bound(self, cell: str) -> tuple[int, float] | None:
        """The side and number of a cell that is a bound."""
        if isinstance(cell, Exact | Percent) or _PLAIN.fullmatch(cell):
            return None
        if _NO_LIMIT.fullmatch(text := _cleaned(cell)):
            return 0, math.nan
        is_minutes = text.endswith("min.") and self._goal and self._goal.conversion(Unit.parse("min"))
        if is_minutes or not (bound := _bound(text)):
            return None
        try:
            value = self.read(bound[1])[0]
        except _Unreadable:
            value = math.nan
        return bound[0], value if math.isfinite(value) else math.nan

    def read(self, cell: str) -> tuple[float, str]:
        """A cell's value, and the kind of judgement taken."""
        if isinstance(cell, Percent):
            return self._converted(float(cell[:-1]), "%"), ""
        if isinstance(cell, Exact) or (_PLAIN.fullmatch(cell) and not self._in_thousands(cell)):
            if self.has_whole_percentages and 0 < abs(float(cell)) <= 1:
                raise _Unreadable(f"among percentages, it may be {cell}% or {float(cell) * 100:g}%; add the sign")
            return float(cell), ""
        text = _cleaned(cell)
        if _ROOM.fullmatch(text):
            return self._converted(25.0, "°C"), "room temperature is taken as 25 °C"
        match = _VALUE.fullmatch(text)
        if match is None or (match["unit"] and not typed_unit(match["unit"], self.header)):
            raise _Unreadable("text among numbers; correct it, or leave the cell empty")
        value, judgement = self._number(match["first"]), ""
        if match["last"]:
            if (last := self._number(match["last"])) < value:
                raise _Unreadable("a range must go from low to high")
            value, judgement = (value + last) / 2, "a range is read as its midpoint"
        elif match["spread"]:
            judgement = "a value with an uncertainty is read as the value"
        elif match["about"] or match["mark"]:
            judgement = "a mark beside a value is set aside"
        elif self._in_thousands(match["first"]):
            judgement = "a separator is read as marking thousands"
        if match["unit"]:
            value = self._converted(value, match["unit"])
            is_as_shown = match["unit"] == "%" and str(self._goal).endswith("%")
            judgement = judgement or ("" if is_as_shown else "a unit is typed in the cell")
        return value, judgement

    def _number(self, text: str) -> float:
        text = re.sub(r"[ '’]", "", text).lower().replace("d", "e")
        signs = re.findall(r"[.,]", text)
        if len(signs) == 1:
            return float(text.replace(signs[0], "" if self._in_thousands(text) else "."))
        if signs:
            group = re.escape(signs[0])
            if not re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:(?!{group})[.,]\d+)?", text):
                raise _Unreadable("it has more than one decimal sign, or holds several numbers")
            text = text.replace(signs[0], "").replace(",", ".")
        return float(text)

    def _in_thousands(self, number: str) -> bool:
        """Whether a number such as 1,234 or 1.234 is in the thousands, going by its column and table."""
        match = _GROUPED.fullmatch(number)
        if match is None:
            return False
        sign, separator = match[1], self.table.separator
        own, has_hundreds = self._habits
        if own == {sign} or (sign == "." and "," not in own and separator == ","):
            return False
        signs = own or self.table.decimal_signs
        if has_hundreds and sign not in signs and (signs or (sign == "," and separator != ";")):
            return True
        if not own and not has_hundreds:
            if sign in signs or (not signs and (sign == "." or separator == ";")):
                return False
            if signs and sign == ",":
                return True
        if sign == "." and "," not in signs and (signs or separator != ";"):
            return False
        raise _Unreadable(
            f"{number} may be {number.replace(sign, '')} or about {float(number.replace(',', '.')):.2g}; "
            "write numbers with a decimal point and no thousands separator"
        )

    @cached_property
    def _habits(self) -> tuple[set[str], bool]:
        """The column's unmistakable decimal signs, and whether it has values that are surely 100 or more."""
        cells = set(self.table.cells[self.header])
        typed = (cell[:200] for cell in cells if not isinstance(cell, Exact))
        numbers = {number for cell in typed for number in re.findall(r"\d+(?:[.,]\d+)*", cell)}
        decimals = (re.search(r"([.,])\d+$", number) for number in numbers if not _THOUSANDS.fullmatch(number))
        has_hundreds = any(re.match(r"-?(?:[1-9]\d{2}(?![.,]\d{3}$)|\d+[.,]\d{3}[.,]\d)", cell) for cell in cells)
        return {match[1] for match in decimals if match}, has_hundreds

    @cached_property
    def has_whole_percentages(self) -> bool:
        """Whether most cells are percentages above 1, beside which a bare 0.25 may have lost its format."""
        signed = [cell for cell in self.table.cells[self.header] if cell.endswith("%")]
        whole = sum(bool(re.match(r"-?(?:[2-9]|[1-9]\d)", cell)) for cell in signed)
        return 2 * whole > len(self.table) and not split_header(self.header)[1]

    @cached_property
    def _goal(self) -> Unit | None:
        return column_unit(self.table, self.header) or self.assumed

    def _converted(self, value: float, typed: str) -> float:
        goal = self._goal
        if not goal:
            raise _Unreadable("the header gives no unit to compare it with; add one, as in 'T (°C)' or 'YS (MPa)'")
        unit = typed_unit(typed, self.header)
        conversion = unit.conversion(goal) or unit.as_share_of(goal)
        if conversion is None:
            raise _Unreadable(f"{typed} cannot be turned into the column's unit, {goal}")
        return value * conversion[0] + conversion[1]


def label_key(label: str) -> str:
    """What is left of a label without its case and spaces; for a number, its value.

    >>> label_key(" FCC + bcc"), label_key("1.0")
    ('fcc+bcc', '1')
    """
    if re.fullmatch(r"[-+]?\d{1,15}[.,]0+|\+\d{1,15}", label):
        return str(int(re.split(r"[.,]", label)[0]))
    return "".join(unicodedata.normalize("NFKC", label).replace("\u200b", "").casefold().split())


def read_labels(cells: list[str]) -> list[str | None]:
    """Each cell's label, in its commonest spelling; None for a blank."""
    counts = Counter(cells)
    spellings: dict[str, str] = {}
    labels: dict[str, str | None] = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        key = label_key(cell)
        spelling = key if re.fullmatch(r"-?\d+", key) else " ".join(cell.split())
        is_sign = cell == "-" and "+" in counts
        labels[cell] = None if is_blank(cell) and not is_sign else spellings.setdefault(key, spelling)
    return [labels[cell] for cell in cells]
