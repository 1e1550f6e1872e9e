"""The effects of elements where a model needs whole structures, so that no composition can be put to it."""

from dataclasses import replace

import numpy as np

from matlens.folds import equal_rows
from matlens.jobs.explain.evidence import Neighbours
from matlens.jobs.explain.slopes import Slopes, inputs_of, means_by, tamed
from matlens.jobs.explain.subject import Subject

_MOST_STRUCTURES = 2000


def slopes_across(subject: Subject) -> Slopes:
    """From the differences between the model's answers for measured structures of neighbouring compositions."""
    view = replace(subject, across_structures=True)
    rows = np.random.default_rng(0).permutation(len(view.points))[:_MOST_STRUCTURES]
    answers = tamed(subject, subject.points[rows], rows)
    defined = np.isfinite(answers).all(axis=1)
    rows, answers = rows[defined], answers[defined]
    labels, inputs = equal_rows(view.points[rows].round(9)), inputs_of(view)
    origins, centres = rows[np.unique(labels, return_index=True)[1]], means_by(labels, answers)
    values = np.full((len(inputs), *centres.shape), np.nan)
    slopes = Slopes(view, inputs, origins, means_by(labels, view.outcomes[rows]), centres, values)
    if len(origins) < 2:
        return replace(slopes, inputs=[], values=values[:0])
    pairs, varies = Neighbours.of(slopes), np.ptp(view.points, axis=0) > 1e-9
    gradient = pairs.fit(slopes.points[:, varies], pairs.differences(centres)).coefficients
    for own, row in zip(inputs, values, strict=True):
        held = view.holds(own.axis, slopes.points)
        row[held] = own.direction(slopes.points[held])[:, varies] @ gradient
    return slopes
