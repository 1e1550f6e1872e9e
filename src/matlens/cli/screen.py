"""``matlens screen``: enumerate, filter and rank new alloys."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from matlens.cli.help import shown
from matlens.cli.onward import Next, again, typed
from matlens.cli.options import DryRun, Overwrite, Page, Resources
from matlens.cli.parameters import argument, option
from matlens.cli.space import Source
from matlens.cli.steps import explaining, for_real, setting
from matlens.cli.terminal import heading, say, show_table
from matlens.errors import InputError
from matlens.wording import figure

if TYPE_CHECKING:
    from matlens.jobs.screen.findings import Screening
    from matlens.readers.schema import Schema

_second, _order = (partial(option, heading=title) for title in ("Using a second model", "Ranking"))


@dataclass(frozen=True)
class ShortlistOptions:
    """How candidates are filtered and ranked. The fields are keywords of :func:`matlens.screen`."""

    skip_warned: Annotated[bool, _order("--skip-warned", None, "Leave out the candidates that have a warning.")] = False
    second: Annotated[
        Path | None,
        _second(
            "--second", "MODEL", "Predict with this model too. Its prediction is named second in --where and --pareto."
        ),
    ] = None
    second_task: Annotated[
        str | None, _second("--second-task", "NAME", "Use this task of the second model, if it has several.")
    ] = None
    second_label: Annotated[
        str | None, _second("--second-class", "LABEL", "Use the probability of this class from the second model.")
    ] = None
    model: Annotated[
        str | None,
        _order(
            "--model",
            "NAME",
            "Use this one of the fitted models, such as formula. The default is the one that tested best.",
        ),
    ] = None
    task: Annotated[str | None, _order("--task", "NAME", "Use this task, if several were fitted together.")] = None
    label: Annotated[str | None, _order("--class", "LABEL", "Use the probability of this class, such as BCC.")] = None
    rank: Annotated[
        str,
        _order(
            "--rank",
            "ORDER",
            "Rank by the prediction (prediction, the default), the worse end of its interval (cautious), or the "
            "expected gain over the best so far (improvement).",
        ),
    ] = "prediction"
    minimise: Annotated[bool, _order("--minimise", None, "Put the lowest predictions first, and not the highest.")] = (
        False
    )
    pareto: Annotated[
        list[str] | None,
        _order("--pareto", "GOAL", "List the best trade-offs with another goal, such as min:density or max:second."),
    ] = None
    top: Annotated[int, _order("--top", "N", "Put N alloys on the shortlist. The default is 20.", min=1)] = 20
    spacing: Annotated[
        float | None,
        _order(
            "--spacing",
            "PERCENT",
            "Keep the listed alloys at least this many at.% apart. The default is up to 15.",
            min=0,
        ),
    ] = None


@shown(
    main="--elements --candidates --condition --where --minimise --out --overwrite",
    groups={
        "Which alloys to consider": "--limit --balance",
        "Ranking": "--top --rank",
        "Choosing the model": "--model --task --class",
    },
    refused="--device",
    example=[
        "matlens dataset alloys",
        "matlens fit alloys.csv --target hardness",
        'matlens screen alloys-hardness --elements Al,Co,Cr,Fe,Ni --where "density<7"',
    ],
)
def screen(
    model_file: Annotated[
        list[Path],
        argument(
            "MODEL...",
            'These are folders that "matlens fit" wrote. The first does the ranking, and --where and --pareto '
            "know each by its target.",
        ),
    ],
    out: Annotated[
        Path | None,
        option(
            "--out",
            "FILE",
            "Write the shortlist to this CSV file, and a page beside it unless --page names another place.",
        ),
    ] = None,
    page: Page = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    *,
    source: Source,
    choice: ShortlistOptions,
    resources: Resources,
) -> Next:
    """Rank many possible alloys with a fitted model.

    You get a varied shortlist, with intervals and warnings. Give either --elements or --candidates.
    """
    from matlens.cli.progress import progress_bars
    from matlens.jobs.output import check_csv_and_page
    from matlens.jobs.screen.plan import ScreenSettings, plan_screen
    from matlens.jobs.screen.run import run_screen
    from matlens.readers.tables.write import write_csv

    check_csv_and_page(out, page, overwrite)
    if resources.device == "gpu":
        raise InputError("--device gpu is for the search for a formula; a screen runs on the CPU. Leave it out.")
    plan = plan_screen(model_file, ScreenSettings(**source.settings(), **vars(choice)))
    say(f"{'There are' if dry_run else 'Screening'} {plan}.")
    if dry_run:
        return for_real()
    with progress_bars() as draw, resources.runtime(progress=draw):
        found = run_screen(plan)
    if out is not None:
        write_csv(found.table, out)
    say(*found.summary())
    if len(found.table):
        _show(found, choice.top)
    if out is not None:
        say("", f"Wrote {out}.")
        page = page or out.with_name(out.name.removesuffix(".csv") + ".html")
    if page is not None:
        _write_page(found, page, overwrite)
    if not len(found.table):
        return Next(
            {"to see what there is without the filters": again("where", "skip_warned", "time_limit", "out", "page")}
        )
    return _next(model_file[0], plan.questions[0].predictor.schema, found.table.iloc[0].to_dict())


def _next(model_file: Path, schema: "Schema", best: dict[str, Any]) -> Next:
    """The first candidate is explained if the table names it as the model reads alloys, with all its conditions."""
    column = "alloy (wt%)" if (schema.elements or schema).basis == "wt" else "alloy (at.%)"
    alloy = ["--alloy", best[column]] if column in best and schema.material != "structure" else []
    held = {own.header: best[own.header] for own in schema.inputs if own.header in best}
    if len(held) < len(schema.inputs) or not (alloy or schema.material == "none"):
        return Next({"to see what lies behind the ranking": explaining(model_file, *typed("model", "task"))})
    chosen = typed("model", "task", "label", "minimise")
    return Next({"to see why the first one leads": explaining(model_file, *alloy, *setting(held), *chosen)})


def _write_page(found: "Screening", page: Path, overwrite: bool) -> None:
    if page.is_dir() or (page.exists() and not overwrite):
        say(f"No page was written, since {page} already exists.")
    else:
        found.report(page)
        say(f"Page: {page}")


def _show(found: "Screening", top: int) -> None:
    """The figures as a table and the words below it. Of a long Pareto front, evenly spaced members."""
    import numpy as np

    table = found.table.iloc[np.unique(np.linspace(0, len(found.table) - 1, min(top, len(found.table))).round())]
    labels = [f"{position + 1:>2}" for position in table.index]
    columns = _figures(table, labels)
    heading(f"Pareto front ({len(table)} of {len(found.table)})" if found.trade_offs else "Shortlist")
    show_table(list(columns), zip(*columns.values(), strict=True))
    remarks("Warnings", labels, table["warning"].str.split("; "))
    if "agreement" in table:
        remarks("Where the models disagree", labels, [[text.partition(": ")[2]] for text in table["agreement"]])
    heading("Nearest measurements")
    for label, row in zip(labels, table.to_dict("records"), strict=True):
        observed = format(row["nearest_observed"], "" if isinstance(row["nearest_observed"], str) else "g")
        conditions = f" at {row['nearest_conditions']}" if row.get("nearest_conditions") else ""
        say(f"{label}: {row['nearest']} (distance {row['nearest_distance']:.3g}) has {observed}{conditions}")


def _figures(table: Any, labels: list[str]) -> dict[str, list[str]]:
    """The columns that fit a terminal: what names a candidate, its own figures, and flags for the remarks."""
    names = table.iloc[:, : min(table.columns.get_loc("prediction"), 3)].drop(columns="row", errors="ignore")
    columns = {"": [" ".join([label, *map(str, row)]) for label, row in zip(labels, names.to_numpy(), strict=True)]}
    for name in table.loc[:, "prediction":"warning"].select_dtypes("number"):
        if name.endswith("upper") and name.replace("upper", "lower") in columns:
            bounds = zip(columns.pop(name.replace("upper", "lower")), map(figure, table[name]), strict=True)
            columns[name.replace("upper", "90%").replace("_", " ")] = [" to ".join(pair) for pair in bounds]
        elif not name.startswith("prediction "):
            columns[name] = [figure(value) for value in table[name]]
    if "agreement" in table:
        columns["agree"] = [text.partition(":")[0] for text in table["agreement"]]
    return columns | {"warn": ["yes" if text else "" for text in table["warning"]]}


def remarks(title: str, labels: list[str], by_row: Any) -> None:
    """Each remark once, after the rows that it concerns."""
    rows = defaultdict(list)
    for label, texts in zip(labels, by_row, strict=True):
        for text in filter(None, texts):
            rows[text].append(label.strip())
    if rows:
        heading(title)
        say(*(f"{'all' if len(own) == len(labels) > 1 else ', '.join(own):>2}: {text}" for text, own in rows.items()))
