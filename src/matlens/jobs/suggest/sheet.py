"""The sheet for the laboratory. It begins with the data's own columns, so that it pastes back under them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Floats, Ints
from matlens.design.batch import Pick
from matlens.design.judges import Evidence, Judge, as_rows
from matlens.design.names import AMOUNTS, PERCENT
from matlens.design.pool import Pool, material_headers
from matlens.design.space import Space
from matlens.design.trials import Trials
from matlens.evaluation.domain import Domain
from matlens.jobs.suggest.plan import SuggestPlan
from matlens.materials.elements import ATOMIC_NUMBERS
from matlens.readers.columns.bases import basis_column
from matlens.readers.columns.element_headers import parse_header
from matlens.readers.tables.headers import stem

ALL_LIMITS = "probability of meeting all limits"
ENDS = ("", ", lower", ", upper")


def lab_sheet(
    plan: SuggestPlan, space: Space, points: Ints, trials: Trials, picks: Sequence[Pick], judges: Sequence[Judge]
) -> pd.DataFrame:
    own = space.materials.frame(space.split(points)[0]) if isinstance(space.materials, Pool) else pd.DataFrame()
    columns: dict[str, Any] = dict.fromkeys(plan.sheet.headers) | {header: own[header].to_numpy() for header in own}
    is_typed_alike = isinstance(space.materials, Pool) and set(material_headers(plan.sheet.schema)) <= set(own)
    if trials.fractions is not None and not is_typed_alike:
        columns |= _as_the_data_have_it(plan, trials, space.symbols)
    for evidence in reversed(plan.evidence):
        columns |= evidence.conditions
    free = [header for header in plan.inputs.free if header in space.choices or header not in own]
    columns |= plan.inputs.fixed | plan.evidence[0].conditions | {header: trials[header] for header in free}
    added: dict[str, Any] = {"pick": np.arange(1, len(trials) + 1)}
    if trials.fractions is not None:
        added |= _recipes(trials, space.symbols, plan.settings.mass)
    added |= _predictions(judges, trials)
    for goal in plan.exact:
        if goal.term.label not in {*trials.columns, *AMOUNTS}:
            unit = f" ({goal.term.unit})" if goal.term.unit else ""
            added[f"computed {goal.term.text}{unit}"] = _rounded(goal.term.values(trials.__getitem__))
    added["why"] = [_why(pick, plan, judges) for pick in picks]
    added |= _checks(plan, judges, trials)
    kept = {f"{h} (input)" if h in added and h in own else h: values for h, values in columns.items()}
    return pd.DataFrame(kept | added, index=range(len(trials)))


def title(evidence: Evidence, all_evidence: Sequence[Evidence]) -> str:
    """What a goal's columns are called. Conditions are added where they alone tell two apart."""
    goal = evidence.goal
    name = goal.text if evidence.is_class else goal.term.label
    differ = any(o.goal.term.label == goal.term.label and o.conditions != evidence.conditions for o in all_evidence)
    return f"{name} at {conditions_text(evidence.conditions)}" if differ and evidence.conditions else name


def conditions_text(conditions: dict[str, Any]) -> str:
    """Conditions as they stand in a sentence.

    >>> conditions_text({"T (°C)": 25.0, "test": "tension"})
    'T 25 °C, test tension'
    """
    units = {header: header.removeprefix(stem(header)).strip(" ()[]") for header in conditions}
    texts = {
        header: value if isinstance(value, str) else f"{value:g} {units[header]}"
        for header, value in conditions.items()
    }
    return ", ".join(f"{stem(header).strip()} {text}".strip() for header, text in texts.items())


def _as_the_data_have_it(plan: SuggestPlan, trials: Trials, order: Sequence[str]) -> dict[str, Any]:
    """The material in the data's own columns and basis. An element that has no column gets one."""
    schema, basis = plan.sheet.schema, plan.sheet.basis
    stated = {header: PERCENT[basis] for header in [basis_column(plan.sheet.table)] if header}
    if (layout := schema.elements) is None:
        is_free = not (schema.basis or stated)  # a name by weight says so itself
        return {
            str(schema.material_column): trials.names("wt" if is_free and plan.basis == "wt" else basis, order)
        } | stated
    shares = trials.shares(basis)
    whole = {"percent": 100, "fraction": 1, "ratio": 1 / shares.max(axis=1)}[layout.amounts]
    mark = f" ({PERCENT[basis]})" if layout.amounts == "percent" else ""
    new = [
        s
        for s in order
        if s not in {*layout.symbols.values(), layout.balance} and shares[:, ATOMIC_NUMBERS[s] - 1].any()
    ]
    columns: dict[str, Any] = {}
    for header, symbol in (layout.symbols | {symbol + mark: symbol for symbol in new}).items():
        in_ppm = (parsed := parse_header(header)) and "ppm" in parsed.marks
        columns[header] = _rounded(shares[:, ATOMIC_NUMBERS[symbol] - 1] * (1e6 if in_ppm else whole), 6)
    return columns | stated


def _recipes(trials: Trials, order: Sequence[str], mass: float | None) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for basis, percent in PERCENT.items():
        amounts = trials.amounts(basis, order)
        columns[f"recipe ({percent})"] = [", ".join(f"{s} {x:.4g}" for s, x in own.items()) for own in amounts]
    for symbol in order if mass else ():
        if (percents := trials[f"{symbol} (wt%)"]).any():
            columns[f"grams of {symbol}"] = _rounded(percents * (mass or 0) / 100, 5)
    return columns


def _predictions(judges: Sequence[Judge], trials: Trials) -> dict[str, Any]:
    columns, chances = dict[str, Any](), []
    for judge in judges:
        belief, name = judge.belief(trials), title(judge.evidence, [own.evidence for own in judges])
        for end, values in zip(ENDS, belief.prediction.columns().values(), strict=True):
            if not judge.evidence.is_class:
                columns[f"predicted {name}{end}"] = _rounded(values)
        if not judge.goal.is_objective:
            chances.append(judge.chance(belief))
            columns[chance_header(judge, judges)] = chances[-1].round(3)
    return columns | ({ALL_LIMITS: np.prod([np.ones(len(trials)), *chances], axis=0).round(3)} if judges else {})


def chance_header(judge: Judge, judges: Sequence[Judge]) -> str:
    is_twice = sum(own.goal.text == judge.goal.text for own in judges) > 1
    return f"probability of {judge.goal.text}" + f" at {conditions_text(judge.evidence.conditions)}" * is_twice


def _why(pick: Pick, plan: SuggestPlan, judges: Sequence[Judge]) -> str:
    n_objectives = sum(judge.goal.is_objective for judge in judges) + len(plan.exact_objectives)
    feat = ("meet the limits by more than any so far", "beat the best so far", "extend the front")[min(n_objectives, 2)]
    side = f", on the side of {pick.serves.text}" if pick.serves else ", between the objectives" * (n_objectives > 1)
    return {
        "spread": "spreads the trials over the space",
        "expected": f"predicted to {feat}{side}",
        "hoped": f"uncertain enough that it may {feat}{side}",
        "next": f"the most promising that is left, though unlikely to {feat}",
    }[pick.promise]


def _checks(plan: SuggestPlan, judges: Sequence[Judge], trials: Trials) -> dict[str, Any]:
    """The warnings that ``predict`` would give, and the first goal's nearest result."""
    warnings, columns = [dict[str, None]() for _ in range(len(trials))], {}
    for judge in judges:
        evidence = judge.evidence
        domain = Domain.of(evidence.rows, [plan.campaign.names[place] for place in evidence.places.tolist()])
        found = pd.DataFrame(domain.check(as_rows(trials.under(evidence.conditions), evidence.columns)))
        prefix = f"{judge.goal.term.text}: " * (judge is not judges[0])
        for own, text in zip(warnings, found["warning"], strict=True):
            own |= {prefix + part: None for part in text.split("; ") if part and part not in own}
        if judge is judges[0] and not evidence.is_class:
            columns[f"nearest measured {stem(judge.goal.term.label).strip()}"] = list(_nearest(found))
    return ({"warning": ["; ".join(own) for own in warnings]} if judges else {}) | columns


def _nearest(found: pd.DataFrame) -> Iterator[str]:
    for row in found.to_dict("records"):
        conditions = f" at {row['nearest_conditions']}" if row.get("nearest_conditions") else ""
        yield f"{row['nearest_observed']:g} for {row['nearest']}{conditions}"


def _rounded(values: Floats, digits: int = 4) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]
