from math import comb

import jax
import numpy as np
import pytest

from matlens.errors import InputError
from matlens.expressions.grammar import Depth
from matlens.expressions.variables import Variable
from matlens.runtime import Runtime, limits
from matlens.search.engine import estimate
from matlens.search.settings import SearchSettings


def cost(n_rows=435, n_columns=12, **settings):
    values = np.random.default_rng(0).uniform(1, 2, (n_rows, n_columns))
    return estimate([Variable(f"x{i}") for i in range(n_columns)], values, SearchSettings(**settings))


def test_the_number_of_triples_and_their_time_are_stated_first():
    small, large = (cost(method="sisso", n_terms=3, n_screened=n) for n in (100, 10_000))
    assert large.n_subsets == 10_000 + comb(20_000, 2) + comb(30_000, 3)
    assert large.seconds > 1000 * small.seconds
    assert large.held > small.held
    assert f"{large.n_candidates:,} candidates and {large.n_subsets:,} subsets" in large.sentence()


def test_a_job_that_cannot_fit_or_finish_names_the_setting_to_lower():
    with pytest.raises(InputError, match=r"never finish\. Lower the number screened"):
        cost(method="sisso", n_terms=5, n_screened=50_000)
    with Runtime(memory=int((limits.resident_memory() + 2e8) / 0.9)):
        with pytest.raises(InputError, match=r"is free\. Lower the number screened"):
            cost(method="sisso", n_terms=2, n_screened=50_000)
        with pytest.raises(InputError, match="Lower the depth"):
            cost(n_columns=20, space=Depth(4))


def test_asking_for_a_gpu_that_is_not_there(monkeypatch):
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    with Runtime(device="gpu"), pytest.raises(InputError, match="JAX finds no GPU"):
        cost()
