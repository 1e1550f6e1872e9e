"""A model's main effects beside its rival's: the part of an explanation that the report of a fit has too."""

import math
from typing import Any

from matlens.jobs.explain.effects import Effects, Row, aligned
from matlens.jobs.explain.findings import TaskFindings
from matlens.jobs.explain.slopes import Slopes
from matlens.jobs.explain.structures import slopes_across
from matlens.jobs.explain.subject import Subject
from matlens.materials.elements import SYMBOLS
from matlens.runtime.native_threads import single_threaded


def main_effects(subject: Subject) -> TaskFindings:
    """The effects alone, as the report of a fit shows them."""
    with single_threaded:
        return task_findings(Effects(Slopes.of(subject)))


def task_findings(effects: Effects, **more: Any) -> TaskFindings:
    """The table of the effects, with whatever ``more`` was found."""
    subject, parts = effects.subject, _with_elements(effects)
    rows = _stacked([part.table() for part in parts], effects)
    if rival := subject.rival * bool(rows):
        rivals = Effects(Slopes.of(subject.asking(rival)))
        theirs = _stacked([part.means() for part in _with_elements(rivals)], rivals)
        by_input = {(row["input"], row.get("class") if subject.classes else ""): row for row in reversed(theirs)}
        for row in rows:
            other = by_input.get((row["input"], row.get("class", "")), {})
            for name, unused in {"effect": 0.0, "factor": 1.0}.items():
                if name in row:
                    row[f"{rival} {name}"] = unused if math.isnan(other.get(name, math.nan)) else other[name]
    fillers = tuple(sorted(parts[0].slopes.inputs[i].axis.name for i in parts[0].fillers))
    return TaskFindings(subject, rows, fillers, rival, **more)


def _with_elements(effects: Effects) -> list[Effects]:
    """Where structures are explained by their features, the elements' effects are found apart, and come first."""
    if effects.subject.by_features and effects.subject.domain.fractions is not None and not effects.subject.by_sites:
        return [Effects(slopes_across(effects.subject)), effects]
    return [effects]


def _stacked(tables: list[list[Row]], effects: Effects) -> list[Row]:
    """Of the effects across structures, only those of the elements."""
    if len(tables) > 1:
        tables = [[row for row in tables[0] if row["input"] in SYMBOLS], *tables[1:]]
    if effects.subject.by_sites:
        from matlens.jobs.explain.sites import site_effects

        tables = [site_effects(effects), *tables]
    return aligned([row for table in tables for row in table])
