"""The boundary between classes as a model of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Floats, Ints, State
from matlens.expressions.variables import Variable
from matlens.features.inputs import Inputs
from matlens.models.formula_model import FormulaModel, _task_labels, named_columns
from matlens.search.classify.boundary import Boundary
from matlens.search.classify.engine import discover_classes
from matlens.search.classify.overlap import in_overlap
from matlens.search.settings import SearchSettings


class FormulaClassModel(FormulaModel):
    """Boundaries of every size, one of which predicts. It has a :class:`Boundary` wherever its parent has a formula.

    In a multi-task fit the tasks share the terms, and each has its own classes and scores.

    Args:
        classes: The classes' names in order of code; by default the codes.
    """

    def __init__(
        self,
        n_classes: int = 2,
        seed: int = 0,
        settings: SearchSettings | None = None,
        target: Variable | Mapping[str, Variable] | None = None,
        classes: Sequence[str] = (),
    ) -> None:
        super().__init__(None, seed, settings, target)
        self.n_classes = n_classes
        self.classes = tuple(classes or map(str, range(n_classes)))

    def fit(self, inputs: Inputs, target: NDArray[Any], weights: Floats | None = None) -> Self:
        """Search the rows. Validation within them calibrates the probabilities and, unless it is fixed, the size."""
        weights = np.ones(len(target)) if weights is None else weights
        used = np.flatnonzero(weights > 0)
        inputs = inputs.take(used)
        labels, tasks = np.unique(_task_labels(inputs), return_inverse=True)
        self.tasks = tuple(labels.tolist())
        self.discovery = discover_classes(
            inputs.variables,
            inputs.values,
            target[used],
            self.settings,
            targets=[self.target if isinstance(self.target, Variable) else self.target[task] for task in self.tasks],
            labels=self.classes,
            groups=inputs.compositions,
            weights=weights[used],
            tasks=tasks,
            seed=self.seed,
        )
        return self

    def apply(self, formulas: Sequence[Any], inputs: Inputs) -> Floats:
        """Each row's probabilities by the boundary for its task; NaN where there is none or it is undefined."""
        result = np.full((len(inputs), self.n_classes), np.nan)
        for boundary, rows, points in self._places(formulas, inputs):
            result[rows] = boundary.probabilities_at(points) @ np.eye(self.n_classes)[list(boundary.classes)]
        return result

    def in_overlap(self, inputs: Inputs, codes: Ints, n_terms: int | None = None) -> Bools:
        """Which of the fitted rows lie in another class's convex hull, on a map of up to three terms."""
        inside = np.zeros(len(inputs), dtype=bool)
        for task, (boundary, rows, points) in enumerate(self._places(self.descriptor(n_terms), inputs)):
            convex = self.settings.convex[task] if self.settings.convex else (True,) * len(boundary.classes)
            members = np.searchsorted(boundary.classes, codes[rows])
            inside[rows] = in_overlap(points, members, convex, self.settings.boundary_width)
        return inside

    def _places(self, boundaries: Sequence[Any], inputs: Inputs) -> list[tuple[Boundary, Ints, Floats]]:
        """Each task's boundary, its rows, and their places on the class map."""
        points, labels = boundaries[0].term_values(named_columns(inputs)), _task_labels(inputs)
        rows = (np.flatnonzero(labels == task) if task else np.arange(len(inputs)) for task in self.tasks)
        return [(boundary, own, points[own]) for boundary, own in zip(boundaries, rows, strict=True)]

    def to_state(self) -> State:
        return super().to_state() | {"classes": list(self.classes)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        found = state["discovery"]
        axes = [[[b["axes"] for b in tasks] for tasks in size] for size in found["ranked"]]
        model = super().from_state(state | {"discovery": found | {"ranked": axes, "front": []}})
        restore: Any = lambda descriptors: tuple(tuple(map(Boundary.from_state, tasks)) for tasks in descriptors)  # noqa: E731
        model.discovery = replace(
            model.discovery, ranked=tuple(map(restore, found["ranked"])), front=restore(found["front"])
        )
        model.classes = tuple(map(str, state["classes"]))
        model.n_classes = len(model.classes)
        ranked: Any = model.discovery.ranked
        codes = {code for size in ranked for tasks in size for boundary in tasks for code in boundary.classes}
        if not codes <= set(range(model.n_classes)):
            raise ValueError("The boundaries do not match the classes.")
        return model
