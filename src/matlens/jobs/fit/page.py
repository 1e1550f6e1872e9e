"""The report of a fit."""

from pathlib import Path

from matlens.evaluation.correlation import mean_correlation
from matlens.jobs.explain import remarks as explain_remarks
from matlens.jobs.explain.findings import TaskFindings
from matlens.jobs.explain.main_effects import main_effects
from matlens.jobs.explain.subject import Subject
from matlens.jobs.fit.caveats import of_one_composition
from matlens.jobs.fit.disagreement import disagreements
from matlens.jobs.fit.expansion import expansion_picture
from matlens.jobs.fit.findings import FitFindings
from matlens.jobs.fit.remarks import plan_notes, run_notes
from matlens.jobs.fit.verdict import verdict
from matlens.models.registry import model_title
from matlens.report.page import Picture, write_page
from matlens.storage.predictor import Predictor
from matlens.wording import row_spans

METRICS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "MAPE, %",
    "max_ae": "Largest error",
    "r2": "R²",
    "factor": "Error factor",
    "r2_log": "R² of logarithms",
    "mae_arr": "MAE within compositions",
    "f1": "Weighted F1",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "brier": "Brier score",
}
_MOST_TASKS = 6


def write_report(findings: FitFindings, predictor: Predictor, path: Path, figures: Path | None = None) -> None:
    """Write one page that opens offline, and its figures as SVG files into the folder ``figures``."""
    is_told = findings.best == "clusters" and of_one_composition(findings.rows)  # no element has an effect to show
    explained = [] if is_told else _explained(predictor)
    write_page(
        "matlens.jobs.fit",
        path,
        _pictures(findings, explained),
        figures,
        findings=findings,
        explained=explained,
        disagreements=disagreements(findings),
        say=explain_remarks,
        found=findings.formula,
        audit=findings.dataset.audit,
        classes=findings.rows.target.labels,
        verdict=verdict(findings),
        metrics=METRICS,
        main=findings.rows.target.metric,
        notes=plan_notes(findings.plan) + run_notes(findings),
        model_title=model_title,
        mean_correlation=mean_correlation,
        row_spans=row_spans,
    )


def _explained(predictor: Predictor) -> list[TaskFindings]:
    """The best model's main effects on the first few tasks."""
    return [main_effects(Subject(predictor, predictor.best, task)) for task in list(predictor.domains)[:_MOST_TASKS]]


def _pictures(findings: FitFindings, explained: list[TaskFindings]) -> list[Picture]:
    found, classes = findings.formula, findings.rows.target.labels is not None
    if not (findings.validations or findings.expansions or (classes and found)):
        return []  # a quick search need not wait for Matplotlib; its page has the same facts as tables
    from matlens.jobs.explain.figures import effect_pictures
    from matlens.jobs.fit import class_figures
    from matlens.jobs.fit import figures as fit_figures
    from matlens.report.figures import drawing, picture

    pictures: list[Picture] = []
    with drawing():
        for number, task in enumerate(explained, 1):
            pictures += (picture(*own[:3]) for own in effect_pictures(task, f"-{number}" * (len(explained) > 1)))
        for number, expansion in enumerate(findings.expansions[:_MOST_TASKS], 1):
            name = "interactions" + f"-{number}" * (len(findings.expansions) > 1)
            pictures += [expansion_picture(expansion, name)] if expansion.strongest else []
        if classes and found:
            pictures += class_figures.class_map(findings, found)
        if findings.validations and found:
            pictures += fit_figures.formula_pictures(findings, found)
        if findings.validations and classes:
            pictures.append(class_figures.calibration_picture(findings.validations[0]))
        elif findings.validations:
            pictures += fit_figures.parity_pictures(findings)
            pictures += fit_figures.arrangement_pictures(findings, findings.validations[0])
    return pictures
