import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from matlens.search.classify.boundary import softmax
from matlens.search.classify.logistic import (
    RIDGE,
    ROBUSTNESS,
    _falling_exp,
    _small_log,
    fit_each,
    fit_logistic,
    linear_scores,
)
from matlens.search.classify.working import RecentBest, contrasts


def noisy(n_rows, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 3))
    scores = values @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return values, scores.argmax(axis=1), rng.uniform(0.5, 2, n_rows)


def slow_loss(problem, coefficients, columns):
    chances = softmax(linear_scores(coefficients, columns) / (1 - ROBUSTNESS))[problem.members, np.arange(len(problem))]
    return problem.weights @ (1 - chances**ROBUSTNESS) / ROBUSTNESS


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_fit_is_scikit_learns(posed_classes, n_classes):
    values, codes, weights = noisy(120, n_classes)
    _, problem = posed_classes(values, codes, weights, space="depth0")
    columns = problem.standardised(values.T)
    fit = fit_logistic(problem, columns, ridge=3.0, tolerance=1e-12, robustness=0.0)
    reference = LogisticRegression(C=(2 if n_classes == 2 else 1) / 3.0, tol=1e-12, solver="newton-cg")
    reference.fit(columns.T, codes, problem.weights)
    chances = softmax(linear_scores(fit.coefficients[0], columns))
    np.testing.assert_allclose(chances.T, reference.predict_proba(columns.T), atol=1e-6)


@pytest.mark.parametrize(("n_classes", "group_size"), [(2, 1), (3, 1), (3, 4)])
def test_the_left_out_loss_is_close_to_that_of_refitting(posed_classes, n_classes, group_size):
    values, codes, weights = noisy(160, n_classes)
    space, problem = posed_classes(values, codes, weights, groups=np.arange(160) // group_size, space="depth0")
    columns = problem.standardised(space.nodes.values)
    fit, refitted = fit_logistic(problem, columns, tolerance=1e-10), 0.0
    for group in np.unique(problem.groups):
        train, test = np.flatnonzero(problem.groups != group), np.flatnonzero(problem.groups == group)
        without = fit_logistic(problem.take(train), columns[:, train], fit.coefficients, tolerance=1e-10)
        refitted += slow_loss(problem.take(test), without.coefficients[0], columns[:, test])
    training = slow_loss(problem, fit.coefficients[0], columns)
    assert fit.left_out - training == pytest.approx(refitted - training, rel=0.1)


def test_the_merciful_fit_is_the_minimum_and_shrugs_off_a_far_wrong_row(posed_classes):
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=999), 40.0][:, None]
    codes = np.r_[3 * values[:-1, 0] > rng.logistic(size=999), 0].astype(int)
    _, problem = posed_classes(values, codes, space="depth0")
    fit = fit_logistic(problem, values.T, ridge=0.0, tolerance=1e-12)
    slow = minimize(lambda numbers: slow_loss(problem, np.array([[0, 0], numbers]), values.T), [0, 1])
    np.testing.assert_allclose(fit.coefficients[0][1], slow.x, atol=1e-4)
    assert slow.x[1] == pytest.approx(3, abs=0.4)
    assert fit_logistic(problem, values.T, robustness=0.0).coefficients[0][1, 1] < 2.2


def test_tasks_are_fitted_apart(posed_classes):
    values, codes, _ = noisy(120, 3)
    codes[60:] = codes[60:] > 0
    _, problem = posed_classes(values, codes, tasks=np.arange(120) // 60, space="depth0")
    losses = []
    for rows in (slice(60), slice(60, None)):
        _, part = posed_classes(values[rows], codes[rows], space="depth0")
        losses.append(fit_logistic(part, part.standardised(values[rows].T)).loss)
    assert fit_logistic(problem, problem.standardised(values.T)).loss == pytest.approx(sum(losses))


@pytest.mark.parametrize("ridge", [RIDGE, 1e-9])
def test_classes_that_lie_apart_get_a_finite_fit_that_parts_them(posed_classes, ridge):
    values = np.r_[np.linspace(0, 1, 15), np.linspace(2, 9, 15)][:, None]
    _, problem = posed_classes(values, np.arange(30) // 15, space="depth0")
    columns = problem.standardised(np.vstack([values.T, 2 * values.T, np.ones(30)]))
    scores = linear_scores(fit_logistic(problem, columns, ridge=ridge).coefficients[0], columns)
    assert np.isfinite(scores).all()
    assert (scores.argmax(axis=0) == problem.members).all()


def test_a_screening_score_foretells_the_drop_in_loss(posed_classes):
    values, codes, _ = noisy(2000, 2)
    values[:, 2] = 0.1 * values[:, 2] + np.random.default_rng(1).normal(size=2000)
    _, problem = posed_classes(values, codes, space="depth0")
    columns = problem.standardised(values.T)
    held = fit_logistic(problem, columns[:2], tolerance=1e-10)
    contrast = contrasts(problem, held.coefficients, columns[:2])
    probe, share = contrast.probe(columns[:2])
    worth = share * contrast.start[1] ** 2 * contrast.weights.sum()
    drop = held.loss - fit_logistic(problem, columns, tolerance=1e-10).loss
    assert worth * probe.project(columns[2:]).scores[0] == pytest.approx(2 * drop, rel=0.35)


@pytest.mark.parametrize("n_tasks", [1, 2])
def test_the_shortlist_ranks_as_exact_scoring_does(posed_classes, n_tasks):
    values, codes, weights = noisy(120, 3)
    space, problem = posed_classes(values, codes, weights, tasks=np.arange(120) % n_tasks, space="depth1")
    held = problem.standardised(space.nodes.values[:1])
    probe, _ = contrasts(problem, fit_logistic(problem, held).coefficients, held).probe(np.tile(held, 3))
    shortlist = RecentBest(space, problem, 200)
    shortlist.refill(probe, 3, ())
    keys = shortlist.keys[: shortlist.version]
    exact = dict(zip(keys, probe.project(np.tile(space.nodes.evaluate(keys), 3)).scores, strict=True))
    chosen = [exact[key] for key in shortlist.best(probe, (), 8)[:8]]
    np.testing.assert_allclose(chosen, sorted(exact.values(), reverse=True)[:8], rtol=1e-4)


def test_rivals_fitted_together_get_the_fits_that_they_get_alone(posed_classes):
    values, codes, _ = noisy(90, 3)
    space, problem = posed_classes(values, codes, tasks=np.arange(90) % 2, groups=np.arange(90) // 4, space="depth0")
    rivals = problem.standardised(space.nodes.values)[[[0, 1], [0, 2]]]
    for together, columns in zip(fit_each(problem, rivals), rivals, strict=True):
        alone = fit_logistic(problem, columns)
        assert together[1:] == alone[1:]
        np.testing.assert_array_equal(together.coefficients, alone.coefficients)


def test_the_series_equal_the_library_functions():
    falling, small = -np.r_[0, np.geomspace(1e-9, 100, 50)], np.geomspace(1, 30, 50)
    np.testing.assert_allclose([_falling_exp(x) for x in falling], np.exp(falling), rtol=1e-9)
    np.testing.assert_allclose([_small_log(x) for x in small], np.log(small), atol=1e-11)


def test_a_sample_keeps_a_rare_class_whole_and_the_shares_of_all(posed_classes):
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [3000, 1000, 10])
    _, problem = posed_classes(rng.normal(size=(len(codes), 1)), codes, space="depth0")
    rows, sample = problem.sample(800)
    assert len(rows) == pytest.approx(800, rel=0.1)
    assert np.sum(sample.members == 2) == 10
    np.testing.assert_allclose(sample.shares(0), problem.shares(0), rtol=0.15)
