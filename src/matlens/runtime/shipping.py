"""Gets a map's shared objects to the workers of a Dask cluster.

Large ones travel as worker plugins rather than as scattered data. The scheduler hands a plugin to each worker
exactly once, also to one that joins or restarts later, and never drops it to save memory. So a dead worker takes
nothing with it but its running tasks, which Dask gives to another.
"""

import io
import pickle
import secrets
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import distributed

_LARGE_BYTES = 2**16
_PART_BYTES = 2**24  # Dask copies a plugin several times on its way, and cannot send one of over 2 GB

_loading = threading.Lock()


class Shipments:
    """The plugins that one run has put on the workers. Their names begin with ``session``."""

    def __init__(self, client: Any) -> None:
        self.session = f"matlens/{client.id}/{secrets.token_hex(4)}"
        self._client = client
        self._names: set[str] = set()
        self._sent: dict[int, tuple[weakref.ref[Any], list[str]]] = {}

    @contextmanager
    def packed(self, shared: Any) -> Iterator[Any]:
        """``shared`` with each member as its pickle, or as the names under which the workers hold its parts."""
        for identity, (reference, names) in list(self._sent.items()):
            if reference() is None:
                del self._sent[identity]
                self.remove(*names)
        passing: list[str] = []
        try:
            yield self._pack(shared, passing)
        finally:
            self.remove(*passing)

    def add(self, name: str, plugin: Any) -> None:
        self._names.add(name)
        try:
            self._client.register_plugin(plugin, name=name)
        except OSError:  # a worker died on the way, and the others may not have been served yet
            self._client.register_plugin(plugin, name=name)

    def remove(self, *names: str) -> None:
        for name in self._names.intersection(names):
            self._names.remove(name)
            if self._client.status == "running":
                with suppress(OSError, ValueError, KeyError):  # a worker, or the plugin, is gone already
                    self._client.unregister_worker_plugin(name)

    def remove_all(self) -> None:
        self.remove(*self._names)

    def remove_orphans(self) -> None:
        """Free what runs that were killed have left on the workers."""

        def orphans(dask_scheduler: Any) -> list[str]:
            ours = [name for name in dask_scheduler.worker_plugins if name.startswith("matlens/")]
            return [name for name in ours if name.split("/")[1] not in dask_scheduler.clients]

        names = self._client.run_on_scheduler(orphans)
        self._names.update(names)
        self.remove(*names)

    def _pack(self, shared: Any, passing: list[str]) -> Any:
        if type(shared) is tuple:
            return tuple(self._pack(member, passing) for member in shared)
        if id(shared) in self._sent:
            return self._sent[id(shared)][1]
        names: list[str] = []

        def send(part: bytes) -> None:
            names.append(f"{self.session}/{secrets.token_hex(8)}")
            self.add(names[-1], _Part(part))

        cloudpickle.dump(shared, cutter := _Cutter(send))
        if not names and len(cutter.rest) < _LARGE_BYTES:
            return bytes(cutter.rest)
        send(bytes(cutter.rest))
        try:
            self._sent[id(shared)] = weakref.ref(shared), names
        except TypeError:  # there is no telling when a list or a dict dies
            passing += names
        return names


def unpack(packed: Any, plugins: dict[str, Any]) -> Any:
    """On a worker, the shared objects again. A large one is put together when it is first needed."""
    if isinstance(packed, tuple):
        return tuple(unpack(member, plugins) for member in packed)
    if isinstance(packed, bytes):
        return pickle.loads(packed)
    first = plugins[packed[0]]
    with _loading:
        if not hasattr(first, "value"):
            stream = io.BytesIO()
            for name in packed:
                stream.write(vars(plugins[name]).pop("pickled"))
            stream.seek(0)
            first.value = pickle.load(stream)
    return first.value


class _Part(distributed.WorkerPlugin):
    """A piece of a large object's pickle. The first piece keeps the object."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled


class _Cutter:
    """A file that passes on what is written in parts of one size, so that the whole is never held twice."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self.rest = bytearray()
        self._send = send

    def write(self, data: Any) -> None:
        view = pickle.PickleBuffer(data).raw()
        while len(view):
            room = _PART_BYTES - len(self.rest)
            self.rest += view[:room]
            view = view[room:]
            if len(self.rest) == _PART_BYTES:
                self._send(bytes(self.rest))
                self.rest.clear()
