"""How well explanations match planted laws, and what explaining costs."""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measure import MATLENS, run, show

import matlens

EXAMPLE = Path(__file__).parents[1] / "examples" / "alloys.csv"
ELEMENTS = ["Al", "Ti", "Cu", "Co", "Cr", "Fe", "Ni"]
IDLE = ELEMENTS[2:]
ALLOY, AGAINST = "Al18Ti12Cu18Co13Cr13Fe13Ni13", "Al6Ti6Cu6Co20Cr20Fe21Ni21"
KNOWN = {"Al": 12 * 12 + 0.5 * 12 * 9, "Ti": 4 * 6 + 0.5 * 6 * 12}


def planted(n_rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """y = 300 + 12 Al + 4 Ti + 0.5 Al Ti - 0.2 T, with noise of 10. Cu follows Al, with r = 0.93."""
    rng = np.random.default_rng(seed)
    al, ti, heat = rng.uniform(2, 22, n_rows), rng.uniform(2, 16, n_rows), rng.uniform(20, 800, n_rows)
    own = np.column_stack([al, ti, np.maximum(al + rng.normal(0, 2.3, n_rows), 0.5)])
    amounts = np.hstack([own, (100 - own.sum(axis=1))[:, None] * rng.dirichlet([8] * 4, n_rows)])
    names = ["".join(f"{symbol}{amount:.3f}" for symbol, amount in zip(ELEMENTS, row, strict=True)) for row in amounts]
    y = 300 + 12 * al + 4 * ti + 0.5 * al * ti - 0.2 * heat + rng.normal(0, 10, n_rows)
    gradients = np.column_stack([12 + 0.5 * ti, 4 + 0.5 * al, np.zeros((n_rows, 5))])
    slopes = (gradients - (gradients * amounts).sum(axis=1, keepdims=True) / 100) / (1 - amounts / 100)
    return pd.DataFrame({"formula": names, "T (°C)": heat, "y (MPa)": y}), np.append(slopes.mean(axis=0), -20)


def fitted(table: pd.DataFrame, model: str) -> matlens.Result:
    return matlens.fit(matlens.read(table, target="y", conditions=["T"]), models=model, split="none", scale="plain")


def recovery(model: str, seeds: int) -> list[object]:
    errors, inside, verdicts, pairs, others, parts = [], [], Counter[str](), [], 0, []
    for seed in range(seeds):
        table, known = planted(300, seed)
        found = fitted(table, model).explain(ALLOY, against=AGAINST)
        effects = found.effects.set_index("input").loc[[*ELEMENTS, "T"]]
        errors.append(np.abs(effects["effect"] / known - 1).loc[["Al", "Ti", "T"]].max())
        inside += list((effects["lower"] <= known) & (known <= effects["upper"]))
        verdicts += Counter(effects["verdict"][IDLE].str.startswith("none"))
        verdicts["Cu"] += effects["verdict"]["Cu"].startswith("none")
        verdicts["false"] += effects["verdict"][IDLE].isin(["raises", "lowers", "mixed"]).sum()
        true = [{a, b} == {"Al", "Ti"} for a, b in found.interactions[["input", "with"]].to_numpy()]
        pairs += list(found.interactions["effect"][np.array(true, bool)])
        others += len(true) - sum(true)
        shares = found.contributions.set_index("input")["contribution"]
        parts.append((shares - pd.Series(KNOWN).reindex(shares.index, fill_value=0)).abs().max() / sum(KNOWN.values()))
    return [
        model,
        f"{np.mean(errors):.0%}",
        f"{sum(inside)} of {len(inside)}",
        f"{verdicts[True]} of {5 * seeds}; Cu {verdicts['Cu']} of {seeds}",
        verdicts["false"],
        f"{len(pairs)} of {seeds}, at {np.mean(pairs or [np.nan]):.2f}; {others} false",
        f"{np.mean(parts):.0%}",
    ]


def costs(folder: Path, model: Path | None) -> Iterator[list[object]]:
    if model is None:
        run([*MATLENS, "fit", EXAMPLE, "--target", "hardness", "--out", model := folder / "fit"])
    everything = ["--alloy", "AlCoCrFeNi", "--vary", "AlxCoCrFeNi, x=0-2", "--map", "Al,Ti,CoCrNi"]
    for name, options in {"The effects": [], "With an alloy, a curve and a map": everything}.items():
        used = run([*MATLENS, "explain", model, *options, "--out", folder / "out", "--overwrite"])
        yield [name, f"{used.cpu:.1f}", f"{used.peak / 1e6:.0f}"]
    yield ["The effects and their figure, as `fit` adds them", f"{added_to_fit(model):.1f}", ""]


def added_to_fit(model: Path) -> float:
    from matlens.jobs.explain.figures import effect_pictures
    from matlens.jobs.explain.main_effects import main_effects
    from matlens.jobs.explain.subject import Subject
    from matlens.report.figures import drawing, picture

    predictor, started = matlens.load(model), time.process_time()
    with drawing():
        for drawn in effect_pictures(main_effects(Subject(predictor, predictor.best))):
            picture(*drawn[:3])
    return time.process_time() - started


def growth(n_rows: int) -> list[object]:
    result, started = fitted(planted(n_rows, 0)[0], "forest"), time.process_time()
    result.explain(ALLOY, vary="Al", map="Al,Ti,Cu")
    return [f"{n_rows:,}", f"{time.process_time() - started:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--model", type=Path, help="the README's example, if it has been fitted already")
    parser.add_argument("parts", nargs="*", default=["planted", "cost", "growth"])
    options = parser.parse_args()
    if "planted" in options.parts:
        headers = ["Model", "Worst error of Al, Ti and T", "Intervals that hold the truth", "Idle elements called none"]
        headers += ["Called active", "Al × Ti, which is 0.5", "Worst error of a contribution"]
        show("Planted", headers, (recovery(name, options.seeds) for name in ("ensemble", "formula", "forest")))
    if "cost" in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            show("The README's example", ["", "CPU, s", "Memory, MB"], costs(Path(folder), options.model))
    if "growth" in options.parts:
        show("A forest, with an alloy, a curve and a map", ["Rows", "CPU, s"], map(growth, (500, 2000, 8000)))


if __name__ == "__main__":
    main()
