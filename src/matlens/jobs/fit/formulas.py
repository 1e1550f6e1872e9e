"""What a formula search found, with the evidence that a scientist needs to believe it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from matlens.arrays import Floats
from matlens.evaluation.correlation import correlations
from matlens.evaluation.scores import Score
from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.expressions.law import Law
from matlens.search.classify.boundary import Boundary

if TYPE_CHECKING:
    from matlens.jobs.fit.reading import Reading

ByTask = dict[str, Formula | Boundary | Law]
"""One set of terms with its coefficients for each task. Data with one task have it under the name ""."""


@dataclass(frozen=True)
class Recurrence:
    """How often the folds' own searches found the same terms as the search on all rows.

    Attributes:
        n_searches: The folds searched.
        terms: For each term of the formula, the searches that chose it.
        descriptor: The searches that chose all of its terms.
        others: The terms most often chosen in their place, with their counts.
    """

    n_searches: int
    terms: tuple[int, ...]
    descriptor: int
    others: tuple[tuple[str, int], ...]


@dataclass(frozen=True, eq=False)
class Size:
    """The best sum with one number of terms, or the best law.

    Attributes:
        formulas: The formula found on all rows.
        runners_up: The next best, from rank 2 on; each is complete, and ``predict`` takes its rank.
        train: The metrics on the rows that it was fitted to.
        held_out: For each kind of split, the score with the whole search repeated in every fold. For
            "holdout" it is this very formula's.
        held_out_by_task: For multi-task data, the same scores within each task.
        fixed: The score on the first split with these terms kept and only the coefficients refitted. The
            terms were chosen with the test rows in view, so it flatters and is never called held out.
        fixed_train_rmse: Those refits' training error in each fold.
        recurrence: Of its terms over the first split's folds.
        term_values: Each term on each fitted row, shape (rows, terms). A law has none.
    """

    formulas: ByTask
    runners_up: tuple[ByTask, ...]
    train: dict[str, float]
    held_out: dict[str, Score]
    held_out_by_task: dict[str, dict[str, Score]]
    fixed: Score | None
    fixed_train_rmse: Floats | None
    recurrence: Recurrence | None
    term_values: Floats

    @property
    def formula(self) -> Formula | Boundary | Law:
        """The formula, or the first task's: the terms and their complexity are those of all tasks."""
        return next(iter(self.formulas.values()))

    @property
    def term_correlations(self) -> Floats:
        return correlations(self.term_values)


@dataclass(frozen=True)
class Contender:
    """A formula as a point of accuracy against complexity.

    Attributes:
        rank: Its rank among the sums of its size or among the laws, or None if it was kept only for being simple.
        complexity: N_op + N_fk.
        on_front: Whether no other formula is both as simple and more accurate on the training rows.
    """

    formula: Formula | Boundary | Law
    rank: int | None
    complexity: int
    train_rmse: float
    on_front: bool


@dataclass(frozen=True, eq=False)
class FormulaFindings:
    """The sums of every size, and the best law.

    Attributes:
        sizes: By number of terms.
        n_terms: The chosen size, which ``predict`` uses unless ``by_law``.
        chosen_by: "request", "folds" (those of the first split), or "search" (its own inner validation).
        contenders: Every formula and runner-up, simplest first.
        pool: The screened candidates from which the terms were chosen, in the order found.
        pool_correlations: Their absolute Pearson correlations.
        notes: What the search had to say of how it went.
        law: The best law, if laws were sought and one beat chance.
        by_law: Whether that is the chosen formula.
        reading: If the chosen formula is a sum of familiar quantities, what each of its terms says.
    """

    sizes: dict[int, Size]
    n_terms: int
    chosen_by: str
    contenders: tuple[Contender, ...]
    pool: tuple[Expression, ...]
    pool_correlations: Floats
    notes: tuple[str, ...]
    law: Size | None = None
    by_law: bool = False
    reading: "Reading | None" = None

    @property
    def chosen(self) -> Size:
        return self.law if self.law and self.by_law else self.sizes[self.n_terms]
