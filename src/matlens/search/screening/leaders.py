"""The best distinct candidates of a pass so far, scored exactly."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.expressions.nodes import Nodes
from matlens.search.screening.memory import TileMemory
from matlens.search.screening.probe import Probe

# Scores closer than this are ties, which complexity and then the key decide.
_TIE = 1e-10
_LEAST_SCORE = 1e-20
_BATCH_VALUES = 2**16


@dataclass(frozen=True, eq=False)
class Request:
    """What a pass is asked for: the ``count`` best distinct candidates under a probe, within limits.

    Attributes:
        value_bounds: A candidate's largest absolute value must lie between these.
        max_inputs: The most distinct inputs that a candidate and the ``held`` terms may use together.
        memory: Shared by passes over one space whose probes differ only in the residual.
    """

    probe: Probe
    count: int
    value_bounds: tuple[float, float] | None = None
    max_inputs: int | None = None
    held: tuple[int, ...] = ()
    memory: TileMemory | None = field(default=None, compare=False)

    def within_inputs(self, nodes: Nodes, keys: Ints) -> Bools:
        if self.max_inputs is None:
            return np.ones(len(keys), dtype=bool)
        used = nodes.sources(np.array(self.held, dtype=np.int64)).any(axis=0)
        return np.asarray((nodes.sources(keys) | used).sum(axis=1) <= self.max_inputs)


class Leaders:
    """Keeps the best candidates offered to it. Of those that are the same function it keeps the simplest.

    The outcome does not depend on the order of the offers, so neither tile size nor worker count changes it.

    Attributes:
        threshold: A candidate that scores less cannot be among the best.
    """

    def __init__(self, nodes: Nodes, request: Request) -> None:
        self.nodes, self.request = nodes, request
        self.keys: Ints = np.empty(0, dtype=np.int64)
        self.scores: Floats = np.empty(0)
        self.labels: Ints = np.empty(0, dtype=np.int64)
        self.threshold = _LEAST_SCORE

    def consider(self, bounds: Floats, keys_at: Callable[[Ints], Ints]) -> None:
        """Score those candidates whose upper bound reaches the threshold, the most promising first."""
        places = np.flatnonzero(bounds >= self.threshold)
        batch = 2 * self.request.count + 64
        while len(places) > batch:
            values = bounds[places]
            values[values == np.inf] = 0  # these say nothing, and must not crowd out the promising ones
            top = np.argpartition(values, -batch)[-batch:]
            self.offer(keys_at(places[top]))
            waiting = bounds[places] >= self.threshold
            waiting[top] = False
            places, batch = places[waiting], 2 * batch
        if len(places):
            self.offer(keys_at(places))

    def offer(self, keys: Ints) -> None:
        """Score candidates exactly."""
        size = max(16, _BATCH_VALUES // self.nodes.n_rows)
        parts = [self.scored(keys[first : first + size]) for first in range(0, len(keys), size)]
        self.merge(*map(np.concatenate, zip(*parts, strict=True)))

    def merge(self, keys: Ints, scores: Floats, labels: Ints) -> None:
        """Take in candidates that have been scored."""
        if not len(keys):
            return
        keys, scores = np.concatenate([self.keys, keys]), np.concatenate([self.scores, scores])
        labels = np.concatenate([self.labels, labels])
        order = np.lexsort((keys, self.nodes.n_operations(keys), -np.rint(scores / _TIE)))
        order = order[np.sort(np.unique(labels[order], return_index=True)[1])][: self.request.count]
        self.keys, self.scores, self.labels = keys[order], scores[order], labels[order]
        if len(order) == self.request.count:
            self.threshold = max(self.threshold, float(self.scores[-1]) - 2 * _TIE)

    def scored(self, keys: Ints) -> tuple[Ints, Floats, Ints]:
        """Those of the candidates that are allowed and reach the threshold, with their scores and labels."""
        keys = keys[self.request.within_inputs(self.nodes, keys)]
        columns = self.nodes.evaluate(keys)
        projection = self.request.probe.project(columns)
        scores = projection.scores
        good = scores >= self.threshold
        if len(self.request.probe.edges) > 2:
            good &= np.isfinite(columns).all(axis=1)  # one task's score says nothing of another's rows
        if self.request.value_bounds:
            size = np.abs(columns[good]).max(axis=1)
            good[good] = (size >= self.request.value_bounds[0]) & (size <= self.request.value_bounds[1])
        probe = self.request.probe
        if len(probe.basis) < 2:
            return keys[good], scores[good], projection.labels[good]
        # Candidates that differ only by held terms stay apart: one of them may let a held term go.
        return keys[good], scores[good], replace(probe, basis=probe.basis[:1]).project(columns[good]).labels
