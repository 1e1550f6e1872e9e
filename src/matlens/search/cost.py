"""What a search will cost, worked out before it starts."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from matlens.errors import InputError
from matlens.expressions.nodes import BYTES_PER_NODE
from matlens.expressions.space import Space
from matlens.runtime import current
from matlens.runtime.limits import format_size, resident_memory
from matlens.search.methods import deep, selection, shortlist
from matlens.search.screening.patches import pass_cost, tile_width
from matlens.search.settings import SearchSettings
from matlens.search.subsets.l0 import gram_bytes, scan_cost

# Beyond these, even a large cluster would work for years.
_MOST_CANDIDATES, _MOST_SUBSETS = 10**15, 10**17
_BYTES_PER_POOLED, _BYTES_PER_FORMULA = 1000, 4000
# Numba, and the modules that write the results, are loaded after the estimate.
_LOADED_LATER = 8e7


@dataclass(frozen=True)
class Cost:
    """The expected cost of one search, good to about a factor of two.

    Attributes:
        n_subsets: Those that l0 goes through; for the deep search, a typical number.
        seconds: On one core of this machine.
        held: The bytes that the search holds throughout.
        working: The further bytes that all workers take at their peak; fewer if memory is short.
    """

    n_candidates: int
    n_subsets: int
    seconds: float
    held: int
    working: int

    def sentence(self, n_searches: int = 1) -> str:
        """The cost of that many such searches on the current runtime, in words; an InputError if they cannot fit."""
        jobs = current().jobs
        memory = resident_memory() + _LOADED_LATER + self.held * min(jobs, n_searches) + self.working
        if min(jobs, n_searches) > 1 and self.held * min(jobs, n_searches) > current().free_memory:
            raise InputError(
                f"Searching {jobs} folds at once needs {format_size(int(memory))}. Lower --jobs, or raise --memory."
            )
        searches = "One search" if n_searches == 1 else f"{n_searches} searches, each"
        return (
            f"{searches} over {self.n_candidates:,} candidates and {self.n_subsets:,} subsets: expect about "
            f"{_duration(self.seconds * n_searches / jobs)} on {jobs} core{'s' * (jobs > 1)} "
            f"and {format_size(int(min(memory, current().memory)))} of memory."
        )


def cost_of(space: Space, settings: SearchSettings, n_tasks: int = 1) -> Cost:
    """The cost of searching a space.

    Raises:
        InputError: If the search cannot fit in the memory, or could never finish.
    """
    n_rows, runtime = space.nodes.n_rows, current()
    pools = _pool_sizes(len(space), n_rows, settings)
    n_subsets = sum(math.comb(pool, size) for size, pool in enumerate(pools, start=1))
    if len(space) > _MOST_CANDIDATES:
        raise InputError(
            f"The space has {len(space):.1e} candidates, too many to screen. Lower the depth or the operations "
            "per term, or use fewer features or operators."
        )
    advice = "Lower the number screened per term (--screened, or nf_sis)"
    if n_subsets > _MOST_SUBSETS:
        raise InputError(f"l0 would go through {n_subsets:.1e} subsets, which would never finish. {advice}.")
    stored = shortlist.capacity(n_rows) if settings.method == "deep" else 0
    held = min(stored, len(space)) * 8 * n_rows + pools[-1] * (20 * n_rows + _BYTES_PER_POOLED)
    held += min(settings.n_best, n_subsets) * settings.largest * n_tasks * _BYTES_PER_FORMULA
    if held > runtime.free_memory:
        raise InputError(
            f"The screened candidates need {format_size(held)}, and {format_size(runtime.free_memory)} is free. "
            + (f"{advice}, or raise --memory." if not stored else "Raise --memory, or lower --jobs.")
        )
    width = tile_width(n_rows, runtime.worker_memory)
    gram = min(8 * n_tasks * pools[-1] ** 2, gram_bytes()) if len(pools) > 1 else 0
    working = runtime.jobs * max(gram, width * (30 * n_rows + 8000))
    held += space.nodes.values.nbytes + len(space.nodes) * BYTES_PER_NODE
    return Cost(len(space), n_subsets, _seconds(space, settings, pools, n_tasks), held, working)


def _pool_sizes(n_candidates: int, n_rows: int, settings: SearchSettings) -> list[int]:
    """The pool on which l0 runs for each size."""
    sizes = range(1, settings.largest + 1)
    if settings.method == "deep":
        pools = [deep.pool_room(size, n_rows) for size in sizes]
    elif settings.method == "sisso":
        pools = [sum(settings.screened()[: None if settings.whole_pool else size]) for size in sizes]
    else:
        pools = [settings.lasso_pool] * len(sizes)
    return [min(pool, n_candidates) for pool in pools]


def _seconds(space: Space, settings: SearchSettings, pools: Sequence[int], n_tasks: int) -> float:
    n_rows, largest, rate = space.nodes.n_rows, settings.largest, _multiply_adds_per_second()

    def passes(count: float, n_vectors: float) -> float:
        return count * (pass_cost(space, round(n_vectors), current().device == "gpu") / rate + 0.003)

    l0 = sum(
        n_tasks * scan_cost(pool, size) * 1e-9 + (size > 1) * pool**2 * n_rows / rate
        for size, pool in enumerate(pools, start=1)
    )
    validating = selection.SIZE_FOLDS * 0.8 * (settings.n_terms is None)
    if settings.method == "deep":
        steps = math.pow(largest, 1.5) * (0.08 + n_rows / 4000)
        one = passes(deep.expected_passes(settings), largest + 1) + steps + 4 * l0
        validation = validating * (passes(largest, largest / 2 + 0.5) + steps / 8)
    else:
        rounds = 1 + (largest - 1) * settings.n_residuals
        one = passes(0.6 * settings.lasso_pool * n_tasks if settings.method == "lasso" else rounds, 1) + l0
        one += pools[-1] * (5e-5 + 3e-8 * n_rows) + 0.2 * (settings.method != "sisso")
        validation = validating * one
    return one * (1 + 0.9 * settings.n_splits * (settings.strategy != "all")) + validation


@cache
def _multiply_adds_per_second() -> float:
    """This machine's rate for single-precision products, less a share for the work around them."""
    matrix, times = np.ones((256, 256), dtype=np.float32), []
    other = matrix.copy()
    for _ in range(3):
        started = time.perf_counter()
        matrix @ other
        times.append(time.perf_counter() - started)
    return 0.8 * 256**3 / min(times)


def _duration(seconds: float) -> str:
    """
    >>> [_duration(seconds) for seconds in (0.2, 75, 400, 9000, 1e6)]
    ['1 s', '75 s', '7 min', '2.5 h', '12 days']
    """
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172_800 else f"{seconds / 86_400:,.0f} days"
