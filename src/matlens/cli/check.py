"""``matlens check``: how every column and row is read. It fits nothing."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich import box
from rich.table import Column, Table

from matlens.cli.choosing import candidate_lines, candidates_of
from matlens.cli.help import shown
from matlens.cli.onward import Next, typed, unused
from matlens.cli.options import Data, Reading, given
from matlens.cli.parameters import option
from matlens.cli.steps import fitting
from matlens.cli.terminal import console, heading, printable, say
from matlens.errors import InputError
from matlens.wording import counted, row_spans, shortened, tally

if TYPE_CHECKING:
    from matlens.readers.audit import Audit, RowGroup
    from matlens.readers.dataset import Dataset


@shown(
    main="--target --condition --sheet",
    example=["matlens dataset alloys", "matlens check alloys.csv --target hardness --condition processing"],
)
def check(
    data: Data,
    target: Annotated[
        list[str] | None,
        option(
            "--target",
            "COLUMN",
            "Check this column as the one to predict. If you leave it out, the choices are listed.",
        ),
    ] = None,
    *,
    reading: Reading,
) -> Next:
    """See how your table is read, and find its mistakes.

    It shows each column's role, the rows that are left out, the scatter between repeats, the rare elements and the
    suspect values. It fits nothing and writes nothing.
    """
    from matlens.jobs.check import check

    found = check(data, target, keep_suspects=True, **given(reading))
    if found.audit:
        _print_audit(found.audit, is_refused=found.data is None)
    if found.data is None:
        raise InputError(found.problem)
    if target and (lines := _suspects(found.data)):
        heading("Suspect values, as a fit would treat them")
        say(*(f"  {line}" for line in lines))
    if target:
        return Next({"to find a formula": fitting(data, target, *typed(Reading))})
    if not (choices := candidates_of(found, reading.table, reading.sheet)):
        return Next(
            {
                "to compute these rows' features": [
                    "features",
                    data,
                    *typed(Reading),
                    "--out",
                    unused(Path("features.csv")),
                ]
            }
        )
    heading("Columns that could be predicted")
    say(*candidate_lines(choices))
    return Next({"to find a formula for one of them": fitting(data, [choices[0].name], *typed(Reading))})


def _suspects(dataset: "Dataset") -> list[str]:
    from matlens.jobs.check import with_suspects
    from matlens.jobs.fit.usable import suspect_notes

    try:
        return suspect_notes(with_suspects(dataset))
    except InputError as error:  # the data were read, and a fit's feature options may yet describe them
        return [f"They were not looked for: {error}"]


def _print_audit(audit: "Audit", is_refused: bool) -> None:
    """The unreadable rows of a table that is refused for them are left to the error, which lists them."""
    console.out(printable(audit.summary()[0]), style="bold")
    _print_columns(audit)
    say(*audit.notes)
    for group in (own for own in audit.left_out if not (is_refused and own.reason == "unreadable")):
        heading(f"Left out, {counted(group.n_rows, 'row')}: {group.reason}")
        say(*_cells(group))
    for group in audit.judgements:
        heading(f"{counted(group.n_rows, 'row')}: {group.reason}")
        say(*_cells(group))
    say("")
    if audit.elements:
        say(f"Compositions that hold each element: {tally(audit.elements, 103)}.")
    say(*audit.contents())
    for repeats in audit.repeats:
        if repeats.worst:
            heading(f"The repeats of {repeats.target} that disagree most")
            say(*(f"  {line}" for line in repeats.worst))


def _print_columns(audit: "Audit") -> None:
    titles = ("Column", "Role", "Unit", "Read as")
    table = Table(*(Column(title, overflow="fold") for title in titles), box=box.SIMPLE_HEAD, pad_edge=False)
    for column in audit.columns:
        cells = map(printable, (column.header, column.role, column.unit, column.detail))
        table.add_row(*cells, style="dim" if column.role == "not used" else None)
    console.print(table)


def _cells(group: "RowGroup") -> list[str]:
    """A line for each distinct cell and reading, with the rows that have it."""
    rows = defaultdict(list)
    for note in group.notes:
        shows_cell = note.cell and not group.reason.startswith("not picked")
        cell = f"{note.column} {shortened(note.cell)!r}" if shows_cell else ""
        rows[": ".join(filter(None, [cell, note.detail]))].append(note.row)
    return [f"  {row_spans(numbers)}{', ' if text else ''}{text}" for text, numbers in rows.items()]
