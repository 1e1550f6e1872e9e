"""Shells of neighbours, found without a cutoff."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matlens.arrays import Bools
from matlens.materials.bonds import DOUBT, REACH, bond_margins
from matlens.materials.ideal import MOST_NEIGHBOURS, regular_net, standard_realisation
from matlens.materials.neighbours import Pairs, Sites, pairs_within

_FARTHEST = 12.0  # Å; the search for near neighbours ends here


class Shells(NamedTuple):
    """The neighbours in a structure.

    Attributes:
        pairs: The pairs of each shell that is clear, nearest first.
        sure: The pairs that are bonds beyond doubt.
        possible: Those, and the pairs that may or may not be bonds. If there are such, no shell is clear.
        sites: The sites, in their ideal places if these could be recovered.
    """

    pairs: list[Pairs]
    sure: Pairs
    possible: Pairs
    sites: Sites


class _Sharpness(NamedTuple):
    """Lengths form a shell if they differ by less than ``width`` and the next is ``gap`` longer, as shares."""

    width: float
    gap: float


_IDEAL = _Sharpness(width=1e-3, gap=1e-3)
_MEASURED = _Sharpness(width=0.05, gap=0.035)


def near_pairs(sites: Sites) -> Pairs:
    """The pairs out to a distance at which every site has more neighbours than a first shell can hold."""
    pairs = pairs_within(sites, 1.9 * min(sites.spacing, 3.2))
    enough = MOST_NEIGHBOURS + 1 if sites.pbc.any() else min(MOST_NEIGHBOURS + 1, pairs.n_sites - 1)
    while np.diff(pairs.starts).min() < enough and pairs.radius < _FARTHEST:
        pairs = pairs_within(sites, min(1.3 * pairs.radius, _FARTHEST))
    return pairs


def find_shells(sites: Sites, near: Pairs, anions: Bools, n_shells: int) -> Shells:
    """Up to ``n_shells`` shells: from the ideal lattice if there is one, else from the positions as they are."""
    net = regular_net(near)
    realised = net and standard_realisation(sites, net)
    if realised:
        ideal, length = realised
        shells = _by_length(ideal, length * (n_shells**0.5 + 0.15), n_shells, _IDEAL)
        # Where the net's bonds are not all alike, its standard realisation is no lattice worth trusting.
        if shells and shells[0].lengths.min() > 0.9 * length and np.ptp(np.diff(shells[0].starts)) == 0:
            return Shells(shells, shells[0], shells[0], ideal)
    return _by_bonds(sites, near, anions, n_shells)


def shells_within(sites: Sites, cutoffs: Sequence[float]) -> Shells:
    """The shells that end at the given distances."""
    pairs = pairs_within(sites, cutoffs[-1])
    numbers = np.searchsorted(cutoffs, pairs.lengths, side="right")
    shells = [pairs.take(numbers == number) for number in range(len(cutoffs))]
    return Shells(shells, shells[0], shells[0], sites)


def _by_bonds(sites: Sites, pairs: Pairs, anions: Bools, n_shells: int) -> Shells:
    nearest = np.zeros(pairs.n_sites)
    has_any = np.diff(pairs.starts) > 0
    nearest[has_any] = pairs.lengths[pairs.starts[:-1][has_any]]
    nearest[nearest > _FARTHEST / REACH] = 0  # an atom adrift in the vacuum has no bonds
    if pairs.radius < REACH * nearest.max():
        pairs = pairs_within(sites, REACH * nearest.max())
    margins = bond_margins(pairs, np.maximum(nearest, 1e-9), anions)
    sure, possible = pairs.take(margins > DOUBT), pairs.take(margins > -DOUBT)
    if not 0 < len(sure.first) == len(possible.first):
        return Shells([], sure, possible, sites)
    further = _by_length(sites, pairs.radius, n_shells - 1, _MEASURED, without=sure)
    return Shells([sure, *further], sure, sure, sites)


def _by_length(
    sites: Sites, radius: float, n_shells: int, sharpness: _Sharpness, without: Pairs | None = None
) -> list[Pairs]:
    """Groups of pairs of one length, up to the first group that is not sharp."""
    shells: list[Pairs] = []
    for reach in radius * 1.3 ** np.arange(4) if n_shells else ():
        pairs = pairs_within(sites, reach)
        if without:
            pairs = pairs.take(~np.isin(pairs.keys(), without.keys()))
        lengths = np.append(np.sort(pairs.lengths), reach)
        ends = np.flatnonzero(lengths[1:] > lengths[:-1] * (1 + sharpness.gap))
        shells = []
        for begin, end in zip([0, *(ends + 1)], [*ends, len(lengths) - 1], strict=True):
            if len(shells) == n_shells or lengths[end] > lengths[begin] * (1 + sharpness.width):
                return shells
            if end < len(lengths) - 1:  # the last group may go on beyond the reach
                shells.append(pairs.take((pairs.lengths >= lengths[begin]) & (pairs.lengths <= lengths[end])))
    return shells
