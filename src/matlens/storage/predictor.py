"""Fitted models with all that they need to predict new rows: what a model file holds."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import Bools, Floats, Ints, State
from matlens.errors import InputError, unknown
from matlens.evaluation.domain import Domain
from matlens.evaluation.intervals import FEWEST_ERRORS, ErrorModel
from matlens.evaluation.neighbourhood import Neighbourhood
from matlens.features.featuriser import Features
from matlens.features.rows import Rows
from matlens.materials.listing import rows_left
from matlens.models.mixing import ZeroEnds
from matlens.models.preparation.limits import beyond
from matlens.models.recipe import FittedModel
from matlens.readers.dataset import Records
from matlens.readers.schema import Schema
from matlens.state import from_state, to_state
from matlens.storage.cells import TOTAL, Cells
from matlens.storage.model_file import read_model_file, write_model_file
from matlens.targets import Prediction, Target, ValuePrediction
from matlens.targets.distribution import LEVEL, Uncertainty

if TYPE_CHECKING:
    import pandas as pd

    from matlens.readers.new_rows import NewRows
    from matlens.readers.tables.table import Table

MODEL_FILE = "model.matlens"

Columns: TypeAlias = dict[str, NDArray[Any]]

_ROWS_PER_CHUNK = 20_000
_MARKED = "{} (input)"
_NO_SKILL = "in validation this model did no better than guessing"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """The models of one fit.

    Attributes:
        schema: How to read new rows.
        features: How they become numbers, with the element data that this takes.
        target: What is predicted.
        models: The fitted models by name.
        best: The one used unless another is named.
        scores: Each model's held-out metrics on the split asked for; empty if there was no validation.
        intervals: The errors of each model and task, and under "formula 3" of the formula with three terms.
        neighbourhoods: Each task's measurements, as the errors' spread needs them.
        domains: Where each task's measurements lie; under "" if there is one task.
        unskilled: For each model, the tasks on which validation found it no better than the mean.
        settings: The settings of the fit.
        ends: For each task that is a mixing or formation energy, the materials for which every model gives zero.
    """

    schema: Schema
    features: Features
    target: Target
    models: dict[str, FittedModel]
    best: str
    scores: dict[str, dict[str, float]]
    intervals: dict[str, dict[str, ErrorModel]]
    neighbourhoods: dict[str, Neighbourhood]
    domains: dict[str, Domain]
    unskilled: dict[str, list[str]]
    settings: State
    ends: dict[str, ZeroEnds] = field(default_factory=dict)

    level = LEVEL

    def __repr__(self) -> str:
        return f"<Predictor of {', '.join(self.schema.targets)}: {', '.join(self.models)}; best: {self.best}>"

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The class labels, or None for regression."""
        return self.target.labels

    def model(self, name: str | None = None) -> FittedModel:
        """The named model, or the best."""
        if name is not None and name not in self.models:
            raise unknown("model in this file", name, self.models)
        return self.models[name or self.best]

    def predict(
        self,
        rows: Any,
        model: str | None = None,
        *,
        n_terms: int | None = None,
        rank: int | None = None,
        level: float = LEVEL,
        above: float | None = None,
        below: float | None = None,
        **reading: Any,
    ) -> "pd.DataFrame":
        """Every input row in order, with ``prediction``, ``lower``, ``upper``, ``warning`` and more.

        A row that cannot be predicted is kept, with the reason as its warning. Classes also get their
        probabilities. If the fit has several tasks and the rows name none, every task gets its own columns.

        Args:
            rows: A file's or folder's path, a data frame, or a list of formulas or structures.
            model: By default the best validated one.
            n_terms: The formula of this size in place of the chosen one.
            rank: A runner-up formula: 2 is the second best of its size.
            level: The probability that the interval holds a measurement, such as 0.95.
            above: A limit in the target's unit. The probability of a measurement above it is added.
            below: The same for a measurement below it.
            reading: ``formula``, ``structure``, ``basis``, ``sheet``, ``table`` or ``key``, as for ``read``.
        """
        import pandas as pd

        from matlens.readers.tables.table import is_frame

        new, results = self.results(rows, self.asking(model, n_terms, rank, level, above, below), **reading)
        frame = rows if is_frame(rows) else new.frame
        kept = frame.rename(columns={name: _MARKED.format(name) for name in results})
        return pd.concat([kept, pd.DataFrame(results, frame.index)], axis=1)

    def results(self, rows: Any, choice: "_Choice", **reading: Any) -> "tuple[NewRows, Columns]":
        """What :meth:`predict` joins into a data frame: the rows as they were read, and the columns that it adds."""
        from matlens.readers.new_rows import read_new

        new = read_new(rows, self.schema, accepts_compositions=self.features.accepts_compositions, **reading)
        for advice in filter(None, (family.advice for family in self.features.families)):
            _log.warning(advice)
        if new.records.tasks is not None or not self.schema.tasks:
            return new, self._results(new, new.records, choice)
        results: Columns = {}
        for task in self.schema.tasks:
            own = self._results(new, replace(new.records, tasks=np.full(len(new.records), task)), choice)
            results |= {f"{header} {task}": column for header, column in own.items()}
        return new, results

    def estimate(self, rows: Rows, model: str | None = None, n_terms: int | None = None) -> Prediction:
        """The prediction, with its spread, for rows that are already numbers."""
        return self._estimate(rows, self._choice(model, n_terms, None))

    def check(self, rows: Rows, values: Floats | None, model: str) -> Columns:
        """Each row's ``warning`` and nearest measurement, among those of its own task."""
        parts = []
        for task, own in rows.task_masks.items():
            part = self.domains[task].check(rows.take(own), None if values is None else values[own])
            if task in self.unskilled.get(model, ()):
                part["warning"] = _sentences([_NO_SKILL] * own.sum(), part["warning"])
            parts.append((np.flatnonzero(own), part))
        return _gathered(parts, len(rows), parts[0][1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file; it appears whole or not at all."""
        write_model_file(path, to_state(self))

    def _choice(self, model: str | None, n_terms: int | None, rank: int | None) -> "_Choice":
        if n_terms is None and rank is None:
            return _Choice(model or self.best, self.model(model), self.intervals.get(model or self.best, {}))
        if model not in (None, "formula"):
            raise InputError(f"--terms and --rank choose among formulas, and the model asked for is {model}.")
        fitted = self.model("formula")
        key = "formula" if n_terms in (None, fitted.whole.n_terms) else f"formula {n_terms}"
        return _Choice("formula", fitted.using(fitted.whole.sized(n_terms, rank or 1)), self.intervals.get(key, {}))

    def asking(
        self,
        model: str | None,
        n_terms: int | None,
        rank: int | None,
        level: float,
        above: float | None,
        below: float | None,
    ) -> "_Choice":
        """The chosen model, with what is asked of its distribution. A level may be in percent."""
        choice, sides = self._choice(model, n_terms, rank), {"above": above, "below": below}
        level = level / 100 if 50 <= level < 100 else level
        limits = tuple((side, float(limit)) for side, limit in sides.items() if limit is not None)
        if not 0 < level < 1 or not all(np.isfinite(limit) for _, limit in limits):
            raise InputError("--level is a probability such as 0.95, and --above and --below are numbers.")
        cause = "predicts classes" if self.classes else f"was tested on fewer than {FEWEST_ERRORS} held-out rows"
        if not choice.intervals and (limits or level != LEVEL):
            raise InputError(f"--level, --above and --below need intervals, and this model {cause}. Leave them out.")
        if not choice.intervals and not self.classes:
            _log.warning("This model %s, so it has no intervals: lower and upper are blank.", cause)
        return choice._replace(level=level, limits=limits)

    def _estimate(self, rows: Rows, choice: "_Choice") -> Prediction:
        prediction = choice.model.predict(rows)
        # Trees would take a missing condition down some branch, but it is never filled in.
        prediction.outputs[np.isnan(rows.columns).any(axis=1)] = np.nan
        if leading := self.features.vocabulary.leading:  # nor is anything guessed for a compound of another family
            prediction.outputs[
                np.isnan(rows.values[:, [own.name in leading for own in rows.variables]]).any(axis=1)
            ] = np.nan
        if not isinstance(prediction, ValuePrediction):
            return prediction
        prediction.centre[self._at_ends(rows) & prediction.defined] = 0
        uncertainties = []
        for task, own in rows.task_masks.items():
            if error := choice.intervals.get(task):
                spread = partial(self._spread, rows.take(own), choice.model, task, error, prediction.centre[own])
                uncertainties.append(Uncertainty(own, self.target.scale_of(task), error.shape, spread))
        return replace(prediction, uncertainties=tuple(uncertainties))

    def _at_ends(self, rows: Rows) -> Bools:
        found = np.zeros(len(rows), bool)
        for task, own in rows.task_masks.items() if self.ends else ():
            if ends := self.ends.get(task):
                found[own] = ends.among(rows.take(own))
        return found

    def _spread(self, rows: Rows, model: FittedModel, task: str, error: ErrorModel, centre: Floats) -> Floats:
        signals = {"new system": 1.0 * self.domains[task].is_new_system(rows)}
        if near := self.neighbourhoods.get(task):
            signals |= near.signals(near.around(rows), self.target.scale_of(task).forward(centre))
        if "doubt" in error.weights:
            signals["doubt"] = model.doubt(rows)
        return error.spread(signals, len(rows))

    def _results(self, new: "NewRows", records: Records, choice: "_Choice") -> Columns:
        chunks = (
            records.take(slice(start, start + _ROWS_PER_CHUNK)) for start in range(0, len(records), _ROWS_PER_CHUNK)
        )
        parts = [(chunk.rows - 1, self._chunk(chunk, choice)) for chunk in chunks]
        results = _gathered(parts, len(new), self._headers(choice))
        warnings = np.full(len(new), "", object)
        warnings[new.usable] = results["warning"][new.usable]
        return results | {"warning": _sentences(new.reasons, new.warnings, warnings)}

    def _headers(self, choice: "_Choice") -> list[str]:
        """The columns of the results, which are there even if no row can be predicted."""
        headers = ["prediction", "lower", "upper", "warning", "nearest", "nearest_distance", "nearest_observed"]
        headers += ["nearest_conditions"] if self.features.blocks and self.schema.inputs else []
        headers += [TOTAL] * any(basis.divided for basis in self.schema.bases.values())
        headers += [f"probability {side} {limit:g}" for side, limit in choice.limits]
        return headers + [f"probability {label}" for label in self.classes or ()]

    def _chunk(self, records: Records, choice: "_Choice") -> Columns:
        rows = self.features.transform(records)
        cells = Cells(self.schema.bases, records, rows)
        prediction = self._estimate(rows, choice)
        reasons = np.full(len(rows), "") if rows.problems is None else rows.problems
        checks = self.check(rows, None if self.classes else prediction.outputs, choice.name)
        remarks = np.full(len(rows), "", object)
        if self.classes:
            remarks[~prediction.defined & (reasons == "")] = "the formula is undefined here"
        for task, own in rows.task_masks.items():
            if task in choice.intervals and self.features.blocks and not choice.intervals[task].tested_on_systems:
                is_new = self.domains[task].is_new_system(rows)
                remarks[own & is_new] = "new alloy system, for which the interval was not calibrated"
        assumed = [family.remarks(records) for family in self.features.families]
        columns = cells.scaled(prediction.columns(choice.level))
        is_exact = self._at_ends(rows) & prediction.defined
        columns |= {end: np.where(is_exact, 0.0, columns[end]) for end in ("lower", "upper")}
        for side, limit in choice.limits:
            edge = np.nextafter(limit, np.inf) if side == "above" else limit
            chances = np.where(is_exact, edge > 0, cells.chances_below(prediction.quantity(None), edge))
            columns[f"probability {side} {limit:g}"] = 1 - chances if side == "above" else chances
        odd = beyond(choice.model.limits, rows)
        warnings = _sentences(reasons, *assumed, cells.remarks, odd, checks["warning"], remarks)
        return checks | columns | {"warning": warnings}


class _Choice(NamedTuple):
    name: str
    model: FittedModel
    intervals: dict[str, ErrorModel]
    level: float = LEVEL
    limits: tuple[tuple[str, float], ...] = ()


def load(path: str | os.PathLike[str], only: str | None = None) -> Predictor:
    """Open a model file, or the one in a fit's folder. Nothing in it is unpickled or evaluated.

    Args:
        only: The one model to restore, or "" for the best. If the file has no such model, all are restored.
    """

    from matlens.storage.trial import tried

    def restored(state: State) -> Predictor:
        if only is not None and (name := only or state["best"]) in state["models"]:
            state = state | {"models": {name: state["models"][name]}, "best": name}
        return tried(from_state(state, Predictor))

    return read_model_file(Path(path, MODEL_FILE) if Path(path).is_dir() else path, restored)


def beside(table: "Table", results: Columns) -> list[tuple[str, Any]]:
    """The input's columns, of which one that is named like a result is marked as the input's; and then the results."""
    typed = [(_MARKED.format(header) if header in results else header, own) for header, own in table.cells.items()]
    return [*typed, *results.items()]


def _sentences(*columns: Any) -> NDArray[Any]:
    """Each row's texts as one."""
    said = [column for column in columns if any(column)] or columns[:1]
    rows = zip(*said, strict=True)
    return np.array(["; ".join([text.rstrip(".") for text in texts if text]) for texts in rows], object)


def _gathered(parts: Sequence[tuple[Ints, Columns]], n_rows: int, headers: Iterable[str]) -> Columns:
    """Whole columns from parts, each with the places of its rows. A row that is in no part has NaN."""
    parts = [*parts, (rest, {})] if len(rest := rows_left(parts, n_rows)) else parts
    order = np.argsort(np.concatenate([places for places, _ in parts]))

    def whole(header: str) -> NDArray[Any]:
        pieces = [np.broadcast_to(part.get(header, np.nan), len(places)) for places, part in parts]
        return np.concatenate([own.astype(object) if own.dtype.kind in "bU" else own for own in pieces])[order]

    return {header: whole(header) for header in headers}
