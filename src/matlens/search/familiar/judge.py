"""How good a sum is: its error on left-out groups, its price, and whether it is sound."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.search.familiar.factors import (
    MOST_FACTORS,
    UNITY,
    Factor,
    Range,
    Term,
    Word,
    columns_of,
    price_of,
    sign_for,
)
from matlens.search.familiar.kernels import Trial, fit_sums
from matlens.search.familiar.shelf import Shelf
from matlens.search.growth.table import Table

MOST_CONSTANTS, MOST_OPERATIONS, MOST_SWITCHES = 15, 40, 4
_EXACT = 0.04  # a fit that leaves less than this share of the variance is a law
_OPPOSED = 0.1  # what is added to the logarithm of the squared error for a quantity that is pulled both ways
# Made-up rows dilute every gain, and themselves guard against luck, so prices count less beside them.
_GUIDED_THRIFT = 0.5
_PADDING = (UNITY,) * MOST_FACTORS


@dataclass(frozen=True, eq=False)
class Ground:
    """What a search stands on.

    Attributes:
        table: The rows, with a column for each word, in runs of one group.
        probes: The words' values, shape (words, points), at far points where a formula must still be plausible.
        limits: For each task, the least and the greatest plausible value.
        most_inputs: The most distinct properties or columns in a formula.
        guided: The table with made-up rows among its own, which may steer the choice of terms.
    """

    words: Sequence[Word]
    table: Table
    probes: Floats
    limits: Sequence[tuple[float, float]]
    most_inputs: int | None = None
    guided: Table | None = None


Sum: TypeAlias = tuple[tuple[Term, ...], Term]
"""Some terms, and the fade that multiplies them all."""


class Judged(NamedTuple):
    """A sum, which a ``fade`` may multiply as a whole. A lower score is better."""

    score: float
    terms: tuple[Term, ...]
    fade: Term = ()
    misfit: float = math.inf


class Judge:
    """Scores sums on some ground, remembering every column and every sum that it has met."""

    def __init__(self, ground: Ground, is_guided: bool = False) -> None:
        self.ground, self.words = ground, ground.words
        self.table = table = ground.guided if ground.guided and is_guided else ground.table
        self.is_guided = table is ground.guided
        self.thrift, self.most_factors = (_GUIDED_THRIFT, 2) if self.is_guided else (1.0, MOST_FACTORS)
        self.dtype = np.float32 if self.is_guided else np.float64  # of shortlists: a guided fit is far from exact
        self.tasks, self.n_rows = table.tasks, len(table)
        self.scale = np.concatenate([task.scale for task in self.tasks])
        self.values = np.hstack([table.columns, ground.probes])
        self.edges = [np.flatnonzero(np.r_[1, np.diff(table.groups[task.rows]), 1]) for task in self.tasks]
        # Rows of one group are neither independent nor all the same.
        self.evidence = [
            math.sqrt(len(task) * len(np.unique(ground.table.groups[task.rows]))) for task in ground.table.tasks
        ]
        self.floors = [1e-13 * float(np.sum((task.scale * task.target) ** 2)) + 1e-300 for task in self.tasks]
        self._trials = [
            Trial(task.rows.start, self.n_rows, task.target, task.scale, edges, float(low), float(high), floor, exact)
            for task, edges, (low, high), floor in zip(self.tasks, self.edges, ground.limits, self.floors, strict=True)
            for exact in [_EXACT * len(task) * task.target.var()]
        ]
        self._has_trends = any(word.trend for word in self.words)
        self.forced: tuple[Term, ...] = tuple((Factor(i),) for i, word in enumerate(self.words) if word.term)
        self._surcharges: dict[int, float] = {}
        self._prices: dict[Term, float] = {}
        self._columns, self._scaled = Shelf[Factor](), Shelf[Factor]()
        self._misfits: dict[Sum, float] = {}

    @cached_property
    def ranges(self) -> list[Range]:
        return Range.of_each(self.table.columns)

    def columns(self, factors: Sequence[Factor]) -> Floats:
        """Some factors' values on the rows, and then on the probes."""
        return self._columns.take(factors, self._made).reshape(len(factors), self.values.shape[1])

    def _made(self, factors: list[Factor]) -> Floats:
        return columns_of(factors, self.values)

    def _places(self, terms: Sequence[Term]) -> Ints:
        """Where their factors' columns are kept, shape (terms, ``MOST_FACTORS``)."""
        factors = [factor for term in terms for factor in (*term, *_PADDING)[:MOST_FACTORS]]
        return np.array(self._columns.places(factors, self._made)).reshape(-1, MOST_FACTORS)

    def design(self, terms: Sequence[Term], fade: Term) -> Floats:
        """The intercept's column and the terms', times the fade on the rows. At a probe the sum must stand alone."""
        places = self._places([(), *terms])
        columns: Floats = self._columns.rows[places].prod(axis=1)
        if fade:
            columns[:, : self.n_rows] *= self.columns(fade)[:, : self.n_rows]
        return columns

    def rows_of(self, terms: Sequence[Term], fade: Term) -> Floats:
        """Positive multiples of the terms times the fade, on the rows alone, in the precision of a shortlist."""
        columns = self._scaled.take([term[0] if term else UNITY for term in terms], self._made_small)
        for i in range(1, max(map(len, terms))):
            longer = [place for place, term in enumerate(terms) if term[i:]]
            columns[longer] *= self._scaled.take([terms[place][i] for place in longer], self._made_small)
        return columns * self._scaled.take(fade, self._made_small) if fade else columns

    def _made_small(self, factors: list[Factor]) -> Floats:
        """To at most 1, and with nothing so small that its powers underflow."""
        own = self.columns(factors)[:, : self.n_rows]
        own *= np.ldexp(1.0, -np.frexp(np.maximum(own.max(axis=1), -own.min(axis=1)))[1])[:, None]
        return (own.round(5, own) if self.is_guided else own).astype(self.dtype)

    def price(self, term: Term) -> float:
        if term not in self._prices:
            surcharge = sum(self._surcharges.get(factor.place, 0.0) for factor in term)
            self._prices[term] = self.thrift * price_of(term, self.words) + surcharge
        return self._prices[term]

    def sign(self, term: Term) -> int | None:
        """The sign that its coefficient needs: 0 if either will do, and None if neither."""
        return sign_for(term, self.words) if self._has_trends else 0

    def surcharge(self, by_place: dict[int, float]) -> None:
        """Make every use of these words dearer."""
        self._surcharges, self._prices = by_place, {}

    def __call__(self, terms: Sequence[Term], fade: Term = (), any_size: bool = False) -> Judged:
        return self.each([(terms, fade)], any_size)[0]

    def each(self, sums: Iterable[tuple[Sequence[Term], Term]], any_size: bool = False) -> list[Judged]:
        """Judge many sums, each with its fade. Those of one size are fitted in one go, while other threads run."""
        ordered = [((*self.forced, *sorted(t for t in terms if t not in self.forced)), fade) for terms, fade in sums]
        allowed = dict.fromkeys(own for own in ordered if self.fits_limits(*own, any_size))
        new = [own for own in allowed if own not in self._misfits]
        for size in {len(terms) for terms, _ in new}:
            alike = [own for own in new if len(own[0]) == size]
            for own, fits in zip(alike, self._fits(alike).tolist(), strict=True):
                self._misfits[own] = self._misfit(own[0], fits)
        return [self._priced(*own) if own in allowed else Judged(math.inf, *own) for own in ordered]

    def _priced(self, terms: tuple[Term, ...], fade: Term) -> Judged:
        misfit = self._misfits[terms, fade]
        return Judged(misfit + sum(map(self.price, terms)) + (self.price(fade) if fade else 0), terms, fade, misfit)

    def fits_limits(self, terms: Sequence[Term], fade: Term, any_size: bool = False) -> bool:
        n_switches, n_constants, n_operations = map(sum, zip(*map(_bulk, (*terms, fade)), strict=True))
        if n_switches > MOST_SWITCHES:
            return False
        if most := self.ground.most_inputs:
            variables = (self.words[factor.place].variable for term in (*terms, fade) for factor in term)
            if len({variable.source or variable.name for variable in variables}) > most:
                return False
        return any_size or _is_short(len(terms), n_constants, n_operations)

    def has_room(self, terms: Sequence[Term], fade: Term) -> bool:
        """Whether the limits on size allow one more term of the simplest kind."""
        _, n_constants, n_operations = map(sum, zip(*map(_bulk, (*terms, fade, (Factor(0),))), strict=True))
        return _is_short(len(terms) + 1, n_constants, n_operations)

    def fit(self, found: Judged) -> tuple[Floats, Floats]:
        """Each task's coefficients, the intercept first, and each one's squared error on left-out groups."""
        fits = self._fits([(found.terms, found.fade)])[0]
        return fits[:, 2:], fits[:, 0]

    def _fits(self, sums: Sequence[Sum]) -> Floats:
        """For each of these sums of one size, and each task, a row as :func:`fit_sums` gives it."""
        places = self._places([term for terms, fade in sums for term in (fade, (), *terms)])
        places = places.reshape(len(sums), -1, MOST_FACTORS)
        return np.array([fit_sums(self._columns.rows, places, trial) for trial in self._trials]).swapaxes(0, 1)

    def _misfit(self, terms: tuple[Term, ...], fits: list[list[float]]) -> float:
        signs, misfit = [self.sign(term) for term in terms], 0.0
        for evidence, (error, charge, _, *weights) in zip(self.evidence, fits, strict=True):
            pairs = zip(signs, weights, strict=True)
            if not error < math.inf or any(sign is None or sign * weight < 0 for sign, weight in pairs):
                return math.inf
            misfit += evidence * (math.log(error) + charge + _OPPOSED * _opposes(terms, weights))
        return misfit


@lru_cache(maxsize=2**14)
def _bulk(term: Term) -> tuple[int, int, int]:
    """Its switches, constants and operations."""
    switches = sum(bool(factor.width) for factor in term)
    return switches, sum(factor.n_constants for factor in term), sum(factor.n_operations for factor in term)


def _is_short(n_terms: int, n_constants: int, n_operations: int) -> bool:
    return 1 + n_terms + n_constants <= MOST_CONSTANTS and n_terms + n_operations <= MOST_OPERATIONS


def _opposes(terms: Sequence[Term], weights: Sequence[float]) -> bool:
    """Whether two terms of one quantity pull it opposite ways, each alone or under a switch."""
    ways: dict[int, bool] = {}
    for term, weight in zip(terms, weights, strict=True):
        smooth = [factor for factor in term if not factor.width]
        if len(smooth) == 1 and ways.setdefault(smooth[0].place, rises := weight * smooth[0].slope > 0) != rises:
            return True
    return False
