"""Campaigns replayed with ``matlens.suggest``, beside random picks and BayBE; and the cost of a round.

    python benchmarks/suggest.py --data FOLDER [--cache FOLDER] [--seeds N] [PART ...]

The parts are published, fronts, further, unseen and cost.

A campaign starts with 16 rows from the worse half of a pool, and makes five rounds of six picks. With --cache, the
pools are left there for suggest_baybe.py, and whatever that has finished is shown. The part "unseen" scores
the predictions for alloy systems that were left out.
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pools
from measure import MATLENS, run, show

import matlens

ROUNDS, BATCH = 5, 6
HEADERS = ["Pool", "Rows", "Wanted", "Random", "BayBE", "matlens", "90% intervals held"]
UNSEEN_HEADERS = ["Left out", "Predictions", "RMSE", "Intervals held", "Top fifth: bias", "Top fifth: held"]
N_FOLDS, SPLIT_SEEDS = 5, (10, 11, 12)


def campaign(pool: pools.Pool, seed: int) -> tuple[int, list[bool]]:
    """How many wanted rows were picked, and whether each pick's first result lay in its interval."""
    known, held, name = pool.start(seed), [], pool.results[0]
    candidates = pool.table.drop(columns=pool.results).assign(id=range(len(pool.table)))
    for _ in range(ROUNDS):
        sheet = matlens.suggest(
            pool.table.iloc[known], pool.goals, BATCH, candidates=candidates.drop(index=known)
        ).table
        truth = pool.table[name].to_numpy()[sheet["id"]]
        held += ((sheet[f"predicted {name}, lower"] <= truth) & (truth <= sheet[f"predicted {name}, upper"])).tolist()
        known += sheet["id"].tolist()
    return int(pool.wanted[known[pools.N_START :]].sum()), held


def of_baybe(name: str, cache: Path | None, n_seeds: int) -> list[dict]:
    files = (cache / f"baybe {re.sub('[<>]', ' ', name)} {seed}.json" for seed in range(n_seeds if cache else 0))
    return [json.loads(file.read_text()) for file in files if file.exists()]


def with_error(counts: list[int], n_seeds: int) -> str:
    if len(counts) < 2:
        return ""
    seeds = f" ({len(counts)} seeds)" * (len(counts) < n_seeds)
    return f"{np.mean(counts):.2f} ± {np.std(counts, ddof=1) / np.sqrt(len(counts)):.2f}{seeds}"


def replayed(named: dict[str, pools.Pool], cache: Path | None, n_seeds: int):
    for name, pool in named.items():
        counts, held = zip(*(campaign(pool, seed) for seed in range(n_seeds)), strict=True)
        peer = [pool.wanted[own["picks"]].sum() for own in of_baybe(name, cache, n_seeds)]
        chance = ROUNDS * BATCH * pool.wanted.sum() / (len(pool.table) - pools.N_START)
        figures = f"{chance:.2f}", with_error(peer, n_seeds), with_error(counts, n_seeds), f"{np.mean(held):.0%}"
        yield [name, len(pool.table), pool.wanted.sum(), *figures]


def predictions(case: pools.Unseen, seed: int):
    """For each fold of alloy systems: what was measured, the prediction with its interval, and its rank as a share."""
    systems = np.unique(pools.fractions(case.table["formula"]) > 0, axis=0, return_inverse=True)[1]
    folds, name = np.random.default_rng(seed).permutation(systems.max() + 1)[systems] % N_FOLDS, case.result
    for fold in range(N_FOLDS):
        asked = case.table[(folds == fold) & case.asked]
        if len(asked) < 2:
            continue
        candidates = asked[["formula", *case.conditions]].assign(id=range(len(asked)))
        known, conditions = case.table[(folds != fold) | case.kept], dict.fromkeys(case.conditions)
        sheet = matlens.suggest(known, f"max:{name}", len(asked), candidates=candidates, conditions=conditions).table
        ends = sheet.loc[:, f"predicted {name}" : f"predicted {name}, upper"].set_axis(["mid", "low", "high"], axis=1)
        yield ends.assign(truth=asked[name].to_numpy()[sheet["id"]], rank=ends["mid"].rank(pct=True))


def scored(cases: dict[str, pools.Unseen]):
    for name, case in cases.items():
        found = pd.concat([fold for seed in SPLIT_SEEDS for fold in predictions(case, seed)])
        errors, held = found["mid"] - found["truth"], found["truth"].between(found["low"], found["high"])
        top, rmse = found["rank"] > 0.8, np.sqrt(np.mean(errors**2))
        yield [
            name,
            len(found),
            f"{rmse:.0f}",
            f"{held.mean():.0%}",
            f"{errors[top].mean():+.0f}",
            f"{held[top].mean():.0%}",
        ]


def export(named: dict[str, pools.Pool], cache: Path) -> None:
    described = {
        name: {
            "inputs": pool.inputs.to_dict("list"),
            "merits": pool.merits.to_dict("list"),
            "starts": [pool.start(seed) for seed in range(30)] if name != "round" else [list(range(50))] * 10,
            "rounds": ROUNDS if name != "round" else 1,
        }
        for name, pool in named.items()
    }
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "pools.json").write_text(json.dumps(described))


def costs(small: pools.Pool, cache: Path | None, folder: Path):
    small.table[:50].to_csv(folder / "50.csv", index=False)
    small.table[50:][["formula"]].to_csv(folder / "700.csv", index=False)
    seconds = []
    for _ in range(10):
        started = time.process_time()
        matlens.suggest(folder / "50.csv", small.goals, BATCH, candidates=folder / "700.csv")
        seconds.append(time.process_time() - started)
    yield ["50 results, 700 candidates, in process", f"{np.median(seconds):.3f}", "", ""]
    if peer := of_baybe("round", cache, 10):
        yield ["The same with BayBE", f"{np.median([own['seconds'] for own in peer]):.3f}", "", ""]
    pools.three_results(1000).to_csv(folder / "1000.csv", index=False)
    for part in range(50):  # in parts, since a command's peak memory starts at this process's
        pools.alloys(20_000, seed=1 + part)[0].to_csv(folder / "million.csv", index=False, mode="a", header=not part)
    large = [folder / "1000.csv", "--goal", "max:strength", "--goal", "max:elongation", "--goal", "hardness>400"]
    commands = {
        "The same as a command": [folder / "50.csv", "--goal", *small.goals, "--candidates", folder / "700.csv"],
        "1,000 results, three goals, a million in a file": [*large, "--candidates", folder / "million.csv"],
        "The same, 1.2 million on a grid": [*large, "--elements", ",".join(pools.TEN)],
        "The same, 4 × 10¹² on a grid": [
            *large,
            "--elements",
            ",".join(pools.TEN),
            "--components",
            "3-10",
            "--step",
            1,
        ],
    }
    for name, options in commands.items():
        used = run([*MATLENS, "suggest", *options])
        yield [name, f"{used.cpu:.1f}", f"{used.wall:.1f}", f"{used.peak / 1e6:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["published", "fronts", "further", "unseen", "cost"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--seeds", type=int, default=30)
    given = parser.parse_args()
    small = pools.single(pools.three_results(750)[["formula", "strength"]], "strength")
    if given.cache:
        export(
            pools.published(given.data) | pools.fronts(given.data) | pools.further(given.data) | {"round": small},
            given.cache,
        )
    for part in given.parts:
        if part == "cost":
            with tempfile.TemporaryDirectory() as folder:
                show("Cost of a round", ["Case", "CPU s", "Wall s", "Peak MB"], costs(small, given.cache, Path(folder)))
        elif part == "unseen":
            show("Predictions for unseen systems", UNSEEN_HEADERS, scored(pools.unseen(given.data)))
        else:
            show(
                f"Wanted rows found: {part}",
                HEADERS,
                replayed(getattr(pools, part)(given.data), given.cache, given.seeds),
            )


if __name__ == "__main__":
    main()
