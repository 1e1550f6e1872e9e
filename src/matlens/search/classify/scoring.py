"""From a descriptor to each class's score, with coefficients in the data's own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.expressions.variables import Variable, identifier, with_distinct_names
from matlens.search.classify.boundary import Boundary, Overlap, product_terms, softmax, with_products
from matlens.search.classify.logistic import RIDGE, ROBUSTNESS, fit_logistic, linear_scores
from matlens.search.classify.problem import ClassProblem
from matlens.search.fitting import digits

# So weak that classes which lie apart are parted in the middle of the gap, with no row on the wrong side.
_HARD_RIDGE = 1e-9
_SOFTENINGS = 2.0 ** np.arange(-14, 0.1, 0.125)


@dataclass(frozen=True, eq=False)
class Scorer:
    """The fitted scores. Each list has an entry for each task.

    Attributes:
        coefficients: Shape (classes, 1 + columns), intercepts first.
        anchors: The constant scores towards which a sharpness below 1 draws them.
        curved: Whether the columns are the terms followed by their squares and products.
    """

    coefficients: list[Floats]
    anchors: list[Floats]
    curved: bool

    @classmethod
    def fit(cls, problem: ClassProblem, columns: Floats) -> "Scorer":
        """Fit to the terms' values, shape (terms, rows).

        SISSO has no boundary of its own. It gets one that respects its hulls: nearly unpenalised, and curved if
        a class is not convex. Scaling those scores then gives sound probabilities and changes no label.
        """
        hulls, curved = problem.settings.method == "sisso", problem.curved and len(columns) > 0
        columns = with_products(columns) if curved else columns
        means, spreads = problem.moments(columns)
        standard = (columns - problem.plain.per_row(means)) / problem.plain.per_row(spreads)
        ridge, robustness = (_HARD_RIDGE, 0.0) if hulls else (RIDGE, ROBUSTNESS)
        fit = fit_logistic(problem, standard, ridge=ridge, tolerance=1e-10, robustness=robustness)
        scorer = cls([], [], curved)
        for task, rows in enumerate(problem.task_rows):
            own, prior = fit.coefficients[task], np.log(problem.shares(task))
            factor = _softening(problem, task, linear_scores(own, standard[:, rows])) if hulls and len(columns) else 1.0
            slopes = own[:, 1:] / spreads[:, task]
            scorer.coefficients.append(factor * np.column_stack([own[:, 0] - slopes @ means[:, task], slopes]))
            scorer.anchors.append(0 * prior if hulls else prior - prior[0])
        return scorer

    def sharpened(self, task: int, sharpness: float) -> Floats:
        coefficients = sharpness * self.coefficients[task]
        coefficients[:, 0] += max(1 - sharpness, 0) * self.anchors[task]
        return coefficients

    def scores(self, task: int, columns: Floats, sharpnesses: Floats) -> Floats:
        """Shape (classes, sharpnesses, rows), for the terms' values."""
        plain = linear_scores(self.coefficients[task], with_products(columns) if self.curved else columns)
        factors = sharpnesses[:, None]
        return np.asarray(factors * plain[:, None] + np.maximum(1 - factors, 0) * self.anchors[task][:, None, None])


def smoothed_errors(problem: ClassProblem, task: int, rows: Ints | slice, chances: Floats) -> Floats:
    """The summed squared error of each set of probabilities, shape (classes, sets, rows), for some of a task's rows.

    As in Platt's scaling, a row of a class with n rows is taken to belong to it with probability (n + 1)/(n + 2),
    since a finite sample cannot prove certainty.
    """
    members, n_classes = problem.members[rows], len(chances)
    doubts = 1 / (problem.shares(task) * problem.weights[problem.task_rows[task]].sum() + 2)[members]
    targets = np.where(members == np.arange(n_classes)[:, None], 1 - doubts, doubts / max(n_classes - 1, 1))
    return np.asarray(np.square(chances - targets[:, None]).sum(axis=0) @ problem.weights[rows])


def fit_boundaries(
    problem: ClassProblem,
    terms: tuple[Expression, ...],
    columns: Floats,
    sharpness: float,
    targets: Sequence[Variable],
    labels: Sequence[str],
    overlap: Overlap | None,
) -> tuple[Boundary, ...]:
    """One boundary for each task, from the terms and their values."""
    scorer = Scorer.fit(problem, columns)
    expressions = product_terms(terms) if scorer.curved else terms
    design = np.vstack([np.ones(len(problem)), with_products(columns) if scorer.curved else columns])
    names = with_distinct_names(
        Variable(identifier(f"score_{label.replace('-', 'minus_', label.startswith('-'))}")) for label in labels
    )
    boundaries = []
    for task, rows in enumerate(problem.task_rows):
        classes, coefficients = problem.classes[task], scorer.sharpened(task, sharpness)
        scores = [Formula((), (), 0.0, names[classes[0]])] + [
            Formula(
                terms=expressions,
                coefficients=tuple(numbers[1:].tolist()),
                intercept=float(numbers[0]),
                target=names[code],
                digits=digits(numbers, design[:, rows], 1.0),
            )
            for code, numbers in zip(classes[1:], coefficients[1:], strict=True)
        ]
        chances, members, counts = softmax(coefficients @ design[:, rows]), problem.members[rows], problem.counts[rows]
        squares = np.square(chances - (members == np.arange(len(classes))[:, None])).sum(axis=0)
        rmse = float(np.sqrt(np.average(squares, weights=counts)))
        accuracy = float(np.average(chances.argmax(axis=0) == members, weights=counts))
        own_labels = tuple(labels[code] for code in classes)
        boundaries.append(Boundary(terms, classes, own_labels, tuple(scores), targets[task], rmse, accuracy, overlap))
    return tuple(boundaries)


def _softening(problem: ClassProblem, task: int, scores: Floats) -> float:
    rows = problem.task_rows[task]
    errors = [smoothed_errors(problem, task, rows, softmax(factor * scores[:, None])) for factor in _SOFTENINGS]
    return float(_SOFTENINGS[np.argmin(errors)])
