import pickle

import numpy as np
import pytest

from matlens.evaluation.domain import _find_nearest
from matlens.materials.blocks import _moments, _side_by_side, starts_of
from matlens.models.trees import _add_leaves
from matlens.targets.distribution import student_size


def test_moments_have_the_same_bits_in_python_and_compiled():
    rng = np.random.default_rng(0)
    starts = starts_of(rng.integers(0, 30, 60))
    values, weights = rng.normal(3, 2, starts[-1]), rng.uniform(size=starts[-1])
    values[[5, 300]] = np.nan, np.inf
    values[starts[40] : starts[45]] = -0.1  # all is rounding
    plain, together, compiled = np.full((3, 5, 60), np.nan)
    with np.errstate(all="ignore"):
        _moments.py_func(values, weights, starts, plain)
        _side_by_side(_moments.py_func, values, weights, starts, together)
    _moments.compiled(values, weights, starts, compiled)
    np.testing.assert_array_equal(plain, compiled)
    np.testing.assert_array_equal(together, compiled)


def test_nearest_points_are_the_same_in_python_and_compiled():
    rng = np.random.default_rng(0)
    queries, reference = (rng.integers(0, 4, shape).astype(np.float32) / 7 for shape in [(30, 6), (6, 50)])
    queries[0, 0] = np.nan
    for skip in (False, True):
        distances, found = np.nansum(np.abs(queries[:, :, None] - reference), axis=1), np.zeros((2, 30), np.int64)
        distances += np.where(skip & np.eye(30, 50, dtype=bool), np.inf, 0)
        for own, find in zip(found, (_find_nearest.py_func, _find_nearest.compiled), strict=True):
            find(queries, reference, skip, own, np.empty(50, np.float32))
        assert (found[0] == found[1]).all()
        assert distances[np.arange(30), found[0]] == pytest.approx(distances.min(axis=1), rel=1e-6)


def test_single_precision_inputs_meet_a_threshold_in_double_precision_either_way():
    inputs = np.array([[0.1], [np.nan], [0.05]], np.float32)  # the first is just above 0.1
    first, features = np.zeros(1, np.int32), np.array([0, -1, -1], np.int32).view(np.uint32)
    nodes = features, np.full(3, 0.1), np.ones(3, bool), np.array([[1, 2], [0, 0], [1, 1]], np.uint32)
    for walk in (_add_leaves.py_func, _add_leaves.compiled):
        walk(inputs, first, first, *nodes, np.array([[1.0], [2.0]]), outputs := np.zeros((3, 1)))
        assert outputs.ravel().tolist() == [2, 1, 1]


def test_a_kernel_travels_by_name():
    assert pickle.loads(pickle.dumps(_moments)) is _moments


@pytest.mark.parametrize("freedom", [1, 1.3, 2, 7.5, 26, 400, 1e6])
def test_student_sizes_are_those_of_scipy(freedom):
    from scipy.special import stdtrit

    assert student_size(freedom, 0.95) == pytest.approx(stdtrit(freedom, 0.975), rel=1e-4 if freedom < 2 else 1e-6)
