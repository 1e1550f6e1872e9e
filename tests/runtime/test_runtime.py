import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from matlens.errors import InputError
from matlens.runtime import Runtime, current, limits
from matlens.runtime.runtime import AHEAD

pytestmark = pytest.mark.usefixtures("many_cores")


def call(function, item):
    return function(item)


def test_results_come_in_order_while_units_run_side_by_side():
    second_done = threading.Event()

    def unit(item):
        if item == 0:
            assert second_done.wait(10)
        second_done.set()
        return item

    with Runtime(jobs=2) as runtime:
        assert list(runtime.map(call, unit, range(50))) == list(range(50))
        assert list(runtime.map(call, unit, [])) == []


def test_few_results_are_held_for_a_slow_reader():
    started = []
    with Runtime(jobs=2) as runtime:
        results = runtime.map(call, started.append, range(10_000))
        next(results)
        time.sleep(0.05)
        assert len(started) <= 2 * AHEAD


@pytest.mark.parametrize(("n_items", "inner_jobs"), [(1, 4), (2, 2), (3, 1), (9, 1)])
def test_inner_maps_get_the_workers_that_the_outer_leaves_idle(n_items, inner_jobs):
    together = threading.Barrier(4 if n_items < 3 else 1, timeout=10)

    def inner(_):
        together.wait()
        return threading.get_ident()

    def outer(_):
        return current().jobs, len(set(current().map(call, inner, range(4))))

    with Runtime(jobs=4) as runtime:
        assert set(runtime.map(call, outer, range(n_items))) == {(inner_jobs, inner_jobs)}


def test_an_error_reaches_the_caller_and_ends_the_other_units():
    running, ended = threading.Event(), threading.Event()

    def unit(item):
        if item == 0:
            running.wait(10)
            raise InputError("bad row")
        running.set()
        while not current().should_stop():
            time.sleep(0.001)
        ended.set()

    with Runtime(jobs=2) as runtime:
        with pytest.raises(InputError, match="bad row"):
            list(runtime.map(call, unit, range(2)))
        assert ended.wait(10)
        assert not runtime.should_stop()
        assert runtime.stopped is None


@pytest.mark.parametrize("jobs", [1, 2])
def test_native_libraries_use_one_thread_inside_and_are_restored(jobs):
    import sklearn.ensemble  # noqa: F401  (loads OpenMP)

    def counts(_=None):
        return {library["num_threads"] for library in threadpool_info()}

    with threadpool_limits(2):
        before, environment = counts(), dict(os.environ)
        assert list(Runtime(jobs=jobs).map(call, counts, range(2))) == [{1}, {1}]
        assert (counts(), dict(os.environ)) == (before, environment)


def test_a_library_that_is_imported_late_is_limited_too():
    script = """
import matlens, threadpoolctl
with matlens.Runtime(jobs=1):
    import scipy.linalg
    print({library["num_threads"] for library in threadpoolctl.threadpool_info()})
print({library["num_threads"] for library in threadpoolctl.threadpool_info()} == {2})
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    inside, restored = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert inside == b"{1}"
    assert restored == b"True" or os.cpu_count() == 1


def test_the_memory_left_counts_what_the_process_holds_and_is_shared_among_workers():
    with Runtime(jobs=2, memory=int((limits.resident_memory() + 400e6) / 0.9)) as runtime:
        before = runtime.free_memory
        held = np.ones(100_000_000, np.uint8)
        assert before - runtime.free_memory == pytest.approx(held.nbytes, rel=0.2)
        assert runtime.free_memory / 8 < runtime.worker_memory <= runtime.free_memory / 4
        shares = list(runtime.map(call, lambda _: (current().free_memory, current().worker_memory), range(2)))
        for free, each in shares:
            assert free == pytest.approx(runtime.free_memory / 2, rel=0.1)
            assert each <= free / 2


def test_a_bound_below_what_the_process_holds_is_refused():
    with pytest.raises(InputError, match=r"already holds .* Raise --memory"), Runtime(memory="5MB"):
        pass


def test_the_time_limit_reaches_workers_and_is_reported_only_if_heeded():
    with Runtime(jobs=2, time_limit=0.001) as runtime:
        time.sleep(0.002)
        assert runtime.stopped is None
        assert list(runtime.map(call, lambda _: current().should_stop(), range(3))) == [True] * 3
    assert runtime.stopped == "time limit"


def test_the_first_interrupt_stops_and_the_second_aborts():
    with Runtime(jobs=2) as runtime:
        assert not runtime.should_stop()
        signal.raise_signal(signal.SIGINT)
        assert all(runtime.map(call, lambda _: current().should_stop(), range(3)))
        assert runtime.stopped == "interrupt"
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_labelled_work_reports_progress_from_workers_too():
    events = []

    def fold(_):
        return list(current().map(pow, 2, range(3))), list(current().track("ab", label="epochs"))

    with Runtime(jobs=2, progress=events.append) as runtime:
        assert list(runtime.map(call, fold, range(3), label="folds")) == [([1, 2, 4], ["a", "b"])] * 3
    folds = [(event.done, event.finished) for event in events if event.label == "folds"]
    assert folds == [(0, False), (1, False), (2, False), (3, False), (3, True)]
    ends = {event.id: (event.label, event.done, event.total) for event in events if event.finished}
    assert sorted(ends.values()) == [("epochs", 2, 2)] * 3 + [("folds", 3, 3)]
