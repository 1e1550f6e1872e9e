"""The evidence about a fit's formulas: their errors, how often they recur, and how alike their terms are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from matlens.arrays import Floats
from matlens.evaluation.correlation import correlations
from matlens.evaluation.scores import Score
from matlens.evaluation.splits import Split
from matlens.evaluation.validation import Validation
from matlens.jobs.fit.formulas import Contender, FormulaFindings, Recurrence, Size
from matlens.jobs.fit.plan import FitPlan
from matlens.models.formula.model import LAW, FormulaModel
from matlens.models.recipe import FittedModel
from matlens.runtime import current
from matlens.search.problem import Regression
from matlens.search.subsets.refit import refit

# SISSO jobs can keep tens of thousands of candidates and formulas; no reader looks at more than these.
_POOL_SHOWN = 200
_RANKS_SHOWN = 50
_OTHER_TERMS_SHOWN = 5


def formula_findings(
    plan: FitPlan, fitted: FittedModel, validations: Sequence[Validation], chosen_by: str
) -> FormulaFindings:
    """The findings on a formula model that was fitted to ``plan.rows``."""
    model: FormulaModel = fitted.whole
    rows, found = fitted.seen(plan.rows), model.discovery
    by_size = [validation.variants["formula"] for validation in validations if "formula" in validation.variants]
    variants = fitted.variants()
    sizes = {n: _size(plan, variants[str(n)], str(n), by_size) for n in range(1, len(model.formulas) + 1)}
    law = _size(plan, variants[LAW], LAW, by_size) if model.laws else None
    pool = found.pool[:_POOL_SHOWN]
    values = rows.values_of([variable for term in pool for variable in term.variables])
    columns = np.array([term.evaluate(values) for term in pool]).reshape(len(pool), len(plan.rows)).T
    units = [plan.rows.error_units[plan.rows.task_masks[task]][0] for task in model.tasks]
    contenders, notes = _contenders(model, units), () if model.by_law and not current().stopped else found.notes
    reading = None
    if model.account and not model.by_law:
        crossed = [own.outcomes["formula"] for own in validations[:1] if own.split is not plan.holdout]
        folds = [outcome["quantities"] for own in crossed for outcome in own if "quantities" in outcome]
        from matlens.jobs.fit.reading import reading_of

        reading = reading_of(model.account, dict(zip(model.tasks, model.descriptor, strict=True)), rows, folds)
    chosen_by = "search" if model.account and chosen_by == "folds" else chosen_by
    return FormulaFindings(
        sizes, found.n_terms, chosen_by, contenders, pool, correlations(columns), notes, law, model.by_law, reading
    )


def _size(plan: FitPlan, fitted: FittedModel, name: str, validations: list[Validation]) -> Size:
    """The evidence on one variant of the model."""
    model: FormulaModel = fitted.whole
    rows, ranked = plan.rows, model.ranked[:_RANKS_SHOWN]
    validations = [validation for validation in validations if name in validation.scores]
    best, *runners_up = (dict(zip(model.tasks, formulas, strict=True)) for formulas in ranked)
    formula = next(iter(best.values()))
    values = fitted.seen(rows).values_of(formula.variables) or rows.by_name
    term_values = np.empty((len(rows), 0)) if model.by_law else formula.term_values(values)
    fixed, fixed_train, recurrence = None, None, None
    if validations and validations[0].split is not plan.holdout:
        searches = [outcome.get("terms", []) for outcome in validations[0].outcomes[name] if outcome or model.by_law]
        recurrence = _recurrence([str(term) for term in formula.terms], searches)
        if (
            rows.target.labels is None
            and not model.by_law
            and not any(own.link or own.factor for own in model.descriptor)
        ):
            fixed, fixed_train = _with_terms_fixed(plan, validations[0].split, term_values)
    return Size(
        formulas=best,
        runners_up=tuple(runners_up),
        train=Score.of(rows, np.zeros(len(rows), int), fitted.predict(rows).outputs).pooled,
        held_out={validation.split.kind: validation.scores[name] for validation in validations},
        held_out_by_task={
            task: {v.split.kind: v.task_scores[task][name] for v in validations if task in v.task_scores}
            for task in best
            if task
        },
        fixed=fixed,
        fixed_train_rmse=fixed_train,
        recurrence=recurrence,
        term_values=term_values,
    )


def _recurrence(own: list[str], searches: list[list[str]]) -> Recurrence:
    counts = Counter(term for terms in searches for term in terms)
    others = [(term, count) for term, count in counts.most_common() if term not in own]
    return Recurrence(
        n_searches=len(searches),
        terms=tuple(counts[term] for term in own),
        descriptor=sum(set(terms) == set(own) for terms in searches),
        others=tuple(others[:_OTHER_TERMS_SHOWN]),
    )


def _with_terms_fixed(plan: FitPlan, split: Split, term_values: Floats) -> tuple[Score, Floats]:
    """The score, and each fold's training RMSE, when only the coefficients are refitted in each fold."""
    rows, order = plan.rows, np.argsort(plan.rows.task_codes, kind="stable")
    own = rows.take(order)
    problem = Regression(own.observed, own.all_weights, own.task_codes, own.compositions, plan.settings.search)
    tests = split.folds[order] == np.arange(len(split))[:, None]
    fitted = refit(problem, term_values[order].T, tests)[0][:, np.argsort(order)]
    trained = split.folds != np.arange(len(split))[:, None]
    squares = np.average(((fitted - rows.observed) / rows.error_units) ** 2, axis=1, weights=rows.all_weights * trained)
    return Score.of(rows, split.folds, fitted[split.folds, np.arange(len(rows))]), np.sqrt(squares)


def _contenders(model: FormulaModel, units: list[float]) -> tuple[Contender, ...]:
    front, sizes = model.front, (*model.discovery.ranked, model.laws)
    ranks = {formulas: rank for size in sizes for rank, formulas in enumerate(size[:_RANKS_SHOWN], 1)}
    contenders = [
        Contender(
            formula=formulas[0],
            rank=ranks.get(formulas),
            complexity=formulas[0].complexity,
            train_rmse=float(np.sqrt(np.mean(np.divide([formula.train_rmse for formula in formulas], units) ** 2))),
            on_front=formulas in front,
        )
        for formulas in dict.fromkeys([*ranks, *front])
    ]
    return tuple(sorted(contenders, key=lambda contender: (contender.complexity, contender.train_rmse)))
