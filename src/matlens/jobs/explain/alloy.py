"""Why one alloy gets its prediction, what was measured near it, and what small change would help."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Floats, Ints
from matlens.errors import InputError
from matlens.jobs.explain.closeness import condition_gaps, material_distances
from matlens.jobs.explain.effects import FEWEST_ROWS, Effects
from matlens.jobs.explain.slopes import Input
from matlens.jobs.explain.subject import N_ELEMENTS, Axis, Subject
from matlens.wording import shortened

_MOST_STARTS, _DRAWS = 160, 500
_LEGS = 16
_NEAREST = 6
_CHANGES = 8


@dataclass(frozen=True, eq=False)
class Account:
    """One prediction, explained.

    Attributes:
        name: The alloy as typed; "" for a row of a plain table.
        answer: Its ``prediction``, with ``lower`` and ``upper`` or the probabilities, and ``warning``.
        label: For classes, the one whose probability is accounted for.
        against: The alloy from which the contributions are measured; "" for the average of the measured ones.
        start: The prediction for that. With the contributions it adds up to ``end``.
        minimise: Whether the changes were sought to lower the prediction.
    """

    name: str
    conditions: str
    answer: dict[str, Any]
    label: str
    against: str
    start: float
    end: float
    contributions: pd.DataFrame
    nearest: pd.DataFrame
    changes: pd.DataFrame
    minimise: bool


def account(
    effects: Effects, name: str, point: Floats, against: tuple[str, Floats] | None, label: str | None, minimise: bool
) -> Account:
    subject = effects.subject
    for own_name, own in [(name, point), *filter(None, [against])]:
        if np.isnan(subject.outputs(own[None])).any():
            problems = subject.rows(own[None]).problems
            cause = "It is undefined there; choose another with --model." if problems is None else problems[0]
            raise InputError(
                f"The model {subject.model!r} has no value for {shortened(own_name) or 'this row'}. {cause}"
            )
    answer = subject.answers(point[None]).iloc[0].to_dict()
    label = label or (answer["prediction"] if subject.classes else "")
    output = subject.classes.index(label) if label else 0
    start, end, table = _contributions(effects, point, against[1][None] if against else _average(effects), output)
    changes = _changes(effects, point, output, -1 if minimise else 1)
    conditions, start_name = subject.conditions_of(point), against[0] if against else ""
    return Account(
        name, conditions, answer, label, start_name, start, end, table, nearest_rows(subject, point), changes, minimise
    )


def _average(effects: Effects) -> Floats:
    """The measured rows that stand for the average alloy. Of many, the draw whose means are nearest to theirs."""
    points = effects.subject.points
    if len(points) <= _MOST_STARTS:
        return points
    facts = np.hstack([points[:, effects.places], effects.subject.outcomes])
    facts, rng = (facts - facts.mean(axis=0)) / np.maximum(facts.std(axis=0), 1e-300), np.random.default_rng(0)
    draws = (rng.choice(len(points), _MOST_STARTS, replace=False) for _ in range(_DRAWS))
    return points[min(draws, key=lambda rows: float(np.sum(facts[rows].mean(axis=0) ** 2)))]


def _contributions(effects: Effects, point: Floats, starts: Floats, output: int) -> tuple[float, float, pd.DataFrame]:
    """The mean over the starts of what each input adds on the straight way to the point.

    A category cannot change by degrees, so it changes first on half of the ways and last on the others.
    """
    subject, n_legs = effects.subject, max(1, _LEGS // len(starts))
    starts = starts[np.isfinite(subject.outputs(starts)[:, output])]
    starts = np.repeat(starts, 2, axis=0) if len(starts) == 1 else starts
    early, here, parts = np.arange(len(starts)) % 2 == 0, starts.copy(), np.zeros(starts.shape)

    def switch(rows: Any) -> None:
        for places in ([a.place for a in axes] for axes in subject.columns.values() if axes[0].category):
            before = subject.outputs(here[rows])[:, output]
            here[np.ix_(rows, places)] = point[places]
            parts[rows, places[point[places].argmax()]] += subject.outputs(here[rows])[:, output] - before

    switch(early)
    smooth = np.array([axis.kind != "category" for axis in subject.axes])
    parts += _along_the_way(effects, here, np.where(smooth, point, here), n_legs, output)
    here[:, smooth] = point[smooth]
    switch(~early)
    whole = np.isfinite(parts).all(axis=1)
    if not whole.any():
        raise InputError(
            f"The model {subject.model!r} is undefined on the way to this alloy. Choose another with --model."
        )
    ends = np.array([subject.outputs(starts[whole])[:, output].mean(), subject.outputs(point[None])[0, output]])
    return _tabled(subject, point, starts[whole].mean(axis=0), parts[whole].mean(axis=0), ends)


def _along_the_way(effects: Effects, starts: Floats, ends: Floats, n_legs: int, output: int) -> Floats:
    """Integrated gradients by finite steps. What a leg's single steps leave over is shared in proportion to them."""
    subject, width = effects.subject, starts.shape[1]
    nodes = starts + np.linspace(0, 1, n_legs + 1)[:, None, None] * (ends - starts)
    totals = np.diff(subject.outputs(nodes.reshape(-1, width))[:, output].reshape(n_legs + 1, -1), axis=0).ravel()
    middles, steps = ((nodes[1:] + nodes[:-1]) / 2).reshape(-1, width), np.diff(nodes, axis=0).reshape(-1, width)
    steps[np.abs(steps) < 1e-12 * np.abs(middles)] = 0
    if subject.has_elements:
        payers = _payers(effects.neutral, np.tile(starts, (n_legs, 1)), middles, steps)
        steps[:, :N_ELEMENTS] = _beyond_dilution(steps[:, :N_ELEMENTS], payers, middles[:, :N_ELEMENTS])
    legs, places = np.nonzero(steps)
    if not subject.has_elements:  # the rest of a wide table has no weight
        kept = np.isin(places, effects.places)
        legs, places = legs[kept], places[kept]
    moves = np.zeros((len(legs), width))
    moves[np.arange(len(legs)), places] = 1
    if subject.has_elements:
        moves[:, :N_ELEMENTS] -= payers[legs] * (places < N_ELEMENTS)[:, None]
    moves *= steps[legs, places][:, None] / 2
    parts, changed = np.zeros(steps.shape), np.zeros(steps.shape)
    parts[legs, places] = (subject.outputs(middles[legs] + moves) - subject.outputs(middles[legs] - moves))[:, output]
    changed[legs, places] = moves.any(axis=1)
    sizes = np.where(np.abs(parts).sum(axis=1, keepdims=True) > 0, np.abs(parts), changed)
    parts += (totals - parts.sum(axis=1))[:, None] * sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray(parts.reshape(n_legs, -1, width).sum(axis=0))


def _payers(neutral: Ints, starts: Floats, middles: Floats, steps: Floats) -> Floats:
    """The mixture that each element's step replaces: the neutral elements if there is enough of them, or the start."""
    held = middles[:, :N_ELEMENTS] * np.isin(np.arange(N_ELEMENTS), neutral)
    enough = held.sum(axis=1) > np.abs(steps[:, :N_ELEMENTS]).max(axis=1) / 2
    payers = np.where(enough[:, None], held, starts[:, :N_ELEMENTS])
    return np.asarray(payers / payers.sum(axis=1, keepdims=True))


def _beyond_dilution(steps: Floats, payers: Floats, middles: Floats) -> Floats:
    """The steps less what most of the payers share, so that an element that is merely diluted contributes nothing.

    This changes no sum, since replacing the payers by themselves is no change. It is not done where a single step
    would then need more of an element than there is.
    """
    rates = np.where(payers > 0, steps / np.maximum(payers, 1e-300), np.inf)
    order, rows = np.argsort(rates, axis=1), np.arange(len(steps))
    middle = (np.cumsum(np.take_along_axis(payers, order, axis=1), axis=1) > 0.5 - 1e-9).argmax(axis=1)
    net = steps - rates[rows, order[rows, middle]][:, None] * payers
    net[np.abs(net) < 1e-9] = 0
    needs = np.maximum(np.abs(net) * (1 - payers), np.abs(net).max(axis=1, keepdims=True) * payers) / 2
    return np.where((needs <= middles + 1e-10).all(axis=1, keepdims=True), net, steps)


def _tabled(
    subject: Subject, point: Floats, start: Floats, parts: Floats, ends: Floats
) -> tuple[float, float, pd.DataFrame]:
    """On a log scale the factors multiply, and the change in the target's unit is shared as their logarithms are."""
    first, last = subject.scale.inverse(ends).tolist()
    is_log = subject.scale.kind == "log"
    rate = 1.0 if not is_log else (last - first) / (ends[1] - ends[0]) if abs(ends[1] - ends[0]) > 1e-9 else last
    rows = [
        {"input": axis.name, "unit": axis.unit}
        | {"from": np.nan if axis.category else axis.shown(start[axis.place])}
        | {"to": np.nan if axis.category else axis.shown(point[axis.place])}
        | {"contribution": rate * parts[axis.place]}
        | ({"factor": np.exp(parts[axis.place])} if is_log else {})
        for axis in subject.axes
        if parts[axis.place] or (axis.kind == "element" and point[axis.place] > 0)
    ]
    table = pd.DataFrame(rows, columns=["input", "unit", "from", "to", "contribution", *["factor"] * is_log])
    return first, last, table.sort_values("contribution", key=abs, ascending=False, kind="stable", ignore_index=True)


def nearest_rows(subject: Subject, point: Floats) -> pd.DataFrame:
    """The nearest materials, each by its measurement under the closest conditions; the very same one by up to three."""
    distances = material_distances(subject, point[None], subject.points)[0]
    order = np.lexsort([condition_gaps(subject, point[None], subject.points)[0], distances.round(2)])
    repeat = pd.Series(order).groupby(subject.materials[order]).cumcount().to_numpy()
    chosen = order[repeat < np.where(distances[order] < 0.01, 3, 1)][:_NEAREST]
    unit = "at.%" if subject.has_elements else "SD"
    return subject.measured(chosen).assign(**{f"distance ({unit})": distances[chosen].round(3)})


def _changes(effects: Effects, point: Floats, output: int, sign: int) -> pd.DataFrame:
    """The best small substitution for each element that could be added; in a plain table, a step of each column."""
    subject = effects.subject
    inputs = [own for own in effects.slopes.inputs if own.axis.name not in effects.inert]
    trials = [trial for own in inputs for trial in _trials(subject, own, point)]
    points = np.array([point, *(moved for _, _, moved in trials)])
    answers = subject.scale.inverse(subject.outputs(points)[:, output])
    table = pd.DataFrame([trial[:2] for trial in trials], columns=["added", "change"])
    table["gain"] = answers[1:] - answers[0]
    if subject.scale.kind == "log" and answers[0] > 0:
        table["factor"] = answers[1:] / answers[0]
    best = table[sign * table["gain"] > 1e-9 * abs(answers[0])].sort_values("gain", ascending=sign < 0, kind="stable")
    best = best.drop_duplicates("added").head(_CHANGES).drop(columns="added")
    if subject.has_elements:
        best.insert(1, "alloy", [subject.name_of(points[i + 1]) for i in best.index])
    found = subject.answers(points[[0, *(best.index + 1)]])[1:]
    return pd.concat([best.reset_index(drop=True), found.reset_index(drop=True)], axis=1)


def _trials(subject: Subject, own: Input, point: Floats) -> list[tuple[str, str, Floats]]:
    """Small changes that keep an input within its measured range: what is added, the change in words, and the point.

    A new element must have been measured beside each of the alloy's own. Of any other the model can only guess.
    """
    axis, trials = own.axis, []
    if axis.category or (axis.kind == "element") != subject.has_elements:
        return []
    holders = subject.points[subject.holds(axis, subject.points)]
    partners = [a.place for a in subject.axes if a.kind == "element" and point[a.place] > 0]
    strangers = subject.points[:, partners].any(axis=0) & ~holders[:, partners].any(axis=0)
    if len(holders) < FEWEST_ROWS or (strangers.any() and not point[axis.place]):
        return []
    size = own.step * max(n for n in (0.2, 0.5, 1, 2, 5) if n == 0.2 or n * own.step <= own.span / 4)
    held: list[Axis | None] = [a for a in subject.axes if a.kind == "element" and a is not axis and point[a.place] > 0]
    for other in [subject.axes[subject.balance]] if subject.balance is not None else held or [None]:
        for amount in (size, -size) if other is None or subject.balance is not None else (size,):
            moved = point.copy()
            moved[axis.place] += amount
            if other:
                moved[other.place] -= amount
                added, taken = (axis, other) if amount > 0 else (other, axis)
                text = f"{size:g} {axis.unit} {added.name} in place of {taken.name}"
            else:
                text = f"{axis.name} to {axis.shown(moved[axis.place]):.4g} {axis.unit}".rstrip()
            if own.levels[0] <= moved[axis.place] <= own.levels[-1] and not (other and moved[other.place] < 0):
                trials.append((axis.name, text, moved))
    return trials
