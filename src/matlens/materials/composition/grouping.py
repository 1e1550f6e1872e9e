"""Which compositions are one alloy, rounded in different ways. This is the one meaning of "the same composition"."""

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.folds import numbered
from matlens.materials.listing import Materials

# Two fractions agree if they differ by less than 0.2 at.% and by less than 5% of themselves.
_ABSOLUTE, _RELATIVE = 0.00199, 0.05
_APART = 1e5  # between elements, on a scale on which any two fractions are closer than that
_ROUNDING, _SLACK = 1e-6, 1e-3
# So many pairs are compared for each row, or in all. That spares most tables a quarter second of importing SciPy.
_MOST_EACH, _FEW_PAIRS = 30, 1_000_000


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
        is_wide = np.repeat(widths >= 1, ends - starts)
        if len(wide := rows[is_wide]):
            leaders[wide] = wide[_leaders(fractions[wide], clumps[is_wide])]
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


def _leaders(fractions: Floats, clumps: Ints) -> Ints:
    """For each row, the position of the first in its clump, in order of amounts, that takes it into its group."""
    order = np.lexsort((*fractions.T[::-1], clumps))
    is_new = np.diff(fractions[order], axis=0, prepend=-1).any(axis=1) | (np.diff(clumps[order], prepend=-1) > 0)
    points = order[is_new]
    places, clumps = _in_tolerances(fractions[points]), numbered(clumps[points])
    along = places[:, 0] + _APART * clumps
    n_close = np.searchsorted(along, along + 1 + _SLACK) - np.arange(len(points)) - 1
    work = np.bincount(clumps, n_close)
    is_dense = (work > _MOST_EACH * np.bincount(clumps)) & (work.sum() > _FEW_PAIRS)
    leaders = _by_pairs(places, n_close * ~is_dense[clumps])
    for clump in np.flatnonzero(is_dense):
        begin, end = np.searchsorted(clumps, [clump, clump + 1])
        leaders[begin:end] = begin + _by_tree(places[begin:end])
    found = np.empty(len(order), int)
    found[order] = points[leaders][np.cumsum(is_new) - 1]
    return found


def _by_pairs(places: Floats, n_close: Ints) -> Ints:
    """Each point's leader, if it can agree only with so many of the points that follow it."""
    firsts, pairs = np.arange(len(places)), [np.empty((0, 2), int)]
    for step in range(1, n_close.max() + 1):
        agreeing = firsts = firsts[n_close[firsts] >= step]
        for axis in places.T[::-1]:
            agreeing = agreeing[abs(axis[agreeing + step] - axis[agreeing]) <= 1]
        pairs.append(np.column_stack([agreeing, agreeing + step]))
    every, leaders = np.concatenate(pairs), list(range(len(places)))
    for first, second in zip(*every[np.argsort(every[:, 0])].T.tolist(), strict=True):
        if leaders[first] == first and leaders[second] == second:
            leaders[second] = first
    return np.array(leaders)


def _by_tree(places: Floats) -> Ints:
    """The same for points that lie too densely to list their pairs."""
    from scipy.spatial import KDTree

    tree, leaders = KDTree(places), np.arange(len(places))
    is_open = np.isfinite(tree.query(places, k=2, p=np.inf, distance_upper_bound=1)[0][:, 1])
    for first in np.flatnonzero(is_open).tolist():
        if is_open[first]:
            taken = np.array(tree.query_ball_point(places[first], 1, p=np.inf))
            leaders[taken[is_open[taken]]] = first
            is_open[taken] = False
    return leaders


def _in_tolerances(fractions: Floats) -> Floats:
    """A scale on which the tolerance is 1 everywhere: logarithmic for small fractions, and linear above."""
    scaled = np.where(fractions > 0, fractions * (_RELATIVE / _ABSOLUTE), 1)
    return np.where(scaled < 1, np.log(scaled), scaled - 1) / _RELATIVE
