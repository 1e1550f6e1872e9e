"""The one place where work is spread over workers."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Self, TypeVar

from threadpoolctl import threadpool_limits

_Shared = TypeVar("_Shared")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_current: ContextVar["Runtime | None"] = ContextVar("matlens_runtime", default=None)


class Runtime:
    """Limits and workers for all matlens work inside a ``with`` block."""

    def __init__(
        self,
        jobs: int | None = None,
        memory: int | None = None,
        device: str = "cpu",
        time_limit: float | None = None,
    ) -> None:
        self.jobs = jobs or len(os.sched_getaffinity(0))
        self.memory = memory or 8 * 2**30
        self.device = device
        self.deadline = time.time() + time_limit if time_limit else float("inf")

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    @property
    def worker_memory(self) -> int:
        """The bytes that one work unit may allocate."""
        return self.memory // (2 * self.jobs)

    def should_stop(self) -> bool:
        """Whether the time is up, or the user has interrupted."""
        return time.time() > self.deadline

    def map(
        self,
        function: Callable[[_Shared, _Item], _Result],
        shared: _Shared,
        items: Sequence[_Item],
        *,
        label: str = "",
        key: object = None,
    ) -> Iterator[_Result]:
        """Yield ``function(shared, item)`` for each item in order. Maps inside the function run serially."""

        def run(item: _Item) -> _Result:
            inner = Runtime(1, self.memory // self.jobs, self.device)
            inner.deadline = self.deadline
            with inner:
                return function(shared, item)

        if self.jobs == 1 or len(items) == 1:
            yield from (function(shared, item) for item in items)
            return
        with threadpool_limits(1), ThreadPoolExecutor(self.jobs) as pool:
            yield from pool.map(lambda item: copy_context().run(run, item), items)


def current() -> Runtime:
    """The runtime of the enclosing ``with`` block, or one with the machine's defaults."""
    return _current.get() or Runtime()
