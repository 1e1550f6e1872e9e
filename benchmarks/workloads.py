"""Seeded search workloads with planted formulas, each as data.csv and as a SISSO job."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from matlens.expressions.families import Listing, pack
from matlens.expressions.grammar import products
from matlens.expressions.nodes import Nodes
from matlens.expressions.space import Space
from matlens.expressions.variables import Variable
from matlens.units import Unit

OPERATORS = ("+", "-", "*", "/", "exp", "log", "sqrt", "^2", "^-1")
W_TERMS = ("(x01*x02)/(x03+x04)", "sqrt(x05)*log(x06)", "exp(x07)/x08")
PARTS = ("{0}", "exp({0})", "log({0})", "sqrt({0})", "({0}**2)", "({0}+{1})", "({0}-{1})", "({0}*{1})", "({0}/{1})")


@dataclass(frozen=True)
class Workload:
    """``floor`` is the RMSE of the planted terms, refitted to the noisy rows."""

    name: str
    inputs: pd.DataFrame
    target: np.ndarray
    terms: Sequence[str]
    floor: float
    n_terms: int = 3
    n_screened: int = 100

    def write(self, root: Path) -> Path:
        folder = root / self.name
        folder.mkdir(parents=True, exist_ok=True)
        table = self.inputs.set_axis(pd.Index([f"s{i + 1}" for i in self.inputs.index], name="sample"))
        table.insert(0, "y", self.target)
        table.to_csv(folder / "data.csv", float_format="%.12g")
        table.to_csv(folder / "train.dat", sep=" ", float_format="%.12g")
        operators = "".join(f"({name})" for name in OPERATORS)
        (folder / "SISSO.in").write_text(
            f"ptype=1\nntask=1\ndesc_dim={self.n_terms}\nnsample={len(table)}\nnsf={self.inputs.shape[1]}\n"
            f"ops='{operators}'\nfcomplexity=3\nnf_sis={self.n_screened}\nmethod_so='L0'\nnmodel=100\n"
        )
        (folder / "truth.json").write_text(json.dumps({"terms": list(self.terms), "rmse": self.floor}))
        return folder


def timed_workloads(n_rows: int = 400) -> list[Workload]:
    """W1 and W2 have 12 and 30 columns. W3 is W1 searched for four terms."""
    workloads = []
    for name, n_columns, seed, sizes in (("W1", 12, 1, (3, 100)), ("W2", 30, 2, (3, 100)), ("W3", 12, 1, (4, 50))):
        rng = np.random.default_rng(seed)
        workloads.append(_planted(name, rng, _columns(rng, n_rows, n_columns), W_TERMS, [2.0, -1.5, 0.3], *sizes))
    return workloads


def planted_workloads(first_seed: int = 100) -> list[Workload]:
    """Twenty tables of 10 columns and 200 rows, each with three random terms of similar weight."""
    workloads = []
    for i in range(20):
        rng = np.random.default_rng(first_seed + i)
        inputs = _columns(rng, 200, 10)
        terms = [_random_term(rng, list(inputs)) for _ in range(3)]
        spreads = _values(inputs, terms).std(axis=0)
        weights = rng.uniform(0.5, 1.5, 3) * rng.choice([-1, 1], 3) / spreads
        workloads.append(_planted(f"planted{first_seed + i}", rng, inputs, terms, weights))
    return workloads


def paper_sized(n_rows: int = 400) -> Workload:
    """8,736 random positive columns that stand for the paper's T1; the first 65 stand for T0."""
    rng = np.random.default_rng(0)
    terms = ("x01*x100", "x07*x2000", "x30*x5000", "x300*x4000", "x55*x8000")
    return _planted("paper", rng, _columns(rng, n_rows, 8736), terms, [1.0, -0.8, 0.6, 0.5, -0.4], 5, 6)


@dataclass(frozen=True)
class PaperProducts:
    """T2, or restricted T2, over columns that are taken to be T1 already."""

    restricted: bool = False

    def build(self, variables: Sequence[Variable], values: np.ndarray, guarded: bool, memory: int) -> Space:
        nodes, t1 = Nodes(variables, values, [Unit()] * len(variables), guarded, memory), np.arange(len(variables))
        crossing = products(nodes, t1[:65], t1[65:]) if self.restricted else products(nodes, t1, None)
        return Space(nodes, (Listing(pack(0, t1)), crossing))


def _columns(rng: np.random.Generator, n_rows: int, n_columns: int) -> pd.DataFrame:
    return pd.DataFrame(rng.uniform(0.5, 3.0, (n_rows, n_columns)), columns=[f"x{i + 1:02d}" for i in range(n_columns)])


def _random_term(rng: np.random.Generator, names: list[str]) -> str:
    a, b, c, d = rng.choice(names, 4, replace=False)
    left, right = map(str, rng.choice(PARTS, 2))
    joint = "*" if right in ("log({0})", "({0}-{1})") else rng.choice(["*", "/"])  # no pole in the sampled range
    return left.format(a, b) + joint + right.format(c, d)


def _values(inputs: pd.DataFrame, terms: Sequence[str]) -> np.ndarray:
    return np.column_stack([inputs.eval(term) for term in terms])


def _planted(name, rng, inputs, terms, weights, *sizes) -> Workload:
    design = np.column_stack([np.ones(len(inputs)), _values(inputs, terms)])
    target = design @ np.r_[1.0, weights]
    target += rng.normal(0, 0.01 * target.std(), len(target))
    floor = float(np.std(target - design @ np.linalg.lstsq(design, target)[0]))
    return Workload(name, inputs, target, terms, floor, *sizes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    for workload in [*timed_workloads(), *planted_workloads(arguments.first_seed)]:
        workload.write(arguments.folder)
