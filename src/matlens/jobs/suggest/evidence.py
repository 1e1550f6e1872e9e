"""Gathering the results that bear on a goal, and what should be said of them."""

from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Ints
from matlens.design.embedding import Embedding
from matlens.design.goals import Goal
from matlens.design.judges import Evidence, as_rows
from matlens.design.pool import material_headers
from matlens.errors import InputError
from matlens.evaluation.intervals import FEWEST_ERRORS
from matlens.evaluation.suspects import find_suspects
from matlens.expressions.variables import variable_of
from matlens.features.columns import Column, common_unit
from matlens.folds import equal_rows
from matlens.jobs.fit.usable import suspicion
from matlens.jobs.suggest.campaign import Campaign, Sheet
from matlens.jobs.suggest.inputs import Inputs
from matlens.jobs.suggest.unnamed import LIKE_A_CONDITION, settings_among
from matlens.readers.schema import InputColumn
from matlens.readers.tables.values import label_key
from matlens.targets import Values
from matlens.units import Unit, split_header
from matlens.wording import counted, listed

_SHOULD_HAVE_SHOWN = 30


def encodings(inputs: Inputs, headers: list[str]) -> tuple[Column, ...]:
    units, columns = [Unit.of({"K": 1})], [inputs.columns[header] for header in headers]
    return tuple(
        Column(header, Unit(), categories=own.categories)
        if own.categories
        else Column(header, *common_unit(split_header(own.header)[1], units))
        for header, own in zip(headers, columns, strict=True)
    )


def gather(goal: Goal, own: dict[str, Any], campaign: Campaign, inputs: Inputs, notes: list[str]) -> Evidence:
    """The rows that have the goal's quantity and its inputs. A shared input that most of them lack is done without."""
    trials = campaign.trials
    values = goal.term.values(trials.__getitem__)
    has_value = ~pd.isna(values) if goal.term.unit is None else np.isfinite(values)
    usable, headers = has_value.copy(), []
    for header in dict.fromkeys([*inputs.free, *inputs.fixed, *own]):
        is_blank = pd.isna(trials[header]) & has_value
        if 2 * is_blank.sum() > has_value.sum() and header not in own:
            notes.append(f"{goal.term.label!r} is modelled without {header!r}, which most of its rows lack.")
        else:
            headers.append(header)
            usable &= ~is_blank
    if n_lost := int(has_value.sum() - usable.sum()):
        notes.append(f"Left out {counted(n_lost, 'result')} of {goal.term.label!r} for a blank in {listed(headers)}.")
    goal, is_class = _settled(goal, values[usable])
    places, columns = np.flatnonzero(usable), encodings(inputs, headers)
    observed = 1.0 * goal.test.passes(values[usable]) if is_class and goal.test else values[usable]
    measured = trials.take(places)
    rows = as_rows(measured, columns).measured(Values({"": variable_of(goal.term.label)}), observed)
    if len(np.unique(rows.compositions)) < FEWEST_ERRORS:  # of a few alloys, it is the conditions that are new
        rows = replace(rows, compositions=equal_rows(np.column_stack([rows.compositions, rows.values])))
    sides = np.zeros(len(places), int) if is_class else _sides(goal, campaign)[places]
    rows = replace(rows, censored=sides if sides.any() else None, numbers=campaign.numbers[places])
    conditions = {header: value for header, value in (inputs.fixed | own).items() if header in headers}
    return Evidence(goal, conditions, columns, places, measured, rows, is_class)


def with_background(evidence: Evidence, sheet: Sheet, named: Collection[str], results: Collection[str]) -> Evidence:
    """If the model did not see that some alloys were sintered, it would credit their strength to their elements."""
    if not evidence.is_enough or evidence.rows.numbers is None:
        return evidence
    headers = _unused(evidence, sheet, results)
    inputs, values, usual = dict[str, InputColumn](), dict[str, Any](), dict[str, Any]()
    for header, column, own, commonest in settings_among(sheet, evidence.rows.numbers, headers, named):
        inputs[header], values[header], usual[header] = column, own, commonest
    background = tuple(zip(encodings(Inputs(inputs), list(inputs)), usual.values(), strict=True))
    return replace(evidence, trials=evidence.trials.under(values), background=background)


def without_slips(evidence: Evidence, keep: bool, notes: list[str]) -> Evidence:
    """A value far from the rest may be the campaign's discovery, so it goes only if a slip explains it.

    At its full size it would flatten all that the other results say. As the most extreme of them, it still draws picks.
    """
    kept, observed = np.ones(len(evidence.rows), bool), evidence.rows.observed
    if evidence.is_class or not evidence.is_enough:
        return evidence
    points = Embedding.of(evidence.trials, evidence.columns)[1]
    for suspect in find_suspects(replace(evidence.rows, values=points, fractions=None)):
        if keep:
            fate = "It is used: check it"
        elif suspect.slip:
            kept[suspect.position], fate = False, "It is left out; --keep-suspects uses it"
        else:
            others = np.delete(observed, suspect.position)
            evidence = replace(evidence, ends=(others.min(), others.max()))
            nearest = np.clip(suspect.value, *evidence.ends)
            fate = f"Until a repeat bears it out, it counts as {nearest:g}; --keep-suspects uses it as it is"
        row = evidence.rows.numbers[suspect.position]
        notes.append(f"Row {row} has {evidence.goal.term.label} {suspicion(suspect)}. {fate}.")
    return evidence if kept.all() else evidence.take(kept)


def unheeded(evidence: Evidence, sheet: Sheet, named: Collection[str], results: Collection[str]) -> list[str]:
    """The columns that look like conditions and vary among a goal's results, but that its model does not see."""
    places, cells = np.searchsorted(sheet.table.rows, evidence.rows.numbers).tolist(), sheet.table.cells
    likely = [h for h in _unused(evidence, sheet, results) if h in named or LIKE_A_CONDITION.search(h)]
    return [h for h in likely if len({cells[h][place] for place in places} - {""}) > 1]


def _unused(evidence: Evidence, sheet: Sheet, results: Collection[str]) -> list[str]:
    used = {column.header for column in evidence.columns + evidence.heeded} | {*results, *evidence.goal.term.names}
    return [header for header in sheet.table.cells if header not in used | {*material_headers(sheet.schema)}]


def _settled(goal: Goal, values: Any) -> tuple[Goal, bool]:
    """Whether the goal is a class. An equality on other numbers becomes an aim to come near to."""
    if goal.test is None or (sign := goal.test.bounds[0][0]) not in ("=", "!="):
        return goal, False
    wanted, seen = goal.test.bounds[0][1], list(dict.fromkeys(values))
    if goal.term.unit is not None:
        is_flag = sign == "!=" or ({*seen, wanted} <= {-1, 0, 1}) or (len(seen) == 2 < len(values) and wanted in seen)
        return (goal, True) if is_flag else (replace(goal, aim=wanted), False)
    keys = list(map(label_key, seen))
    is_misspelt = len(values) >= _SHOULD_HAVE_SHOWN or get_close_matches(label_key(wanted), keys, cutoff=0.8)
    if label_key(wanted) not in keys and is_misspelt:
        raise InputError(
            f"No row has {goal.term.label} {wanted!r}, so it cannot be learned. There are: {listed(seen)}."
        )
    return goal, True


def _sides(goal: Goal, campaign: Campaign) -> Ints:
    """A quantity that is made from a bound is a bound, on the side to which the bound's excess would move it."""
    trials = campaign.trials

    def beyond(name: str) -> Any:
        return trials[name] + campaign.sides.get(name, 0) * 1e-6 * (np.abs(trials[name]) + 1e-30)

    moves = np.nan_to_num(goal.term.values(beyond) - goal.term.values(trials.__getitem__))
    return np.asarray(np.sign(moves), int)
