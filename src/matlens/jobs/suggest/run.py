"""From a campaign's spreadsheet and its goals to the next batch."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from matlens.arrays import Floats, Ints
from matlens.design.batch import Chooser, Pick, spread_out, total
from matlens.design.embedding import Embedding
from matlens.design.judges import Judge
from matlens.design.pool import Pool
from matlens.design.space import Space
from matlens.design.surrogate import Belief
from matlens.design.trials import Trials, joined
from matlens.errors import InputError
from matlens.jobs.suggest.backtest import replay
from matlens.jobs.suggest.evidence import encodings
from matlens.jobs.suggest.findings import Suggestion
from matlens.jobs.suggest.plan import SuggestPlan, plan_campaign, plan_space
from matlens.jobs.suggest.repeats import twins_of, under_its_conditions
from matlens.jobs.suggest.settings import SuggestSettings
from matlens.jobs.suggest.sheet import lab_sheet
from matlens.models.ensemble.design import FAMILIAR
from matlens.runtime.native_threads import single_threaded
from matlens.wording import counted, figure

_CHUNK, _SCORED_AT_ONCE = 8192, 2048
_LISTED, _LISTED_FROM_FILE = 300_000, 5_000_000
# Every candidate is scored if there are no more pairs of a candidate and a result than this.
_MOST_PAIRS = 10**8
_SAMPLE, _SHORTLIST, _MOST_PENDING = 1000, 4000, 1500
# A limit is out of reach if it is this many spreads from every candidate's prediction.
_HOPELESS = 12


def suggest(
    data: Any, goals: str | Sequence[str] = (), batch: int = 6, *, backtest: bool = False, **settings: Any
) -> Any:
    """The next alloys to make, as a :class:`~matlens.jobs.suggest.findings.Suggestion`. The data are never changed.

    ``suggest("melts.csv", ["max:hardness", "density<8"], 6, elements="Al,Cr,Mo,Nb,Ti").table``

    Args:
        data: A file or data frame with every trial so far. A row without results is pending.
        backtest: Replay campaigns on the data instead, and return a :class:`~matlens.jobs.suggest.backtest.Backtest`.
        settings: The fields of :class:`~matlens.jobs.suggest.settings.SuggestSettings`.
    """
    import scipy.linalg  # noqa: F401  (its threads can be limited only once it is loaded)

    with single_threaded:  # the matrices are small, and the picks must not depend on the number of cores
        plan = plan_campaign(data, SuggestSettings(goals=goals, batch=batch, **settings))
        return replay(plan) if backtest else choose(plan, plan_space(plan))


def choose(plan: SuggestPlan, space: Space) -> Suggestion:
    settings, known, random = plan.settings, plan.campaign.trials, np.random.default_rng(plan.settings.seed)
    points, removed, is_whole = _allowed(plan, space, random)
    sample = _trials(plan, space, points[np.sort(random.permutation(len(points))[:_SAMPLE])])
    judges = [Judge.of(own, sample, settings.seed) for own in plan.evidence if own.is_enough]
    pending = np.flatnonzero(plan.is_pending & plan.is_complete)[-_MOST_PENDING:]
    n_allowed, n_tried, beliefs = len(points) if is_whole else None, len(points), list[Belief]()
    leader = None
    if plan.evidence[0].is_enough:
        measured = np.flatnonzero(plan.is_allowed & plan.has_result)
        if (is_alike := under_its_conditions(plan.evidence[0], known)[measured]).sum() > 1:
            measured = measured[is_alike]  # under other conditions, what there is to beat would be a guess
        chooser = Chooser.of(judges, plan.exact_objectives, settings.explore, known.take(measured), sample)
        leader = None if chooser.leader is None else int(measured[chooser.leader])
        points, n_tried = _shortlist(plan, space, chooser, points, is_whole, random)
    else:
        judges, points = [], points[np.sort(random.permutation(len(points))[: _SHORTLIST + len(known)])]
    trials = _trials(plan, space, points)
    if not np.any((twins := twins_of(plan, trials)) >= 0):
        raise InputError(f"Every candidate is in {plan.sheet.table.name} already. Widen the space, or add candidates.")
    if judges:
        awaited = np.concatenate([twins, np.full(len(pending), -1)])
        is_dense = not isinstance(space.materials, Pool) or space.size > _SHORTLIST
        picks, beliefs = chooser.batch(
            _with(trials, known.take(pending)), len(trials) + np.arange(len(pending)), awaited, settings.batch, is_dense
        )
        _check_in_reach(judges, beliefs)
    else:
        picks = _first_batch(plan, trials, twins, random)
    places = np.array([pick.place for pick in picks])
    table = lab_sheet(plan, space, points[places], trials.take(places), picks, judges)
    return Suggestion(table, plan, space, trials.take(places), tuple(judges), removed, n_allowed, n_tried, leader)


def _trials(plan: SuggestPlan, space: Space, points: Ints) -> Trials:
    return space.trials(points).under(plan.inputs.fixed)


def _with(trials: Trials, others: Trials) -> Trials:
    """The candidates followed by other trials, which may lack some of their columns."""
    lacking = {header: np.nan for header in trials.columns if header not in others.columns}
    return joined([trials, others.under(lacking)], list(trials.columns)) if len(others) else trials


def _shortfall(plan: SuggestPlan, trials: Trials) -> Floats:
    gaps = [np.isnan(goal.term.values(trials.__getitem__)) for goal in plan.exact_objectives]
    return np.asarray(sum([*gaps, *(own.shortfall(trials.__getitem__) for own in plan.filters)], np.zeros(len(trials))))


def _allowed(plan: SuggestPlan, space: Space, random: np.random.Generator) -> tuple[Ints, dict[str, int], bool]:
    """Points that pass the exact limits, how many each limit removed, and whether the whole space was gone through."""
    is_whole = space.size <= (_LISTED_FROM_FILE if isinstance(space.materials, Pool) else _LISTED)
    points = space.sample(space.size if is_whole else _CHUNK, random)
    if not plan.exact:
        return points, {}, is_whole
    if not is_whole and np.sum(_shortfall(plan, _trials(plan, space, points)) == 0) < _SAMPLE // 4:
        points = space.search(lambda own: -_shortfall(plan, _trials(plan, space, own))[:, None], random)[0]
    kept, removed, seen = np.ones(len(points), bool), Counter[str](), dict[str, list[Any]]()
    for start in range(0, len(points), _CHUNK):
        trials, own = _trials(plan, space, points[start : start + _CHUNK]), kept[start : start + _CHUNK]
        for goal in plan.exact:
            values = goal.term.values(trials.__getitem__)
            passes = np.isfinite(values) if goal.is_objective or not goal.test else goal.test.passes(values)
            removed[goal.text] += int(np.sum(own & ~passes))
            seen.setdefault(goal.text, []).append(values[own])
            own &= passes
    if not kept.any():
        raise _nothing_left(plan, space, {text: np.concatenate(parts) for text, parts in seen.items()}, is_whole)
    return points[kept], dict(+removed) if is_whole else {}, is_whole


def _nothing_left(plan: SuggestPlan, space: Space, seen: dict[str, Any], is_whole: bool) -> InputError:
    """Name the limit that removed the last candidates, and how near they came."""
    *earlier, last = [goal for goal in plan.exact if len(seen[goal.text])]
    values, among = (
        seen[last.text],
        " that pass " + " and ".join(repr(goal.text) for goal in earlier) if earlier else "",
    )
    if last.term.unit is None:
        nearest = f"They have: {', '.join(sorted(set(map(str, values)))[:12])}"
    elif np.isnan(values).all():
        nearest = f"Its value is unknown for all of them; a table of properties must cover {', '.join(space.symbols)}"
    else:
        nearest = f"They go from {figure(np.nanmin(values))} to {figure(np.nanmax(values))} {last.term.unit}".strip()
    found = "None" if is_whole else "A search found that none"
    return InputError(
        f"{found} of the candidates{among} meets {last.text!r}. {nearest}. Loosen it, or widen the space."
    )


def _shortlist(
    plan: SuggestPlan, space: Space, chooser: Chooser, points: Ints, is_whole: bool, random: np.random.Generator
) -> tuple[Ints, int]:
    """The points among which the batch is chosen, and how many were scored to find them."""

    def worth(own: Ints) -> Floats:
        if len(own) > _SCORED_AT_ONCE:
            return np.vstack([worth(part) for part in np.array_split(own, len(own) // _SCORED_AT_ONCE + 1)])
        trials = _trials(plan, space, own)
        found = np.tile(-1e7 * _shortfall(plan, trials)[:, None], len(chooser.bars))
        if (passes := found[:, 0] == 0).any():
            found[passes] = chooser.worth(trials.take(passes))
        return found

    size = _SHORTLIST + len(plan.campaign.trials)
    if is_whole and len(points) <= size:
        return points, len(points)
    if is_whole and len(points) * sum(len(judge.model.points) + 200 for judge in chooser.judges) <= _MOST_PAIRS:
        values = worth(points)
    else:
        points, values = space.search(worth, random, random.permutation(points)[: _CHUNK // 4])
    n_tried, passes = len(points), values[:, 0] > -1e7
    points, values = points[passes], values[passes]
    # The best, and ever fewer of those further down, where later picks may have to go.
    ranks = np.append(np.arange(min(size // 2, len(points))), np.geomspace(1, len(points), size).astype(int) - 1)
    leaders = np.argsort(-values, axis=0, kind="stable")[: _SHORTLIST // 4 // values.shape[1]].ravel()
    return points[np.union1d(np.argsort(-total(values), kind="stable")[ranks], leaders)], n_tried


def _first_batch(plan: SuggestPlan, trials: Trials, twins: Ints, random: np.random.Generator) -> list[Pick]:
    labels, places = np.unique(twins, return_index=True)
    places, columns = places[labels >= 0], encodings(plan.inputs, plan.inputs.free)
    embedding, points = Embedding.of(trials, columns)
    made = plan.campaign.trials.take(plan.is_complete)
    taken = embedding.points(made) if len(made) else points[:0]
    picks = spread_out(points[places], taken, embedding.kinds != FAMILIAR, plan.settings.batch, random)
    return [pick._replace(place=int(places[pick.place])) for pick in picks]


def _check_in_reach(judges: Sequence[Judge], beliefs: Sequence[Belief]) -> None:
    for judge, belief in zip(judges, beliefs, strict=True):
        if judge.goal.is_objective or judge.evidence.is_class:
            continue
        (low, high), scale, observed = judge.interval, judge.model.scale, judge.evidence.rows.observed
        gaps = -judge.merit(belief, 0) * judge.model.unit / belief.prediction.spread
        if low >= scale.high or high <= scale.low or gaps.min() > _HOPELESS:
            way = "max" if low > observed.max() else "min"
            raise InputError(
                f"No candidate can be expected to meet {judge.goal.text!r}: the {counted(len(observed), 'result')} of "
                f"{judge.goal.term.label!r} go from {figure(observed.min())} to {figure(observed.max())}. Check the "
                f"limit and its unit, or work towards it with {way}:{judge.goal.term.text}."
            )
