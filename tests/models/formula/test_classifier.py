import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import matlens
from matlens.errors import InputError
from matlens.expressions.variables import Variable
from matlens.features.rows import Rows
from matlens.models.formula.boundary import FormulaClassModel
from matlens.runtime.archive import read_archive, write_archive
from matlens.runtime.stopping import Stop
from matlens.search.classify.cost import estimate_classes
from matlens.search.classify.problem import check_settings
from matlens.search.settings import SearchSettings
from matlens.state import from_state, to_state
from matlens.targets import Classes

METHODS = pytest.mark.parametrize("method", ["deep", "sisso"])


def frame(n_rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(1, 3, (n_rows, 4)), columns=list("abcd"))


def phases(n_rows, seed=0):
    """Three classes in the plane of a*b and c/d, with a gap between them."""
    X = frame(3 * n_rows, seed)
    scores = np.array([0 * X.a, X.a * X.b - 4, 3 * (X.c / X.d - 1.1)])
    clear = np.flatnonzero(np.diff(np.sort(scores, axis=0), axis=0)[-1] > 0.3)[:n_rows]
    return X.iloc[clear], np.array(["BCC", "FCC", "multi-phase"])[scores.argmax(axis=0)[clear]]


def inputs_of(X, tasks=None):
    return Rows(X.to_numpy(), tuple(map(Variable, X.columns)), tasks=tasks)


def boundary_of(X, codes, labels, tasks=None, **settings):
    target = Classes(tuple(labels), {task: Variable("y") for task in ([""] if tasks is None else tasks)})
    return FormulaClassModel.fit(inputs_of(X, tasks).measured(target, codes), 0, SearchSettings(**settings))


@METHODS
def test_three_separable_classes_are_labelled_on_new_rows(method):
    model = matlens.FormulaClassifier(n_terms=2, method=method, space="depth1").fit(*phases(150))
    X, y = phases(300, seed=1)
    assert balanced_accuracy_score(y, model.predict(X)) > 0.95
    assert [formula.n_terms for formula in model.formulas_] == [1, 2]
    assert model.formula_.terms != model.runners_up_[0].terms
    assert model.formula_.overlap is None if method == "deep" else model.formula_.overlap.n_rows == 0


def test_planted_terms_and_their_number_are_found():
    X = frame(600)
    odds = 30 * (X.a / (X.b + X.c) - 0.5) - 2 * (X.d * np.sqrt(X.b) - 2.8)
    model = matlens.FormulaClassifier(max_terms=3, space="depth2").fit(
        X, odds > np.random.default_rng(2).logistic(size=600)
    )
    found = model.formula_.scores[1].predict(X)
    assert model.formula_.n_terms == 2
    assert np.corrcoef(found, odds)[0, 1] > 0.99


def test_a_small_table_gets_depth_three_without_losing_simple_terms():
    X = frame(200)
    model = matlens.FormulaClassifier(n_terms=2).fit(X, 2 * X.a / X.b + X.c * X.d > 6)
    assert model.model_.whole.discovery.n_candidates > 200_000
    assert set(map(str, model.formula_.terms)) == {"a/b", "c*d"}
    assert str(SearchSettings(2).for_classes(model.variables_, 10_000).space) == "depth 2"


def test_probabilities_stay_modest_when_the_labels_are_noise():
    model = matlens.FormulaClassifier(max_terms=3, space="depth2").fit(
        frame(60), np.random.default_rng(1).integers(0, 2, 60)
    )
    assert model.formula_.n_terms == 1
    assert model.predict_proba(frame(500, seed=1), n_terms=3).max(axis=1).mean() < 0.62


@METHODS
def test_probabilities_match_the_true_chances(method):
    X, new = frame(500), frame(500, seed=1)
    y = 2 * (X.a * X.b - 4) > np.random.default_rng(1).logistic(size=500)
    model = matlens.FormulaClassifier(n_terms=1, method=method, space="depth1", operators=["*"]).fit(X, y)
    assert np.abs(model.predict_proba(new)[:, 1] - 1 / (1 + np.exp(-2 * (new.a * new.b - 4)))).mean() < 0.04


@METHODS
def test_a_row_outside_every_class_region_gets_a_label(method):
    X, y = phases(120)
    model = matlens.FormulaClassifier(n_terms=2, method=method, space="depth1").fit(X, y)
    new = pd.DataFrame([[1.2, 1.2, 1.2, 2.5], [1.2, 1.2, 2.9, 1.1], [9, 9, 2, 2.5]], columns=X.columns)
    assert model.predict(new).tolist() == ["BCC", "multi-phase", "FCC"]
    np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)


def test_a_row_outside_the_formulas_domain_gets_the_class_shares_and_a_warning():
    X = frame(80)
    y = X.a / X.b > 1.2
    model = matlens.FormulaClassifier(n_terms=1, space="depth1", operators=["/"]).fit(X, y)
    with pytest.warns(UserWarning, match="undefined for 1 of 2 rows"):
        chances = model.predict_proba(pd.DataFrame([[0, 0, 1, 1], [3, 1, 1, 1]], columns=X.columns))
    assert chances[0, 1] == pytest.approx(y.mean())
    assert chances[1, 1] > 0.9


@pytest.mark.parametrize("convex", [None, (False, True, True)])
def test_the_printed_formula_is_the_model(convex):
    X, y = phases(90)
    y = np.char.replace(y, "FCC", "it's \"\\ FCC")
    model = matlens.FormulaClassifier(2, method="sisso", space="depth1", n_screened=15, convex=convex).fit(X, y)
    boundary, new, scope = model.formula_, frame(50, seed=1), {}
    exec(boundary.python(), scope)
    labels, chances = scope["predict"](*(new[variable.name].to_numpy() for variable in boundary.variables))
    assert labels.tolist() == model.predict(new).tolist()
    np.testing.assert_allclose(chances, model.predict_proba(new), atol=1e-9)
    scope = dict(vars(np)) | dict(new.items())
    exec(boundary.text(), scope)
    rounded = np.broadcast_arrays(*(scope[score.target.name] for score in boundary.scores))
    np.testing.assert_allclose(rounded, np.broadcast_arrays(*eval(boundary.expression, scope)), atol=0.01)
    assert boundary.latex().count("&=") == 3


def test_a_class_that_is_not_convex_may_surround_another():
    X = frame(400)
    radius = np.hypot(X.a - 2, X.b - 2)
    X, y = X[abs(radius - 0.6) > 0.07], (radius < 0.6)[abs(radius - 0.6) > 0.07]
    model = matlens.FormulaClassifier(method="sisso", space="depth0", convex=[False, True]).fit(X[:200], y[:200])
    assert set(map(str, model.formula_.terms)) == {"a", "b"}
    assert model.score(X[200:], y[200:]) > 0.97


def test_the_reported_accuracy_in_three_dimensions_is_that_of_the_labels():
    X = frame(120)
    y = X.a + X.b - X.c + np.random.default_rng(1).normal(0, 0.25, 120) > 2
    model = matlens.FormulaClassifier(3, method="sisso", space="depth0").fit(X, y)
    assert set(map(str, model.formula_.terms)) == {"a", "b", "c"}
    assert 0.85 < model.formula_.train_accuracy == pytest.approx(np.mean(model.predict(X) == y)) != 1
    rows = inputs_of(X).measured(model.model_.target, y.to_numpy())
    assert model.model_.whole.in_overlap(rows, SearchSettings()).sum() == model.formula_.overlap.n_rows


def test_with_five_classes_no_row_is_counted_twice():
    X = frame(100)
    X["phase"] = [f"phase {k}" for k in np.digitize(X.a + frame(100, seed=1).a, [3.2, 3.8, 4.2, 4.8])]
    search = SearchSettings(n_terms=1, method="sisso", space="depth0")
    result = matlens.fit(matlens.read(X, target="phase"), models="formula", search=search, n_folds=3)
    assert result.findings.validations[0].scores["formula"].confusion.sum() == 100
    model = result.predictor.models["formula"]
    assert (
        model.whole.in_overlap(result.findings.rows, SearchSettings()).sum()
        <= 100
        < model.whole.formulas[0].overlap.n_rows
    )


@pytest.mark.parametrize("options", [{"method": "sisso", "n_screened": (80_000, 30_000)}, {}])
def test_an_oversized_search_stops_when_told_and_says_so(monkeypatch, options):
    X, y = phases(60)
    polls = itertools.count()
    monkeypatch.setattr(Stop, "due", lambda _: next(polls) > (60 if options else 12))
    with matlens.Runtime(jobs=1):
        model = boundary_of(X, np.unique(y, return_inverse=True)[1], "xyz", n_terms=2, space="depth2", **options)
    assert "not exhaustive" in model.discovery.notes[0]
    assert model.formulas[-1].train_accuracy > 0.6


@METHODS
def test_tasks_share_terms_and_have_their_own_classes_and_survive_saving(method, tmp_path):
    X, tasks = frame(160), np.repeat(["cast", "annealed"], 80)
    codes = np.where(tasks == "cast", np.digitize(X.a * X.b, [3, 5]), 1 + 2 * (X.a * X.b < 4))
    model = boundary_of(X, codes, "wxyz", tasks, max_terms=2, method=method, space="depth1")
    chances = model.outputs(inputs_of(X, tasks))
    annealed, cast = model.descriptor
    assert (annealed.labels, cast.labels, str(*cast.terms)) == (("x", "z"), ("w", "x", "y"), "a*b")
    assert np.mean(chances.argmax(axis=1) == codes) > 0.96
    assert not chances[:80, 3].any()
    assert np.isnan(model.outputs(inputs_of(X[:1], np.array(["rolled"])))).all()
    write_archive(tmp_path / "model", to_state(model))
    assert from_state(read_archive(tmp_path / "model"), FormulaClassModel).discovery == model.discovery


@pytest.mark.parametrize(
    "damage",
    [{"classes": [0, 7]}, {"classes": [0, 0]}, {"labels": ["one"]}, {"scores": []}],
)
def test_a_damaged_boundary_is_refused(damage):
    X = frame(30)
    state = to_state(boundary_of(X, (X.a > 2).to_numpy(int), "xy", n_terms=1, space="depth0"))
    state["discovery"]["ranked"][0][0][0] |= damage
    with pytest.raises(ValueError, match="boundar"):
        from_state(state, FormulaClassModel)


@METHODS
def test_workers_units_of_weight_and_order_of_rows_change_nothing(method):
    X, y = phases(70)
    weights, order = np.random.default_rng(0).uniform(1, 3, 70), np.random.default_rng(1).permutation(70)
    found = []
    for jobs, rows, factor in [(1, np.arange(70), 1), (2, order, 1000)]:
        with matlens.Runtime(jobs=jobs):
            model = matlens.FormulaClassifier(n_terms=2, method=method, space="depth1")
            found.append(model.fit(X.iloc[rows], y[rows], factor * weights[rows]).predict_proba(X))
    np.testing.assert_allclose(*found, atol=1e-6)


@METHODS
def test_awkward_tables(method):
    X = frame(12)
    model = matlens.FormulaClassifier(method=method, space="depth1")
    assert model.fit(X * 0, np.arange(12) % 3 > 0).predict_proba(X[:1])[0] == pytest.approx([1 / 3, 2 / 3], abs=0.05)
    assert model.fit(X[:2], ["p", "q"]).predict(X[:2]).tolist() == ["p", "q"]
    assert model.fit(X, np.where(X.a == X.a.max(), 2, X.b > X.b.median())).predict_proba(X).shape == (12, 3)
    alone = boundary_of(X, np.ones(12, int), "xyz", method=method)
    assert alone.outputs(inputs_of(X[:1])).tolist() == [[0, 1, 0]]


def test_the_cost_of_an_oversized_hull_search_is_known_before_it_starts():
    inputs = inputs_of(frame(200))
    small, large = (
        estimate_classes(inputs.variables, inputs.values, SearchSettings(2, method="sisso", n_screened=count), 2)
        for count in (10, (2000, 1000))
    )
    assert (small.n_subsets, large.n_subsets) == (10 + 190, 2000 + 3000 * 2999 // 2)
    assert large.seconds > 100 * small.seconds


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"fit_intercept": False}, "--no-intercept"),
        ({"same_sign": True}, "--same-sign"),
        ({"strategy": "cv-test"}, "--strategy"),
        ({"whole_pool": True}, "The setting whole_pool=True"),
    ],
)
def test_a_setting_for_numbers_is_refused_by_the_name_of_its_option(options, named):
    with pytest.raises(InputError, match=f"^{named} is for a target of numbers"):
        check_settings(matlens.SearchSettings(**options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lasso"}, "use deep or sisso"),
        ({"method": "sisso", "n_terms": 4}, "at most 3 terms"),
        ({"method": "sisso", "convex": [True]}, "a flag for each class"),
        ({"method": "sisso", "convex": [False] * 3}, "No class is convex"),
        ({"method": "sisso", "boundary_width": -1}, "at least 0"),
        ({"convex": [True] * 3}, "belong to the method sisso"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        matlens.FormulaClassifier(space="depth0", **options).fit(*phases(30))
