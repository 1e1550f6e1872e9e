"""``matlens explain``: what a saved model has learned."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from matlens.cli.help import shown
from matlens.cli.onward import Next, typed
from matlens.cli.options import ModelFile, OutFolder, Overwrite, beside
from matlens.cli.parameters import option
from matlens.cli.steps import explaining, ordering, setting, space_of
from matlens.cli.terminal import heading, say, show_table

if TYPE_CHECKING:
    from matlens.jobs.explain.alloy import Account
    from matlens.jobs.explain.findings import TaskFindings
    from matlens.jobs.explain.subject import Subject

_MOST_LINES, _MOST_PARTS = 30, 12


@dataclass(frozen=True)
class Asked:
    """What to explain. The fields are keywords of :func:`matlens.explain`."""

    alloy: Annotated[
        str | None, option("--alloy", "FORMULA", "Show why this alloy, such as CoCrFeNi, gets its prediction.")
    ] = None
    conditions: Annotated[
        list[str] | None,
        option(
            "--condition",
            "COLUMN=VALUE",
            "Set a condition, such as temperature=1000. By default each has its typical value.",
        ),
    ] = None
    against: Annotated[
        str | None, option("--against", "FORMULA", "Compare --alloy with this alloy, and not with the average one.")
    ] = None
    vary: Annotated[
        list[str] | None,
        option(
            "--vary",
            "PATH",
            "Draw a curve as something changes: an element (Al), a swap (Mo:W), a condition (temperature) or a "
            'series ("AlxCoCrFeNi, x=0-2").',
        ),
    ] = None
    map: Annotated[
        list[str] | None, option("--map", "A,B,C", "Draw a ternary map with these corners, such as Al,Ti,CoCrNi.")
    ] = None
    model: Annotated[
        str | None,
        option(
            "--model",
            "NAME",
            "Use this one of the fitted models, such as formula. The default is the one that tested best.",
        ),
    ] = None
    task: Annotated[
        str | None,
        option("--task", "NAME", "Use this task, if several were fitted together. By default each is explained."),
    ] = None
    label: Annotated[
        str | None,
        option(
            "--class", "LABEL", "Use the probability of this class, such as BCC. The default is the predicted class."
        ),
    ] = None
    minimise: Annotated[
        bool,
        option("--minimise", None, "Propose changes to --alloy that lower its prediction, and not ones that raise it."),
    ] = False


@shown(
    main="--alloy --condition --vary --map --out --overwrite",
    groups={"Explaining one alloy": "--against --minimise", "Choosing the model": "--model --task --class"},
    example=[
        "matlens dataset alloys",
        "matlens fit alloys.csv --target hardness",
        "matlens explain alloys-hardness --alloy AlCoCrFeNi --vary Al",
    ],
)
def explain(model_file: ModelFile, out: OutFolder = None, overwrite: Overwrite = False, *, asked: Asked) -> Next:
    """See what each element and condition does in a fitted model.

    It can also show why one alloy gets its prediction, and draw curves and ternary maps. You get a page to open in a
    browser, and its figures as files.
    """
    from matlens.design.goals import assignments
    from matlens.jobs.explain import remarks, run
    from matlens.jobs.explain.findings import FILES, PAGE
    from matlens.jobs.output import check_folder

    out = out or beside(model_file, "explained")
    check_folder(out, FILES, overwrite)
    conditions: Any = assignments(asked.conditions, "--condition temperature=1000")
    found = run.explain(model_file, **vars(asked) | {"conditions": conditions})
    found.write(out, overwrite)
    for task in found.tasks:
        if task.subject.task:
            heading(task.subject.task)
        say(*remarks.remarks(task))
        if task.account:
            _show_account(task.subject, task.account)
        if not (task.account or task.curves or task.triangles) and len(task.effects):
            _show_effects(task)
    say("", remarks.CAUTION, f"Page and figures: {out / PAGE}")
    return _next(model_file, found.tasks[0], asked)


def _next(model_file: Path, task: "TaskFindings", asked: Asked) -> Next:
    from matlens.design.goals import assignments
    from matlens.jobs.explain.start import Start

    subject = task.subject
    chosen = [*typed("model"), *["--task", subject.task] * bool(subject.task)]
    elements = [axis for axis in subject.axes if axis.kind == "element" and subject.points[:, axis.place].any()]
    if subject.predictor.schema.material in ("formula", "elements") and len(elements) > 1 and not subject.by_sites:
        elements.sort(key=lambda axis: -(subject.points[:, axis.place] > 0).sum())
        space = space_of(
            [own.name for own in elements], None if subject.balance is None else subject.axes[subject.balance].name
        )
        point = Start.of(subject, None, assignments(asked.conditions, "")).point
        held = {
            header: next((own.category for own in axes if own.category and point[own.place]), None)
            or axes[0].shown(point[axes[0].place])
            for header, axes in subject.columns.items()
        }
        chosen += (typed("label") or ["--class", subject.classes[0]]) if subject.classes else []
        return Next({"to rank new alloys": ["screen", model_file, *space, *setting(held), *chosen, *typed("minimise")]})
    numbers = [axis.column.header for axis in task.shapes if axis.column and axis.kind == "number"]
    if numbers and not (asked.vary or subject.by_features):
        return Next(
            {"to draw the curve along the weightiest input": explaining(model_file, "--vary", numbers[0], *chosen)}
        )
    return Next(ordering(model_file, subject.predictor) or {"to see how to predict new rows": ["predict", "--help"]})


def _show_effects(task: "TaskFindings") -> None:
    from matlens.jobs.explain.remarks import bounds, change, expense

    subject = task.subject
    by_elements = subject.has_elements and not subject.by_sites
    heading("Effects" + f", with elements added at the expense of {expense(subject)}" * by_elements)
    rows = [
        [
            f"{row['input']} {row['step']}" + f", on {row.get('class')}" * bool(subject.classes),
            *(change(subject, row), bounds(subject, row), f"{row['rows']:,}", row["verdict"]),
        ]
        for row in task.effects.head(_MOST_LINES).to_dict("records")
    ]
    show_table(["", "effect", "95%", "rows", ""], rows)
    if len(task.effects) > _MOST_LINES:
        say(f"The page has {len(task.effects) - _MOST_LINES} more.")


def _show_account(subject: "Subject", found: "Account") -> None:
    from matlens.jobs.explain.remarks import amount, change, part_name, start_name

    heading("Contributions")
    parts = [[part_name(row), change(subject, row, "contribution")] for row in found.contributions.to_dict("records")]
    parts = parts[:_MOST_PARTS] + [[f"{len(parts) - _MOST_PARTS} more", ""]] * (len(parts) > _MOST_PARTS)
    ends = [found.name or "this row", amount(subject, found.end)]
    show_table([start_name(subject, found), amount(subject, found.start)], [*parts, ends])
    heading("Nearest measurements")
    for row, name, conditions, observed, distance in found.nearest.to_numpy():
        names = dict.fromkeys(filter(None, [name, row and f"row {row}", conditions]))
        value = observed if subject.classes else f"{observed:g} {subject.unit}".rstrip()
        say(f"{', '.join(names)}: {value} (distance {distance:.3g})")
    if len(found.changes):
        heading("Small changes")
        rows = found.changes.to_dict("records")
        show_table(
            ["", "", "warn"], ([r["change"], change(subject, r, "gain"), "yes" * bool(r["warning"])] for r in rows)
        )
