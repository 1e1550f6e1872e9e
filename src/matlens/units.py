"""Units: read from column headers with pint, then carried through formulas as plain exponents."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from matlens.arrays import State

_HEADER = re.compile(r"(.*\S)\s*(?:\[([^\[\]]+)\]|\(((?:[^()]|\([^()]*\))+)\))\s*", re.DOTALL)
_UNIT_TEXT = re.compile(r"(?:[^\W\d]|[°%]|1/)(?:[^\W\d]|[°%*/() ]|\^-?\d(?:\.\d+)?(?![\d^]))*")
# Without brackets, only a temperature's scale and a few unmistakable units are read, as in ``T_C`` or ``YS, MPa``.
_TEMPERATURE = re.compile(r"(?i:temp)|(?<![A-Za-z])T(?![A-Za-z])")
_SUFFIX = re.compile(
    r"(.*?\S)(?:_| ?[,/] ?| in | )(°[CF]|K|(?<!T_)[CF]|(?<=temp_)[ck]|(?<=ture_)[ck]|deg_?C|(?i:[MG]Pa|celsius|kelvin))"
)
# In round brackets these are labels, as in IP(A), r(s), x(Mg) or lattice (a), though pint knows units so named.
_LABEL = re.compile(r"(?!K$|Pa$|Hz$|Oe$|Ry$|Wb$|Hv$)(?:[A-Za-z]|[A-Z][a-z]|GW)")
_LETTER_UNITS = set("msghVNJWT")  # but after a space these are units, as in time (s)
_SPELLINGS = [
    (r"\\(?:mathrm|text|rm)\b|[${}]", ""),
    (r"^in (?=[°K]|[CF]$|(?i:deg|kelvin|celsius)|[MG]Pa)", ""),
    (r"\^?\\circ\s*|[º˚]|(?i:\bdeg(?:rees?)?[._]? ?(?=[CFK]\b|kelvin|fahrenheit))", "°"),
    (r"(?i)° ?(?:k|kelvins?)\b", "K"),
    (r"(?i)° ?([cf])(?:ahrenheit)?\b", lambda m: "°" + m[1].upper()),
    (r"^[o°] ?C$|^℃$|(?i:^(?:deg(?:rees?)?\.? ?|°)?(?:cel[sc]ius|centigrade)$|^degrees? C$)", "°C"),
    (r"(?i)^kelvins?$", "K"),
    (r"\\mu\s*", "µ"),
    (r"\\AA\b|\bAng\b|\bAngstrom\b", "Å"),
    (r"\\%", "%"),
    (r"[·⋅]|\\cdot", "*"),
    (r"\*\*", "^"),
    (r"[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda m: "^" + m[0].translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))),
    (r"(?<=[^\W\d])(-?[1-4])\b", r"^\1"),
]
# pint would read these as henry-volt, yottasiemens and the like; in a materials table they are scales of their own.
_OWN_SCALES = re.compile(r"H[VBK]\S*|HR[A-C]|Hv|(?:at|wt|vol|mol|mass)\.? ?%|w?ppm|a\.?u\.?")
_TEST_LOAD = re.compile(r"(?<=^H[VK])[\d.^]+$")  # HV0.5 is on the scale HV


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
        """Read a unit. Text that pint does not know, such as ``HV``, becomes a unit of its own."""
        text = _plain(text)
        if text in ("", "1", "-", "dimensionless"):
            return cls()
        known = _known(text)
        if known is None:
            return cls.of({text: 1})
        registry = _registry()
        powers = registry.Quantity(1, known).unit_items()
        # pint's versions differ on whether micro is the Greek letter
        return cls.of({registry.get_symbol(name).replace("\u03bc", "µ"): power for name, power in powers})

    def __mul__(self, other: "Unit") -> "Unit":
        powers = dict(self.powers)
        for name, power in other.powers:
            powers[name] = powers.get(name, Fraction(0)) + power
        return Unit.of(powers)

    def __pow__(self, exponent: Fraction | int) -> "Unit":
        return Unit.of({name: power * exponent for name, power in self.powers})

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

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
        if _TEST_LOAD.sub("", str(self)) == _TEST_LOAD.sub("", str(other)):
            return 1.0, 0.0
        source, goal = _known(_plain(str(self))), _known(_plain(str(other)))
        if source is None or goal is None or source.dimensionality != goal.dimensionality:
            return None
        if source.dimensionless:
            return None  # percent, degrees and ppm are all "dimensionless", but not one quantity
        zero, one = (float(_registry().convert(value, source, goal)) for value in (0.0, 1.0))
        return float(f"{one - zero:.12g}"), float(f"{zero:.12g}")

    def to_state(self) -> State:
        return {name: [power.numerator, power.denominator] for name, power in self.powers}

    @classmethod
    def from_state(cls, state: State) -> "Unit":
        return cls.of({name: Fraction(*power) for name, power in state.items()})


def split_header(header: str) -> tuple[str, Unit]:
    """A column's name and unit. Square brackets always hold a unit, round ones only if it is a known one.

    >>> [str(part) for part in split_header("YS (MPa)")], str(split_header("radius (A site)")[1])
    (['YS', 'MPa'], '')
    """
    header = header.strip()
    if len(header) > 200:
        return header, Unit()
    if match := _HEADER.fullmatch(header):
        name, text, certain = match[1].strip(), _plain(match[2] or match[3]), bool(match[2])
    elif match := _SUFFIX.fullmatch(header):
        name, text = match[1], _plain(match[2].replace("_", ""))
        text = {"mpa": "MPa", "gpa": "GPa"}.get(text.lower(), text.upper())
        certain = text.endswith("Pa") or bool(_TEMPERATURE.search(name))
        if not certain:
            return header, Unit()
    else:
        return header, Unit()
    if text in ("C", "F") and _TEMPERATURE.search(name):
        text = "°" + text
    elif text == "k" and _TEMPERATURE.search(name):
        text = "K"
    if not certain and _LABEL.fullmatch(text) and not (text in _LETTER_UNITS and " (" in header):
        return header, Unit()
    if certain or _OWN_SCALES.fullmatch(text) or _known(text) is not None:
        return name, Unit.parse(text)
    return header, Unit()


def _plain(text: str) -> str:
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text.strip())  # type: ignore[call-overload]
    return text


def _power(name: str, power: Fraction) -> str:
    if power == 1:
        return name
    return f"{name}^{power}" if power.denominator == 1 else f"{name}^({power})"


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("atom = [atom]")
    return registry


@cache
def _known(text: str) -> Any:
    """The pint unit for a text, or None. Only names and small powers reach pint, which evaluates arithmetic."""
    if _OWN_SCALES.fullmatch(text) or not _UNIT_TEXT.fullmatch(text):
        return None
    registry = _registry()  # a broken pint must not pass for an unknown unit
    try:
        return registry.parse_units(text)
    except Exception:  # pint's parser raises errors of many unrelated types on text that is no unit
        return None
