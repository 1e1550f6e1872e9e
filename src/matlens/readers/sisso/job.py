"""A Fortran SISSO job folder, read as a whole."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.readers.audit import Audit, ColumnRole
from matlens.readers.dataset import Dataset
from matlens.readers.schema import InputColumn, Schema
from matlens.readers.sisso.data import Line, numbers_in, read_exponents, read_rows, read_weights
from matlens.readers.sisso.settings import SissoInput, read_input
from matlens.wording import counted, listed


@dataclass(frozen=True, eq=False)
class SissoJob:
    """A job's settings and data.

    Attributes:
        dataset: The rows in the file's order. Classes are labelled "1", "2", ... and tasks "task 1", "task 2", ...
        exponents: Each feature's unit, shape (features, base units).
    """

    folder: Path
    settings: SissoInput
    dataset: Dataset
    exponents: Floats

    @property
    def task_rows(self) -> dict[str, slice]:
        """The rows of each task, by its label; under "" if there is one task."""
        ends = np.cumsum(self.settings.task_sizes).tolist()
        return dict(zip(self.dataset.schema.tasks or [""], map(slice, [0, *ends], ends), strict=True))


def read_job(folder: str | os.PathLike[str]) -> SissoJob:
    """Read ``SISSO.in`` and ``train.dat``, with ``feature_units`` and ``lasso.weight`` where they apply."""
    folder = Path(folder).expanduser()
    folder = folder.parent if folder.name == "SISSO.in" and folder.is_file() else folder
    if missing := [name for name in ("SISSO.in", "train.dat") if not (folder / name).is_file()]:
        raise InputError(
            f"There is no {' and no '.join(missing)} in {folder}. "
            "Give the folder of a SISSO job, or of a SISSO++ job with its sisso.json."
        )
    settings = read_input(folder / "SISSO.in")
    header, rows = read_rows(folder / "train.dat")
    n_columns = settings.nsf + (settings.ptype == 1)
    _check_shape(settings, header, rows, n_columns)
    values = numbers_in("train.dat", header, rows, n_columns)
    exponents, notes = _exponents(folder, settings)
    if unused := header.cells[1 + n_columns :]:
        notes.append(f"With nsf={settings.nsf}, these columns of train.dat are not used: {listed(unused)}.")
    weights = read_weights(folder / "lasso.weight", len(rows)) if settings.weighted else None
    if weights is None and (folder / "lasso.weight").exists():
        notes.append("lasso.weight is not used: that takes method_so='L1L0' and L1para.weighted=.true.")
    dataset = _dataset(settings, header.cells, values, weights, (*settings.notes, *notes))
    return SissoJob(folder, settings, dataset, exponents)


def _check_shape(settings: SissoInput, header: Line, rows: list[Line], n_columns: int) -> None:
    if len(header.cells) <= n_columns:
        before = "a label and a target" if settings.ptype == 1 else "a label"
        raise InputError(
            f"{settings.entries.get('nsf', 'SISSO.in (no nsf, so 5)')}: train.dat needs {before}, and then "
            f"{counted(settings.nsf, 'feature')}, but its line {header.number} names "
            f"{counted(len(header.cells), 'column')} in all. Make them agree."
        )
    if len(rows) != (expected := sum(settings.task_sizes)):
        extra = len(rows) > expected
        place = (
            f"the first extra one is on line {rows[expected].number}" if extra else f"it ends at line {rows[-1].number}"
        )
        raise settings.entries["nsample"].error(
            f"that is {counted(expected, 'row')}, but train.dat has {len(rows):,}; {place}. Make them agree."
        )


def _exponents(folder: Path, settings: SissoInput) -> tuple[Floats, list[str]]:
    n_units = max(len(settings.funit), 1)
    for path in (folder / "feature_units", folder / "pfdimension"):
        if path.exists():
            exponents = read_exponents(path, settings.nsf)
            note = f"The units are those of {path.name}" + (", in place of funit." if settings.funit else ".")
            if exponents.shape[1] > n_units:
                note += f" All its {exponents.shape[1]} columns count; Fortran SISSO would read only {n_units}."
            return exponents, [note]
    exponents = np.zeros((settings.nsf, n_units))
    for unit, (first, last) in enumerate(settings.funit):
        exponents[first - 1 : last, unit] = 1
    return exponents, []


def _numbered(count: int) -> list[str]:
    """Numbers from 1, padded so that they sort as text."""
    return [str(number).zfill(len(str(count))) for number in range(1, count + 1)]


def _dataset(
    settings: SissoInput, headers: list[str], values: Floats, weights: Floats | None, notes: tuple[str, ...]
) -> Dataset:
    regression, sizes = settings.ptype == 1, settings.task_sizes
    names = headers[1 + regression :][: settings.nsf]
    classes = _numbered(max(map(len, settings.nsample)))
    labels = [classes[code] for groups in settings.nsample for code, n in enumerate(groups) for _ in range(n)]
    targets = (headers[1] if regression else "class",)
    tasks = tuple(f"task {number}" for number in _numbered(settings.ntask)) if settings.ntask > 1 else ()
    roles = ["not used", *["target"] * regression, *["input"] * settings.nsf, *["not used"] * len(headers)]
    audit = Audit(
        source="train.dat",
        n_read=len(values),
        n_used=len(values),
        columns=tuple(map(ColumnRole, headers, roles)),
        notes=notes,
        classes=() if regression else tuple(Counter(labels).items()),
        tasks=tuple(zip(tasks, sizes, strict=False)),
    )
    return Dataset(
        rows=np.arange(1, len(values) + 1),
        materials=None,
        inputs=dict(zip(names, values[:, -settings.nsf :].T, strict=True)),
        target=values[:, 0] if regression else np.array(labels, dtype=object),
        target_names=targets,
        task="regression" if regression else "classification",
        tasks=np.repeat(np.array(tasks, dtype=object), sizes) if tasks else None,
        weights=weights,
        folds=None,
        schema=Schema(inputs=tuple(map(InputColumn, names)), targets=targets, tasks=tasks),
        audit=audit,
    )
