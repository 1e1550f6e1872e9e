"""Which scale and range some measurements call for."""

import re
from math import inf

import numpy as np

from matlens.arrays import Floats
from matlens.errors import InputError, unknown
from matlens.expressions.variables import Variable
from matlens.features.rows import Rows
from matlens.models.preparation.smoother import Smoother
from matlens.patterns import regex
from matlens.targets.scale import Scale
from matlens.units import split_header

SCALES = ("auto", "plain", "log", "bounded", "unbounded")

# Errors are quoted in the user's unit, which the plain scale serves best. Another must raise the log likelihood of
# left-out rows by this much for each row: as much as making every error a fifth smaller would.
_CLEAR_GAIN = 0.22
# Values whose outer twentieths are less than this factor apart gain too little from a logarithm to try one.
_WIDE = 10
_MOST_ZEROS = 0.15
_MOST_ROWS = 1000

_WORDS = r"(?i)(?:^|[^a-z])(?:{})(?:$|[^a-z])"
_SIGNED = regex(
    _WORDS.format(
        r"log|log10|ln|lg|delta|change|difference|shift|offset|excess|bias|residual|deviation|seebeck|thermopower|"
        r"slope|misfit"
    )
    + "|Δ"
)
# Without a unit, these names may be of a signed quantity or of anything.
_UNCLEAR = regex(
    _WORDS.format(r"energy|enthalpy|potential|voltage|temperature|temp|d[efghs]|e?ads|e?seg")
    + r"|^(?:.|target|value|output|response|label)\d*$"
)
# These are zero at their references, and the next cell may lie below even if none so far does.
_RELATIVE_ENERGY = regex(r"(?i)(?=.*(?:mixing|formation))(?=.*(?:energy|enthalpy))|.*(?<![a-z])d?[eh]_?(?:mix|form)")
_SIGNED_UNIT = regex(r"°[CF]|m?eV.*|Ry|Ha(?:rtree)?|k?(?:J|cal)/mol|m?V")
_SHARE = regex(
    _WORDS.format(
        r"fraction|share|proportion|probability|porosity|efficiency|purity|conversion|selectivity|retention|recovery|"
        r"coverage|crystallinity|transmittance|reflectance|reflectivity|emissivity|relative density|"
        r"reduction (?:in|of) area"
    )
)


def choose_scale(rows: Rows, asked: str = "auto") -> Scale:
    """The scale for one task's rows, or that which was asked for: one of ``SCALES``, or a range such as "0:14"."""
    values, variable = rows.observed, rows.target.variables[str(rows.task_labels[0])]
    low, high = _range(values, variable)
    plain = Scale("plain", low, high, _power_of_ten(values))
    if asked == "unbounded" or (asked == "auto" and _RELATIVE_ENERGY.match(variable.name)):
        return Scale(unit=plain.unit)
    if asked != "auto":
        return plain if asked == "plain" else _as_asked(values, variable, asked, high)
    rivals = [_log(values, high)] if _spans_decades(values) else []
    if values.min() >= 0 and (top := high if high < inf else _whole(values, 0.9)) < inf:
        rivals.append(_bounded(values, 0, top))
    if not rivals or np.ptp(values) == 0:
        return plain
    order = np.argsort(values, kind="stable")
    sample = rows.take(order[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)])
    smoother = Smoother.of(sample)
    merits = [_merit(smoother, scale, sample.observed) for scale in (plain, *rivals)]
    # A logit is nearly a logarithm at its lower end, so it must earn its upper end too.
    best = int(np.argmax(np.array(merits) - _CLEAR_GAIN * np.arange(len(merits)) ** 0.5))
    return (plain, *rivals)[best]


def _merit(smoother: Smoother, scale: Scale, values: Floats) -> float:
    """The log likelihood of a left-out row, if errors on the scale follow Laplace's law."""
    numbers = scale.forward(values)
    miss = np.abs(numbers - smoother.left_out(numbers)).mean()
    return float(scale.log_slope(values).mean() - np.log(miss + 1e-9 * numbers.std()))


def _range(values: Floats, variable: Variable) -> tuple[float, float]:
    """Measurements that are never negative are of a quantity that cannot be, unless its kind can have either sign."""
    if values.min() < 0:
        return -inf, inf
    name = split_header(variable.description or variable.name)[0].replace("_", " ").strip()
    is_percent = "%" in str(variable.unit) or "%" in name
    if _SHARE.search(name) or (is_percent and str(variable.unit) not in ("", "%")):
        top = 100.0 if is_percent else inf if variable.unit else _whole(values, 0.02)
        return 0.0, top if values.max() <= top else inf
    unit = str(variable.unit)
    is_signed = _SIGNED.search(name) or (_SIGNED_UNIT.fullmatch(unit) if unit else _UNCLEAR.search(name))
    crowds_zero = np.sum(values == 0) > max(2, 0.02 * len(values))
    return 0.0 if crowds_zero or not is_signed or "gap" in name.lower() else -inf, inf


def _whole(values: Floats, least_share: float) -> float:
    """1 or 100, if the largest value is between that and the given share of it."""
    return next((whole for whole in (1.0, 100.0) if least_share * whole <= values.max() <= whole), inf)


def _spans_decades(values: Floats) -> bool:
    if values.min() < 0 or np.mean(values == 0) > _MOST_ZEROS:
        return False
    small, large = np.quantile(values[values > 0], [0.05, 0.95])
    return bool(large > _WIDE * small)


def _power_of_ten(values: Floats) -> float:
    """The unit in which the values' spread is some hundreds."""
    size = np.abs(values).max()
    return float(10 ** np.floor(np.log10(size * (values / size).std() or size) - 2 + 1e-9)) if size else 1.0


def _margin(gaps: Floats) -> float:
    """Nothing, unless some values lie on an end. They then count as half as far from it as the nearest others."""
    return float(np.quantile(gaps[gaps > 0], 0.02) / 2) if gaps.min() == 0 < gaps.max() else float(not gaps.any())


def _log(values: Floats, high: float) -> Scale:
    return Scale("log", 0, high, float(np.median(values[values > 0])), _margin(values))


def _bounded(values: Floats, low: float, high: float) -> Scale:
    return Scale("bounded", low, high, margin=_margin(np.minimum(values - low, high - values)))


def _as_asked(values: Floats, variable: Variable, asked: str, high: float) -> Scale:
    low = 0.0
    if ends := re.fullmatch(r"\s*([-+]?[\d.]+)\s*:\s*([-+]?[\d.]+)\s*", asked):
        low, high = (float(end) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", end) else np.nan for end in ends.groups())
    elif asked not in SCALES:
        raise unknown("scale", asked, [*SCALES, "LOW:HIGH"])
    elif asked == "bounded":
        high = 1.0 if values.max() <= 1 and high != 100 else 100.0
    if not low <= values.min() <= values.max() <= high or not low < values.max():
        needs = "values above zero" if asked == "log" else f"values from {low:g} to {high:g}"
        raise InputError(
            f"--scale {asked} needs {needs}, and {variable.description or variable.name} goes from {values.min():g} "
            f"to {values.max():g}. Give other ends as in --scale 0:14, or leave the option out."
        )
    return _log(values, high) if asked == "log" else _bounded(values, low, high)
