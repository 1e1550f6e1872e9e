"""The speed of the search itself: warm, and without validation."""

import argparse
import cProfile
import pstats
import resource
import sys
import time
import timeit

import numpy as np
from fortran import Fortran, add_options
from measure import run, show
from workloads import PaperProducts, paper_sized, timed_workloads

from matlens.expressions.grammar import Depth
from matlens.expressions.variables import Variable
from matlens.runtime import Runtime
from matlens.search.engine import discover, estimate
from matlens.search.settings import SearchSettings

PAPER = {"n_terms": 5, "method": "sisso", "n_screened": 6, "space": PaperProducts()}
LARGE = {
    "SISSO, full T2, 5 terms, 6 screened per term": (2, PAPER),
    "LASSO+l0, full T2, 5 terms": (2, PAPER | {"method": "lasso", "n_screened": None}),
    "SISSO, restricted T2, 50 splits": (2, PAPER | {"space": PaperProducts(restricted=True), "strategy": "cv-test"}),
    "SISSO, depth 3, 100 rows, 3 terms": (1, {"n_terms": 3, "method": "sisso", "space": Depth(3, max_operations=7)}),
}


def search(inputs, target, settings):
    """What was found, and the seconds on the clock."""
    started, variables = time.perf_counter(), list(map(Variable, inputs))
    found = discover(
        variables, inputs.to_numpy(), target, settings, targets=[Variable("y")], groups=np.arange(len(target))
    )
    return found, time.perf_counter() - started


def as_sisso(workload):
    sizes = {"n_terms": workload.n_terms, "n_screened": workload.n_screened}
    return (
        workload.inputs,
        workload.target,
        SearchSettings(method="sisso", value_bounds=(1e-3, 1e5), n_best=100, **sizes),
    )


def against_fortran(fortran):
    for workload in timed_workloads():
        with Runtime(jobs=1):
            runs = [search(*as_sisso(workload)) for _ in range(6)][1:]
        seconds, errors = (
            np.median([seconds for _, seconds in runs]),
            [size[0][0].train_rmse for size in runs[0][0].ranked],
        )
        row = [workload.name, f"{runs[0][0].n_candidates:,}", f"{seconds:.3f}", ", ".join(f"{e:.4f}" for e in errors)]
        if fortran:
            theirs, error = fortran.search(workload)
            row += [f"{theirs:.1f}", f"{error:.4f}", f"{theirs / seconds:,.0f}"]
        yield row


def matrix_products():
    """The time that W2 spends in the functions that bound tiles, and its rate beside a large product's.

    The rate counts every product of every pass, although the search remembers some and sketches others.
    """
    workload, profile = timed_workloads()[1], cProfile.Profile()
    with Runtime(jobs=1):
        left, right, product = np.ones((3, 3000, 3000), dtype=np.float32)
        peak = 2 * 3000**3 / min(timeit.repeat(lambda: np.matmul(left, right, out=product), number=1))
        seconds = search(*as_sisso(workload))[1]
        profile.runcall(search, *as_sisso(workload))
        space = (
            as_sisso(workload)[2]
            .grammar([])
            .build(list(map(Variable, workload.inputs)), workload.inputs.to_numpy().T, False, 2**30)
        )
    inside = sum(whole for (_, _, name), (_, _, _, whole, _) in pstats.Stats(profile).stats.items() if name == "fill")
    crossings = [family for family in space.families if hasattr(family, "operators")]
    flops = 3 * 800 * sum(len(family) * (3 if len(family.operators) == 1 else 0.5) for family in crossings)
    yield (
        f"{inside / seconds:.0%}",
        f"{flops / seconds / 1e9:.0f}",
        f"{peak / 1e9:.0f}",
        f"{flops / seconds / peak:.0%}",
    )


def large_job(name):
    """Run one large job after a small one has loaded the kernels; print its row."""
    jobs, options = LARGE[name]
    workload, w1 = paper_sized(), timed_workloads()[0]
    inputs, target = (
        (w1.inputs.iloc[:100, :6], w1.target[:100]) if "depth" in name else (workload.inputs, workload.target)
    )
    with Runtime(jobs=jobs):
        search(*as_sisso(w1))
        cost = estimate(list(map(Variable, inputs)), inputs.to_numpy(), SearchSettings(**options))
        found, seconds = search(inputs, target, SearchSettings(**options))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(name, f"{found.n_candidates:,}", jobs, f"{seconds:.1f}", f"{cost.seconds / jobs:.1f}", f"{peak:.2f}", sep=";")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--only", choices=["small", "large", *LARGE])
    arguments = parser.parse_args()
    if arguments.only in LARGE:
        large_job(arguments.only)
    if arguments.only in (None, "small"):
        theirs = ["Fortran, s", "Its last RMSE", "Ratio"] if arguments.sisso else []
        show(
            "One core",
            ["Workload", "Candidates", "Seconds", "RMSE by terms", *theirs],
            against_fortran(arguments.sisso and Fortran(arguments.sisso, arguments.work)),
        )
        show("W2", ["Time in matrix products", "Nominal GFLOP/s", "Peak GFLOP/s", "Share of peak"], matrix_products())
    if arguments.only in (None, "large"):
        rows = (run([sys.executable, __file__, "--only", name]).output.strip().split(";") for name in LARGE)
        show("Large spaces", ["Job", "Candidates", "Cores", "Seconds", "Estimated", "Peak GB"], rows)
