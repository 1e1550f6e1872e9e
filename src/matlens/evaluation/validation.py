"""Cross-validation: every model is made afresh in every fold, from that fold's training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
        outcomes: For each model and fold, its ``prediction`` or the ``failure`` that kept it from being
            fitted; for a formula also the ``n_terms`` chosen, and under ``sizes`` each size's ``terms``.
        sizes: For each formula model, its validation at every fixed number of terms, as models "1", "2", ...
    """

    split: Split
    positions: Ints
    held_out: Problem
    predictions: dict[str, Floats]
    undefined: dict[str, Bools]
    scores: dict[str, Score]
    task_scores: dict[str, dict[str, Score]]
    outcomes: dict[str, list[State]]
    sizes: dict[str, "Validation"]

    @property
    def folds(self) -> Ints:
        return self.split.folds[self.positions]

    @property
    def n_folds(self) -> int:
        """The folds that were finished."""
        return len(np.unique(self.folds))

    def scores_of(self, task: str) -> dict[str, Score]:
        """Each model's score on one task, or on all rows for the task ""."""
        return self.task_scores[task] if task else self.scores


def cross_validate(
    recipes: Mapping[str, Recipe], problem: Problem, splits: Sequence[Split], seed: int = 0
) -> list[Validation]:
    """Validate every model on every split, in parallel.

    If the run is cut short, only folds that all models finished are kept, and a split with none is left out.
    """
    units = [(s, fold, name) for s, split in enumerate(splits) for fold in range(len(split)) for name in recipes]
    shared = (dict(recipes), problem, [split.folds for split in splits], seed)
    results = current().map(_run_fold, shared, units, label="Validating", key=shared)
    outcomes = dict(zip(units, results, strict=True))
    validations = []
    for s, split in enumerate(splits):
        if done := [fold for fold in range(len(split)) if all(outcomes[s, fold, name] for name in recipes)]:
            finished = {name: [outcomes[s, fold, name] for fold in done] for name in recipes}
            validations.append(_assemble(problem, split, finished, done))
    return validations


def validate_fitted(models: Mapping[str, Model], problem: Problem, split: Split) -> Validation:
    """Score models that were fitted without the split's one fold on that fold."""
    test = problem.take(split.folds == 0)
    return _assemble(problem, split, {name: [_outcome(model, test)] for name, model in models.items()}, [0])


def fit_model(recipe: Recipe, problem: Problem, seed: int) -> Model:
    return recipe.fit(problem.inputs, problem.target, problem.weights, problem.n_classes, seed)


def _run_fold(shared: tuple[dict[str, Recipe], Problem, list[Ints], int], unit: tuple[int, int, str]) -> State:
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
        outcome["n_terms"] = model.n_terms
        outcome["sizes"] = {}
        for size in range(1, max(model.settings.largest, len(model.formulas)) + 1):
            n = min(size, len(model.formulas))  # a search that ended early answers with its largest formula
            terms = [str(term) for term in model.formulas[n - 1].terms]
            outcome["sizes"][str(size)] = {"prediction": model.predict(test.inputs, n), "terms": terms}
    return outcome


def _assemble(problem: Problem, split: Split, outcomes: dict[str, list[State]], done: list[int]) -> Validation:
    """Join each model's outcomes, one for each fold that was done."""
    positions = np.flatnonzero(np.isin(split.folds, done))
    held_out, folds = problem.take(positions), split.folds[positions]
    order = np.argsort(np.argsort(folds, kind="stable"))
    means = [_training_mean(problem, split.folds == fold) for fold in done]
    predictions, undefined = {}, {}
    for name, own in outcomes.items():
        parts = [outcome.get("prediction", mean * np.nan) for outcome, mean in zip(own, means, strict=True)]
        predictions[name] = np.concatenate(parts)[order]
        undefined[name] = ~np.isfinite(predictions[name]).reshape(len(order), -1).all(axis=1)
        predictions[name][undefined[name]] = np.concatenate(means)[order][undefined[name]]

    def scores(rows: Bools) -> dict[str, Score]:
        part = held_out.take(rows)
        return {m: Score.of(part, folds[rows], predictions[m][rows], undefined[m][rows]) for m in outcomes}

    tasks = {} if problem.inputs.tasks is None else task_masks(held_out.inputs)
    searched = {name: own for name, own in outcomes.items() if any("sizes" in outcome for outcome in own)}
    return Validation(
        split=split,
        positions=positions,
        held_out=held_out,
        predictions=predictions,
        undefined=undefined,
        scores=scores(np.ones(len(folds), bool)),
        task_scores={task: scores(rows) for task, rows in tasks.items()},
        outcomes=outcomes,
        sizes={name: _assemble(problem, split, _by_size(own), done) for name, own in searched.items()},
    )


def _by_size(outcomes: list[State]) -> dict[str, list[State]]:
    """A formula model's outcomes, as those of one model for each number of terms."""
    sizes = [outcome.get("sizes", {}) for outcome in outcomes]
    return {n: [fold.get(n, {}) for fold in sizes] for n in sorted(set().union(*sizes), key=int)}


def _training_mean(problem: Problem, held: Bools) -> Floats:
    """What stands in where a model has no value: the mean of the row's task, or else of all training rows."""
    train, test = problem.take(~held), problem.inputs.take(held)
    own = fit_model(Recipe("mean"), train, 0).predict(test)
    overall = MeanModel(problem.n_classes).fit(train.inputs, train.target, train.weights).predict(test)
    return np.where(np.isnan(own), overall, own)
