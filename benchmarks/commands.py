"""Every command and its Python call as a whole process, cold and warm, beside an earlier matlens and a peer.

    python benchmarks/commands.py --released CHECKOUT "predict*" "check ratios*" --way cli --state warm

A cold run has no compiled kernels, templates or list of fonts, as after installing; Python's own bytecode is there, as
pip leaves it. Short runs take turns with the other version's, and the median counts. Each result is kept in --out and
not measured again; delete results.jsonl there after changing the code. --list shows the cases. A second table
sets each case that was measured beside its tenfold case, if that was measured too.
"""

import argparse
import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from command_cases import CASES, MODELS, PUBLIC, TARGETS, TENFOLD, Case
from fortran import Fortran
from measure import MATLENS, Usage, run, show
from public_data import write_table

HERE = Path(__file__).resolve().parent
SECONDS_OF_REPEATS = 60
FIGURES = ("wall", "cpu", "peak", "first_formula")


@dataclass(frozen=True)
class Version:
    """A checkout, and the folder in which it runs and keeps its caches."""

    checkout: Path
    folder: Path

    def environment(self, cache: str) -> dict[str, str]:
        folders = {name: self.folder / cache / name for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "TMPDIR")}
        for folder in folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        own = folders | {"PYTHONPATH": self.checkout / "src", "PYTHONPYCACHEPREFIX": self.folder.parent / "bytecode"}
        return os.environ | {name: str(path) for name, path in own.items()} | {"PYTHONDONTWRITEBYTECODE": ""}

    def time(self, case: Case, way: str, state: str) -> Usage:
        """A run that should be warm, and yet compiles anything, is repeated. So is a cold one that writes bytecode."""
        if case.model and not (self.folder / case.model / "model.matlens").exists():
            fit = [*MATLENS, *shlex.split(MODELS[case.model]), "--out", case.model, "--overwrite"]
            run(fit, cwd=self.folder, env=self.environment("warm"))
        command = [sys.executable, "-c", f"import matlens\n{case.code}"]
        if way == "cli":
            writes = not case.line.startswith(("check", "--help"))
            command = [*MATLENS, *shlex.split(case.line), *["--out", "out"] * writes]
        for _ in range(2):
            for stale in ("out", "cold"):
                _remove(self.folder / stale)
            environment, before = self.environment(state), self._n_cached()
            usage = run(command, cwd=self.folder, env=environment)
            if self._n_cached() == before:
                break
        return usage

    def _n_cached(self) -> int:
        tops = self.folder / "warm", self.folder.parent / "bytecode"
        return sum(len(files) for top in tops for *_, files in os.walk(top))


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


class Results:
    """The figures so far, in a file with a line for each."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.known = {tuple(own["key"]): own for own in map(json.loads, lines)}

    def measure(self, key: tuple[str, ...], timers: dict, repeats: int) -> dict[str, dict]:
        """The figures of each named timer. They take turns, as often as there is time for."""
        runs = {name: [] for name in timers if (*key, name) not in self.known}
        for _ in range(repeats):
            if sum(usage.wall for own in runs.values() for usage in own) < SECONDS_OF_REPEATS:
                for name, own in runs.items():
                    own.append(timers[name]())
        for name, own in runs.items():
            figures = {part: median(getattr(usage, part) or 0 for usage in own) for part in FIGURES}
            self.known[(*key, name)] = {"key": [*key, name], "runs": len(own), **figures}
            with self.path.open("a") as file:
                file.write(json.dumps(self.known[(*key, name)]) + "\n")
        return {name: self.known[(*key, name)] for name in timers}


def time_peer(case: Case, peer: Version, sisso: Path | None) -> Usage:
    script, options = [sys.executable, HERE / "sklearn_peer.py"], {"cwd": peer.folder, "env": peer.environment("warm")}
    if case.line.startswith("sisso"):
        _remove(peer.folder / "fortran")
        return Fortran(sisso, peer.folder).run(peer.folder.parent / "inputs" / case.peer, peer.folder / "fortran")
    if not (peer.folder / "ready").exists():
        run([sys.executable, "-c", "import joblib, pandas, sklearn.ensemble, sklearn.model_selection"], **options)
        (peer.folder / "ready").touch()
    if case.model and not (peer.folder / case.model).exists():
        run([*script, "fit", f"../inputs/{case.model}.csv", TARGETS[case.model], case.model], **options)
    return run([*script, *shlex.split(case.peer)], **options)


def write_inputs(folder: Path, cases: list[Case], data: Path) -> None:
    """In a process of its own, as a child's peak memory is never less than its parent's."""
    folder.mkdir(parents=True, exist_ok=True)
    named = {word.removeprefix("../inputs/") for case in cases for word in case.line.split() if "../inputs/" in word}
    if not all((folder / name).exists() for name in {"example.csv", *named} - {f"{name}.csv" for name in PUBLIC}):
        run([sys.executable, HERE / "command_inputs.py", folder])
        shutil.copyfile(HERE.parent / "examples" / "alloys.csv", folder / "example.csv")
    for name in PUBLIC:
        if any(f"/{name}.csv" in case.line for case in cases):
            shutil.copyfile(write_table(name, data), folder / f"{name}.csv")


def rows(cases: list[Case], options: argparse.Namespace):
    out = options.out.resolve()
    results, peer = Results(out / "results.jsonl"), Version(HERE.parent, out / "peer")
    versions = {"now": Version(HERE.parent, out / "now")}
    if options.released:
        versions["released"] = Version(options.released.resolve(), out / "released")
    for case, way, state in product(cases, options.way or ["cli", "python"], options.state or ["warm", "cold"]):
        if way == "python" and not case.code:
            continue
        own = {name: version for name, version in versions.items() if name == "now" or not case.is_new}
        timers = {name: partial(version.time, case, way, state) for name, version in own.items()}
        if case.peer and (way, state) == ("cli", "warm") and (options.sisso or not case.line.startswith("sisso")):
            timers["peer"] = partial(time_peer, case, peer, options.sisso)
        found = results.measure((case.name, way, state), timers, options.repeats)
        now, first = found["now"], found["now"]["first_formula"]
        cells = [case.name, way, state, f"{first:.1f}" if first else "", _cell(now)]
        for other in map(found.get, ("released", "peer")):
            ratios = other and f"{other['wall'] / now['wall']:.1f} / {other['cpu'] / now['cpu']:.1f}"
            cells += [_cell(other), ratios] if other else ["", ""]
        yield cells


def growth(cases: list[Case], results: Results):
    """What ten times the rows cost."""
    chosen = {case.name for case in cases}
    for (small, large), way, state in product(TENFOLD.items(), ("cli", "python"), ("warm", "cold")):
        before, after = (results.known.get((name, way, state, "now")) for name in (small, large))
        if before and after and chosen & {small, large}:
            ratios = " / ".join(f"{after[part] / before[part]:.1f}" for part in ("wall", "cpu", "peak"))
            yield [small, large, way, state, _cell(before), _cell(after), ratios]


def _cell(figures: dict) -> str:
    return f"{figures['wall']:.3g} / {figures['cpu']:.3g} / {figures['peak'] / 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns. Default: all")
    parser.add_argument("--list", action="store_true", help="show the cases' command lines, and stop")
    parser.add_argument("--way", action="append", choices=["cli", "python"])
    parser.add_argument("--state", action="append", choices=["warm", "cold"])
    parser.add_argument("--repeats", type=int, default=5, help="the most runs of a short case")
    parser.add_argument("--released", type=Path, help="a checkout of an earlier matlens")
    parser.add_argument("--sisso", type=Path, help="a compiled Fortran SISSO 3.5")
    parser.add_argument("--data", type=Path, help="the folder for the public data. Default: data in --out")
    parser.add_argument("--out", type=Path, default=Path("benchmark-results/commands"))
    options = parser.parse_args()
    if unmatched := [pattern for pattern in options.cases if not any(fnmatch(name, pattern) for name in CASES)]:
        parser.error(f"no case is named {unmatched[0]!r}; see --list")
    cases = [case for name, case in CASES.items() if any(fnmatch(name, pattern) for pattern in options.cases)]
    if options.list:
        print(*(f"{case.name:34}matlens {case.line}" for case in cases), sep="\n")
        return
    write_inputs(options.out / "inputs", cases, options.data or options.out / "data")
    headers = ["Case", "Way", "State", "First formula, s", "Now", "Released", "Times faster", "Peer", "Times faster"]
    show("Wall s / CPU s / peak MB", headers, rows(cases, options))
    if pairs := list(growth(cases, Results(options.out / "results.jsonl"))):
        headers = ["Case", "Tenfold case", "Way", "State", "Small", "Tenfold", "Times as much"]
        show("Ten times the rows: wall s / CPU s / peak MB", headers, pairs)


if __name__ == "__main__":
    main()
