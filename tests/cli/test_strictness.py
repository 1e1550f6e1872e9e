"""No setting is changed in silence, and no work is done for a result that cannot be written."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.cli import main, program
from matlens.errors import InputError

MODEL = Path(__file__).parents[1] / "storage" / "format_1" / "regression.matlens"
QUICK = "--target y --model formula --space depth0"


def commands(group, words=()):
    for name, own in group.commands.items():
        yield from commands(own, (*words, name)) if hasattr(own, "commands") else [((*words, name), own)]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(12, 3).to_csv("data.csv", index=False)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code or 0, " ".join("".join(capsys.readouterr()).split())

    return run


def table(n_rows, n_columns):
    x = np.random.default_rng(6).uniform(1, 3, (n_rows, n_columns))
    y = x[:, 0] * x[:, 1] / x[:, 2] + (x[:, 3] * x[:, 4] if n_columns == 6 else 0)
    return pd.DataFrame(x, columns=[f"x{i + 1}" for i in range(n_columns)]).assign(y=y)


def test_every_option_of_one_value_refuses_two(run):
    n_options = 0
    for words, command in commands(program()):
        for own in command.params:
            if own.param_type_name == "option" and not own.multiple and (own.secondary_opts or not own.is_flag):
                name, n_options = own.opts[0], n_options + 1
                twice = [name, own.secondary_opts[0]] if own.is_flag else [name, "1", f"{name}=2"]
                with pytest.raises(InputError, match=f"^{name} (is given twice|and .* both given)"):
                    command.make_context(words[-1], twice)
    assert n_options > 150
    assert run("check data.csv --target y --formula none --formula none --ignore x1 --ignore x2")[0] == 0
    assert run("study group-iv --seed 1 --seed 2") == (2, "Error: --seed is given twice, as '1' and '2'. Give it once.")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"fit data.csv {QUICK} --split none --n-folds 3", "--n-folds has no use"),
        (f"fit data.csv {QUICK} --splits 5", "--strategy"),
        (f"fit data.csv {QUICK} --terms 6 --max-terms 5", "more than --max-terms"),
        (f"fit data.csv {QUICK} --terms 11", "Ask for fewer terms"),
        (f"fit data.csv {QUICK} --screened 5", "belongs to the method sisso"),
        (f"fit data.csv {QUICK} --id x1", "--table"),
        ("check train.dat --sheet 2", "not a workbook"),
        ("compare data.csv --target y --curve forest --repeats 0", "no learning curves"),
        ("compare data.csv --target y --training slow", "slow"),
        ("screen model --elements Al,Ni --device gpu", "runs on the CPU"),
        ("dataset --out somewhere", "Name the data set"),
    ],
)
def test_a_setting_without_a_meaning_is_refused(run, line, cause):
    status, said = run(line)
    assert status == 2
    assert cause in said


def test_python_refuses_the_same():
    data = matlens.read(table(12, 3), target="y")
    for search in (matlens.SearchSettings(n_terms=2), matlens.SearchSettings(max_terms=2)):
        with pytest.raises(InputError, match="terms"):
            matlens.fit(data, n_terms=3, search=search)
    with pytest.raises(InputError, match="not a workbook"):
        matlens.read(table(12, 3), sheet="first")


@pytest.mark.parametrize(
    ("line", "note"),
    [
        (f"fit data.csv {QUICK} --n-folds 20 --terms 1", "12 folds, not the 20"),
        ("compare data.csv --target y --model mean --repeats 0 --n-folds 20", "12 folds, not the 20"),
        (f"fit data.csv {QUICK} --split none --model forest --max-inputs 2", "the formula alone, not forest"),
        (f"fit data.csv {QUICK} --split none --same-sign", "--same-sign has no effect"),
        (f"fit data.csv {QUICK} --split none --formula none --basis wt", "--basis has no effect"),
        ("fit data.csv --target y --model formula --split none --space depth1 --method sisso --screened 2 "
         "--ignore x3 --max-terms 8", "5 terms, not 8"),
        ("fit wide.csv --target y --model formula --split none --method sisso --terms 1", "depth 1"),
    ],
)  # fmt: skip
def test_a_changed_setting_is_stated_everywhere(run, line, note):
    table(30, 61).to_csv("wide.csv", index=False)
    status, said = run(f"{line} --out result")
    assert status == 0
    assert note in said
    assert note in Path("result/report.html").read_text(encoding="utf-8")
    assert note in json.dumps(json.loads(Path("result/results.json").read_text(encoding="utf-8")))


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize(
    "more",
    [{}, {"method": "sisso"}, {"method": "lasso"}, {"method": "l1l0"}, {"strategy": "cv-test", "n_splits": 3}],
    ids=str,
)
def test_max_inputs_holds_for_whole_formulas_and_runners_up(more, task):
    frame = table(60, 6)
    if task == "classification":
        frame["y"] = np.where(frame.y > frame.y.median(), "high", "low")
        more = more if more.get("method") == "sisso" else {}
    search = matlens.SearchSettings(max_inputs=3, max_terms=3, space="depth1", **more)
    result = matlens.fit(matlens.read(frame, target="y"), models="formula", split="none", search=search)
    found = result.predictor.model("formula").whole.discovery
    descriptors = [*found.front, *(own for size in found.ranked for own in size)]
    assert max(len({v.name for term in own[0].terms for v in term.variables}) for own in descriptors) == 3


TO_FOLDER = {
    "fit data.csv --target y": "report.html",
    "compare data.csv --target y": "report.html",
    "study descriptors data.csv --target y": "report.html",
    "study group-iv": "report.html",
    "study representations": "report.html",
    "sisso job": "report.html",
    "dataset glass": "glass.csv",
}
TO_FILE = ["features data.csv", "predict model data.csv", "screen model --candidates data.csv"]
TO_FILE += ["pretrain data.csv --target y"]


@pytest.fixture
def no_work(run, monkeypatch):
    def work(*_, **__):
        pytest.fail("the work was started")

    for name in (
        "readers.read.read",
        "storage.predictor.read_model_file",
        "datasets.upstream.Upstream.fetch",
        "jobs.sisso.run.plan_job",
        "study.group_iv.study_group_iv",
        "study.representations.run._steps",
    ):
        monkeypatch.setattr(f"matlens.{name}", work)
    Path("model").mkdir()
    shutil.copy(MODEL, "model/model.matlens")
    Path("job").mkdir()
    Path("job/SISSO.in").write_text("ptype=1\nnsample=4\nnsf=2\ndesc_dim=1\nops='(+)'\nfcomplexity=1\nnf_sis=2\n")
    Path("job/train.dat").write_text("name y a b\ns1 1 1 2\ns2 2 3 1\ns3 4 2 5\ns4 3 7 1\n")


@pytest.mark.usefixtures("no_work")
@pytest.mark.parametrize("line", [*TO_FOLDER, *TO_FILE])
def test_an_output_that_cannot_be_had_is_refused_before_the_work(run, line, monkeypatch):
    Path("taken").mkdir()
    Path("taken", TO_FOLDER.get(line, "file")).write_text("mine")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    force = "" if "representations" in line else "--overwrite"
    outs = {"taken" if line in TO_FOLDER else "taken/file": "holds|already exists", "data.csv/inner": "is a file"}
    outs[f"data.csv {force}"] = "is a file" if line in TO_FOLDER else "would be replaced"
    if "model" in line:
        outs["model/model.matlens --overwrite"] = "would be replaced"
    if line in TO_FILE[:3]:
        outs["table.xlsx"] = "End it in .csv"

    def refused(out, cause):
        status, said = run(f"{line} --out {out}")
        assert status == 2
        assert any(part in said for part in cause.split("|")), said

    for out, cause in outs.items():
        refused(out, cause)

    def denied(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", denied)
    refused("new", "Permission denied")
    assert before == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_data_in_the_output_folder_are_never_replaced(run):
    Path("data.csv").rename("heldout.csv")
    status, said = run(f"fit heldout.csv {QUICK} --out . --overwrite")
    assert status == 2
    assert "would be replaced" in said


def test_an_option_with_a_least_value_keeps_its_kind_of_number(run):
    screen = program(["screen"]).commands["screen"]
    assert screen.make_context("screen", ["model", "--spacing", "7.5"]).params["spacing"] == 7.5
    assert "not in the range" in run("screen model --spacing -1")[1]
    assert "not a valid integer" in run("screen model --jobs 1.5")[1]
