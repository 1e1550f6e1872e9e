"""Why work should end early: the time limit, Ctrl-C, or a caller that no longer wants the result."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

Reason: TypeAlias = Literal["time limit", "interrupt"]

_log = logging.getLogger(__name__)


class Stop:
    """What all the work of one run consults. Once it is due it stays due.

    Attributes:
        heeded: The reason, once some work has been told to stop; results may then be incomplete.
    """

    def __init__(self, seconds: float = math.inf) -> None:
        self.deadline = time.monotonic() + seconds
        self.interrupted = False
        self.heeded: Reason | None = None

    def due(self) -> bool:
        return self.interrupted or time.monotonic() > self.deadline

    def heed(self) -> None:
        self.heeded = "interrupt" if self.interrupted else "time limit"

    @contextmanager
    def on_interrupt(self) -> Iterator[None]:
        """Let the first Ctrl-C make the stop due and the second abort, unless the program has a handler."""
        in_main = threading.current_thread() is threading.main_thread()
        if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _interrupt(self, *_: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        _log.warning("Stopping, and keeping what is finished. Press Ctrl-C again to abort.")
