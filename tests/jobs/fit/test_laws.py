import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import matlens
from matlens.cli import program
from matlens.errors import InputError
from matlens.expressions.formula import Formula
from matlens.expressions.law import Law
from matlens.search import contest
from matlens.search.growth.search import Budget
from matlens.search.settings import SearchSettings

NEW = {"T (°C)": [500.0, 1200.0], "mass (g)": [1.0, 2.0]}
TRUE = 3.2e-5 * np.exp(-21400 / (np.array(NEW["T (°C)"]) + 273.15))


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    monkeypatch.setattr(contest, "BUDGET", Budget(settled=0.05, patient=0.3, most=0.5, finalists=3))


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"T (°C)": rng.uniform(600, 1100, 60), "mass (g)": rng.uniform(1, 9, 60)})
    return table.assign(**{"D (m2/s)": 3.2e-5 * np.exp(-21400 / (table["T (°C)"] + 273.15)) * rng.normal(1, 0.01, 60)})


def fit(table, **options):
    return matlens.fit(
        matlens.read(table, target=table.columns[-1]), **{"models": "formula", "split": "none"} | options
    )


def test_a_law_is_validated_reported_saved_and_predicts(table, tmp_path):
    result = fit(table, split=None, n_folds=3, search=SearchSettings(max_terms=2))
    result.write(tmp_path / "fit")
    results = json.loads((tmp_path / "fit/results.json").read_text("utf-8"))
    formula, predictor = results["formula"], matlens.load(tmp_path / "fit/model.matlens")
    assert [(own["name"], own["unit"]) for own in formula["symbols"]] == [("T_K", "K")]
    assert formula["constants"][1]["activation_energy"] == pytest.approx({"eV": 1.844, "kJ/mol": 177.9}, rel=0.005)
    assert results["law"]["recurrence"]["descriptor"] == 3
    assert "activation energy 1.84" in (tmp_path / "fit/report.html").read_text("utf-8")
    predicted = predictor.predict(NEW)["prediction"].to_numpy()
    printed = eval(formula["expression"], {"exp": np.exp, "T_K": np.array(NEW["T (°C)"]) + 273.15})
    assert predicted / TRUE == pytest.approx(1, rel=0.03)
    assert printed / predicted == pytest.approx(1, rel=1e-9)
    assert any(own["expression"] == formula["expression"] for own in results["search"]["front"])
    by_sum = predictor.predict(table[:1], n_terms=2)["prediction"].to_numpy()
    values = {"T_K": table["T (°C)"][:1] + 273.15, "mass": table["mass (g)"][:1]}
    assert by_sum / result.formulas[2].predict(values) == pytest.approx(1)
    assert (predictor.predict(NEW, rank=2)["prediction"] != predicted).all()


@pytest.mark.parametrize("options", [{"n_terms": 2}, {"search": SearchSettings(method="sisso", max_terms=2)}])
def test_asking_for_a_kind_of_sum_gives_a_sum(table, options):
    assert isinstance(fit(table, **options).formula, Formula)


def test_a_sum_that_is_the_truth_stays_a_sum():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 3, (80, 3)), columns=list("abc"))
    formula = fit(table.assign(y=5 - 2.3 * table.a / table.b + 0.7 * table.c + rng.normal(0, 0.02, 80))).formula
    assert isinstance(formula, Formula)
    assert sorted(map(str, formula.terms)) == ["a/b", "c"]


def test_a_wide_table_keeps_depth_two():
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (100, 80))).add_prefix("x")
    formula = fit(table.assign(y=table.x5 * table.x70 / (table.x11 + table.x33)), n_terms=1).formula
    assert formula.train_rmse < 1e-9


def test_a_form_is_scored_on_the_same_folds(table, tmp_path):
    table.to_csv(tmp_path / "d.csv", index=False)
    options = ["--target", "D (m2/s)", "--model", "forest", "--n-folds", "3", "--out", str(tmp_path / "fit")]
    run = CliRunner().invoke(program(), ["fit", str(tmp_path / "d.csv"), *options, "--form", "D = D0*exp(-Q/(R*T))"])
    assert run.exit_code == 0, run.output
    assert "J/mol: activation energy 1.84" in run.output
    results = json.loads((tmp_path / "fit/results.json").read_text("utf-8"))
    assert results["best"] == "form"
    assert results["scores"]["form"]["rmse"] < results["scores"]["forest"]["rmse"]
    assert results["formula"] == results["form"]
    assert matlens.load(tmp_path / "fit/model.matlens").predict(NEW)["prediction"].to_numpy() / TRUE == pytest.approx(
        1, rel=0.03
    )


def test_a_poor_form_is_beaten_and_growth_mends_it(table):
    result = fit(table, split=None, n_folds=2, grow_from="a*T^n", search=SearchSettings(max_terms=1))
    assert result.findings.best == "formula"
    assert isinstance(result.formula, Law)
    assert result.predict(NEW)["prediction"].to_numpy() / TRUE == pytest.approx(1, rel=0.03)


def test_a_form_takes_columns_in_the_units_of_their_headers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 90, (40, 4)), columns=["width (mm)", "d (um)", "T (°C)", "M (u)"])
    table["y (MPa)"] = 80 + 500 / np.sqrt(table["d (um)"]) - 0.4 * table["T (°C)"] + 3 * table["M (u)"]
    law = fit(table, models="mean", form="s0 + k/sqrt(d) - b*T + 3*M").formula
    assert [own.value for own in law.constants] == pytest.approx([80, 500, 0.4])
    assert [own.unit for own in law.constants] == ["MPa", "MPa·µm^(1/2)", "MPa/K"]


def test_slips_in_a_form_are_named(table):
    result = fit(table, models="mean", form="a*Mass*T^n")
    notes = " ".join(matlens.jobs.fit.remarks.run_notes(result.findings))
    assert "do not determine a, Mass" in notes
    assert "is written mass" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "a*exp(-b/t)"}, "Did you mean T for t"),
        ({"form": "a*D + T"}, "uses the target"),
        ({"form": "log(D) = a - b/T"}, "Solve the form"),
        ({"form": "a T"}, "operator is missing"),
        ({"models": "form"}, "needs the law"),
        ({"grow_from": "a*T", "n_terms": 2}, "Drop one"),
        ({"grow_from": "a*T", "models": "forest"}, "no effect"),
    ],
)
def test_bad_forms_are_refused_before_the_work(table, options, message):
    with pytest.raises(InputError, match=message):
        fit(table, **options)


def test_a_sum_for_a_quantity_that_spans_decades_is_fitted_to_its_logarithm(table, tmp_path):
    result = fit(table, search=SearchSettings(space="depth1", max_terms=2))
    result.save(tmp_path / "model.matlens")
    predicted = matlens.load(tmp_path / "model.matlens").predict(NEW)["prediction"].to_numpy()
    assert result.formula.text().startswith("D = exp(")
    assert predicted / TRUE == pytest.approx(1, rel=0.03)
    exec(result.formula.python(), scope := {})
    assert scope["predict"](np.array(NEW["T (°C)"]) + 273.15) / predicted == pytest.approx(1)
    assert result.formula.train_rmse < 0.02 * table["D (m2/s)"].std()


def test_a_scale_that_is_asked_for_binds_the_formula(table, tmp_path):
    assert fit(table, scale="log", n_terms=1).formula.link.kind == "log"
    assert not fit(table, scale="plain").formula.relative
    x = np.linspace(-3, 3, 40)
    result = fit(pd.DataFrame({"x": x, "y": 2 + 12 / (1 + np.exp(1 - 2 * x))}), scale="2:14", n_terms=1)
    result.report(tmp_path / "report.html")
    assert result.formula.text() == "y = 2 + 12/(1 + exp(-(-1 + 2*x)))"
    assert float(result.formula.sympy().subs("x", 0.5)) == pytest.approx(8)


def test_a_law_has_no_more_than_a_constant_for_two_rows():
    x = np.linspace(1, 5, 9)
    table = pd.DataFrame({"x": x, "y": 2 + 3.1 * np.exp(-2.2 * x) + 0.7 * np.exp(0.41 * x)})
    laws = matlens.fit(matlens.read(table, target="y"), models="formula", split="none").predictor.model("formula")
    assert max(len(tasks[0].constants) for tasks in laws.whole.laws) <= 4
