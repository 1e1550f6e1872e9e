"""``matlens compare``: representations and learners on the same folds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from matlens.cli.help import shown
from matlens.cli.onward import Next, typed
from matlens.cli.options import (
    Data,
    Features,
    Folds,
    KeepSuspects,
    OutFolder,
    Overwrite,
    Reading,
    Resources,
    Resume,
    Scale,
    Seed,
    given,
)
from matlens.cli.parameters import option
from matlens.cli.search import Search
from matlens.cli.steps import fitting, folder_of_fit, resuming
from matlens.cli.terminal import heading, say, show_table

if TYPE_CHECKING:
    from matlens.jobs.compare.findings import Comparison

OneTarget = Annotated[
    str,
    option(
        "--target",
        "COLUMN",
        "Predict this column. Case and unit do not matter, and if you leave it out the choices are listed.",
    ),
]
TrainingRecipe = Annotated[
    str,
    option(
        "--training",
        "fast|paper",
        "Train the neural networks quickly (fast, the default), or for the published 2,000 epochs (paper).",
    ),
]
_Repeats = Annotated[
    int,
    option(
        "--repeats", "N", "Draw N samples at each size of a learning curve. The default is 10, and 0 draws no curves."
    ),
]
_Split = Annotated[
    str | None,
    option(
        "--split",
        "KIND",
        "Test on new compositions (composition, the default), new sets of elements (system), new arrangements "
        "of atoms (arrangement) or random rows (random).",
    ),
]


@dataclass(frozen=True)
class Contest:
    """What is compared, and how. The fields are keywords of :func:`matlens.compare`."""

    models: Annotated[
        list[str] | None,
        option(
            "--model",
            "NAME",
            "Compare this kind of model: formula, ensemble, dnn, cnn1, cnn2, or a name of parts such as "
            "pettifor+pca5+ridge.",
        ),
    ] = None
    representations: Annotated[
        list[str] | None,
        option(
            "--representation",
            "NAME",
            "Present compositions in this way: fractions, unstructured, atomic-number, pettifor, "
            "modified-pettifor, alphabetical, random, periodic-table, an order such as Ti,Zr,Hf, or a file from "
            '"matlens pretrain".',
        ),
    ] = None
    learners: Annotated[
        list[str] | None,
        option(
            "--learner",
            "NAME",
            "Try this learner on each representation: forest (the default), ridge, lasso, svm, neighbours or network.",
        ),
    ] = None
    components: Annotated[
        list[str] | None,
        option(
            "--components",
            "N|SHARE",
            "Keep N principal components of an encoder's code, or enough for a share such as 95%. The default is 10.",
        ),
    ] = None
    curves: Annotated[
        list[str] | None,
        option(
            "--curve",
            "NAME",
            "Draw this model's error against the number of rows. By default four quick models get such a learning "
            "curve.",
        ),
    ] = None
    repeats: _Repeats = 10
    split: _Split = None
    n_folds: Folds = None
    training: TrainingRecipe = "fast"
    scale: Scale = "auto"
    keep_suspects: KeepSuspects = False
    seed: Seed = 0


@shown(
    main="--target --condition --model --out --overwrite",
    groups={
        "What is compared": "--representation --learner --components --training --curve --repeats",
        "Testing on held-out rows": "--split",
    },
    example=["matlens dataset alloys", "matlens compare alloys.csv --target hardness --learner ridge --repeats 0"],
)
def compare(
    data: Data,
    target: OneTarget,
    out: OutFolder = None,
    overwrite: Overwrite = False,
    *,
    contest: Contest,
    reading: Reading,
    features: Features,
    search: Search,
    resources: Resources,
    resume: Resume = False,
) -> Next:
    """Find out which kind of model predicts your data best.

    All are tested on the same held-out rows, and the verdict says which differences are only noise.
    """
    from matlens.cli.job import running
    from matlens.jobs.compare.plan import CompareSettings, plan_comparison
    from matlens.jobs.compare.run import FILES, run_comparison

    settings = CompareSettings(**given(contest), search=search.settings())
    out = out or folder_of_fit(data, target, "-compared")
    with running(out, FILES, resources, overwrite, resume) as replace:
        plan = plan_comparison(reading.read(data, target), settings, features.featuriser())
        say(*plan.dataset.audit.summary())
        say(f"{len(plan.recipes)} models, tested on {plan.split.description} in {len(plan.split)} folds.")
        result = run_comparison(plan)
        _show(result.findings)
        result.write(out, replace)
    say("", f"Report: {out / 'report.html'}")
    if result.findings.stopped:
        return resuming()
    if result.recommended is None:
        return Next({"to look for noise and mistakes in the data": ["check", data, *typed("target", Reading)]})
    shared = typed(Reading, Features, "split", "n_folds", "scale", "keep_suspects", "seed")
    shared += typed(Search) * (result.recommended == "formula")
    return Next({"to fit and save the best model": fitting(data, [target], "--model", result.recommended, *shared)})


def _show(found: "Comparison") -> None:
    from matlens.jobs.compare.verdict import notes, score_table, verdict

    heading("Held-out scores, ± their spread over folds")
    show_table(*score_table(found))
    say("p is against the best model, corrected for the overlap of the folds and the number of rivals.")
    say(*notes(found))
    heading("Verdict")
    say(*verdict(found))
