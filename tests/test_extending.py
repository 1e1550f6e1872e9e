"""What docs/architecture.md promises: one new file, and one line that names it."""

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.features import family, library
from matlens.models.registry import MODELS, Entry

LEARNER = """
from dataclasses import dataclass

import numpy as np

from matlens.arrays import Floats
from matlens.models.model import Model, needs_materials


@dataclass(frozen=True, eq=False)
class PlaneModel(Model):
    slopes: Floats

    objection = staticmethod(needs_materials)

    @classmethod
    def fit(cls, rows, seed):
        return cls(np.linalg.lstsq(rows.fractions, rows.observed)[0])

    def outputs(self, rows):
        return rows.fractions @ self.slopes
"""

DESCRIPTOR = """
import numpy as np

from matlens.features.library import parameter

PARAMETERS = (parameter("wave", "w", "", "a wave in the nickel content", lambda q: np.sin(q["Ni"] / 7)),)
"""

FAMILY = """
from dataclasses import dataclass

import numpy as np

from matlens.expressions.variables import Variable
from matlens.features.blocks.feature_set import FeatureValues
from matlens.features.family import Family


@dataclass(frozen=True)
class Letters(Family):
    letter: str

    @classmethod
    def choose(cls, offer):
        assert not hasattr(offer.records, "target")
        return cls("5")

    @property
    def variables(self):
        return (Variable("letters", from_blocks=True),)

    def of_records(self, records):
        values = np.array([[own.name.count(self.letter) if "Ni" in own.name else np.nan] for own in records.materials])
        return FeatureValues(values, dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), "It has no nickel."))
"""

NICKEL = np.arange(5, 100, 5)
ALLOYS = pd.DataFrame({"formula": [f"Cu{100 - x}Ni{x}" for x in NICKEL]})


@pytest.fixture
def new_file(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)

    return write


def test_a_new_learner_is_fitted_validated_saved_and_loaded(new_file, monkeypatch, tmp_path):
    new_file("plane", LEARNER)
    monkeypatch.setitem(MODELS, "plane", Entry("plane:PlaneModel", "the plane"))

    result = matlens.fit(matlens.read(ALLOYS.assign(y=100.0 + 3 * NICKEL), target="y"), models="plane")
    assert result.scores["plane"]["rmse"] < 1e-9
    assert "the plane" in repr(result).lower()
    result.save(tmp_path / "model")
    assert matlens.load(tmp_path / "model").predict(["Cu88Ni12"])["prediction"][0] == pytest.approx(136)


def test_a_new_descriptor_reaches_the_formula_the_ensemble_and_the_filters(new_file, monkeypatch):
    new_file("waves", DESCRIPTOR)
    monkeypatch.setattr(library, "FAMILIES", (*library.FAMILIES, "waves"))

    data = matlens.read(ALLOYS.assign(y=5 + 2 * np.sin(NICKEL / 7)), target="y")
    search, featuriser = matlens.SearchSettings(n_terms=1, space="depth0"), matlens.Featuriser(quantities="wave")
    formula = matlens.fit(data, models="formula", split="none", search=search, featuriser=featuriser).formula
    assert [str(term) for term in formula.terms] == ["wave"]
    model = matlens.fit(data, models="ensemble", split="none", featuriser=featuriser).predictor
    ensemble, names = model.model("ensemble").whole, [own.name for own in model.features.variables]
    assert list(ensemble.design.values).index(names.index("wave")) in ensemble.blend.members["extra trees"].columns
    found = matlens.screen(model, "Cu,Ni", components=(2, 2), step=5, where="wave > 0.95", spacing=0).table
    assert sorted(found["wave"]) == pytest.approx(np.sin(np.array([10, 55]) / 7), abs=1e-3)


def test_a_new_family_of_features_reaches_the_formula_and_the_model_file(new_file, monkeypatch, tmp_path):
    new_file("letters", FAMILY)
    monkeypatch.setitem(family.FAMILIES, "letters", "letters:Letters")

    data = matlens.read(ALLOYS.assign(y=1.0 + 2 * ALLOYS["formula"].str.count("5")), target="y", task="regression")
    search = matlens.SearchSettings(n_terms=1, space="depth0")
    matlens.fit(
        data, models="formula", split="none", search=search, featuriser=matlens.Featuriser(properties="radius")
    ).save(tmp_path / "model")
    found = matlens.load(tmp_path / "model").predict(["Cu48Ni52", "Cu"])
    assert found["prediction"][0] == pytest.approx(3)
    assert "It has no nickel" in found["warning"][1]
