"""Tables that are easy to misread without any sign of it."""

import numpy as np
import pandas as pd
import pytest
from ase.build import bulk

from matlens import InputError, parse_composition, read
from matlens.units import split_header

STEEL = {"Cr (wt%)": [18, 17, 25], "Ni (wt%)": [8, 12, 20], "HV": [1, 2, 3]}
BY_WEIGHT = parse_composition("Fe50Al50", "wt")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return save


def test_a_shared_name_goes_before_an_unnamed_index_and_must_agree_with_the_key(saved):
    cells = [bulk("Cu", a=3.6 + i / 100) for i in range(3)]
    for i, cell in enumerate(cells):
        cell.info["name"] = f"s{i}"
    assert read(cells, "e", table=saved(",name,e\n0,s2,2\n1,s1,1\n2,s0,0\n")).target.tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="pairs this row with the structure 's0'"):
        read(cells, "e", table=saved("no,name,e\n1,s2,2\n2,s1,1\n3,s0,0\n"), key="no")


def test_rows_of_one_material_are_grouped_though_it_is_no_input():
    alloys = ["CoCrNi", "Co33.3Cr33.3Ni33.4", "FeNi", "FeNi", "SS316", "SS316", "NbTi"]
    frame = pd.DataFrame({"alloy": alloys, "x": [1, 1, 2, 3, 4, 4, 5], "T": range(7), "y": np.arange(7.0) ** 2})
    data = read(frame, "y", "T", features="x")
    assert (data.materials, data.groups.tolist()) == (None, [0, 0, 1, 1, 2, 2, 3])
    assert read(frame.drop(columns="alloy"), "y", "T", features="x").groups.tolist() == [0, 0, 1, 2, 3, 3, 4]


@pytest.mark.parametrize(
    "header", ["Mo in wt%", "Mo (% by weight)", "Mo (wt%) nominal", "Mo [Ma.-%]", "Mo [Gew.-%]", "Mo (w/o)"]
)
def test_spellings_of_an_element_header(header):
    data = read(pd.DataFrame(STEEL | {header: [2, 3, 6]}), "HV", balance="Fe")
    assert data.materials[0].composition == pytest.approx(parse_composition("Fe-18Cr-8Ni-2Mo", "wt"))


@pytest.mark.parametrize("header", ["Mo (max wt%)", "Nb+Ta", "Mo (m%)"])
def test_an_amount_under_an_unreadable_header_is_refused(header):
    frame = pd.DataFrame(STEEL | {header: [2, 3, 6], "As-cast elongation (%)": [5, 6, 7]})
    with pytest.raises(InputError, match="seems to be part of the composition"):
        read(frame, "HV", balance="Fe")
    assert len(read(frame, "HV", balance="Fe", ignore=header)) == 3


def test_an_element_that_is_a_condition_stays_in_the_composition():
    frame = pd.DataFrame({"Fe": [80, 79, 78], "Cr": 19, "C": [1, 2, 3], "P": [0.1, 0.5, 1], "y": [1, 2, 3]})
    data = read(frame, "y", ["C", "P"], basis="wt")
    assert (set(data.materials[0].composition), list(data.columns)) == ({"Fe", "Cr", "C"}, ["C", "P"])
    steel = pd.DataFrame(STEEL | {"C (wt%)": [0.1, 0.2, 0.3]})
    assert "C" in read(steel, "HV", "C", balance="Fe").materials[0].composition
    with pytest.raises(InputError, match="may be an element"):
        read(frame.drop(columns="Fe"), "y", "C", basis="wt", balance="Fe")


@pytest.mark.parametrize(
    "text",
    [
        "composition_wt,HV\nFe50Al50,1\nCu70Al30,2\n",
        "formula_wt_pct,HV\nFe50Al50,1\nCu70Al30,2\n",
        "Nominal compositions in wt%\nalloy,HV\nFe50Al50,1\nCu70Al30,2\n",
        "alloy,basis,HV\nFe50Al50,wt%,1\nCoCrNi,at%,2\nFeNi,,3\n",
        "Fe,Al,basis,HV\n50,50,wt,1\n70,30,at,2\n",
    ],
)
def test_a_weight_basis_is_found_wherever_it_is_stated(saved, text):
    assert read(saved(text), "HV").materials[0].composition == pytest.approx(BY_WEIGHT)


def test_an_amount_in_a_title_states_no_basis(saved):
    data = read(saved("Tested in 3.5 wt% NaCl\nalloy,HV\nFe50Al50,1\nCu70Al30,2\n"), "HV")
    assert data.materials[0].composition["Fe"] == 0.5


def test_copies_of_the_target_are_no_inputs_but_an_exact_cause_is():
    y = np.array([100.0, 230, 310, 480])
    copies = {"YS_GPa": y / 1000, "YS ± (MPa)": [1, 4, 2, 3], "YS_ksi": (y / 6.895).round(2), "log YS": np.log10(y)}
    frame = pd.DataFrame({"YS (MPa)": y, "load": 3 * y, "YS of matrix": [90, 80, 70, 99]} | copies)
    assert list(read(frame, "YS (MPa)").columns) == ["load", "YS of matrix"]


def test_a_short_row_is_reported(saved):
    data = read(saved("alloy,T,UTS,HV\nCoCrNi,25,900,200\nFeNi,800,210\nAlTi,25,700,\n"), "UTS", "T")
    assert [(note.row, "fewer cells" in g.reason) for g in data.audit.judgements for note in g.notes] == [(2, True)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("2·10-3", 2e-3), ("1×10-4", 1e-4), ("2x10-3", 2e-3), ("10⁻³", 1e-3), ("2·10", 2.1), ("1·10-1·30", 1.2),
     ("200 HV0.5", 200), ("200 HV1", 200), ("200±5 (n=3)", 200), ("200 ± 5 HV (n = 3)", 200)],
)  # fmt: skip
def test_spellings_of_a_number(cell, value):
    assert read(pd.DataFrame({"x": [1, 2], "H (HV)": [cell, "7"]}), "H").target[0] == pytest.approx(value)


@pytest.mark.parametrize("unit", ["deg K", "degK", "°K", "k", "degrees Kelvin", "in K"])
def test_spellings_of_kelvin(unit):
    assert split_header(f"T ({unit})") == split_header("T (K)")


@pytest.mark.parametrize("target", ["hardness", "hardness（HV）"])
def test_full_width_headers_keep_their_units(tmp_path, target):
    path = tmp_path / "steels.csv"
    path.write_text("Cr（wt％）,Ni（wt％）,T（℃）,hardness（HV）\n18,8,25,1\n17,12,600,2\n25,20,800,3\n", "utf-8")
    data = read(path, target, "T", balance="Fe")
    assert data.materials[0].composition == pytest.approx(parse_composition("Fe-18Cr-8Ni", "wt"))
    units = {column.header: column.unit for column in data.audit.columns}
    assert (units["T(℃)"], units["hardness(HV)"]) == ("°C", "HV")
