"""Sets of candidates, described by their operands and never written out whole.

A candidate is one integer, its *key*: an operator's code and the numbers of its operand nodes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from matlens.arrays import Ints
from matlens.expressions.operators import Operator

_Keys = TypeVar("_Keys", int, Ints)

_BITS = 28
MAX_NODES = 2**_BITS


def pack(code: int | Ints, left: Ints, right: int | Ints = 0) -> Ints:
    """Keys from their parts. Code 0 with a node as ``left`` is that node itself."""
    parts = (np.asarray(part, dtype=np.int64) for part in (code, left, right))
    return np.asarray(next(parts) << 2 * _BITS | next(parts) << _BITS | next(parts))


def unpack(keys: _Keys) -> tuple[_Keys, _Keys, _Keys]:
    """The operator codes, left nodes and right nodes of keys."""
    return keys >> 2 * _BITS, keys >> _BITS & MAX_NODES - 1, keys & MAX_NODES - 1


@dataclass(frozen=True, eq=False)
class Listing:
    """Candidates named one by one."""

    keys: Ints

    def __len__(self) -> int:
        return len(self.keys)

    def chunks(self, size: int) -> Iterator[Ints]:
        """The keys, at most ``size`` at a time."""
        return (self.keys[first : first + size] for first in range(0, len(self.keys), size))


@dataclass(frozen=True, eq=False)
class Crossing:
    """``left[i] op right[j]`` for each operator and each ``start[i] <= j < stop[i]``.

    The ranges express symmetry, matching units and a limit on complexity alike. A crossing has one operator,
    except that sums and differences share one, because one matrix product scores both.
    """

    operators: tuple[Operator, ...]
    left: Ints
    right: Ints
    start: Ints
    stop: Ints

    def __len__(self) -> int:
        return len(self.operators) * int((self.stop - self.start).sum())

    def chunks(self, size: int) -> Iterator[Ints]:
        """The keys, at most ``size`` at a time."""
        ends = np.cumsum(self.stop - self.start)
        n_pairs = len(self) // len(self.operators)
        for first in range(0, n_pairs, size):
            pairs = np.arange(first, min(first + size, n_pairs))
            i = np.searchsorted(ends, pairs, side="right")
            j: Ints = np.asarray(self.stop[i] - (ends[i] - pairs))
            for operator in self.operators:
                yield pack(operator.code, self.left[i], self.right[j])


Family = Listing | Crossing
