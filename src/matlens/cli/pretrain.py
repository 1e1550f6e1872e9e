"""``matlens pretrain``: train an encoder on a large table."""

from pathlib import Path
from typing import Annotated

from matlens.cli.compare import OneTarget, TrainingRecipe
from matlens.cli.help import shown
from matlens.cli.onward import Next, elsewhere, typed
from matlens.cli.options import Data, Overwrite, Reading, Seed
from matlens.cli.parameters import option
from matlens.cli.steps import folder_of_fit
from matlens.cli.terminal import say

_Out = Annotated[Path, option("--out", "FILE", "Write the encoder to this file, such as mine.json.")]
_Representation = Annotated[
    str,
    option(
        "--representation",
        "NAME",
        "Present compositions in this way: pettifor (the default), unstructured, atomic-number, "
        "modified-pettifor, alphabetical, random, periodic-table, or an order such as Ti,Zr,Hf.",
    ),
]
_Epochs = Annotated[
    int | None, option("--epochs", "N", "Go through the data N times. By default --training decides.", min=1)
]


@shown(
    main="--target --out --condition --overwrite",
    groups={"Training the network": "--representation --training --epochs"},
    example=["matlens dataset alloys", "matlens pretrain alloys.csv --target phase --out mine.json"],
)
def pretrain(
    data: Data,
    target: OneTarget,
    out: _Out,
    representation: _Representation = "pettifor",
    training: TrainingRecipe = "fast",
    epochs: _Epochs = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    *,
    reading: Reading,
) -> Next:
    """Learn from a large table, to help models of small ones.

    A neural network is trained, and its encoder is saved. That turns any composition into numbers which other models
    can use. It needs the extra matlens[neural].
    """
    from matlens.cli.progress import progress_bars
    from matlens.jobs.output import check_file
    from matlens.jobs.pretrain import pretrain
    from matlens.models.neural.network import require_jax
    from matlens.runtime import Runtime

    check_file(out, overwrite)
    require_jax()
    with progress_bars() as draw, Runtime(progress=draw):
        dataset = reading.read(data, target)
        say(*dataset.audit.summary())
        encoder = pretrain(
            dataset, out, representation, training=training, epochs=epochs, seed=seed, overwrite=overwrite
        )
    say(f"Wrote {out}: codes of {encoder.size} numbers, learned from {encoder.trained_on}.")
    comparing = ["compare", data, *typed("target", Reading), "--representation", out]
    comparing += elsewhere(folder_of_fit(data, target, "-compared"))
    return Next({f"to try it (put your small table and its target in place of {data.name or data})": comparing})
