"""A ``State`` as a zip of one JSON document and plain arrays: the form of model files and checkpoints.

``state.json`` is strict JSON. ``{"$array": 3}`` stands for the member ``arrays/3.npy``, and
``{"$float": "nan"}`` for a number that JSON lacks; a key of the state that begins with ``$`` gets a second
one. Nothing is unpickled or evaluated.
"""

import io
import json
import math
import os
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matlens.arrays import State
from matlens.runtime.files import replacing

MAX_BYTES = 2**31
MAX_JSON_BYTES = 2**27

_FREE_BYTES, _MOST_RATIO = 2**28, 50
_DOCUMENT = "state.json"
_NUMERIC = "biuf"
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


class DamagedArchive(ValueError):
    """A file that is not an archive of a state, or not a whole one."""


def write_archive(path: str | os.PathLike[str], state: State) -> None:
    """Write a state atomically. Equal states give equal bytes.

    Tuples come back as lists, and NumPy scalars as Python numbers.
    """
    arrays: list[NDArray[Any]] = []
    members = {_DOCUMENT: json.dumps(_encode(state, arrays), allow_nan=False).encode()}
    for number, array in enumerate(arrays):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, version=(1, 0), allow_pickle=False)
        members[f"arrays/{number}.npy"] = stream.getvalue()
    needs = sum(map(len, members.values())) + _parsed_size(members[_DOCUMENT])
    needs += sum(_used_size(array.shape) for array in arrays)
    with replacing(path) as temporary:
        for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):  # what packs too well would be refused as a bomb
            with zipfile.ZipFile(temporary, "w") as archive:
                for name, content in members.items():
                    member = zipfile.ZipInfo(name)
                    member.external_attr = 0o644 << 16
                    archive.writestr(member, content, method, compresslevel=3)
            if needs <= _allowance(temporary.stat().st_size):
                break


def read_archive(path: str | os.PathLike[str]) -> State:
    """Read a state from a file that need not be trusted.

    Raises:
        OSError: The file cannot be opened.
        DamagedArchive: It is no such archive, is cut short or altered, or would unpack to too much.
    """
    with open(path, "rb") as stream:  # noqa: PTH123
        try:
            with zipfile.ZipFile(stream) as archive:
                state = _Unpacking(archive, os.fstat(stream.fileno()).st_size).state()
        except _DAMAGE as error:
            raise DamagedArchive(str(error.args[0]) if error.args else "it is cut short") from error
    if not isinstance(state, dict):
        raise DamagedArchive(f"{_DOCUMENT} holds no JSON object")
    return state


def _encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if type(value) is dict and "$" not in "".join(value):
        return {key: part if type(part) in _AS_THEY_ARE else _encode(part, arrays) for key, part in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMERIC:
        arrays.append(value)
        return {"$array": len(arrays) - 1}
    if isinstance(value, list | tuple):
        return [_encode(part, arrays) for part in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"$" * key.startswith("$") + key: _encode(part, arrays) for key, part in value.items()}
    raise TypeError(f"A state holds JSON values, text keys and numeric arrays, not {value!r:.100}.")


class _Unpacking:
    """One archive being read, within an allowance of memory that is in proportion to its size on disk."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive, self._left, self._seen = archive, _allowance(size), set[int]()

    def state(self) -> Any:
        members = self._archive.infolist()
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("it is compressed by a method other than deflate")
        if (size := sum(member.file_size for member in members)) > MAX_BYTES:
            raise ValueError(f"it would unpack to more than {MAX_BYTES >> 20} MiB")
        if self._archive.getinfo(_DOCUMENT).file_size > MAX_JSON_BYTES:
            raise ValueError(f"{_DOCUMENT} would unpack to more than {MAX_JSON_BYTES >> 20} MiB")
        self._spend(size)
        self._spend(_parsed_size(document := self._member(_DOCUMENT)))
        return json.loads(document, object_hook=self._decode)

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise ValueError(f"it would unpack to more than {_MOST_RATIO} times its size")

    def _decode(self, value: dict[str, Any]) -> Any:
        if "$" not in "".join(value):
            return value
        match value:
            case {"$array": int(number)}:
                if number in self._seen:
                    raise ValueError(f"array {number} is used twice")
                self._seen.add(number)
                return self._array(f"arrays/{number}.npy")
            case {"$float": "nan" | "inf" | "-inf" as text}:
                return float(text)
        return {key.removeprefix("$"): part for key, part in value.items()}

    def _member(self, name: str) -> bytes:
        """Giving ``read`` the stated size keeps it from inflating more than was checked."""
        with self._archive.open(name) as stream:
            return stream.read(self._archive.getinfo(name).file_size + 1)

    def _array(self, name: str) -> NDArray[Any]:
        content = self._member(name)
        stream = io.BytesIO(content)
        np.lib.format.read_magic(stream)
        try:
            shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        except (SyntaxError, TokenError, MemoryError) as error:
            raise ValueError(f"{name} has no array header") from error
        if dtype.kind not in _NUMERIC:
            raise ValueError(f"{name} holds {dtype}, not numbers")
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
            raise ValueError(f"{name} does not hold an array of shape {shape}")
        self._spend(_used_size(shape))
        values = np.frombuffer(content, dtype, offset=stream.tell())
        return values.reshape(shape, order="F" if fortran_order else "C").astype(dtype.newbyteorder("="))


def _allowance(size_on_disk: int) -> int:
    return _FREE_BYTES + _MOST_RATIO * size_on_disk


def _parsed_size(document: bytes) -> int:
    """About what the Python objects of a JSON document take."""
    return 80 * (document.count(b"[") + document.count(b"{")) + 40 * document.count(b",")


def _used_size(shape: tuple[int, ...]) -> int:
    """What an array takes once it is computed with. An empty one can still be a billion rows long."""
    return 8 * math.prod(max(length, 1) for length in shape)
