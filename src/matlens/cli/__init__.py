"""The command line: a thin layer over the Python API, with a file per command."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from threading import Event
from types import MappingProxyType

import click

from matlens import __version__
from matlens.cli.command import Command, Menu
from matlens.errors import InputError


class _Commands(Menu):
    """In the order in which a newcomer needs them. Each is the function of its name in the module of its name."""

    headings = MappingProxyType(
        {
            "Get started": ("app", "dataset", "check"),
            "Find a formula, and use it": ("fit", "explain", "predict"),
            "Choose the next alloys to make": ("suggest", "screen"),
            "Use a model of structures": ("ground-states", "anneal"),
            "Go further": ("compare", "features", "sisso", "pretrain", "study"),
        }
    )
    example = ("matlens dataset alloys", "matlens fit alloys.csv --target hardness")


_COMMANDS = tuple(name for names in _Commands.headings.values() for name in names)


_PURPOSE = """Turn a table of alloys, or a set of crystal structures, into a formula that you can read, an honest figure
for its error, and the next alloys to make."""


def program(names: Sequence[str] = _COMMANDS) -> Menu:
    """The command line, with these of its commands."""
    made = _Commands("matlens", help=_PURPOSE, context_settings={"help_option_names": ["--help", "-h"]})
    for name in names:
        module = name.replace("-", "_")
        command = getattr(import_module(f"matlens.cli.{module}"), module)
        made.add_command(command if isinstance(command, Menu) else Command(command))
    return click.version_option(__version__, message="matlens %(version)s")(made)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 0 on success, and with 2 and no traceback for a user's mistake."""
    # Collecting after every 700 new objects, and once more at exit, is a fifth of a short command's time.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    if "numpy" not in sys.modules:  # the runtime's workers are the only parallelism, and idle BLAS threads spin
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # formulas and CSV output hold Å, ° and ±, whatever the locale
    asked = [word for word in (sys.argv[1:] if arguments is None else arguments)[:1] if word in _COMMANDS]
    try:
        program(asked or _COMMANDS)(arguments, prog_name="matlens")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def script() -> None:
    """The ``matlens`` program, which has its process to itself."""
    atexit.register(_leave, succeeded := Event())  # first, so that it runs after all that the command registers
    try:
        main()
    except SystemExit as end:
        if not end.code:
            succeeded.set()
        raise


def _leave(succeeded: Event) -> None:
    """Taking the modules apart, object by object, would be a twentieth of a short command's time."""
    if succeeded.is_set():
        logging.shutdown()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(0)
