import errno
import io
import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matlens.errors import InputError
from matlens.runtime import archive
from matlens.runtime.archive import DamagedArchive, read_archive, write_archive

keys = st.sampled_from(["$array", "$float", "$$", "a"]) | st.text(max_size=3)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["nan", "Å"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.dictionaries(keys, values, max_size=3))
def test_any_plain_state_comes_back(tmp_path_factory, state):
    path = tmp_path_factory.getbasetemp() / "state.zip"
    write_archive(path, state)
    assert repr(read_archive(path)) == repr(state)


def test_arrays_keep_shape_type_and_values_and_equal_states_give_equal_bytes(tmp_path):
    arrays = [np.arange(6).reshape(2, 3).T, np.zeros((0, 3)), np.array([np.nan], "f4"), np.array(True)]
    write_archive(tmp_path / "a", {"arrays": arrays})
    write_archive(tmp_path / "b", {"arrays": arrays})
    for found, expected in zip(read_archive(tmp_path / "a")["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
        assert found.flags.writeable
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("value", [np.array(["a"]), np.array([None]), {1: 2}, object()])
def test_what_is_not_plain_is_not_written(tmp_path, value):
    with pytest.raises(TypeError):
        write_archive(tmp_path / "a", {"value": value})
    assert not list(tmp_path.iterdir())


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("document", "member", "cause"),
    [
        ({"a": {"$array": 0}}, npy(np.array([{}])), "not numbers"),
        ({"a": {"$array": 0}}, npy(np.zeros(4)).replace(b"(4,), }      ", b"(4000000,), }"), "shape"),
        ({"a": {"$array": 1}}, npy(np.zeros(4)), "arrays/1.npy"),
        ({"a": [{"$array": 0}] * 2}, npy(np.zeros(4)), "twice"),
        ({"a": {"$array": 0}}, npy(np.zeros(4)).replace(b"}", b"("), "header"),
        ({"a": {"$array": 0}}, npy(np.zeros(2000)), "unpack to more"),
        ([1], b"", "no JSON object"),
    ],
    ids=range(7),
)
def test_an_altered_archive_is_refused(tmp_path, monkeypatch, document, member, cause):
    monkeypatch.setattr(archive, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a", "w") as altered:
        altered.writestr("state.json", json.dumps(document))
        altered.writestr("arrays/0.npy", member)
    with pytest.raises(DamagedArchive, match=cause):
        read_archive(tmp_path / "a")


def test_no_damaged_byte_goes_unnoticed_or_crashes(tmp_path):
    path = tmp_path / "a"
    write_archive(path, {"x": np.arange(5.0)})
    whole = path.read_bytes()
    for i in range(0, len(whole), 3):
        for damaged in (whole[:i], whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :]):
            path.write_bytes(damaged)
            try:
                state = read_archive(path)
            except DamagedArchive:
                continue
            assert state["x"].tolist() == [0, 1, 2, 3, 4]


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_archive(tmp_path / "a", {"version": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"Cannot write .*a: No space left"):
        write_archive(tmp_path / "a", {"version": 2})
    assert read_archive(tmp_path / "a") == {"version": 1}
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
