import pandas as pd
import pytest

import matlens
from matlens import BlockFeatures, InputError
from matlens.features.property_tables import read_properties


@pytest.fixture
def table(tmp_path):
    def write(text):
        path = tmp_path / "mine.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        "element,w [eV]\nAg,4.26\nPd,5.12\n",
        "\ufeffSymbol;Name;w (eV)\r\nAG;silver;4,26\r\n pd ;palladium;5,12\r\n;;\r\n",
        ",w [eV],element\n0,4.26,Ag\n1,5.12,Pd\n2,,Au\n3,5.12,Pd\n",
        ",w [eV]\nAg,4.26\nPd,5.12\n",
    ],
)
def test_atom_tables(table, text):
    [found] = read_properties([table(text)], []).values()
    assert (found.name, found.block, str(found.unit)) == ("w", "atom", "eV")
    assert found.among(["Ag", "Pd"]).tolist() == [4.26, 5.12] and found.lacks(["Ag", "Au"]) == ["Au"]


@pytest.mark.parametrize(
    "text",
    [
        "first,second,e\nAg,Ag,1\nPd,Ag,2\nPd,Pd,3\n",
        "pair,e\nAg-Ag,1\nAg–Pd,2\nPd Ag,2\nPd2,3\n",
        "e,Ag,Pd\nAg,1,2\nPd,2,3\n",
        "e,Ag,Pd\nAg,1,2\nPd,,3\n",
    ],
)
def test_pair_tables(table, text):
    assert read_properties([table(text)], [])["e"].among(["Ag", "Pd"]).tolist() == [[1, 2], [2, 3]]


def test_cluster_tables_ignore_the_order_of_corners(table):
    found = read_properties([table("Center,Corners,d\nSi,Ge C Ge C,1\nSi,C2Ge2,1\nC,Si4,2\n")], [])["d"]
    assert found.clusters == ("Si(C C Ge Ge)", "C(Si Si Si Si)") and found.values.tolist() == [1, 2]


def test_a_frame_indexed_by_element():
    assert read_properties([pd.DataFrame({"w": {"Ag": 4.0}})], [])["w"].among(["Ag"]).tolist() == [4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("element,w\nAg,1\nPd,2\nXx,3\n", "mine.csv.*row 3.*symbol"),
        ("element,w\nAg,1\nPd,2\nAu,high\n", "mine.csv.*row 3.*high"),
        ("element,w\nAg,1\nAg,2\n", "Ag two values"),
        ("a,b,w\nAg,Pd,1\nPd,Ag,2\n", "Ag-Pd two values"),
        ("element,name\nAg,silver\n", "no column of numbers"),
        ("name,w\nsilver,1\n", "Cannot tell what the rows"),
        ("element,r [pm],r [Å]\nAg,144,1.44\n", "already a property named r"),
    ],
)
def test_faults_are_named(table, text, message):
    with pytest.raises(InputError, match=message):
        read_properties([table(text)], [])


def test_own_properties_join_the_defaults_in_a_common_unit(table):
    features = BlockFeatures(tables=table("element,core [pm]\nAg,100\nPd,120\n")).fit_transform(["AgPd"])
    assert features[["mean_core [Å]", "mean_radius [Å]"]].iloc[0].tolist() == pytest.approx([1.1, 1.405])


def test_a_replaced_property_is_never_mixed_with_the_shipped_one(table):
    transformer = BlockFeatures(tables=table("element,Radius [Å]\nAg,1\nPd,2\n"))
    assert transformer.fit_transform(["AgPd"])["mean_radius [Å]"][0] == 1.5
    with pytest.raises(InputError, match=r"AgAu: No radius is known for Au.\nAdd the missing atoms to mine.csv"):
        transformer.fit(["AgPd", "AgAu"])


def test_a_row_of_units_with_a_currency_and_a_name_as_in_the_header(tmp_path):
    (tmp_path / "own.csv").write_text("element,Work function,price\n,eV,$\nAg,4.26,520\nPd,5.12,30000\n")
    features = matlens.BlockFeatures(["work function"], tables=tmp_path / "own.csv", statistics="mean")
    assert features.fit_transform(["AgPd"])["mean_Work_function [eV]"][0] == pytest.approx(4.69)
