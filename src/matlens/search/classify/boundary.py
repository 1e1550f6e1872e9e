"""A fitted boundary between classes, and the forms in which it is printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from matlens.arrays import Floats, State
from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.expressions.variables import Variable


class Overlap(NamedTuple):
    """How SISSO ranks a descriptor, over all tasks; less is better.

    Attributes:
        n_rows: The rows in another class's domain, counted once for each such class and by their weight.
        size: The mean share of the smaller domain that two domains have in common; or, if all lie apart, minus
            the least distance between two.
    """

    n_rows: float
    size: float


@dataclass(frozen=True, repr=False)
class Boundary:
    """A score for each class. The highest score wins, and the probabilities are the scores' softmax.

    Attributes:
        terms: The descriptor: the axes of the class map.
        classes: The classes' codes.
        labels: Their names.
        scores: For each class, its log odds against the first, whose own score is 0. They are linear in the
            terms, or quadratic where a class must enclose another.
        train_rmse: The root of the Brier score on the rows that it was fitted to.
        overlap: Of the classes' convex hulls, if the descriptor was chosen by it.

    >>> zero, odds = Variable("score_glass"), Variable("score_crystal")
    >>> terms = (Expression(Variable("d")),)
    >>> scores = Formula((), (), 0.0, zero), Formula(terms, (-2.0,), 6.0, odds)
    >>> boundary = Boundary(terms, (0, 1), ("glass", "crystal"), scores, Variable("phase"))
    >>> print(boundary)
    score_glass = 0
    score_crystal = 6 - 2*d
    >>> boundary.probabilities({"d": [3.0]})
    array([[0.5, 0.5]])
    """

    terms: tuple[Expression, ...]
    classes: tuple[int, ...]
    labels: tuple[str, ...]
    scores: tuple[Formula, ...]
    target: Variable
    train_rmse: float = 0.0
    train_accuracy: float = 1.0
    overlap: Overlap | None = None

    @property
    def _axes(self) -> Formula:
        """The plain sum of the terms, which has their symbols and their complexity."""
        return Formula(self.terms, (1.0,) * self.n_terms, 0.0, self.target)

    @property
    def n_terms(self) -> int:
        return len(self.terms)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self._axes.variables

    @property
    def n_operations(self) -> int:
        return self._axes.n_operations

    @property
    def n_inputs(self) -> int:
        return self._axes.n_inputs

    @property
    def complexity(self) -> int:
        return self._axes.complexity

    @property
    def curved(self) -> bool:
        """Whether the scores hold the terms' squares and products too."""
        return self.scores[-1].n_terms > self.n_terms

    def term_values(self, values: Mapping[str, Any]) -> Floats:
        """The rows' places on the class map, shape (rows, terms), for columns keyed by variable name."""
        return self._axes.term_values(values)

    def probabilities(self, values: Mapping[str, Any]) -> Floats:
        """Of shape (rows, classes), for columns keyed by variable name; NaN outside the terms' domain."""
        return self.probabilities_at(self.term_values(values))

    def probabilities_at(self, points: Floats) -> Floats:
        """Of shape (points, classes), for places on the class map of shape (points, terms)."""
        scores = np.zeros((len(self.scores), len(points)))
        with np.errstate(all="ignore"):
            columns = with_products(points.T) if self.curved else points.T
            for row, score in zip(scores[1:], self.scores[1:], strict=True):
                row[:] = score.intercept + np.array(score.coefficients) @ columns
            return np.where(np.isfinite(scores).all(axis=0), softmax(scores), np.nan).T

    @property
    def rule(self) -> str:
        """How the scores give a label and a probability, in a sentence."""
        if len(self.labels) != 2:
            return "The class with the highest score wins. Its probability is exp(score) over the sum for all classes."
        name = self.scores[1].target.name
        return (
            f"The class is {self.labels[1]} where {name} > 0, and {self.labels[0]} elsewhere. "
            f"The probability of {self.labels[1]} is 1/(1 + exp(-{name}))."
        )

    @property
    def expression(self) -> str:
        """As Python text with every digit: of two classes the second one's score, and of more a tuple of all."""
        if len(self.scores) <= 2:
            return self.scores[-1].expression
        return f"({', '.join(score.expression for score in self.scores)})"

    def text(self) -> str:
        """The scores for reading, one on each line."""
        return "\n".join(score.text() for score in self.scores)

    def latex(self) -> str:
        """The scores in LaTeX, aligned, without dollar signs."""
        lines = (score.latex().replace(" = ", " &= ", 1) for score in self.scores)
        return r"\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}"

    def python(self) -> str:
        """The source of a stand-alone function ``predict``, which needs only NumPy."""
        header = self._axes.python().splitlines()[:-2]
        lines = ["import numpy as np", *([] if header[0].startswith("from") else ["", ""]), *header]
        lines += [
            "    # Returns the label, and each class's probability in the order of `labels`",
            "    scores = np.broadcast_arrays(",
            *(f"        {score.expression}," for score in self.scores),
            "    )",
            f"    labels = np.array({list(self.labels)!r})",
            "    odds = np.exp(scores - np.max(scores, axis=0))",
            "    return labels[np.argmax(scores, axis=0)], (odds / odds.sum(axis=0)).T",
        ]
        return "\n".join([*lines, ""])

    def __repr__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    def to_state(self) -> State:
        return {
            "axes": self._axes.to_state(),
            "classes": list(self.classes),
            "labels": list(self.labels),
            "scores": [score.to_state() for score in self.scores],
            "train_rmse": self.train_rmse,
            "train_accuracy": self.train_accuracy,
            "overlap": self.overlap and list(self.overlap),
        }

    @classmethod
    def from_state(cls, state: State) -> "Boundary":
        axes = Formula.from_state(state["axes"])
        boundary = cls(
            terms=axes.terms,
            classes=tuple(map(int, state["classes"])),
            labels=tuple(map(str, state["labels"])),
            scores=tuple(map(Formula.from_state, state["scores"])),
            target=axes.target,
            train_rmse=float(state["train_rmse"]),
            train_accuracy=float(state["train_accuracy"]),
            overlap=None if state["overlap"] is None else Overlap(*map(float, state["overlap"])),
        )
        if not 0 < len(boundary.scores) == len(boundary.labels) == len(set(boundary.classes)) == len(boundary.classes):
            raise ValueError("The boundary's classes are damaged.")
        first, *others = boundary.scores
        terms = product_terms(axes.terms) if boundary.curved else axes.terms
        if first.terms or first.intercept or any(score.terms != terms for score in others):
            raise ValueError("The boundary's scores are damaged.")
        return boundary


def softmax(scores: Floats) -> Floats:
    """Probabilities from scores of shape (classes, rows)."""
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def with_products(columns: Floats) -> Floats:
    """Columns of shape (terms, rows), followed by their squares and products."""
    return np.vstack([columns, *(a * b for a, b in combinations_with_replacement(columns, 2))])


def product_terms(terms: tuple[Expression, ...]) -> tuple[Expression, ...]:
    """The expressions whose values :func:`with_products` gives."""
    pairs = combinations_with_replacement(terms, 2)
    return (*terms, *(Expression.apply("^2", a) if a == b else Expression.apply("*", a, b) for a, b in pairs))
