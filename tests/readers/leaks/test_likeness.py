import numpy as np

from matlens.readers.leaks.likeness import _n_within


def test_neighbours_are_counted_as_by_measuring_every_distance():
    points, radii = np.random.default_rng(0).normal(size=(2500, 3)), np.array([0.001, 0.2, 0.5, 1])
    distances = np.linalg.norm(points[:9, None] - points, axis=2)
    assert _n_within(points, points[:9], radii).tolist() == (distances[:, :, None] < radii).sum(axis=1).tolist()
