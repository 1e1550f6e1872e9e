"""The pools on which campaigns are replayed: tables with one row for each alloy, and all of its results."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import matlens
from matlens.features.library import Library
from matlens.materials.elements import SYMBOLS, fraction_matrix

ALLOYS = Path(__file__).parents[1] / "examples" / "alloys.csv"
N_START = 16
TEN = ("Al", "Cr", "Hf", "Mo", "Nb", "Ta", "Ti", "V", "W", "Zr")


class Pool(NamedTuple):
    """A peer sees ``inputs`` and maximises ``merits``. ``wanted`` rows count, and a campaign starts among ``worse``."""

    table: pd.DataFrame
    goals: list[str]
    results: list[str]
    inputs: pd.DataFrame
    merits: pd.DataFrame
    wanted: np.ndarray
    worse: np.ndarray

    def start(self, seed: int) -> list[int]:
        return np.random.default_rng(seed).choice(self.worse, N_START, replace=False).tolist()


class Unseen(NamedTuple):
    """Of the systems that are left out, the ``asked`` rows are predicted, and the ``kept`` ones stay known."""

    table: pd.DataFrame
    result: str
    conditions: tuple[str, ...] = ()
    asked: pd.Series | bool = True
    kept: pd.Series | bool = False


def fractions(formulas) -> np.ndarray:
    return fraction_matrix(map(matlens.parse_composition, formulas))


def averaged(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """One row for each composition that has all the columns."""
    table = table[table[columns].notna().any(axis=1)]
    alloy = np.unique(fractions(table["formula"]).round(4), axis=0, return_inverse=True)[1]
    means = table.groupby(alloy, sort=False).agg({"formula": "first"} | dict.fromkeys(columns, "mean"))
    return means.dropna().reset_index(drop=True)


def _inputs(table: pd.DataFrame, results: list[str]) -> pd.DataFrame:
    if "formula" not in table:
        return table.drop(columns=results)
    shares = pd.DataFrame(fractions(table["formula"]), columns=SYMBOLS)
    return shares.loc[:, shares.nunique() > 1]


def single(table: pd.DataFrame, column: str, goal: str = "max") -> Pool:
    """The top 5% are wanted, and a campaign starts in the worse half."""
    table = averaged(table, [column]) if "formula" in table else table
    merit = table[column].to_numpy() * (1 if goal == "max" else -1)
    worse = np.argsort(merit, kind="stable")[: len(merit) // 2]
    inputs, wanted = _inputs(table, [column]), merit >= np.quantile(merit, 0.95)
    return Pool(table, [f"{goal}:{column}"], [column], inputs, pd.DataFrame({column: merit}), wanted, worse)


def double(table: pd.DataFrame, goals: list[str], meets: np.ndarray | None = None) -> Pool:
    """Two objectives and a limit, which all rows meet by default. The front of those that meet it is wanted.

    A campaign starts in the half that most others beat.
    """
    meets, results = np.ones(len(table), bool) if meets is None else meets, list(table.columns.drop("formula"))
    known = table.assign(density=_computed(table, "density"))
    both = pd.DataFrame({goal[4:]: known[goal[4:]] * (1 if goal[:3] == "max" else -1) for goal in goals[:2]})
    merits = both.to_numpy()
    beaten = ((merits[:, None] <= merits) & meets[:, None]).all(axis=2) & (merits[:, None] < merits).any(axis=2)
    worse = np.argsort(-beaten.sum(axis=1), kind="stable")[: len(table) // 2]
    return Pool(table, goals, results, _inputs(table, results), both, meets & ~beaten.any(axis=1), worse)


def _computed(table: pd.DataFrame, name: str) -> np.ndarray:
    return Library().of(fractions(table["formula"]))[name]


def _mpea(data: Path) -> pd.DataFrame:
    """The measurements near room temperature. A bound counts as its number, and unreadable formulas are dropped."""
    table = pd.read_csv(data / "upstream/CitrineInformatics/MPEA_dataset/combined_data.csv", dtype=str)
    names = {"YS (MPa)": "strength", "UTS (MPa)": "ultimate", "Elongation (%)": "elongation", "HV": "hardness"}
    names |= {r"Test temperature ($^\circ$C)": "celsius", "Exp. Young modulus (GPa)": "modulus"}
    numbers = {
        new: table[f"PROPERTY: {old}"].str.extract(r"(-?\d+\.?\d*)")[0].astype(float) for old, new in names.items()
    }
    table = pd.DataFrame({"formula": table["FORMULA"], "test": table["PROPERTY: Type of test"]} | numbers)
    return table[table["celsius"].between(15, 30) & table["formula"].str.fullmatch(r"([A-Z][a-z]?[\d.]*)+")]


def published(data: Path) -> dict[str, Pool]:
    alloys = pd.read_csv(ALLOYS).rename(columns={"yield strength (MPa)": "strength"})
    return {
        "hardness": single(pd.read_csv(data / "reference/hardness.csv"), "hardness_hv"),
        "steels": single(pd.read_csv(data / "reference/matbench_steels.csv"), "target"),
        "yield strength": single(alloys[alloys["temperature (°C)"].between(15, 30)], "strength"),
    }


def fronts(data: Path) -> dict[str, Pool]:
    """Rows that break an exact limit are taken out first, so that random picks keep it too."""
    mpea, goals, made_up = _mpea(data), ["max:strength", "max:elongation"], three_results(400)
    both, pressed = (averaged(own, ["strength", "elongation"]) for own in (mpea, mpea[mpea["test"] == "C"]))
    light, pressed = (own[_computed(own, "density") < 9].reset_index(drop=True) for own in (both, pressed))
    three = averaged(mpea, ["strength", "elongation", "ultimate"])
    hard = averaged(pd.read_csv(data / "reference/hardness.csv"), ["hardness_hv"])
    hard = hard[_computed(hard, "VEC") > 6].reset_index(drop=True)
    return {
        "strength and elongation, density<9": double(light, [*goals, "density<9"]),
        "the same, in compression only": double(pressed, [*goals, "density<9"]),
        "strength and elongation, ultimate>1500": double(
            three, [*goals, "ultimate>1500"], three["ultimate"].to_numpy() > 1500
        ),
        "hardness and low density, VEC>6": double(hard, ["max:hardness_hv", "min:density", "VEC>6"]),
        "planted, hardness>350": double(made_up, [*goals, "hardness>350"], made_up["hardness"].to_numpy() > 350),
    }


def further(data: Path) -> dict[str, Pool]:
    mpea, gaps = _mpea(data), pd.read_csv(data / "reference/matbench_gap.csv")
    alloys = pd.read_csv(ALLOYS).rename(columns={"yield strength (MPa)": "strength"})
    return {
        "elongation": single(mpea, "elongation"),
        "ultimate strength": single(mpea, "ultimate"),
        "softest": single(pd.read_csv(data / "reference/hardness.csv"), "hardness_hv", "min"),
        "band gap": single(gaps[gaps["target"] > 0].sample(500, random_state=0), "target"),
        "hot strength": single(alloys[alloys["temperature (°C)"].between(600, 800)], "strength"),
    } | planted()


def unseen(data: Path) -> dict[str, Unseen]:
    conditions = ("test type", "temperature (°C)")
    alloys = pd.read_csv(ALLOYS).rename(columns={"yield strength (MPa)": "strength"})
    alloys = alloys[["formula", "processing", *conditions, "strength"]].dropna(subset=[*conditions, "strength"])
    hot, cold = alloys["temperature (°C)"] >= 750, alloys["temperature (°C)"] < 100
    return {
        "yield strength from 750 °C": Unseen(alloys, "strength", conditions, hot),
        "the same, with the cold tests known": Unseen(alloys, "strength", conditions, hot, cold),
        "yield strength of cast alloys": Unseen(alloys, "strength", conditions, alloys["processing"] == "cast"),
        "yield strength of all alloys": Unseen(alloys, "strength", conditions),
        "hardness": Unseen(pd.read_csv(data / "reference/hardness.csv")[["formula", "hardness_hv"]], "hardness_hv"),
        "steels": Unseen(pd.read_csv(data / "reference/matbench_steels.csv")[["formula", "target"]], "target"),
    }


def planted() -> dict[str, Pool]:
    random, symbols = np.random.default_rng(0), ["Al", "Co", "Cr", "Fe", "Mn", "Ni", "Ti"]
    x = random.dirichlet(np.full(7, 1.2), 600).round(3)
    formulas = ["".join(f"{s}{100 * c:.1f}" for s, c in zip(symbols, row, strict=True) if c) for row in x]
    vec, noise = Library().of(fractions(formulas))["VEC"], random.normal(size=(4, 600))
    steep = 100 + 100 * x[:, 1] + 900 * np.exp(-(((vec - 7.6) / 0.25) ** 2)) * (0.3 + 2 * x[:, 2]) + 10 * noise[0]
    decades = 10 ** (1 + 14 * x[:, 6] * x[:, 5] ** 0.5 - 7 * x[:, 4] + 5 * np.sqrt(x[:, 2] * x[:, 0]) + 0.15 * noise[1])
    u = random.random((600, 6))
    process = pd.DataFrame({"power (W)": 100 + 300 * u[:, 0], "speed (mm/s)": 200 * 10 ** u[:, 1]})
    process = process.assign(**{"hatch (um)": 50 + 100 * u[:, 2], "preheat": 400 * u[:, 3], "gas": u[:, 4]})
    energy = np.log(process["power (W)"] / process["speed (mm/s)"] / process["hatch (um)"] / 0.006)
    process["strength"] = 900 * np.exp(-(energy**2) / 1.5) + 150 * u[:, 3] + 100 * u[:, 0] + 15 * noise[2]
    ageing = pd.DataFrame({"temperature (°C)": 400 + 400 * u[:, 0], "time (h)": 0.1 * 10 ** (3 * u[:, 1])})
    ageing = ageing.assign(rolling=80 * u[:, 2], cooling=u[:, 5])
    dose = np.log(ageing["time (h)"]) + 20_000 * (1 / 850 - 1 / (ageing["temperature (°C)"] + 273))
    ageing["hardness"] = 200 + 250 * np.exp(-(dose**2) / 12) * (1.2 - 0.5 * u[:, 0]) + u[:, 2] * 80 + 8 * noise[3]
    return {
        "planted: steep": single(pd.DataFrame({"formula": formulas, "strength": steep.round(1)}), "strength"),
        "planted: decades": single(pd.DataFrame({"formula": formulas, "life": decades}), "life"),
        "planted: printing": single(process.round(3), "strength"),
        "planted: ageing": single(ageing.round(3), "hardness"),
    }


def alloys(count: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Random alloys of five of ten elements, and their percentages."""
    random = np.random.default_rng(seed)
    chosen = np.sort(random.random((count, 10)).argsort(axis=1)[:, :5], axis=1)
    amounts, percent = 1 + random.multinomial(95, random.dirichlet(np.full(5, 2), count)), np.zeros((count, 10))
    np.put_along_axis(percent, chosen, amounts, axis=1)
    rows = zip(chosen.tolist(), amounts.tolist(), strict=True)
    return pd.DataFrame(
        {"formula": ["".join(f"{TEN[e]}{x}" for e, x in zip(*row, strict=True)) for row in rows]}
    ), percent


def three_results(count: int) -> pd.DataFrame:
    table, percent = alloys(count)
    known, noise = Library().of(fractions(table["formula"])), np.random.default_rng(0).normal(size=(3, count))
    strength = 300 + 120 * known["size_mismatch"] + 8 * percent[:, 3] + 5 * percent[:, 8] + 50 * noise[0]
    elongation = 45 / (1 + np.exp(3 * (known["VEC"] - 4.6))) * np.exp(0.15 * noise[1])
    hardness = 0.3 * strength + 3 * percent[:, 0] + 20 * noise[2]
    return table.assign(strength=strength, elongation=elongation, hardness=hardness).round(2)
