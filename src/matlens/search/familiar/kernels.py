"""The inner loops: what each candidate would add to a sum, and how a sum does on groups that it has not seen.

They work in place and with scalars, since Numba takes long to compile whatever makes an array. A matrix ``lower`` of
``size`` unknowns has one more row, which holds a right-hand side and then the solution.
"""

from typing import NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints, kernel

MOST_CANCELLATION = 2.48
# Coefficients are held to soundness if that adds less than this share to the squared error. The constants of a law,
# which leaves next to nothing unexplained, may hardly be nudged.
_SOUND_COST, _NUDGE = 0.15, 0.02
# What is added to the logarithm of the squared error: for cancellation times the logarithm of its excess, and for
# values that cannot be made plausible.
_CANCELLING, _IMPLAUSIBLE = 0.6, 1.0
_MOST_PLANES, _ALMOST_ONE = 40, 1.001


class Trial(NamedTuple):
    """One task's rows, on which sums are fitted.

    Attributes:
        first: Where they begin among the points; the probes begin at ``first_probe``.
        edges: Where each group of rows begins, and where the last ends.
        low: The least plausible value at a probe; ``high`` is the greatest.
        floor: The squared error that rounding leaves.
        exact: The squared error below which a fit is a law.
    """

    first: int
    first_probe: int
    target: Floats
    scale: Floats
    edges: Ints
    low: float
    high: float
    floor: float
    exact: float


@kernel
def _gram(rows: Floats, count: int, start: int, stop: int, out: Floats) -> None:
    """The lower half of the first rows' products, over some columns."""
    for i in range(count):
        for j in range(i + 1):
            total = 0.0
            for n in range(np.uint64(start), np.uint64(stop)):
                total += rows[i, n] * rows[j, n]
            out[i, j] = total


@kernel
def _eliminate(lower: Floats, first: int, size: int) -> None:
    """Cholesky's factor, from the row ``first`` on. A repeated column gets an infinite pivot, and so no weight."""
    for i in range(first, size + 1):
        for j in range(i + (i < size)):
            rest = lower[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            lower[i, j] = rest / lower[j, j] if j < i else np.sqrt(rest) if rest > 1e-11 * lower[i, i] else np.inf


@kernel
def _substitute(lower: Floats, size: int) -> None:
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            lower[size, i] -= lower[j, i] * lower[size, j]
        lower[size, i] /= lower[i, i]


@kernel
def _whiten(lower: Floats, size: int, rows: Floats) -> None:
    """Make the first rows those of an orthonormal basis, and leave in the next what they do not explain."""
    for i in range(size + 1):
        factor = 1 / lower[i, i] if i < size else 1.0
        for j in range(i):
            weight = lower[i, j]
            for n in range(rows.shape[1]):
                rows[i, n] -= weight * rows[j, n]
        for n in range(rows.shape[1]):
            rows[i, n] *= factor


@kernel
def additions(
    products: Floats,
    held: Ints,
    squares: Floats,
    total: float,
    signs: Floats,
    least_new: float,
    evidence: float,
    floor: float,
    scores: Floats,
    lower: Floats,
) -> float:
    """The held terms' misfit, ``evidence * log(squared error + floor)``. Each score grows by that with its candidate.

    Args:
        products: Of each held term with every candidate, the intercept's first; and then the target's. It is used up.
        held: The held terms' places among the candidates.
        squares: Each candidate's product with itself; ``total`` is the target's.
        signs: The sign that each one's coefficient must have, or 0.
        least_new: The share of a candidate's variance that the held terms must leave. Otherwise its score is infinite.
    """
    size = len(held)
    for i in range(size + 1):
        for j in range(size):
            lower[i, j] = products[i, held[j]]
    _eliminate(lower, 0, size)
    _whiten(lower, size, products)
    for i in range(size):
        total -= lower[size, i] * lower[size, i]
    for n in range(len(squares)):
        new, gain = squares[n], products[size, n]
        for i in range(size):
            new -= products[i, n] * products[i, n]
        is_new = new > least_new * (squares[n] - products[0, n] * products[0, n]) and new > 1e-9 * squares[n]
        rest = total - gain * gain / new
        is_allowed = is_new and gain * signs[n] >= 0
        scores[n] += evidence * np.log(floor + (rest if rest > 0 else 0.0)) if is_allowed else np.inf
    return float(evidence * np.log(floor + (total if total > 0 else 0.0)))


def fit_sums(columns: Floats, sums: Ints, trial: Trial) -> Floats:
    """For each sum: its squared error on left-out groups, the charge if it is not sound, and then its coefficients.

    Each group is predicted by a fit to the others, in which a term that only that group determines counts as zero.

    Args:
        columns: Shape (factors, points).
        sums: Shape (sums, 1 + terms, 3): the places of each term's factors. The first row begins with that of the
            fade, which multiplies the whole sum on the rows. At a probe the sum must stand alone.
    """
    size, results = sums.shape[1] - 1, np.empty((len(sums), sums.shape[1] + 1))
    wide = np.empty((size + 1, len(trial.target))), np.empty((size + 1, columns.shape[1] - trial.first_probe))
    _fit_sums(columns, sums, trial, results, *wide, *np.empty((4, max(size, _MOST_PLANES) + 2, size + 2)))
    return results


@kernel
def _fit_sums(
    columns: Floats,
    sums: Ints,
    trial: Trial,
    results: Floats,
    basis: Floats,
    far: Floats,
    lower: Floats,
    small: Floats,
    spread: Floats,
    planes: Floats,
) -> None:
    size, n_rows = len(basis) - 1, basis.shape[1]
    for s in range(len(sums)):
        for i in range(size):
            a, b, c, fade, total = sums[s, i + 1, 0], sums[s, i + 1, 1], sums[s, i + 1, 2], sums[s, 0, 0], 0.0
            for n in range(n_rows):
                at = np.uint64(trial.first + n)
                basis[i, n] = value = columns[a, at] * columns[b, at] * columns[c, at] * columns[fade, at]
                total += value
            small[0, i] = mean = total / n_rows
            for n in range(n_rows):
                basis[i, n] -= mean
            for n in range(far.shape[1]):
                at = np.uint64(trial.first_probe + n)
                far[i, n] = columns[a, at] * columns[b, at] * columns[c, at]
        _gram(basis, size, 0, n_rows, spread)
        for i in range(size):
            mean = small[0, i]
            for n in range(n_rows):
                basis[i, n] = (basis[i, n] + mean) * trial.scale[n]
        for n in range(n_rows):
            basis[size, n] = trial.target[n] * trial.scale[n]
        _gram(basis, size + 1, 0, n_rows, lower)
        _eliminate(lower, 0, size)
        _whiten(lower, size, basis)
        _substitute(lower, size)
        error, unseen = 0.0, trial.floor
        for n in range(n_rows):
            error += basis[size, n] * basis[size, n]
        for group in range(len(trial.edges) - 1):
            unseen += _group_error(basis, trial.edges[group], trial.edges[group + 1], small)
        for i in range(size):
            small[0, i] = results[s, 2 + i] = lower[size, i]
        is_law, is_taken, charge, loss, attempt = error < trial.exact, False, 0.0, 0.0, 0
        for attempt in range(1 if is_law else 2):  # the second minds the probes alone
            most = np.inf if attempt else MOST_CANCELLATION
            loss = _made_sound(small, lower, spread, far, trial.low, trial.high, most, planes)
            is_taken = loss < (np.inf if attempt else unseen * (_NUDGE if is_law else _SOUND_COST))
            if is_taken:
                break
        for i in range(size):
            results[s, 2 + i] = small[1, i] = small[1, i] if is_taken else small[0, i]
        if attempt or not is_taken:
            excess = _cancellation(small, spread, size) / MOST_CANCELLATION
            charge = _SOUND_COST + _CANCELLING * np.log(excess) if excess > 1 else 0.0
        results[s, 0] = unseen + loss if is_taken else unseen
        results[s, 1] = charge if is_taken or is_law else charge + _IMPLAUSIBLE


@kernel
def _group_error(basis: Floats, start: int, stop: int, small: Floats) -> float:
    """The group's residuals grow by (1 - H)⁻¹, which is solved over its rows or over the terms, whichever are fewer."""
    size, count = len(basis) - 1, stop - start
    order = count if count <= size else size
    if count <= size:
        for i in range(count):
            small[order, i] = basis[size, start + i]
            for j in range(i + 1):
                total = 0.0
                for k in range(size):
                    total += basis[k, start + i] * basis[k, start + j]
                small[i, j] = total
        if count == 1:
            miss = small[1, 0] / (_ALMOST_ONE - small[0, 0])
            return float(miss * miss)
    else:
        _gram(basis, size + 1, start, stop, small)
    for i in range(order):
        for j in range(i + 1):
            small[i, j] = (_ALMOST_ONE if i == j else 0.0) - small[i, j]
    _eliminate(small, 0, order)
    _substitute(small, order)
    total = 0.0
    for n in range(count):
        if count <= size:
            miss = small[order, n]
        else:
            miss = basis[size, start + n]
            for i in range(size):
                miss += basis[i, start + n] * small[order, i]
            miss /= _ALMOST_ONE
        total += miss * miss
    return total


@kernel
def _cancellation(weights: Floats, spread: Floats, size: int) -> float:
    """That of ``weights[1]``. ``weights[2]`` gets the slopes of their sum's standard deviation."""
    apart, together = 0.0, 1e-300
    for i in range(size):
        weights[2, i] = 0.0
        for j in range(size):
            weights[2, i] += (spread[i, j] if j < i else spread[j, i]) * weights[1, j]
        together += weights[1, i] * weights[2, i]
        apart += abs(weights[1, i]) * np.sqrt(spread[i, i])
    for i in range(size):
        weights[2, i] /= np.sqrt(together)
    return float(apart / np.sqrt(together))


@kernel
def _made_sound(
    weights: Floats, lower: Floats, spread: Floats, far: Floats, low: float, high: float, most: float, planes: Floats
) -> float:
    """Put the sound coefficients nearest to ``weights[0]`` into ``weights[1]``, and give the squared error they add.

    Each bound that is broken becomes a plane, and Hildreth's method projects onto the planes met so far. The result
    is infinite if that does not end.

    Args:
        lower: The Cholesky factor of the columns' products.
        spread: Their products about their means.
        far: The columns at the probes, where the sum must lie from ``low`` to ``high``; and a spare row.
        most: What the terms' standard deviations may add up to, over that of their sum.
    """
    size, loss = len(far) - 1, 0.0
    slack, pull, shift = size, size + 1, _MOST_PLANES  # two further columns of the planes, and a further row
    for i in range(size):
        weights[1, i], planes[shift, i] = weights[0, i], 0.0
    for count in range(_MOST_PLANES):
        worst, side, excess, length = 0, 0.0, 0.0, 0.0
        for i in range(size):
            weight = weights[1, i]
            for n in range(far.shape[1]):
                far[size, n] = (far[size, n] if i else 0.0) + weight * far[i, n]
        for n in range(far.shape[1]):
            beyond = far[size, n] - high if far[size, n] > high else low - far[size, n]
            if beyond > excess:
                worst, side, excess = n, 1.0 if far[size, n] > high else -1.0, beyond
        if not (side or _cancellation(weights, spread, size) > most):
            return loss
        limit = (high if side > 0 else -low) - 0.005 * (high - low) if side else 0.0
        for i in range(size):
            apart = np.sqrt(spread[i, i]) * ((weights[1, i] > 0) - (weights[1, i] < 0))
            lower[size, i] = side * far[i, worst] if side else apart - 0.99 * most * weights[2, i]
            limit -= lower[size, i] * weights[0, i]
        _eliminate(lower, size, size)
        for i in range(size):
            length += lower[size, i] * lower[size, i]
        for i in range(size):
            planes[count, i] = lower[size, i] / np.sqrt(length)
        planes[count, slack], planes[count, pull], loss = limit / np.sqrt(length), 0.0, 0.0
        for _ in range(20):
            for p in range(count + 1):
                step = -planes[p, slack]
                for i in range(size):
                    step += planes[p, i] * planes[shift, i]
                step = -planes[p, pull] if step < -planes[p, pull] else step
                planes[p, pull] += step
                for i in range(size):
                    planes[shift, i] -= step * planes[p, i]
        for i in range(size):
            lower[size, i] = planes[shift, i]
            loss += planes[shift, i] * planes[shift, i]
        _substitute(lower, size)
        for i in range(size):
            weights[1, i] = weights[0, i] + lower[size, i]
    return np.inf
