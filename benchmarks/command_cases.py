"""The cases of commands.py. Paths are relative to a version's own folder, beside which lies that of the inputs."""

import re
from typing import NamedTuple


class Case(NamedTuple):
    """One job, as a command line and as Python.

    Attributes:
        name: The command, and then the input.
        line: What follows ``matlens``, without ``--out``.
        code: The same after ``import matlens``, or "" if there is no such call.
        model: The fit whose folder it reads, from ``MODELS``.
        peer: The arguments of sklearn_peer.py, or a job for Fortran SISSO.
        is_new: Whether release 0.1 lacks the command. Then it lacks the call too.
    """

    name: str
    line: str
    code: str = ""
    model: str = ""
    peer: str = ""
    is_new: bool = False


TARGETS = {
    "example": "hardness (HV)",
    "alloys200": "strength",
    "alloys2000": "strength",
    "phase": "phase",
    "gfa": "amorphous",
    "hardness": "hardness_hv",
}
PUBLIC = ("phase", "gfa", "hardness")
MODELS = {
    "example": "fit ../inputs/example.csv --target hardness",
    "alloys200": "fit ../inputs/alloys200.csv --target strength --n-folds 3",
    "alloys2000": "fit ../inputs/alloys2000.csv --target strength --n-folds 3",
    "cells100": "fit ../inputs/cells100.extxyz --target mixing_energy --model clusters --n-folds 3",
}
_SIX, _TEN = "Al,Co,Cr,Fe,Ni,Ti", "Al,Co,Cr,Cu,Fe,Mn,Mo,Nb,Ni,Ti"


def _measured(command: str, table: str, peer: bool = False) -> Case:
    path, target = f"../inputs/{table}.csv", TARGETS[table]
    conditions = ["process"] * (table == "gfa")
    line = f"{command} {path} --target '{target}'" + "".join(f" --condition {name}" for name in conditions)
    code = f"matlens.{command}(matlens.read({path!r}, {target!r}, {conditions}))" + ".write('out')" * (command == "fit")
    return Case(f"{command} {table}", line, code, peer=f"fit {path} '{target}' out.joblib" * peer)


def _cases():
    yield Case("help", "--help", "matlens.read")
    for table in ("example", "alloys200", "alloys2000", "phase", "gfa"):
        yield _measured("fit", table, peer=True)
    for size in (100, 1000):
        path = f"../inputs/cells{size}.extxyz"
        code = f"matlens.fit(matlens.read({path!r}, 'mixing_energy')).write('out')"
        yield Case(f"fit cells{size}", f"fit {path} --target mixing_energy", code)
    for table in ("hardness", "alloys200", "alloys2000"):
        yield _measured("compare", table)
    for model, size in (("example", 1), ("alloys200", 1), ("alloys200", 10_000), ("alloys200", 100_000)):
        path = f"../inputs/new{size}.csv"
        code = f"matlens.load({model!r}).predict({path!r})"
        yield Case(f"predict {model} new{size}", f"predict {model} {path}", code, model, f"predict {model} {path} out")
    for table in ("ratios10000", "ratios100000", "mixed10000", "mixed100000"):
        path = f"../inputs/{table}.csv"
        yield Case(f"check {table}", f"check {path}", f"matlens.read({path!r}, 'HV')")
        if "ratios" in table:
            yield Case(f"check {table} with a target", f"check {path} --target HV")
            code = f"matlens.BlockFeatures().fit_transform([m.name for m in matlens.read({path!r}).materials])"
            yield Case(f"features {table}", f"features {path}", code)
    for elements in (_SIX, _TEN):
        line, size = f"screen alloys200 --elements {elements} --components 3-4", elements.count(",") + 1
        code = f"matlens.screen('alloys200', {elements!r}, components=(3, 4))"
        yield Case(f"screen elements{size}", line, code, "alloys200")
    for pool in ("new10000", "new100000"):
        path, table = f"../inputs/{pool}.csv", "../inputs/alloys200.csv"
        code = f"matlens.screen('alloys200', candidates={path!r})"
        yield Case(f"screen {pool}", f"screen alloys200 --candidates {path}", code, "alloys200")
        code = f"matlens.suggest({table!r}, 'max:strength', candidates={path!r})"
        yield Case(f"suggest {pool}", f"suggest {table} --goal max:strength --candidates {path}", code, is_new=True)
    for table in ("alloys200", "alloys2000"):
        line = f"explain {table} --alloy AlCoCrNi --vary Al --map Al,Co,Cr"
        code = f"matlens.explain({table!r}, 'AlCoCrNi', vary='Al', map='Al,Co,Cr').write('out')"
        yield Case(f"explain {table}", line, code, table, is_new=True)
        path = f"../inputs/{table}.csv"
        code = f"matlens.suggest({path!r}, 'max:strength', elements={_SIX!r})"
        yield Case(f"suggest {table}", f"suggest {path} --goal max:strength --elements {_SIX}", code, is_new=True)
        yield Case(f"pretrain {table}", f"pretrain {path} --target kind")
    for atoms, size in ((6, 3), (10, 6)):
        line, code = f"cells100 --max-atoms {atoms}", f"ground_states('cells100', {atoms}).write('out')"
        yield Case(f"ground-states atoms{atoms}", f"ground-states {line}", f"matlens.{code}", "cells100", is_new=True)
        line, code = f"cells100 --composition Cu3Au --size {size}", f"anneal('cells100', 'Cu3Au', {size}).write('out')"
        yield Case(f"anneal size{size}", f"anneal {line}", f"matlens.{code}", "cells100", is_new=True)
    for job in ("W1", "W2", "rows4000"):
        code = f"with matlens.Runtime(jobs=1): matlens.sisso('../inputs/{job}').write('out')"
        yield Case(f"sisso {job}", f"sisso ../inputs/{job} --jobs 1", code, peer=job * job.startswith("W"))
    for name in ("alloys", "group_iv"):
        yield Case(f"dataset {name}", f"dataset {name}", f"matlens.datasets.{name}()")


CASES = {case.name: case for case in _cases()}

# For each case that has one, the case with ten times its rows: one more zero ends the name of its input.
_GROWN = {name: re.sub(r"\d+(?=\D*$)", r"\g<0>0", name) for name in CASES}
TENFOLD = {small: large for small, large in _GROWN.items() if large != small and large in CASES}
TENFOLD["sisso W1"] = "sisso rows4000"
