"""What is known of each goal, and the model that judges candidates by it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Bools, Floats, Ints
from matlens.design.embedding import Embedding
from matlens.design.goals import Goal
from matlens.design.surrogate import MOST_ROWS, Belief, Surrogate
from matlens.design.trials import Trials, joined
from matlens.features.columns import Column
from matlens.features.rows import Rows
from matlens.models.preparation import prepared

FEWEST_RESULTS = 5

_WIDEST = 1e3
# A further input thins out a few results, and costs many nothing. So a condition that nobody named must earn this
# much chi-square for each degree of freedom, over the number of alloys.
_DILUTION = 250
# Luck with a lone oddity is one find, and luck in a family of candidates is many. So hope grows as this power of
# what a result would teach about the field, for which so many candidates stand.
_INFLUENCE, _MOST_INFLUENCE, _FIELD = 0.3, 1.6, 250


@dataclass(frozen=True, eq=False)
class Evidence:
    """The results that bear on one goal.

    Attributes:
        conditions: Those that are fixed for it, by header.
        columns: Its inputs beside the material.
        places: Where the results are among the campaign's trials.
        trials: What was measured.
        rows: The same as numbers, with the results. For a class, 1 where the goal was met and else 0.
        background: The conditions that nobody named but in which the results differ, each with its commonest value.
        ends: What the model sees of a result is clipped to these.
    """

    goal: Goal
    conditions: dict[str, Any]
    columns: tuple[Column, ...]
    places: Ints
    trials: Trials
    rows: Rows
    is_class: bool
    background: tuple[tuple[Column, Any], ...] = ()
    ends: tuple[float, float] = (-np.inf, np.inf)

    @property
    def is_enough(self) -> bool:
        """Whether there is anything to learn from."""
        return len(np.unique(self.rows.compositions)) >= FEWEST_RESULTS and bool(np.ptp(self.rows.observed) > 0)

    @cached_property
    def heeded(self) -> tuple[Column, ...]:
        """Those of the background that go with the results clearly enough for the model to see them."""
        return tuple(
            column for column, _ in self.background if _tells(as_rows(self.trials, (column,)).values, self.rows)
        )

    @property
    def usual(self) -> dict[str, Any]:
        """Their commonest values, by header."""
        return {column.header: value for column, value in self.background if column in self.heeded}

    @property
    def setting(self) -> dict[str, Any]:
        """All the conditions under which every candidate is judged."""
        return self.conditions | self.usual

    def take(self, chosen: Ints | Bools) -> "Evidence":
        return replace(self, places=self.places[chosen], trials=self.trials.take(chosen), rows=self.rows.take(chosen))


def as_rows(trials: Trials, columns: tuple[Column, ...]) -> Rows:
    frame = trials.frame([column.header for column in columns])
    values = np.hstack([np.empty((len(trials), 0)), *(column.encode(frame[column.header])[0] for column in columns)])
    variables = tuple(variable for column in columns for variable in column.variables())
    return Rows(values, variables, trials.fractions, trials.library)


@dataclass(frozen=True, eq=False)
class Judge:
    """A goal with its model.

    Attributes:
        field: The belief about some typical candidates; and ``likeness``, how much one of them says of the rest.
    """

    evidence: Evidence
    embedding: Embedding
    model: Surrogate
    field: Belief
    likeness: float

    @classmethod
    def of(cls, evidence: Evidence, sample: Trials, seed: int) -> "Judge":
        """``sample`` stands for the candidates, against whose variety distances are measured."""
        own, columns = evidence.take(_most_telling(evidence, seed)), evidence.columns + evidence.heeded
        headers = [column.header for column in columns]
        varied = {h: np.resize(own.trials[h], len(sample)) for h in headers if h in evidence.setting}
        embedding, points = Embedding.of(joined([own.trials, sample.under(varied)], headers), columns)
        points = points[: len(own.rows)]
        rows = replace(own.rows, values=points, fractions=None, observed=np.clip(own.rows.observed, *own.ends))
        rows = rows if own.is_class else prepared(rows)
        model = Surrogate.fit(points, embedding.kinds, rows.observed, rows.target.scale_of(""), rows.compositions, seed)
        typical = sample.take(np.random.default_rng(seed).permutation(len(sample))[:_FIELD])
        field = model.belief(embedding.points(typical.under(evidence.setting)))
        return cls(evidence, embedding, model, field, float(np.median(field.likeness(field))))

    @property
    def goal(self) -> Goal:
        return self.evidence.goal

    @property
    def interval(self) -> tuple[float, float]:
        """What a limit lets pass, in the model's terms."""
        return (0.5, np.inf) if self.evidence.is_class else self.goal.interval

    def belief(self, trials: Trials) -> Belief:
        belief = self.model.belief(self.embedding.points(trials.under(self.evidence.setting)))
        belief.influence = np.minimum((belief.likeness(self.field) / self.likeness) ** _INFLUENCE, _MOST_INFLUENCE)
        return belief

    def chance(self, belief: Belief) -> Floats:
        """The probability that a measurement meets the limit."""
        low, high = self.interval
        return np.maximum(belief.prediction.chance_below(high) - belief.prediction.chance_below(low), 0)

    def merit(self, belief: Belief, deviations: float) -> Floats:
        """How well the goal is served, in standard units, if the truth is so many deviations better than expected.

        For a limit that is the margin by which it is met.
        """
        hope = belief.influence * deviations * belief.deviation
        if self.goal.sign:
            return self.goal.sign * belief.mean + hope
        if self.goal.aim is not None:  # nearly the lower quantile of the distance, which never reaches zero
            distance, deviation = np.abs(belief.mean - self._end(self.goal.aim)), belief.deviation
            return np.asarray(-deviation * np.logaddexp(0, (distance - hope) / deviation))
        low, high = map(self._end, self.interval)
        margin = np.minimum(belief.mean - low, high - belief.mean)
        return np.asarray(np.minimum(margin + hope, (high - low) / 2 + hope / 10))

    def _end(self, value: float) -> float:
        number = self.model.standard(np.array([value]))[0] if np.isfinite(value) else value
        return float(np.clip(number, -_WIDEST, _WIDEST))


def _tells(values: Floats, rows: Rows) -> bool:
    """Whether these values explain the results beyond the named conditions, with each alloy counted once."""
    from scipy.special import ndtri

    scores = ndtri(pd.Series(rows.observed).rank().to_numpy() / (len(rows) + 1))  # the same on every scale
    misses, ranks, n_alloys = [], [], len(np.unique(rows.compositions))
    for inputs in (rows.values, np.hstack([rows.values, values])):
        inputs = inputs / np.abs(inputs).max(axis=0, initial=1e-300)
        design = np.column_stack([np.ones(len(rows)), inputs, inputs**2])
        slopes, _, rank, _ = np.linalg.lstsq(design, scores)
        misses.append(np.var(scores - design @ slopes))
        ranks.append(rank)
    needed = _DILUTION / n_alloys * (ranks[1] - ranks[0])
    return bool(needed > 0 and misses[1] + 1e-12 < misses[0] * np.exp(-needed / n_alloys))


def _most_telling(evidence: Evidence, seed: int) -> Ints:
    """All results or, of very many, the best for the goal and a sample of the rest."""
    order = np.argsort(-evidence.goal.sign * evidence.rows.observed, kind="stable")
    if len(order) > MOST_ROWS:
        np.random.default_rng(seed).shuffle(order[abs(evidence.goal.sign) * MOST_ROWS // 5 :])
    return np.sort(order[:MOST_ROWS])
