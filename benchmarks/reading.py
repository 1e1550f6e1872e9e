"""Time and memory for reading and featurising many formulas, and how the public tables are read.

    python benchmarks/reading.py [--data FOLDER]

Each size runs in a fresh process, and its time includes the imports.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ELEMENTS = "Al Co Cr Cu Fe Hf Mn Mo Nb Ni Ta Ti V W Zr".split()
MPEA = "upstream/CitrineInformatics/MPEA_dataset/combined_data.csv"
PUBLIC = [
    (MPEA, "HV", []),
    (MPEA, "YS", ["Test temperature"]),
    ("upstream/dovahkiin0022/representations/dataset/hardness.csv", "HV", []),
    ("upstream/dovahkiin0022/representations/dataset/yield_strength.csv", "Yield Strength", ["Temperature"]),
    ("upstream/CJBartel/perovskite-stability/TableS1.csv", "exp_label", []),
    ("reference/gfa.csv", "amorphous", ["process"]),
    ("reference/matbench_gap.csv", "target", []),
    ("reference/matbench_steels.csv", "target", []),
    ("reference/octet.csv", "dE", []),
]


def formula(rng: np.random.Generator, mixed: bool) -> str:
    """A random alloy of 3 to 7 elements: in molar ratios or, if ``mixed``, in one of five notations."""
    first, *others = symbols = rng.choice(ELEMENTS, rng.integers(3, 8), replace=False).tolist()
    ratios = "".join(f"{symbol}{rng.uniform(0.1, 2):.2f}" for symbol in symbols)
    share = round(rng.uniform(1, 30), 2)
    notations = [
        ratios,
        f"({''.join(others)}){100 - share:.2f}{first}{share}",
        "-".join([first, *(f"{rng.uniform(1, 15):.1f}{symbol}" for symbol in others)]) + " (wt%)",
        f"{ratios} (as-cast)",
        ratios.replace(".", ","),
    ]
    return notations[rng.integers(5) if mixed else 0]


def write_table(path: Path, n_rows: int, mixed: bool) -> None:
    rng = np.random.default_rng(0)
    rows = (f'"{formula(rng, mixed)}",{rng.normal(400, 100):.1f}\n' for _ in range(n_rows))
    path.write_text("formula,HV\n" + "".join(rows))


def read_and_featurise(path: Path) -> None:
    from matlens import read
    from matlens.features.featuriser import Featuriser

    data = read(path, target="HV")
    reading = time.process_time()
    inputs = Featuriser().fit(data).transform(data.materials, data.columns, data.tasks)
    assert np.isfinite(inputs.values).all()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(inputs):,} | {reading:.1f} | {time.process_time():.1f} | {peak / 1e6:.0f} |")


def time_sizes(sizes: list[int]) -> None:
    print("| Notation | Formulas | CPU s, reading | CPU s, with features | Peak MB |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "formulas.csv"
        for mixed in (False, True):
            for size in sizes:
                write_table(path, size, mixed)
                print(f"| {'five, mixed' if mixed else 'molar ratios'} | ", end="", flush=True)
                subprocess.run([sys.executable, __file__, "--table", path], check=True)


def read_public(folder: Path) -> None:
    from matlens import read

    print("\n| Table | Target | Rows | Used | With a judgement | Unreadable |\n|---|---|---:|---:|---:|---:|")
    for name, target, conditions in PUBLIC:
        audit = read(folder / name, target, conditions, skip_unreadable=True).audit
        judged = len({note.row for group in audit.judgements for note in group.notes})
        unreadable = sum(group.n_rows for group in audit.left_out if group.reason == "unreadable")
        print(f"| {audit.source} | {target} | {audit.n_read:,} | {audit.n_used:,} | {judged} | {unreadable} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 50_000, 100_000, 200_000])
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--table", type=Path, help="measure this one table, in this process")
    arguments = parser.parse_args()
    if arguments.table:
        read_and_featurise(arguments.table)
    else:
        time_sizes(arguments.sizes)
        if arguments.data:
            read_public(arguments.data)
