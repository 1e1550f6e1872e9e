"""A SISSO++ job, read as a whole."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.readers.audit import Audit, ColumnRole
from matlens.readers.columns.log import ReadingLog
from matlens.readers.dataset import Dataset
from matlens.readers.schema import InputColumn, Schema
from matlens.readers.sisso.data import real
from matlens.readers.sisso.plus.headers import Header
from matlens.readers.sisso.plus.settings import PlusInput, read_settings
from matlens.readers.tables.headers import missing_column
from matlens.readers.tables.sheet import cell_text
from matlens.readers.tables.table import Table, read_table
from matlens.wording import listed


@dataclass(frozen=True, eq=False)
class PlusJob:
    """A job's settings and data.

    Attributes:
        dataset: The rows in the file's order.
        samples: Each row's label, from the first column.
    """

    folder: Path
    settings: PlusInput
    dataset: Dataset
    samples: tuple[str, ...]
    target: Header
    features: tuple[Header, ...]


def read_plus_job(path: Path) -> PlusJob:
    """Read a ``sisso.json``, under any name, and the table that it names."""
    settings = read_settings(path)
    table = read_table(_data_file(path.parent, settings), expected=[settings.property_key])
    headers = [Header.of(text) for text in table.headers[1:]]
    target = _column(table, headers, settings, "property_key")
    if target is None:
        raise _absent(table, settings, "property_key")
    notes = [*settings.notes, *table.notes]
    task = _column(table, [header for header in headers if header is not target], settings, "task_key")
    if task is None and "task_key" in settings.given and settings.task_key:
        if settings.task_key.lower() != PlusInput.task_key:  # templates keep the default in jobs of one task
            raise _absent(table, settings, "task_key")
        notes.append(f"{table.name} has no column {settings.task_key!r}, so all rows are of one task.")
    features = tuple(header for header in headers if header not in (target, task))
    _check_features(table, features)
    if ranged := [header.name for header in headers if header.range]:
        notes.append(f"The ranges in the headers of {listed(ranged)} are not used: only the rows' values count.")
    if beyond := [index for index in settings.leave_out_inds if index >= len(table)]:
        raise settings.error("leave_out_inds", f"{table.name} has the samples 0 to {len(table) - 1}, not {beyond[0]}.")
    dataset = _dataset(table, settings, target, task, features, tuple(notes))
    return PlusJob(path.parent, settings, dataset, tuple(table.cells[table.headers[0]]), target, features)


def _data_file(folder: Path, settings: PlusInput) -> Path:
    """SISSO++ is usually started in the job's folder, so that is where a relative path leads first."""
    homes = [folder] if settings.data_file_relative_to_json else [folder, Path()]
    for home in homes:
        if "\0" not in settings.data_file and (path := home / settings.data_file).is_file():
            return path
    raise settings.error("data_file", f"there is no file {folder / settings.data_file}. Correct the path.")


def _column(table: Table, headers: list[Header], settings: PlusInput, key: str) -> Header | None:
    name = getattr(settings, key)
    found = [header for header in headers if name in (header.name, header.text)]
    found = found or [header for header in headers if name.lower() in (header.name.lower(), header.text.lower())]
    if len(found) > 1:
        raise settings.error(key, f"{name!r} fits {listed([h.text for h in found])} in {table.name}. Rename one.")
    return found[0] if found else None


def _absent(table: Table, settings: PlusInput, key: str) -> InputError:
    name = getattr(settings, key)
    if name.lower() in (table.headers[0].lower(), Header.of(table.headers[0]).name.lower()):
        return settings.error(key, f"the first column of {table.name} must label the samples. Add one before {name!r}.")
    return settings.error(key, str(missing_column(name, table.headers[1:], table.name)))


def _check_features(table: Table, features: tuple[Header, ...]) -> None:
    if not features:
        raise InputError(f"{table.name} needs a column of labels, the property, and at least one feature.")
    repeated = [text for text in table.headers if f"{text} #2" in table.cells]
    if repeated := repeated or [name for name, count in Counter(h.name for h in features).items() if count > 1]:
        raise InputError(
            f"{table.name} has two columns named {repeated[0]!r}; what follows in brackets is the unit. Rename one."
        )


def _numbers(log: ReadingLog, header: Header, positive: bool = False) -> Floats:
    values = log.numbers(header.text)
    for position in np.flatnonzero(~(values > (0 if positive else -np.inf))).tolist():
        cause = "it is no number" if np.isnan(values[position]) else "log_regression needs a positive property"
        note = log.table.note(position, header.text, cause)
        raise InputError(f"{log.table.name}, {note}. Correct it, or remove its row or column.")
    return values


def _labels(table: Table, header: Header) -> list[str]:
    cells = table.cells[header.text]
    if "" in cells:
        raise InputError(f"{table.name}, {table.note(cells.index(''), header.text)}: the cell is empty. Fill it in.")
    return list(map(str, cells))


def _classes(table: Table, header: Header) -> list[str]:
    """Classes are numbers for SISSO++, so that 1 and 1.0 are one."""
    return [str(cell if (number := real(cell)) is None else cell_text(number)) for cell in _labels(table, header)]


def _roles(table: Table, target: Header, task: Header | None, features: tuple[Header, ...]) -> tuple[ColumnRole, ...]:
    used = [(target, "target"), (task, "task"), *((header, "input") for header in features)]
    roles = {header.text: ColumnRole(header.text, role, str(header.unit)) for header, role in used if header}
    return tuple(roles.get(text) or ColumnRole(text, "not used") for text in table.headers)


def _dataset(
    table: Table,
    settings: PlusInput,
    target: Header,
    task: Header | None,
    features: tuple[Header, ...],
    notes: tuple[str, ...],
) -> Dataset:
    log, classes = ReadingLog(table), _classes(table, target) if settings.classifies else []
    inputs = {header.text: _numbers(log, header) for header in features}
    logged = settings.calc_type == "log_regression"
    observed = np.array(classes, dtype=object) if classes else _numbers(log, target, positive=logged)
    labels = _labels(table, task) if task else []
    sizes = dict(sorted(Counter(labels).items())) if len(set(labels)) > 1 else {}
    audit = Audit(
        source=table.name,
        n_read=len(table),
        n_used=len(table),
        columns=_roles(table, target, task if sizes else None, features),
        notes=notes,
        judgements=tuple(log.judgements()),
        classes=tuple(sorted(Counter(classes).items())),
        tasks=tuple(sizes.items()),
    )
    schema = Schema(
        inputs=tuple(InputColumn(header.text) for header in features),
        targets=(target.text,),
        task_column=task.text if task and sizes else None,
        tasks=tuple(sizes),
    )
    return Dataset(
        rows=np.array(table.rows),
        materials=None,
        inputs=inputs,
        target=observed,
        target_names=schema.targets,
        task="classification" if classes else "regression",
        tasks=np.array(labels, dtype=object) if sizes else None,
        weights=None,
        folds=None,
        schema=schema,
        audit=audit,
    )
