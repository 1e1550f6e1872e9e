"""LAPACK's Cholesky routines, through SciPy's table of them for Cython. Its Python wrappers stop all other threads."""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from matlens.arrays import Floats


def factorise(matrix: Floats) -> bool:
    """Turn the upper half of a symmetric matrix into U, with matrix = Uᵀ U. False if it is not positive definite."""
    return _in_place("potrf", matrix)


def invert(factor: Floats) -> None:
    """Turn the upper half from U into that of the matrix's inverse."""
    _in_place("potri", factor)


def solve(factor: Floats, right: Floats) -> Floats:
    from scipy.linalg import cho_solve

    return np.asarray(cho_solve((factor.T, True), right, check_finite=False))


def _in_place(name: str, matrix: Floats) -> bool:
    if not (matrix.flags.carray and matrix.shape == (len(matrix), len(matrix))):
        raise ValueError("LAPACK needs a square matrix in one piece")
    routine = _routine({np.float32: "s", np.float64: "d"}[matrix.dtype.type] + name)
    size, step, failed = ctypes.c_int(len(matrix)), ctypes.c_int(max(len(matrix), 1)), ctypes.c_int()
    routine(b"L", ctypes.byref(size), matrix.ctypes.data, ctypes.byref(step), ctypes.byref(failed))
    return not failed.value


@cache
def _routine(name: str) -> Any:
    from scipy import LowLevelCallable
    from scipy.linalg import cython_lapack

    own = LowLevelCallable.from_cython(cython_lapack, name)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(own.function, own.signature.encode())
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
