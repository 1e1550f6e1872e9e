"""A suggested batch, and how it came about."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from matlens.design.judges import FEWEST_RESULTS, Judge
from matlens.design.pool import Pool, with_reasons
from matlens.design.space import Space
from matlens.design.trials import Trials
from matlens.jobs.output import check_csv
from matlens.jobs.suggest.plan import SuggestPlan
from matlens.jobs.suggest.sheet import ALL_LIMITS, chance_header, conditions_text, title
from matlens.readers.tables.write import write_csv
from matlens.wording import counted, figure, listed

_LONG_SHOT = 0.1
_SOME_SKILL = 0.1


@dataclass(frozen=True, eq=False)
class Suggestion:
    """The next batch.

    Attributes:
        table: The sheet, best first: the data's columns, then recipes, predictions, probabilities and reasons.
        trials: The picks.
        judges: The models of the goals; none for a first batch.
        removed: How many candidates each exact limit removed, of those that earlier ones left.
        n_allowed: How many were left; None if the space was too large to list.
        n_tried: How many were scored.
        leader: With one objective, the campaign's best trial that is likely to meet the limits.
    """

    table: pd.DataFrame
    plan: SuggestPlan
    space: Space
    trials: Trials
    judges: tuple[Judge, ...]
    removed: dict[str, int]
    n_allowed: int | None
    n_tried: int
    leader: int | None

    @property
    def names(self) -> list[str]:
        """Each pick in a few words: its alloy, and the conditions in which candidates differ."""
        trials, free = self.trials, self.plan.inputs.free
        alloys = [""] * len(trials) if trials.fractions is None else trials.names(self.plan.basis, self.space.symbols)
        if isinstance(pool := self.space.materials, Pool) and (header := pool.readings[0].schema.material_column):
            alloys = list(map(str, self.table.get(header, alloys)))
        settings = (conditions_text({header: trials[header][row] for header in free}) for row in range(len(trials)))
        return [", ".join(filter(None, parts)) for parts in zip(alloys, settings, strict=True)]

    def figures(self) -> dict[str, list[str]]:
        """The picks' predictions, probabilities and computed quantities, as they are read on a screen."""
        table, columns = self.table, {}
        for judge in self.judges:
            name = title(judge.evidence, [own.evidence for own in self.judges])
            if not judge.evidence.is_class:
                rows = table.loc[:, f"predicted {name}" : f"predicted {name}, upper"].to_numpy()
                columns[name] = [f"{figure(mid)} ({figure(low, 2)} to {figure(high, 2)})" for mid, low, high in rows]
        limits = [chance_header(judge, self.judges) for judge in self.judges if not judge.goal.is_objective]
        if limits:
            columns["meets limits"] = [f"{chance:.0%}" for chance in table[ALL_LIMITS]]
        for goal in (goal for goal in self.plan.exact if goal.term.unit is not None):
            columns[goal.term.text] = list(map(figure, goal.term.values(self.trials.__getitem__)))
        return columns

    def summary(self) -> list[str]:
        """How the batch came about and how far to trust it, a sentence each."""
        return [*self._on_space(), *self._on_goals(), *self._on_batch(), *self.plan.notes]

    def write(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the sheet as CSV, in which no cell can be taken for a spreadsheet's formula."""
        check_csv(Path(path), overwrite)
        write_csv(self.table, Path(path))

    def write_page(self, path: str | os.PathLike[str]) -> None:
        """Write a page that shows the batch among the data, the front and the progress so far."""
        from matlens.jobs.suggest.page import write_batch

        write_batch(self, path)

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), self.table.to_string()])

    def _repr_html_(self) -> str:
        return f"<p>{escape(' '.join(self.summary()))}</p>{self.table.to_html(escape=True)}"

    def _on_space(self) -> Iterator[str]:
        yield f"Picked {len(self.table)} of {self.space}."
        if isinstance(pool := self.space.materials, Pool) and (unusable := pool.unusable):
            yield f"Left out {counted(len(unusable), 'unusable candidate')}: {with_reasons(unusable, 5)}."
        if self.removed:
            causes = "; ".join(f"{cause} removed {count:,}" for cause, count in self.removed.items())
            yield f"{self.n_allowed:,} pass the exact limits ({causes})."
        if self.judges and self.n_tried != self.n_allowed:
            yield f"They are too many to score one by one, so a search went through {self.n_tried:,} of them."
        if n_pending := int(self.plan.is_pending.sum()):
            yield f"Pending: {counted(n_pending, 'row')} with no result for any goal. The batch keeps away from them."
        if n_others := int(np.sum(~self.plan.is_pending & ~self.plan.has_result)):
            yield f"Not pending: {counted(n_others, 'row')} with other results only."

    def _on_goals(self) -> Iterator[str]:
        judges = {judge.evidence: judge for judge in self.judges}
        for evidence in self.plan.evidence:
            count, name = counted(len(evidence.rows), "result"), evidence.goal.text
            name += f" at {conditions_text(evidence.conditions)}" * bool(evidence.conditions)
            if judge := judges.get(evidence):
                bounds = f", {n:,} of them bounds" if (n := np.count_nonzero(evidence.rows.sides)) else ""
                free = [own.header for own in evidence.columns if own.header not in evidence.conditions]
                how = f" with {listed(free)}" * bool(free) + " on a log scale" * (judge.model.scale.kind == "log")
                skill = f"explains {judge.model.skill:.0%} of the variance of held-out results"
                skill = skill if judge.model.skill > _SOME_SKILL else "cannot predict held-out results yet"
                usual = f" It predicts for their commonest conditions: {conditions_text(evidence.usual)}."
                yield f"{name}: modelled{how} from {count}{bounds}. The model {skill}.{usual * bool(evidence.usual)}"
            elif not evidence.is_enough:
                is_few = len(np.unique(evidence.rows.compositions)) < FEWEST_RESULTS
                cause = f"a model needs {FEWEST_RESULTS} different trials" if is_few else "they are all alike"
                yield f"{name}: has {count}, and {cause}, so it does not steer this batch."

    def _on_batch(self) -> Iterator[str]:
        if self.leader is not None and self.judges[0].goal.is_objective:
            campaign = self.plan.campaign
            value = self.judges[0].belief(campaign.trials.take(np.array([self.leader]))).prediction.centre[0]
            yield f"To beat: {campaign.names[self.leader]}, the best so far by the model, at {figure(value)}."
        if not self.judges:
            yield "This is a well-spread first batch, not a prediction. Add its results, and run the command again."
        if len(self.table) < self.plan.settings.batch:
            yield f"Only {counted(len(self.table), 'candidate')} had not been tried, so the batch is short."
        for judge in (judge for judge in self.judges if not judge.goal.is_objective):
            if (best := self.table[chance_header(judge, self.judges)].max()) < _LONG_SHOT:
                yield f"No pick is likely to meet {judge.goal.text}: the best chance is {best:.1%}."
