"""The default formula on measured alloys, with the whole search repeated in every fold.

    python benchmarks/alloy_formulas.py --data FOLDER [--martensite CSV] [--model NAME] [--seeds N] [CASE ...]

The martensite table is data/MsDatabase_2022_complete.csv of github.com/EAH-Materials/MartensiteStart_DeepLearning.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import matlens
from matlens.evaluation.splits import user_split
from matlens.evaluation.validation import cross_validate
from matlens.jobs.fit.plan import FitSettings, make_plan

PAPER = ("fold_paper", "fold_system")
MPEA = "upstream/CitrineInformatics/MPEA_dataset/combined_data.csv"
HOT = {"conditions": [r"PROPERTY: Test temperature ($^\circ$C)"], "formula": "FORMULA", "skip_unreadable": True}
CASES = {
    "hardness": ("reference/hardness.csv", "hardness_hv", PAPER, {}),
    "yield": (
        "reference/yield_strength.csv",
        "yield_strength_mpa",
        PAPER,
        {"conditions": ["as_cast", "single_phase", "temperature_c"]},
    ),
    "steels": ("reference/matbench_steels.csv", "target", ("fold",), {}),
    "example": (Path(__file__).resolve().parents[1] / "examples/alloys.csv", "hardness", (), {}),
    "martensite": (None, "Ms", (), {"basis": "wt", "balance": "Fe"}),
    "uts": (MPEA, "PROPERTY: UTS (MPa)", (), HOT),
    "elongation": (MPEA, "PROPERTY: Elongation (%)", (), HOT),
    "gap": ("reference/matbench_gap.csv", "target", ("fold",), {}),
}


def measure(name: str, file: Path, model: str, n_seeds: int) -> None:
    _, target, columns, reading = CASES[name]
    plan = make_plan(matlens.read(file, target=target, **reading), FitSettings((model,)))
    rows, recipe, started = plan.rows, plan.recipes[model], time.process_time()
    splits = [user_split(pd.read_csv(file)[own].astype(str).to_numpy()[rows.numbers - 1]) for own in columns]
    splits = splits or plan.splits[: 1 if name == "martensite" else 2]
    validations = cross_validate({model: recipe}, rows, splits)
    errors = {m: " / ".join(f"{v.scores[model].mean[m]:.4g}" for v in validations) for m in ("rmse", "mae")}
    print(f"{name}, {model}: RMSE {errors['rmse']}, MAE {errors['mae']}, {time.process_time() - started:.0f} CPU-s")
    if n_seeds > 1:
        runs = [validations, *(cross_validate({model: recipe}, rows, splits, seed) for seed in range(1, n_seeds))]
        by_split = np.array([[own.scores[model].mean["rmse"] for own in run] for run in runs]).T
        ranges = (f"{own.mean():.4g} ({own.min():.4g} to {own.max():.4g})" for own in by_split)
        print(f"    RMSE over {n_seeds} seeds, on the same folds: {' / '.join(ranges)}")
    if model == "formula":
        found = recipe.fit(rows).whole
        formula, account = found.descriptor[0], found.account
        shared = [
            np.sum([{*account.leading} <= {*own["quantities"]} for own in v.outcomes[model]]) for v in validations
        ]
        print(
            f"    {formula}\n    {formula.n_operations} operations, {len(formula.constants)} constants, terms' SDs "
            f"{account.cancellation:.2f} times the sum's; {account.leading} in {' / '.join(map(str, shared))} folds",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds reference/ and upstream/")
    parser.add_argument("--martensite", type=Path, help="the table of martensite start temperatures")
    parser.add_argument("--model", default="formula")
    parser.add_argument("--seeds", type=int, default=4, help="how many seeds the learners get")
    options = parser.parse_args()
    with matlens.Runtime(jobs=1):
        for name in options.cases or CASES:
            if file := options.data / CASES[name][0] if CASES[name][0] else options.martensite:
                measure(name, file, options.model, options.seeds)


if __name__ == "__main__":
    main()
