"""Rows that repeat one specimen although no label says so: most of their inputs are equal, or nearly."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Floats, Ints
from matlens.folds import equal_rows, first_rows, linked, numbered

FEWEST_GROUPS = 5
_MANY_GROUPS = 10  # fewer may be the levels of a factor, if only the target speaks for them
_LOGGED = 2  # so many columns may vary in a specimen; twice as many if the target ignores them
_BEYOND_CHANCE = 3
_PROBES, _POINTS_AT_ONCE = 128, 1024
_WIDEST_ANALYSIS = 0.03  # the distance between two analyses of one alloy, in atomic fractions
_WIDEST_SCATTER = 0.4  # the same between other inputs, in standard deviations


def equal_but_logged(values: Floats, target: Floats) -> Iterator[tuple[Ints, Bools]]:
    """Groupings in which all columns are equal but a few, each with the mask of those that are.

    Args:
        values: The inputs, shape (rows, columns); none is constant.
        target: The ranks of the target, NaN where it has no value.
    """
    n_rows, codes = len(values), np.empty(values.shape, np.int32, order="F")
    untied = 0
    for place, column in enumerate(values.T):
        codes[:, place] = numbered(column)
        if (untied := untied + (codes[:, place].max() > 0.95 * n_rows)) > 2 * _LOGGED:
            return
    n_distinct = equal_rows(codes).max() + 1
    is_graded = len(np.unique(target)) > _MANY_GROUPS  # rows of one class agree all too easily
    for varied in _patterns(codes):
        groups = equal_rows(codes[:, ~varied])
        if n_distinct - groups.max() - 1 < max(0.05 * n_rows, 3):
            continue
        are_few = varied.sum() <= _LOGGED
        may_agree = (are_few or is_graded) and _are_planned(groups) and not _is_crossed(groups, codes[:, varied])
        is_specimen = are_few and _is_fingerprint(values[:, ~varied], groups)
        if is_specimen or (may_agree and _agree(groups, target, values[:, varied])):
            yield groups, ~varied


def nearly_equal(values: Floats, target: Floats) -> Iterator[tuple[Ints, Bools]]:
    """The same for tight clusters, as where every input was measured again for each test."""
    if values.shape[1] < 2 or len(values) < 2 * _MANY_GROUPS:
        return
    points = (values - values.mean(axis=0)) / values.std(axis=0)
    columns = np.ascontiguousarray(points.T, np.float32)
    gaps = np.array([_gaps_to_nearest(columns, row) for row in _probes(len(points), 24)])
    loosest = np.argsort(-np.median(gaps, axis=0))
    for n_logged in range(min(_LOGGED, values.shape[1] - 2) + 1):
        kept = ~np.isin(np.arange(values.shape[1]), loosest[:n_logged])
        if np.median(np.linalg.norm(gaps[:, kept], axis=1)) > _WIDEST_SCATTER:
            continue
        groups = _clusters(points[:, kept], _WIDEST_SCATTER)
        if groups is not None and _agree(groups, target, values):
            yield groups, kept
            return
    kept = np.median(np.abs(np.diff(points, axis=0)), axis=0) < _WIDEST_SCATTER
    if kept.sum() >= max(2, len(kept) - _LOGGED):
        groups = _runs(points[:, kept], 2 * _WIDEST_SCATTER)
        if groups is not None and _agree(groups, target, values):
            yield groups, kept


def analysed_again(fractions: Floats, target: Callable[[], Floats]) -> Ints | None:
    """Groups of compositions that differ only by the scatter of an analysis, if the table is mostly such.

    The target's ranks are asked for only if the compositions leave a doubt.
    """
    groups = _clusters(fractions, _WIDEST_ANALYSIS)
    groups = _runs(fractions, 2 * _WIDEST_ANALYSIS) if groups is None else groups
    if groups is None:
        return None
    firsts = fractions[np.unique(groups, return_index=True)[1]][groups]
    others = np.flatnonzero((fractions != firsts).any(axis=1))
    pairs = [(fractions[row], firsts[row]) for row in others[_probes(len(others), _PROBES)]]
    if np.mean([_is_series(*pair) for pair in pairs]) > 0.5:
        return None
    has_three = np.median(np.count_nonzero(fractions, axis=1)) >= 3
    return groups if has_three or _agree(groups, target(), fractions) else None


def scatter_within(groups: Ints, values: Floats) -> Floats:
    """Each column's pooled variance within the groups."""
    return np.asarray((_centred(groups, values) ** 2).sum(axis=0) / max(len(groups) - len(np.unique(groups)), 1))


def n_unrelated(values: Floats) -> int:
    return len(_unrelated(values))


def _unrelated(values: Floats) -> list[Ints]:
    """The columns' ranks, once only for columns that rise or fall together as T and 1/T do."""
    found = {}
    for column in values.T:
        ranks = np.unique(column, return_inverse=True)[1]
        found[min(ranks.tobytes(), (ranks.max() - ranks).tobytes())] = ranks
    return list(found.values())


def _probes(n_rows: int, count: int) -> Ints:
    return np.random.default_rng(0).permutation(n_rows)[:count]


def _centred(groups: Ints, values: Floats) -> Floats:
    """The values less their group's mean. Equal ones give exact zeros."""
    groups = numbered(groups)
    moved = values - values[first_rows(groups)][groups]
    totals = np.zeros((groups.max(initial=-1) + 1, values.shape[1]))
    np.add.at(totals, groups, moved)
    return np.asarray(moved - (totals / np.bincount(groups)[:, None])[groups])


def _patterns(codes: Ints) -> list[Bools]:
    """The sets of columns in which rows most often differ from those most like them."""
    seen: Counter[tuple[int, ...]] = Counter()
    for row in _probes(len(codes), 48):
        differs = codes != codes[row]
        counts = differs.sum(axis=1, dtype=np.int16)
        near = np.flatnonzero((counts > 0) & (counts <= min(2 * _LOGGED, codes.shape[1] - 1)))
        nearest = near[np.argsort(counts[near], kind="stable")[:3]]
        seen.update({tuple(np.flatnonzero(differs[other]).tolist()) for other in nearest})
    most = max(seen.values(), default=0)
    common = sorted((pattern for pattern, count in seen.most_common(4) if 3 * count >= most), key=len, reverse=True)
    return [np.isin(np.arange(codes.shape[1]), pattern) for pattern in common]


def _pairs(groups: Ints) -> float:
    sizes = np.bincount(groups)
    return float((sizes * (sizes - 1.0)).sum() / (len(groups) * (len(groups) - 1.0)))


def _is_fingerprint(values: Floats, groups: Ints) -> bool:
    """Whether the columns are equal together far more often than each alone explains. In a grid they are not."""
    by_chance = np.prod([_pairs(ranks) for ranks in _unrelated(values)])
    return bool(_pairs(groups) > _BEYOND_CHANCE * by_chance + 10 / len(groups) ** 2)  # and by five pairs


def _are_planned(groups: Ints) -> bool:
    """Whether most rows are repeated, and together or equally often, as chance ties between rounded values are not."""
    sizes = np.bincount(groups)
    are_together = np.count_nonzero(np.diff(groups)) < 1.2 * len(sizes)
    return bool((sizes[groups] > 1).mean() >= 0.75 and (are_together or np.bincount(sizes).max() >= 0.6 * len(sizes)))


def _is_crossed(groups: Ints, varied: Ints) -> bool:
    """Whether nearly every group meets every level of some column, as in a designed grid."""
    fills = (len(np.unique(groups * (own.max() + 1) + own)) / (own.max() + 1) for own in varied.T.astype(np.int64))
    return bool(max(fills) >= 0.8 * (groups.max() + 1))


def _agree(groups: Ints, target: Floats, varied: Floats) -> bool:
    """Whether there are many groups, within which the target hardly changes and follows none of the columns."""
    known = np.isfinite(target)
    groups, target, varied = groups[known], target[known], varied[known]
    n_groups = len(np.unique(groups))
    n_free = len(groups) - n_groups
    if n_groups < _MANY_GROUPS or n_free < 5 or scatter_within(groups, target[:, None])[0] > 0.3 * target.var():
        return False
    # By signs, lest two specimens that fell into one group pass for a trend.
    own, others = np.sign(_centred(groups, target[:, None])[:, 0]), np.sign(_centred(groups, varied).round(12))
    explained = (own @ others) ** 2 / np.maximum((own @ own) * (others**2).sum(axis=0), 1e-300)
    return bool(explained.max() < 0.12 + 5 / n_free)


def _gaps_to_nearest(columns: NDArray[np.float32], row: int) -> Floats:
    """How far a row is from its nearest in each column, by a distance that forgives a few large gaps."""
    gaps = columns - columns[:, [row]]
    distances = np.sqrt(np.abs(gaps, out=gaps), out=gaps).sum(axis=0)
    return np.asarray(gaps[:, np.where(distances > 0, distances, np.inf).argmin()] ** 2)


def _clusters(points: Floats, widest: float) -> Ints | None:
    """Clusters that hold most of the points, if there is a radius that can grow by two thirds and reach few more."""
    copies = equal_rows(points.round(9))
    points = points[first_rows(copies)] if copies[-1] < len(points) - 1 else points
    if len(points) < 2 * _MANY_GROUPS:
        return None
    radii = widest * 2 ** (np.arange(-44, 3) / 4)
    reached = _n_within(points, points[_probes(len(points), _PROBES)], radii) - 1
    totals = reached.sum(axis=0)
    growth = np.where((reached[:, :-3] > 0).mean(axis=0) >= 0.5, totals[3:] / np.maximum(totals[:-3], 1), np.inf)
    if growth.min() > 1.35:
        return None
    from scipy.spatial import KDTree

    radius = min(radii[np.argmax(growth <= growth.min() + 0.03) + 3], widest)
    near = KDTree(points).query(points, k=min(12, len(points)), distance_upper_bound=radius)[1]
    rows, slots = np.nonzero(near < len(points))
    groups = linked(len(points), rows, near[rows, slots])
    return groups[copies] if groups.max() + 1 >= FEWEST_GROUPS else None


def _n_within(points: Floats, centres: Floats, radii: Floats) -> Ints:
    """How many points lie within each radius of each centre, shape (centres, radii)."""
    counts = np.zeros((len(centres), len(radii) + 1), int)
    lifted = np.column_stack([-2 * centres, np.ones(len(centres)), (centres**2).sum(axis=1)])
    for first in range(0, len(points), _POINTS_AT_ONCE):
        part = points[first : first + _POINTS_AT_ONCE]
        squares = (lifted @ np.column_stack([part, np.einsum("ij,ij->i", part, part), np.ones(len(part))]).T).ravel()
        near = np.flatnonzero(squares <= radii[-1] ** 2)
        np.add.at(counts, (near // len(part), np.searchsorted(radii**2, squares[near], side="right")), 1)
    return counts.cumsum(axis=1)[:, :-1]


def _runs(points: Floats, widest: float) -> Ints | None:
    """Runs of equally many rows, if the steps within them are far shorter than those between."""
    moves = np.diff(points, axis=0)
    steps = np.sqrt(np.einsum("ij,ij->i", moves, moves))
    for size in range(2, 13) if np.mean(steps < widest) > 0.4 else ():  # even in pairs, half of the steps are within
        is_between = np.arange(1, len(points)) % size == 0
        if len(points) % size == 0 and len(points) >= _MANY_GROUPS * size:
            within = np.quantile(steps[~is_between], 0.95)
            if 0 < within < min(widest, np.median(steps[is_between]) / 2, np.quantile(steps[is_between], 0.2)):
                return np.arange(len(points)) // size
    return None


def _is_series(one: Floats, other: Floats) -> bool:
    """Whether two compositions differ by design: all elements but one or two keep their proportions."""
    both = (one > 0) & (other > 0)
    ratios = np.sort(one[both] / other[both])
    n_ratios = 1 + np.count_nonzero(np.diff(ratios) > 1e-6)
    return bool(n_ratios < len(ratios) and n_ratios <= 3) or bool(((one > 0) != (other > 0)).any() and n_ratios == 1)
