"""The batch among the data, the front, and the progress so far."""

from typing import Any

import numpy as np

from matlens.design.embedding import Embedding
from matlens.design.goals import Goal
from matlens.design.trials import joined
from matlens.jobs.suggest.backtest import Backtest
from matlens.jobs.suggest.evidence import encodings
from matlens.jobs.suggest.findings import Suggestion
from matlens.jobs.suggest.repeats import Outcomes
from matlens.jobs.suggest.sheet import conditions_text
from matlens.report.figures import COLOURS, GREY, panels, picture, scatter, wrapped
from matlens.report.page import Picture

_SIZE = (4.7, 3.6)
_BLUE, _RED, _GREEN = COLOURS[:3]
_MOST_LABELS = 24


def among_the_data(found: Suggestion) -> Picture:
    plan, free = found.plan, found.plan.inputs.free
    known = np.flatnonzero(plan.is_complete & (plan.has_result | plan.is_pending))
    sample = found.space.trials(found.space.sample(600, np.random.default_rng(0)))
    everything = joined([found.trials, sample, plan.campaign.trials.take(known)], free)
    points = Embedding.of(everything, encodings(plan.inputs, free))[1]
    points = np.pad(points, ((0, 0), (0, 2)))
    plane = points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1]
    picks, space, data = np.split(plane, np.cumsum([len(found.trials), len(sample)]))
    figure, [axes] = panels(size=_SIZE)
    scatter(axes, *space.T, color="#cccccc", label="candidates")
    is_pending = plan.is_pending[known]
    if not is_pending.all():
        scatter(axes, *data[~is_pending].T, color=_BLUE, markersize=3 if len(data) > 200 else 4.5, label="measured")
    if is_pending.any():
        axes.plot(*data[is_pending].T, "x", color=_GREEN, markersize=3, markeredgewidth=0.6, label="pending")
    _picks(axes, *picks.T)
    axes.set(xticks=[], yticks=[], xlabel="first principal component", ylabel="second principal component")
    figure.legend(loc="outside upper center", ncols=4, handletextpad=0, columnspacing=1)
    return picture(figure, "map", "The batch among the data. Trials that lie near each other are alike to the model.")


def front(found: Suggestion, outcomes: Outcomes) -> Picture | None:
    """The first objective against each other goal on a number."""
    judged = {id(judge.goal): judge for judge in found.judges}
    series: list[tuple[Goal, Any, Any]] = []
    for goal, values in zip(outcomes.goals, outcomes.values.T, strict=True):
        if (judge := judged.get(id(goal))) and not judge.evidence.is_class:
            series.append((goal, values, list(judge.belief(found.trials).prediction.columns().values())))
    known = found.plan.campaign.trials
    for goal in found.plan.exact:
        if goal.term.unit is not None and all(map(known.knows, goal.term.names)):
            own = goal.term.values(found.trials.__getitem__)
            series.append((goal, goal.term.values(known.__getitem__)[outcomes.firsts], [own] * 3))
    series.sort(key=lambda own: not own[0].is_objective)
    if len(series) < 2:
        return None
    (first, y, ys), others = series[0], series[1:7]
    figure, all_axes = panels(len(others), size=_SIZE if len(others) < 3 else (3.3, 3.3))
    for axes, (goal, x, xs) in zip(all_axes, others, strict=True):
        scatter(axes, x[~outcomes.meets], y[~outcomes.meets], color=GREY, label="breaks a limit")
        scatter(axes, x[outcomes.meets], y[outcomes.meets], color=_BLUE, markersize=4.5, label="breaks none")
        best = outcomes.front[np.argsort(x[outcomes.front])]
        line = "-" if outcomes.merits.shape[1] == 2 and goal.is_objective else ""
        axes.plot(x[best], y[best], f"o{line}", color=_BLUE, fillstyle="none", markersize=8, label="best so far")
        axes.vlines(xs[0], ys[1], ys[2], _RED, linewidth=0.6, alpha=0.5)
        axes.hlines(ys[0], xs[1], xs[2], _RED, linewidth=0.6, alpha=0.5)
        _picks(axes, xs[0], ys[0])
        for end in filter(np.isfinite, goal.interval):
            axes.axvline(end, color="black", linestyle="--", linewidth=0.8)
        axes.set(xlabel=_label(found, goal), xscale=_scale(found, goal))
        axes.set(ylabel=_label(found, first), yscale=_scale(found, first))
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, handletextpad=0.2)
    caption = "Results under the goals' conditions, and the picks with their 90% intervals. Dashed lines are limits."
    return picture(figure, "front", caption)


def progress(found: Suggestion, outcomes: Outcomes) -> Picture | None:
    judges = [judge for judge in found.judges if judge.goal.is_objective and not judge.evidence.is_class][:3]
    if not judges:
        return None
    figure, all_axes = panels(len(judges), size=_SIZE)
    rows = found.plan.campaign.numbers[outcomes.firsts]
    for axes, judge in zip(all_axes, judges, strict=True):
        goal, values = judge.goal, outcomes.values[:, outcomes.goals.index(judge.goal)]
        scatter(axes, rows[~outcomes.meets], values[~outcomes.meets], color=GREY)
        good = np.flatnonzero(outcomes.meets & np.isfinite(values))
        scatter(axes, rows[good], values[good], color=_BLUE, markersize=4.5)
        merits = goal.sign * values[good] if goal.aim is None else -np.abs(values[good] - goal.aim)
        records = good[merits == np.maximum.accumulate(merits)]
        places = rows.max() + max(1, rows.max() / 8 / len(found.table) * 2) * np.arange(1, len(found.table) + 1)
        if len(records):
            steps = np.append(rows[records], places[-1]), np.append(values[records], values[records[-1]])
            axes.step(*steps, where="post", color=_BLUE, linewidth=1)
        centre, lower, upper = judge.belief(found.trials).prediction.columns().values()
        axes.vlines(places, lower, upper, _RED, linewidth=0.6, alpha=0.5)
        _picks(axes, places, centre)
        axes.set(xlabel="row of the data, then the picks", ylabel=_label(found, goal), yscale=_scale(found, goal))
        axes.set_xticks([tick for tick in axes.get_xticks() if 0 <= tick <= rows.max()])
    return picture(figure, "progress", "Progress. The line is the best result so far; grey ones break a limit.")


def finds(backtest: Backtest) -> Picture:
    figure, [axes] = panels(size=_SIZE)
    picks, found, low, high, chance = (np.append(0, own) for own in backtest.table.to_numpy().T[1:])
    axes.fill_between(picks, low, high, color=_BLUE, alpha=0.15, linewidth=0)
    axes.plot(picks, found, "o-", color=_BLUE, label="suggest")
    axes.plot(picks, chance, "--", color=GREY, label="random picks")
    axes.set(xlabel="picks", ylabel=f"found, of {backtest.n_wanted:,}", xticks=picks)
    axes.legend()
    return picture(figure, "finds", "The mean over the campaigns. The band holds eight in ten of them.")


def _picks(axes: Any, x: Any, y: Any) -> None:
    axes.plot(
        x, y, "o", color=_RED, markersize=10, markeredgecolor="white", markeredgewidth=0.5, label="picks", zorder=4
    )
    for number, place in enumerate(list(zip(x, y, strict=True))[:_MOST_LABELS], start=1):
        axes.annotate(str(number), place, color="white", size=7, ha="center", va="center_baseline", zorder=5)


def _label(found: Suggestion, goal: Goal) -> str:
    conditions = next((judge.evidence.conditions for judge in found.judges if judge.goal is goal), None)
    if conditions is None:
        return wrapped(f"{goal.term.text} ({goal.term.unit})" if goal.term.unit else goal.term.text)
    return wrapped(goal.term.label + f" at {conditions_text(conditions)}" * bool(conditions))


def _scale(found: Suggestion, goal: Goal) -> str:
    scales = [judge.model.scale for judge in found.judges if judge.goal is goal]
    return "log" if scales and scales[0].kind == "log" and not scales[0].margin else "linear"
