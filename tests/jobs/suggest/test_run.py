import numpy as np
import pandas as pd
import pytest

import matlens
from matlens import InputError
from matlens.jobs.suggest import run as run_module

ELEMENTS, ALL = "Mo,Nb,Ti,W", "probability of meeting all limits"


def percent(formulas):
    return 100 * pd.DataFrame(map(matlens.parse_composition, formulas)).reindex(columns=ELEMENTS.split(",")).fillna(0)


def picks(data, goals, batch=4, **settings):
    space = {} if "candidates" in settings else {"elements": ELEMENTS, "step": 10}
    return matlens.suggest(data, goals, batch, **space | settings).table


def said(data, goals, **settings):
    return " ".join(matlens.suggest(data, goals, 3, **{"elements": ELEMENTS, "step": 10} | settings).summary())


@pytest.mark.parametrize(
    ("goal", "column", "sign"), [("max:YS", "YS (MPa)", 1), ("min:ys", "YS (MPa)", -1), ("max:life", "life (h)", 1)]
)
def test_picks_from_a_pool_are_among_its_best_and_keep_its_columns(pool, data, goal, column, sign):
    table = picks(data, goal, candidates=pool[["formula"]].assign(id=pool.index, note="=x"))
    assert (sign * pool[column]).rank(ascending=False)[table["id"]].max() <= 12 and table["id"].min() >= 30
    assert list(table["formula"]) == list(pool["formula"][table["id"]]) and set(table["note"]) == {"=x"}
    assert list(table.columns[:5]) == list(data.columns) and table[column].isna().all()
    assert (table[f"predicted {column}, lower"] > 0).all()


def test_results_in_the_candidates_file_are_not_looked_at(pool, data):
    misleading = pool.assign(**{"YS (MPa)": -pool["YS (MPa)"]})[["formula", "YS (MPa)"]]
    honest = picks(data, "max:YS", candidates=pool[["formula"]])
    assert list(picks(data, "max:YS", candidates=misleading)["formula"]) == list(honest["formula"])


def test_limits_are_kept_with_the_stated_probability(data, measure):
    table = picks(data, ["max:YS", "strain>20", "phase=BCC", "density<11", "Mo+W<=70"], step=5)
    truth = measure(table["formula"])
    assert truth["strain (%)"].min() > 18 and truth["YS (MPa)"].min() > 1200 and set(truth["phase"]) == {"BCC"}
    assert table["computed density (g/cm^3)"].max() < 11 and table[ALL].min() > 0.3
    np.testing.assert_allclose(
        table[ALL], table["probability of strain>20"] * table["probability of phase=BCC"], atol=2e-3
    )


def test_several_objectives_spread_the_batch_along_the_front(data, measure):
    table = picks(data, ["max:YS", "min:density"], 6)
    assert np.ptp(measure(table["formula"])["YS (MPa)"]) > 300 and percent(table["formula"])["Nb"].max() <= 10


def test_a_value_to_come_near_a_window_and_a_ratio(data, measure):
    for goals in ("YS=1200", ["YS>1150", "YS<1250"]):
        assert measure(picks(data, goals)["formula"])["YS (MPa)"].between(1140, 1260).all()
    assert percent(picks(data, "max:YS/density")["formula"])["Ti"].min() >= 50


def test_a_batch_pastes_back_and_pending_rows_are_not_picked_again(data, measure):
    first = picks(data, ["max:YS", "strain>20"], mass=10)
    pasted = pd.concat([data, first], ignore_index=True)
    second = matlens.suggest(pasted, ["max:YS", "strain>20"], 4, elements=ELEMENTS, step=10, mass=10)
    assert not set(second.table["formula"]) & set(first["formula"]) and "Pending: 4 rows" in " ".join(second.summary())
    assert list(second.table.columns[:6]) == list(first.columns[:6]) and not second.table.columns.duplicated().any()
    pasted.loc[30:, "YS (MPa)"] = measure(first["formula"])["YS (MPa)"].to_numpy()
    assert len(matlens.read(pasted, target="YS")) == 34


def test_a_pending_trial_steers_as_an_earlier_pick_does(data):
    whole = picks(data, "max:YS", 4, explore=3)["formula"]
    awaited = pd.concat([data, pd.DataFrame({"formula": whole[:2], "YS (MPa)": "in furnace"})])
    assert list(picks(awaited, "max:YS", 2, explore=3)["formula"]) == list(whole[2:])


def test_exploring_trades_prediction_for_uncertainty(pool):
    data = pool[percent(pool["formula"])["Nb"] < 15][:15]
    greedy, bold = (picks(data, "max:YS", 6, explore=explore) for explore in (0, 30))
    assert greedy["predicted YS (MPa)"].is_monotonic_decreasing
    assert percent(bold["formula"])["Nb"].max() > 50 > percent(greedy["formula"])["Nb"].max()


@pytest.mark.parametrize("n_rows", [0, 1, 3])
def test_a_first_batch_is_well_spread_and_says_so(data, n_rows, tmp_path):
    data[:n_rows].to_csv(tmp_path / "data.csv", index=False)
    found = matlens.suggest(tmp_path / "data.csv", ["max:YS", "phase=BCC", "W<=60"], 8, elements=ELEMENTS)
    shares = percent([*data["formula"][:n_rows], *found.table["formula"]])
    assert "well-spread first batch" in " ".join(found.summary()) and len(set(found.table["formula"])) == 8
    assert (shares.max() >= 40).all() and shares["W"][n_rows:].max() <= 60


@pytest.mark.parametrize("seed", range(3))
def test_a_small_first_batch_varies_every_amount(seed):
    limits, empty = {"C": (0.2, 0.5), "Cr": (0, 3), "Mo": (0, 1)}, pd.DataFrame(columns=["formula", "HV", "T"])
    space = {"elements": "C,Cr,Mo", "balance": "Fe", "amounts": "wt", "limits": limits}
    trials = matlens.suggest(empty, "max:HV", 3, conditions={"T": "400-650:25"}, seed=seed, **space).trials
    assert all(np.ptp(trials[f"{symbol} (wt%)"]) > 0.35 * (high - low) for symbol, (low, high) in limits.items())


def test_bounds_count_as_bounds(data):
    capped = data.assign(**{"strain (%)": [">25" if value > 25 else value for value in data["strain (%)"]]})
    assert picks(capped, "max:strain")["predicted strain (%)"].min() > 28


def test_a_slip_is_left_out_and_a_discovery_is_kept(pool, data):
    typed = data.copy()
    typed.loc[data["YS (MPa)"].idxmin(), "YS (MPa)"] *= 100
    assert "It is left out" in said(typed, "max:YS") and percent(picks(typed, "max:YS")["formula"])["W"].min() >= 60
    typed.loc[data["YS (MPa)"].idxmin(), "YS (MPa)"] = 33333
    assert "it counts as 1547" in said(typed, "max:YS") and "from 30 results" in said(typed, "max:YS")
    assert picks(typed, "max:YS")["predicted YS (MPa)"].max() < 2000
    assert picks(typed, "max:YS", keep_suspects=True)["predicted YS (MPa)"].max() > 4000
    repeated = pd.concat([typed, typed.nlargest(1, "YS (MPa)")])
    assert picks(repeated, "max:YS")["predicted YS (MPa)"].max() > 4000


def test_rows_that_were_measured_for_something_else_are_not_pending(pool, data):
    data["strain (%)"] = data["strain (%)"].where(data.index % 2 == 0)
    literature = pool[30:50][["formula", "strain (%)"]].assign(**{"strain (%)": [None, *range(19)]})
    both = pd.concat([data, literature])
    assert "Pending" not in said(both, "max:YS") and "20 rows with other results only" in said(both, "max:YS")
    assert list(picks(both, "max:YS")["formula"]) == list(picks(data, "max:YS")["formula"])
    marked = pool[50:51][["formula", "strain (%)"]].assign(**{"YS (MPa)": "in furnace"})
    pasted = picks(data, "max:YS", 2).assign(**{"strain (%)": 5})
    assert "Pending: 5 rows" in said(pd.concat([data, marked, pasted, literature, pool[60:62][["formula"]]]), "max:YS")


@pytest.mark.parametrize("header", ["life (h)", "melt mass (g)", "ageing time (h)"])
def test_what_is_known_before_the_result_leaves_a_row_pending(pool, data, header):
    assert "Pending: 3 rows" in said(pd.concat([data, pool[30:33][["formula"]].assign(**{header: 20})]), "max:YS")


def test_a_process_that_nobody_named_is_not_taken_for_an_effect_of_the_elements(pool):
    data = pool[:60][["formula", "YS (MPa)"]].copy()
    is_sintered = (percent(data["formula"])["Nb"] > 30) & (data.index % 3 > 0)
    data["YS (MPa)"] += 1500 * is_sintered
    data["processing"] = np.where(is_sintered, "sintered", np.where(data.index % 7, "cast", ""))
    assert percent(picks(data, "max:YS", explore=0)["formula"])["W"].min() >= 50
    assert percent(picks(data, "max:YS", explore=0, ignore="processing")["formula"])["W"].min() < 50
    assert "from 60 results" in said(data, "max:YS") and "conditions: processing cast" in said(data, "max:YS")


@pytest.mark.parametrize("header", ["wear rate", "solidus temperature (°C)", "critical cooling rate (K/s)", "attempt"])
def test_another_result_is_not_held_fixed_as_a_condition(pool, header):
    data = pool[:60][["formula", "YS (MPa)"]]
    both = data.assign(**{header: (data["YS (MPa)"] / 200).round()})
    assert list(picks(both, "max:YS", 1)["predicted YS (MPa)"]) == list(picks(data, "max:YS", 1)["predicted YS (MPa)"])


def test_a_condition_without_effect_is_named_and_changes_nothing(data):
    varied = data.assign(processing=["cast", "rolled", "annealed"] * 10)
    assert "differ in 'processing'" in said(varied, "max:YS")
    assert list(picks(varied, "max:YS")["formula"]) == list(picks(data, "max:YS")["formula"])


def test_each_goal_has_its_own_rows_and_conditions(pool):
    cold = pool[:25].assign(**{"T (°C)": 20})
    hot = pool[15:40].assign(
        **{"T (°C)": 1000, "YS (MPa)": 400 + 8 * percent(pool["formula"])["Nb"], "strain (%)": None}
    )
    data = pd.concat([cold, hot])
    table = picks(data, ["max:YS @ T=1273.15 K", "strain>15 @ T=20"])
    assert percent(table["formula"])["Nb"].min() >= 60 and set(table["T (°C)"].round(6)) == {1000}
    assert percent(picks(data, "max:YS", conditions={"T": 20})["formula"])["W"].min() >= 50
    assert "commonest conditions: T 20 °C" in said(data, "max:YS")


def test_a_steel_is_designed_by_weight_with_its_ageing_temperature():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"C (wt%)": random.uniform(0.1, 0.5, 40).round(2), "Cr (wt%)": random.uniform(0, 12, 40).round(1)}
    )
    data["ageing (°C)"] = random.choice([300, 400, 500, 600, 700], 40)
    data["HV"] = 300 + 500 * data["C (wt%)"] + 8 * data["Cr (wt%)"] - ((data["ageing (°C)"] - 500) / 20) ** 2
    space = {"elements": "C,Cr,Mo", "balance": "Fe", "limits": {"C": (0.1, 0.5, 0.05), "Mo": 0.5}}
    prices = pd.DataFrame({"element": ["Fe", "C", "Cr", "Mo"], "price (USD/kg)": [1, 0, 10, 40]})
    found = matlens.suggest(
        data, ["max:HV", "price<2"], 3, conditions={"ageing": "300-700:50"}, mass=200, tables=prices, **space
    )
    best = found.table.iloc[0]
    assert (best["C (wt%)"], best["Cr (wt%)"], best["Mo (wt%)"], best["ageing (°C)"]) == (0.5, 8, 0.5, 500)
    assert found.names[0] == "Fe-0.5C-8Cr-0.5Mo (wt%), ageing 500 °C" and best["recipe (at.%)"].startswith("Fe 89.")
    assert best.filter(like="grams of").tolist() == [182, 1, 16, 1]
    assert best["computed price (USD/kg)"] == pytest.approx(0.91 + 0.8 + 0.2)
    again = matlens.suggest(pd.concat([data, found.table]), ["max:HV"], 3, conditions={"ageing": "300-700:50"}, **space)
    assert not set(again.names) & set(found.names)


def test_a_plain_table_with_a_pool_and_without():
    random = np.random.default_rng(0)
    runs = pd.DataFrame(
        {"power (W)": random.uniform(100, 400, 120).round(), "speed": random.uniform(1, 9, 120).round(1)}
    )
    runs = runs.assign(gas=random.choice(["Ar", "N2"], 120), run=range(120))
    runs["Y"] = 5 * (runs["gas"] == "N2") - ((runs["power (W)"] - 300) / 50) ** 2 - (runs["speed"] - 3) ** 2 / 4
    listed = runs.drop(columns="Y").assign(**{"cost (EUR)": runs["run"] % 3, "lab": "x"})
    table = picks(runs[:30], ["max:Y", "cost<2", "lab=x"], candidates=listed)
    assert runs["Y"][table["run"]].min() > 3 and table["cost (EUR)"].max() < 2 and table["run"].min() >= 30
    first = matlens.suggest(runs[:40], ["max:Y", "speed>=4"], 2, conditions={"gas": None, "speed": None}).table
    assert first["gas"][0] == "N2" and 260 <= first["power (W)"][0] <= 340 and first["speed"][0] == 4
    assert len(matlens.suggest(pd.concat([runs[:40], first]), "max:Y", 2).plan.inputs.free) == 2


@pytest.mark.parametrize("from_file", [False, True])
def test_a_search_finds_what_scoring_everything_does(data, from_file, monkeypatch):
    space = {"step": 2}
    if from_file:
        space = {"candidates": matlens.suggest(data, "max:YS", 1, elements=ELEMENTS, step=3.125).space}
        space = {"candidates": space["candidates"].trials(space["candidates"].sample(10**4, None)).names("at")}
    goals = ["max:YS", "strain>20", "density<10"]
    listed = picks(data, goals, 1, explore=0.3, **space)
    for name, value in {"_LISTED": 100, "_MOST_PAIRS": 0, "_SHORTLIST": 400}.items():
        monkeypatch.setattr(run_module, name, value)
    monkeypatch.setattr("matlens.design.space._FIRST", 300)
    searched = picks(data, goals, 1, explore=0.3, **space)
    assert searched["predicted YS (MPa)"][0] == pytest.approx(listed["predicted YS (MPa)"][0], rel=0.01)


def test_a_narrow_limit_is_found_in_a_vast_space(data):
    table = picks(data, ["max:YS", "density<4.9"], 2, elements="Mo,Nb,Ti,W,Ta,Hf,Zr,V", step=1, components=(3, 8))
    assert table["computed density (g/cm^3)"].max() <= 4.9


@pytest.mark.parametrize(
    ("goals", "settings", "message"),
    [
        (["max:strenght"], {}, "Unknown quantity 'strenght'"),
        (["max:YS", "strian>5"], {}, "Did you mean 'strain (%)'"),
        (["max:YS", "price<5"], {}, "--property-table"),
        (["YS"], {}, "Write the quantity with its goal"),
        (["max:phase"], {}, "holds classes"),
        (["max:YS", "phase=FCC"], {}, "There are: "),
        (["max:YS", "density<2"], {}, "meets 'density<2'. They go from"),
        (["max:YS", "W>70", "density<9"], {}, "that pass 'W>70' meets 'density<9'"),
        (["max:YS", "strain>20", "strain<10"], {}, "Nothing can meet"),
        (["max:YS", "strain>5000"], {}, "No candidate can be expected to meet 'strain>5000'"),
        (["max:YS", "strain<0"], {}, "No candidate can be expected"),
        (["max:YS @ pressure=3"], {}, "'pressure'"),
        (["max:YS", "density<9 @ phase=BCC"], {}, "takes no conditions"),
        (["min:density"], {}, "nothing to learn"),
        (["max:YS"], {"elements": None}, "either --elements"),
        (["max:YS"], {"limits": {"Mo": (60, 70), "W": (60, 70)}}, "least amounts total 120%"),
        (["max:YS"], {"conditions": {"phase": "bbc"}}, "knows only BCC, HCP"),
        (["max:YS"], {"explore": -1}, "--explore"),
        ([], {}, "at least one goal"),
    ],
)
def test_mistakes_name_their_cause(data, goals, settings, message):
    with pytest.raises(InputError) as caught:
        picks(data, goals, **settings)
    assert message in str(caught.value)


def test_a_pool_that_runs_out_says_so(pool, data):
    found = matlens.suggest(data, "max:YS", 6, candidates=pd.concat([pool[:32], pool[30:32]])[["formula"]])
    assert len(found.table) == 2 and "the batch is short" in " ".join(found.summary())
    with pytest.raises(InputError, match="Every candidate is in"):
        picks(data, "max:YS", candidates=data[["formula"]])


@pytest.mark.parametrize("goals", ["max:YS", ["max:life", "min:density", "strain>15"]])
def test_a_backtest_beats_chance_where_there_is_something_to_learn(pool, goals):
    found = matlens.suggest(pool, goals, 3, backtest=True)
    assert (
        found.table["found"].iloc[-1] > 3 * found.table["at random"].iloc[-1] and "times as many" in found.summary()[0]
    )


def test_a_backtest_of_noise_says_not_to_trust_it(pool):
    noise = pool.assign(**{"YS (MPa)": np.random.default_rng(0).normal(size=len(pool))})
    assert "not clearly better" in matlens.suggest(noise, "max:YS", 3, backtest=True).summary()[0]
    with pytest.raises(InputError, match="needs 24 distinct trials"):
        matlens.suggest(pool[:20], "max:YS", backtest=True)


def test_the_conditions_of_two_alloys_are_enough_to_learn_from():
    data = pd.DataFrame(
        [(alloy, t) for alloy in ("MoNb", "NbTi") for t in (300, 400, 700, 800)], columns=["alloy", "T"]
    )
    data["HV"] = 500 + 100 * (data["alloy"] == "MoNb") - ((data["T"] - 550) / 20) ** 2
    best = picks(data, "max:HV", candidates=data[["alloy"]], conditions={"T": "300-800:50"}).iloc[0]
    assert best["alloy"] == "MoNb" and 500 <= best["T"] <= 600


def test_an_objective_without_results_leaves_the_steering_to_the_others(data):
    found = matlens.suggest(data.assign(creep=None), ["max:creep", "max:YS"], 2, elements=ELEMENTS)
    assert found.table["predicted YS (MPa)"].min() > 1500 and "max:creep: has 0 results" in " ".join(found.summary())


def test_a_lone_input_of_whole_numbers_is_no_counter():
    data = pd.DataFrame({"x": range(0, 60, 6)}).eval("y = -(x - 33) ** 2")
    assert picks(data, "max:y", 1, candidates=pd.DataFrame({"x": range(60)}))["x"][0] == 33
