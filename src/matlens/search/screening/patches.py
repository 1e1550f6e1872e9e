"""Cutting a space into patches, and dealing the patches into work units of similar cost."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matlens.arrays import Ints
from matlens.expressions.families import Crossing, Listing, pack
from matlens.expressions.operators import DISTANCE, OVER, TIMES
from matlens.expressions.space import Space

_WIDTH = 1024
_HEIGHT = 8192
# Costs are in multiply-adds of a single-precision matrix product, of which a core does some 4e10 a second.
_LEAST_UNIT, _MOST_UNIT = 2e8, 1e11
_PER_CANDIDATE = 30
_PER_LISTED_VALUE = 150
_GPU_SPEED = 40  # how many cores an H100 stands for
_GPU_WIDTH, _GPU_VALUES, _LEAST_GPU_ROWS = 4096, 2**24, 512
_LEAST_GPU_AREA, _LEAST_GPU_LISTED = 2**17, 2**11  # a core is done with less before the device has its operands
LISTED_TILES = 4
"""A patch of listed candidates holds as many as that many tiles are wide."""


class Patch(NamedTuple):
    """Of one family of a space: a range of a crossing's left nodes by a range of its right ones, or listed keys."""

    family: int
    first: int
    last: int
    first_right: int = 0
    last_right: int = 0


def tile_width(n_rows: int, memory: int) -> int:
    """How many right nodes a tile has. Their values, in a few forms, take up to half of a worker's memory."""
    return int(np.clip(memory // (2 * 40 * n_rows), 8, _WIDTH))


def gpu_rows(n_rows: int) -> int:
    """What rows are padded to on a GPU, so that the folds of a table mostly share one shape."""
    return max(_LEAST_GPU_ROWS, 1 << (n_rows - 1).bit_length())


def gpu_width(n_rows: int) -> int:
    """The height and width of a tile on a GPU."""
    return int(np.clip(_GPU_VALUES // gpu_rows(n_rows), 128, _GPU_WIDTH))


def suits_gpu(patch: Patch) -> bool:
    height, width = patch.last - patch.first, patch.last_right - patch.first_right
    return height * width >= _LEAST_GPU_AREA if width else height >= _LEAST_GPU_LISTED


def candidate_cost(family: Crossing | Listing, n_rows: int, n_vectors: int) -> float:
    """What one candidate costs in a pass whose probe has ``n_vectors`` in its basis."""
    if isinstance(family, Listing):
        return _PER_LISTED_VALUE * n_rows
    if family.operators[0] in (TIMES, OVER):
        return (n_vectors + 2) * (n_rows + _PER_CANDIDATE / 3)
    if family.operators[0] is DISTANCE:
        return 3 * (n_vectors + 2) * (n_rows + _PER_CANDIDATE)
    return n_rows / len(family.operators) + _PER_CANDIDATE


def pass_cost(space: Space, n_vectors: int, gpu: bool = False) -> float:
    n_rows = space.nodes.n_rows
    return sum(
        len(family) * candidate_cost(family, n_rows, n_vectors) / _speed(family, gpu and len(family) >= _LEAST_GPU_AREA)
        for family in space.families
    )


def _speed(family: Crossing | Listing, gpu: bool) -> float:
    """Listed candidates are evaluated on the CPU, wherever their products run."""
    return _GPU_SPEED if gpu and isinstance(family, Crossing) else 1


def patches(space: Space, width: int, height: int = _HEIGHT) -> Iterator[tuple[Patch, int]]:
    """Patches that together hold each candidate once, with the number that each holds."""
    for number, family in enumerate(space.families):
        if isinstance(family, Listing):
            for first in range(0, len(family), LISTED_TILES * width):
                last = min(first + LISTED_TILES * width, len(family))
                yield Patch(number, first, last), last - first
            continue
        for first in range(0, len(family.left), height):
            start, stop = family.start[first : first + height], family.stop[first : first + height]
            low, high = int(start.min()), int(stop.max())
            step = -((low - high) // -((low - high) // width))  # equal widths, none above the limit
            for first_right in range(low, high, step):
                last_right = min(first_right + step, high)
                counts = np.minimum(stop, last_right) - np.maximum(start, first_right)
                used = np.flatnonzero(counts > 0)
                if len(used):
                    patch = Patch(number, first + int(used[0]), first + int(used[-1]) + 1, first_right, last_right)
                    yield patch, int(counts[used].sum()) * len(family.operators)


def work_units(space: Space, n_vectors: int, width: int, jobs: int, gpu: bool = False) -> list[list[Patch]]:
    """The patches in units of a few seconds at most, and in one for each worker if that is worth its cost.

    A unit begins with its largest patches, whose best soon set a high bar for the rest. The simplest come last.
    """
    n_rows, families = space.nodes.n_rows, space.families
    cut = patches(space, gpu_width(n_rows), gpu_width(n_rows)) if gpu else patches(space, width)
    costs = [candidate_cost(family, n_rows, n_vectors) for family in families]
    costed = sorted(
        ((size * costs[own.family] / _speed(families[own.family], gpu and suits_gpu(own)), own) for own, size in cut),
        reverse=True,
    )
    total = sum(cost for cost, _ in costed)
    n_units = jobs * int(np.ceil(total / _MOST_UNIT / jobs))
    n_units = min(n_units, int(total / _LEAST_UNIT / (10 if gpu else 1)))
    n_units = max(1, min(max(n_units, 2 * gpu), len(costed)))  # a lone unit would not be sent to a cluster's GPUs
    units: list[list[Patch]] = [[] for _ in range(n_units)]
    loads = [(0.0, number) for number in range(n_units)]
    for cost, patch in costed:
        load, number = loads[0]
        units[number].append(patch)
        heapq.heapreplace(loads, (load + cost, number))
    return [sorted(unit, key=lambda patch: patch[:2] == (0, 0)) for unit in units]


def keys_at(family: Crossing, first: int, first_right: int, shape: tuple[int, ...], places: Ints) -> Ints:
    """The keys at flat places in a tile of shape (operators, left, right)."""
    which, i, j = np.unravel_index(places, shape)
    codes = np.array([operator.code for operator in family.operators])
    return pack(codes[which], family.left[first + i], family.right[first_right + j])
