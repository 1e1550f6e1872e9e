"""What validation inside the training rows decides: how sharp the probabilities are, and the number of terms."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from matlens.arrays import Bools, Floats
from matlens.expressions.space import Space
from matlens.folds import deal_folds
from matlens.runtime import current
from matlens.search.classify.boundary import softmax, with_products
from matlens.search.classify.logistic import fit_logistic
from matlens.search.classify.problem import ClassProblem
from matlens.search.classify.scoring import Scorer, smoothed_errors
from matlens.search.methods.selection import SIZE_FOLDS
from matlens.search.outcome import Outcome, Terms

Method: TypeAlias = Callable[[Space, ClassProblem], Outcome]

_SHARPNESSES = 2.0 ** np.arange(-3.5, 0.6, 0.125)


class InnerValidation(NamedTuple):
    """From folds in which the search was repeated.

    Attributes:
        sharpnesses: For each size, the factor on the scores that gave the best held-out probabilities.
        errors: The root Brier score with that factor, shape (folds, sizes).
    """

    sharpnesses: Floats
    errors: Floats


def calibrate(method: Method, space: Space, problem: ClassProblem, rng: np.random.Generator) -> InnerValidation | None:
    """The best of millions of descriptors fits its rows too well, so its own probabilities are too sure.

    Returns None if no fold could be finished.
    """
    folds = deal_folds(problem.groups, SIZE_FOLDS, rng, problem.tasks * len(problem) + problem.members)
    tests = [test for fold in range(SIZE_FOLDS) if (test := _sparing_classes(problem, folds == fold)).any()]
    found = list(current().map(_test_errors, (space, problem, method), tests, label="Calibrating"))
    done = [fold for fold, errors in enumerate(found) if errors is not None]
    if not done:
        return None
    errors = np.array([found[fold] for fold in done])
    best = errors.sum(axis=0).argmin(axis=1)
    totals = np.array([problem.weights[tests[fold]].sum() for fold in done])
    return InnerValidation(_SHARPNESSES[best], np.sqrt(errors[:, np.arange(len(best)), best] / totals[:, None]))


def real_gains(space: Space, problem: ClassProblem, descriptors: Sequence[Terms]) -> list[bool]:
    """Whether each descriptor beats the smaller ones by more than the best of the space would on noise."""
    n_scores = sum(len(classes) - 1 for classes in problem.classes)
    price = (np.log(len(space) + 1) + n_scores - 1) / 2
    columns = (problem.standardised(space.nodes.evaluate(np.array(terms))) for terms in descriptors)
    designs = (with_products(own) if problem.curved else own for own in columns)
    losses = np.array([fit_logistic(problem, own).loss + price * size for size, own in enumerate(designs)])
    return [bool(loss <= losses[: i + 1].min()) for i, loss in enumerate(losses)]


def _sparing_classes(problem: ClassProblem, test: Bools) -> Bools:
    """The test rows, less those of any class that would have none left to train on."""
    cells = np.unique(problem.tasks * len(problem) + problem.members, return_inverse=True)[1]
    return np.asarray(test & (np.bincount(cells, ~test) > 0)[cells])


def _test_errors(shared: tuple[Space, ClassProblem, Method], test: Bools) -> Floats | None:
    """The test rows' summed squared error, shape (sizes, sharpnesses); None if the search was cut short."""
    space, problem, method = shared
    if current().should_stop():
        return None
    train = np.flatnonzero(~test)
    training = problem.take(train)
    best = [ranked[0] for ranked in method(space.take(train), training).ranked] or [()]
    errors = np.zeros((problem.settings.largest, len(_SHARPNESSES)))
    for size, row in enumerate(errors):  # a search that ends early answers with its largest descriptor
        columns = space.nodes.evaluate(np.array(best[min(size, len(best) - 1)], dtype=np.int64))
        scorer = Scorer.fit(training, columns[:, train])
        for task, rows in enumerate(problem.task_rows):
            held = rows.start + np.flatnonzero(test[rows])
            row += smoothed_errors(problem, task, held, softmax(scorer.scores(task, columns[:, held], _SHARPNESSES)))
    return None if current().should_stop() else errors
