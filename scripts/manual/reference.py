"""The two pages that are generated from the code: the commands from their parsers, and Python from its docstrings."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from itertools import chain, groupby
from pkgutil import resolve_name

import griffe
from pages import ROOT

import matlens
from matlens.cli import program
from matlens.cli.command import Command
from matlens.cli.help import option_row

COMMANDS = """# Commands

This page is generated from the program, so it says what `matlens COMMAND --help` says. [What the commands
write](outputs.md) describes their files and their exit status. The lines of each example work one after
another in an empty folder.
"""

PYTHON = """# Python API

This page is generated from the docstrings, so it says what `help(matlens.fit)` and the like say. [Working in
Python](../how-to/python.md) shows the calls in use.
"""

# What the public functions take as further keywords, and what they give back.
SETTINGS = {
    "explain": "matlens.jobs.explain.plan:ExplainSettings",
    "anneal": "matlens.jobs.lattice.anneal.plan:AnnealSettings",
    "ground_states": "matlens.jobs.lattice.ground_states.plan:GroundStateSettings",
    "screen": "matlens.jobs.screen.plan:ScreenSettings",
    "suggest": "matlens.jobs.suggest.settings:SuggestSettings",
}
RETURNED = (
    "matlens.readers.dataset:Dataset",
    "matlens.jobs.check:Check",
    "matlens.expressions.formula:Formula",
    "matlens.expressions.law:Law",
    "matlens.jobs.screen.findings:Screening",
    "matlens.jobs.suggest.findings:Suggestion",
    "matlens.jobs.suggest.backtest:Backtest",
    "matlens.jobs.compare.run:CompareResult",
)
# These members serve other parts of matlens.
INTERNAL = re.compile(
    r"_.*|set_.*|check|estimate|fill|take|to_state|tree|judges|latex_parts|schema|features|intervals|neighbourhoods"
    r"|domains|begin|track|should_stop|on_gpu|\w+_memory|trials|plan|asking|results|coded_inputs"
)


def table(headers: tuple[str, ...], rows) -> str:
    lines = [headers, ("---",) * len(headers), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |" for row in lines
    )


def _plain(text: str) -> str:
    """Help text as Markdown, with the names of options as code."""
    text = re.sub(r"([*<\[])", r"\\\1", text.replace(r"\[", "[")).replace(r"\<", "&lt;")
    return re.sub(r"(?<![\w-])--[a-z][\w-]*", r"`\g<0>`", text)


def _anchor(title: str) -> str:
    return re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))


def _commands(command, name: str) -> Iterator[tuple[str, Command]]:
    if isinstance(command, Command):
        yield name, command
    else:
        for word in chain(*command.headings.values()):
            yield from _commands(command.commands[word], f"{name} {word}")


def _panels(command: Command) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """The arguments with the main options, and then the other groups."""
    rows = [(own.metavar, own.help) for own in command.arguments if not own.hidden]
    for title, options in groupby(command.options, key=lambda own: own.heading):
        yield title, [(f"`{name}`", _plain(text)) for name, text in [*rows, *map(option_row, options)]]
        rows = []


def commands_page() -> str:
    commands = dict(_commands(program(), "matlens"))
    summaries = [(f"[`{name}`](#{_anchor(name)})", _plain(own.help.split("\n\n")[0])) for name, own in commands.items()]
    parts, seen = [COMMANDS.strip(), table(("Command", "What it does"), summaries)], {}
    for name, command in commands.items():
        usage = " ".join([name, *command.collect_usage_pieces(None)])
        parts += [f"## {name}", f"`{usage}`", _plain(inspect.cleandoc(command.help))]
        parts += ["\n".join(["<!-- parse-only -->", "```sh", *command.layout.example, "```"])]
        for title, rows in _panels(command):
            first = seen.setdefault(tuple(rows), name)
            if first != name and len(rows) > 2:
                parts.append(f"**{title}:** the same options as for [`{first}`](#{_anchor(first)}).")
            else:
                parts.append(table((title, "Meaning"), rows))
    return "\n\n".join(parts) + "\n"


def _prose(text: str) -> str:
    text = re.sub(r":\w+:`~(?:[\w]+\.)*(\w+)`", r"`\1`", text)
    return re.sub(r":\w+:`", "`", text).replace("``", "`")


def _sections(thing) -> list:
    """The docstring's parts, without the examples that run as doctests."""
    text = inspect.cleandoc(thing.__doc__ or "").split(">>> ")[0]
    return griffe.Docstring(text).parse("google", warnings=False)


def _entries(thing) -> list[tuple[str, str]]:
    listed = [part.value for part in _sections(thing) if part.kind.value in ("parameters", "attributes")]
    return [(entry.name, _prose(entry.description)) for entries in listed for entry in entries]


def _lineage(kind: type) -> list[type]:
    return [own for own in reversed(kind.__mro__) if own.__module__.startswith("matlens")]


def _is_result(thing) -> bool:
    return is_dataclass(thing) and thing not in (matlens.SearchSettings, matlens.Untrusted)


def _default(parameter: inspect.Parameter) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return ""
    return "required" if parameter.default is parameter.empty else f"`{parameter.default!r}`"


def _call(name: str, thing) -> str:
    """The call with its positional parameters, and dots for the keywords."""
    parameters = [own for own in inspect.signature(thing).parameters.values() if own.name != "self"]
    words = [own.name for own in parameters if own.kind is own.POSITIONAL_OR_KEYWORD][:4]
    return f"`{name}({', '.join(words + ['...'] * (len(words) < len(parameters)))})`"


def _keywords(name: str, thing) -> list[tuple[str, str, str]]:
    parameters, meanings = dict(inspect.signature(thing).parameters), dict(_entries(thing))
    if name in SETTINGS:
        settings = resolve_name(SETTINGS[name])
        parameters = parameters | dict(inspect.signature(settings).parameters) | parameters
        meanings = {key: text for own in _lineage(settings) for key, text in _entries(own)} | meanings
    elif name.startswith("Formula"):
        meanings = dict(_entries(matlens.SearchSettings)) | meanings
    rows = [
        (f"`{key}`", _default(own), meanings.get(key, "The seed." * (key == "random_state")))
        for key, own in parameters.items()
        if own.kind is not own.VAR_KEYWORD or (key in meanings and name not in SETTINGS)
    ]
    return rows if meanings else []


def _members(kind: type) -> list[tuple[str, str]]:
    rows = []
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        owner = next(own for own in kind.__mro__ if name in vars(own))
        if INTERNAL.fullmatch(name) or not owner.__module__.startswith("matlens") or not member.__doc__:
            continue
        meaning = " ".join(_prose(part.value) for part in _sections(member) if part.kind.value == "text")
        if isinstance(member, property | cached_property):
            rows.append((f"`{name}`", meaning))
        elif inspect.isfunction(member):
            keywords = " ".join(f"`{key}`: {text}" for key, text in _entries(member))
            rows.append((_call(name, member), f"{meaning} {keywords}"))
    return rows


def _described(name: str, thing) -> list[str]:
    parts = [f"### {name}", *(_prose(part.value) for part in _sections(thing) if part.kind.value == "text")]
    if inspect.ismodule(thing):
        functions = [(key, own) for key in thing.__all__ if callable(own := getattr(thing, key))]
        return [
            *parts,
            table(("Function", "Gives"), [(_call(*own), _prose(_sections(own[1])[0].value)) for own in functions]),
        ]
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return parts
    is_result = _is_result(thing)
    keywords = [] if is_result else _keywords(name, thing)
    if not is_result:
        parts.insert(1, _call(f"matlens.{name}", thing))
    if keywords:
        parts.append(table(("Argument", "Default", "Meaning"), keywords))
    if inspect.isclass(thing) and not name.endswith("Settings"):
        given = {row[0] for row in keywords}
        fields = {key: text for own in _lineage(thing) for key, text in _entries(own) if not INTERNAL.fullmatch(key)}
        members = [row for key, text in fields.items() if (row := (f"`{key}`", text))[0] not in given] + _members(thing)
        parts += [table(("Member", "Meaning"), members)] * bool(members)
    return parts


def _chapter(thing) -> str:
    if not inspect.isclass(thing):
        return "Functions"
    if hasattr(thing, "get_params"):
        return "Estimators for scikit-learn"
    return "Results" if _is_result(thing) else "Settings and other classes"


def python_page() -> str:
    things = {name: inspect.unwrap(getattr(matlens, name)) for name in sorted(matlens.__all__)}
    things |= {path.split(":")[1]: resolve_name(path) for path in RETURNED}
    parts = [PYTHON.strip()]
    for chapter in ("Functions", "Results", "Settings and other classes", "Estimators for scikit-learn"):
        parts.append(f"## {chapter}")
        for name, thing in things.items():
            parts += _described(name, thing) if _chapter(thing) == chapter else []
    return "\n\n".join(parts) + "\n"


GENERATED = {ROOT / "docs/reference/commands.md": commands_page, ROOT / "docs/reference/python.md": python_page}
