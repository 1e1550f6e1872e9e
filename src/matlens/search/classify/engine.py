"""From primary features and class codes to fitted boundaries of every size."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.space import Space
from matlens.expressions.variables import Variable
from matlens.runtime import current
from matlens.search.classify.boundary import Boundary
from matlens.search.classify.calibration import InnerValidation, calibrate, real_gains
from matlens.search.classify.deep import deep, quick
from matlens.search.classify.overlap import Domains
from matlens.search.classify.problem import MAX_HULL_TERMS, ClassProblem, pose
from matlens.search.classify.scoring import fit_boundaries
from matlens.search.classify.sisso import overlap_of, sisso
from matlens.search.cost import cost_of
from matlens.search.discovery import Discovery, front_of
from matlens.search.engine import build_space, space_notes
from matlens.search.methods.selection import choose_size
from matlens.search.outcome import Outcome, Terms
from matlens.search.settings import SearchSettings

# With more independent groups than this for each coefficient, what a search gains by luck is too little to measure.
_GROUPS_PER_COEFFICIENT = 400
# More rows would hardly change the terms; the coefficients come from all.
_SEARCHED_PER_CLASS, _MOST_SEARCHED = 2000, 6000


def discover_classes(
    variables: Sequence[Variable],
    values: Floats,
    codes: Ints,
    settings: SearchSettings,
    *,
    targets: Sequence[Variable],
    labels: Sequence[str],
    groups: Ints,
    weights: Floats | None,
    tasks: Ints,
    seed: int = 0,
) -> Discovery[Boundary]:
    """Search for boundaries between classes.

    Args:
        values: The variables' values, shape (rows, variables).
        codes: Each row's place in ``labels``.
        targets: What the target is, for each task.
        groups: Labels of rows that validation must leave out together.
        weights: Positive sample weights.
        tasks: Each row's place in ``targets``.
    """
    problem, values = pose(values, codes, settings, groups, weights, tasks)
    space = build_space(variables, values, settings.for_classes(variables, len(problem)))
    cost_of(space, problem.settings, len(targets))
    outcome = _outcome(space, problem)
    best = [ranked[0] for ranked in outcome.ranked]
    gains = real_gains(space, problem, best)
    calibration = _calibration(space, problem, len(best), seed)
    n_terms = max(len(best), 1)
    if settings.n_terms is None:
        n_terms = choose_size(calibration.errors if calibration else np.empty((0, n_terms)), gains)
    domains = Domains.of(problem) if settings.method == "sisso" else None

    @cache
    def boundaries(terms: Terms) -> tuple[Boundary, ...]:
        columns = space.nodes.evaluate(np.array(terms, dtype=np.int64))
        sharpness = float(calibration.sharpnesses[len(terms) - 1]) if calibration else 1.0
        overlap = overlap_of(domains, columns) if domains and terms else None
        expressions = tuple(map(space.nodes.expression, terms))
        return fit_boundaries(problem, expressions, columns, sharpness, targets, labels, overlap)

    ranked = tuple(tuple(map(boundaries, size)) for size in outcome.ranked or [[()]])
    front = front_of([*(tasks for size in ranked for tasks in size), *map(boundaries, outcome.front)], _error)
    pool = tuple(map(space.nodes.expression, outcome.pool.tolist()))
    notes = (*space_notes(variables, settings), *_notes(problem, settings, best))
    return Discovery(ranked, front, pool, tuple(outcome.pool_scores.tolist()), n_terms, tuple(gains), len(space), notes)


def _outcome(space: Space, problem: ClassProblem) -> Outcome:
    if not len(space) or max(map(len, problem.classes)) < 2:
        return Outcome([], np.empty(0, dtype=np.int64), np.empty(0))
    if problem.settings.method == "sisso":
        return sisso(space, problem)
    n_rows = min(_SEARCHED_PER_CLASS * sum(map(len, problem.classes)), _MOST_SEARCHED)
    if len(problem) <= n_rows:
        return deep(space, problem)
    rows, sample = problem.sample(n_rows)
    return deep(space.take(rows), sample)


def _calibration(space: Space, problem: ClassProblem, largest: int, seed: int) -> InnerValidation | None:
    """SISSO with a given size is run once, as published. Large tables need no validation."""
    settings = problem.settings
    n_coefficients = largest * sum(len(classes) - 1 for classes in problem.classes)
    if problem.n_groups > _GROUPS_PER_COEFFICIENT * n_coefficients or (settings.method == "sisso" and settings.n_terms):
        return None
    return calibrate(sisso if settings.method == "sisso" else quick, space, problem, np.random.default_rng(seed))


def _error(tasks: tuple[Boundary, ...]) -> float:
    return float(np.linalg.norm([boundary.train_rmse for boundary in tasks]))


def _notes(problem: ClassProblem, settings: SearchSettings, best: list[Terms]) -> tuple[str, ...]:
    if not best:
        return ("No feature tells the classes apart, so every row gets the classes' shares.",)
    if current().stopped:
        return ("The search was cut short: these are the best formulas found so far, and it was not exhaustive.",)
    if len(best) < problem.settings.largest:
        return (f"The search ended at {len(best)} terms: no further term changes the fit.",)
    if settings.method == "sisso" and settings.largest > len(best) == MAX_HULL_TERMS:
        return (f"SISSO's class maps go up to {MAX_HULL_TERMS} terms.",)
    return ()
