"""The operators of the paper's tiers and of SISSO: what each computes, does to units, and looks like."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from matlens.errors import unknown

# How tightly a printed form binds. An operand that binds less tightly than its place demands is bracketed.
ANY, SUM, PRODUCT, POWER, ATOM = range(5)


@dataclass(frozen=True)
class Form:
    """A way of printing an operator: its template, how tightly it binds, and what each operand's place demands."""

    template: str
    binding: int = ATOM
    demands: tuple[int, ...] = (ANY,)


@dataclass(frozen=True, eq=False)
class Operator:
    """One operation. Outside its domain it gives NaN or infinity.

    Attributes:
        name: SISSO's token without the brackets, where SISSO has the operator.
        power: The exponent, for powers and roots. Other unary operators take any unit and return none.
        pole: The value of the last operand at which the result diverges.
    """

    name: str
    function: Callable[..., Any]
    text: Form
    latex: Form
    power: Fraction | None = None
    pole: float | None = None

    @property
    def arity(self) -> int:
        return len(self.text.demands)

    @cached_property
    def code(self) -> int:
        """The operator's number in a space's tables, where 0 stands for no operator."""
        return OPERATORS.index(self) + 1

    def __repr__(self) -> str:
        return f"operator({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator, (self.name,)


def _power(name: str, exponent: str, function: Callable[..., Any]) -> Operator:
    power = Fraction(exponent)
    size = abs(power)
    if size == 1:
        text, latex = Form("{0}", demands=(POWER,)), Form("{0}")
    elif size == Fraction(1, 2):
        text, latex = Form("sqrt({0})"), Form(r"\sqrt{{{0}}}", POWER)
    elif size == Fraction(1, 3):
        text, latex = Form("{0}**(1/3)", POWER, (ATOM,)), Form("{{{0}}}^{{1/3}}", POWER, (ATOM,))
    else:
        text, latex = Form(f"{{0}}**{size}", POWER, (ATOM,)), Form(f"{{{{{{0}}}}}}^{size}", POWER, (ATOM,))
    if power > 0:
        return Operator(name, function, text, latex, power)
    text = Form("1/" + text.template, PRODUCT, text.demands)
    latex = Form(r"\frac{{1}}{{" + latex.template + "}}", PRODUCT, latex.demands)
    return Operator(name, function, text, latex, power, pole=0.0)


def _call(name: str, function: Callable[..., Any], latex: str, pole: float | None = None) -> Operator:
    return Operator(name, function, Form(name + "({0})"), Form(latex + r"\left({0}\right)", POWER), pole=pole)


def _cube_root(x: Any) -> Any:
    return np.where(x < 0, np.nan, np.cbrt(x))


def _log(x: Any) -> Any:
    return np.log(np.abs(x)) + np.divide(0.0, x > 0)  # NaN unless x is positive; branches are slow on mixed signs


_ADD, _SUBTRACT = Form("{0} + {1}", SUM, (SUM, PRODUCT)), Form("{0} - {1}", SUM, (SUM, PRODUCT))

OPERATORS = (
    Operator("+", np.add, _ADD, _ADD),
    Operator("-", np.subtract, _SUBTRACT, _SUBTRACT),
    Operator(
        "*",
        np.multiply,
        Form("{0}*{1}", PRODUCT, (PRODUCT, PRODUCT)),
        Form(r"{0}\,{1}", PRODUCT, (PRODUCT, PRODUCT)),
    ),
    Operator(
        "/",
        np.divide,
        Form("{0}/{1}", PRODUCT, (PRODUCT, POWER)),
        Form(r"\frac{{{0}}}{{{1}}}", PRODUCT, (ANY, ANY)),
        pole=0.0,
    ),
    Operator(
        "|-|",
        lambda a, b: np.abs(a - b),
        Form("abs({0} - {1})", ATOM, (SUM, PRODUCT)),
        Form(r"\left|{0} - {1}\right|", ATOM, (SUM, PRODUCT)),
    ),
    _power("^-1", "-1", lambda x: 1 / x),
    _power("^2", "2", np.square),
    _power("sqrt", "1/2", np.sqrt),
    _power("^3", "3", lambda x: x * x * x),
    _power("cbrt", "1/3", _cube_root),
    _power("^6", "6", lambda x: np.square(x * x * x)),
    _power("^-2", "-2", lambda x: 1 / np.square(x)),
    _power("^-3", "-3", lambda x: 1 / (x * x * x)),
    _power("^-1/2", "-1/2", lambda x: 1 / np.sqrt(x)),
    _power("^-1/3", "-1/3", lambda x: 1 / _cube_root(x)),
    Operator(
        "sqrtabs",
        lambda x: np.sqrt(np.abs(x)),
        Form("sqrt(abs({0}))"),
        Form(r"\sqrt{{\left|{0}\right|}}", POWER),
        Fraction(1, 2),
    ),
    _call("exp", np.exp, r"\exp"),
    Operator(
        "exp-",
        lambda x: np.exp(-x),
        Form("exp(-{0})", ATOM, (PRODUCT,)),
        Form(r"\exp\left(-{0}\right)", POWER, (PRODUCT,)),
    ),
    _call("log", _log, r"\ln", pole=0.0),
    Operator(
        "1/log",
        lambda x: 1 / _log(x),
        Form("1/log({0})", PRODUCT),
        Form(r"\frac{{1}}{{\ln\left({0}\right)}}", PRODUCT),
        pole=1.0,
    ),
    _call("sin", np.sin, r"\sin"),
    _call("cos", np.cos, r"\cos"),
    Operator(
        "scd",
        lambda x: 1 / (np.pi * (1 + x * x)),
        Form("1/(pi*(1 + {0}**2))", PRODUCT, (ATOM,)),
        Form(r"\frac{{1}}{{\pi\left(1 + {{{0}}}^2\right)}}", PRODUCT, (ATOM,)),
    ),
    Operator("abs", np.abs, Form("abs({0})"), Form(r"\left|{0}\right|"), Fraction(1)),
)
_BY_NAME = {entry.name: entry for entry in OPERATORS}
_WORDS = {"square": "^2", "cube": "^3", "reciprocal": "^-1", "inv": "^-1", "ln": "log", "absdiff": "|-|"}

PLUS, MINUS, TIMES, OVER, DISTANCE = OPERATORS[:5]


def operator(name: str) -> Operator:
    """The operator with a name such as ``+``, ``^2``, ``square`` or ``exp-``."""
    found = _BY_NAME.get(_WORDS.get(name, name))
    if found is None:
        raise unknown("operator", name, _BY_NAME)
    return found


def operators(names: Iterable[str]) -> tuple[Operator, ...]:
    """The named operators in their standard order, so that the order of naming changes no result."""
    chosen = {operator(name) for name in names}
    return tuple(entry for entry in OPERATORS if entry in chosen)
