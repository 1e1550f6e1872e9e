"""From a kind of model to one that is fitted and predicts, whatever the target and however many the tasks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from matlens.arrays import Floats, State
from matlens.errors import InputError
from matlens.features.rows import Rows
from matlens.models.model import Model
from matlens.models.preparation import prepared
from matlens.models.preparation.limits import Limits, limits_of, within
from matlens.models.registry import MODELS, model_class
from matlens.models.trends import Trends
from matlens.state import from_state, to_state
from matlens.targets import Prediction, Target
from matlens.targets.scale import Scale

_importing = Lock()


@dataclass(frozen=True)
class Recipe:
    """How to make a model afresh, as each fold needs: its kind, and the further keywords of its ``fit``."""

    kind: str
    options: Mapping[str, Any] = field(default_factory=dict)
    trends: Trends | None = None

    def check(self, name: str, rows: Rows) -> None:
        """Refuse rows that the model cannot learn from."""
        if objection := model_class(self.kind_for(rows)).objection(rows):
            raise InputError(f"The model {name} {objection}")

    def kind_for(self, rows: Rows) -> str:
        return (rows.target.labels and self.kind in MODELS and MODELS[self.kind].for_classes) or self.kind

    def for_folds(self, rows: Rows) -> "Recipe":
        return replace(self, options=model_class(self.kind_for(rows)).for_folds(self.options))

    def fit(self, rows: Rows, seed: int = 0) -> "FittedModel":
        """Everything that is learned from a target is learned here, its scale included."""
        learner = model_class(kind := self.kind_for(rows))
        with _importing:
            for name in learner.imports:
                import_module(name)
        rows = prepared(within(limits := limits_of(rows), rows))
        rows = self.trends.held(rows) if self.trends else rows
        if learner.on_scale and not rows.target.labels:
            # Rounding lets a target times a power of ten give the very same numbers, and so the same trees.
            rows = replace(rows, observed=_by_task(rows, rows.target, rows.observed, Scale.forward).round(9))
        if rows.tasks is None or learner.shares_tasks:
            return FittedModel(kind, rows.target, {"": learner.fit(rows, seed, **self.options)}, self.trends, limits)
        parts = {task: learner.fit(_alone(rows, own), seed, **self.options) for task, own in rows.task_masks.items()}
        return FittedModel(kind, rows.target, parts, self.trends, limits)


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A model with its target. ``parts`` holds one model for each task, or under "" one for all."""

    kind: str
    target: Target
    parts: dict[str, Model]
    trends: Trends | None = None
    limits: Limits = field(default_factory=dict)

    def __post_init__(self) -> None:
        counts = {getattr(part, "n_classes", None) or self.target.n_classes for part in self.parts.values()}
        if counts != {self.target.n_classes}:
            raise ValueError("a model's outputs do not match the classes")

    @property
    def whole(self) -> Any:
        """The one model for all tasks."""
        return self.parts[""]

    @property
    def weights(self) -> dict[str, float]:
        """Of the ensemble, each member's share in a prediction."""
        return dict(self.whole.blend.shares)

    def seen(self, rows: Rows) -> Rows:
        """The rows as its parts are given them."""
        rows = within(self.limits, rows)
        return self.trends.held(rows) if self.trends else rows

    def predict(self, rows: Rows) -> Prediction:
        """In the user's unit, and within the quantity's range. A task that was never seen gets NaN."""
        rows = self.seen(rows)
        if "" in self.parts:
            outputs = self.whole.outputs(rows)
        else:
            outputs = np.full((len(rows), self.target.n_classes or 1), np.nan)
            for task, own in rows.task_masks.items():
                if task in self.parts:
                    outputs[own] = self.parts[task].outputs(_alone(rows, own)).reshape(own.sum(), -1)
        restore = Scale.inverse if next(iter(self.parts.values())).on_scale else Scale.inside
        return self.target.prediction(_by_task(rows, self.target, outputs, restore))

    def doubt(self, rows: Rows) -> Floats:
        rows, doubts = self.seen(rows), np.full(len(rows), np.nan)
        for task, own in rows.task_masks.items():
            if part := self.parts.get("") or self.parts.get(task):
                doubts[own] = part.doubt(_alone(rows, own))
        return doubts

    def using(self, model: Model) -> "FittedModel":
        return replace(self, parts={"": model})

    def variants(self) -> dict[str, "FittedModel"]:
        return {name: self.using(own) for name, own in self.whole.variants().items()} if "" in self.parts else {}

    def chosen(self, errors: dict[str, Floats]) -> "FittedModel":
        return self.using(self.whole.chosen(errors))

    def summary(self) -> State:
        return self.parts[""].summary() if "" in self.parts else {}

    def to_state(self) -> State:
        """The type of the parts follows from the kind, which a declaration cannot say."""
        return {name: to_state(part) for name, part in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> "FittedModel":
        parts = {task: from_state(part, model_class(state["kind"])) for task, part in state["parts"].items()}
        trends = from_state(state["trends"], Trends) if state.get("trends") else None
        limits = from_state(state.get("limits", {}), Limits)
        return cls(state["kind"], from_state(state["target"], Target), parts, trends, limits)  # type: ignore[arg-type]


def _by_task(rows: Rows, target: Target, values: Floats, apply: Callable[[Scale, Floats], Floats]) -> Floats:
    """Values mapped by the scale of each one's task."""
    mapped = np.empty(values.shape)
    for task, own in rows.task_masks.items():
        mapped[own] = apply(target.scale_of(task), values[own])
    return mapped


def _alone(rows: Rows, chosen: Any) -> Rows:
    return replace(rows.take(chosen), tasks=None)
