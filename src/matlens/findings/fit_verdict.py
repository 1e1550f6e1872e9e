"""What a fit found and how far to trust it, in plain sentences."""

import math
from collections.abc import Iterator

from matlens.arrays import Floats
from matlens.evaluation.metrics import Calibration
from matlens.evaluation.scores import Score
from matlens.evaluation.validation import Validation
from matlens.findings.fit import FitFindings, model_title
from matlens.readers.audit import counted

_SIGNIFICANCE = 0.05
_FOLDS_TO_TEST = 5
# A model is no better than the mean unless it removes this share of the mean's error.
_LEAST_GAIN = 0.03
_CALIBRATED = 0.05


def verdict(findings: FitFindings) -> list[str]:
    """The sentences, most important first."""
    sentences = []
    if findings.stopped:
        sentences.append(f"The run was cut short ({findings.stopped}) and is not exhaustive: this is the best so far.")
    if not findings.validations:
        return [*sentences, "Nothing was held out: these are training errors, and new data will fit worse."]
    for task in findings.targets:
        sentences += _accuracy(findings, task)
    return [*sentences, *_formula(findings), *_uncertainty(findings), *_undefined(findings)]


def figure(value: float, digits: int = 3) -> str:
    """A number to a few significant digits, without an exponent unless it is very large or small.

    >>> figure(1234.5), figure(0.012345), figure(95.0), figure(2.5e-7), figure(math.nan)
    ('1230', '0.0123', '95.0', '2.50e-07', '-')
    """
    if math.isnan(value):
        return "-"
    if 10 ** (digits - 1) <= abs(rounded := float(f"{value:.{digits}g}")) < 1e6:
        return f"{rounded:.0f}"
    return f"{value:#.{digits}g}"


def calibration_reading(calibration: Calibration) -> str:
    """Gaps of opposite sign cancel in the overconfidence, so their size is checked too."""
    if abs(calibration.overconfidence) > _CALIBRATED:
        return "too sure" if calibration.overconfidence > 0 else "too modest"
    return "unreliable" if calibration.error > calibration.chance_error + _CALIBRATED else "about right"


def _accuracy(findings: FitFindings, task: str) -> Iterator[str]:
    best, target = findings.best, findings.targets[task]
    tested = [v for v in findings.validations if not task or task in v.task_scores]
    if not tested:
        return
    first, *others = tested
    scores, subject = first.scores_of(task), target.description or target.name
    subject += f" for {task}" if task not in ("", subject) else ""
    own, mean = _stated(findings, scores[best], task), _stated(findings, scores["mean"], task)
    guess = "guessing the mean" if findings.problem.classes is None else "guessing the commonest class"
    if not _has_skill(scores[best], scores["mean"]):
        yield (
            f"Tested on {first.split.description}, no model predicts {subject} clearly better than {guess}. "
            "Do not act on these predictions or read meaning into a formula."
        )
        return
    yield (
        f"Tested on {first.split.description}, {model_title(best)} predicts {subject} with {own}; {guess} has {mean}."
    )
    modest = scores[best].errors.mean() > scores["mean"].errors.mean() / 2
    if modest and _within_scatter(first, scores[best].errors, scores["mean"].errors):
        yield "The folds disagree so much that this gain could be chance."
    for other in others:
        scores = other.scores_of(task)
        useless = "" if _has_skill(scores[best], scores["mean"]) else f", no better than {guess}"
        yield f"On {other.split.description} it has {_stated(findings, scores[best], task)}{useless}."


def _formula(findings: FitFindings) -> Iterator[str]:
    first = findings.validations[0]
    if findings.formula is None or "formula" not in first.scores:
        return
    own, best = first.scores["formula"], first.scores[findings.best]
    if findings.best not in ("formula", "mean") and "" in findings.targets:
        tests = [
            f"{_stated(findings, validation.scores['formula'], '')} on {validation.split.description}"
            for validation in findings.validations
        ]
        if _within_scatter(first, own.losses, best.losses):
            tests[0] += " (a gap within the scatter of the folds)"
        yield f"The formula has {' and '.join(tests)}."
    if (recurrence := findings.formula.chosen.recurrence) and recurrence.n_searches > 1:
        stable = recurrence.descriptor > recurrence.n_searches / 2
        yield (
            f"Searches on part of the data found the formula's terms again in {recurrence.descriptor} of "
            f"{recurrence.n_searches} folds"
            + ("." if stable else ": take it as one of several that fit about equally well, not as a law.")
        )


def _uncertainty(findings: FitFindings) -> Iterator[str]:
    first = findings.validations[0]
    if calibration := first.scores[findings.best].calibration:
        yield (
            f"The class probabilities of {model_title(findings.best)} are {calibration_reading(calibration)}: stated "
            f"confidence and measured accuracy differ by {100 * calibration.error:.0f} points on average, where chance "
            f"alone would give {100 * calibration.chance_error:.0f}."
        )
        return
    checks = []
    for validation in findings.validations:
        if found := findings.coverage[findings.best].get(validation.split.kind):
            width = f" (±{_amount(findings, found.half_width, '')})" if "" in findings.targets else ""
            checks.append(f"{found.share:.0%} on {validation.split.description}{width}")
    if checks:
        yield f"The 90% intervals of {model_title(findings.best)} covered {' and '.join(checks)}."
    else:
        yield "Too few rows were held out to check any interval."


def _undefined(findings: FitFindings) -> Iterator[str]:
    for validation in findings.validations:
        for model, score in validation.scores.items():
            if score.n_undefined:
                failures = [outcome["failure"] for outcome in validation.outcomes[model] if "failure" in outcome]
                yield (
                    f"On {validation.split.description}, {model_title(model)} had no value for "
                    f"{counted(score.n_undefined, 'row')}; the training mean was scored in its place."
                    + (
                        f" It could not be fitted in {counted(len(failures), 'fold')}: {failures[0]}"
                        if failures
                        else ""
                    )
                )


def _stated(findings: FitFindings, score: Score, task: str) -> str:
    if score.metric == "f1":
        return f"an F1 of {score.mean['f1']:.2f}"
    return f"an RMSE of {_amount(findings, score.mean['rmse'], task)}"


def _amount(findings: FitFindings, value: float, task: str) -> str:
    return f"{figure(value)} {findings.targets[task].unit}".rstrip()


def _has_skill(score: Score, mean: Score) -> bool:
    return bool(score.errors.mean() < (1 - _LEAST_GAIN) * mean.errors.mean())


def _within_scatter(validation: Validation, first: Floats, second: Floats) -> bool:
    """With very few folds the test would call any gap chance, so then nothing is claimed."""
    from matlens.evaluation.paired import overlap_of, paired_p

    if len(first) < _FOLDS_TO_TEST:
        return False
    return paired_p(first, second, overlap_of(validation.split.folds)) >= _SIGNIFICANCE
