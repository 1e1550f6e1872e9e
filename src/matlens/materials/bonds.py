"""Bonds in a structure of any kind: two atoms are bonded unless others stand between them.

A third atom stands between two if it sees them under a wide angle. The test uses angles and ratios only, so it
needs no radii and does not change with the size of the cell.

=====================================  ===========================================
Pair                                   Widest angles, in degrees
=====================================  ===========================================
nearest in fcc and hcp; perovskite AO  60, 60, 60
nearest in bcc                         55, 55, 55
second in bcc                          71, 71, 71
O-O along a shared polyhedron edge     80 to 85, twice
second in fcc and rocksalt             90
second in diamond                      109
=====================================  ===========================================
"""

import numpy as np

from matlens.arrays import Bools, Floats, Ints, kernel
from matlens.materials.neighbours import Pairs

REACH = 1.75
"""The pairs given to :func:`bond_margins` must reach this many times the longest nearest-neighbour distance."""

DOUBT = 1.5
"""A margin closer to zero than this many degrees could go either way."""

_WIDEST = 74.0
_WIDEST_THREE = 65.5
_WIDEST_IONIC = 84.0  # tilted octahedra crowd the long bonds of a large cation
_LONGEST = 1.5  # times the nearest-neighbour distance; stops bonds across vacancies and between sheets
_DEGREES_PER_RATIO = 50.0


def bond_margins(pairs: Pairs, nearest: Floats, anions: Bools) -> Floats:
    """By how many degrees each pair passes as a bond; negative if it fails.

    Args:
        pairs: The pairs to judge.
        nearest: Each site's distance to its nearest neighbour.
        anions: Which sites hold anions.
    """
    ratios = pairs.lengths / np.maximum(nearest[pairs.first], nearest[pairs.second])
    margins: Floats = (_LONGEST - ratios) * _DEGREES_PER_RATIO
    near = np.flatnonzero(margins > -DOUBT)
    cosines = np.ones((len(near), 3))
    _widest_angles(near, pairs.first[near].astype(np.int64), pairs.starts, pairs.vectors, pairs.lengths, cosines)
    angles = np.degrees(np.arccos(cosines.clip(-1, 1)))
    ionic = anions[pairs.first[near]] != anions[pairs.second[near]]
    metallic = np.minimum(_WIDEST - angles[:, 0], 2 * (_WIDEST_THREE - angles.mean(axis=1)))
    margins[near] = np.minimum(margins[near], np.where(ionic, _WIDEST_IONIC - angles[:, 0], metallic))
    return margins


@kernel
def _widest_angles(chosen: Ints, first: Ints, starts: Ints, vectors: Floats, lengths: Floats, cosines: Floats) -> None:
    """The three smallest cosines under which other atoms see each chosen pair, in rising order."""
    for row in range(len(chosen)):
        pair = chosen[row]
        limit = 1.12 * lengths[pair]  # from farther off, a pair spans less than 64 degrees
        for other in range(starts[first[row]], starts[first[row] + 1]):
            if lengths[other] > limit:
                break
            square = 0.0
            for axis in range(3):
                square += (vectors[other, axis] - vectors[pair, axis]) ** 2
            if other == pair or square > limit * limit:
                continue
            cosine = (lengths[other] ** 2 + square - lengths[pair] ** 2) / (2 * lengths[other] * np.sqrt(square))
            for place in range(3):
                if cosine < cosines[row, place]:
                    cosine, cosines[row, place] = cosines[row, place], cosine
