"""``matlens suggest``: pick the next batch to make."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from matlens.cli.help import shown
from matlens.cli.onward import Next, Words, again, unused
from matlens.cli.options import Ignore, Overwrite, Page, RowTests, Seed, given
from matlens.cli.parameters import argument, option
from matlens.cli.space import Source
from matlens.cli.steps import space_of
from matlens.cli.terminal import console, heading, say, show_table
from matlens.errors import InputError

if TYPE_CHECKING:
    from matlens.jobs.suggest.findings import Suggestion

_reading = partial(option, heading="Reading your table")
_DISTANCE = r" \([^()]* is usual\)"  # without it, picks share a line
_GRAMS = {"": 1.0, "mg": 1e-3, "g": 1.0, "kg": 1e3}


@dataclass(frozen=True)
class CampaignOptions:
    """How to read the data. The fields are keywords of :func:`matlens.suggest`."""

    formula: Annotated[
        str | None,
        _reading(
            "--formula",
            "COLUMN",
            "Take the chemical formulas from this column, if it is not found unaided. Say none for a table of "
            "plain numbers.",
        ),
    ] = None
    ignore: Ignore = None
    rows: RowTests = None
    tables: Annotated[
        list[Path] | None,
        _reading(
            "--property-table", "FILE", "Add your own properties of the elements, such as prices, from this table."
        ),
    ] = None
    skip_unreadable: Annotated[
        bool,
        _reading(
            "--skip-unreadable",
            None,
            "Go on without the rows that cannot be read. By default they are listed and the run stops.",
        ),
    ] = False
    keep_suspects: Annotated[
        bool,
        _reading(
            "--keep-suspects",
            None,
            "Use the values that look like typing slips. By default they are named and left out.",
        ),
    ] = False


@shown(
    main="--goal --elements --candidates --condition --batch --mass --out --overwrite",
    groups={
        "Which alloys to consider": "--limit --where --balance",
        "How the batch is picked and shown": "--explore --backtest --page",
        "Reading your table": "--sheet --basis --ignore --rows",
    },
    example=["matlens dataset alloys", "matlens suggest alloys.csv --goal max:hardness --elements Al,Co,Cr,Fe,Ni"],
)
def suggest(
    data: Annotated[
        Path,
        argument("DATA", "This is your table of every trial so far. A row with no result is still being made."),
    ],
    goals: Annotated[
        list[str],
        option(
            "--goal",
            "GOAL",
            'Seek the most (max:hardness), the least (min:density), a limit ("elongation>10") or a value '
            '(modulus=110). A goal may have conditions of its own: "max:strength @ temperature=1000".',
        ),
    ],
    more_goals: Annotated[list[str] | None, argument("", "", hidden=True)] = None,
    batch: Annotated[int, option("--batch", "N", "Pick N alloys to make next. The default is 6.")] = 6,
    explore: Annotated[
        float,
        option(
            "--explore",
            "AMOUNT",
            "Say how much to risk for the sake of learning, from 0 (trust the predictions) to 3 (mostly learn). "
            "The default is 1.",
        ),
    ] = 1.0,
    mass: Annotated[
        str | None, option("--mass", "GRAMS", "Give the grams of each element to weigh out for a melt of this mass.")
    ] = None,
    backtest: Annotated[
        bool, option("--backtest", None, "Replay past campaigns on DATA, to see whether these picks beat random ones.")
    ] = False,
    out: Annotated[
        Path | None, option("--out", "FILE", "Write the batch to this CSV file, ready to paste under your table.")
    ] = None,
    page: Page = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    *,
    source: Source,
    reading: CampaignOptions,
) -> Next:
    """Pick the next batch of alloys to make, from your results so far.

    It needs no fitted model, and never changes your table. Make the batch, add its results to the table, and run the
    same command again.
    """
    from matlens.cli.progress import progress_bars
    from matlens.jobs.output import check_csv_and_page
    from matlens.jobs.suggest.run import suggest
    from matlens.readers.tables.write import write_csv
    from matlens.runtime import Runtime

    check_csv_and_page(out, page, overwrite)
    settings = source.settings(needs_values=False) | given(reading)
    settings |= {"explore": explore, "mass": _grams(mass), "seed": seed}
    if backtest:
        with progress_bars() as draw, Runtime(progress=draw):
            found = suggest(data, goals + (more_goals or []), batch, backtest=True, **settings)
    else:
        found = suggest(data, goals + (more_goals or []), batch, **settings)
    if out is not None:
        write_csv(found.table, out)
    if page is not None:
        found.write_page(page)
    say(*found.summary())
    if backtest:
        say("")
        show_table(found.table.columns, ([f"{value:.3g}" for value in row] for row in found.table.to_numpy()))
    else:
        _show(found)
    if written := [str(path) for path in (out, page) if path is not None]:
        say("", f"Wrote {' and '.join(written)}.")
    files = ["--out", unused(out or Path("batch.csv")), *(["--page", unused(page)] if page else [])]
    words = [
        *again("out", "page", "overwrite", "backtest"),
        *([] if source.elements or source.candidates or not backtest else _space(data, source)),
        *files,
    ]
    return Next(
        {"to pick a batch" if backtest else f"make these, add their results to {data.name}, and pick again": words}
    )


def _space(data: Path, source: Source) -> Words:
    """A backtest needs no design space, so the batch after it gets one of the commonest elements."""
    from matlens.jobs.check import check

    found = check(data, sheet=source.sheet, basis=source.basis, skip_unreadable=True)
    elements = [symbol for symbol, _ in found.audit.elements] if found.audit else []
    return space_of(elements, found.balance) if elements else []


def _show(found: "Suggestion") -> None:
    from matlens.cli.screen import remarks

    labels = [f"{pick:>2}" for pick in found.table["pick"]]
    names, figures = [f"{label} {name}" for label, name in zip(labels, found.names, strict=True)], found.figures()
    heading("The batch" + ", with 90% intervals" * bool(found.judges))
    if not figures or sum(2 + max(map(len, cells)) for cells in (names, *figures.values())) > console.width - 10:
        say(*names, *[""] * bool(figures))  # a formula is never folded
        names = labels
    if figures:
        show_table(["", *figures], zip(names, *figures.values(), strict=True))
    remarks("Why", labels, [[text] for text in found.table["why"]])
    if "warning" in found.table:
        remarks("Warnings", labels, found.table["warning"].str.replace(_DISTANCE, "", regex=True).str.split("; "))


def _grams(text: str | None) -> float | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) ?(|mg|g|kg)", text.strip())):
        raise InputError(f"Cannot read the mass {text!r}. Write it like --mass 20, '20 g' or '1.5 kg'.")
    return float(match[1]) * _GRAMS[match[2]]
