"""What is asked of a model, so that all share one evaluation, one model file and one report."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from matlens.arrays import Floats, State
from matlens.features.rows import Rows


class Model(ABC):
    """A frozen dataclass of what was learned, which is thereby also its stored form. Only two methods are needed."""

    shares_tasks: ClassVar[bool] = False
    """Whether one model learns all the tasks of a multi-task fit. Otherwise each task gets its own."""
    keeps_signs: ClassVar[bool] = False
    """Whether it keeps the ``signs`` of its rows, and so can stand in a fit with trends."""
    imports: ClassVar[tuple[str, ...]] = ()
    """The slow packages that its ``fit`` imports. Two threads that import one at once can each get half of it."""
    on_scale: ClassVar[bool] = True
    """Whether it is given the target on its scale. Otherwise it gets and gives the user's unit."""

    @classmethod
    @abstractmethod
    def fit(cls, rows: Rows, seed: int, *args: Any, **options: Any) -> Self:
        """Learn from these rows, and from nothing else."""

    @abstractmethod
    def outputs(self, rows: Rows) -> Floats:
        """A value, or a probability of each class, for each row. NaN where the model is undefined."""

    @classmethod
    def for_folds(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """The options of a fit that only has to predict. It must predict the same, but may leave out what is shown."""
        return options

    @classmethod
    def objection(cls, rows: Rows) -> str:
        """Why it cannot be fitted to such rows, in words that follow "The model NAME"; or else ""."""
        return ""

    @classmethod
    def is_customary(cls, rows: Rows) -> bool:
        """For a default model, whether a fit of such rows includes it unasked."""
        return not cls.objection(rows)

    @classmethod
    def notes(cls, rows: Rows) -> list[str]:
        """What a user should know of how it will treat these rows."""
        return []

    def doubt(self, rows: Rows) -> Floats:
        """Any smooth measure of how little it knows of each row, which intervals may follow. NaN if it has none."""
        return np.full(len(rows), np.nan)

    def variants(self) -> dict[str, Self]:
        """The alternatives that the same fit gave, such as formulas of each size. Each is validated too."""
        return {}

    def chosen(self, errors: dict[str, Floats]) -> Self:
        """The variant to use, given each one's held-out error in each fold."""
        return self

    def summary(self) -> State:
        """What each fold should report of the model that it fitted."""
        return {}


def needs_materials(rows: Rows) -> str:
    """The objection of a model that learns from compositions."""
    return "needs a column of formulas or structures. Name it with --formula." if rows.fractions is None else ""


def fractions_in(rows: Rows) -> Floats:
    """The atomic fractions, for a model that has objected to rows without them."""
    if rows.fractions is None:
        raise ValueError("the model needs compositions")
    return rows.fractions
