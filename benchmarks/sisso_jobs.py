"""`matlens sisso` beside Fortran SISSO on the same job folders: whole-process time, and the error at each size.

Fortran reports only a job's last dimension, so it is run once for each.
The L1L0 jobs need a build in which `mtlasso_mpi` sets `mpisize` and `mpirank`; version 3.5 leaves them unset.
"""

import argparse
import json
import re
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from fortran import Fortran, add_options, best
from measure import MATLENS, run, show
from workloads import timed_workloads

EVERY_OPERATOR = "'(+)(-)(*)(/)(exp)(exp-)(^-1)(^2)(^3)(sqrt)(cbrt)(log)(|-|)(scd)(^6)(sin)(cos)'"
USUAL = {"desc_dim": 3, "nsf": 6, "ops": "'(+)(-)(*)(/)(exp)(log)(sqrt)(^2)(^-1)'", "fcomplexity": 3, "nf_sis": 30}
TASKS = {"ntask": 3, "nsample": "50,30,20"}
CLASSES = {"ptype": 2, "desc_dim": 2, "nsf": 5, "ops": "'(+)(-)(*)(/)'", "nf_sis": 20}
JOBS = {
    "three tasks": TASKS,
    "three tasks, weighted by rows": TASKS | {"task_weighting": 2},
    "three tasks, one sign": TASKS | {"scmt": ".true.", "desc_dim": 2},
    "three tasks, L1L0": TASKS | {"method_so": "'L1L0'", "nf_sis": 60},
    "units by funit": {"funit": "(1:2)(3:5)"},
    "units by feature_units": {"funit": "(1:1)(2:2)", "units": "1 0\n0 1\n1 -1\n2 0\n0 0\n-1 1\n"},
    "all 17 operators": {"ops": EVERY_OPERATOR},
    "operators per rung": {"ops": "'(exp)(^2)(-)(sin)','(*)(/)(|-|)'"},
    "value bounds": {"fmax_min": 3, "fmax_max": 20},
    "no intercept": {"fit_intercept": ".false."},
    "MaxAE": {"metric": "'MaxAE'"},
    "L1L0": {"method_so": "'L1L0'", "nf_sis": 60},
    "rung 3": {"nsf": 4, "ops": "'(+)(*)(/)(sqrt)'", "fcomplexity": 5},
    "two classes": CLASSES | {"nsample": "(50,50)"},
    "three classes": CLASSES | {"nsample": "(35,35,30)"},
    "one class not convex": CLASSES | {"nsample": "(35,35,30)", "isconvex": "(1,0,1)", "bwidth": 0.01},
    "classes in two tasks": CLASSES | {"ntask": 2, "nsample": "(30,30),(20,20)"},
}


def write_job(folder: Path, changes: dict, seed: int) -> None:
    """A hundred rows of a noisy formula that no descriptor matches exactly. Classes are bands of its values."""
    settings, rng = USUAL | {"nsample": 100} | changes, np.random.default_rng(seed)
    classes = settings.get("ptype") == 2
    tasks = re.findall(r"\((.*?)\)" if classes else r"\d+", str(settings["nsample"]))
    rows = []
    for task in tasks:
        x = rng.uniform(0.5, 3, (sum(map(int, task.split(","))), 6))
        terms = np.column_stack([x[:, 0] * x[:, 1] / (x[:, 2] + x[:, 3]), np.sin(x[:, 4]) * x[:, 5], x[:, 2] ** 1.5])
        y = 1 + terms @ (rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3)) + rng.normal(0, 0.3, len(x))
        x = x[:, : settings["nsf"]]
        rows += list(x[np.argsort(y)] if classes else np.column_stack([y, x]))
    folder.mkdir(parents=True, exist_ok=True)
    if units := settings.pop("units", None):
        (folder / "feature_units").write_text(units)
    header = ["sample", *["y"] * (not classes), *(f"x{i + 1}" for i in range(settings["nsf"]))]
    lines = [header, *([f"s{i + 1}", *(f"{value:.12g}" for value in row)] for i, row in enumerate(rows))]
    (folder / "train.dat").write_text("".join(" ".join(line) + "\n" for line in lines))
    (folder / "SISSO.in").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


def sizes(job: Path) -> range:
    return range(1, int(re.search(r"desc_dim=(\d+)", (job / "SISSO.in").read_text())[1]) + 1)


def speed(fortran: Fortran, repeats: int) -> Iterator[list[str]]:
    for workload in timed_workloads():
        name, job = workload.name, workload.write(fortran.work)
        out = fortran.work / f"{name}-matlens"
        command = [*MATLENS, "sisso", job, "--out", out, "--overwrite", "--jobs", 1]
        runs = [run(command) for _ in range(1 + repeats)][1:]  # the first may compile the kernels
        ours = [formula["train_rmse"] for formula in json.loads((out / "results.json").read_text())["formulas"]]
        copies, (*_, theirs) = zip(*(fortran.solve(job, size) for size in sizes(job)), strict=True)
        cpu, wall = (statistics.median(getattr(usage, part) for usage in runs) for part in ("cpu", "wall"))
        errors = [best(copy) for copy in copies]
        times = [f"{theirs:.1f}", f"{cpu:.2f}", f"{wall:.2f}", f"{theirs / cpu:.0f}"]
        yield [name, *times, listed(errors), listed(ours), excess(ours, errors)]


def agreement(fortran: Fortran, names: list[str], n_seeds: int) -> Iterator[list[str]]:
    """These jobs are run in this process, as only their results count."""
    import matlens

    for name in names:
        ours, theirs = [], []
        for seed in range(n_seeds):
            job = fortran.work / re.sub(r"\W+", "-", f"{name} {seed}")
            write_job(job, JOBS[name], seed)
            for size in sizes(job):
                copy, _ = fortran.solve(job, size)
                with matlens.Runtime(jobs=1):
                    matlens.sisso(copy).write(copy / "matlens", overwrite=True)
                ours.append(best(copy / "matlens", 1 + (name == "MaxAE")))
                theirs.append(best(copy, 1 + (name == "MaxAE")))
        same = np.isclose(ours, theirs, rtol=1e-5)
        measure = "rows in overlaps" if "ptype" in JOBS[name] else "MaxAE" if name == "MaxAE" else "RMSE"
        counts = [same.sum(), (~same & np.less(ours, theirs)).sum(), (~same & np.greater(ours, theirs)).sum()]
        yield [name, measure, *counts, excess(ours, theirs)]


def listed(errors: list[float]) -> str:
    return ", ".join(f"{error:.4f}" for error in errors)


def excess(ours: list[float], theirs: list[float]) -> str:
    """The most by which an error of ours lies above Fortran's."""
    return f"{max((a - b) / (b or 1) for a, b in zip(ours, theirs, strict=True)):+z.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser, required=True)
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of W1 to W3; 0 skips them")
    parser.add_argument("--job", action="append", choices=JOBS, help="compare only this kind of job")
    parser.add_argument("--seeds", type=int, default=3, help="data sets for each kind of job; 0 skips the comparison")
    options = parser.parse_args()
    fortran = Fortran(options.sisso, options.work)
    if options.repeats:
        headers = ["Job", "Fortran, CPU s", "matlens, CPU s", "matlens, wall s", "Times faster"]
        headers += ["Fortran's RMSE by size", "matlens's", "Worst excess"]
        show("One core, whole process", headers, speed(fortran, options.repeats))
    if options.seeds:
        rows = agreement(fortran, options.job or list(JOBS), options.seeds)
        headers = ["Job", "Measure", "Equal", "matlens lower", "matlens higher", "Worst excess"]
        show(f"The best model at each size, on {options.seeds} data sets", headers, rows)


if __name__ == "__main__":
    main()
