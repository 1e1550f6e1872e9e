"""Options that several commands share, each defined once.

A command takes a whole group as one keyword parameter, such as ``reading: Reading``, and
``Command`` makes options of the group's fields. Nothing heavy is imported here.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from matlens.cli.help import RESOURCES
from matlens.cli.parameters import argument, option

if TYPE_CHECKING:
    from matlens.features.featuriser import Featuriser
    from matlens.readers.dataset import Dataset
    from matlens.runtime import Runtime


_reading = partial(option, heading="Choosing columns and rows")
_compositions = partial(option, heading="Reading compositions")
_structures = partial(option, heading="Reading structures and DFT runs")
_predicted = partial(option, heading="What is predicted")
_features = partial(option, heading="Describing the materials")
_splitting = partial(option, heading="Testing on held-out rows")
_runtime = partial(option, heading=RESOURCES)


Data = Annotated[
    Path,
    argument("DATA", "This is your table (Excel, CSV or JSON), file of structures or folder of DFT runs."),
]
Target = Annotated[
    list[str],
    option(
        "--target",
        "COLUMN",
        "Predict this column. Case and unit do not matter, and if you leave it out the choices are listed. "
        "Repeat it to fit several together.",
    ),
]
OutFolder = Annotated[
    Path | None,
    option("--out", "FOLDER", "Write the results to this folder. By default a new one is named after the input."),
]
Scale = Annotated[
    str,
    _predicted(
        "--scale",
        "SCALE",
        "Model the target on this scale: plain, log, bounded, unbounded, or a range such as 0:14. By default "
        "the data decide.",
    ),
]
KeepSuspects = Annotated[
    bool,
    _reading(
        "--keep-suspects", None, "Use the values that look like typing slips. By default they are named and left out."
    ),
]
ModelFile = Annotated[
    Path,
    argument("MODEL", 'This is the folder that "matlens fit" wrote, or the model.matlens in it.'),
]
Overwrite = Annotated[bool, option("--overwrite", None, "Replace the results of an earlier run.")]
Page = Annotated[Path | None, option("--page", "FILE", "Write a page with figures to this HTML file.")]
Folds = Annotated[
    int | None,
    _splitting(
        "--n-folds",
        "N",
        "Split the rows into N parts, and test on each in turn. The default is 10, or 5 beyond 5,000 rows.",
    ),
]
Seed = Annotated[
    int,
    option(
        "--seed",
        "N",
        "Start the random choices from this number. The same seed gives the same result, and the default is 0.",
        min=0,
        max=2**32 - 1,
    ),
]
Sheet = Annotated[str | None, _reading("--sheet", "NAME", "Read this sheet of an Excel file.")]
Ignore = Annotated[list[str] | None, _reading("--ignore", "COLUMN", "Leave this column out.")]
RowTests = Annotated[
    list[str] | None,
    _reading("--rows", "TEST", 'Keep only the rows that pass a test, such as "processing=cast" or "temperature<100".'),
]
Jobs = Annotated[
    int | None, _runtime("--jobs", "N", "Use at most N processor cores. The default is all of them.", min=1)
]
Memory = Annotated[str | None, _runtime("--memory", "SIZE", "Use at most this much memory, such as 4GB.")]
DryRun = Annotated[bool, _runtime("--dry-run", None, "Say how much work this would be, and stop.")]
Resume = Annotated[bool, _runtime("--resume", None, "Go on from where the same command was cut short.")]


@dataclass(frozen=True)
class Reading:
    """How to read the data. The fields are the keywords of :func:`matlens.read`."""

    formula: Annotated[
        str | None,
        _compositions(
            "--formula",
            "COLUMN",
            "Take the chemical formulas from this column, if it is not found unaided. Say none for a table of "
            "plain numbers.",
        ),
    ] = None
    structure: Annotated[
        str | None, _structures("--structure", "COLUMN", "Take the names of structure files from this column.")
    ] = None
    conditions: Annotated[
        list[str] | None,
        _reading(
            "--condition",
            "COLUMN",
            "Use this column as an input beside the material, such as a temperature or a heat treatment.",
        ),
    ] = None
    features: Annotated[
        list[str] | None,
        _reading(
            "--feature",
            "COLUMN",
            "Use this column as an input. A table of plain numbers then uses only those that you name.",
        ),
    ] = None
    ignore: Ignore = None
    rows: RowTests = None
    basis: Annotated[
        str | None,
        _compositions(
            "--basis", "at|wt", "Read the file's amounts as atomic (at) or by weight (wt), where it does not say."
        ),
    ] = None
    elements: Annotated[
        list[str] | None,
        _compositions("--element", "COLUMN", "Read this column as one element's amounts, if it is not found unaided."),
    ] = None
    balance: Annotated[
        str | None,
        _compositions(
            "--balance", "ELEMENT", "Let this element make up the rest of each alloy, as Fe does in a steel."
        ),
    ] = None
    table: Annotated[
        Path | None,
        _structures("--table", "FILE", "Take the structures' values, such as targets and conditions, from this table."),
    ] = None
    key: Annotated[
        str | None, _structures("--id", "COLUMN", "Match the rows of --table to the structures by this column.")
    ] = None
    site: Annotated[
        str | None,
        _structures(
            "--site",
            "SITE",
            "Name the sites: a family of compounds such as ABX3, the atom, adsorbate or vacancy that each value "
            "belongs to, or the columns that hold them. By default they are found; say none for no sites.",
        ),
    ] = None
    task: Annotated[
        str | None,
        _predicted(
            "--task",
            "KIND",
            "Predict numbers (regression) or classes (classification). By default, a target of text or of just "
            "two values is classes.",
        ),
    ] = None
    group: Annotated[
        str | None,
        _splitting(
            "--group",
            "COLUMN",
            "Hold out together the rows that share a specimen or batch in this column. By default such groups are "
            "found; say none for no groups.",
        ),
    ] = None
    folds: Annotated[
        str | None, _splitting("--folds", "COLUMN", "Split the rows by your own labels in this column.")
    ] = None
    weights: Annotated[
        str | None,
        _predicted("--weights", "COLUMN", "Weigh the rows by this column, so that a weight of 2 counts as two rows."),
    ] = None
    tasks: Annotated[
        str | None,
        _predicted(
            "--tasks", "COLUMN", "Fit one task for each label in this column. The tasks' formulas share their terms."
        ),
    ] = None
    sheet: Sheet = None
    skip_unreadable: Annotated[
        bool,
        _reading(
            "--skip-unreadable",
            None,
            "Go on without the rows that cannot be read. By default they are listed and the run stops.",
        ),
    ] = False
    per_atom: Annotated[
        bool | None,
        _structures(
            "--per-atom/--no-per-atom",
            None,
            "Divide the target by the number of atoms in the cell, or do not. By default its header and values decide.",
        ),
    ] = None
    reference: Annotated[
        list[str] | None,
        _structures(
            "--reference",
            "ENERGIES",
            "Subtract these energies: pure for the data's own pure cells, values such as Ag=-2.72, or those in a "
            "file or folder.",
        ),
    ] = None

    def read(self, data: Path, target: list[str] | str | None = None) -> "Dataset":
        from matlens.readers.read import read

        return read(data, target=target, **given(self))


@dataclass(frozen=True)
class Features:
    """How materials become numbers. The fields are the keywords of the featuriser."""

    tables: Annotated[
        list[Path] | None,
        _features("--property-table", "FILE", "Add your own properties of atoms, pairs or clusters from this table."),
    ] = None
    properties: Annotated[
        list[str] | None,
        _features(
            "--property",
            "NAME",
            "Describe the elements by this property, such as electronegativity, in place of the usual ones.",
        ),
    ] = None
    statistics: Annotated[
        list[str] | None,
        _features("--statistic", "NAME", "Sum up each property by this statistic: mean, sd, skew, raw2, raw3 or all."),
    ] = None
    differences: Annotated[
        list[str] | None,
        _features(
            "--difference",
            "NAME",
            "Sum up the differences between neighbours by this statistic, or say none to leave them out.",
        ),
    ] = None
    shells: Annotated[int | None, _features("--shells", "N", "Use at most N shells of neighbours in a structure.")] = (
        None
    )
    environments: Annotated[
        bool | None,
        _features(
            "--environments/--no-environments", None, "Describe each atom's surroundings in a structure, or do not."
        ),
    ] = None
    sublattices: Annotated[
        bool | None,
        _features("--sublattices/--no-sublattices", None, "Tell a compound's sublattices apart, or do not."),
    ] = None
    geometry: Annotated[
        bool | None,
        _features(
            "--geometry/--no-geometry",
            None,
            "Describe a structure's volume and bond lengths, or do not. By default they are used if the "
            "structures share no lattice.",
        ),
    ] = None
    cutoff: Annotated[
        list[float] | None,
        _features(
            "--cutoff", "ANGSTROM", "Count atoms within this distance as neighbours. Repeat it for further shells."
        ),
    ] = None
    parent: Annotated[
        str | None,
        _features(
            "--parent",
            "LATTICE",
            "Map the structures onto this lattice, which is a name such as fcc or a structure file.",
        ),
    ] = None
    quantities: Annotated[
        list[str] | None,
        _features(
            "--quantity", "NAME", "Add a built-in quantity, such as size_mismatch, or an element's amount, such as Al."
        ),
    ] = None
    descriptors: Annotated[
        list[str] | None,
        _features("--descriptor", "DEFINITION", 'Add a quantity of your own, such as "CE = C + Mn/6".'),
    ] = None

    def featuriser(self) -> "Featuriser":
        from matlens.features.featuriser import Featuriser

        return Featuriser(**given(self))


@dataclass(frozen=True)
class Splitting:
    """What is held out. The fields are keywords of :func:`matlens.fit`."""

    split: Annotated[
        str | None,
        _splitting(
            "--split",
            "KIND",
            "Test on new compositions (composition, the default), new sets of elements (system), new arrangements "
            "of atoms (arrangement) or random rows (random). Say none for no test.",
        ),
    ] = None
    n_folds: Folds = None
    holdout: Annotated[
        float | None,
        _splitting("--holdout", "SHARE", "Set this share of the rows aside, such as 0.2, to test the final models."),
    ] = None


@dataclass(frozen=True)
class Resources:
    """Where the work runs, and within what limits. The fields are the keywords of the runtime."""

    jobs: Jobs = None
    memory: Memory = None
    time_limit: Annotated[
        str | None,
        _runtime("--time-limit", "TIME", "Stop after this time, such as 90s, 10m or 2h, and keep what is finished."),
    ] = None
    scheduler: Annotated[str | None, _runtime("--scheduler", "ADDRESS", "Run on the Dask cluster at this address.")] = (
        None
    )
    device: Annotated[
        str | None,
        _runtime("--device", "cpu|gpu", "Search for formulas on the processor (the default) or on a graphics card."),
    ] = None

    def runtime(self, **more: Any) -> "Runtime":
        """The runtime to enter; ``more`` are further keywords for it."""
        from matlens.runtime import Runtime

        return Runtime(**given(self), **more)


def beside(model_file: Path, ending: str) -> Path:
    """The default folder of results, named after the model."""
    home = model_file.absolute()
    return Path(f"{(home.parent if home.name == 'model.matlens' else home).resolve().stem}-{ending}")


def given(group: object) -> dict[str, Any]:
    """The options that the user set, so that every default has one home: the API."""
    return {name: value for name, value in vars(group).items() if value is not None}
