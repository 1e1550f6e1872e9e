"""Which compositions are one alloy, rounded in different ways. This is the one meaning of "the same composition"."""

from collections.abc import Callable

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.folds import equal_rows, numbered
from matlens.materials.listing import Materials

# Two fractions agree if they differ by less than 0.2 at.% and by less than 5% of themselves.
_ABSOLUTE, _RELATIVE = 0.00199, 0.05
_APART = 1e5  # between elements, on a scale on which any two fractions are closer than that
_ROUNDING = 1e-6
_FEW = 2000  # so many rows are compared in pairs, which spares most tables a quarter second of importing SciPy


def alloy_labels(compositions: Floats | Materials) -> Ints:
    """Numbers from 0, in order of appearance, shared by rows with the same elements in nearly the same amounts.

    Each row agrees with its group's first member, so a dense series is cut into short pieces and never chained.

    Args:
        compositions: Atomic fractions, as a matrix with a column per element, or materials.

    >>> alloy_labels(np.array([[1 / 3, 2 / 3], [0.333, 0.667], [0.001, 0.999], [0.002, 0.998]])).tolist()
    [0, 0, 1, 2]
    """
    fractions, elements = _packed(compositions)
    rows, clumps = _clumps(fractions, elements)
    leaders = np.arange(len(fractions))
    if len(rows):
        starts = np.flatnonzero(np.diff(clumps, prepend=-1))
        ends = np.append(starts[1:], len(rows))
        leaders[rows] = np.repeat(rows[starts], ends - starts)
        places = _in_tolerances(fractions[rows])
        widths = (np.maximum.reduceat(places, starts) - np.minimum.reduceat(places, starts)).max(axis=1)
        are_apart = (ends - starts == 2) & (widths > 1)
        leaders[rows[starts[are_apart] + 1]] = rows[starts[are_apart] + 1]
        for start, end in zip(starts[(widths >= 1) & ~are_apart], ends[(widths >= 1) & ~are_apart], strict=True):
            members = rows[start:end]
            leaders[members] = members[_leaders(fractions[members][:, fractions[members[0]] > 0])]
    return numbered(leaders)


def _packed(compositions: Floats | Materials) -> tuple[Floats, Ints]:
    """Each row's fractions and their elements' numbers, in the order of the elements and padded with zeros."""
    if isinstance(compositions, np.ndarray):
        rows, columns = np.divmod(np.flatnonzero(compositions > 0), compositions.shape[1])
        numbers, shares = columns + 1, compositions[rows, columns]
    else:
        rows, numbers, shares = compositions.owners, compositions.elements + 1, compositions.shares
        order = np.argsort(rows * 128 + numbers, kind="stable")
        order = order[shares[order] > 0]
        rows, numbers, shares = rows[order], numbers[order], shares[order]
    sizes = np.bincount(rows, minlength=len(compositions))
    filled = np.arange(sizes.max(initial=1)) < sizes[:, None]
    fractions, elements = np.zeros(filled.shape), np.zeros(filled.shape, dtype=np.int16)
    fractions[filled], elements[filled] = shares, numbers
    return fractions, elements


def _clumps(fractions: Floats, elements: Ints) -> tuple[Ints, Ints]:
    """The rows that may agree with another, in order of a number that is shared by any two that do."""
    rows, clumps = np.arange(len(fractions)), np.zeros(len(fractions), dtype=int)
    for slot in range(fractions.shape[1]):
        places = _in_tolerances(fractions[rows, slot]) + _APART * elements[rows, slot]
        order = np.argsort(places)
        order = order[np.argsort(clumps[order] * len(order) + np.arange(len(order)))]  # far quicker than lexsort
        parted = (np.diff(places[order], prepend=-np.inf) > 1 + _ROUNDING) | (np.diff(clumps[order], prepend=-1) > 0)
        clumps = np.cumsum(parted)
        has_company = np.bincount(clumps)[clumps] > 1
        rows, clumps = rows[order][has_company], clumps[has_company]
    return rows, clumps


def _leaders(fractions: Floats) -> Ints:
    """For rows of one system, the position of the first row, in order of amounts, that takes each into its group."""
    order = np.lexsort(fractions.T[::-1])
    is_new = np.diff(fractions[order], axis=0, prepend=-1).any(axis=1)
    points = order[is_new]
    is_open, near = _neighbours(_in_tolerances(fractions[points]))
    leaders = points.copy()
    for first in np.flatnonzero(is_open).tolist():
        if is_open[first]:
            taken = near(first)
            leaders[taken[is_open[taken]]] = points[first]
            is_open[taken] = False
    return np.asarray(leaders[np.cumsum(is_new) - 1][np.argsort(order)])


def _neighbours(places: Floats) -> tuple[Bools, Callable[[int], Ints]]:
    """Which points may have another within the tolerance, and a function that gives those of one point."""
    crowded = _crowded(places) if len(places) > 20 else np.ones(len(places), dtype=bool)
    if crowded.sum() <= _FEW:
        rows = np.flatnonzero(crowded)
        axes = np.ascontiguousarray(places[rows].T)
        return crowded, lambda point: rows[(abs(axes - places[point, :, None]) <= 1).all(axis=0)]
    from scipy.spatial import KDTree

    tree = KDTree(places)
    has_company = np.isfinite(tree.query(places, k=2, p=np.inf, distance_upper_bound=1)[0][:, 1])
    return has_company, lambda point: np.array(tree.query_ball_point(places[point], 1, p=np.inf))


def _crowded(places: Floats) -> Bools:
    """Which points share a cell with another, in any of several shifted grids.

    Each axis parts two neighbours in one grid at most, so with one grid more than there are axes, some cell holds both.
    """
    n_grids = places.shape[1] + 1
    steps = np.floor(places).astype(np.int64)
    grids = (equal_rows((steps + shift) // n_grids) for shift in range(n_grids))
    return np.asarray(np.any([np.bincount(cells)[cells] > 1 for cells in grids], axis=0))


def _in_tolerances(fractions: Floats) -> Floats:
    """A scale on which the tolerance is 1 everywhere: logarithmic for small fractions, and linear above."""
    scaled = np.where(fractions > 0, fractions * (_RELATIVE / _ABSOLUTE), 1)
    return np.where(scaled < 1, np.log(scaled), scaled - 1) / _RELATIVE
