"""What can be said for each term of a formula, beyond its coefficient."""

from dataclasses import dataclass

from matlens.expressions.variables import Variable


@dataclass(frozen=True)
class Part:
    """One factor of a term: a ``power``, a ``log``, a switch ``above`` or ``below``, a 0/1 ``flag``, or ``own``.

    Attributes:
        size: The power or the threshold.
        rivals: The quantities that fit as well in its place.
        is_negative: Whether the factor is below zero on most rows.
    """

    variable: Variable
    shape: str
    size: float
    rivals: tuple[Variable, ...] = ()
    is_negative: bool = False


@dataclass(frozen=True)
class TermAccount:
    """One term.

    Attributes:
        spreads: For each task, the standard deviation over the rows of what it adds to the sum.
        kept: The share of resamples whose own search chose a term of the same quantities.
    """

    parts: tuple[Part, ...]
    spreads: tuple[float, ...]
    kept: float


@dataclass(frozen=True)
class Account:
    """The evidence from within the search on its chosen sum.

    Attributes:
        terms: In the formula's order.
        fade: The switch that multiplies the whole sum, if there is one.
        used: For each quantity of the formula by name, the share of resamples that chose it in any term.
        cancellation: The terms' standard deviations added up, over that of their sum; the most of any task.
        far_values: For each task, the least and the greatest value of the sum at the probes; empty without probes.
    """

    terms: tuple[TermAccount, ...]
    fade: Part | None
    used: dict[str, float]
    n_resamples: int
    cancellation: float
    far_values: tuple[tuple[float, float], ...]

    @property
    def leading(self) -> list[str]:
        """The names of the first two quantities, from the largest term down."""
        return list(dict.fromkeys(part.variable.name for term in self.terms for part in term.parts))[:2]
