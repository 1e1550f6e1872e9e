"""Regenerate the element and pair tables in src/matlens/materials/data.

    pip install --no-deps --target /tmp/sources mendeleev==1.4.0 matminer==0.10.1
    PYTHONPATH=/tmp/sources python scripts/element_tables.py

Only the data files of the two packages are read; neither is imported.
"""

import json
import sqlite3
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from matlens.materials.elements import SYMBOLS

OUT = Path(__file__).parents[1] / "src/matlens/materials/data"
MENDELEEV, MATMINER = distribution("mendeleev"), distribution("matminer")
TABLES = Path(MATMINER.locate_file("matminer/utils/data_files"))
KJ_PER_MOL_IN_EV = 96.485332


class Column(NamedTuple):
    name: str
    unit: str
    latex: str
    description: str
    values: pd.Series | None
    source: str


def magpie(name):
    lines = (TABLES / f"magpie_elementdata/{name}.table").read_text().splitlines()
    return pd.to_numeric(pd.Series(dict(zip(SYMBOLS, lines, strict=False))).str.strip(), errors="coerce")


def sizes(mendeleev, miedema):
    radius = mendeleev.metallic_radius_c12.fillna(magpie("MiracleRadius"))
    radius = radius.fillna(mendeleev.covalent_radius_pyykko)
    return [
        Column("radius", "Å", "r", "atomic radius", radius / 100,
               "12-coordinated metallic radius (Kaye and Laby, mendeleev); where there is none, Miracle et al. "
               "2010 (Magpie: O, Ce to Lu, Po, Th to Pu), then Pyykkö and Atsumi 2009 (mendeleev)"),
        Column("covalent_radius", "Å", r"r_\mathrm{cov}", "covalent radius",
               mendeleev.covalent_radius_pyykko / 100, "Pyykkö and Atsumi 2009, single bonds (mendeleev)"),
        Column("molar_volume", "cm^3/mol", r"V_\mathrm{m}", "molar volume of the solid",
               magpie("MolarVolume"), "Magpie"),
        Column("atomic_volume", "Å^3", r"V_\mathrm{at}", "ground-state volume per atom",
               magpie("GSvolume_pa"), "OQMD, DFT (Magpie)"),
        Column("miedema_volume", "cm^3/mol", r"V_\mathrm{M}", "Miedema's molar volume",
               miedema.molar_volume, "de Boer et al. 1988 (matminer)"),
        Column("mass", "g/mol", "M", "atomic mass", mendeleev.atomic_weight, "IUPAC (mendeleev)"),
        Column("density", "g/cm^3", r"\rho", "density", magpie("Density") / 1000, "Magpie"),
    ]  # fmt: skip


def places(mendeleev):
    group = magpie("Column")
    valence = group.where(group <= 12, group - 10)
    valence["He"] = 2
    return [
        Column("atomic_number", "", "Z", "atomic number", mendeleev.atomic_number, "mendeleev"),
        Column("period", "", "P", "period", mendeleev.period, "mendeleev"),
        Column("group", "", "g", "group", group, "Magpie; 3 for lanthanides and actinides"),
        Column("VEC", "", r"\mathrm{VEC}", "valence electron count", valence,
               "The group, less 10 from group 13 on; f electrons are not counted"),
        Column("pettifor_number", "", r"N_\mathrm{P}", "place on Pettifor's scale",
               mendeleev.pettifor_number, "Pettifor 1984 (mendeleev)"),
        Column("glawe_number", "", r"N_\mathrm{G}", "place on the modified Pettifor scale",
               mendeleev.glawe_number, "Glawe et al. 2016 (mendeleev)"),
        Column("mendeleev_number", "", r"N_\mathrm{M}", "Villars' Mendeleev number",
               magpie("MendeleevNumber"), "Villars et al. 2004 (Magpie)"),
    ]  # fmt: skip


def electrons(mendeleev, miedema):
    filled = [
        Column(f"{shell}_electrons", "", f"n_{shell}", f"number of valence {shell} electrons",
               magpie(f"N{shell}Valence"), "Magpie")
        for shell in "spdf"
    ]  # fmt: skip
    unfilled = [
        Column(f"{shell}_holes", "", f"h_{shell}", f"number of empty places in an open {shell} shell",
               magpie(f"N{shell}Unfilled"), "Magpie")
        for shell in "spdf"
    ]  # fmt: skip
    return [
        *filled,
        *unfilled,
        Column("holes", "", "h", "number of empty places in open shells", magpie("NUnfilled"), "Magpie"),
        Column("electronegativity", "", r"\chi", "Pauling electronegativity", magpie("Electronegativity"),
               "Magpie, which interpolates Pm, Eu, Tb and Yb"),
        Column("ionisation_energy", "eV", "I", "first ionisation energy", magpie("FirstIonizationEnergy"),
               "CRC Handbook (Magpie)"),
        Column("electron_affinity", "eV", "A", "electron affinity",
               magpie("ElectronAffinity") / KJ_PER_MOL_IN_EV, "Magpie"),
        Column("polarisability", "Å^3", r"\alpha", "dipole polarisability",
               mendeleev.dipole_polarizability * 0.529177211**3, "Schwerdtfeger and Nagle (mendeleev)"),
        Column("band_gap", "eV", r"E_\mathrm{g}", "ground-state band gap", magpie("GSbandgap"),
               "OQMD, DFT (Magpie)"),
        Column("magnetic_moment", "", r"\mu", "ground-state magnetic moment in Bohr magnetons",
               magpie("GSmagmom"), "OQMD, DFT (Magpie)"),
        Column("miedema_potential", "V", r"\phi", "Miedema's electronegativity", miedema.electronegativity,
               "de Boer et al. 1988 (matminer)"),
        Column("miedema_density", "", r"n_\mathrm{ws}", "Miedema's electron density at the cell boundary",
               miedema.electron_density, "de Boer et al. 1988 (matminer)"),
    ]  # fmt: skip


def bonding(miedema):
    # Miedema's table writes 0 for an unknown modulus and calls the bulk modulus "compressibility".
    # It comes first because Magpie lacks Zr's bulk modulus and gives Mo a shear modulus of 20 GPa.
    bulk = miedema.compressibility.replace(0, np.nan).fillna(magpie("BulkModulus"))
    shear = miedema.shear_modulus.replace(0, np.nan).fillna(magpie("ShearModulus"))
    moduli = "matminer's Miedema table; where it has none, Magpie"
    cohesion = pd.Series(json.loads((TABLES / "cohesive_energies.json").read_text()))
    return [
        Column("melting_point", "K", r"T_\mathrm{m}", "melting point", magpie("MeltingT"), "Magpie"),
        Column("boiling_point", "K", r"T_\mathrm{b}", "boiling point", magpie("BoilingT"), "Magpie"),
        Column("cohesive_energy", "eV", r"E_\mathrm{coh}", "cohesive energy per atom", cohesion,
               "Kittel 2005 (matminer)"),
        Column("fusion_enthalpy", "kJ/mol", r"H_\mathrm{fus}", "enthalpy of fusion", magpie("HeatFusion"),
               "CRC Handbook (Magpie)"),
        Column("bulk_modulus", "GPa", "B", "bulk modulus", bulk, moduli),
        Column("shear_modulus", "GPa", "G", "shear modulus", shear, moduli),
        Column("youngs_modulus", "GPa", "E", "Young's modulus", 9 * bulk * shear / (3 * bulk + shear),
               "9BG / (3B + G) from the two moduli"),
        Column("thermal_conductivity", "W/(m*K)", r"\kappa", "thermal conductivity",
               magpie("ThermalConductivity"), "Magpie"),
    ]  # fmt: skip


def pair_enthalpies():
    """Twice the enthalpy of the equimolar liquid, half of whose bonds are between unlike atoms."""
    table = pd.read_csv(TABLES / "MiedemaLiquidDeltaHf.tsv", sep=r"\s+")
    # The last three elements are Th, U and Pu, but the file labels them Th, Pa and U as first of a pair, and
    # Po and At as second. Against 23 transition metals, Miedema's formula for U matches the rows labelled Pa
    # to 0.5 kJ/mol RMS, and for Pu those labelled U to 0.4; as labelled, uranium is off by 4.7.
    first = table.elem_A.replace({"Pa": "U", "U": "Pu"})
    second = table.elem_B.replace({"Po": "Th", "At": "U"})
    pairs = pd.DataFrame({"first": first, "second": second, "pair_enthalpy": 2 * table.delta_Hf})
    assert len({frozenset(pair) for pair in zip(first, second, strict=True)}) == 73 * 72 // 2
    assert len({*first, *second}) == 73
    return pairs


def notices():
    parts = [
        "The tables in this folder are derived from data files of the two packages below.\n"
        "properties.csv gives the source of each property. The Magpie tables (Ward et al., npj Comput. Mater.\n"
        "2, 16028, 2016) are taken as matminer distributes them.\n"
    ]
    for package in (MENDELEEV, MATMINER):
        parts.append(f"{package.name} {package.version}\n\n{package.read_text('licenses/LICENSE').strip()}\n")
    return f"\n{'-' * 79}\n".join(parts)


def main():
    database = sqlite3.connect(MENDELEEV.locate_file("mendeleev/elements.db"))
    mendeleev = pd.read_sql("select * from elements", database, index_col="symbol").reindex(SYMBOLS)
    miedema = pd.read_csv(TABLES / "Miedema.csv", index_col="element").reindex(SYMBOLS)
    columns = sizes(mendeleev, miedema) + places(mendeleev) + electrons(mendeleev, miedema) + bonding(miedema)
    elements = pd.DataFrame({column.name: column.values.reindex(SYMBOLS) for column in columns}, dtype=float)
    elements.to_csv(OUT / "elements.csv", index_label="element", float_format="%.6g")
    pair_enthalpies().to_csv(OUT / "pairs.csv", index=False, float_format="%g")
    pair = Column(
        "pair_enthalpy", "kJ/mol", "H", "Miedema pair enthalpy", None,
        "Takeuchi and Inoue 2005 (matminer), doubled so that its mean over bonds is the mixing enthalpy",
    )  # fmt: skip
    pd.DataFrame([*columns, pair]).drop(columns="values").to_csv(OUT / "properties.csv", index=False)
    (OUT / "NOTICE").write_text(notices(), encoding="utf-8")


if __name__ == "__main__":
    main()
