"""Stands in for a program that needs a cluster, a GPU, a download or hours, and checks its arguments."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def parse(command, name: str, arguments: list[str]) -> None:
    """Go down to the subcommand, and let its own parser read the rest."""
    while hasattr(command, "commands"):
        name, *arguments = arguments
        command = command.commands[name]
    command.make_context(name, arguments)


def matlens(arguments: list[str]) -> None:

    from matlens.cli import program

    parse(program(arguments[:1]), "matlens", arguments)


def dask(arguments: list[str]) -> None:
    from distributed.cli import dask_scheduler, dask_worker

    parse({"scheduler": dask_scheduler, "worker": dask_worker}[arguments[0]].main, arguments[0], arguments[1:])


def pip(arguments: list[str]) -> None:
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    for extra in re.findall(r"[\w-]+", "".join(re.findall(r"\[.*?\]", " ".join(arguments)))):
        if extra not in extras:
            sys.exit(f"pyproject.toml has no extra {extra}.")


def ssh(arguments: list[str]) -> None:
    """Nothing is connected. The manual has only tunnels from a local port to the far machine's loopback address."""
    if not re.fullmatch(r"-N -L \d+:127\.0\.0\.1:\d+ \S+@\S+", " ".join(arguments)):
        sys.exit(f"This is no such tunnel: {arguments}")


def python(arguments: list[str]) -> None:
    """A script of the repository must know each of the options."""
    script, *rest = arguments
    usage = subprocess.check_output([sys.executable, ROOT / script, "--help"], text=True).split()
    for option in rest:
        if option.startswith("--") and option not in usage:
            sys.exit(f"{script} has no option {option}.")


if __name__ == "__main__":
    {"matlens": matlens, "dask": dask, "pip": pip, "ssh": ssh, "python": python}[sys.argv[1]](sys.argv[2:])
