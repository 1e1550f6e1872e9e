"""The cost of ``matlens compare`` with default settings, as a whole process."""

import argparse
import tempfile
from pathlib import Path

from measure import MATLENS, run, show

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds reference/hardness.csv")
    table = parser.parse_args().data / "reference" / "hardness.csv"
    with tempfile.TemporaryDirectory() as folder:
        used = run([*MATLENS, "compare", table, "--target", "hardness_hv", "--out", folder])
    row = [f"{used.wall:.0f}", f"{used.cpu:.0f}", f"{used.peak / 1e9:.2f}"]
    show("The 370 hardness rows", ["Wall s", "CPU s", "Peak GB"], [row])
