"""What each element does on each site, for a model of compounds or of the surroundings of a site.

More of one element alone would leave the family, and a site's features move together. So the effects are those of
one occupant in place of another, read from the model's answers for the measured rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.features.sites.surroundings import Surroundings
from matlens.jobs.explain.compounds import measured_sites, site_rows
from matlens.jobs.explain.effects import FEWEST_ROWS, NEGLIGIBLE, Effects, Estimate, Row, by_weight
from matlens.jobs.explain.subject import Subject

_MOST_ROWS, _SMALL, _RIDGE, _TIED = 3000, 0.15, 1e-8, 0.2


class _Occupants(NamedTuple):
    """How much of each element some rows have on each site, shape (rows, occupants), and the model's answers.

    Attributes:
        charges: Each occupant's usual oxidation state; 0 if it is no ion.
    """

    names: list[str]
    sites: list[str]
    amounts: Floats
    answers: Floats
    charges: Floats


def site_effects(effects: Effects) -> list[Row]:
    """As ``Effects.table``. Each is measured from the site's average occupant."""
    subject, table = effects.subject, []
    rows = np.sort(np.random.default_rng(0).permutation(len(subject.points))[:_MOST_ROWS])
    found = _of_compounds(subject, rows) if subject.compounds else _of_surroundings(subject, rows)
    spread = float(subject.outcomes.std(axis=0).max()) or 1.0
    for name, count, step, estimate in _estimates(subject, rows, found):
        verdicts = _verdicts(estimate, spread) if count >= FEWEST_ROWS else ["unclear"] * len(estimate.model)
        weight, (lower, upper) = np.abs(estimate.model).max() * (set(verdicts) != {"unclear"}), estimate.interval
        for k, label in enumerate(subject.classes or [""]):
            row = {"input": name, "kind": "site", "step": step} | ({"class": label} if label else {})
            stated = effects.stated("effect", (estimate.model[k], lower[k], upper[k]))
            table.append({**row, **stated, "rows": count, "verdict": verdicts[k], "weight": weight})
    return by_weight(table)


def _estimates(subject: Subject, rows: Ints, found: _Occupants) -> Iterator[tuple[str, int, str, Estimate]]:
    """Where neutrality ties the sites together, an ion can only be compared with those of its own charge."""
    if (known := np.isfinite(found.answers).all(axis=1)).sum() < 2:
        return
    amounts, rows, columns = found.amounts[known], rows[known], [axis.place for axis in subject.axes if axis.column]
    fit = _Regression(
        np.hstack([amounts, subject.points[rows][:, columns]]), found.answers[known], subject.outcomes[rows]
    )
    same_site = np.equal.outer(found.sites, found.sites) * amounts.sum(axis=0)
    for place, (peers, charge) in enumerate(zip(same_site, found.charges, strict=True)):
        ways = {
            "against the average": peers,
            f"against the average {charge:+.0f} ion": peers * (found.charges == charge),
        }
        estimates = [
            (step, fit.along(np.pad(np.eye(len(own))[place] - own / own.sum(), (0, len(columns)))))
            for step, own in ways.items()
            if own[place] and np.count_nonzero(own) > 1
        ]
        if estimates:
            is_tied = estimates[-1][1].half_width.max() < _TIED * estimates[0][1].half_width.max()
            yield found.names[place], int(np.count_nonzero(amounts[:, place])), *estimates[-1 if is_tied else 0]


def _verdicts(estimate: Estimate, spread: float) -> list[str]:
    is_clear = estimate.is_clear(NEGLIGIBLE * spread)
    is_none = np.maximum(np.abs(estimate.measured) + estimate.half_width, np.abs(estimate.model)) < _SMALL * spread
    cases = [is_clear & (estimate.model > 0), is_clear, is_none]
    return list(np.select(cases, ["raises", "lowers", "none"], "unclear").tolist())


class _Regression:
    """Least squares of the answers and of the measurements. What the rows cannot tell apart gets a wide interval."""

    def __init__(self, design: Floats, answers: Floats, observed: Floats) -> None:
        self._scales = np.where(design.std(axis=0) > 1e-9, design.std(axis=0), 1.0)
        centred = (design - design.mean(axis=0)) / self._scales
        self._inverse = np.linalg.inv(centred.T @ centred + _RIDGE * len(design) * np.eye(design.shape[1]))
        self._model, self._measured = (self._inverse @ (centred.T @ own) for own in (answers, observed))
        misses = observed - observed.mean(axis=0) - centred @ self._measured
        self._freedom = len(design) - 1 - int(np.linalg.matrix_rank(centred, tol=1e-6))
        self._noise = np.sqrt((misses**2).sum(axis=0) / self._freedom) if self._freedom > 0 else observed.std(axis=0)

    def along(self, contrast: Floats) -> Estimate:
        from scipy.special import stdtrit

        contrast, width = contrast / self._scales, stdtrit(max(self._freedom, 1), 0.975)
        half_width = width * self._noise * np.sqrt(contrast @ self._inverse @ contrast)
        return Estimate(contrast @ self._model, contrast @ self._measured, half_width)


def _of_compounds(subject: Subject, rows: Ints) -> _Occupants:
    assert subject.compounds is not None
    prototype, found = subject.compounds.rule.prototype, measured_sites(subject, rows)
    keys = sorted({(site, name) for own in found for site, held in enumerate(own.elements) for name in held})
    filled = [[own.elements[site].get(name, 0.0) / prototype.amounts[site] for site, name in keys] for own in found]
    shares, charges = np.array(filled).reshape(len(found), len(keys)), np.zeros(len(keys))
    for site, held in (pair for own in found for pair in enumerate(own.ions)):
        for ion, amount in held.items():
            charges[keys.index((site, ion.element))] += ion.charge * amount / prototype.amounts[site]
    answers = subject.outputs_of(site_rows(subject, [own.elements for own in found], subject.points[rows]))
    sites = [prototype.letters[site] for site, _ in keys]
    names = [f"{name} on {site}" for (_, name), site in zip(keys, sites, strict=True)]
    return _Occupants(names, sites, shares, answers, (charges / shares.sum(axis=0)).round())


def _of_surroundings(subject: Subject, rows: Ints) -> _Occupants:
    family = subject.predictor.features.families.get("surroundings")
    assert isinstance(family, Surroundings)
    counts = {place: own for place, own in enumerate(family.columns) if own.statistic == "count" and own.source}
    names, zones = [f"{own.source} in {own.zone}" for own in counts.values()], [own.zone for own in counts.values()]
    amounts = np.nan_to_num(subject.points[rows][:, list(counts)]).round(6)
    return _Occupants(names, zones, amounts, subject.outputs(subject.points[rows], rows), np.zeros(len(counts)))
