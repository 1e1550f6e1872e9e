"""The error for a user's mistake, and help with misspelt names."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings. The message names the place and the remedy; the command line exits with 2."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among the choices.

    >>> print(unknown("method", "siso", ["deep", "sisso"]))
    Unknown method 'siso'. Did you mean 'sisso'? The choices are: deep, sisso.
    """
    choices = list(choices)
    nearest = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} The choices are: {', '.join(choices)}.")
