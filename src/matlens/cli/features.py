"""``matlens features``: the feature table, for use elsewhere."""

import sys
from pathlib import Path
from typing import Annotated

import click

from matlens.cli.help import shown
from matlens.cli.onward import Next, typed
from matlens.cli.options import Data, Features, Overwrite, Reading
from matlens.cli.parameters import option
from matlens.cli.steps import fitting


@shown(
    main="--out --overwrite --target --quantity --descriptor",
    example=["matlens dataset alloys", "matlens features alloys.csv --quantity size_mismatch --out features.csv"],
)
def features(
    data: Data,
    out: Annotated[
        Path | None, option("--out", "FILE", "Write the table to this CSV file. By default it is printed.")
    ] = None,
    target: Annotated[
        list[str] | None,
        option("--target", "COLUMN", "Copy this column, the one to predict, in after the features."),
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: Reading,
    features: Features,
) -> Next:
    """Compute the numbers that describe each material, as a table.

    These features, such as the mean and spread of the atomic radius, are for use in other programs. Their units are
    in the headers.
    """
    from matlens.jobs.features import features as computed
    from matlens.jobs.output import check_csv
    from matlens.readers.tables.write import write_csv

    check_csv(out, overwrite)
    dataset = reading.read(data, target or None)
    table = computed(dataset, features.featuriser())
    write_csv(table, out or sys.stdout)
    for line in [
        *dataset.audit.summary(),
        *table.attrs["notes"],
        *[f"Wrote {len(table):,} rows to {out}."] * bool(out),
    ]:
        click.echo(line, err=True)
    if target:
        return Next({"to find a formula": fitting(data, target, *typed(Reading, Features))}, aside=True)
    return Next({"to see which columns could be predicted": ["check", data, *typed(Reading)]}, aside=True)
