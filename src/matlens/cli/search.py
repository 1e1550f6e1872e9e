"""The options of the search for a formula, for ``fit`` and ``compare``."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from matlens.cli.options import given
from matlens.cli.parameters import option
from matlens.errors import InputError

if TYPE_CHECKING:
    from matlens.search.settings import SearchSettings

_search = partial(option, heading="Searching for the formula")


@dataclass(frozen=True)
class Search:
    """How formulas are searched for. The fields are those of the search settings."""

    n_terms: Annotated[
        int | None,
        _search(
            "--terms", "N", "Give the formula exactly N terms. By default the error on held-out rows decides.", min=1
        ),
    ] = None
    max_terms: Annotated[int | None, _search("--max-terms", "N", "Try formulas of up to N terms.", min=1)] = None
    method: Annotated[
        str | None, _search("--method", "NAME", "Search by this method: deep (the default), sisso, lasso or l1l0.")
    ] = None
    space: Annotated[
        str | None,
        _search(
            "--space",
            "NAME",
            "Draw the terms from this set: familiar (the default for alloys), T0, T1A, T1, T2r, T2, or depth0 to "
            "depth4.",
        ),
    ] = None
    operators: Annotated[
        str | None, _search("--operators", "LIST", 'Build the terms with these operators, such as "+,-,*,/,sqrt,^2".')
    ] = None
    max_operations: Annotated[
        int | None, _search("--max-operations", "N", "Allow at most N operations in one term.", min=0)
    ] = None
    max_inputs: Annotated[
        int | None,
        _search("--max-inputs", "N", "Allow at most N different properties or columns in a formula.", min=1),
    ] = None
    strategy: Annotated[
        str | None,
        _search(
            "--strategy",
            "NAME",
            "Take the formula that is best on all rows (all, the default), or on the training (cv-train) or test "
            "rows (cv-test) of random splits.",
        ),
    ] = None
    n_splits: Annotated[
        int | None, _search("--splits", "N", "Make N random splits for --strategy. The default is 50.", min=1)
    ] = None
    n_screened: Annotated[
        int | None, _search("--screened", "N", "Let the method sisso keep N candidates for each term.", min=1)
    ] = None
    n_best: Annotated[
        int | None, _search("--keep", "N", "Keep the N best formulas of each size. The default is 10.", min=1)
    ] = None
    fit_intercept: Annotated[
        bool | None,
        _search("--intercept/--no-intercept", None, "Give the formula a constant term (the default), or do not."),
    ] = None
    task_weighting: Annotated[
        str | None,
        _search(
            "--task-weighting",
            "NAME",
            "Give equal weight to each task's error relative to its spread (scaled, the default), to each task's "
            "error (tasks), or to each row (rows).",
        ),
    ] = None
    same_sign: Annotated[bool, _search("--same-sign", None, "Give each term the same sign in all tasks.")] = False

    def settings(self) -> "SearchSettings":
        from matlens.search.settings import SearchSettings

        if self.n_terms and self.max_terms and self.n_terms > self.max_terms:
            raise InputError(f"--terms {self.n_terms} is more than --max-terms {self.max_terms}. Keep one of them.")
        chosen = given(self)
        if self.operators is not None:
            chosen["operators"] = tuple(self.operators.replace(",", " ").split())
        return SearchSettings(**chosen)
