import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from matlens.design.gain import gain_loss
from matlens.design.surrogate import Surrogate
from matlens.models.ensemble.design import CONDITION, FRACTION
from matlens.targets.scale import Scale


def drawn(count, seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(count, 3)) / np.sqrt(3)
    return points, np.sin(3 * points[:, 0]) + points[:, 1] + 0.1 * random.normal(size=count)


def fitted(points, values, groups=None):
    groups = np.arange(len(points)) if groups is None else groups
    return Surrogate.fit(points, np.full(3, CONDITION), values, Scale(), groups, 0)


def plain_covariance(model, first, second):
    distances = [cdist(first * scale, second * scale) for scale in model.covariance.scales]
    return sum(size * (1 + r) * np.exp(-r) for size, r in zip(model.covariance.variances, distances, strict=True))


def test_beliefs_match_the_textbook_before_and_after_awaited_results():
    (points, values), asked = drawn(30, 0), drawn(20, 1)[0]
    model = fitted(points, values)
    belief, noise = model.belief(asked), model.covariance.noise

    def weights(known, noises):
        return np.linalg.solve(
            plain_covariance(model, known, known) + np.diag(noises), plain_covariance(model, known, asked)
        )

    np.testing.assert_allclose(belief.mean, model.standard(values) @ weights(points, [noise] * 30), atol=2e-3)
    belief.await_results(np.array([0, 1]))
    belief.await_results(np.array([2]))
    known = np.vstack([points, asked[:3]])
    explained = (weights(known, [noise] * 33) * plain_covariance(model, known, asked)).sum(axis=0)
    np.testing.assert_allclose(belief.variance, model.covariance.variances.sum() - explained, rtol=0.02)


def test_intervals_hold_on_new_points():
    held = []
    for seed in range(8):
        asked, truth = drawn(200, 100 + seed)
        prediction = fitted(*drawn(40, seed)).belief(asked).prediction
        held.append((prediction.lower < truth) & (truth < prediction.upper))
    assert np.mean(held) == pytest.approx(0.92, abs=0.06)


def test_repeats_of_noise_show_no_skill():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(15), 4)
    values = random.normal(size=15)[groups] + 0.01 * random.normal(size=60)
    assert fitted(drawn(15, 0)[0][groups], values, groups).skill < 0.1


def hot_predictions(seed, law):
    """The truth and the beliefs in the heat, for alloys that were tested only cold. Some weak ones were tested hot."""
    random = np.random.default_rng(seed)
    alloys = random.normal(size=(70, 3)) / np.sqrt(3)
    cold = 800 + 200 * alloys[:, 1] + 1500 * np.exp(-2 * np.sum((alloys - [0.6, 0, 0]) ** 2, axis=1))
    tested, asked = np.argsort(cold)[:50:3], np.argsort(cold)[-10:]
    rows, heat = np.r_[np.arange(70), tested, tested], np.repeat([0, 0.5, 1], [70, len(tested), len(tested)])
    values = law(cold[rows] * random.normal(1, 0.03, len(rows)), heat) + random.normal(0, 10, len(rows))
    kinds = np.array([FRACTION] * 3 + [CONDITION])
    model = Surrogate.fit(np.column_stack([alloys[rows], heat - 0.25]), kinds, values, Scale(), rows, 0)
    return law(cold[asked], 1), model.belief(np.column_stack([alloys[asked], np.full(10, 0.75)])).prediction


@pytest.mark.parametrize(
    "law", [lambda cold, heat: cold * (1 - 0.75 * heat), lambda cold, heat: cold - 400 * heat], ids=["share", "amount"]
)
def test_a_lead_in_the_cold_is_carried_into_the_heat_as_the_results_show(law):
    found = [hot_predictions(seed, law) for seed in range(5)]
    assert np.mean([own.centre / truth for truth, own in found]) == pytest.approx(1, abs=0.15)
    assert np.mean([(own.lower < truth) & (truth < own.upper) for truth, own in found]) > 0.75


def test_the_gradient_of_the_gain_is_that_of_its_loss():
    random = np.random.default_rng(0)
    root, at = random.normal(size=(12, 12)), random.normal(size=4)
    given = random.normal(size=(12, 3)), random.normal(size=12), root @ root.T, -1.5
    slopes = approx_fprime(at, lambda parameters: gain_loss(parameters, *given)[0], 1e-7)
    np.testing.assert_allclose(gain_loss(at, *given)[1], slopes, rtol=1e-3)


def test_intervals_hold_among_the_highest_predictions_when_errors_grow_with_them():
    held = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        points = random.uniform(-1, 1, (700, 3))
        values = (1.2 + points[:, 0]) * random.normal(1, 0.2, 700)
        prediction = fitted(points[:100], values[:100]).belief(points[100:]).prediction
        inside = (prediction.lower < values[100:]) & (values[100:] < prediction.upper)
        held.append(inside[np.argsort(prediction.centre)[-100:]])
    assert np.mean(held) > 0.86
