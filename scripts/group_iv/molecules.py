"""LDA bond lengths, energies and levels of the free atoms, dimers and tetrahedra, with PySCF.

Everything is spin-restricted with Fermi smearing, which shares electrons evenly among degenerate levels. A
tetrahedron is a centre and four bare corners at one common distance.
"""

import argparse
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from ase.units import Hartree
from cells import ELEMENTS, Sites, tetrahedra
from journal import finished, record
from pyscf import dft, gto

CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)
SMEARING = 0.01  # hartree
STEP = 0.06  # Å


def solve(symbols: Sites, distance: float, density: np.ndarray | None = None) -> dft.rks.RKS:
    positions = [np.zeros(3), *(distance * CORNERS)][: len(symbols)]
    molecule = gto.M(
        atom=list(zip(symbols, positions, strict=True)),
        basis="gth-dzvp-molopt-sr",
        pseudo="gth-pade",
        verbose=0,
    )
    solver = dft.RKS(molecule, xc="lda,pw").density_fit().smearing(sigma=SMEARING)
    solver.grids.level = 1
    solver.conv_tol = 1e-6
    solver.conv_check = False  # its undamped extra cycle unsettles part-filled levels
    solver.with_df.build()  # keep the integrals instead of recomputing them in every cycle
    solver.kernel(density)
    if not solver.converged:
        solver.damp, solver.diis_start_cycle, solver.max_cycle = 0.85, 15, 200
        solver.kernel(solver.get_init_guess())
    if not solver.converged:
        raise RuntimeError(f"No self-consistent solution for {symbols} at {distance:.3f} Å")
    return solver


def relaxed(symbols: Sites) -> dict[str, object]:
    """Step downhill until three lengths bracket the minimum, and interpolate to their parabola's vertex."""
    radii = covalent_radii[[atomic_numbers[symbol] for symbol in symbols]]
    start = radii[0] + radii[1:].mean() - STEP
    solved: dict[int, dft.rks.RKS] = {}
    best = 0
    while missing := [step for step in (best, best - 1, best + 1) if step not in solved]:
        density = solved[best].make_rdm1() if solved else None
        solved[missing[0]] = solve(symbols, start + STEP * missing[0], density)
        best = min(solved, key=lambda step: solved[step].e_free)
    three = [solved[best + step] for step in (-1, 0, 1)]
    left, middle, right = (solver.e_free for solver in three)
    x = (left - right) / (2 * (left - 2 * middle + right))
    weights = np.array([x * (x - 1) / 2, 1 - x**2, x * (x + 1) / 2])
    return {
        "distance": start + STEP * (best + x),
        "energy": weights @ [solver.e_tot for solver in three] * Hartree,
        "levels": (weights @ [solver.mo_energy[:20] for solver in three] * Hartree).round(4).tolist(),
        "occupations": (weights @ [solver.mo_occ[:20] for solver in three]).round(4).tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where results collect")
    path = parser.parse_args().folder / "molecules.jsonl"
    done = finished(path)
    for symbol in ELEMENTS:
        if symbol not in done:
            record(path, symbol, energy=solve((symbol,), 0.0).e_tot * Hartree)
    for symbols in [*combinations_with_replacement(ELEMENTS, 2), *tetrahedra()]:
        if (name := " ".join(symbols)) not in done:
            record(path, name, **relaxed(symbols))


if __name__ == "__main__":
    main()
