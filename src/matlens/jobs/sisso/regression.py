"""The best models of a SISSO regression, in Fortran's layout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from matlens.arrays import Floats
from matlens.evaluation.correlation import correlations
from matlens.expressions.expression import Expression
from matlens.expressions.formula import Formula
from matlens.jobs.sisso.subspace import Subspace
from matlens.jobs.sisso.text import RULE, fixed, id_list, scientific, scientific_lines, write_lines
from matlens.models.formula.model import FormulaModel

_TERMS_KEPT = 32  # the best models share most of their terms


@dataclass(frozen=True, eq=False)
class _Fit:
    """One descriptor with its terms in order of ID. ``coefficients`` has a row c0, c1, ... for each task."""

    ids: list[int]
    values: Floats
    coefficients: Floats
    predicted: Floats
    rmse: Floats
    maxae: Floats
    overall_rmse: float


def regression_files(folder: Path, subspace: Subspace, model: FormulaModel) -> list[str]:
    """Write ``Models/`` and the subspace's scores, and return the result's lines for ``SISSO.out``."""
    found, target = model.discovery, np.asarray(subspace.job.dataset.target)
    scores = [*found.pool_scores, *(_correlation(subspace, term) for term in subspace.terms[len(found.pool) :])]
    subspace.write_expressions(folder, [f"     SIS_score ={score:12.4f}" for score in scores])
    column = lru_cache(_TERMS_KEPT)(lambda number: subspace.terms[number - 1].evaluate(subspace.columns))
    best = _fit(subspace, column, found.ranked[-1][0])
    ranks, coefficients = ["        Rank        RMSE       MaxAE  Feature_ID"], ["Model_ID, [(c_i,i=0,n)_j,j=1,ntask]"]
    fits = (_fit(subspace, column, formulas) for formulas in found.ranked[-1])
    numbers = []
    for rank, fit in enumerate(fits, start=1):
        errors = fixed(fit.overall_rmse, 12, 6) + fixed(fit.maxae.max(), 12, 6)
        ranks.append(f"{rank:12d}{errors}  {id_list(fit.ids)}")
        numbers.append(fit.coefficients)
    coefficients += (f"{rank:12d}{line}" for rank, line in enumerate(scientific_lines(numbers), start=1))
    size = len(best.ids)
    name = f"top{len(ranks) - 1:04d}_D{size:03d}"
    write_lines(folder / "Models" / name, ranks)
    write_lines(folder / "Models" / f"{name}_coeff", coefficients)
    table = np.column_stack([target, best.predicted, best.values])
    titles = f"{'Index':>10}{'y_true':>20}{'y_pred':>20}"
    subspace.write_samples(folder, size, titles, scientific_lines(table), 10)
    return list(_summary(subspace, best))


def _correlation(subspace: Subspace, term: Expression) -> float:
    """The root mean square over the tasks of a term's correlation with the target."""
    pair = np.column_stack([subspace.values([term]), np.asarray(subspace.job.dataset.target)])
    return float(np.sqrt(np.mean([correlations(pair[rows])[0, 1] ** 2 for rows in subspace.job.task_rows.values()])))


def _fit(subspace: Subspace, column: Callable[[int], Floats], formulas: Sequence[Formula]) -> _Fit:
    job, ids = subspace.job, subspace.ids(formulas[0].terms)
    order = np.argsort(ids)
    values = np.array([column(ids[i]) for i in order]).T
    coefficients = np.array([[formula.intercept, *np.take(formula.coefficients, order)] for formula in formulas])
    per_row = np.repeat(coefficients, job.settings.task_sizes, axis=0)
    predicted = per_row[:, 0] + (per_row[:, 1:] * values).sum(axis=1)
    misses = [np.abs(job.dataset.target - predicted)[rows] for rows in job.task_rows.values()]
    squares = np.array([np.mean(miss**2) for miss in misses])
    overall = np.average(squares, weights=job.settings.task_sizes if job.settings.task_weighting == 2 else None)
    maxae = np.array([miss.max() for miss in misses])
    return _Fit(sorted(ids), values, coefficients, predicted, np.sqrt(squares), maxae, float(np.sqrt(overall)))


def _summary(subspace: Subspace, fit: _Fit) -> Iterator[str]:
    given = subspace.job.settings
    yield from (" ", f"{len(fit.ids):3d}D descriptor/model(y=sum(ci*di)+c0) : ", RULE)
    yield from (*subspace.descriptor_lines(fit.ids), " ")
    for task, coefficients in enumerate(fit.coefficients):
        if given.ntask > 1:
            yield f"     task_{task + 1:03d}"
        yield f"        coeff.(ci): {scientific(coefficients[1:])}"
        yield f"                c0: {scientific(coefficients[0])}"
        yield f"    RMSE and MaxAE: {scientific([fit.rmse[task], fit.maxae[task]])}"
    if given.ntask > 1:
        yield ""
        yield f"     Overall RMSE and MaxAE: {fixed(fit.overall_rmse, 10, 6)}{fixed(fit.maxae.max(), 10, 6)}"
        mean = "sum(RMSE_i^2)/ntask" if given.task_weighting == 1 else "sum(RMSE_i^2*n_i)/sum(n_i)"
        yield f"     RMSE = sqrt({mean})   (for task_weighting={given.task_weighting})"
        yield "     MaxAE = max(MaxAE_i)"
    yield RULE
