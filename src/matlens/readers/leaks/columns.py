"""Why a column of numbers is no input of a plain table, though it could be read as one."""

import re

import numpy as np

from matlens.arrays import Floats
from matlens.folds import numbered
from matlens.patterns import regex
from matlens.readers.columns.grades import holds_grade_numbers
from matlens.readers.leaks import names
from matlens.readers.leaks.copies import Column, are_in_step, is_copy, is_recoded
from matlens.readers.leaks.counters import labelling, ordering
from matlens.readers.tables.headers import is_unnamed, simplified, stem
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import is_blank, read_labels, read_numbers
from matlens.units import split_header

_SPLIT = regex(r"(?i)(?:cv[ _]?|k)?folds?(?:[ _].*|\d+)?|split|is[ _]?(?:train|test)|sample[ _]?weights?")
_UNCERTAINTY = r"(?:err|error|std|stdev|sd|unc|uncertainty|stddev|sem|stderr|±|\+/?-)"
_SAMPLE = 300


class Bookkeeping:
    """Judges each column on a sample of the rows, and on all of them only if the sample gives cause."""

    def __init__(self, table: Table, targets: list[str], are_classes: bool) -> None:
        self.table, self.are_classes = table, are_classes
        self.targets = {header: self._target(header) for header in targets}
        self.picked = np.sort(np.random.default_rng(0).permutation(len(table))[:_SAMPLE])
        self.sample = table.take(self.picked.tolist())

    def by_name(self, header: str) -> str:
        """What the header and cells show the column to be, in words that follow "it"; "" if an input."""
        table, cells = self.table, self.table.cells[header]
        is_first = header == table.headers[0] or header.startswith("Unnamed")
        if is_unnamed(header) and is_first and all(map(str.isdecimal, cells)):
            if not all(map(is_unnamed, table.headers)):
                return "is an unnamed index"
        elif holds_grade_numbers(table, header):
            return "is a label, which names grades by number"
        elif _SPLIT.fullmatch(header):
            return "looks like fold labels or weights"
        elif cause := labelling(header, [cell for cell in self.sample.cells[header] if not is_blank(cell)] or cells):
            return cause
        for target in self.targets:
            name = re.escape(simplified(_bare(target)))
            if cells == table.cells[target] or (_bare(header) == _bare(target) and names.has_unit(header)):
                return "repeats the target"
            if re.fullmatch(rf"{name}{_UNCERTAINTY}|{_UNCERTAINTY}{name}", simplified(_bare(header))):
                return "is the target's uncertainty"
        return ""

    def by_values(self, header: str) -> str:
        """The same from how its numbers go with the target's."""
        some = read_numbers(self.sample, header).values
        known = some[np.isfinite(some)]
        may_count = (known % 1 == 0).all() and len(np.unique(known)) == len(known)
        for name, target in self.targets.items():
            theirs = target[self.picked]
            in_step = not self.are_classes and are_in_step(some, theirs)
            if self.are_classes:
                if is_recoded(some, theirs) and is_recoded(self._all(header), target):
                    return "repeats the target's classes"
            elif in_step and is_copy(Column(header, some), Column(name, theirs)):
                return "repeats the target"
            if may_count or in_step:
                is_first = header == self.table.headers[0]
                if cause := ordering(header, self._all(header), target, self.are_classes, is_first):
                    return cause
        return ""

    def _all(self, header: str) -> Floats:
        return read_numbers(self.table, header).values

    def _target(self, header: str) -> Floats:
        if not self.are_classes:
            return self._all(header)
        labels = np.array(read_labels(self.table.cells[header]), object)
        codes, is_filled = np.full(len(labels), np.nan), labels.astype(bool)
        codes[is_filled] = numbered(labels[is_filled])
        return codes


def _bare(header: str) -> str:
    """A header without its unit, whether that is in brackets or not."""
    name, unit = split_header(header)
    return name if unit else stem(header)
