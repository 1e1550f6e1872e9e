"""A crude model of bond springs and angle springs: a start and a first Hessian for the real relaxation.

It saves steps, and starts every cell with all its bonds whole.
"""

from itertools import combinations

import numpy as np
from ase import Atoms
from ase.neighborlist import neighbor_list
from cells import Sites, ideal_cell
from scipy.optimize import approx_fprime

RADII = {"C": 0.773, "Si": 1.184, "Ge": 1.246, "Sn": 1.437}  # Å
CARBIDE_SHORTENING = 0.05  # Å
_CENTRES, _CORNERS, _SHIFTS = neighbor_list("ijS", ideal_cell(("C",) * 16, 4.0), 2.0)
_FIRST, _SECOND = np.array(list(combinations(range(4), 2))).T


def guess(sites: Sites) -> tuple[Atoms, np.ndarray]:
    """The cell at the springs' minimum, and their Hessian in the coordinates of ASE's UnitCellFilter."""
    lengths = _rest_lengths(sites)
    atoms = ideal_cell(sites, lengths.mean() * 4 / np.sqrt(3))
    for _ in range(4):  # Gauss-Newton steps
        point = np.vstack([atoms.positions, 16 * np.eye(3)]).ravel()
        jacobian = approx_fprime(point, _strains, 1e-6, atoms.cell[:], lengths)
        hessian = jacobian.T @ jacobian + 0.1 * np.eye(len(point))
        step = np.linalg.solve(hessian, -jacobian.T @ _strains(point, atoms.cell[:], lengths)).reshape(19, 3)
        atoms.positions += step[:16]
        atoms.set_cell(atoms.cell * (1 + np.trace(step[16:]) / 48), scale_atoms=True)
    return atoms, hessian


def largest_stretch(atoms: Atoms) -> float:
    """The greatest ratio of a bond's length to its length at rest. The positions must not have been wrapped."""
    vectors = atoms.positions[_CORNERS] - atoms.positions[_CENTRES] + _SHIFTS @ atoms.cell[:]
    return float((np.linalg.norm(vectors, axis=1) / _rest_lengths(tuple(atoms.symbols))).max())


def _rest_lengths(sites: Sites) -> np.ndarray:
    radii, carbon = np.array([RADII[symbol] for symbol in sites]), np.array(sites) == "C"
    return radii[_CENTRES] + radii[_CORNERS] - CARBIDE_SHORTENING * (carbon[_CENTRES] != carbon[_CORNERS])


def _strains(point: np.ndarray, cell: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each spring's extension times the root of its stiffness. Every bond is listed from both ends."""
    positions, scale = point[:48].reshape(16, 3), np.trace(point[48:].reshape(3, 3)) / 48
    vectors = scale * (positions[_CORNERS] - positions[_CENTRES] + _SHIFTS @ cell)
    distances = np.linalg.norm(vectors, axis=1)
    directions = (vectors / distances[:, None]).reshape(16, 4, 3)
    cosines = (directions[:, _FIRST] * directions[:, _SECOND]).sum(axis=-1)
    root = (1.54 / lengths) ** 1.2  # springs soften as bonds grow from diamond's length
    bending = 2.8 * np.sqrt(root.reshape(16, 4)[:, _FIRST] * root.reshape(16, 4)[:, _SECOND])
    # Bonds stiffen under compression as in a Morse potential, but never soften: no start has a broken bond.
    strain = distances / lengths - 1
    stretch = lengths * np.where(strain < 0, -np.expm1(-3 * strain) / 3, strain)
    return np.concatenate([3.5 * root * stretch, (bending * (cosines + 1 / 3)).ravel()])
