"""Each input's mean effect over the measured rows, checked against the measurements."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from matlens.arrays import Bools, Floats, Ints
from matlens.jobs.explain.bends import Bend, bends
from matlens.jobs.explain.evidence import Fit, Neighbours, reaching
from matlens.jobs.explain.slopes import Input, Slopes
from matlens.jobs.explain.subject import Subject

if TYPE_CHECKING:
    import pandas as pd

FEWEST_ROWS = 5
CLEAR = ("raises", "lowers")

# Changes over an input's span, in standard deviations of the target: one that counts as none; the most that
# the measurements may allow of one that is called none; and a half width with which they say nothing.
NEGLIGIBLE, _SMALL, _VAGUE = 0.05, 0.5, 0.8
# An effect is mixed if a square or product of this size is found, and the mean slope is under this share of the usual.
_BENT, _STEADY = 0.15, 0.5
_SURE = 1.32  # from a 95% interval to one of 99%, since many effects are judged at once

Row: TypeAlias = dict[str, Any]


class Estimate(NamedTuple):
    """A slope for each output: the model's, and the measurements' with the half width of its interval."""

    model: Floats
    measured: Floats
    half_width: Floats

    @property
    def interval(self) -> tuple[Floats, Floats]:
        return reaching(*self)

    def is_clear(self, least: float) -> Bools:
        """Whether the model and the measurements agree on the sign, and both put it above ``least``."""
        lower, upper = reaching(self.model, self.measured, _SURE * self.half_width)
        return ((lower > 0) | (upper < 0)) & (np.minimum(np.abs(self.model), np.abs(self.measured)) > least)


@dataclass(frozen=True, eq=False)
class Effects:
    """The main effects of one model."""

    slopes: Slopes

    @property
    def subject(self) -> Subject:
        return self.slopes.subject

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours.of(self.slopes)

    @cached_property
    def places(self) -> Ints:
        """The coordinates in which points differ: the inputs, the balance and the commonest categories."""
        inputs = self.slopes.inputs
        return np.unique([at for own in inputs for at in [own.place, *own.donors[: len(own.donors) == 1]]]).astype(int)

    @cached_property
    def bends(self) -> list[Bend]:
        return bends(self.slopes, self.neighbours, self.slopes.points[:, self.places]) if self.slopes.inputs else []

    @cached_property
    def _bent(self) -> set[int]:
        """The inputs whose slope varies much over the data, so that a mean of nothing is not no effect."""
        strong = {i for bend in self.bends if bend.size > _BENT for i in bend[:2]}
        if len(self._elements) == 2 and strong & set(self._elements):  # in a binary system the two are one input
            strong |= set(self._elements)
        least = 0 if self.subject.across_structures else _SMALL * self.slopes.spread
        return {i for i in strong if self.slopes.weights[i] > least}

    @cached_property
    def fillers(self) -> Ints:
        """The largest set of elements that can be swapped for each other with no change, if it is a third of all.

        Adding one of them only dilutes the rest. They do for such data what a balance does for a steel.
        """
        elements, best = self._elements, np.zeros(0, int)
        span = float(np.median([self.slopes.inputs[i].span for i in elements] or [1]))
        for anchor in elements:
            swaps = [self._in_place_of(i, [anchor]) for i in elements]
            alike = [
                i not in self._bent
                and not swap.is_clear(self.slopes.spread * NEGLIGIBLE / span).any()
                and np.max(np.abs(swap.measured) + swap.half_width) * span < _SMALL * self.slopes.spread
                for i, swap in zip(elements, swaps, strict=True)
            ]
            best = np.array(elements)[np.array(alike)] if sum(alike) > len(best) else best
        return best if max(2, len(elements) / 3) <= len(best) < len(elements) else best[:0]

    @property
    def neutral(self) -> Ints:
        """The places of the balance or of the fillers: what an element can replace and show its own effect."""
        places = [self.slopes.inputs[i].place for i in self.fillers]
        return np.array(places if self.subject.balance is None else [self.subject.balance], int)

    @cached_property
    def inert(self) -> list[str]:
        """The names of the inputs that show no effect at all."""
        return without_effect(self.table(), [self.slopes.inputs[i].axis.name for i in self.fillers])

    def table(self) -> list[Row]:
        """A row for each input, and for each class; see docs/reference/outputs.md. The weightiest come first."""
        slopes, parts = self.slopes, []
        for i, own in enumerate(slopes.inputs):
            if np.isfinite(slopes.values[i]).any():
                parts += self._rows(i, own)
        return by_weight(parts)

    def means(self) -> list[Row]:
        """The effects alone, under ``input`` and ``class``. They need no look at the measurements."""
        return [
            {"input": own.axis.name, "class": label} | self.stated("effect", (own.step * mean,) * 3)
            for own, values in zip(self.slopes.inputs, self.slopes.values, strict=True)
            if np.isfinite(values).any()
            for label, mean in zip(self.subject.classes or [""], np.nanmean(values, axis=0), strict=True)
        ]

    def stated(self, name: str, changes: tuple[float, float, float]) -> dict[str, float]:
        """A change on the scale, with its bounds, in the target's unit; on a log scale at a typical value."""
        prefix, scale = name.removesuffix("effect"), self.subject.scale
        typical = self.subject.outcomes.mean() if scale.kind == "log" else 0.0
        values = scale.inverse(typical + np.array(changes)) - scale.inverse(np.array(typical))
        found = dict(zip([name, f"{prefix}lower", f"{prefix}upper"], values.tolist(), strict=True))
        if scale.kind == "log":
            factors = np.exp(np.clip(changes, -700, 700)).tolist()
            found |= dict(zip([f"{prefix}factor{end}" for end in ("", " lower", " upper")], factors, strict=True))
        return found

    def _rows(self, i: int, own: Input) -> list[Row]:
        subject, spread = self.subject, self.slopes.spread
        held = subject.holds(own.axis, subject.points)
        found = {"effect": self._mean(i)}
        if len(self.fillers) and i in self._elements:
            found["own effect"] = self._in_place_of(i, self.fillers.tolist())
        width = own.span * (2 if len(own.levels) == 2 else 1)  # that of a spread-out input of the same deviation
        verdicts = _verdicts(found, spread / width) if held.sum() >= FEWEST_ROWS else None
        if verdicts and i in self._bent:
            sizes = np.nanmean(np.abs(self.slopes.values[i]), axis=0)
            steady = np.abs(found["effect"].model) > _STEADY * sizes
            verdicts = [
                text if text in CLEAR and keeps else "mixed" for text, keeps in zip(verdicts, steady, strict=True)
            ]
        step = own.step_text or f"in place of {subject.axes[own.donors[0]].category}"
        weight = np.abs(found["effect"].model).max() * subject.points[:, own.place].std() * bool(verdicts)
        rows = []
        for k, label in enumerate(subject.classes or [""]):
            row: Row = {"input": own.axis.name, "kind": own.axis.kind, "step": step} | (
                {"class": label} if subject.classes else {}
            )
            for name, estimate in found.items():
                lower, upper = estimate.interval
                row |= self.stated(name, (own.step * estimate.model[k], own.step * lower[k], own.step * upper[k]))
            verdict = verdicts[k] if verdicts else "unclear"
            rows.append(row | {"rows": int(held.sum()), "verdict": verdict, "weight": weight})
        return rows

    def _mean(self, i: int) -> Estimate:
        own, values = self.slopes.inputs[i], self.slopes.values[i]
        used = np.isfinite(values).all(axis=1)
        correction, half_width = self._fit.along(own.direction(self.slopes.points[used]).mean(axis=0)[self.places])
        return Estimate(values[used].mean(axis=0), values[used].mean(axis=0) + correction, half_width)

    def _in_place_of(self, i: int, others: list[int]) -> Estimate:
        """The slope of swapping an element in for equal parts of some others."""
        shares = np.zeros(len(self.slopes.inputs))
        shares[others] = -1 / len(others)
        shares[i] += 1
        contrast = np.zeros(len(self.places))
        contrast[np.searchsorted(self.places, [own.place for own in self.slopes.inputs])] = shares
        correction, half_width = self._fit.along(contrast)
        model = np.asarray(shares @ self._merits)
        return Estimate(model, model + correction, half_width)

    @cached_property
    def _elements(self) -> list[int]:
        """The inputs that are elements with enough rows, if there is no balance."""
        counts = np.isfinite(self.slopes.values).all(axis=2).sum(axis=1)
        return [i for i, own in enumerate(self.slopes.inputs) if len(own.donors) > 1 and counts[i] >= FEWEST_ROWS]

    @cached_property
    def _gradients(self) -> Floats:
        """The slopes along single coordinates. Without a balance, an element's is its partial molar value."""
        slopes, gradients = self.slopes, self.slopes.values.copy()
        for i, own in enumerate(slopes.inputs):
            if len(own.donors) > 1:
                rest = 1 - slopes.points[:, [own.place]] / 100
                gradients[i] = slopes.centres / 100 + rest * np.where(rest > 1e-9, gradients[i], 0)
        return gradients

    @cached_property
    def _merits(self) -> Floats:
        """For each element a number such that the differences are the mean slopes of swaps, within one alloy."""
        gradients = self._gradients[self._elements]
        known = np.asarray(np.isfinite(gradients).all(axis=2), float)
        shares, values = known / np.maximum(known.sum(axis=0), 1), np.nan_to_num(gradients) * known[:, :, None]
        within = (values - known[:, :, None] * np.einsum("er,erk->rk", shares, values)).sum(axis=1)
        merits = np.zeros((len(self.slopes.inputs), gradients.shape[2]))
        merits[self._elements] = np.linalg.lstsq(np.diag(known.sum(axis=1)) - shares @ known.T, within, rcond=1e-9)[0]
        return merits

    @cached_property
    def _fit(self) -> Fit:
        """What the model's mean slopes leave of the measured differences, as a correction to each of them.

        The way in which its slopes vary from row to row counts only as far as the measurements follow it. The
        flat ends of a forest's curves would otherwise bias the correction.
        """
        slopes, pairs = self.slopes, self.neighbours
        changes = pairs.differences(slopes.observed)
        curvature = np.zeros(changes.shape)
        for own, gradients in zip(slopes.inputs, self._gradients, strict=True):
            steps = pairs.differences(slopes.points[:, [own.place]])
            usual = np.nansum(gradients, axis=0) / np.maximum(np.isfinite(gradients).sum(axis=0), 1)
            ends = np.array([gradients[pairs.first], gradients[pairs.second]]) - usual
            changes = changes - usual * steps
            curvature += np.nansum(ends, axis=0) / np.maximum(np.isfinite(ends).sum(axis=0), 1) * steps
        further = [curvature / slopes.spread, *map(self._level, self.bends)]
        return pairs.fit(slopes.points[:, self.places], changes, np.hstack(further))

    def _level(self, bend: Bend) -> Floats:
        """The pairs' differences in a product, shifted so that it adds nothing to either input's mean slope."""
        points, inputs = self.slopes.points, [self.slopes.inputs[i] for i in bend[:2]]
        first, second = (
            (points[:, own.place] - points[self.subject.holds(other.axis, points), own.place].mean()) / own.span
            for own, other in (inputs, inputs[::-1])
        )
        return self.neighbours.differences(first * second)[:, None]

    def shape(self, i: int) -> "pd.DataFrame":
        """The accumulated local effect of Apley and Zhu: the mean slope of the rows around each value, summed up."""
        import pandas as pd

        slopes, own = self.slopes, self.slopes.inputs[i]
        used = np.isfinite(slopes.values[i]).all(axis=1)
        low, high = own.window(slopes.points[used])
        edges = np.linspace(low.min(), min(high.max(), own.levels[0] + 1.25 * own.span), 41)
        middles = (edges[1:, None] + edges[:-1, None]) / 2
        covers = 1.0 * ((low <= middles) & (middles <= high))
        rises = covers @ slopes.values[i][used] / np.maximum(covers.sum(axis=1, keepdims=True), 1)
        totals = np.vstack([np.zeros(rises.shape[1]), np.cumsum(rises * np.diff(edges)[:, None], axis=0)])
        names = [f"change in probability {label}" for label in self.subject.classes] or ["change"]
        if self.subject.scale.kind == "log":
            names, totals = ["factor"], np.exp(totals)
        counts = covers.sum(axis=1).astype(int)
        columns = {"value": own.axis.shown(edges), **dict(zip(names, totals.T, strict=True))}
        return pd.DataFrame(columns | {"rows": np.r_[counts[0], counts]})


def without_effect(rows: Sequence[Row], fillers: Collection[str]) -> list[str]:
    """The inputs that change no output, not even by diluting the others."""
    active = {row["input"] for row in rows if row["verdict"] != "none"} | set(fillers)
    return list(dict.fromkeys(row["input"] for row in rows if row["input"] not in active))


def by_weight(rows: list[Row]) -> list[Row]:
    """The weightiest first, without their ``weight``."""
    weights = np.array([row.pop("weight") for row in rows])
    rows = aligned(rows)
    return [rows[place] for place in np.argsort(-weights, kind="stable")]


def aligned(rows: list[Row]) -> list[Row]:
    """Each with the columns of all."""
    blank = {name: np.nan for row in rows for name in row}
    return [blank | row for row in rows]


def _verdicts(found: dict[str, Estimate], unit: float) -> list[str]:
    """For each output. ``unit`` is the slope that changes the target by a standard deviation over the input's span."""
    effect, own = found["effect"], found.get("own effect", found["effect"])
    is_clear, has_own = effect.is_clear(NEGLIGIBLE * unit), own.is_clear(NEGLIGIBLE * unit)
    is_bounded = np.abs(own.measured) + own.half_width < _SMALL * unit
    is_unused = (np.abs(own.model) < NEGLIGIBLE * unit) & (own.half_width < _VAGUE * unit)
    is_none = ~has_own & (is_bounded | is_unused)
    cases = [is_none & is_clear, is_none, is_clear & has_own & (effect.model > 0), is_clear & has_own]
    return list(np.select(cases, ["none of its own", "none", *CLEAR], "unclear").tolist())
