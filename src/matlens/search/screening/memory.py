"""What one pass over a space can tell the next, if their probes differ only in the residual."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import NDArray

from matlens.runtime import current

_MOST_BYTES = 32 * 2**20


class TileMemory:
    """Arrays by tile, for as many tiles as there is room. It saves work, and no result depends on it.

    Args:
        room: In bytes. By default a small share of what is free.
    """

    def __init__(self, room: int | None = None) -> None:
        self.room = min(_MOST_BYTES, current().free_memory // 16) if room is None else room
        self._kept: dict[Hashable, NDArray[Any]] = {}

    def __reduce__(self) -> tuple[type["TileMemory"], tuple[int]]:
        """A cluster's worker may get other tiles each time."""
        return TileMemory, (0,)

    def get(self, tile: Hashable) -> NDArray[Any] | None:
        return self._kept.get(tile)

    def keep(self, tile: Hashable, values: NDArray[Any]) -> None:
        if values.nbytes <= self.room:
            self.room -= values.nbytes
            self._kept[tile] = values
