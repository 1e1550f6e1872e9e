"""Measurements that are wildly out of line with all the others, and the slip that would explain each."""

from dataclasses import dataclass

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.features.rows import Rows
from matlens.models.preparation.scale_choice import choose_scale
from matlens.models.preparation.smoother import Smoother
from matlens.targets.scale import Scale
from matlens.units import Unit

_FEWEST_ROWS = 12
_MOST_SUSPECTS = 8
_MOST_ROWS, _SAMPLE, _EXTREMES = 20_000, 6000, 50
# A suspect is at least this many times as far out as any other row: from the median, or from its prediction.
_GAP = 2.0
# The worst misses of sound data can lie far apart too, if their tail is heavy. For a power-law tail, rank times the
# logarithm of the gap is exponential, with a mean that the next misses give (Hill, Ann. Statist. 3, 1163, 1975).
# These many means are needed with a slip that explains the value, and without one.
_TAIL, _EXPLAINED, _UNEXPLAINED = 15, 4.5, 7.0
# One that no slip explains must also be this many times as large as any other value.
_HUGE = 6
_PLACEHOLDERS = (-1, -99, -999, -9999, 999, 9999, 99999)
_OTHER_UNITS = ("GPa", "MPa", "ksi", "psi", "K", "°C", "°F", "eV", "meV", "s", "min", "h", "Å", "nm", "µm", "mm")


@dataclass(frozen=True)
class Suspect:
    """One such measurement.

    Attributes:
        position: Its place among the rows.
        expected: What the other rows suggest for it.
        slip: What would explain it: "decimal point", "unit", "sign", "placeholder", or "" if nothing does.
        meant: The value without the slip.
        typed_in: For a slip of unit, the unit that it seems to be in.
    """

    position: int
    value: float
    expected: float
    slip: str = ""
    meant: float = np.nan
    typed_in: str = ""


def find_suspects(rows: Rows) -> list[Suspect]:
    """Each task's suspects. Bounds are never among them."""
    found: list[Suspect] = []
    for own in () if rows.target.labels else rows.task_masks.values():
        places = np.flatnonzero(own if rows.censored is None else own & (rows.censored == 0))
        places = places[examined(rows.observed[places])]
        if len(places) >= _FEWEST_ROWS:
            found += _in_task(rows if len(places) == len(rows) else rows.take(places), places)
    return sorted(found, key=lambda suspect: suspect.position)


def examined(observed: Floats) -> Ints:
    """The places of the values to look at: all, or in a very long table the extremes and an even sample.

    Among so many rows, a wrong value that lies within the range of the others cannot move a fit.
    """
    if len(observed) <= _MOST_ROWS:
        return np.arange(len(observed))
    low, high = np.sort(observed)[[_EXTREMES - 1, -_EXTREMES]]
    outer = np.flatnonzero((observed <= low) | (observed >= high))
    order = outer[np.argsort(observed[outer], kind="stable")]
    sample = np.linspace(0, len(observed) - 1, _SAMPLE).astype(int)
    return np.unique(np.concatenate([order[:_EXTREMES], order[-_EXTREMES:], sample]))


def _in_task(rows: Rows, places: Ints) -> list[Suspect]:
    """Set the worst row aside, again and again, since one suspect hides the next."""
    most = int(np.clip(len(rows) // 25, 1, _MOST_SUSPECTS))
    scale = choose_scale(rows.take(np.argsort(rows.observed, kind="stable")[most:-most]))
    scale = scale if scale.kind == "log" and rows.observed.min() + scale.margin > 0 else Scale(unit=scale.unit)
    numbers, smoother = scale.forward(rows.observed), Smoother.of(rows)
    absent, found = np.zeros(len(rows), bool), list[Suspect]()
    predicted = smoother.left_out(np.clip(numbers, *np.sort(numbers)[[most, -1 - most]]))
    for count in range(1, most + 1):
        misses = np.where(absent, -1, np.abs(numbers - predicted))
        if misses.max() < 2 * _GAP * np.quantile(misses, 0.85):
            break
        absent[misses.argmax()] = True
        predicted = smoother.without(numbers, absent)
        misses = np.abs(numbers - predicted)
        slack = 1.5 * float(np.quantile(misses[~absent], 0.95)) + 0.02 * numbers[~absent].std()
        suspects = [
            _explained(rows, row, int(places[row]), scale, predicted, slack) for row in np.flatnonzero(absent).tolist()
        ]
        among_values = _surprise(np.abs(numbers - np.median(numbers[~absent])), absent)
        if all(suspect.slip for suspect in suspects):
            is_wild = max(among_values, _surprise(misses + 1e-3 * numbers[~absent].std(), absent)) > _EXPLAINED
        else:  # it may be a discovery, and several may be another kind of material
            is_huge = count == 1 and abs(suspects[0].value) > _HUGE * np.abs(rows.observed[~absent]).max()
            is_wild = is_huge and min(among_values, _surprise(misses, absent)) > _UNEXPLAINED
        found = suspects if is_wild else found
    return found


def _surprise(sizes: Floats, absent: Bools) -> float:
    """How far the absent rows' sizes stand above all others, against what the others' tail would lead one to expect."""
    tail = np.sort(sizes[~absent])[::-1][: min(_TAIL, len(sizes) // 3) + 1]
    if tail[-1] <= 0 or (gap := sizes[absent].min() / tail[0]) < _GAP:
        return 0.0
    return float(absent.sum() * np.log(gap) / (np.log(tail[:-1] / tail[-1]).mean() + 0.03))


def _explained(rows: Rows, row: int, position: int, scale: Scale, predicted: Floats, slack: float) -> Suspect:
    """The suspect with the slip that brings it nearest to what is expected, if that is within the usual misses."""
    value, expected = float(rows.observed[row]), float(scale.inverse(predicted[[row]])[0])
    if value in _PLACEHOLDERS or (value == 0 and np.count_nonzero(rows.observed == 0) == 1):
        return Suspect(position, value, expected, "placeholder")
    slips = [("decimal point", value * 10.0**power, "") for power in range(-12, 13) if power]
    slips.append(("sign", -value, ""))
    if unit := rows.target.variables[str(rows.task_labels[row])].unit:
        conversions = {name: Unit.parse(name).conversion(unit) for name in _OTHER_UNITS if name != str(unit)}
        slips = [("unit", value * found[0] + found[1], name) for name, found in conversions.items() if found] + slips
    meant = np.array([slip[1] for slip in slips])
    # Any number shrinks to near zero, which would explain whatever is expected to be small.
    is_telling = (np.abs(meant) > abs(expected) / 2) & (np.abs(meant) < 2 * abs(expected)) | (scale.kind == "log")
    misses = np.where(is_telling, np.abs(scale.forward(meant) - predicted[row]), np.inf)
    best = int(np.argmax(misses <= misses.min() * (1 + 1e-9)))
    return (
        Suspect(position, value, expected, *slips[best])
        if misses[best] <= slack
        else Suspect(position, value, expected)
    )
