"""The way into this package: from some ground to fitted formulas of every size, and an account of the chosen one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.errors import InputError
from matlens.expressions.constants import Constant
from matlens.expressions.expression import Written
from matlens.expressions.formula import Formula
from matlens.expressions.tree import PRODUCT, apply
from matlens.expressions.variables import Variable
from matlens.runtime import current
from matlens.search.cost import Cost
from matlens.search.discovery import Discovery, front_of
from matlens.search.familiar.account import Account
from matlens.search.familiar.accounting import account_of
from matlens.search.familiar.factors import Factor, Term, Word
from matlens.search.familiar.judge import Ground, Judge, Judged
from matlens.search.familiar.search import leaves_a_pattern, search
from matlens.search.fitting import digits
from matlens.search.growth.table import Table
from matlens.search.settings import SearchSettings

SEARCHED_ROWS = 3000
_CHANCE = 4.0  # what a search gains on noise with each term, factor or shape, in minus twice the log-likelihood


def familiar_sums(
    ground: Ground,
    settings: SearchSettings,
    targets: Sequence[Variable],
    seed: int,
    guide: Callable[[], Table] | None = None,
    is_shown: bool = True,
) -> tuple[Discovery[Formula], Account | None]:
    """Sums of every size up to a few beyond the best, or up to that which was asked for.

    Args:
        guide: Gives the table with made-up rows among its own, which may steer the choice of terms.
        is_shown: If not, there are no runners-up and no account.
    """
    sampled, most = replace(ground, table=ground.table.sample(SEARCHED_ROWS)), _largest(ground, settings)
    if guide and leaves_a_pattern(sampled, most):
        sampled = replace(sampled, guided=guide())
    is_guided = sampled.guided is not None
    found = search(Judge(sampled, is_guided), most, bool(settings.n_terms), seed)
    judge = Judge(replace(found.pool.judge.ground, table=ground.table))
    n_best = settings.n_best if is_shown else 1
    sizes = [
        list(islice((own for own in size if judge(own.terms, own.fade, True).score < np.inf), n_best))
        for size in found.ranked
    ]
    sizes = [[_as_shown(judge, own) for own in size] for size in sizes if size]
    if not sizes and judge.forced:
        raise InputError("The data call for a sign of an included term that goes against a trend. Drop one of them.")
    if not sizes:
        mean = (formulas_of(judge, Judged(0.0, ()), targets),)
        note = "No feature varies with the target, so the formula is a constant."
        return Discovery((mean,), mean, (), (), 1, (False,), len(found.pool.terms), (note,)), None
    # A size that cannot be had, as one below the number of included terms, answers with the next that can.
    largest = len(sizes[-1][0].terms)
    sizes = [next(size for size in sizes if len(size[0].terms) >= n) for n in range(1, largest + 1)]
    gains = _real_gains(judge, [size[0] for size in sizes])
    last = max((n for n, gain in enumerate(gains, 1) if gain), default=1)
    last = len(sizes) if is_guided and sum(gains) > 1 else last  # the made-up rows are then the guard against luck
    chosen = (
        sizes[-1][0]
        if settings.n_terms
        else min(
            (size[0] for size in sizes[:last]), key=lambda own: (not judge.fits_limits(own.terms, own.fade), own.score)
        )
    )
    ranked = tuple(tuple(formulas_of(judge, own, targets) for own in size) for size in sizes)
    units = [formula.train_rmse or 1.0 for formula in ranked[0][0]]
    front = front_of(
        (tasks for size in ranked for tasks in size),
        lambda tasks: float(np.linalg.norm(np.divide([formula.train_rmse for formula in tasks], units))),
    )
    pool = list(dict.fromkeys(term for terms in (chosen.terms, *found.resampled * is_shown) for term in terms))
    discovery = Discovery(
        ranked,
        front,
        tuple(written(judge, term) for term in pool),
        tuple(_correlation(judge, term) for term in pool),
        len(chosen.terms),
        gains,
        len(found.pool.terms),
        tuple(_notes(largest, settings)),
    )
    return discovery, account_of(judge, found, chosen) if is_shown else None


def familiar_cost(n_words: int, n_rows: int, settings: SearchSettings) -> Cost:
    """What one search should take, from timings of tables with 300 to 4,600 rows."""
    n_factors, n_searched = 8 * n_words, min(n_rows, SEARCHED_ROWS)
    held = 8 * n_rows * n_words + 50 * n_searched * (n_factors + 400)
    return Cost(n_factors * (1 + 2 * n_words), 100 * settings.largest, 0.4 + 8e-4 * n_searched, held, 0)


def _largest(ground: Ground, settings: SearchSettings) -> int:
    n_forced = sum(word.term is not None for word in ground.words)
    if n_forced > settings.largest:
        raise InputError(f"{n_forced} terms are to be included, but the formula may have only {settings.largest}.")
    room = max(np.unique(task.columns, axis=1).shape[1] for task in ground.table.tasks) - 2
    if (settings.n_terms or 1) > max(room, 1):
        raise InputError(
            f"A formula of {settings.n_terms} terms needs at least {settings.largest + 2} rows with different "
            f"inputs, and there are {room + 2}. Ask for fewer terms."
        )
    return settings.n_terms or max(min(settings.largest, room // 2), n_forced, 1)


def _real_gains(judge: Judge, sums: Sequence[Judged]) -> tuple[bool, ...]:
    """Whether each sum beats the smaller ones on the measured rows by more than a search would find in noise."""

    def score(found: Judged) -> float:
        misfit = float(np.log(judge.fit(found)[1]) @ [len(task) for task in judge.tasks])
        factors = [factor for term in (*found.terms, found.fade) for factor in term]
        chances = len(found.terms) + len(factors) + sum(factor.n_constants > 0 for factor in factors)
        return misfit * judge.table.independence + _CHANCE * chances

    scores = [score(found) for found in (Judged(0.0, ()), *sums)]
    return tuple(own < min(scores[: i + 1]) for i, own in enumerate(scores[1:]))


def _notes(largest: int, settings: SearchSettings) -> Iterator[str]:
    if current().stopped:
        yield "The search was cut short: these are the best formulas found so far, and it was not exhaustive."
    elif largest < (settings.n_terms or 0):
        yield f"The search ended at {largest} terms: no further term changes the fit."


def _correlation(judge: Judge, term: Term) -> float:
    column, target = judge.design([term], ())[1, : judge.n_rows], judge.table.target
    return float(abs(np.mean((column - column.mean()) * target)) / (column.std() * target.std() or 1))


def _as_shown(judge: Judge, found: Judged) -> Judged:
    """First the term that moves the rows most, on average. A lone switch faces the way in which it adds."""
    design = judge.design(found.terms, found.fade)
    weights, terms = judge.fit(found)[0][0, 1:], list(found.terms)
    for i, (factor, *others) in enumerate(terms):
        if factor.width and not others and weights[i] < 0 and not found.fade:
            terms[i] = (factor._replace(shape="above" if factor.shape == "below" else "below"),)
    columns = design[1:, judge.tasks[0].rows]
    order = np.argsort(-np.abs(weights * (columns.T - columns.mean(axis=1))).mean(axis=0), kind="stable")
    return found._replace(terms=tuple(terms[i] for i in order))


def written(judge: Judge, term: Term) -> Written:
    return _written(tuple(judge.words[factor.place] for factor in term), term)


@lru_cache(maxsize=512)
def _written(words: tuple[Word, ...], term: Term) -> Written:
    """Runners-up and folds share most of their terms."""
    if words[0].term:
        return words[0].term
    trees = [factor.tree(word.variable.name) for factor, word in zip(term, words, strict=True)]
    return Written.of(apply(PRODUCT, *trees) if trees[1:] else trees[0], [word.variable for word in words])


def formulas_of(judge: Judge, found: Judged, targets: Sequence[Variable]) -> tuple[Formula, ...]:
    """One formula for each task."""
    design, terms = judge.design(found.terms, found.fade), tuple(written(judge, term) for term in found.terms)
    formulas = []
    for task, target, edges, weights in zip(judge.tasks, targets, judge.edges, judge.fit(found)[0], strict=True):
        columns = design[:, task.rows]
        misses = (weights @ columns - task.target) * task.scale
        shapes = list(_shapes(judge, found, weights, design))
        slopes = np.vstack([columns, *(slope[task.rows] for _, slope in shapes)]) * task.scale
        errors = _standard_errors(slopes, misses, edges)
        rmse = float(np.sqrt(np.mean(misses**2)))
        formulas.append(
            Formula(
                terms=terms,
                coefficients=tuple(weights[1:].tolist()),
                intercept=float(weights[0]),
                target=target,
                train_rmse=rmse,
                standard_errors=tuple(errors[1 : len(weights)]),
                digits=digits(weights, columns, rmse, share=0.1, fewest=3),
                factor=written(judge, found.fade) if found.fade else None,
                shapes=tuple(
                    replace(own, standard_error=error)
                    for (own, _), error in zip(shapes, errors[len(weights) :], strict=True)
                ),
            )
        )
    return tuple(formulas)


def _shapes(judge: Judge, found: Judged, weights: Floats, design: Floats) -> Iterator[tuple[Constant, Floats]]:
    """Each constant inside a term, named after the term's number, with the formula's derivative by it."""
    for number, term in [*enumerate(found.terms, 1), (0, found.fade)]:
        for i, factor in enumerate(term):
            if not factor.n_constants or factor.shape == "log":
                continue
            unit, mark = str(judge.words[factor.place].variable.unit), f"{number}{'abc'[i] * bool(term[1:])}"
            for field, name in (("size", "threshold"), ("width", "width")) if factor.width else (("size", "power"),):
                value, step = getattr(factor, field), 1e-5 * (factor.width or 1)
                changed: Factor = factor._replace(**{field: value + step})
                moved = (*term[:i], changed, *term[i + 1 :])
                terms = [moved if place == number else own for place, own in enumerate(found.terms, 1)]
                slope = weights @ (judge.design(terms, found.fade if number else moved) - design) / step
                yield Constant(f"{name}_{mark}", value, None, unit * bool(factor.width)), slope


def _standard_errors(slopes: Floats, misses: Floats, edges: Ints) -> list[float]:
    """For independent rows or for independent groups, whichever is the larger."""
    sizes = np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
    inverse = np.linalg.pinv((slopes / sizes) @ (slopes / sizes).T, hermitian=True)
    by_rows = np.diag(inverse) * (misses @ misses) / max(len(misses) - len(slopes), 1)
    pulls = inverse @ np.add.reduceat(slopes / sizes * misses, edges[:-1], axis=1)
    by_groups = (pulls**2).sum(axis=1) * (len(edges) - 1) / max(len(edges) - 2, 1)
    return [float(own) for own in np.sqrt(np.maximum(by_rows, by_groups)) / sizes[:, 0]]
