import os

import pytest

from matlens.errors import InputError
from matlens.runtime import Runtime, limits


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sixteen cores and no limits, until a test writes control files."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "self")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return write


def test_cgroup_2_limits_of_any_ancestor_apply(machine):
    machine({"self": "0::/job/step", "job/step/cpu.max": "max 100000", "job/step/memory.max": "max"})
    assert Runtime().jobs == 16
    machine({"job/cpu.max": "250000 100000", "job/memory.max": "700000000"})
    assert (Runtime().jobs, Runtime().memory) == (3, 700_000_000)


def test_cgroup_1_limits_apply(machine):
    machine({"self": "4:cpu,cpuacct:/a\n3:memory:/b", "cpu,cpuacct/a/cpu.cfs_period_us": "1000"})
    machine({"cpu,cpuacct/a/cpu.cfs_quota_us": "-1", "memory/b/memory.limit_in_bytes": "600000000"})
    assert (Runtime().jobs, Runtime().memory) == (16, 600_000_000)
    machine({"cpu,cpuacct/a/cpu.cfs_quota_us": "2000"})
    assert Runtime().jobs == 2


def test_slurm_sets_the_defaults(machine, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    assert (Runtime().jobs, Runtime().memory, Runtime(jobs=8).jobs) == (4, 400 * 2**20, 8)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "500")
    assert Runtime().memory == 500 * 2**20


def test_asking_for_more_than_there_is_gives_what_there_is_and_says_so(machine, caplog):
    machine({"self": "0::/", "memory.max": "700000000"})
    runtime = Runtime(jobs=64, memory="2GB")
    assert (runtime.jobs, runtime.memory) == (16, 700_000_000)
    assert "16 of the 64 jobs" in caplog.text
    assert "700 MB of memory, not 2 GB" in caplog.text


@pytest.mark.parametrize(
    ("text", "count"),
    [("1GB", 10**9), (" 1 gb", 10**9), ("2GiB", 2**31), ("4G", 2**32), (".5TB", 5 * 10**11), (10**9, 10**9)],
)
def test_sizes(text, count):
    assert limits.parse_size(text) == count


@pytest.mark.parametrize(("text", "seconds"), [(0.5, 0.5), ("10 min", 600), ("2H", 7200), ("01:30:00", 5400)])
def test_durations(text, seconds):
    assert limits.parse_duration(text) == seconds


@pytest.mark.parametrize(
    "options",
    [
        *({"memory": text} for text in ["4", "lots", "-1GB", "0GB", "1,5GB", "", 4]),
        *({"time_limit": text} for text in ["soon", "1:30", "1h30", "-5s", "1,5h", "", 0, float("nan")]),
        *({"jobs": count} for count in [0, -2, 1.5]),
        {"device": "tpu"},
        {"resume": True},
    ],
    ids=str,
)
def test_unclear_options_are_refused(options):
    with pytest.raises(InputError):
        Runtime(**options)
