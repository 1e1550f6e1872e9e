"""Options that several commands share, each defined once.

A command takes a whole group as one keyword parameter, such as ``reading: Reading``, and
:func:`with_option_groups` shows Typer the group's fields in its place. Nothing heavy is imported here.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from matlens.features.featuriser import Featuriser
    from matlens.readers.dataset import Dataset
    from matlens.runtime import Runtime
    from matlens.search.settings import SearchSettings


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each dataclass parameter spread into one option per field."""
    declared = signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)
    }
    spread = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for parameter in (signature(groups[name]).parameters.values() if name in groups else [own])
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    run.__signature__ = signature(command).replace(parameters=spread)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return run


def _panel(title: str) -> Callable[..., Any]:
    def option(name: str, metavar: str | None, text: str, **more: Any) -> Any:
        return typer.Option(
            name, metavar=metavar, help=text, rich_help_panel=title, show_default=False, **more
        )

    return option


_reading, _features, _search, _runtime = map(_panel, ("Reading", "Features", "Search", "Resources"))

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table (CSV, TSV, Excel) or a file of structures.")
]
Target = Annotated[
    list[str],
    typer.Option("--target", metavar="COL", help="The column to predict. Repeat for a multi-task fit."),
]
OutFolder = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The seed of the folds and the learners.")
]
Sheet = Annotated[str | None, _reading("--sheet", "NAME", "The sheet of an Excel file.")]


@dataclass(frozen=True)
class Reading:
    """How to read the data. The fields are the keywords of :func:`matlens.read`."""

    formula: Annotated[
        str | None,
        _reading("--formula", "COL", "The column of formulas, or 'none' for a table of plain numbers."),
    ] = None
    structure: Annotated[str | None, _reading("--structure", "COL", "The column of structure files.")] = None
    conditions: Annotated[
        list[str] | None,
        _reading("--condition", "COL", "A further input, such as temperature or processing. Repeats."),
    ] = None
    features: Annotated[
        list[str] | None, _reading("--feature", "COL", "Use only these columns. Repeats.")
    ] = None
    ignore: Annotated[list[str] | None, _reading("--ignore", "COL", "Leave this column out. Repeats.")] = None
    rows: Annotated[
        list[str] | None, _reading("--rows", "TEST", "Keep rows with COL=VALUE, COL<X or COL>X. Repeats.")
    ] = None
    basis: Annotated[str | None, _reading("--basis", "at|wt", "Whether amounts are atomic or by weight.")] = (
        None
    )
    task: Annotated[
        str | None,
        _reading("--task", "KIND", "regression or classification. Default: classes if text or two-valued."),
    ] = None
    folds: Annotated[str | None, _reading("--folds", "COL", "The column of your own fold labels.")] = None
    weights: Annotated[str | None, _reading("--weights", "COL", "The column of sample weights.")] = None
    tasks: Annotated[str | None, _reading("--tasks", "COL", "The column that names each row's task.")] = None
    sheet: Sheet = None
    skip_unreadable: Annotated[
        bool, _reading("--skip-unreadable", None, "Go on without the rows that cannot be read.")
    ] = False

    def read(self, data: Path, target: list[str] | str | None = None) -> "Dataset":
        from matlens.readers.read import read

        return read(data, target=target, **_given(self))


@dataclass(frozen=True)
class Features:
    """How materials become numbers. The fields are the keywords of the featuriser."""

    properties: Annotated[
        list[Path] | None,
        _features("--properties", "CSV", "Your own table of atom, pair or cluster properties. Repeats."),
    ] = None
    cutoff: Annotated[
        float | None, _features("--cutoff", "ANGSTROM", "The longest bond. Default: found from the shells.")
    ] = None
    parent: Annotated[Path | None, _features("--parent", "FILE", "A lattice to map structures onto.")] = None

    def featuriser(self) -> "Featuriser":
        from matlens.features.featuriser import Featuriser

        return Featuriser(**_given(self))


@dataclass(frozen=True)
class Search:
    """How formulas are searched for. The fields are those of the search settings."""

    n_terms: Annotated[
        int | None, _search("--terms", "N", "Exactly N terms. Default: chosen by validation.", min=1)
    ] = None
    max_terms: Annotated[int | None, _search("--max-terms", "N", "The largest size to try.", min=1)] = None
    method: Annotated[str | None, _search("--method", "NAME", "deep (default), sisso or lasso.")] = None

    def settings(self) -> "SearchSettings":
        from matlens.search.settings import SearchSettings

        return SearchSettings(**_given(self))


@dataclass(frozen=True)
class Resources:
    """Where the work runs, and within what limits. The fields are the keywords of the runtime."""

    jobs: Annotated[int | None, _runtime("--jobs", "N", "Cores to use. Default: all.", min=1)] = None
    memory: Annotated[str | None, _runtime("--memory", "SIZE", "The most memory to use, such as 4GB.")] = None
    time_limit: Annotated[
        str | None, _runtime("--time-limit", "TIME", "Stop after 90s, 10m or 2h, and keep the best so far.")
    ] = None
    scheduler: Annotated[str | None, _runtime("--scheduler", "ADDRESS", "A Dask scheduler to run on.")] = None
    device: Annotated[str | None, _runtime("--device", "cpu|gpu", "Where screening products run.")] = None

    def runtime(self, **more: Any) -> "Runtime":
        """The runtime to enter; ``more`` are further keywords for it."""
        from matlens.runtime import Runtime

        return Runtime(**_given(self), **more)


def _given(group: object) -> dict[str, Any]:
    """The options that the user set, so that every default has one home: the API."""
    return {name: value for name, value in vars(group).items() if value is not None}
