import numpy as np
import pytest

from matlens.expressions.grammar import Depth
from matlens.expressions.operators import OVER, TIMES
from matlens.search.screening import scan, sketch, tiles
from matlens.search.screening.leaders import Request
from matlens.search.screening.memory import TileMemory
from matlens.search.screening.patches import keys_at
from matlens.search.screening.scan import screen
from matlens.search.screening.tiles import Precision, ProductTiles

N_ROWS = 130
KINDS = {
    "plain": lambda x: x,
    "with poles": lambda x: x - 1.2,
    "heavy tails": lambda x: x**6 * [1e-9, 1, 1e12, 1],
    "nearly constant": lambda x: 5 + 1e-3 * x,
}


@pytest.fixture
def outcomes(monkeypatch):
    """Small families are sketched too. The list gets what the sketch gives for each tile."""
    seen, dots = [], sketch.Sketch.dots
    monkeypatch.setattr(tiles, "LEAST_NODES", 8)
    monkeypatch.setattr(tiles, "LEAST_THRESHOLD", 0)
    monkeypatch.setattr(sketch.Sketch, "dots", lambda *given: seen.append(dots(*given)) or seen[-1])
    return seen


def problem_of(posed, kind, **options):
    rng = np.random.default_rng(0)
    values = KINDS[kind](rng.uniform(1, 3, (N_ROWS, 4)))
    target = values[:, 0] * values[:, 1] / values[:, 2]
    target += rng.normal(0, 0.1 * target.std(), N_ROWS)
    return posed(values, target, space=Depth(2, ("+", "-", "*", "/", "exp")), **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"weights": np.geomspace(0.01, 5, N_ROWS)}])
@pytest.mark.parametrize("threshold", [0.001, 0.9, 50])
def test_sketched_bounds_are_never_below_exact_scores(posed, outcomes, kind, options, threshold):
    space, problem = problem_of(posed, kind, **options)
    probe = problem.start[0]
    for family in (own for own in space.families if getattr(own, "operators", ()) in [(TIMES,), (OVER,)]):
        own = ProductTiles(space.nodes, probe, family, slice(0, len(family.right)), Precision.of(np.float32, N_ROWS))
        own.threshold = threshold
        bounds, first, _ = own.bounds(slice(0, len(family.left)))
        keys = keys_at(family, 0, first, bounds.shape, np.arange(bounds.size))
        real = np.isin(keys, np.concatenate(list(family.chunks(10_000))))
        assert (bounds.ravel()[real] >= probe.project(space.nodes.evaluate(keys[real])).scores - 1e-6).all()
    assert outcomes
    assert kind != "plain" or threshold == 0.9 or (outcomes[-1] is None) == (threshold < 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sketch_changes_no_pass(posed, outcomes, monkeypatch, kind):
    space, problem = problem_of(posed, kind)
    noise = problem.probe_for(np.random.default_rng(1).normal(size=N_ROWS), problem.start[0].basis)[0]
    monkeypatch.setattr(scan, "_STACKED_ROWS", 32)

    memory = TileMemory(2**30)
    found = [screen(space, Request(probe, 10, memory=memory)) for probe in (problem.start[0], noise)]
    assert outcomes
    monkeypatch.setattr(tiles, "LEAST_ROWS", N_ROWS + 1)
    np.testing.assert_array_equal(found, [screen(space, Request(probe, 10)) for probe in (problem.start[0], noise)])
