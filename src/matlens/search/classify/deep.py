"""The deep search for classes: descriptors ranked by a logistic model's loss on left-out groups.

As for numbers, it overshoots the wanted size and prunes back, swaps each term with the others held, and solves l0
on what it has met. The best single term is often a compromise that belongs to no good pair, so it also restarts from
others. Least-squares stand-ins for the logistic loss propose candidates through the same screening
pass and l0 kernel, and an exact logistic fit judges each proposal.
"""

from collections import defaultdict
from math import comb, inf, isfinite
from typing import NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.space import Space
from matlens.runtime import current
from matlens.search.classify.logistic import Fit, fit_each
from matlens.search.classify.problem import ClassProblem
from matlens.search.classify.working import MOST_CONTRASTS, RecentBest, contrasts, promising_subsets
from matlens.search.outcome import Outcome, Terms
from matlens.search.problem import Regression

_LARGE_SPACE = 2e5
_OVERSHOOT = 2
_ROUNDS = 2
_RESTARTS = 3
# A restart needs a term whose correlation with each term of every earlier start is below this.
_UNLIKE = 0.95
# What an operation must take off the left-out loss; a row on the boundary costs about as much.
_PRICE_OF_OPERATION = 0.7
# Exact fits in one step: with many rows the least-squares ranking is nearly the true one, and fewer are needed.
_FITTED_ROWS, _FEWEST_FITS, _MOST_FITS = 30_000, 6, 20
# Likewise the candidates that a pass hands on.
_SHORTLISTED_ROWS, _FEWEST_FROM_PASS, _MOST_FROM_PASS = 2**18, 50, 200
# Beside two terms, a new one moves the fit little. A third of the fits, and passes for the worst classes, then do.
_LATER_CONTRASTS = 2
_SUBSETS = 2e6
_POOL = 200


class _Entry(NamedTuple):
    """Entries sort best first."""

    loss: float
    n_operations: int
    terms: Terms
    fit: Fit


def deep(space: Space, problem: ClassProblem) -> Outcome:
    """The best descriptors of each size up to the settings' largest."""
    search = _Search(space, problem, thorough=True)
    for stage in _stages(space):
        search.explore(stage)
    return search.outcome()


def _stages(space: Space) -> list[Space]:
    """In a large space, compromises crowd out simple true terms. So its stored lower levels are searched first."""
    return [Space(space.nodes, space.families[:1]), space] if len(space) > _LARGE_SPACE else [space]


def quick(space: Space, problem: ClassProblem) -> Outcome:
    """One narrow round of passes for each term, then swaps on the shortlist: a cheap stand-in when validating."""
    search = _Search(space, problem, thorough=False)
    search.grow((), problem.settings.largest)
    for size in range(1, problem.settings.largest + 1):
        search.swap(search.best(size), whole=False)
    return search.outcome()


class _Search:
    def __init__(self, space: Space, problem: ClassProblem, thorough: bool) -> None:
        self.space, self.problem, self.largest = space, problem, problem.settings.largest
        from_pass = int(np.clip(_SHORTLISTED_ROWS // len(problem), _FEWEST_FROM_PASS, _MOST_FROM_PASS))
        n_fits = int(np.clip(_FITTED_ROWS // len(problem), _FEWEST_FITS, _MOST_FITS))
        self.shortlist = RecentBest(space, problem, from_pass if thorough else _FEWEST_FROM_PASS)
        self.n_fits = n_fits if thorough else _FEWEST_FITS
        self.first_contrasts = MOST_CONTRASTS if thorough else _LATER_CONTRASTS
        self.entries: defaultdict[int, dict[Terms, _Entry]] = defaultdict(dict)
        self._extensions: dict[tuple[Terms, Terms], tuple[int, Terms]] = {}
        self._passes: set[Terms] = set()
        self._solved: dict[int, Terms] = {}
        self._guided: dict[Terms, Regression] = {}

    def explore(self, space: Space) -> None:
        """Go on from what is known, with whole passes over the given part of the space."""
        self.shortlist.space, self._passes, size = space, set(), self.problem.settings.n_terms
        self.grow((), max(self.largest, min(self.largest + _OVERSHOOT, self.problem.n_groups // 5)))
        self.settle()
        self.restart(size or min(2, self.largest))
        wanted = [size] if size else range(1, self.largest + 1)
        for _ in range(_ROUNDS):
            before = [self.best(size) for size in wanted]
            for terms in before:
                self.swap(terms, whole=True)
            self.settle()
            if before == [self.best(size) for size in wanted]:
                break

    def best(self, size: int) -> Terms:
        """The best descriptor of a size; no terms if there is none yet."""
        return min(self.entries[size].values()).terms if self.entries[size] else ()

    def columns(self, terms: Terms) -> Floats:
        return self.problem.standardised(self.space.nodes.evaluate(np.array(terms, dtype=np.int64)))

    def entry(self, terms: Terms) -> _Entry:
        """Of terms in rising order, which are fitted unless they have been."""
        return self.entries[len(terms)].get(terms) or self.all_entries([terms])[0]

    def all_entries(self, rivals: list[Terms], start: list[Floats] | None = None) -> list[_Entry]:
        """Of descriptors of one size. New ones are fitted, from the coefficients of first terms that they share."""
        names = [tuple(sorted(terms)) for terms in rivals]
        if new := [terms for terms, name in zip(rivals, names, strict=True) if name not in self.entries[len(name)]]:
            self._enter(np.array(new, dtype=np.int64), start)
        return [self.entries[len(name)][name] for name in names]

    def extend(self, held: Terms, guide: Terms, whole: bool) -> Terms:
        """The held terms and the best one to add, judged near the fit of ``guide``; or no terms."""
        if held and current().should_stop():
            return ()
        whole = whole and held not in self._passes
        version, best = self._extensions.get((held, guide), (-1, ()))
        if version == self.shortlist.version and not whole:
            return best
        columns, joint, is_short = self.columns(held), self._contrasts(guide), len(held) < 2
        probe, _ = joint.probe(np.tile(columns, len(joint) // len(self.problem)))
        if whole:
            self._passes.add(held)
            self.shortlist.refill(probe, self.first_contrasts if is_short else _LATER_CONTRASTS, held)
        keys = self.shortlist.best(probe, held, self.n_fits if is_short else self.n_fits // 3 + 1)
        found = self.all_entries([(*held, key) for key in keys.tolist()], self.entry(held).fit.coefficients)
        best = min(found).terms if found else ()
        self._extensions[held, guide] = self.shortlist.version, best
        return best

    def grow(self, terms: Terms, size: int) -> None:
        """Add the best term until there are ``size``, then drop the least useful one until one is left."""
        while len(terms) < size and (longer := self.extend(terms, terms, whole=True)):
            terms = longer
        while len(terms) > 1:
            terms = min(self.all_entries(_without_each(terms))).terms

    def swap(self, terms: Terms, whole: bool) -> None:
        """Replace a term by the best one given the others, until no such swap helps."""
        tried: set[Terms] = set()
        while untried := [held for held in _without_each(terms) if held not in tried]:
            held = untried[0]
            tried.add(held)
            if whole and not held:
                self._passes.discard(held)  # the first pass knew nothing yet of where the boundary lies
            if other := self.extend(held, terms, whole):
                terms = min(self.entry(other), self.entry(terms)).terms

    def restart(self, size: int) -> None:
        """Begin again from smaller descriptors that are good and unlike each other."""
        if size < 2 or not self.entries[size - 1]:
            return
        taken = [self.columns(self.best(size - 1))]
        for entry in sorted(self.entries[size - 1].values()):
            columns = self.columns(entry.terms)
            if all((np.abs(columns @ other.T) / len(self.problem)).max(axis=1).min() < _UNLIKE for other in taken):
                taken.append(columns)
                self.swap(self.extend(entry.terms, entry.terms, whole=True), whole=True)
                if len(taken) > _RESTARTS:
                    break

    def settle(self) -> None:
        """Take the small steps: on the shortlist, from each size to the next, and l0 on the pool."""
        for size in range(1, self.largest + 1):
            if smaller := self.best(size - 1):
                self.extend(smaller, smaller, whole=False)
            self.swap(self.best(size), whole=False)
            self._solve(size)
            self.swap(self.best(size), whole=False)
        for size in range(self.largest, 1, -1):
            self.all_entries(_without_each(self.best(size)))

    def outcome(self) -> Outcome:
        ranked, front = [], []
        for size in range(1, self.largest + 1):
            entries = sorted(self.entries[size].values())
            if not entries:
                break
            distinct = {f"{entry.fit.loss:.5e}": entry for entry in reversed(entries)}
            ranked.append([entry.terms for entry in sorted(distinct.values())[: self.problem.settings.n_best]])
            fewest = np.minimum.accumulate([entry.n_operations for entry in entries])
            front += [entries[i].terms for i in np.unique(fewest, return_index=True)[1]]
        pool = self._promising(self.largest, _POOL)
        return Outcome(ranked, pool, correlation_ratios(self.problem, self.columns(tuple(pool))), front)

    def _contrasts(self, guide: Terms) -> Regression:
        """The steps of a swap have one guide, so the last answer is kept."""
        if guide not in self._guided:
            self._guided = {guide: contrasts(self.problem, self.entry(guide).fit.coefficients, self.columns(guide))}
        return self._guided[guide]

    def _enter(self, rivals: Ints, start: list[Floats] | None) -> None:
        """Fit descriptors whose keys have the shape (descriptors, terms)."""
        keys, places = np.unique(rivals, return_inverse=True)
        fits = fit_each(self.problem, self.columns(tuple(keys))[places], start)
        counts = self.space.nodes.n_operations(keys)[places].sum(axis=1).tolist()
        for terms, fit, n_operations in zip(rivals.tolist(), fits, counts, strict=True):
            name = tuple(sorted(terms))
            order = [0, *(1 + terms.index(key) for key in name)]
            fit = fit._replace(coefficients=[own.take(order, axis=1) for own in fit.coefficients])
            loss = round(fit.left_out + _PRICE_OF_OPERATION * n_operations, 6) if isfinite(fit.left_out) else inf
            self.entries[len(name)][name] = _Entry(loss, n_operations, name, fit)

    def _promising(self, size: int, count: int) -> Ints:
        """The terms of the best descriptors of the sizes up to one more than this, rank by rank."""
        sizes = (sorted(self.entries[other].values()) for other in range(size + 1, 0, -1))
        places = sorted((rank, i, entry.terms) for i, own in enumerate(sizes) for rank, entry in enumerate(own))
        return np.array(list(dict.fromkeys(key for *_, terms in places for key in terms))[:count], dtype=np.int64)

    def _solve(self, size: int) -> None:
        best = self.best(size)
        if len(best) < 2 or self._solved.get(size) == best or current().should_stop():
            return
        self._solved[size] = best
        most = min(_POOL, _FITTED_ROWS * 40 // len(self.problem) + size)
        count = next(count for count in range(most, 0, -1) if comb(count, size) <= _SUBSETS)
        keys = self._promising(size, count)
        n_fits = self.n_fits if size < 3 else _FEWEST_FITS
        self.all_entries(promising_subsets(self.space, self._contrasts(best), keys, size, n_fits))


def correlation_ratios(problem: ClassProblem, columns: Floats) -> Floats:
    """The root of the share of each standardised column's variance that lies between the classes."""
    cells = np.unique(problem.tasks * len(problem) + problem.members, return_inverse=True)[1]
    weights = (cells[:, None] == np.arange(cells.max() + 1)) * problem.weights[:, None]
    return np.asarray(np.sqrt((np.square(columns @ weights) / weights.sum(axis=0)).sum(axis=1) / weights.sum()))


def _without_each(terms: Terms) -> list[Terms]:
    return [terms[:i] + terms[i + 1 :] for i in range(len(terms))]
