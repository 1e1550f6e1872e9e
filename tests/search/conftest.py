import numpy as np
import pytest

from matlens.expressions.variables import Variable
from matlens.search.engine import build_space, pose
from matlens.search.settings import SearchSettings


@pytest.fixture
def posed():
    """Makes a space and a problem from values of shape (rows, variables). Rows keep their order."""

    def make(values, target, weights=None, tasks=None, groups=None, **settings):
        settings = SearchSettings(**{"method": "sisso"} | settings)
        groups = np.arange(len(target)) if groups is None else groups
        problem, columns = pose(values, target, settings, groups, weights, tasks)
        return build_space([Variable(f"x{i}") for i in range(values.shape[1])], columns, settings), problem

    return make


@pytest.fixture
def squared_error():
    """The weighted squared error of least squares on columns of shape (terms, rows), the slow and obvious way."""

    def compute(problem, columns):
        total = 0.0
        for t, rows in enumerate(problem.start[0].tasks):
            x, scale = columns[:, rows], problem.scale[rows]
            if problem.settings.fit_intercept:
                x = np.vstack([np.ones(len(scale)), x - x.mean(axis=1, keepdims=True)])
            design, target = (x * scale).T, problem.target[rows] * scale * problem.importance[t]
            design = design / np.maximum(np.linalg.norm(design, axis=0), 1e-300)
            total += np.square(target - design @ np.linalg.lstsq(design, target, rcond=1e-10)[0]).sum()
        return total

    return compute
