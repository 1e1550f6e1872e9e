"""How kernels are compiled, and how they come back from the disk."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys


def for_python(function: Callable[..., Any], exact: bool) -> Any:
    compiled = _compiled(function, exact, nogil=True)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # Numba's cache is code, so a folder that others can write to is no substitute
        _tell_of_no_cache()
    return compiled


def for_kernels(function: Callable[..., Any], exact: bool) -> Any:
    """The code becomes part of its callers', so it needs neither a cache nor a way in from Python."""
    compiled = _compiled(function, exact, no_cpython_wrapper=True, pipeline_class=_InnerCompiler)
    template = compiled.get_call_template
    # Left to itself, Numba compiles once more for each constant that is passed, and for a flag that starts as one.
    compiled.get_call_template = lambda types, named: template(tuple(map(numba.types.unliteral, types)), named)
    return compiled


def _compiled(function: Callable[..., Any], exact: bool, **options: Any) -> Any:
    freedoms = False if exact else {"reassoc", "contract", "nsz"}
    return numba.njit(function, fastmath=freedoms, error_model="numpy", no_cfunc_wrapper=True, **options)


class _InnerCompiler(Compiler):
    """Leaves optimising to the outermost kernel, which would do it all again."""

    def __init__(self, typing_context: Any, context: Any, _library: Any, *rest: Any) -> None:
        library = context.codegen().create_library("kernel")
        library._optimize_final_module = lambda: None
        super().__init__(typing_context, context, library, *rest)


class _Cache(FunctionCache):
    """What ``cache=True`` gives, except that loading does not first import the whole compiler and SciPy."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        super().save_overload(signature, _Result(*result))


class _Result(CompileResult):
    def _find_referenced_environments(self) -> list[Any]:
        """An empty environment is never read, yet restoring it would import the module that it names."""
        return [environment for environment in super()._find_referenced_environments() if environment.consts]


@cache
def _tell_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "No cache folder can be written, so each run compiles afresh. Name one of your own in NUMBA_CACHE_DIR."
    )
