"""Many materials, held as arrays. A ``Material`` is made only for a row that is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, pairwise
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints
from matlens.materials.blocks import starts_of
from matlens.materials.elements import ATOMIC_NUMBERS, SYMBOLS
from matlens.materials.material import Material

_SYMBOLS = np.array(SYMBOLS, object)
_MORE = [field.name for field in fields(Material)][2:]
_AT_ONCE = 256


@dataclass(frozen=True, eq=False, repr=False)
class Materials(Sequence[Material]):
    """A sequence of materials.

    Attributes:
        starts: Row i has the elements from ``starts[i]`` up to ``starts[i + 1]``, in the order of its formula.
        elements: Z - 1 of each.
        shares: The atomic fraction of each.
        whole: The material itself if it is more than a name and a composition, as with a structure; else None.

    >>> both = Materials.of([Material("CuZn", {"Cu": 0.5, "Zn": 0.5}), Material("W", {"W": 1.0})])
    >>> both[::-1][1].composition, both.symbols, both.fractions(compact=True).tolist()
    ({'Cu': 0.5, 'Zn': 0.5}, ['Cu', 'Zn', 'W'], [[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]])
    """

    names: NDArray[np.object_]
    starts: Ints
    elements: Ints
    shares: Floats
    whole: NDArray[np.object_]

    @classmethod
    def of(cls, materials: Sequence[Material | None]) -> "Materials":
        """None becomes a row with no name and no elements."""
        if isinstance(materials, Materials):
            return materials
        filled = [material or Material("", {}) for material in materials]
        compositions = [material.composition for material in filled]
        return cls(
            np.array([material.name for material in filled], object),
            starts_of(list(map(len, compositions))),
            np.fromiter(map(ATOMIC_NUMBERS.__getitem__, chain.from_iterable(compositions)), np.int16) - 1,
            np.fromiter(chain.from_iterable(composition.values() for composition in compositions), float),
            np.array(
                [material if any(getattr(material, name) for name in _MORE) else None for material in filled], object
            ),
        )

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<{len(self):,} materials: {', '.join(self.names[:3])}{', ...' * (len(self) > 3)}>"

    @overload
    def __getitem__(self, row: SupportsIndex) -> Material: ...

    @overload
    def __getitem__(self, row: slice) -> "Materials": ...

    def __getitem__(self, row: SupportsIndex | slice) -> Any:
        place: Any = range(len(self))[row]
        if isinstance(place, range):
            return self.take(np.arange(place.start, place.stop, place.step))
        return next(self._between(place, place + 1))

    def __iter__(self) -> Iterator[Material]:
        return chain.from_iterable(self._between(first, first + _AT_ONCE) for first in range(0, len(self), _AT_ONCE))

    def _between(self, first: int, last: int) -> Iterator[Material]:
        starts = self.starts[first : last + 1]
        own = slice(starts[0], starts[-1])
        pairs = list(zip(_SYMBOLS[self.elements[own]].tolist(), self.shares[own].tolist(), strict=True))
        spans = pairwise((starts - starts[0]).tolist())
        for name, whole, (begin, end) in zip(self.names[first:last], self.whole[first:last], spans, strict=True):
            yield whole or Material(name, dict(pairs[begin:end]))

    def take(self, rows: Ints) -> "Materials":
        """The rows at the given positions."""
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = starts_of(sizes)
        places = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes)
        return Materials(self.names[rows], starts, self.elements[places], self.shares[places], self.whole[rows])

    @classmethod
    def joined(cls, parts: Sequence["Materials"]) -> "Materials":
        """One part's rows after another's."""
        arrays = {name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
        return replace(cls(**arrays), starts=starts_of(np.concatenate([part.sizes for part in parts])))

    @classmethod
    def placed(cls, parts: Sequence[tuple[Ints, "Materials"]]) -> "Materials":
        """The rows of some parts, each of which comes with the positions that its rows are to have."""
        order = np.argsort(np.concatenate([positions for positions, _ in parts]), kind="stable")
        return cls.joined([part for _, part in parts]).take(order)

    @property
    def sizes(self) -> Ints:
        """The number of elements in each row."""
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        """The row of each of ``elements``."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def has_structure(self) -> NDArray[np.bool_]:
        found = self.whole.astype(bool)
        found[found] = [material.structure is not None for material in self.whole[found]]
        return found

    @property
    def counts(self) -> Ints:
        """How many rows hold each element, by Z - 1."""
        return np.bincount(self.elements, minlength=len(SYMBOLS))

    @property
    def symbols(self) -> list[str]:
        """The elements that some row has, by atomic number."""
        return list(_SYMBOLS[self.counts > 0])

    def fractions(self, compact: bool = False) -> Floats:
        """Atomic fractions with a column for each element by Z - 1 or, if ``compact``, for each of ``symbols``."""
        kept = (self.counts > 0) | (not compact)
        fractions = np.zeros((len(self), kept.sum()))
        fractions[self.owners, (np.cumsum(kept) - 1)[self.elements]] = self.shares
        return fractions

    def first_of_each_system(self) -> "Materials":
        """The first row with each set of elements."""
        marks = np.random.default_rng(0).integers(2**62, size=len(SYMBOLS))
        totals = np.append(0, np.cumsum(marks[self.elements]))  # sums wrap around, and their differences stay right
        return self.take(np.sort(np.unique(np.diff(totals[self.starts]), return_index=True)[1]))


def rows_left(parts: Sequence[tuple[Ints, object]], n_rows: int) -> Ints:
    """The positions that none of the parts has."""
    is_left = np.ones(n_rows, bool)
    for positions, _ in parts:
        is_left[positions] = False
    return np.flatnonzero(is_left)
