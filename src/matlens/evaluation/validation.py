"""Cross-validation: every model is made afresh in every fold, from that fold's training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matlens.arrays import Bools, Floats, Ints, State
from matlens.errors import InputError
from matlens.evaluation.problem import Problem
from matlens.evaluation.scores import Score
from matlens.evaluation.splits import Split
from matlens.models.baselines import MeanModel
from matlens.models.model import Model
from matlens.models.per_task import task_masks
from matlens.models.registry import Recipe
from matlens.runtime import current


@dataclass(frozen=True, eq=False)
class Validation:
    """All models' predictions for the held-out rows of one split.

    Attributes:
        split: The folds.
        positions: Which of the problem's rows were held out: all, unless the run was cut short.
        held_out: Those rows. The arrays below follow their order.
        predictions: For each model, values or class probabilities.
        undefined: For each model, the rows that it had no value for, which carry the training mean instead.
        scores: Each model's score.
        task_scores: For multi-task data, the scores within each task.
        failures: Why a model could not be fitted in some fold; that fold's rows count as undefined.
        size_scores: For each formula model, its score at each fixed number of terms.
        searches: For each formula model, what the search found in each fold.
    """

    split: Split
    positions: Ints
    held_out: Problem
    predictions: dict[str, Floats]
    undefined: dict[str, Bools]
    scores: dict[str, Score]
    task_scores: dict[str, dict[str, Score]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    size_scores: dict[str, dict[int, Score]] = field(default_factory=dict)
    searches: dict[str, list[State]] = field(default_factory=dict)

    @property
    def folds(self) -> Ints:
        return self.split.folds[self.positions]

    @property
    def n_folds(self) -> int:
        """The folds that were finished."""
        return len(np.unique(self.folds))


def cross_validate(
    recipes: Mapping[str, Recipe], problem: Problem, splits: Sequence[Split], seed: int = 0
) -> list[Validation]:
    """Validate every model on every split, in parallel.

    If the run is cut short, only folds that all models finished are kept, and a split with none is left out.
    """
    units = [
        (s, fold, name) for s, split in enumerate(splits) for fold in range(len(split)) for name in recipes
    ]
    shared = (dict(recipes), problem, [split.folds for split in splits], seed)
    results = current().map(_run_fold, shared, units, label="Validating", key=shared)
    outcomes = dict(zip(units, results, strict=True))
    validations = []
    for s, split in enumerate(splits):
        folds = {fold: {name: outcomes[s, fold, name] for name in recipes} for fold in range(len(split))}
        finished = {fold: models for fold, models in folds.items() if all(models.values())}
        if finished:
            validations.append(_assemble(problem, split, finished))
    return validations


def validate_fitted(models: Mapping[str, Model], problem: Problem, split: Split) -> Validation:
    """Score models that were fitted without the split's one fold on that fold."""
    test = problem.take(split.folds == 0)
    return _assemble(problem, split, {0: {name: _outcome(model, test) for name, model in models.items()}})


def fit_model(recipe: Recipe, problem: Problem, seed: int) -> Model:
    return recipe.fit(problem.inputs, problem.target, problem.weights, problem.n_classes, seed)


def _run_fold(
    shared: tuple[dict[str, Recipe], Problem, list[Ints], int], unit: tuple[int, int, str]
) -> State:
    """One model's outcome in one fold, or nothing if it was not finished."""
    (recipes, problem, folds, seed), (split, fold, name) = shared, unit
    if current().should_stop():
        return {}
    try:
        model = fit_model(recipes[name], problem.take(folds[split] != fold), seed)
    except InputError as error:
        return {} if current().should_stop() else {"failure": str(error)}
    return {} if current().should_stop() else _outcome(model, problem.take(folds[split] == fold))


def _outcome(model: Any, test: Problem) -> State:
    outcome: State = {"prediction": model.predict(test.inputs)}
    if hasattr(model, "formulas"):
        outcome["sizes"] = {str(n): model.predict(test.inputs, n_terms=n) for n in model.formulas}
        terms = {str(n): [str(term) for term in formula.terms] for n, formula in model.formulas.items()}
        outcome["search"] = {"n_terms": model.n_terms, "terms": terms}
    return outcome


def _assemble(problem: Problem, split: Split, outcomes: dict[int, dict[str, State]]) -> Validation:
    positions = np.flatnonzero(np.isin(split.folds, list(outcomes)))
    held_out, folds = problem.take(positions), split.folds[positions]
    fallback = np.empty(
        (len(positions),) if problem.classes is None else (len(positions), len(problem.classes))
    )
    for fold in outcomes:
        fallback[folds == fold] = _training_mean(problem, split.folds == fold)

    def gathered(parts: list[Floats | None]) -> tuple[Floats, Bools]:
        values = np.full(fallback.shape, np.nan)
        for fold, part in zip(outcomes, parts, strict=True):
            values[folds == fold] = np.nan if part is None else part
        undefined = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
        values[undefined] = fallback[undefined]
        return values, undefined

    found = Validation(split, positions, held_out, {}, {}, {})
    for name in next(iter(outcomes.values())):
        own = [models[name] for models in outcomes.values()]
        found.predictions[name], found.undefined[name] = gathered([o.get("prediction") for o in own])
        found.scores[name] = Score.of(held_out, folds, found.predictions[name], found.undefined[name])
        found.failures.update({name: o["failure"] for o in own if "failure" in o})
        if searched := [o for o in own if "search" in o]:
            found.searches[name] = [o["search"] for o in searched]
            found.size_scores[name] = {
                n: Score.of(held_out, folds, *gathered([o.get("sizes", {}).get(str(n)) for o in own]))
                for n in sorted({int(n) for o in searched for n in o["sizes"]})
            }
    if problem.inputs.tasks is not None:
        for task, rows in task_masks(held_out.inputs).items():
            found.task_scores[task] = {
                name: Score.of(held_out.take(rows), folds[rows], values[rows], found.undefined[name][rows])
                for name, values in found.predictions.items()
            }
    return found


def _training_mean(problem: Problem, held: Bools) -> Floats:
    """What stands in where a model has no value: the mean of the row's task, or else of all training rows."""
    train, test = problem.take(~held), problem.inputs.take(held)
    own = fit_model(Recipe("mean"), train, 0).predict(test)
    overall = MeanModel(problem.n_classes).fit(train.inputs, train.target, train.weights).predict(test)
    return np.where(np.isnan(own), overall, own)
