"""The columns that could be predicted, for a user who has not yet named one."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from matlens.patterns import regex
from matlens.readers.audit import Audit
from matlens.readers.leaks.columns import Bookkeeping
from matlens.readers.tables.headers import matching, stem
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import filled, is_numeric, read_labels, read_numbers
from matlens.wording import counted, listed

_MOST_CLASSES, _MOST_COLUMNS = 12, 200
_SETTING = regex(r"(?i)^T$|temp|time|duration|rate\b|load|pressure|year")


class Candidate(NamedTuple):
    """A column, the shortest ``name`` that means it, and its ``content`` in words."""

    header: str
    name: str
    content: str
    is_numeric: bool


def candidates(table: Table, audit: Audit | None) -> list[Candidate]:
    """The columns of numbers or of a few classes, but for materials, conditions and bookkeeping; the likeliest first.

    Results usually follow the material, but come last in a table of plain numbers.

    >>> from matlens.jobs.check import check
    >>> found = check({"alloy": ["CoCrNi", "FeNi3", "NbTi"], "T (K)": [4, 77, 300], "YS (MPa)": [168, 150, 210]})
    >>> [(own.name, own.content) for own in candidates(found.table, found.audit)]
    [('YS', '3 numbers from 150 to 210'), ('T', '3 numbers from 4 to 300')]
    """
    roles = {column.header: column.role for column in (audit.columns if audit else ())}
    free = [h for h in table.headers if roles.get(h, "not used") in ("not used", "input") and h not in table.objects]
    bookkeeping = Bookkeeping(table, [], are_classes=False)
    free = (free[::-1] if "input" in roles.values() else free)[:_MOST_COLUMNS]
    found = [own for header in free if (own := _candidate(table, header))]
    found = [own for own in found if not (own.is_numeric and bookkeeping.by_name(own.header))]
    return sorted(found, key=lambda own: (bool(_SETTING.search(own.name)), not own.is_numeric))


def _candidate(table: Table, header: str) -> Candidate | None:
    cells = table.cells[header]
    name = stem(header) if matching(stem(header), table.headers) == [header] else header
    if len(filled(table.distinct(header))) < 2:
        return None
    if is_numeric(cells):
        values = read_numbers(table, header).values
        if not len(values := values[np.isfinite(values)]):
            return None
        span = f"from {values.min():.6g} to {values.max():.6g}"
        return Candidate(header, name, f"{counted(len(values), 'number')} {span}", True)
    counts = Counter(filter(None, read_labels(cells)))
    if not 2 <= len(counts) <= min(_MOST_CLASSES, counts.total() - 1):
        return None
    return Candidate(header, name, f"classes {listed([label for label, _ in counts.most_common()], 3)}", False)
