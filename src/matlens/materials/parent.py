"""Mapping a distorted structure, perhaps with vacancies, onto the lattice that it derives from.

The structure may be rotated, strained and shifted. Its cell is a supercell of the parent's, so the parent's strong
Bragg reflections are among its own; finding three of them gives the whole-number matrix between the two cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from matlens.arrays import Floats, Ints, State
from matlens.errors import InputError
from matlens.materials.neighbours import Sites, pairs_within

_FCC = ((0, 2, 2), (2, 0, 2), (2, 2, 0))
_CUBE = ((4, 0, 0), (0, 4, 0), (0, 0, 4))
PROTOTYPES = {
    "fcc": (_FCC, [(0, 0, 0)]),
    "bcc": (_CUBE, [(0, 0, 0), (1 / 2, 1 / 2, 1 / 2)]),
    "hcp": (((3, 0, 0), (-1.5, 6.75**0.5, 0), (0, 0, 24**0.5)), [(0, 0, 0), (1 / 3, 2 / 3, 1 / 2)]),
    "sc": (_CUBE, [(0, 0, 0)]),
    "diamond": (_FCC, [(0, 0, 0), (1 / 4, 1 / 4, 1 / 4)]),
    "rocksalt": (_FCC, [(0, 0, 0), (1 / 2, 1 / 2, 1 / 2)]),
    "fluorite": (_FCC, [(0, 0, 0), (1 / 4, 1 / 4, 1 / 4), (3 / 4, 3 / 4, 3 / 4)]),
    "perovskite": (_CUBE, [(0, 0, 0), (0.5, 0.5, 0.5), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]),
}
_MOST_STRAIN = 0.45  # the norm of the deformation's metric less unity; the Bain strain from bcc to fcc has 0.61
_MOST_SITES_PER_ATOM = 1.5
_MOST_SHIFT, _MOST_RMS_SHIFT = 0.45, 0.25  # shares of the shortest distance between sites


@dataclass(frozen=True)
class Lattice:
    """A primitive cell and the fractional coordinates of its sites. Neither its size nor its elements matter."""

    cell: tuple[tuple[float, ...], ...]
    basis: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, cell: Any, basis: Any) -> "Lattice":
        """The lattice of any periodic cell."""
        import spglib
        from ase.geometry import minkowski_reduce

        found = spglib.standardize_cell((cell, basis, [1] * len(basis)), to_primitive=True, symprec=0.01)
        if found is None:
            raise InputError("The parent lattice has sites that overlap. Give one atom for each site.")
        reduced = np.array(minkowski_reduce(found[0])[0])
        places = found[1] @ found[0] @ np.linalg.inv(reduced)
        return cls.from_state({"cell": reduced, "basis": places})

    def to_state(self) -> State:
        return {"cell": np.array(self.cell), "basis": np.array(self.basis)}

    @classmethod
    def from_state(cls, state: State) -> "Lattice":
        cell = np.asarray(state["cell"], dtype=float).reshape(3, 3)
        basis = np.asarray(state["basis"], dtype=float).reshape(-1, 3)
        return cls(tuple(map(tuple, cell.tolist())), tuple(map(tuple, basis.tolist())))

    def map(self, sites: Sites) -> Sites | None:
        """The ideal sites of the supercell: one for each atom, in order, then the vacant ones. None if none fit."""
        if not sites.pbc.all():
            return None
        places = sites.positions @ np.linalg.inv(sites.cell)
        for matrix in self._supercells(sites, places):
            for origin in self.basis:
                ideal = self._snap((places - places[0]) @ matrix + origin, matrix)
                if ideal is not None:
                    cell = np.array(self.cell) * sites.spacing / self._sites.spacing
                    return Sites(ideal @ cell, matrix @ cell, sites.pbc)
        return None

    @cached_property
    def _sites(self) -> Sites:
        return Sites(np.array(self.basis) @ self.cell, np.array(self.cell), np.ones(3, dtype=bool))

    @cached_property
    def _shortest(self) -> float:
        return float(pairs_within(self._sites, 1.2 * self._sites.spacing).lengths.min())

    @cached_property
    def _reflections(self) -> Ints:
        """Three independent reflections that stay strong when the atoms move."""
        indices, lengths = _reflections_within(self._sites.cell, 2.5 / self._sites.spacing)
        strengths = _amplitudes(indices, np.array(self.basis)) * np.exp(-((lengths * self._sites.spacing) ** 2))
        chosen: list[Ints] = []
        for index in indices[np.argsort(-strengths.round(9), kind="stable")]:
            if len(chosen) < 3 and np.linalg.matrix_rank(np.array([*chosen, index])) > len(chosen):
                chosen.append(index)
        return np.array(chosen)

    def _supercells(self, sites: Sites, places: Floats) -> Iterator[Ints]:
        """Matrices M for which the structure's cell is nearly M times the parent's, the least strained first."""
        wanted = self._reflections @ np.linalg.inv(self._sites.cell).T * self._sites.spacing / sites.spacing
        sizes = np.linalg.norm(wanted, axis=1)
        indices, lengths = _reflections_within(sites.cell, 1.3 * sizes.max())
        amplitudes = _amplitudes(indices, np.random.default_rng(0).permutation(places)[:300])
        choices = []
        for size, expected in zip(sizes, _amplitudes(self._reflections, np.array(self.basis)), strict=True):
            fit = np.flatnonzero((lengths > 0.8 * size) & (lengths < 1.3 * size) & (amplitudes > expected / 3))
            choices.append(fit[np.argsort(-amplitudes[fit].round(9), kind="stable")[:24]])
        triples = indices[np.stack(np.meshgrid(*choices), axis=-1).reshape(-1, 3)]
        deformations = np.linalg.inv(wanted) @ triples @ np.linalg.inv(sites.cell).T
        metrics = deformations @ deformations.mT
        metrics *= 3 / np.trace(metrics, axis1=1, axis2=2)[:, None, None]
        strains = np.linalg.norm(metrics - np.eye(3), axis=(1, 2))
        for triple in np.argsort(strains.round(9), kind="stable")[: np.sum(strains < _MOST_STRAIN)]:
            matrix = np.linalg.solve(self._reflections, triples[triple]).T
            n_sites = round(abs(np.linalg.det(matrix))) * len(self.basis)
            if np.allclose(matrix, matrix.round()) and 1 <= n_sites / len(places) <= _MOST_SITES_PER_ATOM:
                yield matrix.round().astype(int)

    def _snap(self, places: Floats, matrix: Ints) -> Floats | None:
        """The sites nearest to places in the parent's coordinates, then the supercell's other sites."""
        basis, rows = np.array(self.basis), np.arange(len(places))
        for _ in range(3):  # the origin came from one atom, so it is corrected by the mean shift
            offsets = places[:, None] - basis
            shifts = np.linalg.norm((offsets - offsets.round()) @ self._sites.cell, axis=2) / self._shortest
            kinds = shifts.argmin(axis=1)
            cells, moved = offsets[rows, kinds].round(), shifts[rows, kinds]
            places = places - (offsets[rows, kinds] - cells).mean(axis=0)
        if moved.max() > _MOST_SHIFT or np.mean(moved**2) > _MOST_RMS_SHIFT**2:
            return None
        taken = _cell_keys(cells, matrix) * len(basis) + kinds
        if len(np.unique(taken)) < len(taken):
            return None
        corners = np.array(list(product((0, 1), repeat=3))) @ matrix
        box = np.indices(np.ptp(corners, axis=0) + 1).reshape(3, -1).T + corners.min(axis=0)
        keys, firsts = np.unique(_cell_keys(box, matrix), return_index=True)
        cell, kind = np.nonzero(~np.isin(keys[:, None] * len(basis) + np.arange(len(basis)), taken))
        ideal = np.vstack([cells + basis[kinds], box[firsts[cell]] + basis[kind]])
        wrapped: Floats = ideal @ np.linalg.inv(matrix) % 1.0 @ matrix
        return wrapped


def _reflections_within(cell: Floats, limit: float) -> tuple[Ints, Floats]:
    """Miller indices with an inverse plane spacing up to the limit, and those inverse spacings."""
    most = (limit * np.linalg.norm(cell, axis=1)).astype(int)
    indices = np.indices(2 * most + 1).reshape(3, -1).T - most
    lengths = np.linalg.norm(indices @ np.linalg.inv(cell).T, axis=1)
    kept = (lengths > 0) & (lengths <= limit)
    return indices[kept], lengths[kept]


def _amplitudes(indices: Ints, places: Floats) -> Floats:
    """The structure factors of equal scatterers, from 0 to 1."""
    parts = np.array_split(indices, 1 + len(indices) // 4096)
    return np.concatenate([np.abs(np.exp(2j * np.pi * (part @ places.T)).mean(axis=1)) for part in parts])


def _cell_keys(cells: Floats | Ints, matrix: Ints) -> Ints:
    """A number that primitive cells share if they are images of each other in the supercell."""
    count = round(abs(np.linalg.det(matrix)))
    digits = (cells @ np.linalg.inv(matrix) * count).round().astype(np.int64) % count
    keys: Ints = digits @ np.array([count * count, count, 1])
    return keys
