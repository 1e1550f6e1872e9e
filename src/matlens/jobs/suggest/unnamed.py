"""What the columns that neither a goal nor a condition names say of the rows."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from matlens.arrays import Bools, Ints
from matlens.design.pool import material_headers
from matlens.jobs.suggest.campaign import Sheet
from matlens.patterns import regex
from matlens.readers.columns.measurements import with_unit
from matlens.readers.leaks.columns import Bookkeeping
from matlens.readers.schema import InputColumn
from matlens.readers.tables.values import is_blank, is_numeric, read_labels, read_numbers
from matlens.units import split_header

LIKE_A_CONDITION = regex(r"(?i)temp|^T\b|\btime\b|process|treat|test|rate\b")
# A test's number, date or outcome is no condition. Many results are temperatures, times or rates too, so those count
# only if they stand alone or belong to a step that somebody sets.
_ROUTE = regex(r"\b(?:process(?:ing|ed)?|\w*treat(?:ment|ed)?)\b|test\w* (?:type|mode|method)|type of test|^test$")
_AMOUNT = regex(r"\b(?:temp|temperature|t|time|rate)\b")
_ALONE = regex(r"t|(?:temp|temperature|time)(?: (?:in )?(?:deg ?)?(?:[ckfhs]|min))?")
_STEP = regex(
    r"\b(?:test|measur|anneal|age?ing|temper(?:ing)?\b|sinter|solution|homogeni|austeniti|calcin|quench|cooling|heating"
    r"|preheat|hold|dwell|soak|roll|forg|extru|press|milling|casting|pour|deform|strain|load|expos|immers|irradiat"
    r"|furnace|substrate|deposition|synthesis|reaction|scan|feed|flow|service|operat|ambient)"
)
_OUTCOME = regex(r"creep|ruptur|fail|fractur|critical|onset|peak|transition|transform|harden|ability|max|\bto\b")
_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PLANNED = regex(r"(?i)mass|weight|cost|price|date|year|batch|round|lot\b")
# A setting has few values, each in this many rows on average. What was measured has many.
_REPEATS, _MOST_LABELS = 3, 12
_PATCHY = 0.1


def settings_among(
    sheet: Sheet, numbers: Ints, headers: Sequence[str], named: Collection[str]
) -> Iterator[tuple[str, InputColumn, NDArray[Any], Any]]:
    """Of these columns, the conditions that vary among some rows, with their values there and the commonest one.

    A blank counts as the commonest, so that the rows of a pasted batch bear on what was predicted for them.
    """
    table = sheet.table.take(np.searchsorted(sheet.table.rows, numbers).tolist())
    for header in (header for header in headers if header in named or _names_a_setting(header)):
        if is_number := is_numeric(table.cells[header]):
            values: NDArray[Any] = read_numbers(table, header).values
        else:
            values = np.array(read_labels(table.cells[header]), object)
        if (blanks := pd.isna(values)).mean() > 0.5:
            continue
        values[blanks] = usual = Counter(values[~blanks].tolist()).most_common(1)[0][0]
        levels = sorted(set(values.tolist()))
        if 1 < len(levels) <= min(len(values) / _REPEATS, np.inf if is_number else _MOST_LABELS):
            yield header, InputColumn(with_unit(table, header), None if is_number else tuple(levels)), values, usual


def _names_a_setting(header: str) -> bool:
    """A result that was taken for a setting would be held fixed, and would hide what the elements do.

    >>> [_names_a_setting(text) for text in ("T (°C)", "AgingTime", "strain rate", "wear rate", "Curie temperature")]
    [True, True, True, False, False]
    """
    words = " ".join(_WORD.findall(split_header(header)[0])).lower()
    is_set = _ROUTE.search(words) or _ALONE.fullmatch(words) or (_AMOUNT.search(words) and _STEP.search(words))
    return bool(is_set) and not _OUTCOME.search(words)


def measured_otherwise(sheet: Sheet, numbers: Ints, has_result: Bools, named: Collection[str]) -> Bools:
    """Which of the rows without a result are not awaited, but were measured for something else, as in the literature.

    Such a row has a number in a column that finished rows often lack. One that all of them have was known in advance,
    or comes before the result. Where most rows without a result are so, only those at the table's end are awaited.
    """
    found = np.zeros(len(numbers), bool)
    if has_result.all():
        return found
    table = sheet.table.take(np.searchsorted(sheet.table.rows, numbers).tolist())
    taken, bookkeeping = {*named, *material_headers(sheet.schema)}, Bookkeeping(table, [], are_classes=False)
    for header, cells in table.cells.items():
        if header not in taken and not LIKE_A_CONDITION.search(header) and not _PLANNED.search(header):
            blanks = np.array(list(map(is_blank, cells)))
            is_patchy = blanks[has_result | ~has_result.any()].mean() > _PATCHY
            if is_patchy and is_numeric(cells) and not bookkeeping.by_name(header):
                found |= ~blanks
    is_open = ~has_result & ~np.isin(numbers, sheet.awaited)
    if 2 * np.sum(found & is_open) > is_open.sum():
        found[: np.flatnonzero(found | has_result)[-1]] = True
    return np.asarray(found & is_open)
