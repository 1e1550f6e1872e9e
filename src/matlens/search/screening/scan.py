"""One pass over a space: the exact best candidates under a probe, without storing the last level."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from matlens.arrays import Floats, Ints, State
from matlens.expressions.families import Crossing, Listing
from matlens.expressions.space import Space
from matlens.runtime import current
from matlens.search.screening.leaders import Leaders, Request
from matlens.search.screening.patches import Patch, keys_at, pass_cost, suits_gpu, tile_width, work_units
from matlens.search.screening.tiles import LOOSE_ALLOWED, LOOSE_SHARE, Precision, column_bounds, tiles_for

_STACKED_ROWS = 512
_LONG_PASS = 4e10


def screen(space: Space, request: Request) -> tuple[Ints, Floats]:
    """The keys and scores of the best distinct candidates, best first.

    If the runtime says stop, they are the best of those seen.
    """
    runtime, n_vectors = current(), len(request.probe.basis)
    units = work_units(
        space, n_vectors, tile_width(space.nodes.n_rows, runtime.worker_memory), runtime.jobs, runtime.device == "gpu"
    )
    leaders = run_pass(space, units, n_vectors, _screen_patch, Leaders, request)
    return leaders.keys, leaders.scores


def run_pass(
    space: Space,
    units: list[list[Patch]],
    n_vectors: int,
    visit: Callable[..., None],
    kind: type[Leaders],
    *arguments: Any,
) -> Leaders:
    """Merge the leaders of all units. Each makes ``kind(nodes, *arguments)``, to which ``visit`` offers a patch."""
    leaders, long = kind(space.nodes, *arguments), pass_cost(space, n_vectors) > _LONG_PASS
    label, key = ("Screening", (arguments, space.families, space.nodes.values)) if long else ("", None)
    for found in current().map(_screen_unit, (space, visit, kind, arguments), units, label=label, key=key):
        leaders.merge(**found)
    return leaders


def _screen_unit(shared: tuple[Space, Callable[..., None], type[Leaders], tuple[Any, ...]], unit: list[Patch]) -> State:
    space, visit, kind, arguments = shared
    leaders = kind(space.nodes, *arguments)
    for patch in unit:
        if patch[:2] == (0, 0) or not current().should_stop():  # the simplest candidates are always seen
            visit(leaders, space.families[patch.family], patch)
    return {"keys": leaders.keys, "scores": leaders.scores, "labels": leaders.labels}


def _screen_patch(leaders: Leaders, family: Listing | Crossing, patch: Patch) -> None:
    if current().on_gpu and suits_gpu(patch):
        from matlens.search.screening.gpu import screen_patch

        screen_patch(leaders, family, patch)
    elif isinstance(family, Listing):
        screen_listed(leaders, family.keys[patch.first : patch.last])
    else:
        _screen_crossing(leaders, family, patch)


def screen_listed(leaders: Leaders, keys: Ints) -> None:
    """Offer the leaders those of the listed candidates that may belong among them."""
    size = max(8, 2**16 // leaders.nodes.n_rows)
    chunks = (leaders.nodes.evaluate(chunk) for chunk in Listing(keys).chunks(size))
    bounds = np.concatenate([column_bounds(leaders.request.probe, columns) for columns in chunks])
    leaders.consider(bounds, keys.take)


def _screen_crossing(leaders: Leaders, family: Crossing, patch: Patch) -> None:
    nodes, probe = leaders.nodes, leaders.request.probe
    right = slice(patch.first_right, patch.last_right)
    prepare = partial(tiles_for(family), nodes, probe, family, right, memory=leaders.request.memory)
    tiles = prepare(Precision.of(np.float32, nodes.n_rows))
    stacked = min(_STACKED_ROWS, tile_width(nodes.n_rows, current().worker_memory))
    height = max(stacked // (len(probe.basis) + 1), stacked // 4)
    for first in range(patch.first, patch.last, height):
        left = slice(first, min(first + height, patch.last))
        if not (np.minimum(family.stop[left], right.stop) > np.maximum(family.start[left], right.start)).any():
            continue
        tiles.threshold = leaders.threshold
        bounds, first_right, loose = tiles.bounds(left)
        if loose > LOOSE_SHARE * bounds.size + LOOSE_ALLOWED and tiles.precision.dtype is np.float32:
            tiles = prepare(Precision.of(np.float64, nodes.n_rows))
            bounds, first_right, _ = tiles.bounds(left)
        leaders.consider(bounds.ravel(), partial(keys_at, family, first, first_right, bounds.shape))
