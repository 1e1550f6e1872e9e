from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from ase import Atoms
from ase.build import bulk

from matlens import InputError
from matlens.materials.convert import as_materials


@pytest.mark.parametrize(
    "X",
    [
        ["Fe3Al", "CuZn"],
        [["Fe3Al"], ["CuZn"]],
        np.array([["Fe3Al"], ["CuZn"]]),
        pd.Series(["Fe3Al", "CuZn"], index=[7, 3]),
        pd.DataFrame({"alloy": ["Fe3Al", "CuZn"]}),
        [{"Fe": 75, "Al": 25, "Ni": 0}, {"Cu": 1, "Zn": 1}],
    ],
)
def test_ways_to_give_compositions(X):
    assert [dict(m.composition) for m in as_materials(X)] == [{"Fe": 0.75, "Al": 0.25}, {"Cu": 0.5, "Zn": 0.5}]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("FeNi", "list or column"),
        (bulk("Cu"), "list or column"),
        (pd.DataFrame({"a": ["Fe"], "b": [1]}), "ColumnTransformer"),
        (["Fe", None], "Row 2"),
        (["Fe", "FeXx"], "Row 2"),
        ([{"Fe": -1}], "amount of Fe"),
        ([{"Fe": 0}], "at least one"),
        ([{"Q": 1}], "'Q'"),
    ],
)
def test_other_input_is_refused(X, message):
    with pytest.raises(InputError, match=message):
        as_materials(X)


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        (
            Atoms("Cu2Au", [(0, 0, 0), (2, 2, 0), (3.9, 0, 0)], cell=[4, 4, 4], pbc=True),
            r"1 \(Cu\) and 3 \(Au\) overlap",
        ),
        (bulk("Cu", a=0.36), "overlap"),
        (Atoms("Cu", cell=[0.01, 90, 90], pbc=True), "own images"),
        (Atoms("Cu", pbc=True), "cell is missing"),
        (Atoms(), "0 atoms"),
        (Atoms("CuX", [(0, 0, 0), (2, 0, 0)]), "atom 2 is not an element"),
        (Atoms("Cu", [(np.nan, 0, 0)]), "must be numbers"),
        (Atoms("Fe", info={"occupancy": {"0": {"Fe": 0.64, "Ni": 0.36}}}), "Fe 0.64, Ni 0.36"),
    ],
)
def test_impossible_structures_are_refused_by_name(atoms, message):
    with pytest.raises(InputError, match=f"structure 2: .*{message}"):
        as_materials([bulk("Cu"), atoms])


def test_a_structure_is_copied():
    atoms = bulk("Cu")
    [material] = as_materials([atoms])
    atoms.numbers[:] = 79
    assert material.structure.get_chemical_symbols() == ["Cu"]


class Structure(list):
    """The part of pymatgen's interface that is read."""

    def __init__(self, atoms, is_ordered=True):
        super().__init__(
            SimpleNamespace(specie=SimpleNamespace(symbol=symbol), is_ordered=is_ordered, species_string="Na:0.5")
            for symbol in atoms.symbols
        )
        self.is_ordered, self.cart_coords = is_ordered, atoms.positions
        self.lattice = SimpleNamespace(matrix=atoms.cell.array, pbc=(True, True, True))


def test_pymatgen_structures():
    salt = bulk("NaCl", "rocksalt", a=5.6)
    assert as_materials([Structure(salt)])[0].structure == salt
    with pytest.raises(InputError, match=r"partly occupied \(Na:0.5\)"):
        as_materials([Structure(salt, is_ordered=False)])
