"""The inner loops that grow trees, for extra trees and for boosting alike.

Each row has a weight h and a pull g for each output. A leaf's value is G / (H + ridge), with G and H the sums over
its rows, and a split is the better the more it raises the sum of G² / (H + ridge). With g = h y that is least squares,
and for 0/1 columns the Gini criterion (Geurts et al. 2006). With the loss's slopes it is a step of Newton's method.

The loops are scalar, since Numba takes long to compile array expressions.
"""

from typing import NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints, kernel

LEAF = -1
_CLEARLY = 1 + 1e-12  # a smaller gain is rounding, and the first of equal splits stands
_SLIVER = 1e-12


class Rules(NamedTuple):
    """How a tree grows.

    Attributes:
        n_tried: The columns that are drawn for each split. More are drawn while none of them can be split.
        n_bins: If above 0, each column offers its best cut between that many bins. Otherwise it offers a random cut.
        most_leaves: The best splits are made first, up to this many leaves. 0 is no limit.
    """

    n_tried: int
    least_rows: int
    n_bins: int
    most_leaves: int
    ridge: float


class Course(NamedTuple):
    """What boosting follows from tree to tree. Without rows in ``outcomes``, all trees learn from the same pulls.

    Attributes:
        outcomes: Shape (outputs, rows). The trees take turns at the outputs.
        scores: What the trees so far give for them, as log-odds if ``is_classes``.
        expected: Room for the same as values or probabilities, which stay for a whole round.
    """

    outcomes: Floats
    weights: Floats
    scores: Floats
    expected: Floats
    rate: float
    is_classes: bool


class Nodes(NamedTuple):
    """Trees end to end. A node's right child follows its left one, and ``values`` has shape (nodes, outputs)."""

    features: Ints
    thresholds: Floats
    lefts: Ints
    values: Floats


class Room(NamedTuple):
    """What a tree is grown in.

    Attributes:
        order: The rows, with those of each node together from ``spans[node, 0]`` up to ``spans[node, 1]``.
        facts: For each node, the least and the greatest value that the trends allow, and the gain of its split.
        waiting: The leaves that can be split.
    """

    order: Ints
    spare: Ints
    spans: Ints
    facts: Floats
    waiting: Ints
    drawn: Ints
    scratch: Floats
    packed: Ints
    bins: Ints
    sums: Floats
    whole: Floats

    @classmethod
    def of(cls, n_rows: int, n_columns: int, n_sums: int, n_nodes: int, n_bins: int) -> "Room":
        shapes = n_rows, n_rows, (n_nodes, 2), (n_nodes, 3), n_nodes, n_columns, n_rows, n_rows, n_bins
        return cls(*map(np.empty, (*shapes, (n_sums, n_rows), n_sums), "IIIdIIfqqdd"))  # type: ignore[arg-type]


@kernel
def _draw(seed: int, drawn: Ints, tried: int) -> float:
    """Move a random one of the columns not yet tried to the next place, and give a random number from 0 to 1.

    The bits are SplitMix64's, so a tree depends on its seed alone, whichever thread grows it.
    """
    z = np.uint64(seed + tried) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    high, low = z >> np.uint64(32), (z ^ (z >> np.uint64(31))) & np.uint64(2**32 - 1)
    here, other = np.uint64(tried), np.uint64(tried) + (high * np.uint64(len(drawn) - tried) >> np.uint64(32))
    drawn[here], drawn[other] = drawn[other], drawn[here]
    return float(np.int64(low) * 2.0**-32)


@kernel
def _merit(h_left: float, g_left: float, h_right: float, g_right: float, sign: int, low: float, high: float) -> float:
    """Of a split with these sums; far below zero if it goes against the column's sign."""
    if sign and sign * (min(max(g_right / h_right, low), high) - min(max(g_left / h_left, low), high)) <= 0:
        return -np.inf
    return (g_left * g_left * h_right + g_right * g_right * h_left) / (h_left * h_right)


@kernel
def _random_split(
    columns: Floats,
    rows: Ints,
    sums: Floats,
    whole: Floats,
    signs: Ints,
    limits: tuple[float, float],
    rules: Rules,
    seed: int,
    drawn: Ints,
    x: Floats,
) -> tuple[float, int, float]:
    """The merit, column and threshold of the best of one random cut in each of some columns.

    Args:
        sums: Begins with the h and g of the ``rows``, whose totals are ``whole``.
    """
    n, best, feature, threshold = np.uint64(len(rows)), -1.0, LEAF, 0.0
    for tried in range(len(drawn)):
        if best >= 0 and (tried >= rules.n_tried or n == 2):  # two rows can part in one way only
            break
        share = _draw(seed, drawn, tried)
        f = drawn[tried]
        least = most = columns[f, rows[0]]
        for i in range(n):
            x[i] = value = columns[f, rows[i]]
            least, most = value if value < least else least, value if value > most else most
        cut = np.float32(least + share * (most - least))
        if most - least <= 1e-7 or cut >= most:
            continue
        h, g, count = 0.0, 0.0, 0.0
        for i in range(n):
            is_left = np.float64(x[i] <= cut)
            h, g, count = h + is_left * sums[0, i], g + is_left * sums[1, i], count + is_left
        if not (rules.least_rows <= count <= n - rules.least_rows and _SLIVER < h / whole[0] < 1 - _SLIVER):
            continue
        merit = _merit(h, g, whole[0] - h, whole[1] - g, signs[f], limits[0], limits[1])
        for k in range(2, len(whole)):
            g = 0.0
            for i in range(n):
                g += np.float64(x[i] <= cut) * sums[k, i]
            merit += _merit(h, g, whole[0] - h, whole[k] - g, 0, 0.0, 0.0)
        if merit > best * _CLEARLY:
            best, feature, threshold = merit, f, float(cut)
    return best, feature, threshold


@kernel
def _binned_split(
    codes: Ints,
    rows: Ints,
    sums: Floats,
    whole: Floats,
    signs: Ints,
    limits: tuple[float, float],
    rules: Rules,
    seed: int,
    drawn: Ints,
    packed: Ints,
    bins: Ints,
) -> tuple[float, int, float]:
    """The same for the best cut between the bins of some columns.

    A row's g and h are rounded into the two halves of one integer, so that adding it to a bin is one instruction.
    A side's number of rows is taken from its share of H (Ke et al. 2017).
    """
    n, best, feature, threshold, size = np.uint64(len(rows)), -1.0, LEAF, 0.0, 1e-300
    for i in range(n):
        size += abs(sums[1, i])
    g_unit, h_unit, total = size / 2**30, (whole[0] + 1e-300) / 2**30, 0
    for i in range(n):
        packed[i] = (np.int64(np.rint(sums[1, i] / g_unit)) << 32) + np.int64(sums[0, i] / h_unit + 0.5)
        total += packed[i]
    least = np.int64(2**30 * (rules.least_rows - 0.5) / n) + 1
    for tried in range(len(drawn)):
        if best >= 0 and tried >= rules.n_tried:
            break
        _draw(seed, drawn, tried)
        f, left = drawn[tried], 0
        for b in range(len(bins)):
            bins[b] = 0
        for i in range(n):
            bins[codes[f, rows[i]]] += packed[i]
        for b in range(len(bins)):
            left += bins[b]
            h_left, h_right = left & (2**32 - 1), (total - left) & (2**32 - 1)
            if h_right < least:
                break
            if h_left >= least:
                sides = h_left * h_unit + rules.ridge, (left >> 32) * g_unit
                others = h_right * h_unit + rules.ridge, ((total - left) >> 32) * g_unit
                merit = _merit(sides[0], sides[1], others[0], others[1], signs[f], limits[0], limits[1])
                if merit > best * _CLEARLY:
                    best, feature, threshold = merit, f, float(b)
    return best, feature, threshold


@kernel
def _pull(course: Course, k: int, pulls: Floats) -> None:
    """Set the pulls for the next tree of a booster, which serves the output ``k``."""
    outcomes, weights, scores, expected, _, is_classes = course
    for i in range(len(weights)):
        if not is_classes:
            expected[k, i] = scores[k, i]
        elif k == 0:
            for own in range(len(scores)):
                odds = 1 + np.exp(-scores[0, i]) if len(scores) == 1 else 1.0
                for other in range(len(scores)):
                    odds += np.exp(scores[other, i] - scores[own, i]) if other != own else 0.0
                expected[own, i] = 1 / odds
        pulls[0, i] = weights[i] * (expected[k, i] * (1 - expected[k, i]) if is_classes else 1.0)
        pulls[1, i] = weights[i] * (outcomes[k, i] - expected[k, i])


@kernel
def grow(
    columns: Floats,
    codes: Ints,
    pulls: Floats,
    course: Course,
    signs: Ints,
    rules: Rules,
    seeds: Ints,
    nodes: Nodes,
    sizes: Ints,
    room: Room,
) -> None:
    """Grow a tree from each seed into ``nodes``, and put the number of its nodes into ``sizes``.

    Args:
        columns: In single precision, shape (columns, rows); empty if the rules ask for bins.
        codes: The bins of the same, as bytes; or else empty.
        pulls: The rows' h and then each output's g, shape (1 + outputs, rows).
        signs: For each column, the direction that the one output must keep with it, or 0.
    """
    first, n_boosted = 0, len(course.outcomes)
    for tree in range(len(seeds)):
        if n_boosted:
            _pull(course, tree % n_boosted, pulls)
        own = Nodes(nodes.features[first:], nodes.thresholds[first:], nodes.lefts[first:], nodes.values[first:])
        sizes[tree] = _grow_one(columns, codes, pulls, signs, rules, seeds[tree], own, room)
        for node in range(sizes[tree]):
            if own.lefts[node] == LEAF:
                own.features[node], own.thresholds[node] = LEAF, 0.0
                for i in range(room.spans[node, 0], room.spans[node, 1] if n_boosted else 0):
                    course.scores[tree % n_boosted, room.order[i]] += course.rate * own.values[node, 0]
        first += sizes[tree]


@kernel
def _grow_one(
    columns: Floats, codes: Ints, pulls: Floats, signs: Ints, rules: Rules, seed: int, nodes: Nodes, room: Room
) -> int:
    n_sums, n_rows = pulls.shape
    order, spare, spans, facts, waiting, drawn, scratch, packed, bins, sums, whole = room
    for i in range(n_rows):
        order[i] = i
    for i in range(len(signs)):
        drawn[i] = i
    spans[0, 0], spans[0, 1], facts[0, 0], facts[0, 1] = 0, n_rows, -np.inf, np.inf
    n_nodes, n_seen, n_waiting = 1, 0, 0
    while True:
        is_full = n_nodes == 2 * rules.most_leaves - 1
        for node in range(n_seen, n_nodes):
            rows, low, high, own = order[spans[node, 0] : spans[node, 1]], facts[node, 0], facts[node, 1], 0.0
            for k in range(n_sums):
                total = 0.0
                for i in range(len(rows)):
                    sums[k, i] = pull = pulls[k, rows[i]]
                    total += pull
                whole[k] = total
                if k:
                    nodes.values[node, k - 1] = min(max(total / (whole[0] + rules.ridge), low), high)
                    own += total * total / (whole[0] + rules.ridge)
            nodes.lefts[node] = LEAF
            if len(rows) >= 2 * rules.least_rows and not is_full:
                stream = seed + node * len(signs)
                if rules.n_bins:
                    found = _binned_split(
                        codes, rows, sums, whole, signs, (low, high), rules, stream, drawn, packed, bins
                    )
                else:
                    found = _random_split(columns, rows, sums, whole, signs, (low, high), rules, stream, drawn, scratch)
                merit, nodes.features[node], nodes.thresholds[node] = found
                if merit + whole[0] > _CLEARLY * (whole[0] + own):
                    facts[node, 2], waiting[n_waiting] = merit - own, node
                    n_waiting += 1
        if is_full or not n_waiting:
            break
        n_seen, n_waiting = n_nodes, n_waiting - 1
        for i in range(n_waiting if rules.most_leaves else 0):
            if facts[waiting[i], 2] > facts[waiting[n_waiting], 2]:
                waiting[i], waiting[n_waiting] = waiting[n_waiting], waiting[i]
        _divide(
            columns, codes, pulls, signs, rules.ridge, nodes, waiting[n_waiting], n_nodes, order, spare, spans, facts
        )
        n_nodes += 2
    return n_nodes


@kernel
def _divide(
    columns: Floats,
    codes: Ints,
    pulls: Floats,
    signs: Ints,
    ridge: float,
    nodes: Nodes,
    node: int,
    child: int,
    order: Ints,
    spare: Ints,
    spans: Ints,
    facts: Floats,
) -> None:
    """Share a node's rows, which keep their order, and its range of values between two new children."""
    start, stop, f, threshold = (
        np.int64(spans[node, 0]),
        np.int64(spans[node, 1]),
        nodes.features[node],
        nodes.thresholds[node],
    )
    middle, n_right = start, 0
    for i in range(start, stop):
        order[middle] = spare[n_right] = row = order[i]
        goes_left = (codes[f, row] if len(codes) else columns[f, row]) <= threshold
        middle, n_right = middle + goes_left, n_right + 1 - goes_left
    for i in range(n_right):
        order[middle + i] = spare[i]
    nodes.lefts[node], low, high, between = child, facts[node, 0], facts[node, 1], 0.0
    spans[child, 0], spans[child, 1], spans[child + 1, 0], spans[child + 1, 1] = start, middle, middle, stop
    for own in range(child, child + 2):
        facts[own, 0], facts[own, 1], h, g = low, high, ridge, 0.0
        for i in range(spans[own, 0], spans[own, 1] if signs[f] else 0):
            h, g = h + pulls[0, order[i]], g + pulls[1, order[i]]
        between += min(max(g / h, low), high) / 2
    if signs[f]:
        facts[child + (signs[f] < 0), 1] = facts[child + (signs[f] > 0), 0] = between
