"""Explain a model: its effects and interactions, and whatever else was asked for."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.jobs.explain.alloy import account
from matlens.jobs.explain.compounds import compound_account
from matlens.jobs.explain.effects import FEWEST_ROWS, Effects
from matlens.jobs.explain.findings import Explanation, TaskFindings
from matlens.jobs.explain.interactions import interactions
from matlens.jobs.explain.main_effects import task_findings
from matlens.jobs.explain.paths import curve
from matlens.jobs.explain.plan import ExplainSettings, TaskPlan, plan_explanation
from matlens.jobs.explain.slopes import Slopes
from matlens.jobs.explain.triangles import triangle
from matlens.runtime.native_threads import single_threaded

_MOST_SHAPES = 4


def explain(source: Any, alloy: str | None = None, **settings: Any) -> Explanation:
    """What a model has learned: each element's and condition's effect, and on request an alloy, curves and maps.

    ``explain(result, "MoNbTaW", conditions={"temperature": 1000}, vary="Mo:W", map="Mo,Nb,Ta").write("explained")``

    Args:
        source: A model file or its folder, what :func:`matlens.load` returns, or the result of a fit.
        alloy: The formula whose prediction is accounted for.
        settings: The fields of :class:`~matlens.jobs.explain.plan.ExplainSettings`.
    """
    plans = plan_explanation(source, ExplainSettings(alloy, **settings))
    with single_threaded:
        return Explanation(tuple(map(_explained, plans)))


def _explained(plan: TaskPlan) -> TaskFindings:
    effects, found = Effects(Slopes.of(plan.subject)), None
    if plan.start:
        against = (plan.against.name, plan.against.point) if plan.against else None
        asked = plan.start.name, plan.start.point, against, plan.label, plan.minimise
        found = compound_account(plan.subject, *asked) if plan.subject.compounds else account(effects, *asked)
    return task_findings(
        effects,
        interactions=interactions(effects),
        shapes=_shapes(effects),
        account=found,
        curves=tuple(curve(plan.subject, path) for path in plan.paths),
        triangles=tuple(triangle(plan.subject, section) for section in plan.sections),
    )


def _shapes(effects: Effects) -> dict[Any, pd.DataFrame]:
    slopes = effects.slopes
    counts = np.isfinite(slopes.values).all(axis=2).sum(axis=1)
    chosen = [
        i
        for i in np.argsort(-slopes.weights, kind="stable").tolist()
        if slopes.weights[i] > 0.1 * slopes.weights.max() and i not in effects.fillers
        if len(slopes.inputs[i].levels) > 2 and counts[i] >= FEWEST_ROWS
    ]
    return {slopes.inputs[i].axis: effects.shape(i) for i in chosen[:_MOST_SHAPES]}
