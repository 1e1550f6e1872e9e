"""What a term is made of: up to three factors, each a plain shape of one quantity."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from matlens.arrays import Floats
from matlens.expressions.expression import Written
from matlens.expressions.tree import MINUS_ONE, ONE, POWER, PRODUCT, SUM, Node, apply, number, variable
from matlens.expressions.variables import Variable

MOST_FACTORS = 3
# Prices, in units of minus twice the log-likelihood: of a term, of its second and third factor, and of a shape.
TERM_PRICE, JOIN_PRICES = 2.0, (0.0, 2.0, 8.0)
_ROOT_PRICE, _POWER_PRICE, _SWITCH_PRICE = 1.0, 3.0, 1.0
_QUANTILES = (0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9)
_POWERS = (1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 2)
_SHARPEST, _WIDTH, _BROADEST = 0.12, 0.3, 1.0  # the width of a switch, in standard deviations of its quantity


@dataclass(frozen=True)
class Word:
    """A quantity as the search may use it.

    Attributes:
        price: What its use in a term costs, in units of minus twice the log-likelihood; 0 for the most familiar.
        may_switch: Whether it may divide regimes.
        switch_price: What that costs on top.
        may_fade: Whether the whole formula may fall to zero as it rises, as a strength does with T/Tm.
        is_rigid: Whether it is used only as it is, without a power or a switch.
        term: What it stands for, if it is a term that every formula must have.
        is_signed: Whether it can be negative.
        trend: 1 if the formula must never fall as it rises, -1 if never rise, and else 0.
        with_heat: 1 if it rises with temperature, -1 if it falls, 0 if it stays, and None if it may do either.
    """

    variable: Variable
    price: float = 0.0
    may_switch: bool = True
    switch_price: float = 0.0
    may_fade: bool = False
    is_rigid: bool = False
    term: Written | None = None
    is_signed: bool = False
    trend: int = 0
    with_heat: int | None = 0


class Range(NamedTuple):
    """How a quantity's values lie on the rows."""

    low: float
    high: float
    spread: float
    quantiles: list[float]
    has_three: bool

    @classmethod
    def of_each(cls, columns: Floats) -> list["Range"]:
        ordered = np.sort(columns, axis=1)
        quantiles, has_three = np.quantile(ordered, _QUANTILES, axis=1).T, (np.diff(ordered) != 0).sum(axis=1) > 1
        parts = ordered[:, 0], ordered[:, -1], columns.std(axis=1), quantiles, has_three
        return list(map(cls, *(part.tolist() for part in parts)))


class Factor(NamedTuple):
    """``x^size``, ``log(x/size)``, or a logistic switch that is 1 ``above`` or ``below`` the threshold ``size``."""

    place: int
    shape: Literal["power", "log", "above", "below"] = "power"
    size: float = 1.0
    width: float = 0.0

    @property
    def slope(self) -> int:
        return -1 if self.shape == "below" or (self.shape == "power" and self.size < 0) else 1

    @property
    def n_constants(self) -> int:
        return 2 if self.width else int(self.shape == "log" or self.size not in (1, -1, 0.5, -0.5))

    @property
    def n_operations(self) -> int:
        """With the one that joins it to the rest of its term."""
        return 5 if self.width else 3 if self.shape == "log" else 1 + (abs(self.size) != 1)

    @property
    def price(self) -> float:
        if self.width:
            return _SWITCH_PRICE
        return 0.0 if self.shape == "log" or self.size == 1 else _POWER_PRICE if self.n_constants else _ROOT_PRICE

    def tree(self, name: str) -> Node:
        x = variable(name)
        if self.shape == "power":
            return x if self.size == 1 else apply(POWER, x, number(self.size))
        if self.shape == "log":
            return apply("log", x if self.size == 1 else _over(x, number(self.size)))
        if self.shape == "above":
            gap = apply(SUM, number(self.size), apply(PRODUCT, MINUS_ONE, x))
        else:
            gap = apply(SUM, x, number(-self.size))
        return apply(POWER, apply(SUM, ONE, apply("exp", _over(gap, number(self.width)))), MINUS_ONE)


UNITY = Factor(0, size=0.0)
"""Is 1 everywhere."""

Term: TypeAlias = tuple[Factor, ...]
"""A product, in sorted order. The empty one is the intercept."""


def columns_of(factors: Sequence[Factor], values: Floats) -> Floats:
    """The factors' values, shape (factors, points), from those of the quantities."""
    alike: dict[tuple[str, float], list[int]] = {}
    for i, factor in enumerate(factors):
        if factor != UNITY:
            alike.setdefault(("switch", 0) if factor.width else factor[1:3], []).append(i)
    columns = np.ones((len(factors), values.shape[1]))
    for (shape, size), own in alike.items():
        x = values[[factors[i].place for i in own]]
        if shape == "switch":
            x -= [[factors[i].size] for i in own]
            x /= [[2 * factors[i].width * factors[i].slope] for i in own]
            columns[own] = 0.5 + 0.5 * np.tanh(x, out=x)
        else:
            columns[own] = x**size if shape == "power" else np.log(x / size)
    return columns


def _over(above: Node, below: Node) -> Node:
    return apply(PRODUCT, above, apply(POWER, below, MINUS_ONE))


def switch(place: int, shape: Literal["above", "below"], threshold: float, width: float) -> Factor:
    """A switch with no more digits than matter: one or two for its width, and as many places for its threshold."""
    places = -math.floor(math.log10(width / 5))
    return Factor(place, shape, round(threshold, places) + 0.0, round(width, places))


def shapes_of(place: int, word: Word, values: Range) -> Iterator[Factor]:
    """The factors with which a search begins, for a quantity with these values on the rows."""
    yield Factor(place)
    if word.is_rigid or not values.has_three:
        return
    if not word.is_signed:
        yield Factor(place, size=0.5)
    if not word.is_signed and not word.variable.may_vanish and values.low > 0:
        yield from (Factor(place, size=power) for power in (-1.0, -0.5))
        if values.high > 50 * values.low:
            yield Factor(place, "log", 10.0 ** math.floor(math.log10(values.low)))
    if word.may_switch:
        for threshold in dict.fromkeys(values.quantiles):
            if values.low < threshold < values.high:
                yield switch(place, "above", threshold, _WIDTH * values.spread)
                yield switch(place, "below", threshold, _WIDTH * values.spread)


def neighbours(factor: Factor, word: Word, values: Range) -> list[Factor]:
    """The same shape with other constants. A switch stays within the data, and never becomes a jump."""
    if word.is_rigid or factor.shape == "log" or not values.has_three:
        return []
    if factor.shape == "power":
        return [factor._replace(size=math.copysign(power, factor.size)) for power in _POWERS if not word.is_signed]
    moves = [(factor.size + step * factor.width, factor.width) for step in (-1, -0.4, -0.12, 0.12, 0.4, 1)]
    moves += [(factor.size, factor.width * ratio) for ratio in (0.65, 0.88, 1.14, 1.5)]
    return [
        switch(factor.place, factor.shape, threshold, width)
        for threshold, width in moves
        if values.low < threshold < values.high and _SHARPEST * values.spread <= width <= _BROADEST * values.spread
    ]


def price_of(term: Term, words: Sequence[Word]) -> float:
    prices = (own.price + words[own.place].price + words[own.place].switch_price * bool(own.width) for own in term)
    return TERM_PRICE + sum(JOIN_PRICES[: len(term)]) + sum(prices)


def sign_for(term: Term, words: Sequence[Word]) -> int | None:
    """The sign that its coefficient needs to keep the trends: 0 if either will do, and None if neither."""
    signs = {words[factor.place].trend * factor.slope for factor in term} - {0}
    if len(signs) > 1:
        return None
    for factor in term if signs else ():
        is_signed = factor.shape == "log" or (words[factor.place].is_signed and not factor.width)
        if is_signed and any(words[other.place].trend for other in term if other is not factor):
            return None
    return signs.pop() if signs else 0
