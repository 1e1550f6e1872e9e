"""The group-IV cells: 16 diamond sites, and every distinct way of filling them.

One element fills each fcc sublattice of a doubled zincblende cell, and a third replaces one to four atoms of
either. Cells that a symmetry operation of diamond maps onto each other count once, which leaves 576.
"""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement

import numpy as np
import spglib
from ase import Atoms
from ase.build import bulk
from ase.neighborlist import neighbor_list

ELEMENTS = ("C", "Si", "Ge", "Sn")
Sites = tuple[str, ...]


def ideal_cell(sites: Sites, lattice_constant: float) -> Atoms:
    """The unrelaxed cell. Even sites form one sublattice and odd sites the other."""
    atoms = bulk("C", "diamond", a=lattice_constant).repeat(2)
    atoms.symbols = list(sites)
    return atoms


def ternaries() -> list[Sites]:
    permutations = _site_permutations()
    distinct: dict[int, Sites] = {}
    for sites in _substitutions():
        codes = np.array([ELEMENTS.index(symbol) for symbol in sites])
        distinct.setdefault(int((codes[permutations] @ 4 ** np.arange(16)).min()), sites)
    return list(distinct.values())


def parents() -> list[Sites]:
    """The four diamond crystals and six zincblende binaries."""
    return [pair * 8 for pair in combinations_with_replacement(ELEMENTS, 2)]


def bonds() -> np.ndarray:
    """The four neighbours of each site, shape (16, 4)."""
    return neighbor_list("j", ideal_cell(("C",) * 16, 4.0), 2.0).reshape(16, 4)


def tetrahedra() -> list[Sites]:
    """Each centre and its sorted corners that occur in a ternary cell."""
    neighbours = bonds()
    found = {
        (centre, *sorted((sites[other] for other in others), key=ELEMENTS.index))
        for sites in ternaries()
        for centre, others in zip(sites, neighbours, strict=True)
    }
    return sorted(found, key=lambda cluster: [ELEMENTS.index(symbol) for symbol in cluster])


def _substitutions() -> Iterator[Sites]:
    for host in combinations(ELEMENTS, 2):
        for guest in (symbol for symbol in ELEMENTS if symbol not in host):
            for count in range(1, 5):
                for replaced in combinations(range(16), count):
                    yield tuple(guest if site in replaced else host[site % 2] for site in range(16))


def _site_permutations() -> np.ndarray:
    """Where each of the cell's 384 symmetry operations sends each site."""
    atoms = ideal_cell(("C",) * 16, 4.0)
    positions = atoms.get_scaled_positions()
    symmetry = spglib.get_symmetry((atoms.cell[:], positions, atoms.numbers))
    images = positions @ symmetry["rotations"].transpose(0, 2, 1) + symmetry["translations"][:, None]
    offsets = images[:, :, None] - positions
    return np.abs(offsets - offsets.round()).sum(axis=-1).argmin(axis=-1)
