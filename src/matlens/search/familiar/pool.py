"""The candidates for terms, and what each would add to a sum on any resample of the rows."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from matlens.arrays import Floats
from matlens.search.familiar.factors import JOIN_PRICES, TERM_PRICE, Factor, Term, shapes_of
from matlens.search.familiar.judge import Judge
from matlens.search.familiar.kernels import additions
from matlens.search.familiar.shelf import Shelf

_STEPS, _KEPT_EACH_STEP = 14, 30
_LEAST_NEW = 0.15  # of a term's variance that the other terms must leave, which bars pairs that cancel
_MOST_PARENTS, _LEAST_SUPPORT = 64, 0.04


class Pool:
    """Every plain factor, and the products that were among the best at some step of a greedy search.

    Args:
        samples: The rows' weights in each resample, shape (resamples, rows). The first is the data themselves.
    """

    def __init__(self, judge: Judge, fade: Term, samples: Floats) -> None:
        self.judge, self.fade, self.n_rows = judge, fade, judge.n_rows
        factors = factors_of(judge)
        singles = [(factor,) for factor in factors]
        terms = dict.fromkeys(
            [(), *judge.forced, *singles, *(_Products(judge, fade, factors).promising() if factors else ())]
        )
        self.terms, self.places, self.weights = list[Term](), dict[Term, int](), samples * judge.scale**2
        self.columns, self.kinds, self.signs = np.empty((0, self.n_rows), judge.dtype), np.empty(0, int), np.empty(0)
        self.squares, self.overlaps = np.empty((2, len(judge.tasks), len(samples), 0))
        self.prices: Floats = np.empty(0)
        self.totals = self._by_task(judge.table.target, judge.table.target[None])[..., 0]
        self._kinds: dict[frozenset[int], int] = {}
        self._admit([term for term in terms if judge.sign(term) is not None])

    def _admit(self, terms: list[Term]) -> None:
        """Add candidates. Those of one kind have the same quantities."""
        judge, columns = self.judge, self.judge.rows_of(terms, self.fade)
        kinds = [self._kinds.setdefault(frozenset(own.place for own in term), len(self._kinds)) for term in terms]
        self.places |= {term: place for place, term in enumerate(terms, len(self.terms))}
        self.terms, self.columns = self.terms + terms, np.vstack([self.columns, columns]) if self.terms else columns
        self.kinds, self.prices = np.r_[self.kinds, kinds], np.r_[self.prices, self._prices_of(terms)]
        self.signs = np.r_[self.signs, [judge.sign(term) or 0 for term in terms]]
        self.squares = np.dstack([self.squares, self._by_task(np.ones(self.n_rows), columns**2)])
        self.overlaps = np.dstack([self.overlaps, self._by_task(judge.table.target, columns)])
        self._products = Shelf[tuple[Term | None, int]]()

    def reprice(self) -> None:
        self.prices = self._prices_of(self.terms)

    def _prices_of(self, terms: list[Term]) -> Floats:
        """The intercept is no candidate, though rounding may make it look new beside itself."""
        return np.array([self.judge.price(term) if term else np.inf for term in terms])

    def _by_task(self, column: Floats, others: Floats, samples: int | slice = slice(None)) -> Floats:
        """Weighted products of shape (tasks, resamples, others), or (tasks, others) on one resample."""
        weighted = (self.weights[samples] * column).astype(others.dtype)
        return np.array([weighted[..., task.rows] @ others[:, task.rows].T for task in self.judge.tasks], float)

    def _with_candidates(self, keys: list[tuple[Term | None, int]]) -> Floats:
        """Shape (keys, tasks, candidates): the weighted products of a term, or of the target, on a resample."""
        return np.array(
            [
                self.overlaps[:, sample]
                if term is None
                else self._by_task(self.columns[self.places[term]], self.columns, sample)
                for term, sample in keys
            ]
        )

    def scores(self, held: Sequence[Term], sample: int = 0) -> tuple[float, Floats]:
        """The misfit of the held terms on a resample, and that with each candidate added and paid for."""
        held = ((), *held)
        if strangers := [term for term in held if term not in self.places]:
            self._admit(strangers)
        slots = np.array(self._products.places([(term, sample) for term in (*held, None)], self._with_candidates))
        places, misfit, scores = np.array([self.places[term] for term in held]), 0.0, self.prices.copy()
        for t, (evidence, floor) in enumerate(zip(self.judge.evidence, self.judge.floors, strict=True)):
            own = self._products.rows[slots, t], places, self.squares[t, sample], self.totals[t, sample], self.signs
            misfit += additions(*own, _LEAST_NEW, evidence, floor, scores, np.empty((len(slots), len(slots))))
        return misfit, scores

    def best(
        self, held: Sequence[Term], count: int, sample: int = 0, any_size: bool = False
    ) -> list[tuple[Term, float]]:
        """The best additions that keep within the limits, each with what it gains beyond its price."""
        if not (any_size or self.judge.has_room(held, self.fade)):
            return []
        (misfit, scores), found = self.scores(held, sample), list[tuple[Term, float]]()
        while len(found) < count and scores[place := int(scores.argmin())] < np.inf:
            if self.judge.fits_limits([*held, self.terms[place]], self.fade, any_size):
                found.append((self.terms[place], misfit - float(scores[place])))
                if sum(self.kinds[self.places[term]] == self.kinds[place] for term, _ in found) > 1:
                    scores[self.kinds == self.kinds[place]] = np.inf
            scores[place] = np.inf
        return found


def factors_of(judge: Judge) -> list[Factor]:
    """The shapes of every word that varies, but for those with no value at some probe."""
    factors = [
        factor
        for place, (word, values) in enumerate(zip(judge.words, judge.ranges, strict=True))
        if values.high - values.low > 1e-9 * max(values.high, -values.low) and not word.term
        for factor in shapes_of(place, word, values)
    ]
    with np.errstate(all="ignore"):
        return [factors[i] for i in np.flatnonzero(np.isfinite(judge.columns(factors)).all(axis=1))]


class _Products:
    """Screens parents times factors at once, by matrix products, beside the terms of a greedy search."""

    def __init__(self, judge: Judge, fade: Term, factors: list[Factor]) -> None:
        self.judge, self.fade, self.factors = judge, fade, factors
        self.least_new = 1e-3 if judge.is_guided else 1e-6
        self.matrix = judge.rows_of([(factor,) for factor in factors], ())
        self.squared = self.matrix**2
        self.places = np.array([factor.place for factor in factors])
        self.prices = np.array([judge.price((factor,)) for factor in factors])
        self.basis = np.empty((0, judge.n_rows))
        self.residual = judge.scale * judge.table.target
        self.parents: list[Term] = []
        self._support: dict[tuple[int, ...], float] = {}
        self.columns = np.empty((0, judge.n_rows), judge.dtype)
        self.costs = np.empty((0, len(factors)))
        self.squares, self.new, self.overlaps = np.empty((3, len(judge.tasks), 0, len(factors)))

    def _columns(self, terms: Sequence[Term]) -> Floats:
        return self.judge.rows_of(terms, self.fade) * self.judge.scale

    def _with_factors(self, rows: Floats, matrix: Floats) -> Floats:
        rows = rows.astype(matrix.dtype, copy=False)
        return np.array([rows[:, task.rows] @ matrix[:, task.rows].T for task in self.judge.tasks], float)

    def promising(self) -> list[Term]:
        found: list[Term] = []
        plain = sorted(((f,) for f in self.factors if not f.width and f.size > 0), key=self.judge.price)
        for term in ((), *self.judge.forced):
            self._hold(term)
        self._adopt([(), *plain[:_MOST_PARENTS]])
        for _ in range(_STEPS):
            leaders = [term for term in self._leaders() if self.judge.sign(term) is not None]
            leaders = [term for term in leaders if self._is_supported(term)]
            if not leaders:
                break
            found += leaders
            self._hold(leaders[0])
            sizes = range(1, self.judge.most_factors)
            self._adopt([part for size in sizes for part in combinations(leaders[0], size) if part not in self.parents])
        return found

    def _is_supported(self, term: Term) -> bool:
        """A product of two rare solutes would only name the few measured rows that have both."""
        places = tuple(factor.place for factor in term if not factor.width) if term[1:] else ()
        if places not in self._support:
            self._support[places] = float(self.judge.ground.table.columns[list(places)].all(axis=0).mean())
        return self._support[places] >= _LEAST_SUPPORT

    def _adopt(self, parents: list[Term]) -> None:
        """Let these be multiplied by every factor of another quantity."""
        if not parents:
            return
        columns = self._columns(parents)
        squares = self._with_factors(columns**2, self.squared)
        stacked = (self.basis[:, None] * columns).reshape(-1, self.judge.n_rows)
        along = self._with_factors(stacked, self.matrix).reshape(len(squares), len(self.basis), *squares.shape[1:])
        self.squares = np.concatenate([self.squares, squares], axis=1)
        self.new = np.concatenate([self.new, squares - (along**2).sum(axis=1)], axis=1)
        self.overlaps = np.concatenate([self.overlaps, self._with_factors(columns * self.residual, self.matrix)], 1)
        costs = [
            np.where(np.equal.outer([factor.place for factor in parent], self.places).any(axis=0), np.inf, self.prices)
            + (self.judge.price(parent) + self.judge.thrift * (JOIN_PRICES[len(parent)] - TERM_PRICE) if parent else 0)
            for parent in parents
        ]
        self.parents, self.columns = self.parents + parents, np.vstack([self.columns, columns], dtype=self.judge.dtype)
        self.costs = np.vstack([self.costs, costs])

    def _hold(self, term: Term) -> None:
        direction, parts = self._columns([term])[0], []
        for task in self.judge.tasks:
            own, basis = direction[task.rows], self.basis[:, task.rows]
            size = np.linalg.norm(own)
            own -= (basis @ own) @ basis
            own *= 1 / length if (length := np.linalg.norm(own)) > 1e-7 * size else 0
            parts.append(own @ self.residual[task.rows])
            self.residual[task.rows] -= parts[-1] * own
        along = self._with_factors(self.columns * direction.astype(self.judge.dtype), self.matrix)
        self.new -= along**2
        self.overlaps -= along * np.array(parts)[:, None, None]
        self.basis = np.vstack([self.basis, direction])

    def _leaders(self) -> list[Term]:
        scores = self.costs.copy()
        for t, task in enumerate(self.judge.tasks):
            gains = self.overlaps[t] ** 2 / np.where(
                self.new[t] > self.least_new * self.squares[t], self.new[t], np.inf
            )
            rest = np.maximum(self.residual[task.rows] @ self.residual[task.rows] - gains, 0)
            scores += self.judge.evidence[t] * np.log(rest + self.judge.floors[t])
        count = min(_KEPT_EACH_STEP, scores.size - 1)
        best = np.sort(np.argpartition(scores, count, axis=None)[: count + 1])
        best = best[np.argsort(scores.flat[best], kind="stable")]
        pairs = (divmod(place, len(self.factors)) for place in best[np.isfinite(scores.flat[best])].tolist())
        return [tuple(sorted((*self.parents[parent], self.factors[factor]))) for parent, factor in pairs]
