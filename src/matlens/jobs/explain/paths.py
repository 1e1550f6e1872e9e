"""Curves: the prediction along a series of alloys, a swap of two elements, or one input."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from matlens.arrays import Floats
from matlens.errors import InputError
from matlens.jobs.explain.closeness import nearby
from matlens.jobs.explain.slopes import Input, donors_of
from matlens.jobs.explain.start import Start, amounts_of, axes_named, element_named
from matlens.jobs.explain.subject import N_ELEMENTS, Axis, Subject
from matlens.wording import shortened

_POINTS = 101
_NUMBER = r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"(.+?)\s*=\s*({_NUMBER})\s*(?:\.\.\.?|[-–—:]|to)\s*({_NUMBER})\s*(at\.?\s?%|wt\.?\s?%)?\s*\)?")
_SERIES = re.compile(r"(.+?)(?:\s*[,;(]\s*|\s+)(?:with\s+)?([xyzδ])")
_EXAMPLES = 'Write it like "AlxCoCrFeNi, x=0-2", Mo:W, Al, temperature or temperature=25-1200.'


class Path(NamedTuple):
    """Points in a row. ``values`` gives each one's place under ``header``; ``axis`` is the one varied, if one is."""

    title: str
    header: str
    values: Floats | list[str]
    points: Floats
    axis: Axis | None = None


@dataclass(frozen=True, eq=False)
class Curve:
    """The model along a path.

    Attributes:
        header: What varies, with its unit. It heads the first column of both tables.
        table: At each point the answer, the ``rival``'s prediction, and whether it ``has data``.
        measured: The measurements that lie on or near the path.
        rival: The formula, or beside the formula the ensemble; "" if the file has none.
    """

    title: str
    header: str
    conditions: str
    logarithmic: bool
    table: pd.DataFrame
    measured: pd.DataFrame
    rival: str


def curve(subject: Subject, path: Path) -> Curve:
    axis, near, table = path.axis, nearby(subject, path.points), subject.answers(path.points)
    if rival := subject.rival:
        other = subject.asking(rival).answers(path.points)
        table = table.join(other.filter(regex="^(prediction|probability )").add_prefix(f"{rival} "))
    table["has data"] = near.has_data
    if subject.has_elements:
        table.insert(0, "alloy", [subject.name_of(point) for point in path.points])
    places = np.asarray(path.values)[near.nearest]
    if axis and axis.category:
        table["has data"] = np.isin(range(len(table)), near.nearest)
    elif axis:
        places = axis.shown(subject.points[near.rows, axis.place])
        table["has data"] &= ~table["warning"].str.contains("outside the data")
    header = f"{path.header} (input)" if path.header in {*table, *near.table} else path.header
    table.insert(0, header, path.values)
    near.table.insert(0, header, places)
    conditions = subject.conditions_of(path.points[0], axis.column.header if axis and axis.column else "")
    return Curve(path.title, header, conditions, bool(axis and axis.logarithmic), table, near.table, rival)


def read_path(start: Start, text: str) -> Path:
    """The path that ``--vary`` names."""
    subject, name, ends, basis = start.subject, text.strip(), None, None
    if len(text) > 2000:
        raise InputError(f"--vary {shortened(text)!r} is too long. {_EXAMPLES}")
    if not axes_named(subject, name) and (match := _RANGE.fullmatch(name)):
        name, basis = match[1], match[4]
        low, high = ends = sorted(float(end.replace("−", "-")) for end in (match[2], match[3]))
        if not -np.inf < low < high < np.inf:
            raise InputError(f"The range in --vary {text!r} is empty. {_EXAMPLES}")
    if ends and not axes_named(subject, name) and (series := _SERIES.fullmatch(name)):
        return _series(start, series[1], series[2], np.linspace(ends[0], ends[1], _POINTS), basis or "")
    if basis and basis[:2] != subject.basis[:2]:
        raise InputError(f"The amounts of this model are in {subject.basis}. Give the range of --vary so.")
    if axes := axes_named(subject, name):
        return _categories(start, axes) if axes[0].category else _one_axis(start, axes[0], ends)
    if name.count(":") == 1 and not ends:
        return _swap(start, *(element_named(subject, symbol) for symbol in name.split(":")))
    inputs = f" The model's columns are: {shortened(', '.join(subject.columns), 300)}." * bool(subject.columns)
    raise InputError(f"Cannot read --vary {shortened(text)!r}. {_EXAMPLES}{inputs}")


def _series(start: Start, formula: str, variable: str, values: Floats, basis: str) -> Path:
    points = np.tile(start.point, (len(values), 1))
    for point, value in zip(points, values, strict=True):
        text = f"{formula} ({variable} = {np.format_float_positional(value, 10, trim='-')}{f' {basis}' * bool(basis)})"
        point[:N_ELEMENTS] = amounts_of(start.subject, text)
    if not np.ptp(points, axis=0).max() > 1e-9:
        raise InputError(f"{shortened(formula)!r} does not change with {variable}. {_EXAMPLES}")
    return Path(formula, variable, values.round(10), points)


def _one_axis(start: Start, axis: Axis, ends: list[float] | None) -> Path:
    subject = start.subject
    if subject.compounds and axis.kind == "element":
        raise InputError(
            f"More {axis.name} alone would leave the form {subject.compounds.rule.prototype}. Swap it for another "
            f'element, as in --vary {axis.name}:Ca, or give a series, as in --vary "La1-xSrxMnO3, x=0-0.5".'
        )
    name, point = start.alloy_for([axis])
    measured = subject.points[:, axis.place]
    own = Input(axis, donors_of(subject, axis), measured, 1.0)
    if axis.place in own.donors:  # the balance itself
        own = Input(axis, np.delete(np.arange(N_ELEMENTS), axis.place), measured, 1.0)
    room, moves = float(own.room(point[None])[0]), own.direction(point[None])
    low, high = min(measured.min(), point[axis.place]), min(max(measured.max(), point[axis.place]), room)
    if ends:
        low, high = axis.coordinate(np.array(ends))
    if np.isnan(moves).any():
        raise InputError(
            f"{name} holds nothing but {axis.name}. Name what takes its place, as in --vary {axis.name}:X."
        )
    if axis.kind == "element" and not 0 <= low <= high <= room + 1e-9:
        raise InputError(f"In {name}, {axis.name} can only be from 0 to {room:.4g} {axis.unit}.")
    if low == high:
        raise InputError(f"{axis.name} does not vary in the data. Give a range, as in --vary {axis.name}=0-10.")
    if axis.column and axis.column.offset and low * axis.column.factor + axis.column.offset < 0 <= measured.min():
        raise InputError(f"The range of {axis.name} begins below absolute zero. Correct it.")
    values = np.linspace(low, high, _POINTS)
    points = point + (values - point[axis.place])[:, None] * moves
    return Path(name, axis.header, axis.shown(values), points, axis)


def _categories(start: Start, axes: list[Axis]) -> Path:
    name, point = start.alloy_for(axes)
    points = np.tile(point, (len(axes), 1))
    points[:, [axis.place for axis in axes]] = np.eye(len(axes))
    header = axes[0].name.removesuffix(f": {axes[0].category}")
    return Path(name, header, [axis.category for axis in axes], points, axes[0])


def _swap(start: Start, first: Axis, second: Axis) -> Path:
    name, point = start.alloy_for([first, second])
    total = point[first.place] + point[second.place]
    if first is second or total <= 0:
        raise InputError(
            f"--vary {first.name}:{second.name} needs two elements, and an --alloy that holds one of them."
        )
    values, points = np.linspace(0, total, _POINTS), np.tile(point, (_POINTS, 1))
    points[:, first.place], points[:, second.place] = total - values, values
    return Path(name, f"{second.name} in place of {first.name} ({second.unit})", values, points)
