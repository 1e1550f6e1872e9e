"""The formula as a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from matlens.arrays import Floats, State
from matlens.errors import InputError
from matlens.expressions.law import Law
from matlens.expressions.links import Link
from matlens.expressions.symbols import with_symbols
from matlens.features.rows import Rows
from matlens.models.formula.form import read_form
from matlens.models.formula.leading import narrowed
from matlens.models.formula.tasks import asked_scale, groups_of, links_of, outputs_of, table_of, task_rows
from matlens.models.model import Model
from matlens.search.cost import Cost
from matlens.search.discovery import Discovery, front_of
from matlens.search.engine import discover, estimate
from matlens.search.familiar.account import Account
from matlens.search.methods.selection import choose_size
from matlens.search.settings import FAMILIAR, MAX_TERMS, SearchSettings

LAW = "law"
"""The name of the variant in which the best law predicts."""

_DEFAULTS = SearchSettings()
_SAME = 0.95
_CLEARLY_WORSE, _IN_MOST_FOLDS = 1.1, 0.7


@dataclass(frozen=True, eq=False)
class FormulaModel(Model):
    """Sums of every size and laws, one of which predicts. Several tasks share its shape, each with its own constants.

    Attributes:
        discovery: All that the search found: runners-up, the front, the screened pool and notes.
        tasks: The tasks' labels, in the order of their formulas; one empty label for a single task.
        largest: The largest size that was sought.
        rank: Which formula of the chosen size predicts, or which law, counted from 1.
        laws: The laws that were found, best first.
        by_law: Whether a law predicts, rather than the sum of the chosen size.
        may_yield: Whether the law gives way to a sum that does clearly better in the folds.
        account: For a sum of familiar quantities, what its search can say for each term.
    """

    discovery: Discovery[Any]
    tasks: tuple[str, ...]
    largest: int = 0
    rank: int = 1
    laws: tuple[tuple[Law, ...], ...] = ()
    by_law: bool = False
    may_yield: bool = True
    account: Account | None = None

    shares_tasks = True
    on_scale = False
    keeps_signs = True

    def __post_init__(self) -> None:
        if any(len(formulas) != len(self.tasks) for size in (*self.discovery.ranked, self.laws) for formulas in size):
            raise ValueError("the formulas do not match the tasks")
        if not 0 <= self.largest <= MAX_TERMS or self.rank < 1:
            raise ValueError("a size or rank of the formulas is out of range")
        if not 1 <= self.rank <= len(self.ranked) or self.by_law > bool(self.laws):
            raise ValueError("the formula that predicts does not exist")

    @classmethod
    def fit(
        cls,
        rows: Rows,
        seed: int,
        settings: SearchSettings = _DEFAULTS,
        grow_from: str | None = None,
        include: Sequence[str] = (),
        is_shown: bool = True,
    ) -> Self:
        """Search the rows. Unless the settings fix the size, validation within them chooses it, and laws compete."""
        rows = rows.take(rows.all_weights > 0)
        tasks = tuple(np.unique(rows.task_labels).tolist())
        search = partial(cls._sums, rows, tasks, seed, settings)
        links, asked = links_of(rows, tasks), bool(asked_scale(rows))
        if not asked and (settings.n_terms or settings.method != "deep"):
            links = [Link()] * len(tasks)
        seeks_laws = not rows.target.labels and (settings.seeks_laws or bool(grow_from))
        if settings.space == FAMILIAR:
            return cls._familiar(rows, seed, settings, links, grow_from, include, is_shown)
        if not (seeks_laws or any(links)):
            return cls(search(links), tasks, settings.largest)
        from matlens.search.contest import best_sums, contest

        start, more = read_form(grow_from, rows) if grow_from else (None, ())
        variables = tuple(dict.fromkeys([*rows.variables, *more]))
        table = table_of(rows, variables)
        sums = best_sums(search, table, links, plain_too=not asked) if any(links) else search(links)
        if not seeks_laws:
            return cls(sums, tasks, settings.largest)
        laws = contest(table, variables, settings, sums, start, links if asked else ())
        return cls(sums, tasks, settings.largest, laws=laws.ranked, by_law=laws.wins, may_yield=not grow_from)

    @classmethod
    def for_folds(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**options, "is_shown": False}

    @classmethod
    def _familiar(
        cls,
        rows: Rows,
        seed: int,
        settings: SearchSettings,
        links: Sequence[Link],
        grow_from: str | None,
        include: Sequence[str],
        is_shown: bool,
    ) -> Self:
        """Laws grow from these sums too, unless the user's terms or trends bind the formula."""
        from matlens.models.formula.ground import ground_of
        from matlens.models.formula.guide import guided_table, suits_guidance
        from matlens.search.contest import contest, with_links
        from matlens.search.familiar.sums import familiar_sums

        tasks = tuple(np.unique(rows.task_labels).tolist())
        ground = ground_of(rows, links, include, settings.max_inputs)
        targets = [with_symbols([rows.target.variables[task]])[0] for task in tasks]
        guide = partial(guided_table, rows, ground, links, seed) if suits_guidance(rows) else None
        sums, account = familiar_sums(ground, settings, targets, seed, guide, is_shown)
        start, more = read_form(grow_from, rows) if grow_from else (None, ())
        variables = list({own.name: own for own in (*more, *(word.variable for word in ground.words))}.values())
        table = table_of(rows, variables)
        model = cls(with_links(sums, links, table) if any(links) else sums, tasks, settings.largest, account=account)
        if include or rows.signs or not (settings.seeks_laws or grow_from):
            return model
        laws = contest(table, variables, settings, model.discovery, start, links if asked_scale(rows) else ())
        return replace(model, laws=laws.ranked, by_law=laws.wins, may_yield=not grow_from)

    @classmethod
    def _sums(
        cls, rows: Rows, tasks: tuple[str, ...], seed: int, settings: SearchSettings, links: Sequence[Link]
    ) -> Discovery[Any]:
        rows = narrowed(rows)
        observed = rows.observed.astype(float) if any(links) else rows.observed.copy()
        for own, link in zip(task_rows(tasks, rows), links, strict=True):
            observed[own] = link.sums_for(observed[own])
        return cls._search(rows)(
            rows.variables,
            rows.values,
            observed,
            settings,
            targets=[rows.target.variables[task] for task in tasks],
            groups=groups_of(rows),
            weights=rows.weights,
            tasks=rows.task_codes,
            seed=seed,
        )

    @classmethod
    def _search(cls, rows: Rows) -> Callable[..., Discovery[Any]]:
        """The search, given already the arguments that only it takes."""
        return partial(discover, families=rows.systems)

    @classmethod
    def settled(cls, rows: Rows, settings: SearchSettings) -> SearchSettings:
        """The settings with what depends on all the rows decided, so that the folds search alike."""
        of_compositions = rows.has_mixed_blocks or rows.vocabulary.leading
        return replace(settings, space=FAMILIAR) if of_compositions and not settings.beyond_familiar else settings

    @classmethod
    def cost(cls, rows: Rows, settings: SearchSettings) -> Cost:
        """What one search should take. One that cannot fit in the memory is refused."""
        if settings.space == FAMILIAR:
            from matlens.models.formula.ground import words_of
            from matlens.search.familiar.sums import familiar_cost

            return familiar_cost(len(words_of(rows)), len(rows), settings)
        rows = narrowed(rows)
        return estimate(rows.variables, rows.values, settings, len(rows.task_masks))

    @property
    def n_terms(self) -> int | None:
        """The size of the sum that predicts; None if a law does."""
        return None if self.by_law else self.discovery.n_terms

    @property
    def formulas(self) -> tuple[Any, ...]:
        """The best sum of each size from 1 up; in a multi-task fit, the first task's."""
        return tuple(size[0][0] for size in self.discovery.ranked)

    @property
    def ranked(self) -> tuple[tuple[Any, ...], ...]:
        """The chosen formula and its runners-up, each for every task. After laws come the sums of the chosen size."""
        return self.laws * self.by_law + self.discovery.ranked[self.discovery.n_terms - 1]

    @property
    def front(self) -> tuple[tuple[Any, ...], ...]:
        """The sums and laws that no other beats in both complexity and training error, simplest first."""
        if not self.laws:
            return self.discovery.front
        units = [formula.train_rmse or 1.0 for formula in self.discovery.ranked[0][0]]

        def error(tasks: tuple[Any, ...]) -> float:
            return math.hypot(*(formula.train_rmse / unit for formula, unit in zip(tasks, units, strict=True)))

        # The best law may also be among the sums, in another spelling and with an error that is lower by chance.
        best = self.laws[0]
        sums = [
            own
            for own in self.discovery.front
            if own[0].complexity != best[0].complexity or error(own) < _SAME * error(best)
        ]
        return front_of([*self.laws, *sums], error)

    def sized(self, n_terms: int | None = None, rank: int = 1) -> Self:
        """The model that predicts by the sum of a given size, or by a runner-up."""
        model, n_sizes = self, len(self.discovery.ranked)
        if n_terms:
            if not 1 <= n_terms <= n_sizes:
                raise InputError(f"The model has formulas of 1 to {n_sizes} terms, not of {n_terms}.")
            model = replace(self, discovery=replace(self.discovery, n_terms=n_terms), rank=1, by_law=False)
        if not 1 <= rank <= len(model.ranked):
            which = f" of {model.n_terms} terms" if model.n_terms else ""
            raise InputError(f"The formulas{which} have ranks 1 to {len(model.ranked)}, not {rank}.")
        return replace(model, rank=rank)

    @property
    def descriptor(self) -> tuple[Any, ...]:
        """The formula that predicts, for each task."""
        return self.ranked[self.rank - 1]

    def outputs(self, rows: Rows) -> Floats:
        """NaN outside the formula's domain, and for a task that it was not fitted to."""
        return outputs_of(self.descriptor, self.tasks, rows)

    def variants(self) -> dict[str, Self]:
        """By number of terms, and the best law. A search that ended early answers with its largest sum."""
        found = len(self.formulas)
        sums = {str(size): self.sized(min(size, found)) for size in range(1, max(self.largest, found) + 1)}
        return sums | ({LAW: replace(self, by_law=True, rank=1)} if self.laws else {})

    def chosen(self, errors: dict[str, Floats]) -> Self:
        if self.account:  # its own left-out groups chose the size, as they did in every fold
            return self
        by_size = np.column_stack([errors[str(size)] for size in range(1, len(self.formulas) + 1)])
        best = self.sized(size := choose_size(by_size, self.discovery.gains))
        if not self.by_law:
            return best
        # The folds' errors are absolute, and so say little against a law whose errors are relative.
        own, rival = errors.get(LAW, np.full(len(by_size), np.inf)), by_size[:, size - 1]
        worse = own.mean() > _CLEARLY_WORSE * rival.mean() and np.mean(own > rival) >= _IN_MOST_FOLDS
        return best if worse and self.may_yield and not self.laws[0][0].relative else replace(best, by_law=True)

    def summary(self) -> State:
        terms, names = map(str, self.descriptor[0].terms), (own.name for own in self.descriptor[0].variables)
        return {"n_terms": self.n_terms, "terms": list(terms), "quantities": list(names)}
