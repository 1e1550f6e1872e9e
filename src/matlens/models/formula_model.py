"""The formula as a model of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Floats, Ints, State
from matlens.errors import InputError
from matlens.expressions.formula import Formula
from matlens.expressions.variables import Variable
from matlens.features.inputs import Inputs
from matlens.search import selection
from matlens.search.engine import Discovery, discover
from matlens.search.settings import SearchSettings


class FormulaModel:
    """Regression formulas of every size, one of which predicts.

    In a multi-task fit the tasks share the terms, and each has its own formula.

    Args:
        target: What is predicted; for a multi-task fit it may map each task's label to its own variable.

    Attributes:
        discovery: All that the search found: runners-up, the front, the screened pool and notes.
        tasks: The tasks' labels, in the order of their formulas; one empty label for a single task.
    """

    def __init__(
        self,
        n_classes: None = None,
        seed: int = 0,
        settings: SearchSettings | None = None,
        target: Variable | Mapping[str, Variable] | None = None,
    ) -> None:
        self.seed = seed
        self.settings = settings or SearchSettings()
        self.target = target or Variable("y")

    def fit(self, inputs: Inputs, target: NDArray[Any], weights: Floats | None = None) -> Self:
        """Search the rows. Unless the settings fix the size, it is chosen by validation within them."""
        if weights is not None:
            used = np.flatnonzero(weights > 0)
            inputs, target, weights = inputs.take(used), target[used], weights[used]
        labels, tasks = np.unique(_task_labels(inputs), return_inverse=True)
        self.tasks: tuple[str, ...] = tuple(labels.tolist())
        targets = [self.target if isinstance(self.target, Variable) else self.target[task] for task in self.tasks]
        self.discovery: Discovery = discover(
            inputs.variables,
            inputs.values,
            target,
            self.settings,
            targets=targets,
            groups=inputs.compositions,
            weights=weights,
            tasks=tasks,
            seed=self.seed,
        )
        return self

    @property
    def n_terms(self) -> int:
        """The size that predicts."""
        return self.discovery.n_terms

    @property
    def formulas(self) -> tuple[Formula, ...]:
        """The best formula of each size from 1 up; in a multi-task fit, the first task's."""
        return tuple(size[0][0] for size in self.discovery.ranked)

    def descriptor(self, n_terms: int | None = None, rank: int = 1) -> tuple[Formula, ...]:
        """The formula for each task, of a size and a rank counted from 1."""
        size, ranked = n_terms or self.n_terms, self.discovery.ranked
        if not 1 <= size <= len(ranked):
            raise InputError(f"The model has formulas of 1 to {len(ranked)} terms, not of {size}.")
        if not 1 <= rank <= len(ranked[size - 1]):
            raise InputError(f"The formulas of {size} terms have ranks 1 to {len(ranked[size - 1])}, not {rank}.")
        return ranked[size - 1][rank - 1]

    def predict(self, inputs: Inputs, n_terms: int | None = None, rank: int = 1) -> Floats:
        """The formula's values; NaN outside its domain, and for a task that it was not fitted to."""
        return self.apply(self.descriptor(n_terms, rank), inputs)

    def apply(self, formulas: Sequence[Formula], inputs: Inputs) -> Floats:
        """Each row's value by the formula for its task."""
        columns, labels = named_columns(inputs), _task_labels(inputs)
        result = np.full(len(inputs), np.nan)
        for task, formula in zip(self.tasks, formulas, strict=True):
            rows: Ints | slice = np.flatnonzero(labels == task) if task else slice(None)
            needed = [variable.name for variable in formula.variables]
            values = {name: columns[name][rows] for name in needed} or {"": result[rows]}
            result[rows] = formula.predict(values)
        return result

    def choose_size(self, errors: Floats) -> Self:
        """Choose the size again, from held-out RMSEs of shape (folds, sizes), unless the settings fix it."""
        if self.settings.n_terms is None:
            self.discovery = replace(self.discovery, n_terms=selection.choose_size(errors, self.discovery.gains))
        return self

    def to_state(self) -> State:
        return {"tasks": list(self.tasks), "discovery": self.discovery.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls()
        model.tasks = tuple(map(str, state["tasks"]))
        model.discovery = Discovery.from_state(state["discovery"])
        if any(len(formulas) != len(model.tasks) for size in model.discovery.ranked for formulas in size):
            raise ValueError("The formulas do not match the tasks.")
        return model


def named_columns(inputs: Inputs) -> dict[str, Floats]:
    """The inputs' values by variable name, as formulas take them."""
    return {variable.name: column for variable, column in zip(inputs.variables, inputs.values.T, strict=True)}


def _task_labels(inputs: Inputs) -> NDArray[np.str_]:
    return np.full(len(inputs), "") if inputs.tasks is None else np.asarray(inputs.tasks, dtype=str)
