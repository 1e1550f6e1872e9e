"""An expression space on given rows: stored lower levels, and a last level that is only described."""

from dataclasses import dataclass, replace

from matlens.arrays import Ints
from matlens.expressions.families import Family
from matlens.expressions.nodes import Nodes


@dataclass(frozen=True, eq=False)
class Space:
    """The candidates of a search. ``nodes`` evaluates, counts and names any of their keys."""

    nodes: Nodes
    families: tuple[Family, ...]

    def __len__(self) -> int:
        return sum(map(len, self.families))

    def take(self, rows: Ints) -> "Space":
        """The same candidates, under the same keys, on some of the rows."""
        return replace(self, nodes=self.nodes.take(rows))
