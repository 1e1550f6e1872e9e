"""Made-up alloys near the measured ones, with the ensemble's values, which steer the choice of terms.

Many sums fit the measured systems equally well, and part ways in the next system. The search prefers one that stays
near the ensemble there. No coefficient, error or score that is shown rests on these rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.expressions.links import Link
from matlens.features.rows import Rows
from matlens.models.formula.ground import has_vocabulary, values_at
from matlens.models.model import fractions_in
from matlens.models.recipe import Recipe
from matlens.search.familiar.judge import Ground
from matlens.search.growth.table import Table, joined

N_MADE_UP, _MOST_ROWS, _DONORS, _MANY_SYSTEMS = 1500, 2000, 400, 10
_BLUR = 0.7  # the standard deviation of the logarithm of the factor by which an amount is changed


def suits_guidance(rows: Rows) -> bool:
    """Whether the rows hold many systems of bare compositions, with neither a solvent nor sites.

    A large table steadies the choice of terms by itself.
    """
    is_plain = has_vocabulary(rows) and not (rows.from_structures or rows.vocabulary.solvent or rows.vocabulary.leading)
    return is_plain and len(rows) <= _MOST_ROWS and len(np.unique(rows.systems)) >= _MANY_SYSTEMS


def guided_table(rows: Rows, ground: Ground, links: Sequence[Link], seed: int) -> Table:
    """The ground's rows and the made-up ones, which together weigh as much."""
    rng, variables = np.random.default_rng(seed), [word.variable for word in ground.words]
    teacher, table, parts = Recipe("ensemble").fit(rows, seed), ground.table, []
    for number, (task, link) in enumerate(zip(table.tasks, links, strict=True)):
        own = rows.take(rows.task_codes == number)
        fractions, parents = nearby_alloys(own, N_MADE_UP // len(links), rng)
        values = values_at(own, [*own.variables, *variables], fractions, parents)
        made = replace(own.take(parents), fractions=fractions, values=values[: len(own.variables)].T)
        with np.errstate(all="ignore"):
            columns, target = values[len(own.variables) :], link.sums_for(teacher.predict(made).outputs)
        target = target.clip(task.target.min(), task.target.max())
        known = np.isfinite(columns).all(axis=0) & np.isfinite(target)
        weights = np.full(known.sum(), table.weights[task.rows].sum() / len(parents))
        labels = np.full(known.sum(), number), made.systems[known]
        parts.append(Table(table.names, columns[:, known], target[known], weights, *labels))
    return joined([table, *parts])


def nearby_alloys(rows: Rows, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Alloys like some of the rows, and those rows. Every system counts alike.

    Three quarters gain, lose or exchange one element. The rest, and a third of those, have their amounts blurred.
    """
    used = fractions_in(rows).any(axis=0)
    fractions, systems = fractions_in(rows)[:, used], np.unique(rows.systems, return_inverse=True)[1]
    chances = 1 / np.bincount(systems)[systems]
    parents, donors = (rng.choice(len(rows), size, p=chances / chances.sum()) for size in (count, _DONORS))
    made, present, each = fractions[parents], 1.0 * (fractions > 0), np.arange(count)
    # The new element comes from an alloy that has many in common, so that the result is one that might be made.
    drawn, which = np.unique(parents, return_inverse=True)
    kinship = np.square(np.square(present[drawn] @ present[donors].T)) * (systems[drawn, None] != systems[donors])
    totals = kinship.cumsum(axis=1)[which]
    offered = fractions[donors[(totals > rng.random((count, 1)) * totals[:, -1:]).argmax(axis=1)]] * (made == 0)
    old, new = ((rng.random(made.shape) * (own > 0)).argmax(axis=1) for own in (made, offered))
    gains, exchanges = np.eye(3, dtype=bool)[rng.integers(3, size=count), :2].T
    added = offered.any(axis=1) * np.where(exchanges, made[each, old], gains * offered[each, new])
    made[each, old] *= gains | ((made > 0).sum(axis=1) < 3)
    made[each, new] += added
    made[: count // 4] = fractions[parents[: count // 4]]
    made[: count // 2] *= rng.lognormal(0, _BLUR, made[: count // 2].shape)
    whole = np.zeros((count, used.size))
    whole[:, used] = made / made.sum(axis=1, keepdims=True)
    return whole, parents
