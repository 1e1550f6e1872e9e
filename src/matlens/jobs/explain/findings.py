"""What an explanation found. The terminal, the page and the CSV files all render this one record."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.jobs.explain.effects import Row
from matlens.jobs.explain.remarks import CAUTION, remarks
from matlens.jobs.explain.subject import Axis, Subject
from matlens.jobs.output import staging

if TYPE_CHECKING:
    import pandas as pd

    from matlens.jobs.explain.alloy import Account
    from matlens.jobs.explain.paths import Curve
    from matlens.jobs.explain.triangles import Triangle

PAGE, FIGURES = FILES = ("explanation.html", "explanation-figures")


@dataclass(frozen=True, eq=False)
class TaskFindings:
    """One task's explanation.

    Attributes:
        rows: Those of :attr:`effects`.
        fillers: The elements that can be swapped for each other with no change.
        rival: The model whose effects stand beside these; "" if there is none.
        shapes: For the weightiest inputs, the accumulated effect along each.
    """

    subject: Subject
    rows: list[Row]
    fillers: tuple[str, ...]
    rival: str
    interactions: "pd.DataFrame | None" = None
    shapes: "dict[Axis, pd.DataFrame]" = field(default_factory=dict)
    account: "Account | None" = None
    curves: "tuple[Curve, ...]" = ()
    triangles: "tuple[Triangle, ...]" = ()

    @cached_property
    def effects(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ["input", "kind", "step", *["class"] * bool(self.subject.classes), "effect", "lower", "upper"]
        return pd.DataFrame(self.rows) if self.rows else pd.DataFrame(columns=[*columns, "rows", "verdict"])


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A model, explained. It prints as a few sentences. With several tasks, each table begins with ``task``."""

    tasks: tuple[TaskFindings, ...]

    @property
    def effects(self) -> "pd.DataFrame":
        """Each input's ``effect`` for a ``step``, with ``lower``, ``upper``, ``rows`` and a ``verdict``."""
        return self._joined(task.effects for task in self.tasks)

    @property
    def interactions(self) -> "pd.DataFrame":
        """How a step of one input changes the effect of another, for the strongest pairs."""
        return self._joined(task.interactions for task in self.tasks)

    @property
    def contributions(self) -> "pd.DataFrame":
        """What each input adds to the alloy's prediction. ``tasks[0].account.start`` is what they are added to."""
        return self._joined(task.account and task.account.contributions for task in self.tasks)

    @property
    def nearest(self) -> "pd.DataFrame":
        """The measurements nearest to the alloy."""
        return self._joined(task.account and task.account.nearest for task in self.tasks)

    @property
    def substitutions(self) -> "pd.DataFrame":
        """The small changes to the alloy that would help most."""
        return self._joined(task.account and task.account.changes for task in self.tasks)

    @property
    def curves(self) -> "list[pd.DataFrame]":
        """A table for each path of ``vary``."""
        return [self._joined(own.table for own in same) for same in zip(*(t.curves for t in self.tasks), strict=True)]

    @property
    def maps(self) -> "list[pd.DataFrame]":
        """A table for each triangle of ``map``."""
        each = zip(*(task.triangles for task in self.tasks), strict=True)
        return [self._joined(own.table for own in same) for same in each]

    def summary(self) -> list[str]:
        """What the model does, a sentence each."""
        return [*(sentence for task in self.tasks for sentence in remarks(task)), CAUTION]

    def write(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the page, and each figure as SVG and PNG with its numbers as CSV; or nothing."""
        from matlens.jobs.explain.page import write_explanation

        with staging(Path(folder), FILES, overwrite) as staged:
            write_explanation(self, staged / PAGE, staged / FIGURES)

    def _joined(self, tables: "Iterable[pd.DataFrame | None]") -> "pd.DataFrame":
        import pandas as pd

        named = {task.subject.task: table for task, table in zip(self.tasks, tables, strict=True) if table is not None}
        if len(named) < 2:
            return next(iter(named.values()), pd.DataFrame())
        return pd.concat(named).droplevel(1).reset_index(names="task", allow_duplicates=True)

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(sentence)}</p>" for sentence in self.summary())
        return paragraphs + str(self.effects.to_html(float_format="{:.3g}".format, na_rep="", index=False))
