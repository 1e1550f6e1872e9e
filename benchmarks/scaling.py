"""How a search scales: under a memory bound, on two cores, with more rows, and against its own estimate.

Every figure is for the whole `matlens fit` process. Run it on an idle machine with at least two cores.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measure import MATLENS, Usage, run, show
from workloads import W_TERMS, _columns, _planted

from matlens.runtime.limits import format_size, parse_duration, parse_size

PARTS = ("memory", "cores", "rows", "estimates", "oversized")
METHODS = ("deep", "sisso")
ESTIMATED = [
    (400, 30, "--method deep"),
    (400, 60, "--method sisso"),
    (4000, 30, "--method sisso"),
    (200, 12, "--method sisso --terms 2 --screened 20000"),
    (400, 12, "--method sisso --screened 1000"),
    (200, 12, "--method deep --split random"),
]

OVERSIZED = [
    (435, 12, "--screened 10000 --time-limit 20s"),
    (100, 12, "--task classification --terms 2 --screened 55000 --time-limit 10s"),
    (200, 12, "--terms 1 --screened 50000 --keep 50000"),
    (442, 10, "--operators +,-,*,/,|-|,exp,exp-,^-1,^2,^3,^6,sqrt,cbrt,log,sin,cos,scd"),
]


def write_table(folder: Path, n_rows: int, n_columns: int) -> Path:
    """W2's formula on a table of any size; 400 rows and 30 columns give W2 itself."""
    rng = np.random.default_rng(2)
    workload = _planted(f"{n_rows}x{n_columns}", rng, _columns(rng, n_rows, n_columns), W_TERMS, [2.0, -1.5, 0.3])
    return workload.write(folder) / "data.csv"


def command(table: Path, *options: object) -> list[object]:
    """A three-term search of depth 2, unless the options say otherwise."""
    search = ["--target", "y", "--model", "formula", "--space", "depth2"]
    search += [word for pair in (("--terms", 3), ("--split", "none")) if pair[0] not in options for word in pair]
    return [*MATLENS, "fit", table, *search, "--out", table.with_name("out"), "--overwrite", *options]


def fit(table: Path, *options: object) -> tuple[Usage, list[str]]:
    """What the search costs, and the formulas that it finds."""
    usage = run(command(table, *options))
    results = json.loads((table.with_name("out") / "results.json").read_text())
    return usage, [formula["expression"] for formula in results["formulas"]]


def memory(table: Path, bounds: list[str]) -> Iterator[list[str]]:
    for method in METHODS:
        free, expected = fit(table, "--method", method)
        yield [method, "none", format_size(free.peak), "", "", f"{free.wall:.1f}"]
        for bound in bounds:
            usage, found = fit(table, "--method", method, "--memory", bound)
            verdicts = yes(usage.peak <= parse_size(bound)), yes(found == expected)
            yield [method, bound, format_size(usage.peak), *verdicts, f"{usage.wall:.1f}"]


def cores(table: Path) -> Iterator[list[str]]:
    from distributed import LocalCluster

    def row(name: str, usage: Usage, found: list[str]) -> list[str]:
        return [name, f"{usage.wall:.1f}", f"{usage.cpu:.1f}", f"{one.wall / usage.wall:.2f}", yes(found == expected)]

    one, expected = fit(table, "--jobs", 1)
    yield row("one thread", one, expected)
    yield row("two threads", *fit(table, "--jobs", 2))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield row("two Dask workers", *fit(table, "--scheduler", cluster.scheduler_address))


def rows(folder: Path, n_rows: int, n_columns: int) -> Iterator[list[str]]:
    for method in METHODS:
        tables = (write_table(folder, n, n_columns) for n in (n_rows, 10 * n_rows))
        few, many = (fit(table, "--method", method, "--jobs", 1)[0] for table in tables)
        yield [method, f"{few.cpu:.1f}", f"{many.cpu:.1f}", f"{many.cpu / few.cpu:.1f}"]


def estimates(folder: Path) -> Iterator[list[str]]:
    """The estimate is of the searches, so the time of a dry run, which is start-up, is taken off."""
    for n_rows, n_columns, options in ESTIMATED:
        table, given = write_table(folder, n_rows, n_columns), [*options.split(), "--jobs", 1]
        dry, usage = run(command(table, *given, "--dry-run")), fit(table, *given)[0]
        duration, size = re.search(r"expect about (.*) on .* and (.*) of memory", dry.output).groups()
        seconds = usage.cpu - dry.cpu
        times = [duration, f"{seconds:.1f} s", f"{seconds / parse_duration(duration):.2f}"]
        sizes = [size, format_size(usage.peak), f"{usage.peak / parse_size(size):.2f}"]
        yield [f"{n_rows:,} by {n_columns}", f"`{options}`", *times, *sizes]


def oversized(folder: Path) -> Iterator[list[str]]:
    """Jobs of the kinds that make other tools hang or run out of memory."""
    for n_rows, n_columns, options in OVERSIZED:
        table = write_table(folder, n_rows, n_columns)
        if "classification" in options:
            frame = pd.read_csv(table)
            frame.assign(y=np.where(frame.y.sample(frac=1, random_state=0) > 1, "a", "b")).to_csv(table, index=False)
        usage = run(command(table, "--method", "sisso", "--memory", "1GB", *options.split()))
        results = json.loads((table.with_name("out") / "results.json").read_text())
        found = len(results["formulas"]), "yes" if results["exhaustive"] else "no"
        yield [f"{n_rows:,} by {n_columns}", f"`{options}`", f"{usage.wall:.0f}", format_size(usage.peak), *found]


def yes(holds: bool) -> str:
    return "yes" if holds else "NO"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part; repeats")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--columns", type=int, default=30)
    parser.add_argument("--long-columns", type=int, default=62, help="enough for a minute's search on one core")
    parser.add_argument("--memory", action="append", help="the bounds to try; default: 1GB and 500MB")
    options = parser.parse_args()
    parts = options.part or PARTS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for method in METHODS:  # the kernels are compiled on first use
            fit(write_table(folder, 100, 8), "--method", method)
        table, size = (
            write_table(folder, options.rows, options.columns),
            f"{options.rows} rows, {options.columns} columns",
        )
        if "memory" in parts:
            headers = ["Method", "--memory", "Peak", "Within it", "Same formulas", "Wall s"]
            show(f"Memory bound: {size}", headers, memory(table, options.memory or ["1GB", "500MB"]))
        if "cores" in parts:
            headers = ["Workers", "Wall s", "CPU s of the command", "Times faster", "Same formulas"]
            long = write_table(folder, options.rows, options.long_columns)
            show(f"Two cores: {options.rows} rows, {options.long_columns} columns", headers, cores(long))
        if "rows" in parts:
            headers = ["Method", f"CPU s, {options.rows:,} rows", f"{10 * options.rows:,} rows", "Ratio"]
            show(f"Ten times the rows: {options.columns} columns", headers, rows(folder, options.rows, options.columns))
        if "estimates" in parts:
            headers = ["Table", "Options", "Time expected", "Taken", "Ratio", "Memory expected", "Peak", "Ratio"]
            show("Estimates, on one core", headers, estimates(folder))
        if "oversized" in parts:
            headers = ["Table", "Options", "Wall s", "Peak", "Sizes found", "Exhaustive"]
            show("Oversized jobs, with `--method sisso --memory 1GB`", headers, oversized(folder))


if __name__ == "__main__":
    main()
