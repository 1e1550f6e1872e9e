import pytest

from matlens.runtime import limits


@pytest.fixture
def many_cores(monkeypatch):
    """Let a test have the threads that it asks for, whatever the machine."""
    monkeypatch.setattr(limits, "core_limit", lambda: 8)
