import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from matlens.errors import InputError
from matlens.runtime import Runtime, checkpoints, current
from matlens.runtime.digest import digest

pytestmark = pytest.mark.usefixtures("many_cores")
JOB = {"data": np.arange(4.0), "settings": {"terms": 2}}


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(checkpoints, "WORTH_SECONDS", 0.0)
    monkeypatch.setattr(checkpoints, "_LONGEST_INTERVAL", 0.0)


def square(calls, item):
    calls.append(item)
    return {"square": np.array([item**2])}


def run(folder, items, job=JOB, key="squares", function=square, **options):
    """The squares, and the items that had to be computed."""
    calls = []
    with Runtime(checkpoints=folder, **options) as runtime:
        runtime.begin(job)
        squares = [int(state["square"][0]) for state in runtime.map(function, calls, items, key=key)]
    return squares, sorted(calls)


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_missing_work_is_done_on_resuming(tmp_path, eager, jobs):
    run(tmp_path, [1, 3], jobs=jobs)
    assert run(tmp_path, range(5), resume=True, jobs=jobs) == ([0, 1, 4, 9, 16], [0, 2, 4])
    assert run(tmp_path, range(5), resume=True, jobs=jobs) == ([0, 1, 4, 9, 16], [])
    assert run(tmp_path, [1], key="other", resume=True) == ([1], [1])


def test_quick_work_leaves_nothing_behind(tmp_path):
    run(tmp_path / "checkpoints", range(100))
    assert not list(tmp_path.iterdir())


def test_short_units_are_written_together_and_as_they_were_returned(tmp_path, monkeypatch):
    def slow(calls, item):
        time.sleep(0.002)
        return square(calls, item)

    monkeypatch.setattr(checkpoints, "WORTH_SECONDS", 0.05)
    with Runtime(jobs=1, checkpoints=tmp_path) as runtime:
        runtime.begin(JOB)
        for state in runtime.map(slow, [], range(40), key="squares"):
            state["square"] += 1000
    assert 2 < len(list(tmp_path.iterdir())) < 30
    assert run(tmp_path, range(40), function=slow, resume=True) == ([i**2 for i in range(40)], [])


def test_work_that_was_cut_short_is_not_kept(tmp_path, eager):
    def unit(calls, item):
        while item == 2 and stalls and not current().should_stop():
            time.sleep(0.005)
        return square(calls, -99 if current().should_stop() else item)

    stalls = True
    assert run(tmp_path, range(4), function=unit, jobs=1, time_limit=0.5)[0][2:] == [9801, 9801]
    stalls = False
    squares, computed = run(tmp_path, range(4), function=unit, resume=True)
    assert (squares, computed[-2:]) == ([0, 1, 4, 9], [2, 3])


def test_work_inside_a_unit_is_kept_until_the_unit_is_done(tmp_path, eager):
    def outer(calls, item):
        total = sum(state["square"] for state in current().map(square, calls, range(item), key="inner"))
        if fails:
            raise MemoryError
        return {"square": total}

    fails = True
    with pytest.raises(MemoryError):
        run(tmp_path, [4], function=outer)
    fails = False
    assert run(tmp_path, [4], function=outer, resume=True) == ([14], [])
    assert [path.is_file() for path in tmp_path.iterdir()] == [True, True]


@pytest.mark.parametrize(("part", "value"), [("data", np.arange(4.0) + 1e-12), ("settings", {"terms": 3})])
def test_another_job_is_refused_and_the_checkpoints_stay(tmp_path, eager, part, value):
    run(tmp_path, [1])
    with pytest.raises(InputError, match=f"differs in its {part}\\."):
        run(tmp_path, [1], job=JOB | {part: value}, resume=True)
    with pytest.raises(InputError, match=r"unfinished run.*--resume"):
        run(tmp_path, [1])
    assert run(tmp_path, [1], resume=True) == ([1], [])
    assert run(tmp_path, [1], overwrite=True) == ([1], [1])


def test_a_damaged_checkpoint_is_done_again(tmp_path, eager, caplog):
    run(tmp_path, [3])
    (saved,) = (path for path in tmp_path.iterdir() if not path.name.startswith("job"))
    saved.write_bytes(saved.read_bytes()[:-30])
    assert run(tmp_path, [3], resume=True) == ([9], [3])
    assert "done again" in caplog.text


def test_discarding_spares_other_files(tmp_path, eager):
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, [1, 2])
    Runtime(checkpoints=tmp_path).discard_checkpoints()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_folder_that_cannot_be_written_is_reported_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write .*choose a folder"):
        run(tmp_path / "file" / "checkpoints", [], jobs=1)


@dataclass
class Settings:
    terms: int


def test_digests_tell_different_values_apart():
    values = [
        *(None, 1, 1.0, "1", True, [1], [[1]], [1, []], [[1], []], ["a", "b"], ["a';'b"], {"a": 1}, {1}),
        *(np.zeros(2), np.zeros((1, 2)), np.zeros(2, int), np.zeros(0), np.array(["a", None]), range(2)),
        *(np.add, np.exp, SimpleNamespace(a=1), SimpleNamespace(a=2)),
        *(Settings(1), Settings(2), pd.DataFrame({"a": ["x"]}), pd.DataFrame({"b": ["x"]})),
    ]
    assert len(set(map(digest, values))) == len(values)
    assert digest(np.eye(2, 3).T) == digest(np.eye(3, 2))
