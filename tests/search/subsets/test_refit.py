import numpy as np
import pytest

from matlens.search.problem import Regression
from matlens.search.settings import SearchSettings
from matlens.search.subsets.least_squares import linear_fit
from matlens.search.subsets.refit import refit


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_refit_is_the_fit_of_the_search_to_the_training_rows(fit_intercept):
    rng, test = np.random.default_rng(0), np.arange(40) < 8
    columns = rng.normal(2, 1, (4, 40)) * np.array([[1e-9], [1], [1e6], [1]])
    columns[3, ~test] = 5  # it varies on the test rows alone
    target, settings = columns[1] + rng.normal(size=40), SearchSettings(fit_intercept=fit_intercept)
    problem = Regression(target, rng.uniform(0.5, 2, 40), np.zeros(40, int), np.arange(40), settings)
    [intercept], [coefficients] = linear_fit(problem.take(np.flatnonzero(~test)), columns[:, ~test])
    assert refit(problem, columns, [test])[0][0] == pytest.approx(intercept + coefficients @ columns)
