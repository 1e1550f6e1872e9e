import sys
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from matlens.errors import InputError
from matlens.evaluation.splits import user_split
from matlens.evaluation.validation import cross_validate
from matlens.expressions.variables import Variable
from matlens.features.latent.orders import layout_of
from matlens.features.latent.transformer import LatentFeatures
from matlens.features.rows import Rows
from matlens.materials.convert import as_materials
from matlens.materials.elements import fraction_matrix
from matlens.models.neural import training as neural_training
from matlens.models.neural.estimators import NeuralClassifier, NeuralRegressor
from matlens.models.neural.model import NetworkModel
from matlens.models.neural.names import composed_recipe
from matlens.models.neural_settings import Training, training_of
from matlens.models.recipe import Recipe
from matlens.runtime import Runtime
from matlens.runtime.archive import read_archive, write_archive
from matlens.state import from_state, to_state
from matlens.targets import Values

QUICK = Training(min_steps=250)


@pytest.fixture(scope="module")
def table():
    """Forty alloys at two temperatures. Strength rises with aluminium and falls with temperature."""
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 40).repeat(2, axis=0)
    frame = pd.DataFrame({"alloy": [dict(zip(["Al", "Ni", "Ti"], row, strict=True)) for row in shares]})
    frame["T"] = np.tile([300.0, 1300.0], 40)
    return frame, 1000 + 800 * shares[:, 0] - 0.3 * frame["T"].to_numpy()


def rows_of(frame, observed):
    fractions = fraction_matrix(material.composition for material in as_materials(frame["alloy"]))
    return Rows(frame[["T"]].to_numpy(), (Variable("T"),), fractions).measured(Values(), observed)


@pytest.mark.parametrize(
    ("representation", "count"), [("unstructured", 6218), ("pettifor", 6178), ("periodic-table", 6146)]
)
def test_the_papers_three_networks_have_its_sizes_and_learn(table, representation, count):
    frame, strength = table
    labels = np.where(strength > np.median(strength), "strong", "weak")
    model = NeuralClassifier(representation, conditions=["T"], training=QUICK).fit(frame[:60], labels[:60])
    assert model.network_.n_parameters == count
    assert model.score(frame[60:], labels[60:]) >= 0.9
    np.testing.assert_allclose(model.predict_proba(frame).sum(axis=1), 1)
    assert LatentFeatures(model.encoder_).fit_transform(["NiAl"]).shape == (1, model.encoder_.size)


def test_leaving_out_absent_elements_changes_no_weight(table, monkeypatch):
    rows, short = rows_of(*table), Training(epochs=1, min_steps=25)
    narrow = NetworkModel.fit(rows, 0, training=short).network.encoder.layers[0]["weight"]
    monkeypatch.setattr(neural_training, "_INPUTS_AT_ONCE", 103)
    whole = NetworkModel.fit(rows, 0, training=short).network.encoder.layers[0]["weight"]
    np.testing.assert_allclose(narrow, whole, atol=1e-4)


def test_regression_uses_the_condition_and_ignores_units(table):
    frame, strength = table
    model = NeuralRegressor(conditions=["T"], training=QUICK).fit(frame[:60], strength[:60])
    assert model.score(frame[60:], strength[60:]) > 0.98
    rescaled = frame.assign(T=frame["T"] / 1000)
    other = clone(model).fit(rescaled[:60], strength[:60] * 1e6)
    np.testing.assert_allclose(other.predict(rescaled) / 1e6, model.predict(frame), rtol=1e-3)


def test_three_classes(table):
    frame, strength = table
    labels = np.digitize(strength, np.quantile(strength, [1 / 3, 2 / 3]))
    assert NeuralClassifier(conditions="T", training=QUICK).fit(frame, labels).score(frame, labels) > 0.9


def test_a_condition_that_never_varied_has_no_effect(table):
    frame, strength = table
    model = NeuralRegressor(conditions=["T"], training=QUICK).fit(frame[::2], strength[::2])
    np.testing.assert_allclose(model.predict(frame[1::2]), model.predict(frame[::2]))


def test_weights_decide_between_rows_that_disagree():
    frame = pd.DataFrame({"alloy": ["NiAl", "NiAl"], "T": 300.0})
    model = NeuralRegressor(conditions=["T"], training=QUICK).fit(frame, [0.0, 4.0], sample_weight=[1, 3])
    assert model.predict(frame)[0] == pytest.approx(3, abs=0.05)


def test_sharing_a_pass_between_an_alloys_rows_leaves_the_loss_as_it_was():
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet(np.full(103, 0.05), 6)[[0, 1, 0, 2, 0, 3, 0, 0, 4, 1, 5]]
    rows = (fractions, rng.normal(size=(11, 2)), rng.normal(size=11), rng.uniform(1, 2, 11))
    layers = [
        {"weight": rng.normal(size=shape) / 6, "bias": rng.normal(size=(shape[0], 1))}
        for shape in [(42, 103), (42, 42), (1, 44)]
    ]
    grouped, plain = (neural_training._group(layout_of("unstructured"), *rows, by_alloy=b) for b in (True, False))
    assert (len(grouped.cells), len(plain.cells)) == (8, 11)
    loss = jax.jit(neural_training._loss, static_argnums=(2, 3))
    losses = [float(loss(layers, batch, "dnn", False)) for batch in (grouped, plain)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


def test_the_papers_recipe_keeps_its_rate_and_counts_its_steps():
    rates = neural_training._rates(training_of("paper"), 60).ravel()
    np.testing.assert_allclose(rates[rates > 0], np.full(60, 2e-4))


@pytest.mark.parametrize(
    "recipe", [Recipe("network", {"training": QUICK}), composed_recipe("pettifor+pca3+ridge")], ids=lambda r: r.kind
)
def test_training_never_sees_the_test_fold(table, recipe):
    """All of the fold but one row gets other alloys, conditions and targets. That row's prediction stays."""
    frame, strength = table
    split = user_split(np.arange(80) // 40)
    spoiled, wrong = frame.copy(), strength.copy()
    spoiled.loc[1:39, ["alloy", "T"]], wrong[:40] = ("WTa", 1e5), -1e6

    def held_out(rows, target):
        [found] = cross_validate({"model": recipe}, rows_of(rows, target), [split])
        assert not found.undefined["model"].any()
        return found.predictions["model"]

    before, after = held_out(frame, strength), held_out(spoiled, wrong)
    assert after[0] == pytest.approx(before[0], rel=1e-12)
    assert np.abs(after[40:] - before[40:]).min() > 1


def test_a_saved_network_predicts_without_jax(table, tmp_path, monkeypatch):
    frame, strength = table
    inputs = rows_of(frame, strength)
    model = NetworkModel.fit(inputs, 0, training=QUICK)
    write_archive(tmp_path / "network", to_state(model))
    monkeypatch.setitem(sys.modules, "jax", None)
    state = read_archive(tmp_path / "network")
    np.testing.assert_array_equal(from_state(state, NetworkModel).outputs(inputs), model.outputs(inputs))
    with pytest.raises(InputError, match=r"pip install 'matlens\[neural\]'"):
        composed_recipe("cnn1")
    state["network"]["n_classes"] = 3
    with pytest.raises(ValueError, match="3 x 43"):
        from_state(state, NetworkModel)


def test_training_reports_progress(table):
    events = []
    with Runtime(progress=events.append):
        NeuralRegressor(conditions=["T"], training=QUICK).fit(*table)
    assert (events[-1].done, events[-1].total, events[-1].finished) == (10, 10, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"conditions": ["t"]}, "Unknown condition 't'"),
        ({"conditions": ["alloy"]}, "must hold a number in every row"),
        ({"representation": ["Al", "Ni"]}, "no place for Ti"),
        ({"training": "papre"}, "Did you mean 'paper'"),
        ({"epochs": 0}, "epochs must be positive"),
        ({"training": replace(QUICK, learning_rate=1e30)}, "diverged"),
    ],
)
def test_mistakes_are_named(table, settings, message):
    with pytest.raises(InputError, match=message):
        NeuralRegressor(**{"conditions": ["T"], **settings}).fit(*table)
