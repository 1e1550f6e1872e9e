import numpy as np
import pytest
from scipy.optimize import minimize

from matlens.search.familiar.accounting import cancellation
from matlens.search.familiar.kernels import MOST_CANCELLATION, Trial, additions, fit_sums


def problem(seed, n_terms=4, n_rows=60):
    rng = np.random.default_rng(seed)
    columns = np.vstack([np.ones(n_rows), rng.normal(size=(n_terms, n_rows))])
    return columns, rng.normal(size=n_terms + 1) @ columns + rng.normal(size=n_rows)


def squared_error(columns, target):
    return np.linalg.lstsq(columns.T, target)[1][0]


@pytest.mark.parametrize("seed", range(3))
def test_additions_match_a_refit(seed):
    columns, target = problem(seed, 7)
    columns[7] = columns[1] + 0.01 * columns[6]
    held, gram = np.array([0, 1, 2]), columns @ columns.T
    products = np.vstack([gram[held], columns @ target])
    misfits, own = np.zeros(8), (np.diag(gram).copy(), target @ target, np.zeros(8), 0.1)
    error, errors = np.exp(additions(products, held, *own, 1.0, 0.0, misfits, np.empty((4, 4)))), np.exp(misfits)
    assert error == pytest.approx(squared_error(columns[held], target))
    assert errors[3:7] == pytest.approx([squared_error(columns[[0, 1, 2, j]], target) for j in range(3, 7)])
    assert np.isinf(errors[[0, 1, 2, 7]]).all()


def fitted(columns, target, edges=None, probes=None, limit=1e9, exact=0.0):
    """The error, the charge and the coefficients of the sum of all columns. The first is constant, and so no fade."""
    edges, probes = np.arange(61) if edges is None else edges, np.empty((len(columns), 0)) if probes is None else probes
    trial, places = Trial(0, 60, target, np.ones(60), edges, -1.0 * limit, 1.0 * limit, 0.0, exact), range(len(columns))
    unseen, charge, *weights = fit_sums(np.hstack([columns, probes]), np.outer([0, *places], [1, 0, 0])[None], trial)[0]
    return unseen, charge, np.array(weights)


@pytest.mark.parametrize("seed", range(3))
def test_sums_match_a_weighted_refit_without_each_group(seed):
    (columns, target), edges = problem(seed, 6), np.array([0, 1, 2, 5, 9, 20, 33, 45, 60])
    columns[6], scale = np.linspace(1, 0.2, 60), np.random.default_rng(seed).uniform(0.5, 2, 60)
    sums = np.zeros((2, 6, 3), int)
    sums[:, :, 0], sums[1, 2, 1:] = [[0, 0, 1, 2, 3, 4], [6, 0, 5, 3, 2, 1]], (4, 6)
    points = np.hstack([np.zeros((7, 9)), columns])
    results = fit_sums(points, sums, Trial(9, 69, target, scale, edges, -1e9, 1e9, 0.0, 0.0))
    for (fade, *terms), (unseen, charge, *weights) in zip(sums, results, strict=True):
        design, scaled, slow = columns[terms].prod(axis=1) * columns[fade[0]] * scale, target * scale, 0
        for rows in np.split(np.arange(60), edges[1:-1]):
            own = np.linalg.lstsq(np.delete(design, rows, 1).T, np.delete(scaled, rows))[0]
            slow += np.sum((own @ design[:, rows] - scaled[rows]) ** 2)
        assert weights == pytest.approx(np.linalg.lstsq(design.T, scaled)[0])
        assert (unseen, charge) == pytest.approx((slow, 0), rel=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_sound_coefficients_are_the_nearest_that_keep_the_bounds(seed):
    columns, target = problem(seed)
    probes = np.vstack([np.ones(9), 5 * np.random.default_rng(seed).normal(size=(4, 9))])
    (free, _, weights), (bound, _, sound) = fitted(columns, target), fitted(columns, target, probes=probes, limit=4)
    limit = {"type": "ineq", "fun": lambda w: 3.96**2 - (w @ probes) ** 2}
    slow = minimize(lambda w: np.mean((w @ columns - target) ** 2), 0 * weights, constraints=limit)
    error = squared_error(columns, target) + bound - free
    assert np.abs(weights @ probes).max() > 4 >= np.abs(sound @ probes).max()
    assert error == pytest.approx(np.sum((sound @ columns - target) ** 2))
    assert error == pytest.approx(60 * slow.fun, rel=0.03)


def test_a_law_keeps_its_constants_whatever_the_bounds():
    columns, target = problem(0)
    _, charge, weights = fitted(columns, target, probes=np.full((5, 1), 100.0), limit=1, exact=np.inf)
    assert (*weights, charge) == pytest.approx((*np.linalg.lstsq(columns.T, target)[0], 0))


def test_terms_that_cancel_are_reined_in_if_that_costs_little_and_else_charged():
    columns, _ = problem(0, 4)
    columns[2] = columns[1] + 0.3 * columns[2]
    noisy, clean = (3 * columns[1] - 3 * columns[2] + columns[3] + size * columns[4] for size in (2, 0.1))
    _, charge, sound = fitted(columns[:4], noisy)
    assert cancellation(np.linalg.lstsq(columns[:4].T, noisy)[0], columns[:4]) > 3
    assert charge == 0 and 2 < cancellation(sound, columns[:4]) <= MOST_CANCELLATION
    _, charge, kept = fitted(columns[:4], clean)
    assert charge == pytest.approx(0.15 + 0.6 * np.log(cancellation(kept, columns[:4]) / MOST_CANCELLATION))
