"""The main job: fit every model to the data, and measure how far each can be trusted."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from matlens.arrays import Floats, State
from matlens.errors import InputError
from matlens.evaluation.calibration import calibrate
from matlens.evaluation.domain import Domain
from matlens.evaluation.validation import Validation, cross_validate, validate_fitted
from matlens.features.blocks.settings import as_list
from matlens.features.featuriser import Featuriser
from matlens.features.rows import Rows
from matlens.jobs.fit.evidence import formula_findings
from matlens.jobs.fit.expansion import expansions_of
from matlens.jobs.fit.findings import FitFindings
from matlens.jobs.fit.forms import FAVOUR
from matlens.jobs.fit.formulas import FormulaFindings
from matlens.jobs.fit.overruled import overruled
from matlens.jobs.fit.plan import FitPlan, FitSettings, make_plan
from matlens.jobs.fit.remarks import cost_notes
from matlens.jobs.fit.result import Result
from matlens.jobs.fit.usable import references_of, suspect_notes
from matlens.jobs.predictor import Predictor
from matlens.models.mixing import ZeroEnds
from matlens.models.recipe import FittedModel, Recipe
from matlens.models.sharing import sharing
from matlens.readers.dataset import Dataset
from matlens.runtime import current
from matlens.search.settings import SearchSettings

_log = logging.getLogger(__name__)


def fit(
    data: Dataset,
    *,
    models: Sequence[str] | str = (),
    n_terms: int | None = None,
    search: SearchSettings | None = None,
    split: str | None = None,
    n_folds: int | None = None,
    holdout: float | None = None,
    featuriser: Featuriser | None = None,
    vegard: str | None = None,
    binaries: str | None = None,
    scale: str = "auto",
    keep_suspects: bool = False,
    form: str | None = None,
    grow_from: str | None = None,
    descriptors: Sequence[str] | str = (),
    include_terms: Sequence[str] | str = (),
    increasing: Sequence[str] | str = (),
    decreasing: Sequence[str] | str = (),
    seed: int = 0,
    on_formulas: Callable[[FormulaFindings], None] | None = None,
) -> Result:
    """Fit and validate models. Wrap the call in ``with matlens.Runtime(...)`` to bound cores, memory or time.

    Args:
        data: From :func:`matlens.read`.
        models: Any of formula, ensemble, forest, clusters, dnn, cnn1, cnn2, vegard, binaries and conditions, or a
            name from :func:`matlens.compare` such as "pettifor+forest". By default the first three, the clusters for
            structures on one lattice, and the baselines that suit the data. The mean is always scored.
        n_terms: The formula's number of terms. By default validation chooses it.
        search: All other choices about the search, such as ``SearchSettings(method="sisso")``.
        split: What is held out together: "composition" (with "system" beside it), "system", "arrangement",
            "random" or "none". By default the data's own folds if they have some, and otherwise "composition".
        n_folds: By default ten, and five beyond 5,000 rows.
        holdout: The share of rows to set aside. Nothing is learned from them; they test the final models.
        featuriser: Other block features than the default, such as ``Featuriser(tables="mine.csv")``.
        vegard: A property of atoms whose mean is the unfitted Vegard's law for this target.
        binaries: A property of pairs whose mean over bonds is the unfitted interpolation between binaries.
        scale: "plain", "log", "bounded" (by 0 and 1 or 100) or a range such as "0:14", in place of the scale that the
            data call for. "unbounded" is plain, and lets predictions leave the quantity's range.
        keep_suspects: Whether to use rows whose target is wildly out of line. By default they are named and left out.
        form: A law of your own, such as "s0 + k*d^-n", to fit and score as the model "form". Names that are
            not inputs are constants.
        grow_from: A form from which the search for the formula goes on.
        descriptors: Quantities of your own for every model, each as "NAME = EXPRESSION".
        include_terms: Expressions that must be terms of the formula, each with a fitted coefficient.
        increasing: The columns, elements or quantities with which no model's predictions may fall.
        decreasing: Those with which they may not rise.
        seed: For the folds and the learners.
        on_formulas: Called with the formulas as soon as they are found, before they are validated.
    """
    search = search or SearchSettings()
    if n_terms is not None and search.n_terms not in (None, n_terms):
        raise InputError(f"n_terms is given twice, as {n_terms} and in search as {search.n_terms}. Give it once.")
    search = search if n_terms is None else replace(search, n_terms=n_terms)
    names = (models,) if isinstance(models, str) else tuple(models)
    settings = FitSettings(
        names, split, n_folds, holdout, search, vegard, binaries, seed, scale, keep_suspects, form, grow_from
    )
    physics = {"include_terms": include_terms, "increasing": increasing, "decreasing": decreasing}
    own: dict[str, Any] = {name: tuple(as_list(texts)) for name, texts in physics.items()}
    plan = make_plan(data, replace(settings, **own), (featuriser or Featuriser()).with_descriptors(descriptors))
    for sentence in [*suspect_notes(plan.dataset.audit), *overruled(plan)]:
        _log.warning(sentence)
    if _log.isEnabledFor(logging.INFO):
        _log.info(" ".join(cost_notes(plan)))
    return run(plan, on_formulas)


def run(plan: FitPlan, on_formulas: Callable[[FormulaFindings], None] | None = None) -> Result:
    """Carry out a plan. The formulas on all rows come first, and ``on_formulas`` sees them at once.

    If time runs out or the user interrupts, the result holds the sizes, models and folds that were finished.
    """
    rows, seed = plan.rows, plan.settings.seed
    current().begin({"data": rows, "settings": (plan.recipes, plan.splits, seed)})
    with sharing():
        models = _fit_on_all_rows(plan, on_formulas)
    crossed = cross_validate({name: plan.recipes[name] for name in models}, rows, plan.splits, seed)
    chosen_by = "request" if plan.settings.search.n_terms else "search"
    if chosen_by == "search" and crossed and crossed[0].n_folds > 1 and crossed[0].variants:
        models, chosen_by = _with_variants_chosen(models, crossed[0]), "folds"
    validations = [*crossed, *([validate_fitted(models, plan.whole, plan.holdout)] if plan.holdout else [])]
    findings = FitFindings(
        plan=plan,
        models=tuple(models),
        best=_best(plan, list(models), crossed),
        validations=tuple(validations),
        intervals=calibrate(models, rows, [(v, plan.whole if v.split is plan.holdout else rows) for v in validations]),
        formula=formula_findings(plan, models["formula"], validations, chosen_by) if "formula" in models else None,
        stopped=current().stopped,
        form=dict(zip(own.tasks, own.laws, strict=True)) if (own := "form" in models and models["form"].whole) else {},
        expansions=expansions_of(models.get("clusters")),
    )
    return Result(findings, _predictor(findings, models))


def _fit_on_all_rows(plan: FitPlan, on_formulas: Callable[[FormulaFindings], None] | None) -> dict[str, FittedModel]:
    shared = plan.recipes, plan.rows, plan.settings.seed

    def fitted(names: list[str], label: str) -> dict[str, FittedModel]:
        states = current().map(_fitted_state, shared, names, label=label, key=shared)
        return {name: FittedModel.from_state(state) for name, state in zip(names, states, strict=True) if state}

    models = fitted(["formula"], "") if "formula" in plan.recipes else {}
    if on_formulas and models:
        on_formulas(formula_findings(plan, models["formula"], [], "search"))
    models |= fitted([name for name in plan.recipes if name != "formula"], "Fitting the other models")
    return {name: models[name] for name in plan.recipes if name in models}


def _fitted_state(shared: tuple[dict[str, Recipe], Rows, int], name: str) -> State:
    """When time is up a search still gives its best so far, and the mean is always there to fall back on."""
    recipes, rows, seed = shared
    dispensable = name not in ("formula", "mean")
    if dispensable and current().should_stop():
        return {}
    model = recipes[name].fit(rows, seed)
    return {} if dispensable and current().should_stop() else model.to_state()  # it may be half trained


def _with_variants_chosen(models: dict[str, FittedModel], validation: Validation) -> dict[str, FittedModel]:
    """Let the folds choose the final formula's size. The score reported is that of each fold's own choice."""
    return models | {
        name: models[name].chosen({variant: _over_tasks(own, variant, "errors") for variant in own.scores})
        for name, own in validation.variants.items()
    }


def _over_tasks(validation: Validation, model: str, measure: Literal["losses", "errors"]) -> Floats:
    """A score's losses or errors in each fold. Tasks of numbers count alike, each in units of its own spread."""
    held = validation.held_out
    if not validation.task_scores or held.target.labels:
        return np.asarray(getattr(validation.scores[model], measure))
    import pandas as pd

    squares = pd.Series(held.misses(validation.predictions[model])[1] ** 2)
    by_task = squares.groupby([validation.folds, held.tasks]).mean()
    return np.asarray(np.sqrt(by_task.groupby(level=0).mean()))


def _best(plan: FitPlan, fitted: list[str], crossed: list[Validation]) -> str:
    """The best validated of the models asked for, or else the first of them."""
    asked = [name for name in fitted if name in (plan.settings.models or fitted) or name == "form"] or ["mean"]
    if not crossed:
        return asked[0]
    return min(asked, key=lambda name: _over_tasks(crossed[0], name, "losses").mean() / FAVOUR.get(name, 1))


def _predictor(findings: FitFindings, models: dict[str, FittedModel]) -> Predictor:
    rows, dataset = findings.rows, findings.dataset
    names = np.array([f"row {row}" for row in rows.numbers], object)
    if dataset.materials is not None:
        by_row = dict(zip(dataset.rows.tolist(), dataset.materials, strict=True))
        names = np.array([by_row[row].name for row in rows.numbers.tolist()], object)
    return Predictor(
        schema=dataset.schema,
        features=findings.plan.features,
        target=rows.target,
        models=models,
        best=findings.best,
        scores=findings.scores,
        intervals=findings.intervals.errors,
        neighbourhoods=findings.intervals.neighbourhoods,
        domains={task: Domain.of(rows.take(own), names[own].tolist()) for task, own in rows.task_masks.items()},
        unskilled={name: findings.unskilled(name) for name in models},
        settings=findings.plan.describe(),
        ends=_zero_ends(findings.plan, models.get("clusters")) if rows.from_structures else {},
    )


def _zero_ends(plan: FitPlan, clusters: FittedModel | None) -> dict[str, ZeroEnds]:
    found = {}
    for task, own in plan.rows.task_masks.items():
        references, expansion = references_of(plan.dataset, task), clusters.parts.get(task) if clusters else None
        apart = plan.apart.take(plan.apart.task_labels == task) if plan.apart else None
        if ends := ZeroEnds.of(plan.rows.take(own), task, references, apart, expansion):
            found[task] = ends
    return found
