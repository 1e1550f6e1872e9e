"""Run a job of Fortran SISSO or SISSO++ through the same search and study as any other fit."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.errors import InputError, unknown
from matlens.expressions.grammar import Depth
from matlens.expressions.variables import Variable, identifier, with_distinct_names
from matlens.jobs.fit import result as fit_result
from matlens.jobs.fit.plan import FitPlan, FitSettings, make_plan
from matlens.jobs.fit.result import Result
from matlens.jobs.fit.run import run
from matlens.jobs.output import staging
from matlens.jobs.sisso.files import SIGNATURE, SISSO_FILES, write_sisso_files
from matlens.jobs.sisso.given import AsGiven
from matlens.readers.sisso.folder import read_any_job
from matlens.readers.sisso.job import SissoJob
from matlens.readers.sisso.settings import SissoInput
from matlens.search.settings import SearchSettings
from matlens.units import Unit

if TYPE_CHECKING:
    from matlens.readers.sisso.plus.job import PlusJob


@dataclass(frozen=True, eq=False, repr=False)
class SissoResult(Result):
    """A finished job: a :class:`Result` that also writes the files of the program that the job was made for."""

    job: "SissoJob | PlusJob"

    @classmethod
    def of(cls, job: "SissoJob | PlusJob", result: Result) -> "SissoResult":
        return cls(result.findings, result.predictor, job)

    @property
    def search(self) -> SearchSettings:
        return self.findings.plan.settings.search

    def write(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write all that ``matlens sisso`` writes, or nothing."""
        with staging(Path(folder), files_for(self.job, Path(folder)), overwrite) as staged:
            self.fill(staged)

    def fill(self, folder: Path) -> None:
        super().fill(folder)
        model = self.predictor.model("formula").whole
        if not isinstance(self.job, SissoJob):
            from matlens.jobs.sisso.plus.files import write_plus_files

            write_plus_files(folder, self.job, self.findings.plan, model)
        else:
            write_sisso_files(folder, self.job, self.search, self.findings, model)


def sisso(
    folder: str | os.PathLike[str],
    *,
    method: str = "sisso",
    split: str = "none",
    n_folds: int | None = None,
    seed: int = 0,
) -> SissoResult:
    """Run the job in a folder with ``SISSO.in`` or ``sisso.json``. Nothing is written until ``.write``.

    Args:
        folder: The folder, or the file of settings itself.
        method: "sisso" for the job's own method, or "deep" for the deep search over the job's space.
        split: "random", or "composition" to keep rows with equal features together, repeats the whole search in
            each fold of a cross-validation.
        n_folds: The number of those folds; by default ten.
        seed: For the folds, and for the samples that a SISSO++ job leaves out at random.
    """
    job = read_any_job(folder)
    return SissoResult.of(job, run(plan_job(job, method, split, n_folds, seed)))


def plan_job(job: "SissoJob | PlusJob", method: str, split: str, n_folds: int | None, seed: int) -> FitPlan:
    """The fit that a job stands for."""
    if method not in ("sisso", "deep"):
        raise unknown("method", method, ["sisso", "deep"])
    if not isinstance(job, SissoJob):
        from matlens.jobs.sisso.plus.plan import plan_plus_job

        return plan_plus_job(job, method, split, n_folds, seed)
    search, dataset, notes = _search(job.settings), job.dataset, []
    if method == "deep":
        search, dataset = _deepened(job.settings, search), replace(dataset, weights=None)
        keys = ("nf_sis", "method_so", "nl1l0", "L1para.weighted", *("isconvex", "bwidth") * (job.settings.ptype == 2))
        if unused := [entry.name for key, entry in job.settings.entries.items() if key in keys]:
            notes.append(f"With --method deep, these have no effect: {', '.join(unused)}.")
    if dataset.tasks is None:  # every job has a weighting, asked for or not
        search = replace(search, task_weighting=SearchSettings.task_weighting)
    settings = FitSettings(
        ("formula",), split, n_folds, search=search, seed=seed, scale="unbounded", keep_suspects=True
    )
    return make_plan(dataset, settings, AsGiven(_variables(job), tuple(notes)))


def files_for(job: "SissoJob | PlusJob", folder: Path) -> tuple[str, ...]:
    """What the job writes. A folder with results that matlens did not write is refused, overwriting or not."""
    names, signed = SISSO_FILES, Path("SISSO.out")
    if not isinstance(job, SissoJob):
        from matlens.jobs.sisso.plus.files import PLUS_FILES, SUMMARY

        names, signed = PLUS_FILES, SUMMARY
    theirs = [name for name in names if os.path.lexists(folder / name)]
    if theirs and not ((folder / signed).is_file() and SIGNATURE.encode() in (folder / signed).read_bytes()):
        raise InputError(
            f"{folder} holds {', '.join(theirs)} from another program, which matlens never replaces. "
            "Choose another folder with --out."
        )
    return (*fit_result.FILES, *names)


def _search(job: SissoInput) -> SearchSettings:
    return SearchSettings(
        n_terms=job.desc_dim,
        method="l1l0" if job.method_so == "L1L0" else "sisso",
        space=Depth(job.rung, job.ops, job.fcomplexity),
        n_screened=job.nf_sis,
        lasso_pool=job.nl1l0 if job.method_so == "L1L0" else SearchSettings.lasso_pool,
        fit_intercept=job.fit_intercept,
        n_best=job.nmodel,
        metric=job.metric.lower(),
        task_weighting="tasks" if job.task_weighting == 1 else "rows",
        same_sign=job.scmt,
        value_bounds=(job.fmax_min, job.fmax_max),
        weights_in_lasso_only=job.weighted,
        convex=job.isconvex or None,
        boundary_width=job.bwidth,
    )


def _deepened(job: SissoInput, search: SearchSettings) -> SearchSettings:
    if job.metric != "RMSE":
        raise job.entries["metric"].error("the deep search ranks by RMSE. Change the metric, or drop --method deep.")
    own = ("n_screened", "lasso_pool", "weights_in_lasso_only", "convex", "boundary_width")
    return replace(search, method="deep", **{name: getattr(SearchSettings, name) for name in own})


def _variables(job: SissoJob) -> tuple[Variable, ...]:
    """The features, with the job's base units named u1, u2 and so on."""
    units = (Unit.of({f"u{n}": power for n, power in enumerate(row, start=1)}) for row in job.exponents.tolist())
    named = zip(job.dataset.inputs, units, strict=True)
    return with_distinct_names(Variable(identifier(name), unit, description=name) for name, unit in named)
