"""A command's options and arguments, from the annotations of its function."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import click

Declaration = Callable[..., click.Parameter]


class _Option(click.Option):
    def __init__(self, flag: str, name: str, heading: str | None = None, **settings: Any) -> None:
        super().__init__([flag, name], **settings)
        self.heading = heading


class _Argument(click.Argument):
    def __init__(self, name: str, text: str, hidden: bool, multiple: bool, **settings: Any) -> None:
        super().__init__([name], nargs=-1 if multiple else 1, **settings)
        self.help, self.hidden = text, hidden


class _Range(click.IntRange):
    name = "integer"


def option(name: str, metavar: str | None, text: str, **more: Any) -> Declaration:
    """An option whose help is whole sentences, which say what it does and what happens without it.

    Args:
        more: Its ``heading`` in the help, and a number's ``min`` and ``max``.
    """
    return partial(_declared, partial(_Option, name), metavar=metavar, help=text, **more)


def argument(metavar: str, text: str, hidden: bool = False) -> Declaration:
    return partial(_declared, _Argument, metavar=metavar, text=text, hidden=hidden)


def parameter_for(declared: Parameter) -> click.Parameter:
    """Of a parameter that is annotated as ``Annotated[type, option(...)]``, or likewise with ``argument``."""
    kind, declaration = get_args(declared.annotation)
    made: click.Parameter = declaration(declared, get_args(kind)[0] if get_origin(kind) is UnionType else kind)
    return made


def _declared(make: Declaration, declared: Parameter, kind: Any, **settings: Any) -> click.Parameter:
    if multiple := get_origin(kind) is list:
        (kind,), settings["callback"] = get_args(kind), lambda _context, _own, values: list(values) or None
    if declared.default is Parameter.empty:
        settings["required"] = True
    elif not multiple:
        settings["default"] = declared.default
    if kind is bool:
        settings["is_flag"] = True
    elif kind is Path:
        kind = click.Path(path_type=Path)
    elif "min" in settings:
        kind = (_Range if kind is int else click.FloatRange)(settings.pop("min"), settings.pop("max", None))
    return make(declared.name, type=kind, multiple=multiple, **settings)
