"""Which of the two programs a job was written for."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.readers.sisso.job import SissoJob, read_job

if TYPE_CHECKING:
    from matlens.readers.sisso.plus.job import PlusJob

SETTINGS_FILE = "sisso.json"


def read_any_job(place: str | os.PathLike[str]) -> "SissoJob | PlusJob":
    """The job in a folder, or that of a file of settings. In a folder with both kinds, Fortran's is meant."""
    path = Path(place).expanduser()
    is_named = path.suffix.lower() == ".json" and path.is_file()
    if not is_named and not (path / SETTINGS_FILE).is_file():
        return read_job(path)
    if is_named or not (path / "SISSO.in").is_file():
        from matlens.readers.sisso.plus.job import read_plus_job

        return read_plus_job(path if is_named else path / SETTINGS_FILE)
    job = read_job(path)
    notes = (*job.dataset.audit.notes, f"{SETTINGS_FILE} is not used. To run that job, give the file's path.")
    return replace(job, dataset=replace(job.dataset, audit=replace(job.dataset.audit, notes=notes)))
