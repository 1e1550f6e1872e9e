import numpy as np
import pandas as pd
import pytest

from matlens.runtime import limits


@pytest.fixture(scope="session")
def planted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0.5, 3, (60, 5)), columns=list("abcde"))
    return table.assign(y=table.a * table.b - 2 / table.c + rng.normal(0, 0.05, len(table)))


@pytest.fixture
def many_cores(monkeypatch):
    """Let a test have the threads that it asks for, whatever the machine."""
    monkeypatch.setattr(limits, "core_limit", lambda: 8)
