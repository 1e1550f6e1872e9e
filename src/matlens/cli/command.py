"""What holds for every command, and for every list of commands."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, getdoc, signature
from pathlib import Path
from typing import Any, ClassVar

import click

from matlens.cli.help import MAIN, Layout, Row, option_row, screen
from matlens.cli.onward import Next, Typed, current
from matlens.cli.parameters import parameter_for
from matlens.errors import InputError

_REPEATS = " Repeat it for more."
_CHOOSING = ("--target", "--goal")


class Command(click.Command):
    """A command with plain help. It refuses two values for an option that takes one, where Click keeps the last."""

    def __init__(self, function: Callable[..., Next | None]) -> None:
        declared, callback = _with_option_groups(function)
        name, params = function.__name__.replace("_", "-"), list(map(parameter_for, declared))
        super().__init__(name, callback=callback, params=params, help=getdoc(function))
        self.layout: Layout = getattr(function, "layout", Layout())
        self.arguments: list[Any] = [own for own in self.params if own.param_type_name == "argument"]
        self.options = self.layout.arranged(own for own in self.params if own.param_type_name == "option")
        self.params, self.epilog = [*self.arguments, *self.options], "\n".join(self.layout.example)
        for own in self.options:
            own.help += _REPEATS * (own.multiple and "Repeat it" not in own.help)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        named = [own.metavar if own.required else f"[{own.metavar}]" for own in self.arguments if not own.hidden]
        return [*named, *(option_row(own)[0] for own in self.options if own.required), "[OPTIONS]"]

    def get_help(self, ctx: Any, brief: bool = False) -> str:
        sections: dict[str, list[Row]] = defaultdict(list)
        for own in self.arguments:
            if not own.hidden:
                sections["Input"].append((own.metavar, own.help))
        for own in self.options:
            if own.heading == MAIN or not (brief or own.hidden):
                sections[own.heading].append(option_row(own))
        usage = " ".join([ctx.command_path, *self.collect_usage_pieces(ctx)])
        note = f'To see all the options, type "{ctx.command_path} --help".' * brief
        return screen(usage, self.help or "", sections, self.layout.example, note)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and any(own.required for own in self.params):
            click.echo(self.get_help(ctx, brief=True), err=True)
            raise click.exceptions.Exit(2)
        collecting = copy(self)
        collecting.params = [copy(own) for own in self.options]
        for option in collecting.params:
            option.multiple = True
        given, arguments, _ = collecting.make_parser(ctx).parse_args(list(args))
        for option in self.options:
            values = [] if option.multiple else list(dict.fromkeys(given.get(option.name, ())))
            if len(values) > 1 and option.secondary_opts:
                raise InputError(f"{option.opts[0]} and {option.secondary_opts[0]} are both given. Keep one.")
            if len(values) > 1:
                raise InputError(f"{option.opts[0]} is given twice, as {values[0]!r} and {values[1]!r}. Give it once.")
        ctx.meta["given"] = given
        current.set(self._typed(ctx, arguments, given))
        for own in self.options:
            if own.opts[0] in _CHOOSING and own.required and arguments and not given.keys() & {own.name, "help"}:
                from matlens.cli.choosing import no_target

                raise no_target(Path(arguments[0]), given, own.opts[0])
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.exceptions.Exit(130) from None
        except InputError as error:
            from matlens.cli.choosing import wrong_target

            if not ("target" in ctx.meta["given"] and "data" in ctx.params):
                raise
            raise wrong_target(error, Path(ctx.params["data"]), ctx.meta["given"]) from None

    def _typed(self, ctx: Any, arguments: Sequence[str], given: Mapping[str, Any]) -> Typed:
        options: dict[str, list[str]] = defaultdict(list)
        for own in self.options:
            for value in given.get(own.name, ()):
                options[own.name] += (
                    [(own.opts if value else own.secondary_opts)[0]] if own.is_flag else [own.opts[0], value]
                )
        head = [*ctx.command_path.split()[1:], *(Path(word) if word.startswith("-") else word for word in arguments)]
        return Typed(head, {name: options[name] for name in given if name in options})


class Menu(click.Group):
    """Commands under headings. A subclass gives the ``headings`` and the ``example``."""

    headings: ClassVar[Mapping[str, Sequence[str]]]
    example: ClassVar[Sequence[str]]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["COMMAND", "..."]

    def get_help(self, ctx: Any) -> str:
        sections = {
            title: [(name, (self.commands[name].help or "").partition("\n\n")[0]) for name in names]
            for title, names in self.headings.items()
        }
        note = f'To learn about a command, type "{ctx.command_path} COMMAND --help".'
        note += ' To see the version, type "matlens --version".' * (ctx.parent is None)
        return screen(f"{ctx.command_path} COMMAND ...", self.help or "", sections, self.example, note)


def _with_option_groups(command: Callable[..., Next | None]) -> tuple[list[Parameter], Callable[..., None]]:
    """The parameters, with each dataclass spread into its fields; and a call with those, which shows the next step."""
    declared = signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)}
    spread = [
        parameter
        for name, own in declared.items()
        for parameter in (signature(groups[name]).parameters.values() if name in groups else [own])
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        from matlens.jobs.output import sparing

        inputs = list(_files_named(values))
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        with sparing(inputs):
            following = command(**values)
        if following:
            following.show()

    return spread, run


def _files_named(values: dict[str, Any]) -> Iterator[Path]:
    """The files that a command is told to read. A model may be named by its folder."""
    for name, value in values.items():
        for path in value if isinstance(value, list) else [value]:
            if name not in ("out", "page") and isinstance(path, Path | str) and os.path.isfile(path):  # noqa: PTH113
                yield Path(path)
            elif name in ("model_file", "second") and path:
                yield Path(path, "model.matlens")
