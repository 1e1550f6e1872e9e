"""``matlens anneal``: order against temperature, by Monte Carlo."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from matlens.cli.help import shown
from matlens.cli.lattice import EXAMPLE_FIT, EnergyChoice, working
from matlens.cli.onward import Next, again, unused
from matlens.cli.options import ModelFile, OutFolder, Overwrite, Resources, beside, given
from matlens.cli.parameters import option
from matlens.cli.terminal import heading, say, show_table
from matlens.wording import figure

if TYPE_CHECKING:
    from matlens.jobs.lattice.anneal.findings import Annealing


@dataclass(frozen=True)
class Cooling:
    """What to cool, and how. The fields are keywords of :func:`matlens.anneal`."""

    composition: Annotated[
        str | None, option("--composition", "FORMULA", "Anneal this alloy, such as Ag3Pd. Write a vacancy as X.")
    ] = None
    size: Annotated[
        str | None,
        option(
            "--size",
            "N",
            "Repeat the conventional cell N times along each edge, or as in 4x4x6. For fcc, 6 gives 864 atoms, and "
            "the default gives at least 800.",
        ),
    ] = None
    temperatures: Annotated[
        str | None,
        option(
            "--temperatures",
            "KELVIN",
            "Cool through a range (1200:300), in fixed steps (1200:300:50) or through a list (300,600). By default "
            "the range follows from the model's energies.",
        ),
    ] = None
    sweeps: Annotated[
        int | None,
        option(
            "--sweeps",
            "N",
            "Try at least N swaps for each site at each temperature. The default is 150, and more in a small cell.",
        ),
    ] = None


@shown(
    main="--composition --size --temperatures --sweeps --out --overwrite",
    groups={"Choosing the energy": "--task --unit"},
    refused="--device",
    example=[*EXAMPLE_FIT, "matlens anneal group_iv-mixing_energy --composition SiGeSn --size 2"],
)
def anneal(
    model_file: ModelFile,
    out: OutFolder = None,
    overwrite: Overwrite = False,
    *,
    cooling: Cooling,
    energy: EnergyChoice,
    resources: Resources,
) -> Next:
    """Cool an alloy by Monte Carlo, and see where it orders.

    It needs a cluster expansion of an energy. You get the energy, the heat capacity and the Warren-Cowley order at
    each temperature, with errors, and the final cells.
    """
    from matlens.jobs.lattice.anneal import remarks
    from matlens.jobs.lattice.anneal.findings import FILES, FINAL, PAGE
    from matlens.jobs.lattice.anneal.plan import AnnealSettings, plan_anneal
    from matlens.jobs.lattice.anneal.run import run_anneal
    from matlens.jobs.lattice.cells import spare_calculations
    from matlens.jobs.output import check_folder

    folder = out or beside(model_file, "annealed")
    check_folder(folder, FILES, overwrite)
    spare_calculations(folder / FINAL)
    plan = plan_anneal(model_file, AnnealSettings(**given(cooling), **given(energy)))
    with working(resources):
        say(f"Annealing {plan}.")
        found = run_anneal(plan)
    found.write(folder, overwrite)
    columns = remarks.shown(found, 1)
    heading(f"Energy in {plan.expansion.energy.shown[1]}, heat capacity in kB per atom")
    show_table(list(columns), zip(*columns.values(), strict=True))
    heading("Verdict")
    say(*found.summary(), "", f"Page and figures: {folder / PAGE}", f"Final cells: {folder / FINAL}")
    return _next(found, folder)


def _next(found: "Annealing", folder: Path) -> Next:
    out, repeats = ["--out", unused(folder)], found.plan.repeats
    if found.peak is None and found.plan.temperatures is not None:
        return Next({"to look for a transition at any temperature": [*again("temperatures", "out", "overwrite"), *out]})
    larger = [str(own + max(2, own // 4 * 2)) for own in repeats]
    words = [
        *again("size", "temperatures", "out", "overwrite"),
        "--size",
        "x".join(larger if len({*larger}) > 1 else larger[:1]),
    ]
    if found.peak:
        words += ["--temperatures", ":".join(figure(share * found.peak.temperature, 2) for share in (1.25, 0.8))]
    return Next({"to see whether this holds in a larger cell": [*words, *out]})
