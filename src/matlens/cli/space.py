"""The options that lay out a design space, for ``screen`` and ``suggest``."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from matlens.cli.parameters import option
from matlens.errors import InputError

_from = partial(option, heading="Which alloys to consider")


@dataclass(frozen=True)
class Source:
    """Where the candidates come from."""

    elements: Annotated[
        str | None, _from("--elements", "LIST", "Make the candidates from these elements, such as Mo,Nb,Ta,Ti.")
    ] = None
    components: Annotated[
        str | None,
        _from(
            "--components",
            "N|MIN-MAX",
            "Put this many elements in each alloy. The default is 3-5, or any number with --balance.",
        ),
    ] = None
    step: Annotated[
        float | None,
        _from(
            "--step",
            "PERCENT",
            "Vary the amounts in steps of this size. The default is 5, or with --balance about a tenth of each range.",
        ),
    ] = None
    equiatomic: Annotated[bool, _from("--equiatomic", None, "Try only the alloys of equal parts.")] = False
    limits: Annotated[
        list[str] | None,
        _from(
            "--limit",
            "ELEMENT=RANGE",
            "Keep an element within a range in percent (Al=0-15), give it a step too (C=0.1-0.4:0.05), or fix it "
            "(Mn=1.2).",
        ),
    ] = None
    balance: Annotated[
        str | None,
        _from("--balance", "ELEMENT", "Let this element make up the rest of each alloy, as Fe does in a steel."),
    ] = None
    amounts: Annotated[
        str | None,
        _from(
            "--amounts", "at|wt", "Take the percentages in steps, limits and filters as atomic (at) or by weight (wt)."
        ),
    ] = None
    candidates: Annotated[
        Path | None, _from("--candidates", "FILE", "Take the candidates from this file, in place of --elements.")
    ] = None
    basis: Annotated[
        str | None,
        _from("--basis", "at|wt", "Read the file's amounts as atomic (at) or by weight (wt), where it does not say."),
    ] = None
    sheet: Annotated[str | None, _from("--sheet", "NAME", "Read this sheet of an Excel file.")] = None
    conditions: Annotated[
        list[str] | None,
        _from(
            "--condition",
            "COLUMN=VALUE",
            "Set a condition (temperature=1000), or have it chosen from a range (temperature=600-800:50) or a "
            'list ("state=cast|aged").',
        ),
    ] = None
    where: Annotated[
        list[str] | None,
        _from("--where", "TEST", 'Keep only the candidates that pass a test, such as "density<8" or "Mo+W<=40".'),
    ] = None

    def settings(self, needs_values: bool = True) -> dict[str, Any]:
        from matlens.design.goals import assignments

        components = None if self.components is None else _range(self.components, "--components 3-5", whole=True)
        return vars(self) | {
            "components": components,
            "limits": limits_of(self.limits),
            "conditions": assignments(self.conditions, "--condition temperature=1000", needs_values),
        }


def limits_of(texts: list[str] | None) -> dict[str, tuple[Any, ...]] | None:
    """Each element's range, from the values of ``--limit``."""
    from matlens.design.goals import assignments

    limits = assignments(texts, "--limit Al=0-15")
    return {symbol: _range(text, "--limit Al=0-15") for symbol, text in limits.items()} or None


def _range(text: str, example: str, whole: bool = False) -> tuple[Any, ...]:
    """One number, or two with a dash or colon between; and unless they are whole, perhaps a step after a colon."""
    number = r"(\d{1,3})" if whole else r"(\d+(?:\.\d+)?|\.\d+)"
    step = "" if whole else rf"(?:\s*:\s*{number})?"
    if not (match := re.fullmatch(rf"{number}(?:\s*(?:[-–:]|\.\.)\s*{number}{step})?", text.strip())):
        raise InputError(f"Cannot read the range {text!r}. Write it like {example}.")
    return tuple(map(int if whole else float, [match[1], match[2] or match[1], *filter(None, match.groups()[2:])]))
