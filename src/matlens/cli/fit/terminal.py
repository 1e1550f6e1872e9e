"""A fit's plan and findings, as the terminal shows them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.cli.terminal import heading, say, show_table
from matlens.evaluation.scores import Score
from matlens.evaluation.validation import Validation
from matlens.expressions.constants import Constant
from matlens.expressions.formula import Formula
from matlens.expressions.law import Law
from matlens.expressions.printing import numeral
from matlens.expressions.variables import variable_of
from matlens.jobs.fit.findings import FitFindings
from matlens.jobs.fit.formulas import ByTask, FormulaFindings
from matlens.jobs.fit.plan import FitPlan
from matlens.jobs.fit.remarks import cost_notes, plan_notes, run_notes
from matlens.jobs.fit.usable import SUSPECT, suspect_notes
from matlens.jobs.fit.verdict import verdict
from matlens.search.classify.boundary import Boundary
from matlens.wording import counted, figure

if TYPE_CHECKING:
    from matlens.jobs.fit.reading import TermReading

_LABELS = {
    "factor": "error factor",
    "r2_log": "R² of logs",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "mae_arr": "MAE_arr",
    "f1": "F1",
    "balanced_accuracy": "balanced accuracy",
}
_CHOSEN_BY = {"request": "as asked", "folds": "chosen by validation", "search": "chosen within the search"}


def show_plan(plan: FitPlan) -> None:
    """How the data were read, what will be done, and what it should cost."""
    audit = plan.dataset.audit
    others = tuple(group for group in audit.left_out if group.reason != SUSPECT)
    say(*replace(audit, left_out=others).summary(), *suspect_notes(audit))
    tests = [f"{split.description} ({len(split)} folds)" for split in plan.splits]
    tests += [plan.holdout.description] if plan.holdout else []
    say(*plan_notes(plan), "", f"Models: {', '.join(plan.recipes)}. Tested on: {', '.join(tests) or 'nothing'}.")
    say(*cost_notes(plan))


def show_first_formulas(found: FormulaFindings) -> None:
    """The formulas as soon as they are found, while validation goes on."""
    heading("Formulas, not yet validated")
    named = {counted(n, "term"): size for n, size in found.sizes.items()} | ({"Law": found.law} if found.law else {})
    if found.reading:  # a dozen sizes would bury the one that matters
        named = {counted(found.n_terms, "term"): found.chosen}
    for name, size in named.items():
        metric = next(iter(size.train))
        errors = [size.train[metric]] if metric == "f1" else [formula.train_rmse for formula in size.formulas.values()]
        say(f"{name}, training {_LABELS[metric]} {', '.join(map(figure, errors))}")
        if isinstance(size.formula, Boundary):
            say("    " + ",  ".join(map(str, size.formula.terms)))
        else:
            say(*(f"    {_of_task(task)}{formula}" for task, formula in size.formulas.items()))


def show_findings(findings: FitFindings) -> None:
    for task in findings.targets:
        if tested := [v for v in findings.validations if not task or task in v.task_scores]:
            _show_scores(findings, task, tested)
    if findings.formula:
        for task in findings.targets if findings.rows.target.labels is None else [""]:
            _show_sizes(findings.formula, task, findings.validations)
        _show_formula(findings.formula)
    if findings.form:
        heading("Your form")
        _show_equations(dict(findings.form))
    heading("Verdict")
    say(*verdict(findings), *run_notes(findings))


def show_files(folder: Path) -> None:
    say("", f"Report: {folder / 'report.html'}", f"Model: {folder / 'model.matlens'}")


def _show_scores(findings: FitFindings, task: str, validations: Sequence[Validation]) -> None:
    """All metrics on the split asked for, and the main one on each further split."""
    own, *others = (validation.scores_of(task) for validation in validations)
    first, *further = (validation.split.description for validation in validations)
    unit = findings.targets[task].unit
    heading(f"{_of_task(task)}Held-out scores on {first}" + (f", errors in {unit}" if unit else ""))
    main, *metrics = [metric for metric in _LABELS if metric in own["mean"].pooled]
    rows = [
        [
            model + (" *" if model == findings.best else ""),
            _with_spread(score),
            *(_metric(score, metric) for metric in metrics),
            *(_with_spread(scores[model]) for scores in others),
        ]
        for model, score in own.items()
    ]
    beside = [f"{_LABELS[main]} on {description}" for description in further]
    show_table(["model", _LABELS[main], *(_LABELS[metric] for metric in metrics), *beside], rows)
    say("* used by predict; ± is the spread over folds")


def _show_sizes(found: FormulaFindings, task: str, validations: Sequence[Validation]) -> None:
    metric = next(name for name in _LABELS if name in found.chosen.train)
    afresh = ", searched afresh in each fold" if found.chosen.recurrence else ""
    heading(f"{_of_task(task)}{_LABELS[metric]} against number of terms{afresh}")
    rows = []
    for name, size in [*found.sizes.items(), *([("law", found.law)] if found.law else [])]:
        train = size.formulas[task].train_rmse if task else size.train[metric]
        scores = size.held_out_by_task[task] if task else size.held_out
        tests = (_with_spread(scores.get(validation.split.kind), metric) for validation in validations)
        rows.append([f"{name} *" if size is found.chosen else str(name), figure(train), *tests])
    show_table(["terms", "training", *(validation.split.description for validation in validations)], rows)


def _show_formula(found: FormulaFindings) -> None:
    kind = f"with {counted(found.n_terms, 'term')}, {_CHOSEN_BY[found.chosen_by]}"
    heading("Formula: a law, chosen over the sums of terms" if found.by_law else f"Formula {kind}")
    _show_equations(found.chosen.formulas)
    for task, formula in found.chosen.formulas.items():
        if found.reading and isinstance(formula, Formula):
            heading(f"{_of_task(task)}What the terms say")
            _show_terms(formula, found.reading.terms[task])
    say(*(found.reading.remarks if found.reading else ()))


def _show_terms(formula: Formula, readings: "Sequence[TermReading]") -> None:
    unit = "" if formula.link else f" {formula.target.unit}".rstrip()
    for i, (reading, coefficient) in enumerate(zip(readings, formula.coefficients, strict=True)):
        value = f"{'+' * (coefficient > 0)}{figure(coefficient)} ± {figure(formula.standard_errors[i], 2)}"
        evidence = f"{value}; moves it by {figure(reading.spread, 2)}{unit}; kept by {reading.kept:.0%} of resamples"
        say(f"{i + 1}. {reading.sentence}", f"    {evidence}")


def _show_equations(formulas: ByTask) -> None:
    for task, formula in formulas.items():
        say(f"{_of_task(task)}{formula}", *([formula.rule] if isinstance(formula, Boundary) else []))
        if isinstance(formula, Law) and formula.constants:
            say(f"    as {formula.form}, with", *(f"    {_constant(own, formula.digits)}" for own in formula.constants))
    for variable in formula.variables:
        if not variable.description.startswith(variable.name) or variable_of(variable.description) != variable:
            say(f"    {variable.header}: {variable.description}")
        elif variable.unit:
            say(f"    {variable.header}")


def _constant(constant: Constant, digits: int) -> str:
    error = constant.standard_error
    spread = " (not determined)" if error is None else f" ± {figure(error, 2)}" if error else ""
    line = f"{constant.name} = {numeral(constant.value, digits)}{spread} {constant.unit}".strip()
    return f"{line}: {constant.meaning}" if constant.meaning else line


def _metric(score: Score, metric: str) -> str:
    return (
        f"{score.mean[metric]:.2f}"
        if metric.startswith("r2") and abs(score.mean[metric]) < 100
        else figure(score.mean[metric])
    )


def _with_spread(score: Score | None, metric: str = "") -> str:
    if score is None:
        return "-"
    spread = f" ± {figure(score.std[metric or score.metric], 2)}" if len(score.losses) > 1 else ""
    return figure(score.mean[metric or score.metric]) + spread


def _of_task(task: str) -> str:
    return f"[{task}] " if task else ""
