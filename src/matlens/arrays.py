"""Array types, the plain form in which fitted things are stored, and the decorator for inner loops."""

from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from operator import call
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
    return cast(_Function, _Kernel(function))


def exact_kernel(steps: Callable[..., float], in_python: Callable[..., Any] = call) -> Callable[[_Function], _Function]:
    """A kernel that keeps the order of its arithmetic, and so gives the same bits as plain Python.

    A process runs its first few calls as Python, for a prediction or two need not wait for Numba.

    Args:
        steps: Gives, from the kernel's arguments, roughly how many microseconds Python would take.
        in_python: Runs it as Python, given the plain function and then the arguments.
    """
    return cast(Any, partial(_Kernel, steps=steps, in_python=in_python))  # type: ignore[no-any-return]


class _Kernel:
    """Stands in for the compiled function, so that Numba is imported only when it is needed."""

    steps_left = 100_000.0  # about what loading Numba costs

    def __init__(
        self,
        function: Callable[..., Any],
        steps: Callable[..., float] | None = None,
        in_python: Callable[..., Any] = call,
    ) -> None:
        update_wrapper(self, function)
        self.py_func, self._steps, self._in_python = function, steps, in_python

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._steps and _Kernel.steps_left > 0:
            _Kernel.steps_left -= self._steps(*arguments, **named)
            if _Kernel.steps_left > 0:
                with np.errstate(all="ignore"):
                    return self._in_python(self.py_func, *arguments, **named)
        return self.compiled(*arguments, **named)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    @cached_property
    def compiled(self) -> Any:
        from matlens.compiling import for_python

        _Kernel.steps_left = 0
        return for_python(self.py_func, exact=bool(self._steps))

    @cached_property
    def _inner(self) -> Any:
        from matlens.compiling import for_kernels

        return for_kernels(self.py_func, exact=bool(self._steps))

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of a name that another kernel calls."""
        return self._inner._numba_type_
