"""Choosing a batch jointly.

A candidate is worth what it would add to the Pareto front if its luck were good, times the probability that it meets
the limits. Once it is picked its result counts as awaited, which takes the hope out of its neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.design.goals import Goal
from matlens.design.judges import Judge
from matlens.design.ranking import directions, reaches
from matlens.design.surrogate import Belief
from matlens.design.trials import Trials

# Good luck is this many standard deviations, at these numbers of results: explore first, and harvest later.
_RESULTS, _DEVIATIONS = (16, 28, 50), (3.5, 2.0, 1.2)
# A gain fades over this share of the results' range instead of stopping at zero, so that all candidates have an order.
_SOFTNESS = 0.05
# Among dense candidates an awaited result counts as having this share of the noise, or its neighbours would serve as
# repeats of it.
_DENSE_NOISE = 0.1
_LEAST_CHANCE = 1e-300
_SPREAD_AMONG, _LEVELS = 1500, 24


class Pick(NamedTuple):
    """One of a batch.

    Attributes:
        place: Which candidate it is.
        promise: "expected" if its prediction beats all that is known, "hoped" if it would with good luck,
            "next" if not even then, and "spread" if it was chosen without a model.
        serves: Of several objectives, the one that it does most for; None if it balances them.
    """

    place: int
    promise: str
    serves: Goal | None = None


@dataclass(frozen=True, eq=False)
class Chooser:
    """The goals, with what there is to beat.

    Attributes:
        exact: The objectives that need no model.
        origins: For each objective, a poor merit; and ``spans``, how far above it a good one is.
        bars: In each direction, the reach of the best that is known to meet the limits.
        leader: With one objective, which of the known trials that is.
    """

    judges: tuple[Judge, ...]
    exact: tuple[Goal, ...]
    explore: float
    origins: Floats
    spans: Floats
    bars: Floats
    leader: int | None = None

    @classmethod
    def of(
        cls, judges: Sequence[Judge], exact: Sequence[Goal], explore: float, known: Trials, sample: Trials
    ) -> "Chooser":
        """``known`` are the measured trials that pass the exact limits, and ``sample`` stands for the candidates."""
        blank = cls(tuple(judges), tuple(exact), explore, np.zeros(1), np.ones(1), np.zeros(1))
        is_known = len(known) > 1 and all(known.knows(name) for goal in exact for name in goal.term.names)
        field = known if is_known else sample
        beliefs = blank.beliefs(field)
        merits = blank.merits(field, beliefs, luck=0)
        origins, tops = np.quantile(merits, [0.05, 1], axis=0)
        for place, goal in enumerate(exact, start=merits.shape[1] - len(exact)):
            origins[place], tops[place] = np.quantile(_exact_merit(goal, sample), [0.05, 1])
        least = [1.0] * (merits.shape[1] - len(exact)) + [1e-12] * len(exact)
        spans = np.maximum(tops - origins, least)
        meets = (blank.chance(field, beliefs) >= 0.5) & is_known
        bars = reaches((merits[meets] - origins) / spans).max(axis=0, initial=0)
        leader = int(np.where(meets, merits[:, 0], -np.inf).argmax()) if len(bars) == 1 and meets.any() else None
        return replace(blank, origins=origins, spans=spans, bars=bars, leader=leader)

    @property
    def objectives(self) -> list[Goal]:
        return [*(judge.goal for judge in self.judges if judge.goal.is_objective), *self.exact]

    def beliefs(self, trials: Trials) -> list[Belief]:
        return [judge.belief(trials) for judge in self.judges]

    def chance(self, trials: Trials, beliefs: Sequence[Belief]) -> Floats:
        """The probability of meeting all measured limits, if their errors are independent."""
        limits = [j.chance(own) for j, own in zip(self.judges, beliefs, strict=True) if not j.goal.is_objective]
        return np.asarray(np.prod([np.ones(len(trials)), *limits], axis=0))

    def merits(self, trials: Trials, beliefs: Sequence[Belief], luck: float) -> Floats:
        """Shape (trials, objectives). If all goals are limits, the one objective is the narrowest margin."""
        objectives, margins = list[Floats](), list[Floats]()
        for judge, belief in zip(self.judges, beliefs, strict=True):
            deviations = luck * self.explore * np.interp(len(judge.evidence.rows), _RESULTS, _DEVIATIONS)
            (objectives if judge.goal.is_objective else margins).append(judge.merit(belief, deviations))
        objectives += [_exact_merit(goal, trials) for goal in self.exact]
        return np.asarray((np.column_stack(objectives or [np.min(margins, axis=0)]) - self.origins) / self.spans)

    def worth(self, trials: Trials) -> Floats:
        """The logarithm of what each candidate is worth alone, in each direction."""
        beliefs = self.beliefs(trials)
        return _log_gains(reaches(self.merits(trials, beliefs, 1)) - self.bars, self.chance(trials, beliefs))

    def batch(
        self, trials: Trials, pending: Ints, twins: Ints, count: int, is_dense: bool = False
    ) -> tuple[list[Pick], list[Belief]]:
        """The picks in order, and the beliefs about all trials.

        Args:
            pending: The trials whose results are awaited already.
            twins: A label that equal trials share; below zero for those that may not be picked.
            is_dense: Whether every candidate has many close neighbours, as on a grid, which would fill the batch.
        """
        beliefs, bars, is_open = self.beliefs(trials), self.bars, twins >= 0
        chances, expected = self.chance(trials, beliefs), reaches(self.merits(trials, beliefs, 0))
        variances = [belief.variance for belief in beliefs]
        picks, awaited = list[Pick](), pending
        while len(picks) < count and is_open.any():
            for belief in beliefs if len(awaited) else ():
                belief.await_results(awaited, _DENSE_NOISE if is_dense else 1)
            hoped = reaches(self.merits(trials, beliefs, 1))
            bars = bars + (chances[awaited, None] * (expected[awaited] - bars)).max(axis=0, initial=0)
            gains = _log_gains(hoped - bars, chances)
            if is_dense:  # only what the awaited results leave open is worth another melt
                left = np.mean([own.variance / before for own, before in zip(beliefs, variances, strict=True)], axis=0)
                gains += min(self.explore, 1) * np.log(left)[:, None]
            best = int(np.argmax(np.where(is_open, total(gains), -np.inf)))
            is_expected, is_hoped = np.any(expected[best] > self.bars), np.any(hoped[best] > self.bars)
            promise = "expected" if is_expected else "hoped" if is_hoped else "next"
            weights = directions(len(self.spans))[gains[best].argmax()]
            serves = self.objectives[weights.argmax()] if len(weights) > 1 and weights.max() > 0.85 else None
            picks.append(Pick(best, promise, serves))
            is_open, awaited = is_open & (twins != twins[best]), np.array([best])
        return picks, beliefs


def total(logarithms: Floats) -> Floats:
    """The logarithm of each row's sum."""
    most = logarithms.max(axis=1)
    return np.asarray(most + np.log(np.exp(logarithms - most[:, None]).sum(axis=1)))


def spread_out(points: Floats, taken: Floats, is_set: Bools, count: int, random: np.random.Generator) -> list[Pick]:
    """Candidates that, with those taken already, leave the least mean squared distance from any to its nearest.

    A few such picks would all have a middling amount of most elements. So the same distance counts once more along
    each single coordinate that ``is_set`` in the laboratory, which spreads the picks over its range.
    """
    from scipy.spatial.distance import cdist

    among = random.permutation(len(points))[: max(_SPREAD_AMONG, 3 * count)]
    points, count = points[among], min(count, len(among))
    squares = cdist(points, points, "sqeuclidean").astype(np.float32)
    before = cdist(points, taken, "sqeuclidean").min(axis=1, initial=squares.max())
    levels = np.quantile(points[:, is_set], (np.arange(_LEVELS) + 0.5) / _LEVELS, axis=0)
    gaps, gaps_before = (
        ((own[:, None, is_set] - levels) ** 2).reshape(len(own), levels.size) for own in (points, taken)
    )
    # Each further pick shortens distances along one coordinate much more than in the whole space.
    weight = (count + len(taken)) * len(points) / _LEVELS
    parts = (1.0, squares, before), (weight, gaps, gaps_before.min(axis=0, initial=gaps.max(initial=0)))
    chosen: list[int] = []
    for turn in range(count * (3 if count <= 50 else 1)):  # later turns choose each one again
        others = chosen[1:] if turn >= count else chosen
        costs = np.zeros(len(points))
        for share, own, earlier in parts:
            costs += share * np.minimum(own, np.vstack([earlier, own[others]], dtype=own.dtype).min(axis=0)).sum(axis=1)
        costs[others] = np.inf
        chosen = [*others, int(costs.argmin())]
    return [Pick(int(among[place]), "spread") for place in chosen]


def _exact_merit(goal: Goal, trials: Trials) -> Floats:
    values = goal.term.values(trials.__getitem__)
    return np.asarray(np.nan_to_num(goal.sign * values if goal.aim is None else -np.abs(values - goal.aim), nan=-1e100))


def _log_gains(leads: Floats, chances: Floats) -> Floats:
    leads = np.clip(leads / _SOFTNESS, -1e5, 1e5)
    gains = np.where(leads < -30, leads, np.log(np.logaddexp(0, np.maximum(leads, -30))))
    return np.asarray(gains + np.log(np.maximum(chances, _LEAST_CHANCE))[:, None])
