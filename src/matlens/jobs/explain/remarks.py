"""An explanation in sentences. They say what the model does, and claim no cause."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from matlens.jobs.explain.effects import CLEAR, without_effect
from matlens.jobs.explain.subject import Subject
from matlens.models.registry import model_title
from matlens.wording import figure, listed

if TYPE_CHECKING:
    from matlens.jobs.explain.alloy import Account
    from matlens.jobs.explain.findings import TaskFindings
    from matlens.jobs.explain.paths import Curve
    from matlens.jobs.explain.triangles import Triangle

CAUTION = "All this describes the model, and shows no cause: whatever was not recorded may lie behind a trend."


def remarks(found: "TaskFindings") -> list[str]:
    """What was asked for comes first, and then the effects."""
    subject = found.subject
    return [
        *(on_account(subject, found.account) if found.account else ()),
        *(on_curve(subject, curve) for curve in found.curves),
        *(on_triangle(subject, triangle) for triangle in found.triangles),
        *on_effects(found),
    ]


def signed(value: float, digits: int = 3) -> str:
    """A change with its sign.

    >>> signed(12.34), signed(-0.5, 2), signed(0.0)
    ('+12.3', '-0.50', '0')
    """
    return "0" if value == 0 else f"{'+' * bool(value > 0)}{figure(value, digits)}"


def times(factor: float) -> str:
    """A factor, with as many digits as its distance from 1 needs.

    >>> times(1.00234), times(0.5), times(31.6)
    ('×1.0023', '×0.500', '×31.6')
    """
    gap = abs(factor - 1)
    return "×" + figure(factor, 3 if not 1e-7 < gap < 0.1 else int(factor > 1) + 1 - int(np.floor(np.log10(gap))))


def change(subject: Subject, row: Any, name: str = "effect") -> str:
    """One figure of a table's row: a factor on a log scale, points of a probability, or else in the target's unit."""
    if _is_missing(row[name]):
        return ""
    factor = name.replace("effect", "factor") if name.endswith("effect") else "factor"
    if factor in row:
        return times(row[factor])
    return f"{signed(100 * row[name], 2)} points" if subject.classes else f"{signed(row[name])} {subject.unit}".rstrip()


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))


def bounds(subject: Subject, row: Any) -> str:
    if "factor" in row:
        return f"{times(row['factor lower'])} to {times(row['factor upper'])}"
    return " to ".join(signed(row[end] * (100 if subject.classes else 1), 2) for end in ("lower", "upper"))


def effect_names(ending: str) -> list[str]:
    """The names of the figures of one task's effects."""
    return [f"effects-{kind}{ending}" for kind in ("elements", "columns")]


def amount(subject: Subject, value: float) -> str:
    return f"{value:.0%}" if subject.classes else f"{figure(value)} {subject.unit}".rstrip()


def expense(subject: Subject) -> str:
    subject = replace(subject, across_structures=True) if subject.by_features else subject
    return "the others" if subject.balance is None else subject.axes[subject.balance].name


def on_effects(found: "TaskFindings") -> Iterator[str]:
    subject, title = found.subject, model_title(found.subject.model)
    if subject.task in subject.predictor.unskilled.get(subject.model, ()):
        yield f"In validation {title} predicted {subject.quantity} no better than guessing, so trust none of this."
    if not any(row["verdict"] in CLEAR for row in found.rows):
        yield f"In {title}, no input has an effect on {subject.quantity} that the measurements bear out."
    opening = f"In {title}, the"
    for label in subject.classes[:6] or [""]:
        own = [row for row in found.rows if not label or row["class"] == label]
        what = f"probability of {label}" if label else f"predicted {subject.quantity}"
        parts = [
            f"{verb} with " + _joined([_effect(subject, row) for row in rows])
            for verdict, verb in zip(CLEAR, ("rises", "falls"), strict=True)
            if (rows := [row for row in own if row["verdict"] == verdict][: 2 if label else 3])
        ]
        if parts:
            yield f"{opening} {what} {'; it '.join(parts)}."
            opening = "The"
    yield from filter(None, [" ".join(_on_the_rest(found))])
    if found.interactions is not None and len(found.interactions):
        row = found.interactions.iloc[0]
        more, on = "more " * bool(row["its step"]), f" on {row.get('class')}" * bool(subject.classes)
        yield (
            f"The strongest interaction is of {row['input']} and {row['with']}: with {more}{row['with']}, "
            f"the effect of {row['input']}{on} is more "
            f"{'positive' if row['effect'] > 0 else 'negative'}."
        )


def _on_the_rest(found: "TaskFindings") -> Iterator[str]:
    subject = found.subject
    verdicts: dict[str, set[str]] = {}
    for row in found.rows:
        verdicts.setdefault(row["input"], set()).add(row["verdict"])
    idle = [name for name, own in verdicts.items() if own <= {"none", "none of its own"}]
    inert = without_effect(found.rows, found.fillers)
    if diluting := sorted(name for name in idle if name not in inert):
        yield f"No effect of their own shows for {listed(diluting)}: more of one only dilutes the elements that matter."
    if inert:
        yield f"No effect shows for {listed(inert)}."
    if mixed := [name for name, own in verdicts.items() if own == {"mixed"}]:
        yield f"The effect of {listed(mixed)} is mixed: it has one sign in some rows, and the other in others."
    if vague := [name for name, own in verdicts.items() if "unclear" in own and not own & set(CLEAR)]:
        yield f"The data cannot settle the effect of {listed(vague, 6)}."
    if subject.by_sites:
        yield "An element's effect on a site is a mean, with the other sites held."
    elif subject.by_features:
        if found.effects["input"].isin([axis.name for axis in subject.axes if not axis.column]).any():
            yield "The model takes features of the structures. They move together, and none can be changed alone."
        if (found.effects["kind"] == "element").any():
            yield "The elements' effects are trends across the measured structures, arrangement included."
    elif subject.of_structures:
        yield "The model was fitted on structures; these figures are for random solid solutions."


def on_rival(found: "TaskFindings") -> str:
    """Where the rival's effects part from the clear ones of the model."""
    table, rival = found.effects, found.rival
    clear = table[table["verdict"].isin(CLEAR)]
    if not rival or clear.empty:
        return ""
    ratios = clear[f"{rival} effect"] / clear["effect"]
    kinds = {
        "the opposite sign": ratios < -0.1,
        "under half the effect": ratios.between(-0.1, 0.5),
        "over twice the effect": ratios > 2,
    }
    parts = [
        f"{text} to {listed(list(dict.fromkeys(clear['input'][own])), 6)}" for text, own in kinds.items() if own.any()
    ]
    title, other = model_title(found.subject.model), model_title(rival)
    if not parts:
        return f"On every clear effect, {other} agrees with {title} in sign and within a factor of two."
    return f"Beside {title}, {other} gives {'; '.join(parts)}."


def on_account(subject: Subject, found: "Account") -> Iterator[str]:
    answer, name = found.answer, found.name or "this row"
    where, title = f" ({found.conditions})" * bool(found.conditions), model_title(subject.model)
    if subject.classes:
        chance = answer[f"probability {answer['prediction']}"]
        yield f"For {name}{where}, {title} predicts {answer['prediction']}, with a probability of {chance:.0%}."
    else:
        interval = f"; 90% of measurements should lie from {figure(answer['lower'])} to {figure(answer['upper'])}"
        value = amount(subject, found.end) + interval * bool(np.isfinite(answer["lower"]))
        yield f"For {name}{where}, {title} puts the {subject.quantity} at {value}."
    if answer["warning"]:
        yield f"Warning: {answer['warning']}."
    leaders = found.contributions[found.contributions["contribution"] != 0].head(3).to_dict("records")
    if parts := [f"{part_name(row)} ({change(subject, row, 'contribution')})" for row in leaders]:
        start = f"{amount(subject, found.start)}{f' for {found.label}' * bool(found.label)}"
        yield f"From {start_name(subject, found)} ({start}), the largest contributions come from {_joined(parts)}."
    for row in found.changes.head(1).to_dict("records"):
        goal = (
            f"{'lowers' if found.minimise else 'raises'} {f'the probability of {found.label}' if found.label else 'it'}"
        )
        yield f"Of the small changes, {row['change']} {goal} most ({change(subject, row, 'gain')})."


def start_name(subject: Subject, found: "Account") -> str:
    kind = "compound" if subject.compounds else "alloy" if subject.has_elements else "row"
    return found.against or f"the average {kind}"


def part_name(row: Any) -> str:
    """An input that contributes, with its value."""
    if _is_missing(row["to"]):
        return str(row["input"])
    if row["unit"] in ("at.%", "wt%") and row["to"] == 0:
        return f"no {row['input']}"
    return f"{row['input']} at {row['to']:.4g} {row['unit']}".rstrip()


def on_curve(subject: Subject, curve: "Curve") -> str:
    table = curve.table[curve.table["prediction"].notna()]
    where = ", ".join(filter(None, [curve.title, curve.conditions]))
    lead = f"For {where}, along {curve.header}" if where else f"Along {curve.header}"
    if table.empty:
        return f"{lead}, the model is undefined."
    places = [own if isinstance(own, str) else f"{float(f'{own:.3g}'):g}" for own in table[curve.header]]
    values, bare = table["prediction"].tolist(), 1 - curve.table["has data"].mean()
    gaps = f" No measurement lies near {'any' if bare == 1 else f'{bare:.0%}'} of this path." * bool(bare >= 0.05)
    if subject.classes:
        return f"{lead}, the predicted class is {_stretches(values, places)}.{gaps}"
    low, high = int(np.argmin(values)), int(np.argmax(values))
    if values[low] == values[high]:
        return f"{lead}, the predicted {subject.quantity} stays at {amount(subject, values[0])}.{gaps}"
    first, last = (low, high) if isinstance(table[curve.header].iloc[0], str) else (0, len(values) - 1)
    text = "goes from " + " to ".join(f"{amount(subject, values[end])} at {places[end]}" for end in (first, last))
    for turn, name in ((high, "peak"), (low, "low")):
        if min(abs(values[turn] - values[end]) for end in (first, last)) > 0.1 * (values[high] - values[low]):
            text += f", with a {name} of {figure(values[turn])} at {places[turn]}"
    return f"{lead}, the predicted {subject.quantity} {text}.{gaps}"


def _stretches(labels: list[str], places: list[str]) -> str:
    """The classes along a path, but for flickers of under a twentieth of it."""
    runs = [list(run) for _, run in groupby(range(len(labels)), labels.__getitem__)]
    firsts = [run[0] for run in runs if len(run) >= len(labels) / 20] or [0]
    texts = [f"{label} from {places[next(own)]}" for label, own in groupby(firsts, labels.__getitem__)]
    if len(runs) == 1:
        return f"{labels[0]} throughout"
    return "mostly " * (len(texts) < len(runs)) + listed(texts, 5)


def on_triangle(subject: Subject, found: "Triangle") -> str:
    table = found.table[found.table["prediction"].notna()]
    where = "; ".join(filter(None, [found.held, found.conditions]))
    lead = f"On the {'-'.join(found.corners)} map{f' ({where})' * bool(where)}"
    if table.empty:
        return f"{lead}, the model is undefined."
    share = found.table["has data"].mean()
    near = f"Measurements lie near {share:.0%} of it." if share else "No measurement lies near any of it."
    if subject.classes:
        shares = [f"{name} over {own:.0%}" for name, own in table["prediction"].value_counts(normalize=True).items()]
        return f"{lead}, the predicted class is {listed(shares, 4)}. {near}"
    low, high = (table.loc[i] for i in (table["prediction"].idxmin(), table["prediction"].idxmax()))
    ends = " to ".join(f"{amount(subject, own['prediction'])} at {own['alloy']}" for own in (low, high))
    return f"{lead}, the predicted {subject.quantity} runs from {ends}. {near}"


def _effect(subject: Subject, row: Any) -> str:
    step = (
        row["step"]
        if row["kind"] in ("category", "site")
        else f"per {row['step'].removeprefix('+').replace('×10', 'decade')}"
    )
    return f"{row['input']} ({change(subject, row)} {step})"


def _joined(texts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def warnings(found: "TaskFindings") -> str:
    """The kinds of warning that points of the curves and maps carry, without their figures."""
    tables = [own.table for own in found.curves] + [own.table for own in found.triangles]
    texts = (text for table in tables for warning in table["warning"] for text in warning.split("; ") if text)
    return "; ".join(
        list(dict.fromkeys(re.sub(r" \(.*?\)| -?\d[\d.e+-]*(?: \S+)?(?= is )", "", text) for text in texts))[:8]
    )
