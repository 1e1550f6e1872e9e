"""Which rows are repeats of one specimen or batch, and so must be held out together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.errors import InputError
from matlens.folds import equal_rows, first_rows, joined_groups, numbered
from matlens.materials.composition.grouping import alloy_labels
from matlens.patterns import regex
from matlens.readers.columns.log import ReadingLog
from matlens.readers.columns.roles import Roles
from matlens.readers.contents import by_task
from matlens.readers.dataset import Dataset
from matlens.readers.leaks import likeness, names
from matlens.readers.tables.values import is_unknown, read_labels
from matlens.runtime.native_threads import single_threaded
from matlens.wording import counted, listed

_CODE = regex(r"([^\W\d_]{1,3})[-_ ]?\d[\d/-]*")
_NO_CODES = {"", "ref", "ht", "t"}  # references, heat treatments and tempers
_FEWEST_NAMED = 3
_FEWEST_UNNAMED = 8  # a column with fewer labels and no telling header is a category
_FEWEST_LEFT = 4


@dataclass(frozen=True, eq=False)
class _Guess:
    """A grouping, with what the rows of a group share in words that follow "Rows", and its column if it has one."""

    groups: Ints
    reason: str
    header: str | None = None
    fewest: int = likeness.FEWEST_GROUPS


class _Inputs(NamedTuple):
    values: Floats
    headers: list[str]


def with_named_batches(log: ReadingLog, data: Dataset, header: str) -> Dataset:
    """The data with the groups that a column names. A row with a blank there is a group of its own."""
    rows = _Rows(log, data, True)
    groups = rows.labels(header)
    batches = groups[rows.of_measurement]
    if data.folds is not None:
        n_folds = np.bincount(batches[first_rows(equal_rows(np.column_stack([batches, numbered(data.folds)])))])[
            batches
        ]
        if n_folds.max() > 1:
            label = log.table.cells[header][rows.positions[rows.of_measurement[n_folds.argmax()]]]
            raise InputError(
                f"The rows whose {header!r} is {label!r} lie in several of your folds, so they cannot be held out "
                "together. Give each group one fold, or leave out --group or --folds."
            )
    log.notes.append(f"Rows with the same {header!r} are held out together, as asked: {_sizes(groups)}.")
    return replace(data, batches=batches, batches_named=True)


@single_threaded  # its products are small, and threads of BLAS that are woken spin for a while
def with_batches(log: ReadingLog, roles: Roles, data: Dataset, shows_materials: bool) -> Dataset:
    """The data with the batches that its labels and inputs show, as far as enough groups are left to split."""
    if data.target is None or len(data) < 2 * _FEWEST_LEFT:
        return data
    rows, batches = _Rows(log, data, shows_materials), None
    for guess in rows.guesses(roles.free):
        before = rows.materials if batches is None else joined_groups(rows.materials, batches)
        after = joined_groups(before, guess.groups)
        is_named = guess.header is not None and names.names_batch(guess.header)
        if after.max() == before.max() and not (is_named and batches is None):
            continue
        if not rows.can_be_split(after, before, guess.fewest):
            if is_named:
                log.notes.append(
                    f"Rows are not grouped by {guess.header!r}, as too few groups would be left to test on."
                )
            continue
        batches = guess.groups if batches is None else joined_groups(batches, guess.groups)
        log.notes.append(
            f"Rows {guess.reason} are taken as repeats of one specimen or batch, and held out together: "
            f"{_sizes(guess.groups)}. --group COL names the groups, and --group none turns this off."
        )
        if guess.header:
            roles.assigned[guess.header] = "group"
    return data if batches is None else replace(data, batches=batches[rows.of_measurement])


def _sizes(groups: Ints) -> str:
    sizes = np.bincount(groups)
    span = f"{sizes.min():,} to " if sizes.min() < sizes.max() else ""
    return f"{counted(len(sizes), 'group')} of {span}{counted(int(sizes.max()), 'row')}"


class _Rows:
    """The used rows of a table, once each however many targets they have."""

    def __init__(self, log: ReadingLog, data: Dataset, shows_materials: bool) -> None:
        self.table, self.data, self.shows_materials = log.table, data, shows_materials
        numbers, self.firsts, self.of_measurement = np.unique(data.rows, return_index=True, return_inverse=True)
        self.positions = np.searchsorted(log.table.rows, numbers)

    def guesses(self, free: list[str]) -> Iterator[_Guess]:
        """The surest first. A named label comes last, as "specimen" may only count 1, 2, 3 within each heat."""
        columns = {h: self.labels(h) for h in free if not names.names_source(h) and self._may_label(h)}
        labels = [
            _Guess(groups, f"with the same {header!r}", header)
            for header, groups in sorted(columns.items(), key=lambda item: -item[1].max())
            if groups.max() + 1 < len(groups)
        ]
        named = [guess for guess in labels if self._is_named(str(guess.header))]
        ordered = [*named, *(guess for guess in labels if guess not in named)]
        shown = [guess for guess in ordered if self._shows_batches(guess)]
        yield from shown
        yield from self._unlabelled()
        yield from (replace(guess, fewest=_FEWEST_NAMED) for guess in named if guess not in shown)

    def labels(self, header: str) -> Ints:
        """A number that rows with the same label share."""
        cells = self.table.cells[header]
        labels = read_labels([cells[position] for position in self.positions.tolist()])
        codes = numbered(labels)
        is_nameless = np.array([label is None or is_unknown(label) for label in dict.fromkeys(labels)])[codes]
        return numbered(np.where(is_nameless, -1 - np.arange(len(codes)), codes))

    def can_be_split(self, after: Ints, before: Ints, fewest: int) -> bool:
        largest = np.bincount(after).max()
        if after.max() + 1 < fewest or largest > max(0.6 * len(after), np.bincount(before).max()):
            return False
        sizes = (np.bincount(after[self.of_measurement[own]]) for _, own in by_task(self.data))
        return all(own.sum() - own.max() >= _FEWEST_LEFT for own in sizes if len(own))

    @cached_property
    def materials(self) -> Ints:
        """What is held out together anyway. One composition throughout tells no rows apart."""
        if self.fractions is not None:
            labels = alloy_labels(self.fractions)
            return labels if labels.any() else np.arange(len(labels))
        if self.data.groups is not None:
            return numbered(self.data.groups[self.firsts])
        return equal_rows(self.inputs.values)

    @cached_property
    def fractions(self) -> Floats | None:
        materials = self.data.materials
        return None if materials is None else materials.take(self.firsts).fractions(compact=True)

    @cached_property
    def inputs(self) -> _Inputs:
        """The inputs that vary, with categories numbered and numbers scaled to at most 1."""
        values = self.data.coded_inputs[self.firsts]
        varies = (values != values[0]).any(axis=0)
        scaled = values[:, varies] / np.abs(values[:, varies]).max(axis=0) + 0.0
        return _Inputs(scaled, list(compress(self.data.inputs, varies)))

    @cached_property
    def target(self) -> Floats:
        """The ranks of the commonest task's values; NaN in the other rows. Equal values share their mean rank."""
        own = max(sorted(by_task(self.data), key=lambda task: task[0]), key=lambda task: task[1].sum())[1]
        _, places, counts = np.unique(np.asarray(self.data.target)[own], return_inverse=True, return_counts=True)
        ranks = np.full(len(self.firsts), np.nan)
        ranks[self.of_measurement[own]] = (np.cumsum(counts) - (counts - 1) / 2)[places]
        return ranks

    def _is_named(self, header: str) -> bool:
        """A column "charge" of numbers is a quantity, and one of text a German heat."""
        is_charge = names.words(header) == "charge" and any(cell[:1].isalpha() for cell in self.table.cells[header])
        return is_charge or names.names_batch(header)

    def _may_label(self, header: str) -> bool:
        """Whether a column could hold labels, which measurements with units or decimals are not."""
        if names.names_batch(header):
            return True
        cells = self.table.cells[header][:200]
        are_measured = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)
        return not (are_measured or names.has_unit(header) or names.names_category(header))

    def _shows_batches(self, guess: _Guess) -> bool:
        """Whether a column's labels go with the inputs as a specimen's name does, or are many short codes."""
        groups, header = guess.groups, str(guess.header)
        if np.count_nonzero(np.bincount(groups) > 1) < _FEWEST_UNNAMED:
            return False
        codes = [_CODE.fullmatch(cell) for cell in set(self.table.cells[header]) if cell]
        prefixes = {code[1].casefold() if code else "" for code in codes}
        are_codes = len(prefixes) == 1 and not prefixes & _NO_CODES and len(groups) <= 12 * (groups.max() + 1)
        if are_codes and not self._is_named(header):
            return True
        if self.fractions is not None:
            within = likeness.scatter_within(groups, self.fractions).sum()
            is_counted = self.data.schema.material == "structure"
            return not is_counted and bool(within < min(0.015**2, 0.05 * self.fractions.var(axis=0).sum()))
        values = self.inputs.values
        if self.shows_materials or not values.size:
            return False
        is_steady = likeness.scatter_within(groups, values) < 0.05 * values.var(axis=0)
        return bool(2 * is_steady.sum() >= len(is_steady) and likeness.n_unrelated(values[:, is_steady]) >= 2)

    def _unlabelled(self) -> Iterator[_Guess]:
        if self.fractions is not None:
            is_typed = self.data.schema.material != "structure"
            if is_typed and (groups := likeness.analysed_again(self.fractions, lambda: self.target)) is not None:
                yield _Guess(groups, "whose compositions differ only by a little scatter")
        elif not self.shows_materials and len(self.inputs.headers) > 1:
            values, headers = self.inputs
            for find, how in ((likeness.equal_but_logged, "equal"), (likeness.nearly_equal, "nearly equal")):
                for groups, kept in find(values, self.target):
                    yield _Guess(groups, f"that are {how} in {listed(list(compress(headers, kept)), 6)}")
