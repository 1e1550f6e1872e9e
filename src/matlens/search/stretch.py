"""How wildly terms behave a little outside the training rows, which no left-out error can show."""

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.nodes import Nodes
from matlens.search.outcome import Terms
from matlens.search.problem import Problem

_STRETCH = 3.0
_MOST_ROWS = 128
# A variable that keeps one sign goes no nearer to zero than this share of its row's value.
_LEAST_SHARE = 0.1
# In standard deviations: a term that stays within the first is tame, and none counts as wilder than the second.
_TAME, _WILDEST = 12, 2000


class Stretch:
    """Made-up inputs with no target: each variable's extreme rows, moved three times as far from the mean."""

    def __init__(self, nodes: Nodes, problem: Problem) -> None:
        self._nodes, self._weights = nodes, problem.weights / problem.weights.sum()
        values = nodes.values[: len(nodes.variables)]
        numeric = np.array([variable.statistic != "indicator" for variable in nodes.variables])
        extremes = np.unique(values[:, np.r_[values.argmin(axis=1), values.argmax(axis=1)][:_MOST_ROWS]], axis=1)
        mean = (values @ self._weights)[:, None]
        moved = mean + _STRETCH * (extremes - mean)
        one_sign = (values.min(axis=1) >= 0) | (values.max(axis=1) <= 0)
        too_near = one_sign[:, None] & (moved * np.sign(mean) < _LEAST_SHARE * np.abs(extremes))
        self._outside = nodes.at(
            np.where(numeric[:, None], np.where(too_near, _LEAST_SHARE * extremes, moved), extremes)
        )
        self._known: dict[int, float] = {}

    def wildness(self, keys: Ints, columns: Floats) -> Floats:
        """The logarithm of how much further than a tame term each goes; ``columns`` are their training values."""
        means = columns @ self._weights
        spreads = np.sqrt(np.square(columns - means[:, None]) @ self._weights)
        with np.errstate(all="ignore"):
            reach = np.abs(self._outside.evaluate(keys) - means[:, None]).max(axis=1) / spreads
        return np.asarray(np.log(np.nan_to_num(reach, nan=_WILDEST).clip(_TAME, _WILDEST) / _TAME))

    def total(self, terms: Terms) -> float:
        for key in set(terms) - self._known.keys():
            self._known[key] = self.wildness(np.array([key]), self._nodes.evaluate(np.array([key])))[0]
        return sum(self._known[key] for key in terms)
