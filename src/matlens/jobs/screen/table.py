"""All that is told of the candidates that a screen has chosen."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.arrays import Floats, Ints
from matlens.design.pool import Pool
from matlens.jobs.screen.candidates import Batch
from matlens.jobs.screen.plan import ScreenPlan
from matlens.readers.tables.headers import SCREENED_ALLOY, matching, stem

# Another model agrees if it ranks a candidate no lower than this share of all that passed.
_RANK_SLACK = 0.1


def describe(plan: ScreenPlan, chosen: Ints, sample: Ints) -> pd.DataFrame:
    """A row for each chosen candidate. ``sample`` stands for all that passed the filters."""
    batch, first = plan.batch(chosen), plan.questions[0]
    table = _candidates(plan, batch)
    if not len(chosen):
        return table
    shown = [key for question in plan.questions for key in question.keys] + ["density"] * batch.is_quick("density")
    terms = [*(test.term for test in plan.filters), *(goal.term for goal in plan.trade_offs)]
    shown += [name for term in terms for name in term.names]
    results = {name: batch[name] for name in shown if name not in batch.trials.columns or not batch.is_quick(name)}
    results |= {own.term.label: own.term.values(batch.__getitem__) for own in plan.trade_offs if own.term.tree.args}
    if plan.settings.rank == "improvement":
        results["improvement"] = plan.scores(batch.estimate())
    rivals = {name: first.estimate(batch.inputs(), name).centre for name in first.rivals}
    votes = {name: rivals[name] for name in first.voters}
    verdicts = {"agreement": _agreement(plan, batch, votes, plan.batch(sample))} if votes else {}
    fixed = {header: value for question in plan.questions for header, value in question.fixed.items()}
    others = {f"prediction {name}": values for name, values in rivals.items()}
    added = pd.concat([pd.DataFrame(results | others | verdicts), _checks(batch)], axis=1)
    added = added.assign(**{header: value for header, value in fixed.items() if header not in added})
    return pd.concat([table.rename(columns={name: f"{name} (input)" for name in added}), added], axis=1)


def overruled(plan: ScreenPlan) -> list[str]:
    """The columns of listed candidates that give way to a condition."""
    headers = plan.space.materials.readings[0].table.headers if isinstance(plan.space.materials, Pool) else []
    given = {header for question in plan.questions for header in question.fixed | question.chosen}
    return sorted({own for header in given for own in matching(stem(header), headers)})


def _candidates(plan: ScreenPlan, batch: Batch) -> pd.DataFrame:
    """What names each candidate: its row and own columns if it was listed, its formula, and the conditions chosen."""
    pool, trials, named = plan.space.materials, batch.trials, dict[str, Any]()
    is_listed = isinstance(pool, Pool)
    if trials.fractions is not None and not (isinstance(pool, Pool) and pool.readings[0].schema.material != "elements"):
        layout = pool.readings[0].schema.elements if isinstance(pool, Pool) else None
        order = list(layout.symbols.values()) if layout else plan.space.symbols
        if plan.basis == "wt":
            named["alloy (wt%)"] = trials.names("wt", order)
        if plan.basis == "at" or not is_listed:
            named[SCREENED_ALLOY] = trials.names("at", order)
    table = pd.DataFrame(named, index=range(len(trials)))
    if isinstance(pool, Pool) and batch.points is not None:
        own = pool.frame(batch.points).drop(columns=overruled(plan), errors="ignore")
        table = pd.concat([table, own.rename(columns={name: f"{name} (input)" for name in ["row", *named]})], axis=1)
        table.insert(0, "row", pool.rows[batch.points[:, 0]] + 1)
    return table.assign(**{header: trials[header] for header in plan.space.choices})


def _checks(batch: Batch) -> pd.DataFrame:
    """The first model's warnings and nearest measurements, with what the reader and the other models have to say."""
    asked = {(own.predictor, own.task): which for which, own in reversed(list(enumerate(batch.questions)))}
    checks = {
        i: batch.questions[i].predictor.check(*batch.judged(i), batch.questions[i].model)
        for i in sorted(asked.values())
    }
    parts = [list(checks[0]["warning"])]
    for which, other in list(checks.items())[1:]:
        name = "second" if batch.questions[which].name == "second" else batch.questions[which].target
        parts.append([_only_of(name, *texts) for texts in zip(parts[0], other["warning"], strict=True)])
    if (problems := batch.inputs().problems) is not None:
        parts.append([text.rstrip(".") for text in problems])
    if isinstance(pool := batch.space.materials, Pool) and batch.points is not None:
        parts.append([pool.readings[0].warnings[row] for row in pool.rows[batch.points[:, 0]]])
    warnings = ["; ".join(filter(None, texts)) for texts in zip(*parts, strict=True)]
    return pd.DataFrame(checks[0]).assign(warning=warnings)


def _only_of(name: str, first: str, other: str) -> str:
    return "; ".join(f"{name} model: {text}" for text in other.split("; ") if text and text not in first)


def _agreement(plan: ScreenPlan, batch: Batch, rivals: dict[str, Floats], sample: Batch) -> list[str]:
    """Whether every other model ranks each candidate about as high, and predicts a value within its interval."""
    question, (own, lower, upper) = plan.questions[0], batch.estimate().columns().values()

    def place(values: Floats, model: str) -> Floats:
        field = plan.sign * question.estimate(sample.inputs(), model).centre
        field = np.sort(field[np.isfinite(field)])
        return 1 - np.searchsorted(field, plan.sign * values, side="right") / max(len(field), 1)

    own_place = place(own, question.model)
    objections: list[list[str]] = [[] for _ in own]
    for name, values in rivals.items():
        for row, (value, share) in enumerate(zip(values, place(values, name), strict=True)):
            if np.isnan(value):
                objections[row].append(f"{name} has no value")
            elif share > own_place[row] + _RANK_SLACK:
                objections[row].append(f"{name} puts {share:.0%} of the candidates ahead of it")
            elif value < lower[row] or value > upper[row]:
                objections[row].append(f"{name} predicts {value:.4g}, outside the interval")
    return ["no: " + "; ".join(texts) if texts else "yes" for texts in objections]
