"""Cross-validation: every model is made afresh in every fold, from that fold's training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from matlens.arrays import Bools, Floats, Ints, State
from matlens.errors import InputError
from matlens.evaluation.scores import Score
from matlens.evaluation.splits import Split
from matlens.features.rows import Rows
from matlens.models.recipe import FittedModel, Recipe
from matlens.models.sharing import sharing
from matlens.runtime import current

# The formula for alloys is guided by the ensemble, so in a fold one worker fits both.
_TEACHER_AND_PUPIL = ("ensemble", "formula")


@dataclass(frozen=True, eq=False)
class Validation:
    """All models' predictions for the held-out rows of one split.

    Attributes:
        split: The folds.
        positions: Which of the rows were held out: all, unless the run was cut short.
        held_out: Those rows. The arrays below follow their order.
        predictions: For each model, values or class probabilities.
        undefined: For each model, the rows that it had no value for, which carry the training mean instead.
        scores: Each model's score.
        task_scores: For multi-task data, the scores within each task.
        outcomes: For each model and fold, its ``prediction``, ``doubt`` and summary, or the ``failure`` that kept
            it from being fitted.
        variants: For each model that has variants, their validation. The formula's are "1", "2", ... terms.
    """

    split: Split
    positions: Ints
    held_out: Rows
    predictions: dict[str, Floats]
    undefined: dict[str, Bools]
    scores: dict[str, Score]
    task_scores: dict[str, dict[str, Score]]
    outcomes: dict[str, list[State]]
    variants: dict[str, "Validation"]

    @property
    def folds(self) -> Ints:
        return self.split.folds[self.positions]

    @property
    def n_folds(self) -> int:
        """The folds that were finished."""
        return len(np.unique(self.folds))

    @property
    def failures(self) -> dict[str, list[str]]:
        """For each model that could not be fitted in some folds, the reasons."""
        found = {
            name: [fold["failure"] for fold in folds if "failure" in fold] for name, folds in self.outcomes.items()
        }
        return {name: reasons for name, reasons in found.items() if reasons}

    def scores_of(self, task: str) -> dict[str, Score]:
        """Each model's score on one task, or on all rows for the task ""."""
        return self.task_scores[task] if task else self.scores


def cross_validate(
    recipes: Mapping[str, Recipe], rows: Rows, splits: Sequence[Split], seed: int = 0
) -> list[Validation]:
    """Validate every model on every split, in parallel.

    If the run is cut short, only folds that all models finished are kept, and a split with none is left out.
    """
    together = tuple(name for name in recipes if name in _TEACHER_AND_PUPIL)
    teams = [together] * bool(together) + [(name,) for name in recipes if name not in together]
    units = [(s, fold, team) for s, split in enumerate(splits) for fold in range(len(split)) for team in teams]
    shared = (dict(recipes), rows, [split.folds for split in splits], seed)
    results = current().map(_run_fold, shared, units, label="Validating", key=shared)
    outcomes = {
        (s, fold, name): result[name] for (s, fold, team), result in zip(units, results, strict=True) for name in team
    }
    validations = []
    for s, split in enumerate(splits):
        if done := [fold for fold in range(len(split)) if all(outcomes[s, fold, name] for name in recipes)]:
            finished = {name: [outcomes[s, fold, name] for fold in done] for name in recipes}
            validations.append(_assemble(rows, split, finished, done))
    return validations


def validate_fitted(models: Mapping[str, FittedModel], rows: Rows, split: Split) -> Validation:
    """Score models that were fitted without the split's one fold on that fold."""
    test = rows.take(split.folds == 0)
    return _assemble(rows, split, {name: [_outcome(model, test)] for name, model in models.items()}, [0])


def training_mean(rows: Rows, held: Bools) -> Floats:
    """What stands in where a model has no value: the mean of the row's task, or else of all training rows."""
    train, test = rows.take(~held), rows.take(held)
    own = Recipe("mean").fit(train).predict(test).outputs
    overall = np.average(train.target.outcomes(train.observed), axis=0, weights=train.weights)
    return np.where(np.isnan(own), overall, own)


def _run_fold(shared: tuple[dict[str, Recipe], Rows, list[Ints], int], unit: tuple[int, int, tuple[str, ...]]) -> State:
    """The outcomes of some models in one fold, by name."""
    (recipes, rows, folds, seed), (split, fold, names) = shared, unit
    train, test = rows.take(folds[split] != fold), rows.take(folds[split] == fold)
    with sharing():
        return {name: _tried(recipes[name], train, test, seed) for name in names}


def _tried(recipe: Recipe, train: Rows, test: Rows, seed: int) -> State:
    """Nothing, if it was not finished."""
    if current().should_stop():
        return {}
    try:
        model = recipe.for_folds(train).fit(train, seed)
    except InputError as error:
        return {} if current().should_stop() else {"failure": str(error)}
    return {} if current().should_stop() else _outcome(model, test)


def _outcome(model: FittedModel, test: Rows) -> State:
    def own(model: FittedModel) -> State:
        return {"prediction": model.predict(test).outputs, **model.summary()}

    doubt = {} if test.target.labels else {"doubt": model.doubt(test)}
    return own(model) | doubt | {"variants": {name: own(variant) for name, variant in model.variants().items()}}


def _assemble(rows: Rows, split: Split, outcomes: dict[str, list[State]], done: list[int]) -> Validation:
    """Join each model's outcomes, one for each fold that was done."""
    positions = np.flatnonzero(np.isin(split.folds, done))
    held_out, folds = rows.take(positions), split.folds[positions]
    order = np.argsort(np.argsort(folds, kind="stable"))
    means = [training_mean(rows, split.folds == fold) for fold in done]
    predictions, undefined = {}, {}
    for name, own in outcomes.items():
        parts = [outcome.get("prediction", mean * np.nan) for outcome, mean in zip(own, means, strict=True)]
        predictions[name] = np.concatenate(parts)[order]
        undefined[name] = ~rows.target.prediction(predictions[name]).defined
        predictions[name][undefined[name]] = np.concatenate(means)[order][undefined[name]]

    def scores(chosen: Bools) -> dict[str, Score]:
        part = held_out.take(chosen)
        return {m: Score.of(part, folds[chosen], predictions[m][chosen], undefined[m][chosen]) for m in outcomes}

    variants = {name: found for name, own in outcomes.items() if (found := _by_variant(own))}
    return Validation(
        split=split,
        positions=positions,
        held_out=held_out,
        predictions=predictions,
        undefined=undefined,
        scores=scores(np.ones(len(folds), bool)),
        task_scores={task: scores(own) for task, own in held_out.task_masks.items() if task},
        outcomes=outcomes,
        variants={name: _assemble(rows, split, found, done) for name, found in variants.items()},
    )


def _by_variant(outcomes: list[State]) -> dict[str, list[State]]:
    """A model's outcomes, as those of one model for each of its variants."""
    folds = [outcome.get("variants", {}) for outcome in outcomes]
    return {name: [fold.get(name, {}) for fold in folds] for own in folds for name in own}
