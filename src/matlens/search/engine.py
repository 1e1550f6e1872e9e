"""From primary features and a target to fitted formulas of every size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.errors import InputError
from matlens.expressions.formula import Formula
from matlens.expressions.grammar import Depth
from matlens.expressions.space import Space
from matlens.expressions.variables import Variable
from matlens.runtime import current
from matlens.search.cost import Cost, cost_of
from matlens.search.discovery import Discovery, front_of
from matlens.search.fitting import fit_formulas
from matlens.search.growth.columns import promising_columns
from matlens.search.growth.table import Table
from matlens.search.methods import selection
from matlens.search.methods.deep import deep, quick
from matlens.search.methods.sisso import lasso, sisso
from matlens.search.outcome import Outcome, Terms
from matlens.search.problem import Regression
from matlens.search.settings import FAMILIAR, SearchSettings

_METHODS: dict[str, selection.Method] = {"deep": deep, "sisso": sisso, "l1l0": sisso, "lasso": lasso}
# With fewer groups than this, leaving one out says little, and single rows are left out instead.
_FEW_GROUPS = 10
_FEW_FAMILIES = 5
CHOSEN_COLUMNS = 20
_LEAVES = 4  # the most variables in a term of depth 2


def discover(
    variables: Sequence[Variable],
    values: Floats,
    target: Floats,
    settings: SearchSettings,
    *,
    targets: Sequence[Variable],
    groups: Ints,
    weights: Floats | None = None,
    tasks: Ints | None = None,
    families: Ints | None = None,
    seed: int = 0,
) -> Discovery[Formula]:
    """Search for formulas.

    Args:
        values: The variables' values, shape (rows, variables).
        targets: What the target is, for each task.
        groups: Labels of rows that validation must leave out together.
        tasks: Each row's place in ``targets``.
        families: Labels of sets of related groups. The deep search prefers formulas that carry over between them.
    """
    problem, values = pose(values, target, settings, groups, weights, tasks, families)
    n_variables, notes = len(variables), space_notes(variables, settings)
    if settings.chooses_columns(variables):
        places = sorted(promising_columns(_table(variables, values, problem), CHOSEN_COLUMNS)) or [0]
        variables, values = [variables[place] for place in places], values[places]
    space = build_space(variables, values, settings)
    cost_of(space, problem.settings, len(targets))
    rng = np.random.default_rng(seed)
    method = _METHODS[settings.method]
    if not len(space) or not problem.start[1]:
        outcome = Outcome([], np.empty(0, dtype=np.int64), np.empty(0))
    elif settings.strategy == "all":
        outcome = method(space, problem)
    else:
        outcome = selection.by_strategy(method, space, problem, rng)
    best = [ranked[0] for ranked in outcome.ranked]
    gains = selection.real_gains(space, problem, best, len(space) * (n_variables / len(variables)) ** _LEAVES)
    n_terms = max(len(best), 1)
    if settings.n_terms is None:
        n_terms = _validated_size(quick if method is deep else method, space, problem, gains, rng)
    found = _fitted(space, problem, outcome, targets)
    notes += [*outcome.notes, *_notes(problem, best)]
    return replace(found, n_terms=n_terms, gains=tuple(gains), notes=tuple(notes))


def estimate(variables: Sequence[Variable], values: Floats, settings: SearchSettings, n_tasks: int = 1) -> Cost:
    """What :func:`discover` would cost on values of shape (rows, variables); an InputError if it cannot run."""
    if settings.chooses_columns(variables):
        variables, values = variables[:CHOSEN_COLUMNS], values[:, :CHOSEN_COLUMNS]
    return cost_of(build_space(variables, np.ascontiguousarray(values.T), settings), settings, n_tasks)


def pose(
    values: Floats,
    target: Floats,
    settings: SearchSettings,
    groups: Ints,
    weights: Floats | None,
    tasks: Ints | None,
    families: Ints | None = None,
) -> tuple[Regression, Floats]:
    """The problem on the rows that have weight, and the values, shape (variables, rows), in its order."""
    weights = np.ones(len(target)) if weights is None else np.asarray(weights, dtype=float)
    tasks = np.zeros(len(target), dtype=np.int64) if tasks is None else tasks
    rows = np.flatnonzero(weights > 0)
    if not len(rows):
        raise InputError("Every sample weight is zero. At least a few rows need a positive one.")
    distinct = np.unique(values[rows], axis=0, return_inverse=True)[1]
    n_groups = len(np.unique(groups[rows]))
    labels = groups[rows] if n_groups >= selection.SIZE_FOLDS else distinct
    related = labels if n_groups >= _FEW_GROUPS else distinct
    if families is not None and _are_many(families[rows]):
        related = families[rows]
    order = np.lexsort((labels, related, tasks[rows]))
    rows = rows[order]
    room = max(len(np.unique(distinct[tasks[rows] == task])) for task in np.unique(tasks[rows])) - 2
    if (settings.n_terms or 1) > max(room, 1):
        raise InputError(
            f"A formula of {settings.n_terms} terms needs at least {settings.largest + 2} rows with different "
            f"inputs, and there are {room + 2}. Ask for fewer terms."
        )
    settings = replace(settings, max_terms=min(settings.largest, max(room // 2, 1)))
    target = np.asarray(target, dtype=float)
    problem = Regression(target[rows], weights[rows], tasks[rows], labels[order], settings, related[order])
    return problem, np.ascontiguousarray(values[rows].T)


def table_for(
    variables: Sequence[Variable],
    values: Floats,
    target: Floats,
    groups: Ints,
    weights: Floats | None = None,
    tasks: Ints | None = None,
    families: Ints | None = None,
) -> Table:
    """The rows as laws are fitted to them, left out in the same groups as for :func:`discover`."""
    problem, columns = pose(values, target, SearchSettings(), groups, weights, tasks, families)
    return _table(variables, columns, problem)


def _table(variables: Sequence[Variable], columns: Floats, problem: Regression) -> Table:
    groups = problem.groups if problem.families is None else problem.families
    return Table(tuple(v.name for v in variables), columns, problem.target, problem.weights, problem.tasks, groups)


def _are_many(labels: Ints) -> bool:
    """Whether there are enough groups, with large ones counting for more, for leaving one out to say something."""
    counts = np.unique(labels, return_counts=True)[1]
    return len(counts) >= _FEW_GROUPS and bool(counts.sum() ** 2 >= _FEW_FAMILIES * np.square(counts).sum())


def build_space(variables: Sequence[Variable], values: Floats, settings: SearchSettings) -> Space:
    """The settings' space on values of shape (variables, rows). Only the deep search guards against poles."""
    if current().on_gpu:
        from matlens.search.screening.gpu import require_gpu

        require_gpu()
    grammar = settings.grammar(variables)
    return grammar.build(variables, values, settings.method == "deep", current().free_memory // 3)


def _validated_size(
    method: selection.Method, space: Space, problem: Regression, gains: list[bool], rng: np.random.Generator
) -> int:
    largest = max((size for size, gain in enumerate(gains, start=1) if gain), default=1)
    if largest == 1:
        return 1
    errors = selection.size_errors(method, space, problem.with_settings(max_terms=largest, n_best=1), rng)
    return selection.choose_size(errors, gains)


def _fitted(space: Space, problem: Regression, outcome: Outcome, targets: Sequence[Variable]) -> Discovery[Formula]:
    ranked = tuple(tuple(fit_formulas(space.nodes, problem, size, targets)) for size in outcome.ranked or [[()]])
    others = fit_formulas(space.nodes, problem, outcome.front, targets)

    def error(tasks: tuple[Formula, ...]) -> float:
        return float(np.linalg.norm(problem.importance * [formula.train_rmse for formula in tasks]))

    front = front_of([*(tasks for size in ranked for tasks in size), *others], error)
    pool = tuple(map(space.nodes.expression, outcome.pool.tolist()))
    return Discovery(ranked, front, pool, tuple(outcome.pool_scores.tolist()), 1, (), len(space), ())


def space_notes(variables: Sequence[Variable], settings: SearchSettings) -> list[str]:
    """Sentences on a space that is smaller than the user may think."""
    if settings.space == FAMILIAR or not isinstance(grammar := settings.grammar(variables), Depth):
        return []
    notes = []
    if settings.space == "auto" and grammar.depth < Depth().depth:
        notes.append(f"With {len(variables):,} columns the search used depth {grammar.depth}. --space sets another.")
    most = 2**grammar.depth * (1 + max((variable.n_operations for variable in variables), default=0)) - 1
    if (settings.max_operations or 0) > most:
        notes.append(f"Depth {grammar.depth} allows {most} operations in a term, so the limit asked for does nothing.")
    return notes


def _notes(problem: Regression, best: list[Terms]) -> list[str]:
    if not best:
        return ["No feature varies with the target, so the formula is a constant."]
    if current().stopped:
        return ["The search was cut short: these are the best formulas found so far, and it was not exhaustive."]
    if len(best) < problem.settings.largest:
        return [f"The search ended at {len(best)} terms: no further term changes the fit."]
    return []
