"""Write the seeded inputs of commands.py. No default of matlens was chosen on them, W1 and W2 aside."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import reading
from workloads import timed_workloads

ELEMENTS = ["Al", "Co", "Cr", "Cu", "Fe", "Mn", "Mo", "Nb", "Ni", "Ti", "V", "Zr"]


def alloys(n_rows: int, seed: int) -> pd.DataFrame:
    """Three to five elements in random amounts. The strength follows made-up sizes, moduli and pair energies."""
    laws, rng = np.random.default_rng(2027), np.random.default_rng(seed)
    sizes, moduli, pairs = laws.normal(size=12), laws.uniform(1, 2, 12), laws.normal(size=(12, 12))
    present = rng.random((n_rows, 12)).argsort(axis=1).argsort(axis=1) < rng.integers(3, 6, (n_rows, 1))
    amounts = rng.uniform(0.2, 2, present.shape).round(2) * present
    shares = amounts / amounts.sum(axis=1, keepdims=True)
    misfit = np.sqrt(shares @ sizes**2 - (shares @ sizes) ** 2)
    strength = 200 + 300 * (shares @ moduli) * misfit + 150 * np.tanh(3 * ((shares @ pairs) * shares).sum(axis=1))
    strength = (strength * rng.lognormal(0, 0.05, n_rows)).round(1)
    formulas = ["".join(f"{s}{n:g}" for s, n in zip(ELEMENTS, row, strict=True) if n) for row in amounts.tolist()]
    return pd.DataFrame({"formula": formulas, "strength": strength, "kind": np.where(strength > 500, "hard", "soft")})


def write_cells(path: Path, n_cells: int) -> None:
    """Cu-Au on the ideal fcc lattice, with mixing energies by effective medium theory."""
    from ase.build import bulk
    from ase.calculators.emt import EMT
    from ase.io import write

    rng, cells = np.random.default_rng(0), []
    pure = {symbol: EMT().get_potential_energy(bulk(symbol, "fcc", a=3.85)) for symbol in ("Cu", "Au")}
    for _ in range(n_cells):
        cell = bulk("Cu", "fcc", a=3.85).repeat(rng.integers(1, 4, 3))
        cell.symbols[rng.random(len(cell)) < rng.random()] = "Au"
        cell.info["mixing_energy"] = (EMT().get_potential_energy(cell) - sum(map(pure.get, cell.symbols))) / len(cell)
        cells.append(cell)
    write(path, cells)


def write_inputs(folder: Path) -> None:
    for n_rows in (200, 2000):
        alloys(n_rows, seed=1).to_csv(folder / f"alloys{n_rows}.csv", index=False)
    for n_rows in (1, 10_000, 100_000):
        alloys(n_rows, seed=2)[["formula"]].to_csv(folder / f"new{n_rows}.csv", index=False)
    for n_rows in (10_000, 100_000):
        reading.write_table(folder / f"ratios{n_rows}.csv", n_rows, mixed=False, seed=3)
        reading.write_table(folder / f"mixed{n_rows}.csv", n_rows, mixed=True, seed=3)
    for workload in timed_workloads()[:2]:
        workload.write(folder)
    replace(timed_workloads(4000)[0], name="rows4000").write(folder)
    for n_cells in (100, 1000):
        write_cells(folder / f"cells{n_cells}.extxyz", n_cells)


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
