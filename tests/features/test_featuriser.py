import numpy as np
import pandas as pd
import pytest
from ase.build import bulk

import matlens
from matlens.features.featuriser import Features, Featuriser
from matlens.materials.convert import as_materials
from matlens.readers.dataset import Records
from matlens.runtime.archive import read_archive, write_archive
from matlens.state import from_state, to_state
from matlens.targets import Values

ALLOYS = pd.DataFrame(
    {
        "formula": ["FeNi", "Ni50Fe50", "Fe3Ni", "CoCrNi", "Co33.333Cr33.333Ni33.334"],
        "T (°C)": [25, 1000, 25, 25, 600],
        "process": ["cast", "rolled", "cast", "cast", "rolled"],
    }
)


@pytest.fixture(scope="module")
def data():
    return matlens.read(ALLOYS, conditions=["T (°C)", "process"])


def test_conditions_follow_the_block_features(data):
    inputs = Featuriser().fit(data).transform(data).measured(Values(), np.zeros(5))
    assert [v.header for v in inputs.variables if not v.from_blocks] == ["T_K [K]", "process_cast", "process_rolled"]
    assert inputs.columns[:2].tolist() == [[298.15, 1, 0], [1273.15, 0, 1]] and inputs.problems is None
    assert inputs.compositions.tolist() == [0, 0, 1, 2, 2] and inputs.systems.tolist() == [0, 0, 0, 1, 1]


def test_rows_that_cannot_be_described_get_reasons_and_stop_nothing(data):
    columns = pd.DataFrame({"T (°C)": [25.0] * 3, "process": ["cast", "cast", "printed"]})
    inputs = Featuriser().fit(data).transform(Records.of(as_materials(["FeCo", "FeO", "FeCo"]), columns))
    assert np.isnan(inputs.values).any(axis=1).tolist() == [False, True, True]
    assert inputs.problems[0] == "" and inputs.problems[1] == "No shear_modulus is known for O."
    assert "'printed'" in inputs.problems[2] and "cast, rolled" in inputs.problems[2]


def test_a_saved_featuriser_carries_its_tables(data, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("element,T [K]\nFe,1\nNi,2\nCo,3\nCr,4\n")
    featuriser = Featuriser(tables=[path]).fit(data)
    write_archive(tmp_path / "state", to_state(featuriser))
    path.unlink()
    before = featuriser.transform(data)
    after = from_state(read_archive(tmp_path / "state"), Features).transform_fractions(before.fractions, data.columns)
    assert after.variables == before.variables and np.array_equal(after.values, before.values)


def test_a_plain_table_has_one_unit_for_each_dimension():
    data = matlens.read(pd.DataFrame({"a [nm]": [1, 2, 1], "b [pm]": [500, 100, 500], "N": [3, 4, 3]}))
    featuriser = Featuriser().fit(data)
    inputs = featuriser.transform(data).measured(Values(), np.zeros(3))
    assert inputs.frame().iloc[0].to_dict() == {"a [nm]": 1, "b_nm [nm]": 0.5, "N": 3}
    assert inputs.compositions.tolist() == [0, 1, 0] and "b [pm] is converted to nm" in featuriser.notes[0]
    with pytest.raises(matlens.InputError, match="cutoff would have no effect"):
        Featuriser(cutoff=3).fit(data)


def test_structures_come_with_their_bond_shares():
    ordered = bulk("Cu", cubic=True)
    ordered.symbols[0] = "Au"
    data = matlens.read([ordered, bulk("Au")])
    inputs = Featuriser().fit(data).transform(data)
    assert inputs.from_structures and inputs.pairs == (("Au", "Au"), ("Au", "Cu"), ("Cu", "Cu"))
    assert inputs.bonds.tolist() == [[0, 0.5, 0.5], [1, 0, 0]]


def test_a_table_made_in_pieces_has_the_values_and_reasons_of_the_rows(monkeypatch):
    monkeypatch.setattr("matlens.features.featuriser._ROWS_AT_ONCE", 2)
    features = Featuriser().fit(matlens.read(["CoCrNi", "FeNi3", "NbTi"]))
    records = matlens.read(["CoCrNi", "Al0.5CoNi", "NbTi", "FeEs", "W"])
    (table, problems), rows = features.table(records), features.transform(records)
    assert table.equals(rows.frame())
    assert problems == {3: rows.problems[3]}
