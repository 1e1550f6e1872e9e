from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ase.build import bulk

import matlens
from matlens import InputError, parse_composition

RELEASED = Path(__file__).parents[2] / "storage" / "format_1"
ALLOY, AGAINST = "Al18Ti12Cu18Co13Cr13Fe13Ni13", "Al6Ti6Cu6Co20Cr20Fe21Ni21"


def predicted(result, formulas, heat=400, state="cast", model=None):
    return result.predict(pd.DataFrame({"formula": formulas, "T (°C)": heat, "state": state}), model)


def test_contributions_against_another_alloy_are_the_known_ones(exact):
    parts = exact[0].explain(ALLOY, against=AGAINST).contributions.set_index("input")["contribution"]
    idle = dict.fromkeys(["Cu", "Co", "Cr", "Fe", "Ni"], 0)
    assert parts.to_dict() == pytest.approx({"Al": 12 * (12 + 0.5 * 9), "Ti": 6 * (4 + 0.5 * 12)} | idle, abs=1e-6)


def test_contributions_from_the_average_alloy_are_the_known_ones(exact, planted):
    found = exact[0].explain(ALLOY, conditions={"T": "973.15 K", "state": "aged"})
    parts, (al, ti) = found.contributions.set_index("input")["contribution"], (planted["Al"], planted["Ti"])
    known = {
        "Al": ((18 - al) * (12 + 0.25 * (12 + ti))).mean(),
        "Ti": ((12 - ti) * (4 + 0.25 * (18 + al))).mean(),
        "T": -0.2 * (700 - planted["T (°C)"].mean()),
        "state: aged": 60 * (planted["state"] == "cast").mean(),
        "Cu": 0,
    }
    assert parts[list(known)].to_dict() == pytest.approx(known, abs=2)
    assert found.tasks[0].account.start == pytest.approx(planted["y (MPa)"].mean(), abs=3)
    assert found.substitutions["change"][0].startswith("2 at.% Al in place of")


def test_an_element_that_is_merely_diluted_contributes_nothing(result, monkeypatch):
    monkeypatch.setattr("matlens.jobs.explain.effects.Effects.fillers", np.zeros(0, int))
    parts = result.explain("Al0.5CoCrFeNi", against="CoCrFeNi").contributions
    assert parts["input"][parts["contribution"] != 0].tolist() == ["Al"]


@pytest.mark.parametrize("model", ["forest", "formula"])
@pytest.mark.parametrize("against", [None, "CoCrFeNiAl0.3Ti0.1Cu0.1"])
def test_contributions_add_up_to_what_predict_says(result, model, against):
    found = result.explain(ALLOY, conditions={"T": 400}, against=against, model=model)
    expected = predicted(result, [ALLOY, against or ALLOY], model=model)["prediction"]
    start = expected[1] if against else found.tasks[0].account.start
    assert start + found.contributions["contribution"].sum() == pytest.approx(expected[0])


def test_an_input_that_shows_no_effect_is_not_offered_as_a_change():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (200, 3)), columns=["a", "b", "c"])
    table["y"] = 10 * table["a"] + 5 * table["b"] + 0.1 * table["c"]
    fitted = matlens.fit(matlens.read(table, "y"), form="p*a + q*b + r*c", models=["form"], split="none")
    found = fitted.explain(conditions={"a": 1.5, "b": 1.5, "c": 1.5})
    assert "No effect shows for c." in repr(found)
    assert [change[0] for change in found.substitutions["change"]] == ["a", "b"]


def test_the_nearest_measurement_and_the_substitutions(result, planted):
    row = planted.iloc[41]
    found = result.explain(row["formula"], conditions={"T": 400}, minimise=True, model="formula")
    assert found.nearest.iloc[0].tolist()[:2] == [42, row["formula"]]
    assert found.nearest["observed"][0] == row["y (MPa)"]
    changes = found.substitutions
    assert changes["gain"].is_monotonic_increasing and (changes["gain"] < 0).all()
    again = predicted(result, changes["alloy"], model="formula")["prediction"]
    assert changes["prediction"].tolist() == pytest.approx(again.tolist(), rel=1e-3)


@pytest.mark.parametrize(
    ("path", "first", "last"),
    [
        ("AlxCoCrFeNi, x=0-2", "CoCrFeNi", "Al2CoCrFeNi"),
        ("AlxCoCrFeNi (x = 0.5 to 1)", "Al0.5CoCrFeNi", "AlCoCrFeNi"),
        ("(CoNi)100-xTix, x=0..10", "CoNi", "Co45Ni45Ti10"),
        ("Co:Ti", "Al20Co40Ni40", "Al20Ti40Ni40"),
        ("Al=0-60", "CoNi", "Al60Co20Ni20"),
    ],
)
def test_a_curve_is_what_predict_says_along_it(result, path, first, last):
    (table,) = result.explain("Al20Co40Ni40", conditions={"T": 400}, vary=path, model="forest").curves
    ends = table.iloc[[0, -1]]
    assert [parse_composition(name) for name in ends["alloy"]] == [
        pytest.approx(parse_composition(name), abs=1e-4) for name in (first, last)
    ]
    own, rival = (predicted(result, [first, last], model=name) for name in ("forest", "formula"))
    names = ["prediction", "lower", "upper"]
    assert ends[names].to_numpy() == pytest.approx(own[names].to_numpy(), rel=1e-4)
    assert ends["formula prediction"].tolist() == pytest.approx(rival["prediction"].tolist(), nan_ok=True)


def test_a_curve_has_its_measurements_and_marks_where_there_are_none(result, planted):
    row = planted.iloc[7]
    (curve,) = result.explain(row["formula"], conditions={"state": row["state"]}, vary="T=20-2000").tasks[0].curves
    on = curve.measured[curve.measured["lies"] == "on"]
    assert (on["row"].tolist(), on["T (°C)"].tolist()) == ([8], [pytest.approx(row["T (°C)"])])
    has_data = curve.table.set_index("T (°C)")["has data"]
    assert has_data.iloc[np.abs(has_data.index - row["T (°C)"]).argmin()] and not has_data[801.0:].any()


def test_a_plain_table_is_varied_and_warned_of_in_its_own_units(planted):
    data = matlens.read(planted[["Al", "T (°C)", "y (MPa)"]].rename(columns={"Al": "load"}), target="y")
    result = matlens.fit(data, models="forest", split="none")
    last = result.explain(conditions={"load": 9}, vary="T=100-900").curves[0].iloc[-1]
    expected = result.predict({"load": [9], "T (°C)": [900]}).iloc[0]
    assert "T 900 °C is outside" in last["warning"] and last["prediction"] == expected["prediction"]


def test_a_category_is_varied_in_a_measured_alloy_if_none_is_named(result, planted):
    (curve,) = result.explain(vary="state").tasks[0].curves
    assert curve.table["state"].tolist() == ["aged", "cast"] and curve.title in set(planted["formula"])


def test_a_map_holds_the_other_elements_and_takes_a_group_as_a_corner(result):
    (table,) = result.explain("Al10Ti10Co20Cr20Ni20Fe20", conditions={"T": 400}, map=["Al", "Ti", "CoCrNi"]).maps
    assert table.iloc[:, :3].sum(axis=1).to_numpy() == pytest.approx(80)
    point = table[(table["Al (at.%)"] == 14) & (table["Ti (at.%)"] == 6)]
    assert point["alloy"].item() == "Al14Co20Cr20Fe20Ni20Ti6"
    assert point["upper"].item() == pytest.approx(predicted(result, point["alloy"])["upper"].item())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alloy": "Xx5"}, "Xx"),
        ({"against": "CoNi"}, "Name it with --alloy"),
        ({"conditions": {"T": 3}}, "Name it with --alloy"),
        ({"alloy": "CoNi", "conditions": {"T": [300, 400]}}, "takes one value here"),
        ({"alloy": "CoNi", "conditions": {"heat": 3}}, "Unknown condition"),
        ({"alloy": "CoNi", "conditions": {"state": "molten"}}, "knows only"),
        ({"alloy": "CoNi", "label": "BCC"}, "no class"),
        ({"model": "forrest"}, "Did you mean 'forest'"),
        ({"vary": "pressure"}, "columns are: T"),
        ({"vary": "T (K)"}, "in that unit"),
        ({"vary": "T=-400-20"}, "absolute zero"),
        ({"vary": "AlxCoNi"}, "Write it like"),
        ({"vary": "AlxCoNi, x=1-1"}, "empty"),
        ({"vary": "AlCoNi, x=0-1"}, "x"),
        ({"vary": "Al=0-120"}, "from 0 to 100"),
        ({"vary": "Al=0-5 wt%"}, "at.%"),
        ({"vary": "Mo:W", "alloy": "CoNi"}, "holds one of them"),
        ({"vary": "Co:Qq"}, "not an element"),
        ({"map": "Al,Ti"}, "three corners"),
        ({"map": "Al,Ti,AlTi"}, "span no triangle"),
        ({"map": "Al,Ti,Cu", "alloy": "CoNi"}, "no room"),
    ],
)
def test_a_mistake_is_named(result, settings, message):
    with pytest.raises(InputError, match=message):
        result.explain(**settings)


def test_a_result_a_loaded_model_and_a_file_say_the_same(result, tmp_path):
    result.save(tmp_path / "model.matlens")
    expected = result.explain(ALLOY)
    for found in (matlens.load(tmp_path).explain(ALLOY), matlens.explain(tmp_path, ALLOY)):
        assert found.summary() == expected.summary()
        pd.testing.assert_frame_equal(found.nearest, expected.nearest)


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.matlens")), ids=lambda file: file.stem)
def test_every_model_in_a_released_file_is_explained(file):
    predictor = matlens.load(file)
    for model in predictor.models:
        if predictor.schema.material == "structure":
            try:
                assert len(predictor.explain(model=model).effects) or model != "formula"
            except InputError as error:
                assert model != "formula" and "Fit it again" in str(error)
            continue
        found = predictor.explain("Al20Co20Cr20Fe20Ni20" if predictor.features.blocks else None, model=model)
        assert len(found.tasks) == len(predictor.domains) and np.isfinite(found.effects["effect"]).all()
        assert ("task" in found.effects) == (len(found.tasks) > 1)
        for account in filter(None, (task.account for task in found.tasks)):
            assert account.start + account.contributions["contribution"].sum() == pytest.approx(account.end)


@pytest.fixture(scope="module")
def cells():
    rng, cells = np.random.default_rng(0), []
    for n_silver in rng.integers(1, 16, 40):
        cells.append(bulk("Pd", "fcc", a=4.0, cubic=True).repeat((2, 2, 1)))
        cells[-1].symbols[rng.permutation(16)[:n_silver]] = "Ag"
        cells[-1].info["y"] = 2.0 * n_silver / 16 * 100 + rng.normal()
    return matlens.read(cells, target="y")


@pytest.mark.parametrize("model", ["vegard", "formula"])
def test_elements_are_compared_across_structures_whose_arrangement_is_needed(cells, model):
    result = matlens.fit(cells, models=model, n_terms=1 if model == "formula" else None, split="none", scale="plain")
    effects = result.explain().effects.set_index("input")
    assert effects["effect"][["Ag", "Pd"]].tolist() == pytest.approx([2, -2], rel=0.1)
    assert effects["verdict"][["Ag", "Pd"]].tolist() == ["raises", "lowers"]
    assert (len(effects) > 2) == (model == "formula")
    with pytest.raises(InputError, match="a composition does not settle"):
        result.explain("AgPd")


def test_other_structures_are_explained_as_random_solid_solutions(cells):
    features = matlens.Featuriser(environments=False)
    found = matlens.fit(cells, models="vegard", featuriser=features, split="none", scale="plain").explain(vary="Pd:Ag")
    assert found.effects.set_index("input")["effect"].to_dict() == pytest.approx({"Ag": 2, "Pd": -2}, rel=0.02)
    assert found.curves[0]["prediction"].iloc[-1] == pytest.approx(200, rel=0.02)
    assert "random solid solutions" in repr(found)
