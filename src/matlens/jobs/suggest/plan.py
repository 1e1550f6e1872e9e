"""A campaign that has been read, with its goals understood and its space laid out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Bools
from matlens.design.filters import Filter
from matlens.design.goals import Goal, check_compatible, parse_goal
from matlens.design.judges import Evidence
from matlens.design.names import AMOUNTS, Names
from matlens.design.pool import Pool, column_units
from matlens.design.space import Space
from matlens.errors import InputError
from matlens.features.blocks.settings import as_list
from matlens.features.library import Library
from matlens.features.property_tables import read_properties
from matlens.jobs.suggest.campaign import Campaign, Sheet
from matlens.jobs.suggest.evidence import gather, unheeded, with_background, without_slips
from matlens.jobs.suggest.inputs import Inputs
from matlens.jobs.suggest.settings import SuggestSettings
from matlens.jobs.suggest.unnamed import measured_otherwise
from matlens.readers.new_rows import read_new
from matlens.readers.sources import open_source
from matlens.readers.tables.table import Table
from matlens.readers.tables.values import is_blank
from matlens.wording import listed

_SHIPPED = Library()


@dataclass(frozen=True, eq=False)
class SuggestPlan:
    """All that choosing needs.

    Attributes:
        evidence: For each goal that is measured, objectives first.
        exact: The goals that need no model.
        basis: Whether alloys are designed in ``at`` or ``wt`` percent.
        pool: The table of candidates, if there is one.
        notes: What was decided on the way, in sentences.
    """

    settings: SuggestSettings
    sheet: Sheet
    campaign: Campaign
    inputs: Inputs
    evidence: tuple[Evidence, ...]
    exact: tuple[Goal, ...]
    basis: str
    pool: Table | None
    notes: tuple[str, ...]

    @property
    def filters(self) -> list[Filter]:
        return [goal.test for goal in self.exact if goal.test and not goal.is_objective]

    @property
    def exact_objectives(self) -> list[Goal]:
        return [goal for goal in self.exact if goal.is_objective]

    @property
    def has_result(self) -> Bools:
        """Which of the campaign's trials have one for some goal."""
        trials = self.campaign.trials
        names = {name for own in self.evidence for name in own.goal.term.names if name in trials.columns}
        return np.asarray(np.any([pd.notna(trials[name]) for name in names - self.inputs.columns.keys()], axis=0))

    @cached_property
    def is_pending(self) -> Bools:
        """Which are waiting for theirs."""
        has_result, named = self.has_result, self.campaign.trials.columns
        return ~has_result & ~measured_otherwise(self.sheet, self.campaign.numbers, has_result, named)

    @property
    def is_complete(self) -> Bools:
        """Which have all the inputs in which candidates differ."""
        trials = self.campaign.trials
        return np.asarray(
            np.all([np.ones(len(trials), bool), *(pd.notna(trials[h]) for h in self.inputs.free)], axis=0)
        )

    @property
    def is_allowed(self) -> Bools:
        """Which pass the exact limits, as far as the data can tell."""
        trials = self.campaign.trials
        tests = [test for test in self.filters if all(map(trials.knows, test.names))] if len(trials) else []
        return np.asarray(np.all([self.is_complete, *(test.judge(trials.__getitem__)[0] for test in tests)], axis=0))


def plan_campaign(data: Any, settings: SuggestSettings) -> SuggestPlan:
    settings.check_numbers()
    notes: list[str] = []
    sheet, pool = Sheet.open(data, settings), None
    if settings.candidates is not None:
        pool = open_source(settings.candidates, None, [sheet.schema.material_column or ""], keep_long=True)
    library = Library(read_properties(tables, notes)) if (tables := as_list(settings.tables)) else _SHIPPED
    units = (column_units(pool, sheet.schema) if pool else {}) | column_units(sheet.table, sheet.schema)
    is_plain, basis = sheet.schema.material == "none", settings.amounts or sheet.basis
    names = Names(
        _as_goals_need(units, sheet, settings), None if is_plain else library, basis, "Tm" in str(settings.elements)
    )
    goals = _merged([parse_goal(text, names) for text in settings.wishes])
    results = _results(goals, sheet, settings, pool)
    inputs = Inputs.of(sheet, goals, results, settings.conditions or {}, pool)
    needed = {name: names.unit(name) is not None for g in goals for name in g.term.names if name in sheet.table.cells}
    needed = {name: kind for name, kind in needed.items() if name in names.columns}
    needed |= {header: column.categories is None for header, column in inputs.columns.items()}
    campaign = Campaign.read(sheet, needed, results, library, settings.skip_unreadable)
    evidence, exact = [], []
    for goal, own in zip(goals, inputs.own, strict=True):
        if set(goal.term.names) & set(results):
            if stray := [name for name in goal.term.names if not campaign.trials.knows(name)]:
                raise InputError(f"The goal {goal.text!r} mixes results with {stray[0]!r}, which only candidates have.")
            found = without_slips(gather(goal, own, campaign, inputs, notes), settings.keep_suspects, notes)
            evidence.append(with_background(found, sheet, inputs.columns, results))
        else:
            exact.append(_exact(goal, names))
    evidence.sort(key=lambda own: (not own.goal.is_objective, not own.is_enough))
    notes = list(dict.fromkeys([*campaign.notes, *notes, *_on_unheeded(evidence, sheet, inputs, results)]))
    return SuggestPlan(settings, sheet, campaign, inputs, tuple(evidence), tuple(exact), basis, pool, tuple(notes))


def plan_space(plan: SuggestPlan) -> Space:
    settings, schema, inputs, trials = plan.settings, plan.sheet.schema, plan.inputs, plan.campaign.trials
    settings.check(is_plain=schema.material == "none")
    if settings.elements is not None:
        if schema.material == "none":
            raise InputError(f"{plan.sheet.table.name} has no compositions, so --elements has no use. See --formula.")
        return Space(settings.grid(plan.basis, trials.fractions), inputs.choices, trials.library)
    if schema.material == "none" and not inputs.free:
        raise InputError(
            f"{plan.sheet.table.name} has no formulas and no input that candidates could differ in. Name the formulas "
            'with --formula, or give each input its range, as in --condition "power=100-400:25".'
        )
    if plan.pool is None:
        return Space(None, inputs.choices, trials.library)
    brought = {header: inputs.columns[header] for header in inputs.free if header not in inputs.choices}
    rows = read_new(plan.pool, replace(schema, inputs=tuple(brought.values())), basis=settings.basis)
    if isinstance(settings.candidates, pd.DataFrame):
        rows = replace(rows, typed=settings.candidates.reset_index(drop=True))
    pool = replace(
        Pool.of([rows]), columns={h: rows.records.columns[own.header].to_numpy() for h, own in brought.items()}
    )
    names = [name for goal in plan.exact for name in goal.term.names if name not in AMOUNTS]
    return Space(pool.with_columns(names), inputs.choices, trials.library)


def _as_goals_need(units: dict[str, Any], sheet: Sheet, settings: SuggestSettings) -> dict[str, Any]:
    """A column that is still blank holds classes if a goal compares it with a word."""
    for header, cells in sheet.table.cells.items():
        if header in units and all(map(is_blank, cells)):
            for text in settings.wishes:
                name, _, value = text.partition("@")[0].replace("!", "").partition("=")
                if value.strip("= ")[:1].isalpha() and Names({header: None}).lookup(name):
                    units[header] = None
    return units


def _merged(goals: list[Goal]) -> list[Goal]:
    """Limits on one quantity under the same conditions are one limit, whose probability is taken once."""
    check_compatible(goals)
    merged: dict[object, Goal] = {}
    for goal in goals:
        is_aim = goal.sign or (goal.test and goal.term.unit is not None and goal.test.bounds[0][0] in ("=", "!="))
        key = goal.term.tree.key, goal.text if is_aim else "", *sorted(goal.conditions.items())
        if not is_aim and key in merged and (earlier := merged[key].test) and goal.test:
            text = f"{earlier.text} and {goal.text}"
            goal = replace(goal, text=text, test=Filter(text, goal.term, earlier.bounds + goal.test.bounds))
        merged[key] = goal
    return list(merged.values())


def _results(goals: list[Goal], sheet: Sheet, settings: SuggestSettings, pool: Table | None) -> list[str]:
    """The goals' columns that have to be measured: not the inputs, nor what is known of every candidate."""
    own = column_units(sheet.table, sheet.schema)
    given = {Names(own).lookup(name) for name in settings.conditions or ()}
    headers = list(
        dict.fromkeys(name for goal in goals for name in goal.term.names if name in own and name not in given)
    )
    known = [h for h in headers if pool and h in pool.cells and not any(map(is_blank, pool.cells[h]))]
    if not headers:
        raise InputError(
            f"No goal is on a measured column of {sheet.table.name}, so there is nothing to learn. "
            f"Its columns are: {listed(list(own))}."
        )
    return [header for header in headers if header not in known] or headers


def _exact(goal: Goal, names: Names) -> Goal:
    """A quantity such as the density is seldom equal to a number, so that is an aim to come near to."""
    if goal.conditions:
        raise InputError(f"{goal.text!r} is not measured, so it takes no conditions. Leave out the @ and what follows.")
    is_countable = all(name in AMOUNTS or name in names.columns or name == "n_elements" for name in goal.term.names)
    is_equality = goal.test and goal.test.bounds[0][0] == "="
    return replace(goal, aim=goal.interval[0]) if is_equality and not is_countable else goal


def _on_unheeded(evidence: list[Evidence], sheet: Sheet, inputs: Inputs, results: list[str]) -> Iterator[str]:
    found = (unheeded(own, sheet, inputs.columns, results) for own in evidence)
    names: dict[str, list[str]] = {}
    for own, headers in zip(evidence, found, strict=True):
        names.setdefault(listed(list(map(repr, headers))), []).append(repr(own.goal.term.label))
    for headers_text in filter(None, names):
        yield (
            f"The results of {' and '.join(dict.fromkeys(names[headers_text]))} differ in {headers_text}, which is no "
            "input. If that matters, set it with --condition, or with @ in the goal."
        )
