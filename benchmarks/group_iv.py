"""The group-IV study: its time and memory, and the tables of docs/papers/descriptor-search.md.

Further options, such as --jobs 2 or --splits 10, go to `matlens study group-iv`.
"""

import argparse
from pathlib import Path

import pandas as pd
from measure import MATLENS, run, show

ERRORS = {
    "cv_train_rmse": "Training RMSE",
    "cv_train_mae": "MAE",
    "train_mape": "MAPE, %",
    "cv_test_rmse": "Test RMSE",
    "cv_test_mae": "MAE",
    "holdout_mae": "Hold-out MAE",
    "holdout_mape": "MAPE, %",
    "holdout_max_ae": "maxAE",
    "train_mae_arr": "MAE_arr",
}


def cell(row: pd.Series, column: str) -> str:
    """An error in mÅ or meV/atom, or in percent."""
    if pd.isna(row.get(column)):
        return ""
    return f"{row[column]:.2f}" if column.endswith("mape") else f"{1000 * row[column]:.1f}"


def tables(folder: Path) -> None:
    best, validation, searches = (pd.read_csv(folder / f"{name}.csv") for name in ("best", "validation", "searches"))
    for target in best["target"].unique():
        rows = best[best["target"] == target].dropna(subset="n_terms").iterrows()
        show(
            f"{target}: Table 7, in thousandths",
            ["Descriptor", "N_fk", "N_op", *ERRORS.values()],
            ([r["model"], int(r["n_inputs"]), int(r["n_operations"]), *(cell(r, c) for c in ERRORS)] for _, r in rows),
        )
        rows = validation[validation["target"] == target].iterrows()
        columns = {"rmse": "RMSE", "rmse_std": "Its spread", "mae": "MAE", "mae_arr": "MAE_arr"}
        show(
            f"{target}: held-out compositions, in thousandths",
            ["Model", *columns.values()],
            ([r["model"], *(cell(r, c) for c in columns)] for _, r in rows),
        )
        trials = searches[searches["target"] == target].groupby(["features", "tier", "method", "strategy"], sort=False)
        columns = {"train_rmse": "Training RMSE", "holdout_rmse": "Hold-out RMSE", "train_mae_arr": "MAE_arr"}
        show(
            f"{target}: every search, from one term up, in thousandths",
            ["Search", "Candidates", *columns.values(), "Correlation in the pool", "Among the terms"],
            (
                [
                    ", ".join(trial),
                    f"{sizes['n_candidates'].iloc[0]:,}",
                    *(" ".join(cell(r, c) for _, r in sizes.iterrows()) for c in columns),
                    *(f"{sizes[c].iloc[-1]:.2f}" for c in ("pool_correlation", "term_correlation")),
                ]
                for trial, sizes in trials
            ),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the study's folder; a finished one is only read")
    arguments, options = parser.parse_known_args()
    if not (arguments.out / "report.html").exists():
        used = run([*MATLENS, "study", "group-iv", "--out", arguments.out, *options])
        figures = [f"{used.wall / 60:.1f}", f"{used.cpu / 60:.1f}", f"{used.peak / 1e6:.0f}"]
        show("The whole study", ["Minutes", "CPU-minutes", "Peak MB"], [figures])
    tables(arguments.out)


if __name__ == "__main__":
    main()
