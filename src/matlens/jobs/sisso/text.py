"""Numbers and expressions as Fortran SISSO writes them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matlens.expressions.expression import Expression
from matlens.expressions.variables import Variable

WIDTH = 20
RULE = "=" * 80

_TEMPLATES = {"|-|": "abs({}-{})", "exp-": "exp(-{})"}
_POWERS = 10.0 ** np.r_[0:110, -110:0]  # at the index of each exponent, negative ones too
_DIGITS = (np.arange(10**4)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8).view("S4").ravel()
_HEADS = np.array([b"0.%02d" % number for number in range(100)])
_EXPONENTS = np.array([b"E%+03d" % number for number in range(-99, 100)])


def expression_text(term: Expression) -> str:
    """A term, fully bracketed, over the names in ``train.dat``.

    >>> a = Expression(Variable("a", description="r(A)"))
    >>> expression_text(a), expression_text(Expression.apply("/", a, Expression.apply("^2", a)))
    ('(r(A))', '(r(A)/(r(A))^2)')
    """
    return _nested(term) if term.operands else f"({_nested(term)})"


def _nested(term: Expression) -> str:
    if isinstance(term.head, Variable):
        return "_".join(term.head.description.split())  # readers take the first space for the expression's end
    name = term.head.name
    usual = f"({{}}{name}{{}})" if term.head.arity == 2 else f"({{}}){name}" if name[0] == "^" else f"{name}({{}})"
    return _TEMPLATES.get(name, usual).format(*map(_nested, term.operands))


def scientific(values: ArrayLike) -> str:
    """Numbers side by side in the format ``e20.10``.

    >>> scientific([-1234.5, 0])
    '   -0.1234500000E+04    0.0000000000E+00'
    """
    return scientific_cells(np.ravel(values)).tobytes().decode()


def scientific_lines(rows: ArrayLike) -> list[str]:
    """The same for each of many rows."""
    return [row.tobytes().decode() for row in scientific_cells(np.asarray(rows))]


def scientific_cells(values: NDArray[Any]) -> NDArray[np.uint8]:
    """The characters of ``e20.10`` along a new last axis. A screened subspace has millions of numbers."""
    sizes = np.abs(values, dtype=float)
    ordinary = (sizes > 1e-98) & (sizes < 1e98)
    sizes = np.where(ordinary, sizes, 0.1)
    exponents = np.floor(np.log10(sizes)).astype(np.int64) + 1
    exponents += np.rint(sizes * _POWERS[10 - exponents]) >= 1e10
    mantissas = np.rint(sizes * _POWERS[10 - exponents]).astype(np.int64) * ordinary
    groups = np.empty((*values.shape, 5), "S4")  # "   -", "0.12", "3450", "0000" and "E+04"
    groups[..., 0] = np.where(values < 0, b"   -", b"    ")
    groups[..., 1] = _HEADS[mantissas // 10**8]
    groups[..., 2] = _DIGITS[mantissas // 10**4 % 10**4]
    groups[..., 3] = _DIGITS[mantissas % 10**4]
    groups[..., 4] = _EXPONENTS[exponents + 99]
    cells = groups.view(np.uint8)
    for index in map(tuple, np.argwhere(~ordinary & (values != 0))):
        cells[index] = np.frombuffer(f"{values[index]:{WIDTH}.9E}".encode(), np.uint8)
    return cells


def fixed(value: float, width: int, decimals: int) -> str:
    """A number in the format ``f``. Where Fortran would print stars or join two fields, the field grows.

    >>> fixed(0.5, 10, 6), fixed(12345.0, 10, 6)
    ('  0.500000', ' 12345.000000')
    """
    return f" {value:{width - 1}.{decimals}f}"


def id_list(ids: Iterable[int]) -> str:
    """Feature IDs as the tables of models list them."""
    return "(" + "".join(f"{number:8d}" for number in ids) + ")"


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)
