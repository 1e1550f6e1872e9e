"""What a study asks of a model, so that all share one evaluation, one model file and one report."""

from typing import Any, Protocol, Self

from numpy.typing import NDArray

from matlens.arrays import Floats, State
from matlens.features.inputs import Inputs


class Model(Protocol):
    """A learner over :class:`Inputs`. All that it learns, it learns in ``fit`` from the rows given there."""

    def fit(self, inputs: Inputs, target: NDArray[Any], weights: Floats | None = None) -> Self:
        """Learn from floats, or from class codes 0, 1, ...; the constructor is told the number of classes."""

    def predict(self, inputs: Inputs) -> Floats:
        """Values of shape (rows,), NaN where undefined, or probabilities of shape (rows, classes)."""

    def to_state(self) -> State:
        """The fitted model as plain data."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The fitted model again. Shapes and indices are checked; damage raises ValueError."""
