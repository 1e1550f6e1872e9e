"""What a search returns."""

from dataclasses import dataclass, field
from typing import TypeAlias

from matlens.arrays import Floats, Ints

Terms: TypeAlias = tuple[int, ...]
"""A descriptor: the keys of its terms."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """The best descriptors of each size that the search reached.

    Attributes:
        ranked: For each size from 1 up, its descriptors, best first.
        pool: The keys of the candidates from which they were chosen.
        pool_scores: The absolute correlation with which each of those was screened.
        front: Further descriptors that are the most accurate for their complexity.
        notes: What a user should know about how the search went.
    """

    ranked: list[list[Terms]]
    pool: Ints
    pool_scores: Floats
    front: list[Terms] = field(default_factory=list)
    notes: tuple[str, ...] = ()
