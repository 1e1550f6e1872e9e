import ase.io
import pandas as pd
import pytest
from ase.build import bulk

from matlens.cli import main


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["features", *map(str, arguments)])
    return stop.value.code or 0


@pytest.fixture
def alloys(tmp_path):
    path = tmp_path / "alloys.csv"
    path.write_text("formula,T (°C),HV\nCoCrFeMnNi,25,140\nHfNbTaTiZr,25,330\n", encoding="utf-8")
    return path


def test_the_table_has_rows_materials_features_and_target(alloys, tmp_path):
    assert run(alloys, "--out", tmp_path / "out.csv", "--condition", "T", "--target", "HV", "--task", "regression") == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert [*table.columns[:2], *table.columns[-2:]] == ["row", "formula", "T_K [K]", "HV"]
    assert table.VEC.tolist() == pytest.approx([8.0, 4.4])


def test_nothing_is_overwritten_unasked(alloys, tmp_path):
    before, out = alloys.read_bytes(), tmp_path / "out.csv"
    out.write_text("mine")
    assert run(alloys, "--out", out) == run(alloys, "--out", alloys, "--overwrite") == 2
    assert out.read_text() == "mine" and alloys.read_bytes() == before
    assert run(alloys, "--out", out, "--overwrite") == 0 and len(pd.read_csv(out)) == 2


def test_structures_from_a_column_of_paths(tmp_path):
    (tmp_path / "cells").mkdir()
    ase.io.write(tmp_path / "cells/b2.cif", bulk("CuZn", "cesiumchloride", a=2.95))
    ase.io.write(tmp_path / "cells/POSCAR", bulk("Cu"))
    (tmp_path / "list.csv").write_text("file,e\ncells/b2.cif,1\ncells/POSCAR,2\n")
    assert run(tmp_path / "list.csv", "--structure", "file", "--shells", 2, "--out", tmp_path / "out.csv") == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert table[["mean_unlike", "mean_unlike_shell2", "coordination"]].to_numpy().tolist() == [[1, 0, 8], [0, 0, 12]]
