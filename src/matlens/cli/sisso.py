"""``matlens sisso``: run a job of Fortran SISSO or SISSO++ as it is."""

from pathlib import Path
from typing import Annotated

from matlens.cli.help import shown
from matlens.cli.onward import Next, again, unused
from matlens.cli.options import DryRun, Folds, Overwrite, Resources, Resume, Seed
from matlens.cli.parameters import argument, option
from matlens.cli.steps import explaining, for_real, resuming


@shown(main="--method --split --n-folds --out --overwrite", example=["matlens sisso . --method deep --split random"])
def sisso(
    folder: Annotated[Path, argument("JOB", "This is the folder that holds SISSO.in or sisso.json.")],
    out: Annotated[
        Path | None,
        option(
            "--out", "FOLDER", "Write the results to this folder. The default is a folder named matlens inside JOB."
        ),
    ] = None,
    overwrite: Overwrite = False,
    method: Annotated[
        str,
        option(
            "--method",
            "NAME",
            "Search by this method: sisso (the default), as the job sets it up, or deep, which finds formulas "
            "that it misses.",
        ),
    ] = "sisso",
    split: Annotated[
        str,
        option(
            "--split",
            "KIND",
            "Test on random rows (random), or keep equal rows together (composition). The default is none, for no "
            "test.",
        ),
    ] = "none",
    n_folds: Folds = None,
    seed: Seed = 0,
    *,
    resources: Resources,
    dry_run: DryRun = False,
    resume: Resume = False,
) -> Next:
    """Run a job that you set up for SISSO or SISSO++, unchanged.

    You get that program's usual files, a report and a model. The example is typed in the job's folder.
    """
    from matlens.cli.fit import terminal
    from matlens.cli.job import running
    from matlens.jobs.fit.run import run
    from matlens.jobs.sisso.run import SissoResult, files_for, plan_job
    from matlens.readers.sisso.folder import read_any_job
    from matlens.readers.sisso.job import SissoJob

    job = read_any_job(folder)
    out = out or job.folder / "matlens"
    resume = resume or (isinstance(job, SissoJob) and job.settings.restart and not overwrite)
    with running(out, files_for(job, out), resources, overwrite, resume, dry_run) as replace:
        plan = plan_job(job, method, split, n_folds, seed)
        terminal.show_plan(plan)
        if dry_run:
            return for_real(out)
        found = run(plan, on_formulas=terminal.show_first_formulas if plan.splits else None)
        terminal.show_findings(found.findings)
        SissoResult.of(job, found).write(out, replace)
    if isinstance(job, SissoJob):
        print(f"\nSISSO's files: {out / 'SISSO.out'}, with Models and SIS_subspaces beside it", end="")
    else:
        print(f"\nSISSO++'s files: {out / 'models'}, with feature_space beside it", end="")
    terminal.show_files(out)
    if found.findings.stopped:
        return resuming()
    steps = {"to see what each feature does": explaining(out)}
    if split == "none":
        testing = [*again("split", "out", "overwrite", "resume"), "--split", "random", "--out", unused(out)]
        steps = {"to measure the error on held-out rows": testing} | steps
    return Next(steps)
