"""How a model's answer changes in a small step from each measured row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.folds import equal_rows
from matlens.jobs.explain.subject import N_ELEMENTS, Axis, Subject

_MOST_ROWS = 600
_ROWS_OF_A_RARE_INPUT = 25
_MOST_NUMBERS = 40
_MOST_TRIED_SINGLY = 200
_ROWS_TO_SIFT = 12
_STEPS_IN_A_SPAN = 8


@dataclass(frozen=True, eq=False)
class Input:
    """An axis along which the data vary.

    Attributes:
        donors: The places that give up what it gains: the other elements in proportion, the balance, or the
            commonest category. A number has none.
        levels: The values that were measured.
        span: Their range, but for the highest twentieth.
    """

    axis: Axis
    donors: Ints
    levels: Floats
    span: float

    @property
    def place(self) -> int:
        return self.axis.place

    @property
    def step(self) -> float:
        """The round amount for which its effect is stated."""
        if self.axis.kind == "category" or self.axis.logarithmic or self.levels.tolist() == [0, 1]:
            return 1.0
        step = float(10 ** np.floor(np.log10(self.span / 2)))
        return min(step, 1.0) if self.axis.kind == "element" else step

    @property
    def step_text(self) -> str:
        if self.axis.kind == "category":
            return ""
        return "×10" if self.axis.logarithmic else f"+{self.step:g} {self.axis.unit}".rstrip()

    def window(self, points: Floats) -> tuple[Floats, Floats]:
        """The measured values a little below and above each point's own."""
        own, reach = points[:, self.place], self.span / _STEPS_IN_A_SPAN
        below = np.maximum(np.searchsorted(self.levels, own - reach, side="right") - 1, 0)
        above = np.minimum(np.searchsorted(self.levels, own + reach), len(self.levels) - 1)
        return np.minimum(self.levels[below], own), np.maximum(self.levels[above], own)

    def direction(self, points: Floats, donors: Ints | None = None) -> Floats:
        """How each point moves as this gains one unit. It is NaN where no donor is present."""
        donors = self.donors if donors is None else donors
        moves, held = np.zeros(points.shape), points[:, donors]
        total = held.sum(axis=1, keepdims=True)
        moves[:, donors] = -1 if len(donors) == 1 else -held / np.where(total > 1e-9, total, np.nan)
        moves[:, self.place] = 1
        return moves

    def room(self, points: Floats) -> Floats:
        """The most that each point can have of it."""
        given = points[:, self.donors].sum(axis=1) if len(self.donors) else np.inf
        return np.asarray(points[:, self.place] + given)


def inputs_of(subject: Subject) -> list[Input]:
    """Every axis that varies, but for the balance and each column's commonest category."""
    found = []
    for axis in (axis for axis in subject.axes if axis.column or not subject.by_sites):
        values, donors = subject.points[:, axis.place], donors_of(subject, axis)
        levels = np.unique(values.round(6) if axis.kind == "element" else values)
        if len(levels) > 1 and axis.place not in donors:
            held = values[subject.holds(axis, subject.points)]
            span = np.quantile(held, 0.95, method="higher") - levels[0]
            found.append(Input(axis, donors, levels, float(span if span > 1e-6 * np.ptp(levels) else np.ptp(levels))))
    return found


def donors_of(subject: Subject, axis: Axis) -> Ints:
    if axis.kind == "element":
        return np.delete(np.arange(N_ELEMENTS), axis.place) if subject.balance is None else np.array([subject.balance])
    siblings = subject.columns[axis.column.header] if axis.column and axis.category else []
    return np.array([own.place for own in siblings if subject.typical[own.place]], int)


@dataclass(frozen=True, eq=False)
class Slopes:
    """A model's slopes at a fair sample of the distinct measured rows.

    Attributes:
        origins: Which measured row each point is.
        observed: The mean of each point's measurements, on the scale; shape (points, outputs).
        centres: The model's answers there.
        values: Shape (inputs, points, outputs), per unit of each axis. NaN where the point lacks the element or
            category, has nothing to give for it, or has no prediction.
    """

    subject: Subject
    inputs: list[Input]
    origins: Ints
    observed: Floats
    centres: Floats
    values: Floats

    @classmethod
    def of(cls, subject: Subject) -> "Slopes":
        inputs, labels = inputs_of(subject), equal_rows(np.nan_to_num(subject.points))
        origins = _sample(subject, inputs, np.unique(labels, return_index=True)[1])
        inputs, observed = _sifted(subject, inputs, origins), means_by(labels, subject.outcomes)[labels[origins]]
        centres = tamed(subject, subject.points[origins], origins)
        return cls(subject, inputs, origins, observed, centres, _slopes(subject, inputs, origins))

    @cached_property
    def points(self) -> Floats:
        return self.subject.points[self.origins]

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the target; of classes, the largest."""
        return float(self.subject.outcomes.std(axis=0).max()) or 1.0

    @cached_property
    def weights(self) -> Floats:
        """How much each input moves the answer over the data, whatever the sign."""
        return _weights(self.inputs, self.values)


def means_by(labels: Ints, values: Floats) -> Floats:
    """The mean of the rows of each label."""
    return np.column_stack([np.bincount(labels, column) for column in values.T]) / np.bincount(labels)[:, None]


def tamed(subject: Subject, points: Floats, origins: Ints) -> Floats:
    """The model's answers, kept within reach of the measurements so that no pole decides an average."""
    least, most = subject.outcomes.min(), subject.outcomes.max()
    return np.clip(subject.outputs(points, origins), 2 * least - most, 2 * most - least)


def _weights(inputs: list[Input], values: Floats) -> Floats:
    sizes = np.sqrt(np.mean(np.nan_to_num(values) ** 2, axis=1)).max(axis=1)
    return np.asarray(sizes * [own.span for own in inputs])


def _sample(subject: Subject, inputs: list[Input], distinct: Ints) -> Ints:
    """Rows at random, and with them enough of each rare element and category."""
    shuffled = np.random.default_rng(0).permutation(distinct)
    points = subject.points[shuffled]
    rare = [shuffled[subject.holds(own.axis, points)][:_ROWS_OF_A_RARE_INPUT] for own in inputs]
    return np.unique(np.concatenate([shuffled[:_MOST_ROWS], *rare]))


def _sifted(subject: Subject, inputs: list[Input], origins: Ints) -> list[Input]:
    """Of a wide table's numbers, those that matter most at a few rows. Of a structure's, only those that do."""
    numbers = [own for own in inputs if own.axis.kind == "number"]
    if len(numbers) <= _MOST_NUMBERS and not subject.by_features:
        return inputs
    few = np.random.default_rng(0).permutation(origins)[: max(_ROWS_TO_SIFT, 2400 // max(len(numbers), 1))]
    numbers = _responsive(subject, numbers, few) if len(numbers) > _MOST_TRIED_SINGLY else numbers
    weights = _weights(numbers, _slopes(subject, numbers, few))
    most = min(_MOST_NUMBERS, max(len(origins) // 5, 3))
    kept = {numbers[i].place for i in np.argsort(-weights, kind="stable")[:most] if weights[i] > 0}
    return [own for own in inputs if own.axis.kind != "number" or own.place in kept]


def _responsive(subject: Subject, numbers: list[Input], origins: Ints) -> list[Input]:
    """Groups of numbers take other rows' values; those that move the answer most are halved, again and again.

    To try each number by itself would take time in the square of their count.
    """
    points, places = subject.points[origins], np.array([own.place for own in numbers])
    others, centres = np.roll(points, 1, axis=0), tamed(subject, points, origins)
    groups = np.array_split(np.arange(len(numbers)), _MOST_NUMBERS)
    while max(map(len, groups)) > 2:
        halves = [half for group in groups for half in np.array_split(group, 2) if len(half)]
        moved = np.tile(points, (len(halves), 1, 1))
        for own, half in zip(moved, halves, strict=True):
            own[:, places[half]] = others[:, places[half]]
        answers = tamed(subject, moved.reshape(-1, points.shape[1]), np.tile(origins, len(halves)))
        changes = np.nansum((answers.reshape(len(halves), *centres.shape) - centres) ** 2, axis=(1, 2))
        groups = [halves[i] for i in np.argsort(-changes, kind="stable")[:_MOST_NUMBERS]]
    return [numbers[i] for i in np.sort(np.concatenate(groups))]


def _slopes(subject: Subject, inputs: list[Input], origins: Ints) -> Floats:
    points = subject.points[origins]
    values = np.full((len(inputs), len(points), subject.outcomes.shape[1]), np.nan)
    at_once = max(1, 2**21 // points.size)
    for start in range(0, len(inputs), at_once):
        which, rows, widths, ends = [], [], [], []
        for i, own in enumerate(inputs[start : start + at_once], start):
            low, high = own.window(points)
            high, moves = np.minimum(high, own.room(points)), own.direction(points)
            used = np.flatnonzero(subject.holds(own.axis, points) & (high > low) & ~np.isnan(moves).any(axis=1))
            shifts = np.array([low, high])[:, used] - points[used, own.place]
            ends.append(points[used] + shifts[:, :, None] * moves[used])
            which.append(np.full(len(used), i))
            rows.append(used)
            widths.append((high - low)[used])
        used = np.concatenate(rows)
        both = tamed(subject, np.concatenate(ends, axis=1).reshape(-1, points.shape[1]), np.tile(origins[used], 2))
        values[np.concatenate(which), used] = (both[len(used) :] - both[: len(used)]) / np.concatenate(widths)[:, None]
    return values
