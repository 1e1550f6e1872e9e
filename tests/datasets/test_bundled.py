"""The bundled examples, and writing data sets to files."""

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens import datasets
from matlens.cli import main


@pytest.fixture(scope="module")
def cells():
    return datasets.group_iv()


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def test_the_alloys_are_ready_to_read():
    assert len(matlens.read(datasets.alloys(), "hardness")) == 520


def test_the_cells_differ_in_their_tetrahedra(cells):
    tables = list(datasets.group_iv_tables().values())
    features = matlens.BlockFeatures(["d_tet", "E_f_tet"], tables=tables, shells=1).fit_transform(cells)
    assert len(features.round(9).drop_duplicates()) == len(cells) == 576
    assert len({cell.get_chemical_formula() for cell in cells}) == 156


def test_no_length_in_a_cell_gives_its_target_away(cells):
    assert all(
        np.array_equal(cell.positions, cells[0].positions) and (cell.cell == cells[0].cell).all() for cell in cells
    )


def test_like_pairs_repeat_the_elements_values():
    tables = datasets.group_iv_tables()
    like = tables["pairs"].set_index("pair").loc[["C-C", "Si-Si", "Ge-Ge", "Sn-Sn"]]
    own = like.columns.str.replace("_bi", "_es").str.replace("2di", "1di")
    np.testing.assert_array_equal(like, tables["atoms"][own])


def test_the_lda_solids_agree_with_published_ones():
    """Ghiringhelli et al. (2015), in Å. The potential is trained on PBE, whose lattices are longer."""
    published = np.array([3.534, 4.331, 4.531, 4.999, 5.403, 5.501, 5.953, 5.626, 6.060, 6.476])
    np.testing.assert_allclose(datasets.group_iv_tables()["pairs"]["a_bi [Å]"] * 8 / 3**0.5, published, rtol=0.004)
    np.testing.assert_allclose(datasets.group_iv_parents()["lattice_constant [Å]"], 1.02 * published, rtol=0.01)


def test_written_files_read_back_the_same(tmp_path, cells):
    assert run("dataset", "group-iv", "--out", tmp_path) == 0
    data = matlens.read(tmp_path / "group_iv.extxyz", "mixing_energy")
    assert data.target.tolist() == [cell.info["mixing_energy"] for cell in cells]
    assert pd.read_csv(tmp_path / "group_iv_pairs.csv").equals(datasets.group_iv_tables()["pairs"])
    assert "machine-learned potential" in (tmp_path / "group_iv.md").read_text(encoding="utf-8")


def test_a_users_file_is_not_replaced_unasked(tmp_path, capsys):
    (tmp_path / "alloys.csv").write_text("mine")
    assert run("dataset", "alloys", "--out", tmp_path) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert run("dataset", "alloys", "--out", tmp_path, "--overwrite") == 0
    assert pd.read_csv(tmp_path / "alloys.csv").equals(datasets.alloys())


def test_without_a_name_the_data_sets_are_listed(capsys):
    assert run("dataset") == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(datasets.NAMES)
