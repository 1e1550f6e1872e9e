import signal

import pytest


@pytest.fixture(autouse=True)
def _interruptible():
    """A test run that was started in the background would otherwise ignore the Ctrl-C that some tests send."""
    outer = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, outer)
