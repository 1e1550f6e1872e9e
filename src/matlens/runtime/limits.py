"""The cores and memory that this process may use, and sizes and durations as people write them."""

import math
import multiprocessing
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from matlens.errors import InputError

_PHYSICAL_SHARE = 0.75  # the rest of an unmanaged machine is left to other programs
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_SECONDS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}


def core_limit() -> int:
    """The cores that the system lets this process use: the lesser of its affinity and its cgroup quota.

    joblib's ``cpu_count`` reads only the root group's quota, and so misses one set by SLURM or systemd.
    """
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for folder in _cgroup_folders("cpu"):
        quota = _numbers(folder / "cpu.max") or _numbers(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us")
        if quota:
            limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


def default_cores() -> int:
    """The cores to use when the user gives no number: no more than SLURM or a parent process allots."""
    limits = [core_limit(), _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE")]
    if multiprocessing.parent_process():  # joblib tells each of its workers its share in this way
        limits.append(_variable("OMP_NUM_THREADS"))
    return min(filter(None, limits))


def memory_limit() -> int:
    """The bytes beyond which the process would be killed: the machine's, cgroup's or SLURM's limit."""
    limits = [_physical_memory()]
    for folder in _cgroup_folders("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers(folder / name)
    cores = _variable("SLURM_CPUS_ON_NODE") or _variable("SLURM_CPUS_PER_TASK") or 1
    limits.append(2**20 * (_variable("SLURM_MEM_PER_NODE") or cores * _variable("SLURM_MEM_PER_CPU")))
    return min(filter(None, limits))


def default_memory() -> int:
    """The bound that applies when the user gives none."""
    return min(memory_limit(), int(_PHYSICAL_SHARE * _physical_memory()))


def resident_memory() -> int:
    """The bytes that the process holds now."""
    return int(_process(os.getpid()).memory_info().rss)


@cache
def _process(number: int) -> Any:
    import psutil

    return psutil.Process(number)


def _physical_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


def parse_size(size: str | int) -> int:
    """Bytes from a number of them, or from text. ``GB`` is decimal; ``GiB`` and SLURM's ``G`` are binary.

    >>> parse_size("1.5 GB"), parse_size("512M")
    (1500000000, 536870912)
    """
    match = re.fullmatch(_NUMBER + r"\s*(?:([kmgt])(i?b|i|)|b?)", str(size).strip().lower())
    if match and (match[2] or float(match[1]) >= 1e6):
        base = 1000 if match[3] == "b" else 1024
        if count := int(float(match[1]) * base ** " kmgt".index(match[2] or " ")):
            return count
    raise InputError(f"Cannot read the memory size {size!r}. Write it with a unit, as in 800MB or 4GB.")


def format_size(count: float) -> str:
    """A number of bytes, to three digits.

    >>> format_size(1_234_000_000), format_size(999_999)
    ('1.23 GB', '1 MB')
    """
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} EB"


def parse_duration(duration: str | float) -> float:
    """Seconds from a number of them, from parts with units, or from ``[days-]hours:minutes:seconds``.

    >>> parse_duration("90"), parse_duration("1h 30m"), parse_duration("1-00:00:30")
    (90.0, 5400.0, 86430.0)
    """
    seconds = 0.0
    if not isinstance(duration, str):
        seconds = float(duration)
    elif clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", duration.strip()):
        seconds = sum(float(n or 0) * unit for n, unit in zip(clock.groups(), (86400, 3600, 60, 1), strict=True))
    else:
        part = _NUMBER + r"\s*([a-z]*)\s*"
        parts = re.findall(part, text := duration.strip().lower())
        clear = all(unit in _SECONDS and (unit or len(parts) == 1) for _, unit in parts)
        if clear and not re.sub(part, "", text):
            seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not seconds > 0:
        raise InputError(f"Cannot read the time limit {duration!r}. Write it as in 90s, 10m, 2h or 01:30:00.")
    return seconds


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """The process's control group and those above it, any of which may set a limit (versions 1 and 2)."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            below = Path(group.lstrip("/"))
            yield from (_CGROUPS / controllers / part for part in (below, *below.parents))


def _numbers(*paths: Path) -> list[int]:
    """The numbers in control files, or none if a file is absent or says "max" or -1."""
    words = [word for path in paths for word in _text(path).split() or [""]]
    return [int(word) for word in words] if all(word.isdecimal() for word in words) else []


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""


def _variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
