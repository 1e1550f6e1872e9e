"""``matlens study``: the two papers' studies, and the first one's comparisons on your own data."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated

from matlens.cli.command import Command, Menu
from matlens.cli.compare import OneTarget, TrainingRecipe
from matlens.cli.help import shown
from matlens.cli.onward import Next, typed, unused
from matlens.cli.options import Data, Features, OutFolder, Overwrite, Reading, Resources, Resume, Seed
from matlens.cli.parameters import option
from matlens.cli.steps import fitting
from matlens.cli.terminal import heading, say, show_table
from matlens.wording import figure

if TYPE_CHECKING:
    from matlens.study.descriptors.findings import DescriptorFindings

_QUICK = "matlens study group-iv --largest-tier T1 --splits 10"
_Splits = Annotated[
    int, option("--splits", "N", "Make N random splits in each round of cross-validation. The default is 50.", min=2)
]
_Targets = Annotated[
    list[str] | None, option("--target", "COLUMN", "Predict lattice_constant or mixing_energy. The default is both.")
]
_Tiers = Annotated[
    str,
    option(
        "--largest-tier",
        "TIER",
        "Search up to this set of terms: T1, T2r or T2 (the default). Smaller is quicker, and LASSO stops at T2r.",
    ),
]
_Out = Annotated[
    Path,
    option(
        "--out",
        "FOLDER",
        "Write the results to this folder, and skip the steps that it already holds. The default is representations.",
    ),
]
_Parts = Annotated[
    list[str] | None,
    option("--part", "NAME", "Run this part of the study: glass, transfer or curves. The default is all three."),
]


class _Studies(Menu):
    headings = MappingProxyType(
        {"Rerun a paper": ("group-iv", "representations"), "Use your own data": ("descriptors",)}
    )
    example = (_QUICK,)


study = _Studies("study", help="Rerun the two published studies behind matlens.")


@shown(main="--target --largest-tier --splits --out --overwrite", example=[_QUICK])
def group_iv(
    out: OutFolder = None,
    overwrite: Overwrite = False,
    targets: _Targets = None,
    largest_tier: _Tiers = "T2",
    splits: _Splits = 50,
    seed: Seed = 0,
    *,
    resources: Resources,
    resume: Resume = False,
) -> Next:
    """Rerun the descriptor search of Hoock, Rigamonti and Draxl.

    It runs on the bundled cells of C, Si, Ge and Sn, and draws the paper's figures.
    """
    from matlens.cli.job import running
    from matlens.study.descriptors.output import FILES
    from matlens.study.run import study

    out, settings = out or Path("group-iv"), {"largest_tier": largest_tier, "n_splits": splits, "seed": seed}
    with running(out, FILES, resources, overwrite, resume) as replace:
        studies = study("group-iv", out=out, targets=targets, overwrite=replace, **settings)
    _show(studies, out)
    return Next({"to get the cells for fits of your own": ["dataset", "group_iv", "--out", unused(Path("cells"))]})


@shown(
    main="--target --largest-tier --splits --out --overwrite",
    example=["matlens dataset alloys", "matlens study descriptors alloys.csv --target hardness --largest-tier T1"],
)
def descriptors(
    data: Data,
    target: OneTarget,
    out: OutFolder = None,
    overwrite: Overwrite = False,
    largest_tier: _Tiers = "T2",
    splits: _Splits = 50,
    seed: Seed = 0,
    *,
    reading: Reading,
    features: Features,
    resources: Resources,
    resume: Resume = False,
) -> Next:
    """Compare ways of searching for formulas on your own data.

    It compares sets of terms, ways to choose among formulas, and LASSO with SISSO, as the study group-iv does.
    """
    from matlens.cli.job import running
    from matlens.study.descriptors.output import FILES
    from matlens.study.run import study

    out = out or Path(f"{data.stem}-descriptors")
    settings = {"featuriser": features.featuriser(), "largest_tier": largest_tier, "n_splits": splits, "seed": seed}
    with running(out, FILES, resources, overwrite, resume) as replace:
        found = study("descriptors", reading.read(data, target), out=out, overwrite=replace, **settings)
    _show([found], out)
    return Next({"to fit and save a model": fitting(data, [target], *typed(Reading, Features))})


@shown(main="--part --training --out", example=["matlens study representations --part transfer"])
def representations(
    out: _Out = Path("representations"),
    parts: _Parts = None,
    training: TrainingRecipe = "fast",
    seed: Seed = 0,
    *,
    resources: Resources,
) -> Next:
    """Rerun Debnath and Reinhart's comparison of ways to present a composition to a model.

    It downloads their data and draws their figures. It needs the extra matlens[neural].
    """
    from matlens.cli.progress import progress_bars
    from matlens.study.representations.verdict import summary
    from matlens.study.run import study

    with progress_bars() as draw, resources.runtime(progress=draw):
        found = study("representations", out=out, parts=parts, training=training, seed=seed)
    say(*summary(found), "", f"Report: {out / 'report.html'}")
    return Next({"to see how to make this comparison on your own data": ["compare", "--help"]})


def _show(studies: Sequence["DescriptorFindings"], out: Path) -> None:

    for found in studies:
        heading(found.target.header)
        say(*filter(None, [found.origin]), *found.notes)
        say(*(f"{name}: {descriptor.formula}" for name, descriptor in found.best.items()), "")
        rows = [
            [name, figure(score.mean["rmse"]), figure(score.mean["mae"])] for name, score in found.validation.items()
        ]
        show_table(["On new compositions", "RMSE", "MAE"], rows)
    say("", f"Report: {out / 'report.html'}")


for _command in (group_iv, descriptors, representations):
    study.add_command(Command(_command))
