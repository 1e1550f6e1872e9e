from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC, SVR

from matlens.errors import InputError
from matlens.expressions.variables import Variable
from matlens.features.latent.encoder import load_encoder
from matlens.features.rows import Rows
from matlens.models.neural.learners import LEARNERS, fit_learner, predict_learner
from matlens.models.neural.names import composed_recipe
from matlens.models.neural.transfer import count_components, principal_axes
from matlens.models.recipe import FittedModel, Recipe
from matlens.runtime.archive import read_archive, write_archive
from matlens.state import from_state, to_state
from matlens.targets import Classes, Values


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    fractions = np.zeros((90, 103))
    fractions[:, [12, 21, 27]] = rng.dirichlet(np.ones(3), 90)
    temperature = rng.uniform(300, 1300, (90, 1))
    inputs = Rows(temperature, (Variable("T"),), fractions)
    return inputs, 1000 + 800 * fractions[:, 12] - 0.6 * temperature[:, 0]


def target_of(n_classes):
    return Classes(tuple("abcd")[:n_classes]) if n_classes else Values()


def fitted(rows, observed, n_classes=None, encoder="pettifor", **options):
    recipe = Recipe("transfer", {"encoder": encoder and load_encoder(encoder), **options})
    return recipe.fit(rows.measured(target_of(n_classes), observed))


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("encoder", "n_classes"), [("pettifor", None), (None, None), ("periodic-table", 4)])
def test_every_learner_learns_and_survives_saving(rows, tmp_path, learner, encoder, n_classes):
    inputs, target = rows
    if n_classes:
        target = np.where(target > np.median(target), 3, 1)  # classes 0 and 2 are absent
    train, test = np.arange(70), np.arange(70, 90)
    model = fitted(inputs.take(train), target[train], n_classes, encoder, learner=learner, components=3)
    predicted = model.predict(inputs.take(test)).outputs
    if n_classes:
        assert (predicted.argmax(axis=1) == target[test]).mean() >= 0.8
        np.testing.assert_allclose(predicted.sum(axis=1), 1)
        assert predicted[:, [0, 2]].max() < 1e-6
    else:
        assert np.std(predicted - target[test]) < 0.5 * target[test].std()
    write_archive(tmp_path / "model", to_state(model))
    again = from_state(read_archive(tmp_path / "model"), FittedModel)
    np.testing.assert_allclose(again.predict(inputs.take(test)).outputs, predicted, rtol=1e-12)


def test_plain_array_learners_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 50, 3))
    y = x[:, 0] * x[:, 1]
    y, labels = (y - y.mean()) / y.std(), (y > 0).astype(int)

    def ours(learner, target, n_classes=None):
        rows = Rows(x, ()).measured(target_of(n_classes), target)
        return rows.target.prediction(predict_learner(learner, fit_learner(learner, x, rows, 0), new)).outputs

    np.testing.assert_allclose(ours("svm", y), SVR(C=10, gamma="auto").fit(x, y).predict(new), atol=5e-3)
    np.testing.assert_allclose(ours("neighbours", y), KNeighborsRegressor().fit(x, y).predict(new))
    expected = SVC(C=10, gamma="auto").fit(x, labels).predict(new)
    np.testing.assert_array_equal(ours("svm", labels, 2).argmax(axis=1), expected)


@pytest.mark.parametrize(("share", "n_rows"), [(0.9, 90), (0.95, 90), (0.99, 90), (0.99, 8)])
def test_a_variance_cut_keeps_at_least_that_share(rows, share, n_rows):
    codes = load_encoder("pettifor").encode(rows[0].fractions[:n_rows])
    variances, axes = principal_axes(codes)
    theirs = PCA(share, svd_solver="full").fit(codes)
    assert count_components(variances, share) == theirs.n_components_
    np.testing.assert_allclose(axes[:, : theirs.n_components_], theirs.components_.T, atol=1e-8)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("encoder", ["pettifor", None])
def test_one_alloy_at_many_temperatures(rows, encoder, learner):
    inputs = replace(rows[0], fractions=rows[0].fractions[[0] * 90])
    model = fitted(inputs, inputs.values[:, 0], encoder=encoder, learner=learner)
    assert np.corrcoef(model.predict(inputs).outputs, inputs.values[:, 0])[0, 1] > 0.99


def test_more_components_than_rows(rows):
    inputs, target = rows[0].take(np.arange(8)), rows[1][:8]
    with pytest.raises(InputError, match=r"20 principal components are too many: 8 training rows .* at most 7"):
        fitted(inputs, target, components=20)
    assert fitted(inputs, target).whole.projection.shape == (288, 7)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pettifor+forrest", "Did you mean 'forest'"),
        ("petifor+forest", "Did you mean 'pettifor'"),
        ("pettifor+pca0+forest", "Cannot keep '0'"),
        ("pettifor+pca100%+forest", "Cannot keep '100%'"),
        ("pettifor+pca2.5+forest", "Cannot keep '2.5'"),
        ("fractions+pca5+ridge", "uses none"),
        ("Ti,Zr+forest", "No encoder has been trained"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(InputError, match=message):
        composed_recipe(name)
