"""Help screens: the main options first, the rest under headings, and an example last.

They are plain text, which needs no Rich and reads the same in a terminal, a pipe and the manual.
"""

import shutil
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import click

MAIN, RESOURCES, OTHER = "Main options", "Time and computing power", "Other options"

_WIDEST, _NAMES_WIDTH = 100, 22
_Function = TypeVar("_Function", bound=Callable[..., Any])
Row = tuple[str, str]


@dataclass(frozen=True)
class Layout:
    """How a command's help is laid out. Options are named in one text, with spaces between them.

    Attributes:
        main: The few options that most people need.
        example: Commands that work one after another in an empty folder.
        groups: Options by heading. One that is named nowhere goes under the heading that it was defined with.
        refused: Options that come with a shared group, and that this command only refuses. They are not shown.
    """

    main: str = ""
    example: Sequence[str] = ()
    groups: Mapping[str, str] = field(default_factory=dict)
    refused: str = ""

    def arranged(self, options: Iterable[Any]) -> list[Any]:
        """The options in the order of the help, each with its heading."""
        left = {own.opts[0]: own for own in options}
        named = [(title, flag) for title, flags in {MAIN: self.main, **self.groups}.items() for flag in flags.split()]
        for title, flag in named:
            left[flag].heading = title
        ordered = [*(left.pop(flag) for _, flag in named), *left.values()]
        for own in ordered:
            own.heading = own.heading or OTHER
        titles = [own.heading for own in ordered]
        titles = [*(title for title in titles if title not in (RESOURCES, OTHER)), RESOURCES, OTHER]
        for flag in self.refused.split():
            left[flag].hidden = True
        return sorted(ordered, key=lambda own: titles.index(own.heading))


def shown(
    main: str, example: Sequence[str], groups: Mapping[str, str] | None = None, refused: str = ""
) -> Callable[[_Function], _Function]:
    """Give a command its :class:`Layout`."""

    def with_layout(command: _Function) -> _Function:
        vars(command)["layout"] = Layout(main, example, groups or {}, refused)
        return command

    return with_layout


def option_row(option: Any) -> Row:
    """An option as it is typed, and its help."""
    return ", ".join([*option.opts, *option.secondary_opts]) + f" {option.metavar}" * (not option.is_flag), option.help


def screen(usage: str, text: str, sections: Mapping[str, Sequence[Row]], example: Sequence[str], note: str = "") -> str:
    """A whole screen, as wide as the terminal."""
    width = max(min(shutil.get_terminal_size().columns, _WIDEST), 50) - 1
    parts = [f"{_bold('Usage:')} {usage}", *("\n".join(_wrapped(part, width)) for part in text.split("\n\n"))]
    longest = max(len(name) for rows in sections.values() for name, _ in rows)
    for title, rows in sections.items():
        parts.append("\n".join([_bold(f"{title}:"), *_table(rows, min(longest, _NAMES_WIDTH), width)]))
    parts.append("\n".join(_wrapped(note, width)))
    if example:
        title = "Example (skip the lines that you have run before):" if len(example) > 1 else "Example:"
        parts.append("\n".join([_bold(title), *(f"  {line}" for line in example)]))
    return "\n\n".join(filter(None, parts))


def _table(rows: Iterable[Row], names_width: int, width: int) -> Iterator[str]:
    for name, text in rows:
        lines = _wrapped(text, width - names_width - 4)
        lines = [""] * (len(name) > names_width) + lines
        for place, line in enumerate(lines):
            yield f"  {'' if place else name:{names_width}}  {line}".rstrip()


def _wrapped(text: str, width: int) -> list[str]:
    """What stands in double quotes is to be copied, so it stays on one line."""
    pieces = " ".join(text.split()).split('"')
    pieces[1::2] = [piece.replace(" ", "\0") for piece in pieces[1::2]]
    lines = textwrap.wrap('"'.join(pieces), width, break_on_hyphens=False, break_long_words=False)
    return [line.replace("\0", " ") for line in lines]


def _bold(text: str) -> str:
    return click.style(text, bold=True)
