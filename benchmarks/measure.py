"""What the benchmarks share: the cost of a whole process, and Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# What the installed program calls, in this checkout or in an earlier one.
MATLENS = [sys.executable, "-c", "from matlens import cli; getattr(cli, 'script', cli.main)()"]


class Usage(NamedTuple):
    """Seconds on the clock and on the cores, peak resident bytes, the output, and the wait for a first formula."""

    wall: float
    cpu: float
    peak: int
    output: str
    first_formula: float | None = None


def run(command: Sequence[object], **options: Any) -> Usage:
    """Run a command to its end, start-up included. A failure ends the benchmark."""
    started, lines, first = time.perf_counter(), [], None
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    with subprocess.Popen(list(map(str, command)), **pipes, **options) as process:
        for line in process.stdout:
            lines.append(line)
            if first is None and line.startswith("Formulas, not yet"):
                first = time.perf_counter() - started
        _, status, used = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    output = "".join(lines)
    if process.returncode:
        sys.exit(f"{command} failed:\n{output[-3000:]}")
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024, output, first)


def show(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
