"""``matlens ground-states``: the convex hull of all small cells, and those to compute next."""

from dataclasses import dataclass
from typing import Annotated

from matlens.cli.help import shown
from matlens.cli.lattice import EXAMPLE_FIT, EnergyChoice, working
from matlens.cli.onward import Next, again, elsewhere, typed, unused
from matlens.cli.options import ModelFile, OutFolder, Overwrite, Resources, beside, given
from matlens.cli.parameters import option
from matlens.cli.space import limits_of
from matlens.cli.terminal import heading, say, show_table

_MOST_LINES = 30


@dataclass(frozen=True)
class Cells:
    """Which cells to try. The fields are keywords of :func:`matlens.ground_states`."""

    max_atoms: Annotated[int, option("--max-atoms", "N", "Try every cell of up to N atoms, vacancies included.", min=1)]
    composition: Annotated[
        str | None, option("--composition", "FORMULA", "Try only cells of this composition, such as Ag3Pd.")
    ] = None
    limits: Annotated[
        list[str] | None,
        option(
            "--limit",
            "ELEMENT=RANGE",
            "Keep an element within a range in at.%, such as Pd=0-50. By default the range is that of the data.",
        ),
    ] = None
    batch: Annotated[int | None, option("--batch", "N", "Pick N cells to compute next. The default is 10.", min=0)] = (
        None
    )
    model_only: Annotated[
        bool, option("--model-only", None, "Use the model's energy even for the cells that you have computed.")
    ] = False


@shown(
    main="--max-atoms --composition --limit --batch --out --overwrite",
    groups={"Choosing the energy": "--model-only --task --unit"},
    refused="--device",
    example=[*EXAMPLE_FIT, "matlens ground-states group_iv-mixing_energy --max-atoms 6"],
)
def ground_states(
    model_file: ModelFile,
    out: OutFolder = None,
    overwrite: Overwrite = False,
    *,
    cells: Cells,
    energy: EnergyChoice,
    resources: Resources,
) -> Next:
    """Find the most stable arrangements of atoms, and the cells to compute next.

    It needs a cluster expansion of an energy. Every distinct cell up to a size is tried. You get their convex hull,
    each cell's probability of being a ground state, and structure files.
    """
    from matlens.jobs.lattice.cells import spare_calculations
    from matlens.jobs.lattice.ground_states import remarks
    from matlens.jobs.lattice.ground_states.findings import FILES, FOLDERS, PAGE
    from matlens.jobs.lattice.ground_states.plan import GroundStateSettings, next_size, plan_ground_states
    from matlens.jobs.lattice.ground_states.run import run_ground_states
    from matlens.jobs.output import check_folder

    folder = out or beside(model_file, "ground-states")
    check_folder(folder, FILES, overwrite)
    spare_calculations(*(folder / name for name in FOLDERS))
    settings = given(cells) | given(energy)
    settings["limits"] = limits_of(cells.limits)
    plan = plan_ground_states(model_file, GroundStateSettings(**settings))
    with working(resources):
        found = run_ground_states(plan)
    found.write(folder, overwrite)
    for title, table in {"On the hull": found.hull, "Worth computing next": found.next}.items():
        if len(table):
            columns = remarks.shown(found, table.head(_MOST_LINES))
            columns.pop("predicted", None)
            heading(f"{title} (energies in {plan.expansion.energy.shown[1]})")
            show_table(list(columns), zip(*columns.values(), strict=True))
        if len(table) > _MOST_LINES:
            say(f"The page has {len(table) - _MOST_LINES} more.")
    heading("Verdict")
    say(
        *found.summary(),
        "",
        f"Page and figures: {folder / PAGE}",
        f"Cells to compute: {folder / 'next'}" * bool(len(found.next)),
    )
    alloy = ["--composition", remarks.worth_annealing(found)] * (not plan.expansion.has_one_composition)
    annealing = ["anneal", model_file, *alloy, *typed("task", "unit"), *elsewhere(beside(model_file, "annealed"))]
    larger = [*again("max_atoms", "out", "overwrite"), "--out", unused(folder), "--max-atoms"]
    if not remarks.is_settled(found):
        first = {
            "compute those cells, add them to your data, fit again, and repeat": [
                *again("out", "overwrite"),
                "--out",
                unused(folder),
            ]
        }
    elif size := next_size(plan):
        first = {"to try larger cells": [*larger, size]}
    else:
        first = {}
    return Next(first | {"to see at what temperature the alloy orders": annealing})
