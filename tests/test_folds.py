import numpy as np
import pandas as pd
import pytest

from matlens.folds import equal_rows, first_rows, numbered


@pytest.mark.parametrize("size", [0, 1, 500])
def test_keys_are_numbered_as_pandas_does(size):
    keys = np.random.default_rng(0).integers(-40, 40, size)
    for own in (keys, keys / 3, keys.astype(str), keys.astype(object)):
        assert numbered(own).tolist() == numbered(own.tolist()).tolist() == pd.factorize(own)[0].tolist()
    assert first_rows(numbered(keys)).tolist() == np.unique(numbered(keys), return_index=True)[1].tolist()


@pytest.mark.parametrize(
    "levels", [[False, True], [-1.0, -0.0, 0.0, 1.0], [1, 2, 4], [1.0, np.nextafter(1, 2), np.inf]]
)
def test_rows_share_a_number_only_if_they_are_equal(levels):
    matrix = np.random.default_rng(0).choice(levels, (20_000, 12))
    assert equal_rows(matrix).tolist() == numbered(list(map(tuple, matrix.tolist()))).tolist()
