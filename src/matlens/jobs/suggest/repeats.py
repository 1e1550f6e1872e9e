"""Which trials are the same, and what the campaign has found of each under the goals' own conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Bools, Floats, Ints
from matlens.design.goals import Goal
from matlens.design.judges import Evidence
from matlens.design.ranking import pareto_front
from matlens.design.trials import Trials, joined
from matlens.folds import equal_rows
from matlens.jobs.suggest.plan import SuggestPlan
from matlens.materials.composition.grouping import alloy_labels
from matlens.units import Unit

# Temperatures that differ by less than this share are one condition, as 20 and 25 °C are.
_SAME_TEMPERATURE = 0.02


def labels_of(trials: Trials, headers: Sequence[str]) -> Ints:
    """Numbers shared by trials of one alloy that agree in these columns."""
    parts: list[Any] = [np.zeros(len(trials)) if trials.fractions is None else alloy_labels(trials.fractions)]
    for values in (trials[header] for header in headers):
        parts.append(pd.factorize(values if values.dtype == object else values.astype(np.float32))[0])
    return equal_rows(np.column_stack(parts))


def under_its_conditions(evidence: Evidence, trials: Trials) -> Bools:
    """Which trials were made under the conditions that are fixed for a goal."""
    same = np.ones(len(trials), bool)
    for column in (column for column in evidence.columns if column.header in evidence.conditions):
        values, wanted = trials[column.header], evidence.conditions[column.header]
        slack = _SAME_TEMPERATURE if column.unit == Unit.of({"K": 1}) else 1e-6
        if column.categories:
            same &= values == wanted
        else:
            same &= np.isclose(values * column.factor + column.offset, wanted * column.factor + column.offset, slack, 0)
    return same


def twins_of(plan: SuggestPlan, candidates: Trials) -> Ints:
    """A label that equal candidates share; -1 if one is pending, or was tried under the first goal's conditions."""
    known, free = plan.campaign.trials, plan.inputs.free
    made = known.take(plan.is_pending | under_its_conditions(plan.evidence[0], known))
    labels = labels_of(joined([made, candidates], free), free)
    return np.where(np.isin(labels[len(made) :], labels[: len(made)]), -1, labels[len(made) :])


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The distinct trials in order of appearance, with repeats averaged.

    Attributes:
        labels: Which of them each of the campaign's rows is.
        firsts: The first row of each.
        goals: The measured ones, then the exact objectives.
        values: Shape (trials, goals); NaN where there is no result under the goal's conditions.
        meets: Whether no result or exact quantity breaks a limit.
    """

    labels: Ints
    firsts: Ints
    goals: list[Goal]
    values: Floats
    meets: Bools

    @classmethod
    def of(cls, plan: SuggestPlan) -> "Outcomes":
        known = plan.campaign.trials
        labels = labels_of(known, plan.inputs.free)
        firsts = np.unique(labels, return_index=True)[1]
        meets, columns = plan.is_allowed[firsts], []
        for evidence in plan.evidence:
            own = evidence.take(under_its_conditions(evidence, evidence.trials))
            means = pd.Series(own.rows.observed).groupby(labels[own.places]).mean()
            columns.append(values := means.reindex(range(len(firsts))).to_numpy())
            if own.goal.test and not own.goal.is_objective:
                meets = meets & (np.isnan(values) | (values >= 0.5 if own.is_class else own.goal.test.passes(values)))
        exact = [goal for goal in plan.exact_objectives if all(map(known.knows, goal.term.names))]
        columns += [goal.term.values(known.__getitem__)[firsts] for goal in exact]
        return cls(labels, firsts, [*(own.goal for own in plan.evidence), *exact], np.column_stack(columns), meets)

    @property
    def merits(self) -> Floats:
        """Shape (trials, objectives), with higher better."""
        pairs = [(goal, values) for goal, values in zip(self.goals, self.values.T, strict=True) if goal.is_objective]
        merits = [goal.sign * values if goal.aim is None else -np.abs(values - goal.aim) for goal, values in pairs]
        return np.reshape(merits, (len(pairs), len(self.values))).T

    @property
    def front(self) -> Ints:
        """The trials that have all objectives and break no limit, and that no other such trial beats."""
        places = np.flatnonzero(self.meets & np.isfinite(self.merits).all(axis=1))
        return places[pareto_front(self.merits[places])] if self.merits.shape[1] else places[:0]
