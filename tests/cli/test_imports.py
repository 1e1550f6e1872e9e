"""Short commands import only what they use."""

import subprocess
import sys
from pathlib import Path

import pytest

MODEL = Path(__file__).parents[1] / "storage" / "format_1" / "regression.matlens"
HEAVY = {"numba", "scipy.linalg", "scipy.special", "scipy.spatial", "sklearn", "matplotlib", "sympy", "jinja2", "jax"}
HEAVY |= {"pandas"}
CODE = """
import sys
from matlens.cli import main
try:
    main()
finally:
    print(*sys.modules)
"""


def imported(folder, *arguments):
    command = [sys.executable, "-c", CODE, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_predicting_a_few_rows_needs_no_compiler_and_no_other_model(tmp_path):
    (tmp_path / "new.csv").write_text("alloy,T [°C],state\nCr28Ni6Al24,600,cast\n", encoding="utf-8")
    modules = imported(tmp_path, "predict", MODEL, "new.csv", "--model", "ensemble")
    assert not modules & {*HEAVY, "rich.console", "matlens.search.engine", "matlens.models.forest", "matlens.cli.fit"}


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["check", MODEL.with_suffix(".rows.csv"), "--target", "hardness"], set()),
        (
            ["explain", MODEL, "--model", "formula", "--out", "out", "--overwrite"],
            {"numba", "matplotlib", "jinja2", "pandas"},
        ),
        (["sisso", ".", "--overwrite"], {"numba", "jinja2"}),
    ],
)
def test_with_compiled_kernels_nothing_else_heavy_is_imported(tmp_path, arguments, needed):
    (tmp_path / "SISSO.in").write_text("desc_dim=2\nnsf=2\nnsample=19\nops='(+)(*)'\nfcomplexity=1\nnf_sis=2\n")
    rows = (f"s{i} {i**0.5} {i} {i * 7 % 5 + 1}\n" for i in range(1, 20))
    (tmp_path / "train.dat").write_text("name y a b\n" + "".join(rows))
    if not (modules := imported(tmp_path, *arguments)) & HEAVY <= needed:  # that run may have had to compile
        modules = imported(tmp_path, *arguments)
    assert modules & HEAVY <= needed


@pytest.mark.parametrize(("words", "status"), [("--version", 0), ("--unknown", 2)])
def test_the_quick_exit_keeps_the_status_the_output_and_the_commands_own_cleaning_up(words, status):
    code = """
import atexit
from matlens.cli import script
try:
    script()
finally:
    atexit.register(print, "cleaned up", end="")
"""
    done = subprocess.run([sys.executable, "-c", code, words], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout.endswith("cleaned up")) == (status, True)
