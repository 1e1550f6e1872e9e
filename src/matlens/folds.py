"""Numbering groups of rows, and dealing them into folds for validation at every level."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Ints

_ODD = np.uint64(0x9E3779B97F4A7C15)


def numbered(keys: NDArray[Any] | Sequence[Hashable]) -> Ints:
    """Numbers from 0, in order of appearance, that equal keys share.

    >>> numbered(np.array([7, 3, 7, 5])).tolist(), numbered(["b", None, "b"]).tolist()
    ([0, 1, 0, 2], [0, 1, 0])
    """
    if not isinstance(keys, np.ndarray) or keys.dtype == object or not len(keys):
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return np.fromiter(map(numbers.__getitem__, keys), int, len(keys))
    order = np.argsort(keys)
    starts = np.flatnonzero(np.append(True, keys[order[1:]] != keys[order[:-1]]))
    leaders = np.empty(len(keys), int)
    leaders[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(keys)))
    return np.asarray(np.cumsum(leaders == np.arange(len(keys)))[leaders] - 1)


def first_rows(groups: Ints) -> Ints:
    """Where each group begins, if they are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))


def equal_rows(matrix: NDArray[Any]) -> Ints:
    """Numbers from 0, in order of appearance, that equal rows of numbers share. They are compared by a 64-bit hash."""
    hashes = np.zeros(len(matrix), np.uint64)
    for column in matrix.T:
        hashes ^= np.add(column, 0.0, dtype=float).view(np.uint64)  # -0.0 becomes 0.0
        for _ in range(2):
            hashes ^= hashes >> 32
            hashes *= _ODD
    return numbered(hashes)


def deal_folds(
    groups: Ints, n_folds: int, rng: "np.random.Generator", strata: Ints | None = None, by_rows: bool = False
) -> Ints:
    """Each row's fold. Groups stay whole, and each stratum, such as a class, is shared out evenly.

    By default the folds get equally many groups, dealt in turn. With ``by_rows`` they get equally many rows: each
    group, largest first, goes to the fold that has least of the strata which the group brings.

    >>> np.bincount(deal_folds(np.array([0, 0, 0, 1, 2, 3]), 2, np.random.default_rng(0), by_rows=True)).tolist()
    [3, 3]
    """
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    strata = np.zeros(len(groups), int) if strata is None else strata
    order = rng.permutation(len(firsts))
    if not by_rows:
        return np.asarray(np.argsort(np.lexsort((order, strata[firsts]))) % n_folds)[groups]
    counts = np.zeros((len(firsts), strata.max() + 1))
    np.add.at(counts, (groups, strata), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    filled = np.zeros((n_folds, counts.shape[1]))
    fold_of = np.empty(len(counts), int)
    for group in order[np.argsort(-counts.sum(axis=1)[order], kind="stable")]:
        fold_of[group] = np.lexsort((filled.sum(axis=1), (filled * shares[group]).sum(axis=1)))[0]
        filled[fold_of[group]] += counts[group]
    return fold_of[groups]


def joined_groups(first: Ints, second: Ints) -> Ints:
    """The smallest groups that keep those of both labellings whole, numbered from 0 in order of appearance.

    >>> joined_groups(np.array([0, 0, 1, 2, 3]), np.array([5, 6, 6, 7, 8])).tolist()
    [0, 0, 0, 1, 2]
    """
    found = (np.unique(labels, return_index=True, return_inverse=True) for labels in (first, second))
    leaders = np.concatenate([firsts[labels] for _, firsts, labels in found])
    return linked(len(first), np.tile(np.arange(len(first)), 2), leaders)


def linked(n_rows: int, starts: Ints, ends: Ints) -> Ints:
    """A number, from 0 in order of appearance, that rows share if a chain of the given links joins them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(n_rows, n_rows))
    return np.asarray(connected_components(links, directed=False)[1], dtype=int)
