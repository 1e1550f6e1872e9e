"""A screen's candidates as its models see them, and their quantities by name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from matlens.arrays import Floats, Ints
from matlens.design.names import Names
from matlens.design.pool import Pool
from matlens.design.space import Space
from matlens.design.trials import Trials
from matlens.features.rows import Rows
from matlens.jobs.screen.question import Question
from matlens.readers.dataset import Records, inputs_of
from matlens.readers.new_rows import read_new
from matlens.targets import Prediction, ValuePrediction
from matlens.units import Unit


def read_pool(source: Any, questions: Sequence[Question], **reading: Any) -> Pool:
    """The rows of a file or table that every model can take. Questions of one model share a reading."""
    readings = {
        question.predictor: read_new(
            source,
            replace(question.predictor.schema, inputs=question.free, task_column=None),
            accepts_compositions=question.predictor.features.accepts_compositions,
            n_atoms=_only_size(question, questions),
            **reading,
        )
        for question in {question.predictor: question for question in questions}.values()
    }
    return Pool.of([readings[question.predictor] for question in questions])


def _only_size(question: Question, questions: Sequence[Question]) -> int | None:
    """Totals over cells of different sizes cannot be ranked."""
    bases = (own.predictor.schema.bases.get(own.task) for own in questions if own.predictor is question.predictor)
    return next((basis.n_atoms for basis in bases if basis and basis.per != "atom"), None)


def names_of(questions: Sequence[Question], space: Space, basis: str) -> Names:
    """Everything that a :class:`Batch` can give."""
    first, columns, aliases = questions[0].predictor, dict[str, Unit | None](), dict[str, str]()
    library = None if first.schema.material == "none" else first.features.library
    computed = library.definitions if library else {}
    for question in questions:
        columns |= dict.fromkeys(question.keys, question.unit) | ({question.target: None} if question.label else {})
    for question in questions:
        ends = zip(("", "_lower", "_upper"), question.keys, strict=False)
        aliases = {question.title + end: key for end, key in ends if question.title not in computed} | aliases
    columns |= {own.name: own.unit for own in first.features.variables if own.name not in {*computed, *columns}}
    models = Names(columns, aliases=aliases)
    listed = space.materials.units() if isinstance(space.materials, Pool) else {}
    own = {header: unit for header, unit in listed.items() if not models.lookup(header.partition(" (")[0])}
    aliases = {alias: key for alias, key in aliases.items() if alias not in columns}
    return Names(columns | own, library, basis, "Tm" in space.symbols, aliases)


@dataclass(frozen=True, eq=False)
class Batch:
    """Some candidates, and their quantities by name, each computed when first asked for.

    Attributes:
        points: Where they are in the space; None for alloys from elsewhere.
    """

    questions: Sequence[Question]
    space: Space
    trials: Trials
    points: Ints | None = None
    _known: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, questions: Sequence[Question], space: Space, points: Ints) -> "Batch":
        return cls(questions, space, space.trials(points), points)

    def take(self, chosen: Ints) -> "Batch":
        points = None if self.points is None else self.points[chosen]
        return Batch(self.questions, self.space, self.trials.take(chosen), points)

    def inputs(self, which: int = 0) -> Rows:
        question, size = self.questions[which], len(self.trials)
        if (key := (question.predictor, question.task)) not in self._known:
            own, places = (None, {}) if self.points is None else self.space.split(self.points)
            values = question.fixed | {
                header: levels[places[name]] for header, (name, levels) in question.chosen.items()
            }
            features, tasks = question.predictor.features, question.tasks(size)
            frame = pd.DataFrame(values, range(size))
            if isinstance(self.space.materials, Pool) and own is not None:
                records = self.space.materials.records(own, which)
                rows = features.transform(replace(records, inputs=records.inputs | inputs_of(frame), tasks=tasks))
            elif self.trials.fractions is None:
                rows = features.transform(Records(np.arange(size) + 1, None, inputs_of(frame), tasks))
            else:
                rows = features.transform_fractions(self.trials.fractions, frame, tasks)
            self._known[key] = rows
        return cast(Rows, self._known[key])

    def prediction(self, which: int) -> Prediction:
        question = self.questions[which]
        if (key := (question.predictor, question.task, question.model)) not in self._known:
            self._known[key] = question.predictor.estimate(self.inputs(which), question.model)
        return cast(Prediction, self._known[key])

    def estimate(self, which: int = 0) -> ValuePrediction:
        return self.prediction(which).quantity(self.questions[which].label)

    def judged(self, which: int) -> tuple[Rows, Floats | None]:
        """What the model's domain is asked about: the inputs, and the predictions unless they are probabilities."""
        return self.inputs(which), self.estimate(which).centre if self.questions[which].label is None else None

    def is_quick(self, name: str) -> bool:
        """Whether a quantity is known without a model."""
        is_predicted = any(name in own.keys or (own.label and name == own.target) for own in self.questions)
        return self.trials.knows(name) and not is_predicted

    def __getitem__(self, name: str) -> Any:
        for which, question in enumerate(self.questions):
            if name in question.keys:
                return getattr(self.estimate(which), ("centre", "lower", "upper")[question.keys.index(name)])
            if question.label and name == question.target:
                return np.where(self.prediction(which).defined, self.prediction(which).best, np.array(None))
        return self.trials[name] if self.trials.knows(name) else self.inputs().by_name[name]
