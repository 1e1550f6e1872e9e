"""Greedy steps and swaps: quickly on resamples, to learn which quantities recur, and then with care on all rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from matlens.arrays import Floats
from matlens.runtime import current
from matlens.search.familiar.factors import Factor, Term, neighbours, switch
from matlens.search.familiar.judge import Ground, Judge, Judged
from matlens.search.familiar.pool import Pool

_PATIENCE, _FEWEST_SIZES = 2, 5
_ROUNDS, _SHORTLIST, _RESTARTS, _RESAMPLES = 3, 3, 3, 12
_GAMMA_SHAPE = 1 / 0.7  # of the groups' random weights
_UNSTABLE = 3.0  # the surcharge on a quantity that no resample chose; it ends at half of them
_FADE_FAVOUR, _RESHAPING_PRICE = 25.0, 2.0
_PATTERN = 0.1  # the correlation of neighbours' misses that counts, beyond two standard errors
_NEARLY_EXACT, _HARDLY = 0.06, 0.02  # shares of the variance, and of the squared error


@dataclass(frozen=True, eq=False)
class Found:
    """The sums that a search met.

    Attributes:
        ranked: For each size that was reached, its sums, best first.
        resampled: The terms that the search chose on each resample.
    """

    ranked: list[list[Judged]]
    resampled: list[tuple[Term, ...]]
    pool: Pool


def search(judge: Judge, largest: int, exact: bool, seed: int) -> Found:
    """Sums of up to ``largest`` terms. Unless that size is asked for, it ends once more terms no longer pay."""
    samples = _resamples(judge, np.random.default_rng(seed))
    pool = Pool(judge, (), samples)
    faded = _faded(judge, samples, largest)
    if faded and faded[0] < judge(_quick(pool, 0, largest)).score + _FADE_FAVOUR:
        pool, judge = faded[1], faded[1].judge
    resampled = [_quick(pool, sample, largest) for sample in range(1, len(samples))]
    if not judge.is_guided:  # made-up rows steady the choice themselves
        used = [{factor.place for term in terms for factor in term} for terms in resampled]
        kept = {place: float(np.mean([place in own for own in used])) for place in range(len(judge.words))}
        judge.surcharge({place: _UNSTABLE * max(1 - 2 * share, 0) for place, share in kept.items()})
        pool.reprice()
    climb = _Climb(pool, exact)
    climb.grow(largest)
    if not exact:
        for terms in sorted(set(resampled), key=lambda terms: judge(terms, pool.fade))[:_RESTARTS]:
            climb.improved(climb.note(terms)[0], may_resize=largest)
        if not judge.is_guided:
            climb.improved(climb.polished(climb.note(_additive(pool, largest))[0]), may_resize=largest)
        climb.polish(2 if judge.is_guided else largest)
        # A fitted threshold may leave another term idle.
        for _ in range(bool(climb.met) * (1 if judge.is_guided else _ROUNDS)):
            climb.polished(climb.improved(min(map(min, climb.met.values())), may_resize=largest))
        climb.extend(min(largest, _FEWEST_SIZES))
    else:
        climb.polish(largest)
    ranked = [sorted(climb.met[size]) for size in sorted(climb.met) if size]
    return Found([_led_by_plainest(judge, sums) for sums in ranked] if judge.is_guided else ranked, resampled, pool)


def _led_by_plainest(judge: Judge, sums: list[Judged]) -> list[Judged]:
    """The best sum loses each factor and power that hardly helps, as a guided search pays little for them."""

    def plainer(term: Term) -> Iterator[Term]:
        for i, factor in enumerate(term):
            if term[1:]:
                yield (*term[:i], *term[i + 1 :])
            if factor.shape == "power" and factor.size != 1:
                yield (*term[:i], Factor(factor.place), *term[i + 1 :])

    found = sums[0]
    while True:
        others = (
            ([new if own == term else own for own in found.terms], found.fade)
            for term in found.terms
            for new in plainer(term)
            if new not in found.terms
        )
        best = min(judge.each(others, any_size=True), key=lambda own: own.misfit, default=None)
        if best is None or best.misfit > found.misfit + _HARDLY * sum(judge.evidence):
            return [found._replace(score=sums[0].score), *(own for own in sums[1:] if own.terms != found.terms)]
        found = best


def leaves_a_pattern(ground: Ground, largest: int) -> bool:
    """Whether a quick search leaves much unexplained, and misses like rows alike. Only then can a richer model guide.

    Where the truth is a short sum with noise, the terms would otherwise follow that model's errors.
    """
    judge = Judge(ground)
    terms = _quick(Pool(judge, (), np.ones((1, judge.n_rows))), 0, largest)
    if judge(terms).misfit - judge(()).misfit < sum(judge.evidence) * math.log(_NEARLY_EXACT):
        return False
    design, pairs = judge.design(terms, ()), []
    for task, weights in zip(judge.tasks, judge.fit(Judged(0.0, terms))[0], strict=True):
        misses = task.target - weights @ design[:, task.rows]
        points, which = np.unique(task.columns.T, axis=0, return_inverse=True)
        misses = np.bincount(which, misses) / np.bincount(which) / (misses.std() or 1)
        points = (points - points.mean(axis=0)) / np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), np.inf)
        distances = np.square(points).sum(axis=1) - 2 * points @ points.T
        np.fill_diagonal(distances, np.inf)
        pairs.append([misses, misses[distances.argmin(axis=1)]])
    own, nearest = np.hstack(pairs)
    return bool(own @ nearest > (_PATTERN + 2 / math.sqrt(len(own))) * (own @ own))


def _resamples(judge: Judge, rng: np.random.Generator) -> Floats:
    """Weights for the rows: all alike, and then at random for whole groups, as in the Bayesian bootstrap."""
    groups = np.unique(judge.table.groups, return_inverse=True)[1]
    weights = rng.gamma(_GAMMA_SHAPE, 1 / _GAMMA_SHAPE, (_RESAMPLES, groups.max() + 1))[:, groups]
    return np.vstack([np.ones(judge.n_rows), weights])


def _quick(pool: Pool, sample: int, largest: int) -> tuple[Term, ...]:
    """Steps and swaps by the training error and the prices alone."""
    terms, n_forced = list(pool.judge.forced), len(pool.judge.forced)
    for _ in range(2):
        while len(terms) < largest and (best := pool.best(terms, 1, sample)):
            if best[0][1] <= 0:
                break
            terms.append(best[0][0])
        for term in terms[n_forced:]:
            terms.remove(term)
            if (best := pool.best(terms, 1, sample)) and best[0][1] > 0:
                terms.append(best[0][0])
    return tuple(terms)


def _additive(pool: Pool, largest: int) -> tuple[Term, ...]:
    """A quick search without products. An early product can hide that its two factors merely add."""
    pool.prices[[len(term) > 1 for term in pool.terms]] = math.inf
    terms = _quick(pool, 0, largest)
    pool.reprice()
    return terms


def _faded(judge: Judge, samples: Floats, largest: int) -> tuple[float, Pool] | None:
    """The pool under the likeliest switch that takes the whole formula to zero, with the score of a quick search."""
    fades = [
        (switch(place, "below", threshold, width * values.spread),)
        for place, (word, values) in enumerate(zip(judge.words, judge.ranges, strict=True))
        if word.may_fade and values.has_three
        for threshold in np.linspace(values.low, values.high, 9)[2:].tolist()
        for width in (0.25, 0.5)
    ]
    if not fades:
        return None
    # What fades with heat as a whole has no term that grows with it, and no other regimes.
    words = [
        replace(word, trend=word.trend or -(word.with_heat or 0), may_switch=word.may_switch and word.with_heat != 0)
        for word in judge.words
    ]
    judge = Judge(replace(judge.ground, words=words), judge.is_guided)
    if min(judge.each(((), fade) for fade in fades)).score >= judge(()).score:
        return None
    # Alone, a fade also stands in for the early softening, and so comes out too broad.
    starts = {
        min(judge.each((terms, fade) for fade in fades)).fade
        for terms in ((), [(Factor(fades[0][0].place, size=0.5),)])
    }
    best = []
    for fade in sorted(starts):
        found = judge(_quick(Pool(judge, fade, samples[:1]), 0, largest), fade)
        while (better := min(_reshaped(judge, found, only_fade=True), default=found)) < found:
            found = better
        best.append(found)
    return min(best).score, Pool(judge, min(best).fade, samples)


def _reshaped(judge: Judge, found: Judged, only_fade: bool = False, any_size: bool = False) -> list[Judged]:
    """The sum with one constant of one factor changed."""

    def others(term: Term) -> Iterator[Term]:
        for i, factor in enumerate(term):
            for other in neighbours(factor, judge.words[factor.place], judge.ranges[factor.place]):
                yield (*term[:i], other, *term[i + 1 :])

    changed = [(found.terms, fade) for fade in others(found.fade)]
    for i, term in enumerate(() if only_fade else found.terms):
        changed += [((*found.terms[:i], other, *found.terms[i + 1 :]), found.fade) for other in others(term)]
    return judge.each(changed, any_size)


class _Climb:
    """The careful search. The training error makes a shortlist at each step, and the judge chooses from it."""

    def __init__(self, pool: Pool, any_size: bool) -> None:
        self.pool, self.judge, self.any_size = pool, pool.judge, any_size
        self.met: dict[int, set[Judged]] = {}

    def note(self, *sums: tuple[Term, ...]) -> list[Judged]:
        judged = self.judge.each(((terms, self.pool.fade) for terms in sums), self.any_size)
        for found in judged:
            if found.score < math.inf:
                self.met.setdefault(len(found.terms), set()).add(found)
        return judged

    def larger(self, terms: tuple[Term, ...]) -> list[tuple[Term, ...]]:
        return [(*terms, term) for term, _ in self.pool.best(terms, _SHORTLIST, any_size=self.any_size)]

    def grow(self, largest: int) -> None:
        found = best = self.note(self.judge.forced)[0]
        while len(found.terms) < largest:
            larger = min(self.note(*self.larger(found.terms)), default=None)
            if larger is None or larger.score == math.inf:
                break
            best = min(best, found := self.improved(larger))
            if not self.any_size and len(found.terms) >= max(len(best.terms) + _PATIENCE, _FEWEST_SIZES):
                break

    def improved(self, found: Judged, may_resize: int = 0) -> Judged:
        """After swapping terms, and with ``may_resize`` also dropping them or adding up to that many."""
        for _ in range(0 if current().should_stop() else _ROUNDS):
            start = found
            for term in start.terms[len(self.judge.forced) :]:
                rest = tuple(other for other in found.terms if other != term)
                simpler = [(*rest, part) for part in combinations(term, len(term) - 1) if part and part not in rest]
                simpler += [rest] if may_resize and rest else []
                found = min([found, *self.note(*self.larger(rest), *simpler)])
            if len(found.terms) < may_resize:
                found = min([found, *self.note(*self.larger(found.terms))])
            if found == start:
                break
        return found

    def polished(self, found: Judged) -> Judged:
        """With its thresholds, widths and powers fitted. A slight gain is not worth a change."""
        for _ in range(2 * _ROUNDS if self.judge.is_guided else 5 * _ROUNDS):
            better = min(_reshaped(self.judge, found, any_size=self.any_size), default=found)
            if better.score >= found.score - _RESHAPING_PRICE * (1 if self.judge.is_guided else 0.1):
                break
            self.met.setdefault(len(better.terms), set()).add(found := better)
        return found

    def polish(self, count: int) -> None:
        """Polish the leaders of that many sizes, the best first."""
        for found in sorted(min(sums) for size, sums in self.met.items() if size)[:count]:
            self.polished(found)

    def extend(self, fewest: int) -> None:
        """Go beyond the limits on size, if a few rich terms reached them, since a user may ask for any small size."""
        self.any_size = True
        while self.met and (size := max(self.met)) < fewest:
            self.note(*self.larger(min(self.met[size]).terms))
            if max(self.met) == size:
                break
