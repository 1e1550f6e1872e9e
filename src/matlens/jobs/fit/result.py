"""What :func:`matlens.fit` returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matlens.expressions.formula import Formula
from matlens.expressions.law import Law
from matlens.jobs.fit.findings import FitFindings
from matlens.jobs.fit.results_file import results_of
from matlens.jobs.fit.verdict import verdict
from matlens.jobs.output import staging, write_results
from matlens.jobs.predictor import Predictor
from matlens.search.classify.boundary import Boundary
from matlens.storage.predictor import MODEL_FILE

if TYPE_CHECKING:
    import pandas as pd

    from matlens.jobs.explain.findings import Explanation
    from matlens.jobs.lattice.calculator import ModelCalculator

FIGURES = "report-figures"
FILES: tuple[str, ...] = ("report.html", FIGURES, MODEL_FILE, "heldout.csv", "results.json")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished fit. It prints as its verdict, and shows its formula and scores in a notebook.

    Attributes:
        findings: Everything that was found and measured: ``validations``, ``heldout()``, ``misses(model, validation)``,
            ``coverage``, each task's formula in ``chosen_formulas``, and under ``formula`` the runners-up.
        predictor: The fitted models.
    """

    findings: FitFindings
    predictor: Predictor

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """Model -> metric -> mean over the folds of the split asked for; empty with ``split="none"``."""
        return self.findings.scores

    @property
    def task_scores(self) -> dict[str, dict[str, dict[str, float]]]:
        """The same for each of several tasks, in its own unit."""
        tasks = self.findings.validations[0].task_scores if self.findings.validations else {}
        return {task: {name: score.mean for name, score in scores.items()} for task, scores in tasks.items()}

    @property
    def formulas(self) -> dict[int, Formula | Boundary | Law]:
        """The best sum of each size. Of several tasks, the first one's; ``findings.formula`` has all."""
        found = self.findings.formula
        return {n: size.formula for n, size in found.sizes.items()} if found else {}

    @property
    def formula(self) -> Formula | Boundary | Law | None:
        """The chosen formula: a law, the sum of the chosen size, or your own form if nothing found beats it."""
        return next(iter(self.findings.chosen_formulas.values()), None)

    def predict(self, rows: Any, model: str | None = None) -> "pd.DataFrame":
        """New rows with their predictions; ``predictor.predict`` has more choices."""
        return self.predictor.predict(rows, model)

    def explain(self, alloy: str | None = None, **settings: Any) -> "Explanation":
        """What the best model has learned; see :func:`matlens.explain`."""
        return self.predictor.explain(alloy, **settings)

    def calculator(self, model: str | None = None, **settings: Any) -> "ModelCalculator":
        """An ASE calculator of a cell's total energy in eV; see ``predictor.calculator``."""
        return self.predictor.calculator(model, **settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, for :func:`matlens.load`."""
        self.predictor.save(path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report, one HTML page that opens offline."""
        from matlens.jobs.fit.page import write_report

        write_report(self.findings, self.predictor, Path(path))

    def write(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write all that ``matlens fit`` writes, or nothing."""
        with staging(Path(folder), FILES, overwrite) as staged:
            self.fill(staged)

    def fill(self, folder: Path) -> None:
        """Write the files into an empty folder, for a job that stages them together with files of its own."""
        from matlens.jobs.fit.page import write_report

        write_report(self.findings, self.predictor, folder / "report.html", figures=folder / FIGURES)
        self.save(folder / MODEL_FILE)
        if self.findings.validations:
            from matlens.readers.tables.write import write_csv

            write_csv(self.findings.heldout(), folder / "heldout.csv")
        write_results(results_of(self.findings), folder)

    def __repr__(self) -> str:
        formulas = self.findings.chosen_formulas
        lines = [f"[{task}] {formula}" if task else str(formula) for task, formula in formulas.items()]
        return "\n".join([*lines, *verdict(self.findings)])

    def _repr_html_(self) -> str:
        from html import escape

        import pandas as pd

        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
        frames = {task: pd.DataFrame(scores).T for task, scores in self.task_scores.items()}
        frame = pd.concat(frames) if frames else pd.DataFrame(self.scores).T
        return paragraphs + (str(frame.to_html(float_format="{:.3g}".format, na_rep="")) if self.scores else "")
