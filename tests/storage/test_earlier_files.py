from pathlib import Path

import pandas as pd
import pytest

import matlens
from matlens.storage.model_file import VERSION

KINDS = ["regression", "classes", "tasks", "structures"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_every_format_version_predicts_what_it_did_when_written(version, kind):
    folder = Path(__file__).parent / f"format_{version}"
    predictor, [rows] = matlens.load(folder / f"{kind}.matlens"), folder.glob(f"{kind}.rows.*")
    expected = pd.read_csv(folder / f"{kind}.predictions.csv", index_col=["model", "row"])
    assert set(predictor.models) == set(expected.index.get_level_values("model"))
    for model in predictor.models:
        predicted = predictor.predict(rows, model)[expected.columns]
        pd.testing.assert_frame_equal(predicted, expected.loc[model], check_dtype=False, check_names=False)
