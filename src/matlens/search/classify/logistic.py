"""Multinomial logistic fits by Newton's method, with the loss on groups left out one at a time.

A row whose own class gets the probability p costs ``(1 - p**q) / q``, where q is called the robustness here. At q = 0
that is the usual ``-log p``. Above 0 no row costs more than 1/q, so a mislabelled row or an exception to the rule
cannot drag the boundary far. The best scores under this loss are the true log odds divided by ``1 - q``; the
kernels work on that scale, and :func:`fit_logistic` takes and returns log odds.
"""

from typing import NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints, kernel
from matlens.search.classify.problem import ClassProblem

# On the coefficients of standardised terms. It keeps a fit finite when the classes lie apart, and it makes a
# term dear if its spread comes from a few far rows, or if it works only by nearly cancelling another.
RIDGE = 0.02
ROBUSTNESS = 0.3
_INTERCEPT_RIDGE = 1e-9
_MOST_STEPS = 200
_MOST_LEVERAGE = 0.99


class Fit(NamedTuple):
    """A fit to standardised columns. Losses are summed over tasks.

    Attributes:
        coefficients: For each task, shape (classes, 1 + columns): intercepts first, and zeros for the first class.
        loss: On the training rows, with the ridge's penalty.
        left_out: With each group predicted by one Newton step away from it.
    """

    coefficients: list[Floats]
    loss: float
    left_out: float


def fit_logistic(
    problem: ClassProblem,
    columns: Floats,
    start: list[Floats] | None = None,
    ridge: float = RIDGE,
    tolerance: float = 1e-2,
    robustness: float = ROBUSTNESS,
) -> Fit:
    """Fit columns of shape (columns, rows), going on from the coefficients of the first few of them."""
    return fit_each(problem, columns[None], start, ridge, tolerance, robustness)[0]


def fit_each(
    problem: ClassProblem,
    rivals: Floats,
    start: list[Floats] | None = None,
    ridge: float = RIDGE,
    tolerance: float = 1e-2,
    robustness: float = ROBUSTNESS,
) -> list[Fit]:
    """The same for several sets of columns, shape (sets, columns, rows), which all begin with those few."""
    by_task, losses = [], np.zeros((len(rivals), 2))
    constants = ridge * (1 - robustness) ** 2, robustness, tolerance
    for task, (rows, followers) in enumerate(zip(problem.task_rows, problem.followers, strict=True)):
        designs = np.ones((len(rivals), rivals.shape[1] + 1, rows.stop - rows.start))
        designs[:, 1:] = rivals[:, :, rows]
        coefficients = np.zeros((len(rivals), len(problem.classes[task]), designs.shape[1]))
        if start:
            coefficients[:, :, : start[task].shape[1]] = start[task] / (1 - robustness)
        _fit_each(designs, problem.members[rows], problem.weights[rows], followers, *constants, coefficients, losses)
        by_task.append(coefficients * (1 - robustness))
    return [Fit([own[place] for own in by_task], *pair) for place, pair in enumerate(losses.tolist())]


def linear_scores(coefficients: Floats, columns: Floats) -> Floats:
    """Shape (classes, rows), from one task's coefficients and its columns."""
    return np.asarray(coefficients[:, :1] + coefficients[:, 1:] @ columns)


@kernel
def _fit_each(
    designs: Floats,
    members: Ints,
    weights: Floats,
    followers: Ints,
    ridge: float,
    robustness: float,
    tolerance: float,
    coefficients: Floats,
    losses: Floats,
) -> None:
    """Fit each design's coefficients in place, and add its training and left-out losses."""
    _, n_classes, width = coefficients.shape
    size, n_rows = (n_classes - 1) * width, len(members)
    scores, chances = np.empty((n_classes, n_rows)), np.empty((n_classes, n_rows))
    trusts, inverse = np.empty(n_rows), np.empty((size, size))
    for d in range(len(designs)):
        design, own = designs[d], coefficients[d]
        loss = _newton(design, members, weights, ridge, robustness, tolerance, own, scores, chances, trusts, inverse)
        losses[d, 0] += loss
        losses[d, 1] += _left_out(design, members, weights, robustness, followers, scores, chances, trusts, inverse)


@kernel
def _newton(
    design: Floats,
    members: Ints,
    weights: Floats,
    ridge: float,
    robustness: float,
    tolerance: float,
    coefficients: Floats,
    scores: Floats,
    chances: Floats,
    trusts: Floats,
    inverse: Floats,
) -> float:
    """Minimise in place, until a further step would gain less than the tolerance; return the loss."""
    width, size = len(design), len(inverse)
    gradient, step = np.empty(size), np.empty(size)
    loss = _loss(design, members, weights, ridge, robustness, coefficients, scores, chances, trusts)
    for _ in range(_MOST_STEPS):
        # The loss is not convex; with no bend, the step always leads down.
        for bend in (robustness, robustness / 2, 0.0):
            _derivatives(design, members, trusts, ridge, bend, coefficients, chances, gradient, inverse)
            if _invert(inverse):
                break
        gain = 0.0
        for a in range(size):
            step[a] = 0.0
            for b in range(size):
                step[a] += inverse[a, b] * gradient[b]
            gain += step[a] * gradient[a] / 2
        if not gain > tolerance:
            break
        before, length, move = loss, 1.0, 1.0
        while True:  # go the whole step, and then back by halves until the loss has fallen
            for a in range(size):
                coefficients[1 + a // width, a % width] += move * step[a]
            loss = _loss(design, members, weights, ridge, robustness, coefficients, scores, chances, trusts)
            if loss <= before - 0.1 * length * gain or length < 1e-12:
                break
            length /= 2
            move = -length
        if length < 1e-12:
            break
    return loss


@kernel
def _loss(
    design: Floats,
    members: Ints,
    weights: Floats,
    ridge: float,
    robustness: float,
    coefficients: Floats,
    scores: Floats,
    chances: Floats,
    trusts: Floats,
) -> float:
    """The penalised loss; it fills in the scores, the probabilities, and each row's weight times ``p**q``."""
    n_classes, n_rows = scores.shape
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] = 0.0
        for j in range(len(design) if k else 0):
            factor = coefficients[k, j]
            for i in range(n_rows):
                scores[k, i] += factor * design[j, i]
    loss = _row_losses(members, weights, robustness, scores, chances, trusts)
    for j in range(len(design)):  # the penalty is on differences between classes, so their order does not matter
        total = squares = 0.0
        for k in range(n_classes):
            total += coefficients[k, j]
            squares += coefficients[k, j] ** 2
        loss += (ridge if j else _INTERCEPT_RIDGE) / 2 * (squares - total * total / n_classes)
    return loss


@kernel
def _row_losses(
    members: Ints, weights: Floats, robustness: float, scores: Floats, chances: Floats, trusts: Floats
) -> float:
    """The rows' total loss; it fills in the probabilities and trusts. Every loop is over rows, and so vectorises."""
    n_classes, n_rows = scores.shape
    tops, totals, surprises = np.zeros(n_rows), np.zeros(n_rows), np.empty(n_rows)
    for k in range(n_classes):
        for i in range(n_rows):
            tops[i] = scores[k, i] if k == 0 or scores[k, i] > tops[i] else tops[i]
    for k in range(n_classes):
        for i in range(n_rows):
            chances[k, i] = _falling_exp(scores[k, i] - tops[i])
            totals[i] += chances[k, i]
    for i in range(n_rows):
        surprises[i] = tops[i] - scores[members[i], i]
    for i in range(n_rows):
        surprises[i] += _small_log(totals[i])
        totals[i] = 1 / totals[i]
    loss = 0.0
    for i in range(n_rows):
        trusts[i] = weights[i] * _falling_exp(-robustness * surprises[i])
        loss += (weights[i] - trusts[i]) / robustness if robustness else weights[i] * surprises[i]
    for k in range(n_classes):
        for i in range(n_rows):
            chances[k, i] *= totals[i]
    return loss


@kernel
def _falling_exp(x: float) -> float:
    """exp(x) for x up to 0, and no less than exp(-100). Numba's own exponential keeps a loop from vectorising."""
    y = (x if x > -100.0 else -100.0) / 128
    value = 1.0
    for k in range(13, 0, -1):
        value = 1 + value * (y * (1 / k))
    for _ in range(7):
        value *= value
    return value


@kernel
def _small_log(x: float) -> float:
    """log(x) for x from 1 to about 30, by the series of artanh on its fourth root."""
    root = np.sqrt(np.sqrt(x))
    z, value = (root - 1) / (root + 1), 0.0
    for k in range(29, 0, -2):
        value = value * (z * z) + 1 / k
    return float(8 * z * value)


@kernel
def _derivatives(
    design: Floats,
    members: Ints,
    weights: Floats,
    ridge: float,
    bend: float,
    coefficients: Floats,
    chances: Floats,
    gradient: Floats,
    hessian: Floats,
) -> None:
    """The downhill gradient and the Hessian, over the coefficients of every class but the first."""
    (width, n_rows), n_classes = design.shape, len(chances)
    factors = np.empty(n_rows)
    for k in range(1, n_classes):
        for i in range(n_rows):
            factors[i] = weights[i] * ((members[i] == k) - chances[k, i])
        for a in range(width):
            total = mean = 0.0
            for i in range(n_rows):
                total += factors[i] * design[a, i]
            for m in range(n_classes):
                mean += coefficients[m, a] / n_classes
            gradient[(k - 1) * width + a] = total - (ridge if a else _INTERCEPT_RIDGE) * (coefficients[k, a] - mean)
        for m in range(1, k + 1):
            for i in range(n_rows):
                misses = ((members[i] == k) - chances[k, i]) * ((members[i] == m) - chances[m, i])
                factors[i] = weights[i] * (chances[k, i] * ((k == m) - chances[m, i]) - bend * misses)
            first, second = (k - 1) * width, (m - 1) * width
            for a in range(width):
                for b in range(a + 1):
                    total = (a == b) * (ridge if a else _INTERCEPT_RIDGE) * ((k == m) - 1 / n_classes)
                    for i in range(n_rows):
                        total += factors[i] * design[a, i] * design[b, i]
                    hessian[first + a, second + b] = hessian[first + b, second + a] = total
                    hessian[second + b, first + a] = hessian[second + a, first + b] = total


@kernel
def _invert(matrix: Floats) -> bool:
    """In place, by Gauss-Jordan elimination; false if the matrix was not positive definite."""
    positive = True
    for k in range(len(matrix)):
        positive &= matrix[k, k] > 0
        pivot = 1 / max(matrix[k, k], 1e-14)
        matrix[k, k] = 1.0
        row = matrix[k]
        for b in range(len(row)):
            row[b] *= pivot
        for a in range(len(matrix)):
            if a != k:
                factor, matrix[a, k] = matrix[a, k], 0.0
                for b in range(len(row)):
                    matrix[a, b] -= factor * row[b]
    return positive


@kernel
def _left_out(
    design: Floats,
    members: Ints,
    weights: Floats,
    robustness: float,
    followers: Ints,
    scores: Floats,
    chances: Floats,
    trusts: Floats,
    inverse: Floats,
) -> float:
    """Without a group, the fit moves by ``H⁻¹g / (1 - h)``: g is its pull, and h its share of the curvature there.

    It uses up the chances and trusts. Each row holds its group's sums, so that the loops run over rows and vectorise.
    """
    (width, n_rows), n_classes, size = design.shape, len(scores), len(inverse)
    pulls, shifts, step = np.empty((size, n_rows)), np.zeros(scores.shape), np.empty(n_rows)
    mean, own_shift, whole, own = np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows)
    for a in range(size):
        k, column = 1 + a // width, design[a % width]
        for i in range(n_rows):
            pulls[a, i] = trusts[i] * ((members[i] == k) - chances[k, i]) * column[i]
        _sum_in_groups(pulls[a], followers)
    for a in range(size):
        for i in range(n_rows):
            step[i] = 0.0
        for b in range(size):
            factor = inverse[a, b]
            for i in range(n_rows):
                step[i] += factor * pulls[b, i]
        shift, column = shifts[1 + a // width], design[a % width]
        for i in range(n_rows):
            whole[i] += step[i] * pulls[a, i]
            shift[i] += step[i] * column[i]
    for k in range(1, n_classes):
        for i in range(n_rows):
            mean[i] += chances[k, i] * shifts[k, i]
            own[i] += chances[k, i] * shifts[k, i] ** 2
            own_shift[i] += (members[i] == k) * shifts[k, i]
    for i in range(n_rows):
        own[i] = trusts[i] * (own[i] - mean[i] ** 2 - robustness * (own_shift[i] - mean[i]) ** 2)
    _sum_in_groups(own, followers)
    for i in range(n_rows):
        leverage = own[i] / (whole[i] + 1e-300)
        step[i] = 1 / (1 - (leverage if leverage < _MOST_LEVERAGE else _MOST_LEVERAGE))
    for k in range(n_classes):
        for i in range(n_rows):
            shifts[k, i] = scores[k, i] - step[i] * shifts[k, i]
    return _row_losses(members, weights, robustness, shifts, chances, trusts)


@kernel
def _sum_in_groups(values: Floats, followers: Ints) -> None:
    """Replace the values of each group's rows by their sum."""
    for i in followers:
        values[i] += values[i - 1]
    for f in range(len(followers) - 1, -1, -1):
        values[followers[f] - 1] = values[followers[f]]
