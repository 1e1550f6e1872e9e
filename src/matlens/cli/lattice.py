"""What ``ground-states`` and ``anneal`` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from matlens.cli.options import Resources, Seed
from matlens.cli.parameters import option
from matlens.errors import InputError

EXAMPLE_FIT = (
    "matlens dataset group_iv",
    "matlens fit group_iv.extxyz --target mixing_energy --model clusters",
)


@dataclass(frozen=True)
class EnergyChoice:
    """Which energy to use, and the seed. The fields are keywords of both jobs."""

    task: Annotated[str | None, option("--task", "NAME", "Use this task, if several were fitted together.")] = None
    unit: Annotated[
        str | None, option("--unit", "UNIT", "Take this as the unit of a target that has none, such as meV/atom.")
    ] = None
    seed: Seed = 0


@contextmanager
def working(resources: Resources) -> Iterator[None]:
    from matlens.cli.progress import progress_bars

    if resources.device == "gpu":
        raise InputError("--device gpu is for the search for a formula; this runs on the CPU. Leave it out.")
    with progress_bars() as draw, resources.runtime(progress=draw):
        yield
