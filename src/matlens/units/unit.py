"""A unit as powers of symbols, and the conversion between two."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from matlens.arrays import State
from matlens.units.spelling import plain, read_powers
from matlens.units.vocabulary import SHARES, ZEROS, measure_of


@dataclass(frozen=True)
class Unit:
    """A product of powers of named units. Two quantities may be added only if their units are equal.

    >>> str(Unit.parse("kJ/mol") / Unit.parse("Å") ** 2)
    'kJ/(mol·Å^2)'
    """

    powers: tuple[tuple[str, Fraction], ...] = ()

    @classmethod
    def of(cls, powers: dict[str, Any]) -> "Unit":
        exact = {name: Fraction(power).limit_denominator(10_000) for name, power in powers.items()}
        return cls(tuple(sorted((name, power) for name, power in exact.items() if power)))

    @classmethod
    def parse(cls, text: str) -> "Unit":
        """Read a text that is certainly a unit. A word that is not in the vocabulary is a unit of its own."""
        text = plain(text)
        if text.lower() in ("", "1", "-", "/", "dimensionless", "unitless", "none"):
            return cls()
        powers, unknown = read_powers(text) or ({}, [text])
        return cls.of({text: 1} if unknown and "/" not in text else powers or {text: 1})

    @property
    def unknown(self) -> list[str]:
        """The symbols that are not in the vocabulary. Each is a dimension of its own."""
        return [symbol for symbol, _ in self.powers if measure_of(symbol) is None]

    def __mul__(self, other: "Unit") -> "Unit":
        if not other.powers:
            return self
        powers = dict(self.powers)
        for name, power in other.powers:
            powers[name] = powers.get(name, Fraction(0)) + power
        return Unit.of(powers)

    def __pow__(self, exponent: Fraction | int) -> "Unit":
        return Unit.of({name: power * exponent for name, power in self.powers})

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1 if other.powers else self

    def __bool__(self) -> bool:
        return bool(self.powers)

    def __str__(self) -> str:
        above = [_power(name, power) for name, power in self.powers if power > 0]
        below = [_power(name, -power) for name, power in self.powers if power < 0]
        if not below:
            return "·".join(above)
        return ("·".join(above) or "1") + "/" + (below[0] if len(below) == 1 else f"({'·'.join(below)})")

    def conversion(self, other: "Unit") -> tuple[float, float] | None:
        """The factor and offset that turn a value in this unit into one in the other, or None if none do.

        >>> Unit.parse("°C").conversion(Unit.parse("K"))
        (1.0, 273.15)
        """
        if str(self) == str(other):
            return 1.0, 0.0
        (size, dimension), (goal_size, goal_dimension) = self._measure(), other._measure()
        if dimension != goal_dimension or not dimension:
            return None  # a percentage and a strain in µm/m both lack a dimension, but are not one quantity
        offset = ZEROS[str(self)] - ZEROS[str(other)] if {str(self), str(other)} <= ZEROS.keys() else 0.0
        return float(f"{size / goal_size:.12g}"), float(f"{offset / goal_size:.12g}")

    def as_share_of(self, other: "Unit") -> tuple[float, float] | None:
        """The like for a bare % or ppm in a column of shares such as wt%, where the column says of what."""
        if not {str(self), str(other)} <= SHARES or (self._measure()[1] and other._measure()[1]):
            return None
        return float(f"{self._measure()[0] / other._measure()[0]:.12g}"), 0.0

    def _measure(self) -> tuple[float, "Unit"]:
        """The size in base units, and their powers."""
        size, dimension = 1.0, Unit()
        for symbol, power in self.powers:
            own_size, own_dimension = measure_of(symbol) or (1.0, {f"unknown {symbol}": 1})
            size, dimension = size * own_size ** float(power), dimension * Unit.of(own_dimension) ** power
        return size, dimension

    def to_state(self) -> State:
        return {name: [power.numerator, power.denominator] for name, power in self.powers}

    @classmethod
    def from_state(cls, state: State) -> "Unit":
        return cls.of({name: Fraction(*power) for name, power in state.items()})


def _power(name: str, power: Fraction) -> str:
    if power == 1:
        return name
    return f"{name}^{power}" if power.denominator == 1 else f"{name}^({power})"
