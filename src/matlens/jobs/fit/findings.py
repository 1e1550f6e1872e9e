"""What a fit found. The terminal, ``results.json`` and the report all render this one record."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from matlens.evaluation.calibration import Calibrated, Coverage
from matlens.evaluation.scores import arrangements, standard_error
from matlens.evaluation.splits import independent_groups
from matlens.evaluation.validation import Validation
from matlens.expressions.law import Law
from matlens.expressions.variables import Variable
from matlens.features.rows import Rows
from matlens.jobs.fit.expansion import Expansion
from matlens.jobs.fit.forms import FAVOUR
from matlens.jobs.fit.formulas import ByTask, FormulaFindings
from matlens.jobs.fit.plan import FitPlan
from matlens.readers.dataset import Dataset

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Miss:
    """A held-out row that a model got badly wrong. Values are numbers, or class labels.

    Attributes:
        size: The absolute error, on a log scale that of the logarithm, or how much more probable the model
            thought the wrong class.
    """

    row: int
    name: str
    conditions: str
    task: str
    observed: float | str
    predicted: float | str
    size: float


@dataclass(frozen=True, eq=False, repr=False)
class FitFindings:
    """A whole fit.

    Attributes:
        plan: The data, the settings and the folds.
        models: The names of the fitted models.
        best: The model that ``predict`` uses unless told otherwise.
        validations: The split asked for, then any shown beside it, then any hold-out set. Empty if none.
        intervals: The intervals of every regression model, and how they held.
        formula: The formulas, if they were searched for.
        stopped: "time limit" or "interrupt" if the run was cut short, and so is not exhaustive.
        form: The user's own form as fitted to each task; empty if none was given.
        expansions: Each task's cluster expansion, if that was fitted.
    """

    plan: FitPlan
    models: tuple[str, ...]
    best: str
    validations: tuple[Validation, ...]
    intervals: Calibrated
    formula: FormulaFindings | None
    stopped: str | None
    form: dict[str, Law]
    expansions: tuple[Expansion, ...] = ()

    @property
    def chosen_formulas(self) -> ByTask:
        """For each task: the user's form, unless the formula that was found did better in the folds."""
        if not self.formula:
            return dict(self.form)
        scores = self.validations[0].scores if self.validations else {}
        beaten = self.plan.settings.form is None
        if self.form and not beaten and self.best != "form" and scores:
            beaten = (
                self.best == "formula"
                or scores["form"].losses.mean() > FAVOUR["form"] * scores["formula"].losses.mean()
            )
        return dict(self.form) if self.form and not beaten else self.formula.chosen.formulas

    @property
    def dataset(self) -> Dataset:
        """The data as read, with their audit."""
        return self.plan.dataset

    @property
    def rows(self) -> Rows:
        """The rows that the final models were fitted to: all but a hold-out set."""
        return self.plan.rows

    @property
    def targets(self) -> dict[str, Variable]:
        """The target's name and unit for each task. Data with one task have it under the name ""."""
        return self.rows.target.variables

    @property
    def coverage(self) -> dict[str, dict[str, Coverage]]:
        """For each regression model and kind of split, how the 90% intervals did."""
        return {name: self.intervals.coverage.get(name, {}) for name in self.intervals.half_widths}

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """Model -> metric -> mean over the folds of the split asked for."""
        return {name: score.mean for name, score in self.validations[0].scores.items()} if self.validations else {}

    @property
    def error_unit(self) -> str:
        """The unit of errors over all rows."""
        if len(self.targets) > 1 and self.rows.target.per_spread:
            return "SD of each task"
        units = {str(target.unit) for target in self.targets.values()}
        return units.pop() if len(units) == 1 else "mixed units"

    def __repr__(self) -> str:
        return f"<Findings on {', '.join(self.dataset.target_names)}: {', '.join(vars(self))}>"

    def unskilled(self, model: str) -> list[str]:
        """The tasks on which the split asked for shows a model to be no better than the mean."""
        tested = {task: v.scores_of(task) for v in self.validations[:1] for task in v.task_scores or self.targets}
        return [task for task, scores in tested.items() if not scores[model].beats(scores["mean"])]

    def standard_error(self, model: str, validation: Validation, task: str = "") -> float:
        """Of the metric that ranks the model, pooled over one task's held-out rows."""
        own = validation.held_out.task_masks[task]
        split_rows = self.plan.whole if validation.split is self.plan.holdout else self.rows
        groups = independent_groups(validation.split, split_rows)[validation.positions]
        metric = validation.scores_of(task)[model].metric
        return standard_error(validation.held_out.take(own), validation.predictions[model][own], groups[own], metric)

    def misses(self, model: str, validation: Validation, count: int = 10) -> list[Miss]:
        """The model's worst held-out predictions, each task's in units of its own spread."""
        held, tasks = validation.held_out, validation.held_out.task_labels
        predicted = held.target.prediction(validation.predictions[model])
        sizes, ranks = held.misses(predicted.outputs)
        observed, values = held.target.shown(held.observed).tolist(), predicted.best.tolist()
        return [
            Miss(
                int(held.numbers[i]),
                *self.describe(held.numbers[i]),
                str(tasks[i]),
                observed[i],
                values[i],
                sizes[i],
            )
            for i in np.argsort(-ranks, kind="stable")[:count]
            if sizes[i] > 0
        ]

    def describe(self, row: int) -> tuple[str, str]:
        """A data row's material and conditions, as text."""
        position = int(np.argmax(self.dataset.rows == row))
        if self.dataset.materials is None:
            return f"row {row}", ""
        cells = self.dataset.columns.iloc[position].items()
        conditions = (f"{name} = {v:g}" if isinstance(v, float) else f"{name} = {v}" for name, v in cells)
        return self.dataset.materials[position].name, ", ".join(conditions)

    def arrangements(self, model: str, validation: Validation) -> "pd.DataFrame":
        """Held-out structures that share their composition with another, for a plot of arrangements.

        The columns are ``composition`` (its formula), ``group`` (a label that also tells conditions and tasks
        apart), ``task``, ``observed`` and ``predicted``. There are no rows unless the data are structures.
        """
        import pandas as pd

        held = validation.held_out
        if not held.from_structures or held.target.labels is not None or self.dataset.materials is None:
            return pd.DataFrame(columns=["composition", "group", "task", "observed", "predicted"])
        materials = dict(zip(self.dataset.rows.tolist(), self.dataset.materials, strict=True))
        compositions = (sorted(materials[row].composition.items()) for row in held.numbers.tolist())
        frame = pd.DataFrame(
            {
                "composition": ["".join(f"{e}{100 * share:.3g}" for e, share in c) for c in compositions],
                "group": arrangements(held),
                "task": held.task_labels,
                "observed": held.observed,
                "predicted": validation.predictions[model],
            }
        )
        return frame[frame["group"].duplicated(keep=False)]

    def heldout(self) -> "pd.DataFrame":
        """The content of ``heldout.csv``: the split asked for and any hold-out set, in row order."""
        import pandas as pd

        shown = [v for v in self.validations if v is self.validations[0] or v.split.kind == "holdout"]
        frame = pd.concat(map(heldout_of, shown)).sort_values("row", kind="stable", ignore_index=True)
        return frame if (frame["undefined"] != "").any() else frame.drop(columns="undefined")


def heldout_of(validation: Validation) -> "pd.DataFrame":
    """One split's held-out predictions. ``undefined`` names the models for which the mean stands in."""
    import pandas as pd

    held = validation.held_out
    frame = pd.DataFrame(
        {
            "row": held.numbers,
            "fold": np.array(validation.split.names)[validation.folds],
            "observed": held.target.shown(held.observed),
        }
    )
    for model, values in validation.predictions.items():
        frame[model] = held.target.prediction(values).best
    if held.sides.any():
        frame["bound"] = np.array(["", ">", "<"])[held.sides]
    if held.tasks is not None:
        frame["task"] = held.tasks
    models, undefined = np.array(list(validation.undefined)), np.array(list(validation.undefined.values()))
    frame["undefined"] = [" ".join(models[row]) for row in undefined.T]
    return frame
