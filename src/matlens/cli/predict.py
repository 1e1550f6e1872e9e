"""``matlens predict``: new rows through a saved model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from matlens.cli.help import shown
from matlens.cli.onward import Next, typed
from matlens.cli.options import ModelFile, Overwrite, Sheet
from matlens.cli.parameters import argument, option
from matlens.cli.steps import explaining

if TYPE_CHECKING:
    from matlens.storage.predictor import Predictor


@shown(
    main="--out --overwrite --above --below --level",
    groups={
        "Choosing the model": "--model --terms --rank",
        "Reading a file that differs from the fitted one": "--sheet --formula --basis --structure --table --id",
    },
    example=[
        "matlens dataset alloys",
        "matlens fit alloys.csv --target hardness",
        "matlens predict alloys-hardness alloys.csv --above 500 --out predicted.csv",
    ],
)
def predict(
    model_file: ModelFile,
    data: Annotated[Path, argument("DATA", "This is the table or file of structures to predict.")],
    out: Annotated[
        Path | None, option("--out", "FILE", "Write the table to this CSV file. By default it is printed.")
    ] = None,
    overwrite: Overwrite = False,
    model: Annotated[
        str | None,
        option(
            "--model",
            "NAME",
            "Use this one of the fitted models, such as formula. The default is the one that tested best.",
        ),
    ] = None,
    terms: Annotated[int | None, option("--terms", "N", "Use the formula with N terms.", min=1)] = None,
    rank: Annotated[
        int | None, option("--rank", "N", "Use a runner-up formula, where 2 is the second best of its size.", min=1)
    ] = None,
    level: Annotated[
        float, option("--level", "SHARE", "Give intervals that hold this share of measurements. The default is 0.9.")
    ] = 0.9,
    above: Annotated[
        float | None, option("--above", "VALUE", "Add the probability of measuring more than this value.")
    ] = None,
    below: Annotated[
        float | None, option("--below", "VALUE", "Add the probability of measuring less than this value.")
    ] = None,
    formula: Annotated[
        str | None,
        option("--formula", "COLUMN", "Take the chemical formulas from this column, if it is not found unaided."),
    ] = None,
    structure: Annotated[
        str | None, option("--structure", "COLUMN", "Take the names of structure files from this column.")
    ] = None,
    basis: Annotated[
        str | None,
        option(
            "--basis",
            "at|wt",
            "Read the file's amounts as atomic (at) or by weight (wt). By default they are read as in the fitted data.",
        ),
    ] = None,
    sheet: Sheet = None,
    table: Annotated[Path | None, option("--table", "FILE", "Take the structures' conditions from this table.")] = None,
    key: Annotated[
        str | None, option("--id", "COLUMN", "Match the rows of --table to the structures by this column.")
    ] = None,
) -> Next:
    """Predict new alloys or structures with a fitted model.

    DATA needs the materials and conditions that the model was fitted on. Each row comes back in order, with a
    prediction, an interval, any warning and the nearest measurement.
    """
    import numpy as np

    from matlens.jobs.output import check_csv
    from matlens.jobs.predict import opened
    from matlens.readers.tables.write import are_missing, write_columns
    from matlens.storage.predictor import beside
    from matlens.wording import counted

    check_csv(out, overwrite)
    predictor = opened(model_file, model, terms, rank)
    reading = {"formula": formula, "structure": structure, "basis": basis, "sheet": sheet, "table": table, "key": key}
    rows, results = predictor.results(data, predictor.asking(model, terms, rank, level, above, below), **reading)
    write_columns(beside(rows.table, results), out or sys.stdout)

    tasks = [""] if "prediction" in results else [f" {task}" for task in predictor.schema.tasks]
    blank = np.any([are_missing(results[f"prediction{task}"]) for task in tasks], axis=0)
    warned = np.any([results[f"warning{task}"] != "" for task in tasks], axis=0) & ~blank
    print(
        f"{counted(len(rows), 'row')} through the model {predictor.best!r}: {warned.sum():,} with a warning, "
        f"{blank.sum():,} with no prediction." + _basis(predictor),
        file=sys.stderr,
    )
    steps = {"to see what lies behind the predictions": explaining(model_file, *typed("model"))}
    is_plain = not (
        predictor.classes or predictor.schema.tasks or typed("formula", "structure", "table", "terms", "rank")
    )
    if is_plain and (~blank).sum() > 1:
        ranking = ["screen", model_file, "--candidates", data, *typed("model", "sheet", "basis")]
        steps = {"to rank these rows, highest first": ranking} | steps
    return Next(steps, aside=True)


def _basis(predictor: "Predictor") -> str:
    """What the predictions are, if they are not the column as it was written."""
    converted = any(basis.divided or basis.references for basis in predictor.schema.bases.values())
    return f" The predictions are of {', '.join(predictor.schema.targets)}." * converted
