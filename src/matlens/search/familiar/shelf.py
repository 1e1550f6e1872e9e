"""Arrays that are made once and kept in one block."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from matlens.arrays import Floats

_Key = TypeVar("_Key", bound=Hashable)
_MADE_AT_ONCE = 64


class Shelf(Generic[_Key]):
    """Rows of one shape under keys, so that many are made or taken by one call.

    Each call into NumPy lets another thread in, and waiting to get back costs more than the work on one row.
    """

    def __init__(self) -> None:
        self.rows: Floats = np.empty(0)
        self._places: dict[_Key, int] = {}

    def places(self, keys: Sequence[_Key], make: Callable[[list[_Key]], Floats]) -> list[int]:
        """Where the keys' rows are in ``rows``, once ``make`` has given those that are new."""
        new = [key for key in dict.fromkeys(keys) if key not in self._places]
        needed = len(self._places) + len(new)
        for start in range(0, len(new), _MADE_AT_ONCE):
            made, count = make(batch := new[start : start + _MADE_AT_ONCE]), len(self._places)
            if needed > len(self.rows):
                kept, self.rows = self.rows[:count], np.empty((2 * needed, *made.shape[1:]), made.dtype)
                self.rows[:count] = kept.reshape(count, *made.shape[1:])
            self.rows[count : count + len(made)] = made
            self._places |= {key: place for place, key in enumerate(batch, count)}
        return [self._places[key] for key in keys]

    def take(self, keys: Sequence[_Key], make: Callable[[list[_Key]], Floats]) -> Floats:
        places = self.places(keys, make)
        return self.rows[places]
