"""What ``suggest`` is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matlens.design.space import SpaceSettings
from matlens.errors import InputError

MOST_PICKS = 500


@dataclass(frozen=True)
class SuggestSettings(SpaceSettings):
    """The space's settings and these. A condition whose value is None is an input that the candidates bring.

    Attributes:
        goals: Such as ``"max:strength @ temperature=1000"``, ``"elongation>10"`` or ``"phase=BCC"``.
        batch: How many to pick.
        explore: 0 trusts the predictions, 1 is the usual balance, and 3 mostly learns.
        mass: The grams of each melt, to be weighed out.
        tables: Files or data frames of the elements' properties, such as prices.
        formula: The column of formulas, if it is not found unaided; ``"none"`` for a plain table.
        ignore: Columns to leave out.
        rows: Tests that pick rows, as for ``read``.
        skip_unreadable: Go on without the rows that cannot be read.
        keep_suspects: Learn from a value as it is, even if it is wildly out of line.
        seed: For the search of a space that is too large to list, and for a backtest.
    """

    goals: str | Sequence[str] = ()
    batch: int = 6
    explore: float = 1.0
    mass: float | None = None
    tables: Any = None
    formula: str | None = None
    ignore: str | Sequence[str] | None = None
    rows: str | Sequence[str] | None = None
    skip_unreadable: bool = False
    keep_suspects: bool = False
    seed: int = 0

    @property
    def wishes(self) -> list[str]:
        """The goals and the filters, which are limits like any other."""
        return [*([self.goals] if isinstance(self.goals, str) else self.goals), *self.filters]

    def check_numbers(self) -> None:
        if not self.goals:
            raise InputError("Give at least one goal, as in --goal max:hardness.")
        if not 1 <= self.batch <= MOST_PICKS:
            raise InputError(f"--batch must be from 1 to {MOST_PICKS}, and is {self.batch}.")
        if not 0 <= self.explore <= 100:
            raise InputError(f"--explore must be from 0 to 100, where 1 is usual, and is {self.explore:g}.")
        if self.mass is not None and not 0 < self.mass < float("inf"):
            raise InputError(f"--mass must be above zero, in grams, and is {self.mass:g}.")
