"""Finished work on disk, so that a killed run can go on where it was.

A checkpoint folder holds ``job-N.checkpoint``, the fingerprint of each job, and archives of results, named by
the digest of their map. Work done inside a unit lies in a folder named by that unit's digest, which is
removed once the unit's own result is saved. Nothing else in the folder is ever touched.
"""

import copy
import logging
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from matlens import __version__
from matlens.arrays import State
from matlens.errors import InputError
from matlens.runtime.archive import DamagedArchive, read_archive, write_archive
from matlens.runtime.digest import digest

WORTH_SECONDS = 1.0
"""Less work than this is cheaper to repeat than to keep."""

_MAX_BYTES_PER_SECOND = 2**20  # nor is a result kept that is this bulky for the work that it took
_MAX_WAITING_BYTES = 2**23
_LONGEST_INTERVAL = 300.0
_SUFFIX = ".checkpoint"

_log = logging.getLogger(__name__)


def holds_unfinished_run(folder: Path) -> bool:
    """Whether a run has left checkpoints here. A finished one leaves none, though the folder may remain."""
    return any(folder.glob(f"*{_SUFFIX}"))


class Checkpoints:
    """The checkpoint folder of one run."""

    def __init__(self, folder: Path, resume: bool, overwrite: bool) -> None:
        self.folder = folder
        self.resume = resume
        self.overwrite = overwrite
        self.started = time.monotonic()
        self.fingerprints: list[State] = []

    def begin(self, fingerprint: Mapping[str, object]) -> None:
        """Record which job follows, or check that it is the one recorded."""
        found = {"matlens version": __version__} | {name: digest(part) for name, part in fingerprint.items()}
        path = self.folder / f"job-{len(self.fingerprints) + 1}{_SUFFIX}"
        if self.resume and path.exists():
            self._check(path, found)
        elif not self.fingerprints:
            if self._holds_results() and not self.overwrite:
                raise InputError(
                    f"{self.folder} holds the checkpoints of an unfinished run. Go on with the command that "
                    "started it and --resume, or delete that folder to start again."
                )
            if self.resume:
                _log.info("There is nothing to resume in %s; starting from the beginning.", self.folder)
            self.discard()
        write_archive(path, found)
        self.fingerprints.append(found)

    def discard(self) -> None:
        for path in [*self.folder.glob(f"*{_SUFFIX}"), *self.folder.glob(".*.partial")]:
            _remove(path)
        with suppress(OSError):
            self.folder.rmdir()

    def discard_if_empty(self) -> None:
        """Leave no trace of a job that saved nothing."""
        if self.fingerprints and not self._holds_results():
            self.discard()

    def _holds_results(self) -> bool:
        return any(not path.name.startswith("job-") for path in self.folder.glob(f"*{_SUFFIX}"))

    def _check(self, path: Path, found: State) -> None:
        remedy = "or delete that folder to start again."
        try:
            recorded = read_archive(path)
        except (OSError, DamagedArchive) as error:
            raise InputError(f"Cannot resume: {path} cannot be read ({error}). Restore it, {remedy}") from error
        if changed := [name for name in found | recorded if found.get(name) != recorded.get(name)]:
            raise InputError(
                f"Cannot resume: the checkpoints in {self.folder} come from a run that differs in its "
                f"{' and '.join(changed)}. Repeat the original command on the original files, {remedy}"
            )


class Journal:
    """The saved results of one map. Short units are gathered, and written together when they add up.

    Nothing is digested until something is written or looked up, so a quick map costs almost nothing.
    """

    def __init__(self, checkpoints: Checkpoints, place: Callable[[], Path], identity: object, n_items: int) -> None:
        self._checkpoints = checkpoints
        self._place = place
        self._identity = (__version__, checkpoints.fingerprints[-1:], identity)
        self._lock = threading.RLock()
        self._waiting: list[tuple[object, State]] = []
        self._to_come = n_items
        self._waiting_bytes = 0
        self._waiting_seconds = 0.0
        self._total_seconds = 0.0
        self._read = lru_cache(maxsize=4)(read_archive)
        self._saved = self._find_saved() if checkpoints.resume and place().is_dir() else {}

    def holds(self, item: object) -> bool:
        return bool(self._saved) and digest(item) in self._saved

    def load(self, item: object) -> State:
        name = digest(item)
        state: State = copy.deepcopy(self._read(self._saved[name])[name])
        return state

    def place_of(self, item: object) -> Path:
        """The folder for the checkpoints of maps inside this item's work."""
        return self._place() / f"{digest((self._name, item))}{_SUFFIX}"

    def record(self, item: object, result: Any, seconds: float) -> None:
        """Take a whole result, from any thread. Writes grow rarer as the run grows older."""
        size = _size(result)
        age = time.monotonic() - self._checkpoints.started
        interval = min(max(WORTH_SECONDS, age / 100), _LONGEST_INTERVAL)
        with self._lock:
            self._waiting.append((item, result))
            self._to_come -= 1
            self._waiting_bytes += size
            self._waiting_seconds += seconds
            self._total_seconds += seconds
            if self._waiting_seconds >= interval or self._waiting_bytes > _MAX_WAITING_BYTES:
                self._write()
            elif not self._to_come:
                self.close()
            else:  # the caller may change it before it is written
                self._waiting[-1] = item, copy.deepcopy(result)

    def close(self) -> None:
        with self._lock:
            if self._waiting and self._total_seconds >= WORTH_SECONDS:
                self._write()
            self._waiting = []

    @cached_property
    def _name(self) -> str:
        return digest(self._identity)

    def _find_saved(self) -> dict[str, Path]:
        saved: dict[str, Path] = {}
        for path in self._place().glob(f"{self._name}-*{_SUFFIX}"):
            try:
                saved |= dict.fromkeys(self._read(path), path)
            except (OSError, DamagedArchive) as error:
                _log.warning("The checkpoint %s cannot be read (%s); its work is done again.", path, error)
        return saved

    def _write(self) -> None:
        waiting, size, seconds = self._waiting, self._waiting_bytes, self._waiting_seconds
        self._waiting, self._waiting_bytes, self._waiting_seconds = [], 0, 0.0
        if size > _MAX_BYTES_PER_SECOND * max(seconds, 1.0):
            return
        path = self._place() / f"{self._name}-{secrets.token_hex(6)}{_SUFFIX}"
        write_archive(path, {digest(item): result for item, result in waiting})
        for item, _ in waiting:
            _remove(self.place_of(item))


def _size(value: Any) -> int:
    """Roughly the bytes that a state takes."""
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    return value.nbytes if isinstance(value, np.ndarray) else 8


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
