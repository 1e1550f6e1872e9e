import numpy as np
import pytest

from matlens.expressions.variables import Variable
from matlens.search.classify.problem import pose
from matlens.search.engine import build_space
from matlens.search.settings import SearchSettings


@pytest.fixture
def posed_classes():
    """Makes a space and a problem from values of shape (rows, variables). Rows sorted by task keep their order."""

    def make(values, codes, weights=None, tasks=None, groups=None, **settings):
        settings, rows = SearchSettings(**settings), np.arange(len(codes))
        weights = np.ones(len(rows)) if weights is None else weights
        groups, tasks = rows if groups is None else groups, 0 * rows if tasks is None else tasks
        problem, columns = pose(values, codes, settings, groups, weights, tasks)
        return build_space([Variable(f"x{i}") for i in range(values.shape[1])], columns, settings), problem

    return make
