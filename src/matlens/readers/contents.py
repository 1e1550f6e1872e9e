"""What the usable rows hold: repeated measurements and their noise floor, and how often each element occurs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Floats, Ints
from matlens.folds import equal_rows, first_rows, numbered
from matlens.materials.composition.grouping import alloy_labels
from matlens.materials.elements import SYMBOLS
from matlens.readers.audit import Audit, Repeats
from matlens.readers.dataset import Dataset
from matlens.readers.leaks.likeness import scatter_within
from matlens.units import split_header
from matlens.wording import counted, listed, row_spans

_MOST_SHOWN = 5


def with_contents(audit: Audit, data: Dataset) -> Audit:
    """The audit with the repeats, elements, classes and tasks of the data."""
    inputs = data.coded_inputs
    if data.materials is not None:
        codes = alloy_labels(data.materials)
        distinct = data.materials.take(first_rows(codes))
        elements = _counts({symbol: n for symbol, n in zip(SYMBOLS, distinct.counts.tolist(), strict=True) if n})
        audit = replace(audit, elements=elements, n_compositions=len(distinct))
        # Structures of one composition differ in their arrangement; only the same file is a repeat.
        codes = numbered(list(map(id, data.materials))) if data.schema.material == "structure" else codes
        inputs = np.column_stack([inputs, codes])
    if data.target is None:
        return audit
    exact = np.ones(len(data), bool) if data.censored is None else data.censored == 0
    same = equal_rows(inputs)
    repeats = (_repeats(name, np.flatnonzero(part & exact), same, data) for name, part in by_task(data))
    return replace(
        audit,
        repeats=tuple(filter(None, repeats)),
        classes=_counts(data.target) if data.task == "classification" else (),
        tasks=() if data.tasks is None else _counts(data.tasks),
    )


def by_task(data: Dataset) -> list[tuple[str, Bools]]:
    """Each task's name, or the one target's, with its measurements."""
    if data.tasks is None:
        return [(name, np.ones(len(data), dtype=bool)) for name in data.target_names]
    return [(name, data.tasks == name) for name in data.schema.tasks]


def _counts(labels: Iterable[str] | NDArray[Any]) -> tuple[tuple[str, int], ...]:
    return tuple(sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])))


def _repeats(target: str, places: Ints, same: Ints, data: Dataset) -> Repeats | None:
    """The disagreement among those of the measurements that have the same inputs, or None if no two have."""
    places = places[np.bincount(same[places])[same[places]] > 1]
    if not (len(places) and (data.inputs or data.materials)):
        return None
    groups, values = numbered(same[places]), np.asarray(data.target)[places]
    sizes = np.bincount(groups)
    if data.task == "classification":
        classes = equal_rows(np.column_stack([groups, numbered(values)]))
        spread = sizes - _largest(np.bincount(classes)[classes], groups)
        noise = float(spread.sum() / len(places))
        finding = f"{noise:.1%} of them differ from their group's commonest class"
    else:
        spread = _largest(values, groups) + _largest(-values, groups)
        noise = float(np.sqrt(scatter_within(groups, values[:, None])[0]))
        amount = f"{float(f'{noise:.3g}'):g} {split_header(target)[1]}".strip()
        finding = f"their standard deviation, {amount}, is the noise floor for these inputs"
        if not spread.any():
            finding = "they agree exactly, so they may be copies"
    widest = np.argsort(-spread, kind="stable")[:_MOST_SHOWN]
    worst = tuple(_described(data.take(places[groups == group])) for group in widest if spread[group] > 0)
    fall = f"{len(places):,} rows fall in {counted(len(sizes), 'group')} with equal inputs"
    return Repeats(target, len(sizes), len(places), noise, f"Repeats of {target}: {fall}; {finding}.", worst)


def _largest(values: NDArray[Any], groups: Ints) -> Floats:
    largest = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(largest, groups, values)
    return largest


def _described(group: Dataset) -> str:
    values = sorted(set(np.asarray(group.target).tolist()))
    span = listed(values) if isinstance(values[0], str) else f"{values[0]:g} to {values[-1]:g}"
    name = group.materials.names[0] if group.materials else ""
    return f"{name} ({row_spans(group.rows.tolist(), 6)}): {span}".strip()
