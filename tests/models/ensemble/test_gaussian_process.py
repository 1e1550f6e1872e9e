from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern

from matlens.models.ensemble.gaussian_process import GaussianProcess, fit_process
from matlens.models.ensemble.likelihood import Loss, Prior, best_covariance, matern
from matlens.state import from_state, to_state

FAMILIES = np.array([[0, 0, -1, 1], [-1, -1, 2, 3]])


def sample(n_rows, n_targets=1):
    random = np.random.default_rng(0)
    points = random.normal(size=(n_rows, 4))
    targets = np.sin(points[:, [0]] + np.arange(n_targets)) + 0.3 * points[:, [2]]
    return points, targets + 0.05 * random.normal(size=targets.shape), random.uniform(0.5, 2, n_rows)


def test_the_kernel_is_matern_three_halves():
    points = sample(9)[0]
    np.testing.assert_allclose(matern(points[:4], points)[0], Matern(np.sqrt(3), nu=1.5)(points[:4], points), atol=1e-9)


@pytest.mark.parametrize("n_targets", [1, 3])
def test_the_gradient_matches_finite_differences(n_targets):
    points, targets, weights = sample(70, n_targets)
    points[60:] = points[:10]
    loss = replace(Loss.of(points, targets, weights, FAMILIES, 0, Prior()), blocks=[np.arange(50), np.arange(50, 60)])
    parameters = np.random.default_rng(1).normal(0, 0.5, loss.n_shared + 5)
    np.testing.assert_allclose(loss(parameters)[1], approx_fprime(parameters, lambda p: loss(p)[0], 1e-6), atol=1e-3)


@pytest.mark.parametrize(("log_noise", "tolerance"), [(0, 1e-3), (-12, 0)])
def test_single_precision_serves_only_where_it_changes_little(log_noise, tolerance, monkeypatch):
    loss = Loss.of(*sample(200), FAMILIES, 0, Prior())
    parameters = np.r_[0, 0, log_noise, np.zeros(loss.n_shared + 2)]
    quick = np.hstack(loss(parameters))
    monkeypatch.setattr("matlens.models.ensemble.likelihood._FEWEST_FOR_SINGLE", 1000)
    exact = np.hstack(loss(parameters))
    np.testing.assert_allclose(quick, exact, tolerance, tolerance)
    assert (quick != exact).any() == bool(tolerance)


def test_what_is_unexplained_is_the_posterior_variance():
    points, asked = np.split(sample(160)[0], [150])
    process = GaussianProcess(points, np.zeros((150, 1)), np.zeros(1), np.ones((1, 4)), np.ones(1))
    across, within = matern(asked, points)[0], matern(points, points)[0] + 0.03 * np.eye(150)
    np.testing.assert_allclose(process.unexplained(asked), 1.03 - np.diag(across @ np.linalg.solve(within, across.T)))


def test_merging_repeats_changes_the_loss_by_a_constant_alone():
    points, targets, weights = sample(70, 2)
    points[40:] = points[np.arange(30) % 20]
    merged = Loss.of(points, targets, weights, FAMILIES, 0, Prior())
    apart = Loss(points, targets, weights, FAMILIES, [np.arange(70)], Prior(), np.zeros(70), np.zeros(70, int))
    first, second = np.random.default_rng(1).normal(0, 0.5, (2, merged.n_shared + 5))
    assert len(merged.points) == 40
    assert merged(first)[0] - merged(second)[0] == pytest.approx(apart(first)[0] - apart(second)[0], abs=1e-3)


def test_predictions_and_folds_match_a_direct_solution():
    points, targets, weights = sample(50, 2)
    fold, rest = np.arange(0, 50, 5), np.delete(np.arange(50), np.arange(0, 50, 5))
    process, [held_out] = fit_process(points, targets, weights, FAMILIES, [fold], seed=0)
    distances = [cdist(points * scale, points * scale) for scale in process.scales]
    covariance = sum(v * (1 + r) * np.exp(-r) for v, r in zip(process.variances, distances, strict=True))
    centred = targets - process.mean
    np.testing.assert_allclose(process.predict(points), process.mean + covariance @ process.dual, atol=1e-8)
    noise = ((centred - covariance @ process.dual) / process.dual)[:, 0]
    np.testing.assert_allclose(noise * weights, np.mean(noise * weights), rtol=1e-2)
    dual = np.linalg.solve((covariance + np.diag(noise))[np.ix_(rest, rest)], centred[rest])
    np.testing.assert_allclose(held_out, process.mean + covariance[np.ix_(fold, rest)] @ dual, atol=1e-6)
    with pytest.raises(ValueError, match="unequal length"):
        from_state(to_state(process) | {"dual": process.dual[1:]}, GaussianProcess)


def test_blocks_of_a_large_table_find_the_noise_and_the_inputs_that_matter():
    points, targets, _ = sample(720)
    spread = targets.std()
    found = best_covariance(points, (targets - targets.mean()) / spread, np.ones(720), np.zeros((1, 4), int), seed=0)
    assert np.sqrt(found.noise) * spread == pytest.approx(0.05, rel=0.2)
    assert found.scales[0, 0] > 10 * found.scales[0, [1, 3]].max()


def test_the_unexplained_share_is_the_posterior_variance():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    rng = np.random.default_rng(0)
    points, asked, scales = rng.normal(size=(30, 2)), 2 * rng.normal(size=(9, 2)), np.array([[0.5, 2.0]])
    process = GaussianProcess(points, np.zeros((30, 1)), np.zeros(1), scales, np.array([7.0]))
    reference = GaussianProcessRegressor(Matern(np.sqrt(3) / scales[0]), alpha=0.03, optimizer=None).fit(
        points, np.zeros(30)
    )
    np.testing.assert_allclose(process.unexplained(asked), reference.predict(asked, True)[1] ** 2 + 0.03, rtol=1e-5)
