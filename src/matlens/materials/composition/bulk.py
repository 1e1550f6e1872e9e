"""A column of formulas read at once, as arrays, as far as they are written in the commonest ways.

Those are subscripts (``Al0.5CoCrFeNi``), groups that share a whole (``(CoCrFeNi)95Nb5``) and dash notation
(``Ti-6Al-4V``), each perhaps followed by its basis or a usual label. Whatever ``grammar`` would stop to think about
is left to it, and a test holds the two to the same results.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.errors import InputError
from matlens.folds import numbered
from matlens.materials.blocks import starts_of
from matlens.materials.composition import labels
from matlens.materials.composition.case import METALS
from matlens.materials.composition.grammar import MAY_BE_SLIP, formula_alone
from matlens.materials.composition.terms import GROUP_SHARE, Judgement
from matlens.materials.elements import SYMBOLS, atomic_masses
from matlens.materials.listing import Materials
from matlens.patterns import regex

_SYMBOL, _AMOUNT = "[A-Z][a-z]?+", r"[0-9]{1,3}+(?:[.,][0-9]{1,20}+)?+"
_TERM = f"{_SYMBOL}(?:{_AMOUNT})?+"
_DASHED = f"{_SYMBOL}(?:-{_AMOUNT}{_SYMBOL}){{1,30}}+"
_GROUPED = rf"(?:(?:\((?:{_TERM}){{2,9}}+\)|{_SYMBOL}){_AMOUNT}){{2,9}}+"
_FORMS = regex(f"(?:{_TERM}){{2,30}}+|{_DASHED}|{_GROUPED}")
_SHAPES = str.maketrans(ascii_uppercase + ascii_lowercase + digits, "A" * 26 + "a" * 26 + "0" * 10)
_NOTE = regex(r"\([A-Za-z%. -]{2,30}[12]?\)|[a-z.]{2,7} ?%")
_PROBE = "Co25Cr25Fe25Ni25"
_NUMBERS_ALONE = bytes(code if chr(code) in ".0123456789" else 46 if chr(code) == "," else 32 for code in range(256))
_AT_ONCE = 4096

# Tables by element: Z - 1, and then a place for letters that spell none. Tin and bismuth may form compounds, and
# "-77K" is a temperature.
_UNKNOWN = len(SYMBOLS)
_IS_METAL = np.array([own in METALS for own in (*SYMBOLS, "")])
_IN_GROUPS = _IS_METAL & [own not in ("Sn", "Bi") for own in (*SYMBOLS, "")]
_IN_DASHES = np.array([own in METALS - {"K"} or own in ("B", "C", "N", "P", "S", "Si") for own in (*SYMBOLS, "")])
_ELEMENT = np.full((128, 128), _UNKNOWN, np.int16)
for _place, _symbol in enumerate(SYMBOLS):
    _ELEMENT[ord(_symbol[0]), ord(_symbol[1]) if _symbol[1:] else slice(ord("a"))] = _place


class Readings(NamedTuple):
    """The positions of the texts that were read, their materials, and by place among those, any judgements."""

    positions: Ints
    materials: Materials
    judgements: dict[int, tuple[Judgement, ...]]


class _Note(NamedTuple):
    """What follows a formula: the basis that it leaves in force, and what reading it takes."""

    basis: str | None
    judgements: tuple[Judgement, ...] = ()
    states_basis: bool = False


def read_usual(texts: Sequence[str], basis: str | None) -> Iterator[Readings]:
    """What ``read_composition`` would make of the texts that are simple, some thousands at a time.

    >>> [(positions, materials, judgements)] = read_usual(["Cu-30Zn", "CuZn3", "Cu-30Zn (at%)"], None)
    >>> positions.tolist(), [material.composition for material in materials]
    ([1, 2], [{'Cu': 0.25, 'Zn': 0.75}, {'Cu': 0.7, 'Zn': 0.3}])
    """
    for first in range(0, len(texts), _AT_ONCE):
        formulas, notes, note_of = _parted(own := texts[first : first + _AT_ONCE], basis)
        is_simple = _have_usual_form(formulas) & np.array(list(map(bool, notes)))[note_of]
        if not is_simple.any():
            continue
        formulas, note_of = list(compress(formulas, is_simple.tolist())), note_of[is_simple]
        terms, known = _Terms(formulas), [note or _Note(None) for note in notes]
        amounts, is_read, are_shares = _amounts(terms, formulas, known, note_of)
        with np.errstate(all="ignore"):
            shares = amounts / terms.sum(amounts)[terms.rows]
        kept, positions = is_read[terms.rows], np.flatnonzero(is_simple)[is_read]
        names, starts = np.array(own, object)[positions], starts_of(terms.sizes[is_read])
        materials = Materials(names, starts, terms.elements[kept], shares[kept], np.full(len(names), None))
        choices = [(*note.judgements, *[GROUP_SHARE] * shared) for note in known for shared in (0, 1)]
        chosen = (2 * note_of + are_shares)[is_read]
        judged = np.flatnonzero(np.array(list(map(bool, choices)))[chosen])
        judgements = dict(zip(judged.tolist(), map(choices.__getitem__, chosen[judged].tolist()), strict=True))
        yield Readings(first + positions, materials, judgements)


def _parted(texts: Sequence[str], basis: str | None) -> tuple[Sequence[str], list[_Note | None], Ints]:
    """Each text up to its first space; the meanings of what follows, with that of nothing first; and each text's."""
    if " " not in "".join(texts):
        return texts, [_Note(basis)], np.zeros(len(texts), int)
    formulas = [text.partition(" ")[0] for text in texts]
    tails = ["", *map(str.removeprefix, texts, formulas)]
    notes = [_meaning(tail[1:], basis) if tail else _Note(basis) for tail in dict.fromkeys(tails)]
    return formulas, notes, numbered(tails)[1:]


def _have_usual_form(formulas: Sequence[str]) -> Bools:
    """The form depends only on where the capitals, small letters and digits stand, and few such shapes occur."""
    shapes = " ".join(formulas).translate(_SHAPES).split(" ")
    usual = set(filter(_FORMS.fullmatch, set(shapes)))
    return np.fromiter(map(usual.__contains__, shapes), bool, len(shapes))


def _meaning(tail: str, basis: str | None) -> _Note | None:
    """What the grammar makes of a basis or label that means the same after any alloy; None for anything else."""
    if not _NOTE.fullmatch(tail):
        return None
    judgements: list[Judgement] = []
    try:
        formula, stated, _ = formula_alone(f"{_PROBE} {tail}", judgements)
    except InputError:
        return None
    is_label = not stated and labels.is_usual_label(tail[1:-1])
    is_basis = stated in ("at", "wt") and basis in (None, stated) and not judgements and "equi" not in tail.lower()
    return _Note(stated or basis, tuple(judgements), is_basis) if formula == _PROBE and (is_label or is_basis) else None


class _Terms:
    """The elements of some formulas that have the right form, end to end.

    Attributes:
        rows: The formula that each belongs to.
        numbers: What is written for each, or 1.
        groups: The bracket that each stands in, counted over all formulas; -1 if none.
        group_numbers: What is written after each bracket.
    """

    def __init__(self, formulas: list[str]) -> None:
        text = "\n".join([*formulas, "\n"]).encode()
        letters = np.frombuffer(text, np.uint8)
        places = np.flatnonzero((letters - ord("A") < 26) | (letters - ord("(") < 2))  # capitals and brackets
        signs, following = letters[places], letters[places + 1]
        ends = np.flatnonzero(letters == ord("\n"))[:-1]
        rows = np.repeat(np.arange(len(ends)), np.diff(np.searchsorted(places, ends), prepend=0))
        self.is_dashed, self.is_grouped = np.zeros((2, len(formulas)), bool)
        after = places + 1 + (following >= ord("a"))
        self.is_dashed[rows[letters[after] == ord("-")]] = True
        self.is_grouped[rows[signs == ord("(")]] = True
        beside = np.where(self.is_dashed[rows], places - 1, after)
        is_numbered, numbers = letters[beside] - ord("0") < 10, np.ones(len(places))
        if is_numbered.any():
            numbers[is_numbered] = _numbers(text.translate(_NUMBERS_ALONE))
        own, closed = signs >= ord("A"), np.cumsum(signs == ord(")"))
        self.rows, self.numbers, self.is_numbered = rows[own], numbers[own], is_numbered[own]
        self.elements = _ELEMENT[signs[own], following[own]]
        self.groups = np.where(np.cumsum(signs == ord("(")) > closed, closed, -1)[own]
        self.group_numbers = numbers[signs == ord(")")]
        self.sizes = np.bincount(self.rows)

    def sum(self, values: Floats) -> Floats:
        """Each formula's total, added in the order of writing."""
        return np.asarray(np.bincount(self.rows, values), float)

    def any(self, flags: Bools) -> Bools:
        found = np.zeros(len(self.sizes), bool)
        found[self.rows[flags]] = True
        return found

    def are_distinct(self) -> Bools:
        """Whether each formula has known elements, each once and with an amount above zero."""
        keys = np.sort(self.rows * 128 + self.elements)
        return ~self.any((np.diff(keys, prepend=-1) == 0) | (self.elements == _UNKNOWN) | (self.numbers == 0))


def _numbers(text: bytes) -> Floats:
    """The numbers between spaces. Short ones are quotients of exact integers, and so rounded as by ``float``."""
    letters = np.frombuffer(text, np.uint8)
    starts, ends = np.flatnonzero(np.diff(letters > ord(" "))).reshape(-1, 2).T + 1
    if (longest := (ends - starts).max()) > 8:
        return np.fromstring(text, sep=" ")
    whole, scale = np.zeros((2, len(starts)), np.int32)
    for place in range(longest):
        letter = letters.take(np.minimum(starts + place, ends))
        is_digit = letter >= ord("0")
        factor = is_digit * np.int32(9) + 1
        whole, scale = whole * factor + is_digit * (letter & 15), scale * factor + (letter == ord("."))
    return np.asarray(whole / np.maximum(scale, 1))


def _amounts(terms: _Terms, formulas: list[str], notes: list[_Note], note_of: Ints) -> tuple[Floats, Bools, Bools]:
    """Each element's amount of atoms; which formulas that holds for; and in which a group's share took a judgement."""
    traits = [(note.basis is not None, note.basis == "wt", note.states_basis) for note in notes]
    has_basis, by_weight, states_basis = np.array(traits)[note_of].T
    total, are_metals = terms.sum(terms.numbers), ~terms.any(~_IS_METAL[terms.elements])
    has_gaps, is_plain = terms.any(~terms.is_numbered), (note_of == 0) & ~by_weight

    is_read = np.where(by_weight | states_basis, ~has_gaps & (abs(total - 100) < 0.49), True) & (are_metals | is_plain)
    is_read &= ((abs(total - 100) < 0.49) | (abs(total - 100) > 10.01)) & ~terms.any(terms.numbers >= 100)
    is_read &= ~(has_gaps & terms.any(terms.numbers >= 10)) & ~terms.is_dashed & ~terms.is_grouped
    doubtful = np.flatnonzero(is_read & ~are_metals)
    is_read[doubtful] = [not MAY_BE_SLIP.search(formulas[row].replace(",", ".")) for row in doubtful.tolist()]
    is_read[is_read] = ~np.array(labels.may_be_names(list(compress(formulas, is_read.tolist()))), bool)

    amounts: Floats = terms.numbers
    are_shares = np.zeros(len(total), bool)
    if terms.is_grouped.any():
        amounts, is_whole, are_shares = _shared_out(terms)
        is_read |= terms.is_grouped & is_whole & ~by_weight & ~terms.any(~_IN_GROUPS[terms.elements])
    if terms.is_dashed.any():
        solutes = terms.sum(terms.numbers * terms.is_numbered)
        amounts = np.where(terms.is_dashed[terms.rows] & ~terms.is_numbered, 100 - solutes[terms.rows], amounts)
        is_read |= terms.is_dashed & has_basis & (solutes < 99.99) & ~terms.any(~_IN_DASHES[terms.elements])
    if by_weight.any():
        amounts = np.where(by_weight[terms.rows], amounts / np.append(atomic_masses(), 1)[terms.elements], amounts)
    return amounts, is_read & terms.are_distinct(), are_shares


def _shared_out(terms: _Terms) -> tuple[Floats, Bools, Bools]:
    """The amounts if a bracket's number is its share; whether those make a whole; and whether multiplying differs."""
    is_inside = terms.groups >= 0
    groups, outer = terms.groups[is_inside], terms.numbers.copy()
    shared, multiplied = terms.numbers.copy(), terms.numbers.copy()
    with np.errstate(all="ignore"):
        shared[is_inside] *= (terms.group_numbers / np.bincount(groups, terms.numbers[is_inside]))[groups]
    multiplied[is_inside] *= terms.group_numbers[groups]
    outer[is_inside] = terms.group_numbers[groups] * (np.diff(groups, prepend=-1) > 0)
    whole, total = terms.sum(outer), terms.sum(multiplied)
    gaps = abs(shared * total[terms.rows] - multiplied * whole[terms.rows])
    is_whole = ((abs(whole - 100) < 0.49) | (abs(whole - 1) < 0.0049)) & ~terms.any(~(shared > 0))
    return shared, is_whole, terms.is_grouped & terms.any(gaps > 1e-4 * multiplied * whole[terms.rows])
