import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from matlens.cli import main

RNG = np.random.default_rng(0)
AWKWARD = ["N", "S", "I", "E", "lambda", "r [pm]"]
TABLE = pd.DataFrame(RNG.uniform(1, 3, (30, 6)), columns=AWKWARD)
TABLE["YS (MPa)"] = 5 * TABLE.N * TABLE["lambda"] + TABLE["r [pm]"] + RNG.normal(0, 0.01, 30)
FIT = ["fit", "data.csv", "--target", "YS", "--model", "formula", "--space", "depth1", "--terms", "2"]


def matlens(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


@pytest.fixture(autouse=True)
def in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)


def test_fit_writes_the_four_files_and_predict_reproduces_the_reported_error(capsys):
    assert matlens(*FIT, "--n-folds", 3) == 0
    shown, out = capsys.readouterr().out, Path("data-YS")
    assert shown.index("not yet validated") < shown.index("Held-out scores") < shown.index("Verdict")
    assert {path.name for path in out.iterdir() if path.is_file()} == {
        "report.html",
        "model.matlens",
        "heldout.csv",
        "results.json",
    }
    results = json.loads((out / "results.json").read_text())
    assert (results["rows"]["read"], results["rows"]["used"]) == (30, 30)
    assert results["scores"]["formula"]["r2"] > 0.99 > 0 > results["scores"]["mean"]["r2"]
    assert results["settings"]["search"]["space"] == "depth 1"

    assert matlens("predict", out / "model.matlens", "data.csv") == 0
    predicted = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(predicted.columns[:11]) == [*TABLE.columns, "prediction", "lower", "upper", "warning"]
    error = np.sqrt(np.mean((predicted.prediction - predicted["YS (MPa)"]) ** 2))
    assert error == pytest.approx(results["formulas"][1]["train_rmse"])


def test_results_are_replaced_only_when_asked(capsys):
    Path("out").mkdir()
    Path("out/heldout.csv").write_text("earlier")
    for flags in ([], ["--resume"]):
        assert matlens(*FIT, "--out", "out", *flags) == 2
        shown = capsys.readouterr()
        assert (shown.out, "--overwrite" in shown.err) == ("", True)
    assert Path("out/heldout.csv").read_text() == "earlier"
    assert matlens(*FIT, "--out", "out", "--split", "none", "--overwrite") == 0
    assert not Path("out/heldout.csv").exists()
    assert matlens("predict", "out", "data.csv", "--out", "data.csv") == 2
    assert matlens("predict", "out", "data.csv", "--out", "new.csv") == 0
    assert pd.read_csv("new.csv").lower.isna().all()


def test_a_dry_run_states_the_cost_and_writes_nothing(capsys):
    assert matlens(*FIT, "--dry-run") == 0
    assert "candidates" in capsys.readouterr().out
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


ALLOYS = "alloy,y\n" + "".join(f"Fe{x}Ni{100 - x},{x}\n" for x in range(10, 100, 10))


@pytest.mark.parametrize(
    ("content", "arguments", "told"),
    [
        (ALLOYS, "fit absent.csv --target y", ["absent.csv"]),
        (ALLOYS, "fit bad.csv --target yy", ["'yy'", "'y'"]),
        (ALLOYS, "fit bad.csv --target y --condition T", ["'T'"]),
        (ALLOYS, "fit bad.csv --target y --trems 3", ["--trems", "--terms"]),
        (ALLOYS, "fit bad.csv --target y --method siso", ["'sisso'"]),
        (ALLOYS, "fit bad.csv --target y --split compositon", ["'composition'"]),
        (ALLOYS, "fit bad.csv --target y --memory lots", ["'lots'"]),
        (ALLOYS, "fit bad.csv --target y --terms 0", ["--terms"]),
        (ALLOYS, "fit bad.csv --target y --terms 12 --out a/b", ["fewer terms"]),
        (ALLOYS, "fit bad.csv --target y --out bad.csv/out", ["Cannot write"]),
        (ALLOYS + "FeCoQq,5\n", "fit bad.csv --target y", ["row 10", "FeCoQq", "--skip-unreadable"]),
        (ALLOYS + "FeCo,high\n", "fit bad.csv --target y", ["row 10", "high"]),
        ("a,y\n" + "".join(f"{x},7\n" for x in range(20)), "fit bad.csv --target y", ["'y'", "7"]),
        ("a,y\n1,2\n2,3\n3,5\n", "fit bad.csv --target y", ["Too few rows", "3"]),
        (ALLOYS, "predict absent.matlens bad.csv", ["absent.matlens"]),
        (ALLOYS, "predict bad.csv bad.csv", ["not a matlens model file"]),
    ],
)
def test_a_mistake_exits_with_2_names_its_place_and_leaves_nothing(capsys, content, arguments, told):
    Path("bad.csv").write_text(content)
    assert matlens(*arguments.split()) == 2
    message = capsys.readouterr().err
    assert [words for words in told if words not in message] == []
    assert sorted(path.name for path in Path().iterdir()) == ["bad.csv", "data.csv"]


def test_help_imports_nothing_heavy():
    code = "import sys, matlens.cli; print(*{'numpy', 'pandas', 'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
