"""``matlens fit``: fit, validate, report and save."""

from pathlib import Path
from typing import Annotated

from matlens.cli.help import shown
from matlens.cli.onward import Next, Words, typed, unused
from matlens.cli.options import (
    Data,
    DryRun,
    Features,
    KeepSuspects,
    OutFolder,
    Overwrite,
    Reading,
    Resources,
    Resume,
    Scale,
    Seed,
    Splitting,
    Target,
)
from matlens.cli.parameters import option
from matlens.cli.search import Search
from matlens.cli.steps import explaining, folder_of_fit, for_real, ordering, resuming
from matlens.models.registry import model_names

_Models = Annotated[
    list[str] | None,
    option(
        "--model",
        "NAME",
        f"Fit this kind of model: {', '.join(model_names())}. "
        "By default the formula, the ensemble, the forest and others that suit the data are fitted.",
    ),
]
_Vegard = Annotated[
    str | None,
    option("--vegard", "PROPERTY", "Take Vegard's law, as a baseline, from this property of atoms without fitting it."),
]
_Binaries = Annotated[
    str | None,
    option(
        "--binaries", "PROPERTY", "Take the baseline between binaries from this property of pairs without fitting it."
    ),
]
_Form = Annotated[
    str | None,
    option(
        "--form",
        "EXPRESSION",
        'Fit and test your own law, such as "s0 + k*d^-n". Names that are not in the data are constants to fit.',
    ),
]
_GrowFrom = Annotated[
    str | None, option("--grow-from", "EXPRESSION", "Start the search for the formula from this law.")
]
_Terms = Annotated[
    list[str] | None,
    option("--include-term", "EXPRESSION", 'Put this term in the formula, such as "sqrt(size_mismatch)".'),
]
_Increasing = Annotated[
    list[str] | None, option("--increasing", "NAME", "Let no prediction fall as this column or element rises.")
]
_Decreasing = Annotated[
    list[str] | None, option("--decreasing", "NAME", "Let no prediction rise as this column or element rises.")
]


@shown(
    main="--target --condition --rows --sheet --out --overwrite",
    groups={
        "Bringing your own physics": "--descriptor --form --grow-from --include-term --increasing --decreasing",
        "Choosing the models": "--model --vegard --binaries",
        "Fitting several tasks together": "--tasks --task-weighting --same-sign",
    },
    example=["matlens dataset alloys", 'matlens fit alloys.csv --target "yield strength" --condition temperature'],
)
def fit(
    data: Data,
    target: Target,
    out: OutFolder = None,
    overwrite: Overwrite = False,
    models: _Models = None,
    vegard: _Vegard = None,
    binaries: _Binaries = None,
    scale: Scale = "auto",
    keep_suspects: KeepSuspects = False,
    form: _Form = None,
    grow_from: _GrowFrom = None,
    include_terms: _Terms = None,
    increasing: _Increasing = None,
    decreasing: _Decreasing = None,
    seed: Seed = 0,
    *,
    reading: Reading,
    features: Features,
    search: Search,
    splitting: Splitting,
    resources: Resources,
    dry_run: DryRun = False,
    resume: Resume = False,
) -> Next:
    """Find a formula for a column, and measure its error.

    The formula is tested beside other models, on rows that were held out from the fit. You get a report to open in a
    browser, and a model for the other commands. Most fits need only the main options.
    """
    from matlens.cli.fit import terminal
    from matlens.cli.job import running
    from matlens.jobs.fit.plan import FitSettings, make_plan
    from matlens.jobs.fit.result import FILES
    from matlens.jobs.fit.run import run

    settings = FitSettings(
        tuple(models or ()),
        search=search.settings(),
        vegard=vegard,
        binaries=binaries,
        seed=seed,
        scale=scale,
        keep_suspects=keep_suspects,
        form=form,
        grow_from=grow_from,
        include_terms=tuple(include_terms or ()),
        increasing=tuple(increasing or ()),
        decreasing=tuple(decreasing or ()),
        **vars(splitting),
    )
    out = out or folder_of_fit(data, target[0])
    with running(out, FILES, resources, overwrite, resume, dry_run) as replace:
        plan = make_plan(reading.read(data, target), settings, features.featuriser())
        terminal.show_plan(plan)
        if dry_run:
            return for_real(out)
        result = run(plan, on_formulas=terminal.show_first_formulas if plan.splits else None)
        terminal.show_findings(result.findings)
        result.write(out, replace)
    terminal.show_files(out)
    return resuming() if result.findings.stopped else _next(out, data, ordering(out, result.predictor))


def _next(out: Path, data: Path, further: dict[str, Words]) -> Next:
    reading = typed("sheet", "table", "key")
    predicting = ["predict", out, data, *reading, "--out", unused(Path("predicted.csv"))]
    return Next(
        {
            "to see what each input does": explaining(out),
            **further,
            f"to predict (put a file of new rows in place of {data.name or data})": predicting,
        }
    )
