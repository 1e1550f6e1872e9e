"""Turn the results of relax.py, solids.py and molecules.py into the tables that the package ships."""

import argparse
import csv
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
from ase.data import atomic_numbers
from cells import ELEMENTS, Sites, ideal_cell, ternaries, tetrahedra
from journal import finished
from springs import largest_stretch

SHIPPED = Path(__file__).parents[2] / "src" / "matlens" / "datasets" / "data" / "group_iv"
# Ghiringhelli et al., PRL 114, 105503 (2015): the radii r_s, r_p and r_d in Å, and the HOMO and LUMO in eV.
PUBLISHED = {
    "C": (0.64, 0.63, 1.63, -5.416, 1.992),
    "Si": (0.94, 1.13, 1.89, -4.163, 0.440),
    "Ge": (0.92, 1.16, 2.37, -4.046, 2.175),
    "Sn": (1.06, 1.34, 2.03, -3.866, 0.008),
}
PAIRS = list(combinations_with_replacement(ELEMENTS, 2))
EMPTY = 0.1  # electrons
Results = dict[str, dict[str, Any]]
Row = dict[str, Any]


def solid(solids: Results, symbols: Sites, suffix: str) -> Row:
    result = solids[" ".join(symbols)]
    return {
        f"a_{suffix} [Å]": result["lattice_constant"] * np.sqrt(3) / 8,
        f"E_f_{suffix} [eV]": -result["energy"],
        f"E_g_{suffix} [eV]": result["gap"],
    }


def molecule(molecules: Results, symbols: Sites, suffix: str) -> Row:
    """The gap is the step up to the first empty level: a part-filled one counts as occupied."""
    result = molecules[" ".join(symbols)]
    lumo = next(level for level, electrons in enumerate(result["occupations"]) if electrons < EMPTY)
    binding = sum(molecules[symbol]["energy"] for symbol in symbols) - result["energy"]
    return {
        f"d_{suffix} [Å]": result["distance"] / 2,
        f"E_f_{suffix} [eV]": binding / len(symbols),
        f"E_g_{suffix} [eV]": result["levels"][lumo] - result["levels"][lumo - 1],
    }


def atom(symbol: str) -> Row:
    r_s, r_p, r_d, homo, lumo = PUBLISHED[symbol]
    numbers = {"Z": atomic_numbers[symbol], "P": ELEMENTS.index(symbol) + 2}
    return {"element": symbol, **numbers, "r_s [Å]": r_s, "r_p [Å]": r_p, "r_d [Å]": r_d, "E_g_at [eV]": lumo - homo}


def targets(relaxed: Results, sites: Sites) -> Row:
    result = relaxed[" ".join(sites)]
    unmixed = np.mean([relaxed[" ".join([symbol] * 16)]["energy"] for symbol in sites])
    return {
        "lattice_constant [Å]": result["lattice_constant"],
        "mixing_energy [eV/atom]": result["energy"] - unmixed,
    }


def cell(relaxed: Results, sites: Sites) -> Row:
    result = relaxed[" ".join(sites)]
    atoms = ideal_cell(sites, result["lattice_constant"])
    atoms.set_scaled_positions(result["scaled_positions"])
    return {"sites": " ".join(sites), **targets(relaxed, sites), "largest_stretch": round(largest_stretch(atoms), 2)}


def write(name: str, rows: list[Row]) -> None:
    SHIPPED.mkdir(parents=True, exist_ok=True)
    with (SHIPPED / name).open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({key: round(x, 4) + 0 if isinstance(x, float) else x for key, x in row.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the other scripts' results are")
    folder = parser.parse_args().folder
    relaxed, solids, molecules = (finished(folder / f"{name}.jsonl") for name in ("relaxed", "solids", "molecules"))
    write(
        "atoms.csv",
        [atom(a) | solid(solids, (a, a), "es") | molecule(molecules, (a, a), "1di") for a in ELEMENTS],
    )
    write(
        "pairs.csv",
        [{"pair": "-".join(ab)} | solid(solids, ab, "bi") | molecule(molecules, ab, "2di") for ab in PAIRS],
    )
    write(
        "tetrahedra.csv",
        [{"centre": t[0], "corners": " ".join(t[1:])} | molecule(molecules, t, "tet") for t in tetrahedra()],
    )
    write("parents.csv", [{"pair": "-".join(ab)} | targets(relaxed, ab * 8) for ab in PAIRS])
    write("cells.csv", [cell(relaxed, sites) for sites in ternaries()])


if __name__ == "__main__":
    main()
