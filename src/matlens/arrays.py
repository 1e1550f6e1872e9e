"""Array types, the plain form in which fitted things are stored, and the decorator for inner loops."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

State: TypeAlias = dict[str, Any]
"""Nested dicts (text keys) and lists of JSON values and numeric arrays: all that a model file can hold."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile an inner loop with Numba: cached on disk, free of the GIL, and with sums that may vectorise.

    NaN and infinity keep their meaning, which Numba's plain ``fastmath=True`` would not promise.
    """
    import numba

    flags = {"reassoc", "contract", "nsz"}
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=flags, error_model="numpy")(function))
