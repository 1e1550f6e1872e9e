"""LDA lattice constants, energies and Gamma-point gaps of the ten parent solids, with GPAW.

GPAW counts energy from the spherical, spin-restricted free atoms of its data sets, so the energies are
formation energies from free atoms as they stand.
"""

import argparse
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from ase.build import bulk
from gpaw import GPAW, PW, FermiDirac
from journal import finished, record

# Starting points in Å: the LDA lattice constants of Ghiringhelli et al., PRL 114, 105503 (2015).
GUESSES = {"C": 3.534, "Si": 5.403, "Ge": 5.626, "Sn": 6.476}
CUTOFF = 500


def solid(first: str, second: str, lattice_constant: float) -> tuple[float, float]:
    """The energy per atom and the gap at Gamma, in eV."""
    atoms = bulk(first + second, "zincblende", a=lattice_constant)
    atoms.calc = GPAW(
        mode=PW(CUTOFF),
        xc="LDA",
        kpts={"size": (6, 6, 6), "gamma": True},
        occupations=FermiDirac(0.02),
        convergence={"bands": -2},
        nbands=-6,
        txt=None,
    )
    energy = atoms.get_potential_energy() / 2
    gamma = int(np.abs(atoms.calc.get_ibz_k_points()).sum(axis=1).argmin())
    levels = atoms.calc.get_eigenvalues(gamma)
    occupied = round(atoms.calc.get_number_of_electrons() / 2)
    return energy, float(levels[occupied] - levels[occupied - 1])


def relaxed(first: str, second: str) -> dict[str, float]:
    """Minimise a cubic through five lattice constants, moving the window until it holds the minimum."""
    centre = (GUESSES[first] + GUESSES[second]) / 2
    if (first == "C") != (second == "C"):
        centre *= 0.98
    while True:
        grid = centre * np.linspace(0.98, 1.02, 5)
        energies = [solid(first, second, value)[0] for value in grid]
        fine = np.linspace(grid[0], grid[-1], 4001)
        best = int(np.polynomial.Polynomial.fit(grid, energies, 3)(fine).argmin())
        centre = float(fine[best])
        if 0 < best < len(fine) - 1:
            energy, gap = solid(first, second, centre)
            return {"lattice_constant": centre, "energy": energy, "gap": gap}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where results collect")
    path = parser.parse_args().folder / "solids.jsonl"
    done = finished(path)
    for first, second in combinations_with_replacement(GUESSES, 2):
        if (name := f"{first} {second}") not in done:
            record(path, name, **relaxed(first, second))


if __name__ == "__main__":
    main()
