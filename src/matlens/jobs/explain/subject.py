"""One model on one task, with its measured rows as points that can be moved without ceasing to be real inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.errors import InputError
from matlens.evaluation.domain import Domain
from matlens.features.columns import Column
from matlens.features.rows import Rows
from matlens.features.vocabulary import values_of
from matlens.folds import equal_rows
from matlens.materials.elements import SYMBOLS, atomic_masses
from matlens.materials.material import Material
from matlens.models.registry import is_baseline
from matlens.readers.dataset import Records
from matlens.storage.predictor import Predictor
from matlens.targets.scale import Scale
from matlens.units import split_header
from matlens.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from matlens.features.sites.compounds import CompoundSites
    from matlens.features.sites.surroundings import Surroundings

N_ELEMENTS = len(SYMBOLS)

_CELLS_AT_ONCE = 2**19
_FEWEST_AT_ONCE = 500  # each call has a cost for every column, however few the points
_DECADES = 1000
_MOST_NAMED = 6
# The kinds of model that can do without the compositions of structures.
_FROM_FEATURES = ("formula", "boundary", "tabulated", "mean", "conditions")


@dataclass(frozen=True, eq=False)
class Axis:
    """One coordinate of the points.

    Attributes:
        name: An element's symbol, a column's name, or a column's name with one of its categories.
        place: Its column among the points.
        column: The table's column that it comes from.
        logarithmic: Whether it holds the common logarithm of a column that spans decades.
    """

    name: str
    kind: Literal["element", "number", "category"]
    place: int
    unit: str = ""
    column: Column | None = None
    category: str = ""
    logarithmic: bool = False

    @property
    def header(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def shown(self, coordinates: Any) -> Any:
        return 10.0**coordinates if self.logarithmic else coordinates

    def coordinate(self, values: Any) -> Any:
        if self.logarithmic and np.min(values) <= 0:
            raise InputError(f"{self.name} spans decades in the data, so give it a value above zero.")
        return np.log10(values) if self.logarithmic else values


@dataclass(frozen=True, eq=False)
class Subject:
    """What is explained.

    A point holds the percentage of every element, on the basis of the fitted data, and then the columns in the
    user's units. A plain table has only columns. Where a composition does not settle the features of a structure,
    these take the place of the elements, unless the points are only to be compared ``across_structures``.
    """

    predictor: Predictor
    model: str
    task: str = ""
    across_structures: bool = False

    @property
    def domain(self) -> Domain:
        return self.predictor.domains[self.task]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predictor.classes or ()

    @property
    def quantity(self) -> str:
        target = self.predictor.target.variables[self.task]
        name = split_header(target.description)[0] or target.name
        return f"{name} of {self.task}" if self.task and self.predictor.schema.task_column else name

    @property
    def unit(self) -> str:
        return "" if self.classes else str(self.predictor.target.variables[self.task].unit)

    @cached_property
    def scale(self) -> Scale:
        """That on which changes are added up: the logarithm if the model learned it, and else the quantity itself."""
        scale = self.predictor.target.scale_of(self.task)
        return scale if scale.kind == "log" else Scale()

    @cached_property
    def has_elements(self) -> bool:
        mixes = self.predictor.features.accepts_compositions or self.model == "clusters"  # which takes random alloys
        return (self.across_structures or mixes) and self._fractions is not None

    @property
    def by_features(self) -> bool:
        return self.predictor.features.blocks is not None and not self.has_elements

    @property
    def lacks_compositions(self) -> bool:
        """Whether the model needs the compositions of its structures, and the file does not hold them."""
        return (
            self.by_features and self._fractions is None and self.predictor.model(self.model).kind not in _FROM_FEATURES
        )

    @property
    def of_structures(self) -> bool:
        return self.predictor.features.from_structures

    @property
    def compounds(self) -> "CompoundSites | None":
        return cast("CompoundSites | None", self.predictor.features.families.get("compounds"))

    @property
    def by_sites(self) -> bool:
        """Whether the elements' effects are those of each on each site."""
        around = cast("Surroundings | None", self.predictor.features.families.get("surroundings"))
        return self.compounds is not None or (around is not None and around.counts_elements)

    @property
    def basis(self) -> str:
        schema = self.predictor.schema
        return "wt%" if (schema.elements or schema).basis == "wt" else "at.%"

    @cached_property
    def balance(self) -> int | None:
        """The element that the data named as the balance, or that is more than half of every alloy."""
        layout = self.predictor.schema.elements
        if layout and layout.balance and self.has_elements:
            return SYMBOLS.index(layout.balance)
        least = self.points[:, :N_ELEMENTS].min(axis=0) if self.has_elements else np.zeros(1)
        return int(least.argmax()) if least.max() > 50 else None

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        axes = [Axis(symbol, "element", z, self.basis) for z, symbol in enumerate(SYMBOLS) if self.has_elements]
        features = [variable for variable in self.predictor.features.variables if variable.from_blocks]
        axes += [Axis(own.name, "number", i, str(own.unit)) for i, own in enumerate(features) if self.by_features]
        first = len(axes)
        for column in self.predictor.features.columns:
            name, unit = split_header(column.header)
            for category in column.categories:
                axes.append(Axis(f"{name}: {category}", "category", len(axes), "", column, category))
            if not column.categories:
                values = self.domain.columns[:, len(axes) - first]
                wide = not column.offset and 0 < _DECADES * values.min() < values.max()
                axes.append(Axis(name, "number", len(axes), str(unit), column, logarithmic=bool(wide)))
        return tuple(axes)

    @cached_property
    def columns(self) -> dict[str, list[Axis]]:
        """The axes of each of the table's columns, by its header."""
        found: dict[str, list[Axis]] = {}
        for axis in self.axes:
            if axis.column:
                found.setdefault(axis.column.header, []).append(axis)
        return found

    @cached_property
    def points(self) -> Floats:
        """The measured rows, shape (rows, axes)."""
        domain, parts = self.domain, []
        if self.has_elements:
            parts.append(self.amounts(np.asarray(self._fractions))[domain.point_of_row])
        elif self.by_features:  # one that never varied was not kept, and is NaN
            parts.append((domain.points * np.where(domain.scales < np.inf, domain.scales, np.nan))[domain.point_of_row])
        for axis, values in zip((axis for axis in self.axes if axis.column), domain.columns.T, strict=True):
            assert axis.column
            if axis.column.is_converted:
                values = ((values - axis.column.offset) / axis.column.factor).round(10 if axis.column.offset else 99)
            parts.append(axis.coordinate(values)[:, None])
        return np.hstack(parts)

    @cached_property
    def outcomes(self) -> Floats:
        """The measurements on the scale, or each row's class as indicators; shape (rows, outputs)."""
        if self.classes:
            return np.array([[str(own) == label for label in self.classes] for own in self.domain.observed], float)
        return self.scale.forward(np.array(self.domain.observed, float))[:, None]

    @cached_property
    def materials(self) -> Ints:
        """A label that the rows of one material share."""
        return equal_rows(self.points[:, :N_ELEMENTS].round(4)) if self.has_elements else self.domain.point_of_row

    @cached_property
    def typical(self) -> Floats:
        """The commonest category and the median number of each column; the median of all else."""
        point: Floats = np.sort(self.points, axis=0)[(len(self.points) - 1) // 2]
        for axes in self.columns.values():
            if axes[0].kind == "category":
                places = [axis.place for axis in axes]
                point[places] = np.eye(len(places))[self.points[:, places].sum(axis=0).argmax()]
        return point

    def amounts(self, fractions: Floats) -> Floats:
        """Atomic fractions as percentages on the data's basis."""
        shares = fractions * atomic_masses() if self.basis == "wt%" else fractions
        return np.asarray(100 * shares / shares.sum(axis=-1, keepdims=True))

    def fractions(self, points: Floats) -> Floats:
        amounts = np.where(points[:, :N_ELEMENTS] > 1e-9, points[:, :N_ELEMENTS], 0)
        shares = amounts / atomic_masses() if self.basis == "wt%" else amounts
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def rows(self, points: Floats, origins: Ints | None = None) -> Rows:
        """Points as a model takes them. Structures keep the composition of the measured rows ``origins``."""
        features, tasks = self.predictor.features, np.full(len(points), self.task) if self.task else None
        if self.has_elements:
            cells = {header: _cells(axes, points) for header, axes in self.columns.items()}
            import pandas as pd

            return features.transform_fractions(self.fractions(points), pd.DataFrame(cells, range(len(points))), tasks)
        values = points.copy()
        for axis in self.axes:
            if axis.column and (axis.logarithmic or axis.column.is_converted):
                values[:, axis.place] = axis.shown(points[:, axis.place]) * axis.column.factor + axis.column.offset
        known = self._fractions is not None and origins is not None
        fractions = np.asarray(self._fractions)[self.domain.point_of_row[origins]] if known else None
        given = [own.name for own in features.variables if own.from_blocks or own.is_column]
        named = values_of(features.variables, dict(zip(given, values.T, strict=True)), fractions, features.library)
        values = np.column_stack(list(named.values()))  # with the descriptors of the columns
        rows = Rows(values, features.variables, fractions, features.library, conversions=features.conversions)
        return replace(rows, tasks=tasks, from_structures=self.by_features, vocabulary=features.vocabulary)

    def rows_of(self, materials: Sequence[Material], points: Floats) -> Rows:
        """Other materials as a model takes them, under the conditions of some points."""
        import pandas as pd

        cells = {header: _cells(axes, points) for header, axes in self.columns.items()}
        records = Records.of(materials, pd.DataFrame(cells, range(len(points))))
        tasks = np.full(len(points), self.task) if self.task else None
        return self.predictor.features.transform(replace(records, tasks=tasks))

    def outputs_of(self, rows: Rows) -> Floats:
        """The model's answers on the scale, shape (rows, outputs)."""
        outputs = self.predictor.estimate(rows, self.model).outputs.reshape(len(rows), -1)
        return np.where(np.isfinite(outputs), self.scale.forward(outputs), np.nan)

    def outputs(self, points: Floats, origins: Ints | None = None) -> Floats:
        """The model's answers on the scale, shape (points, outputs)."""
        step, model = max(_FEWEST_AT_ONCE, _CELLS_AT_ONCE // points.shape[1]), self.predictor.model(self.model)
        outputs = np.empty((len(points), len(self.classes) or 1))
        for part in (slice(start, start + step) for start in range(0, len(points), step)):
            rows = self.rows(points[part], None if origins is None else origins[part])
            outputs[part] = model.predict(rows).outputs.reshape(len(rows), -1)
        return np.where(np.isfinite(outputs), self.scale.forward(outputs), np.nan)

    def answers(self, points: Floats) -> "pd.DataFrame":
        """For each point, the ``prediction`` with its interval or the classes' probabilities, and any ``warning``."""
        return self.answers_to(self.rows(points))

    def answers_to(self, rows: Rows) -> "pd.DataFrame":
        import pandas as pd

        prediction = self.predictor.estimate(rows, self.model)
        frame = pd.DataFrame(prediction.columns())
        if self.classes:
            frame = frame.drop(columns=["lower", "upper"]).assign(
                prediction=pd.Series(prediction.best, dtype=object).where(prediction.defined, None)
            )
        if self.of_structures:  # a random alloy is far from every ordered cell, which says nothing
            return frame.assign(warning="")
        checks = self.predictor.check(rows, None if self.classes else prediction.outputs, self.model)
        return frame.assign(warning=checks["warning"])

    def asking(self, model: str) -> "Subject":
        return replace(self, model=model)

    @property
    def rival(self) -> str:
        """The model to show beside this one; "" if there is none."""
        names = ["formula"] if self.model != "formula" else ["ensemble", *self.predictor.models]
        others = (name for name in names if name in self.predictor.models and name != self.model)
        return next((name for name in others if not is_baseline(name) and not self.asking(name).lacks_compositions), "")

    def holds(self, axis: Axis, points: Floats) -> Bools:
        """The points that have some of an element, or are in a category. All have a number."""
        return np.ones(len(points), bool) if axis.kind == "number" else points[:, axis.place] > 1e-9

    def name_of(self, point: Floats) -> str:
        """A point's composition, as it could be typed."""
        amounts = {symbol: point[z] for z, symbol in enumerate(SYMBOLS) if self.has_elements and point[z] > 1e-9}
        text = "".join(f"{symbol}{float(f'{amount:.4g}'):g}" for symbol, amount in sorted(amounts.items()))
        return text + " (wt%)" * (self.basis == "wt%")

    def conditions_of(self, point: Floats, without: str = "") -> str:
        """A point's columns in words, but for the one with this header. Of many, those that are not typical."""
        is_wide = len(self.columns) > _MOST_NAMED
        axes = [axis for header, own in self.columns.items() if header != without for axis in own]
        axes = [axis for axis in axes if point[axis.place] or not axis.category]
        texts = [
            axis.name if axis.category else f"{axis.name} {axis.shown(point[axis.place]):.4g} {axis.unit}".rstrip()
            for axis in axes
            if not is_wide or point[axis.place] != self.typical[axis.place]
        ]
        return listed(texts + ["typical values"] * (len(texts) < len(axes)), _MOST_NAMED + 2)

    def measured(self, rows: Ints) -> "pd.DataFrame":
        """Some measurements: ``row`` in the data, ``name``, ``conditions`` and ``observed``."""
        import pandas as pd

        domain = self.domain
        return pd.DataFrame(
            {
                "row": [None if domain.numbers is None else int(domain.numbers[row]) for row in rows],
                "name": [domain.names[row] for row in rows],
                "conditions": [self.conditions_of(self.points[row]) for row in rows],
                "observed": [str(domain.observed[row]) if self.classes else domain.observed[row] for row in rows],
            }
        )

    @cached_property
    def _fractions(self) -> Floats | None:
        """Of the domain's distinct materials."""
        if self.predictor.features.blocks is None:
            return None
        return self.domain.fractions if self.of_structures else self.domain.compositions()[1]


def _cells(axes: list[Axis], points: Floats) -> Any:
    if axes[0].kind == "number":
        return axes[0].shown(points[:, axes[0].place])
    return np.array([axis.category for axis in axes], object)[points[:, [axis.place for axis in axes]].argmax(axis=1)]
