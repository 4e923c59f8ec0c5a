"""Remembers the results of pure functions of image content. Deleting it costs only time."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import cv2
import msgspec
import PIL

from curate.errors import InputError
from curate.files import sha256
from curate.parallel import batches, shared_map

Item = TypeVar("Item")
Result = TypeVar("Result")
LIBRARIES = f"opencv {cv2.__version__}, pillow {PIL.__version__}"
SECONDS_BETWEEN_COMMITS = 0.5
KEYS_AT_ONCE = 512


class Cache:
    """Values are filed under a `method`, whose name must change whenever its results would."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "cache.sqlite"
        self._lock = threading.Lock()
        self._committed_at = time.monotonic()
        self._connection = sqlite3.connect(self._path, check_same_thread=False)
        with self._database() as database:
            database.executescript(
                "PRAGMA page_size = 32768; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;"
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)"
            )

    def get(self, method: str, key: str) -> bytes | None:
        with self._database() as database:
            found = database.execute("SELECT value FROM results WHERE key = ?", [_full_key(method, key)]).fetchone()
        return found[0] if found else None

    def require(self, method: str, key: str) -> bytes:
        """A value that this command has put, or seen."""
        if (value := self.get(method, key)) is None:
            raise InputError(f"{self._path} is damaged. Delete that file, which is only a cache.")
        return value

    def get_many(self, method: str, keys: Iterable[str]) -> Iterator[bytes | None]:
        return self._select("value", method, keys)

    def put(self, method: str, key: str, value: bytes) -> None:
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", [_full_key(method, key), value])
        if time.monotonic() - self._committed_at > SECONDS_BETWEEN_COMMITS:
            self._commit()

    def fill(
        self,
        method: str,
        items: Mapping[str, Item],
        compute: Callable[[Any], bytes],
        title: str = "",
        load: Callable[[Item], object] = lambda item: item,
    ) -> None:
        """Give each key that has no value `compute(load(item))`. Only `compute` runs in parallel, or on a cluster."""
        missing = [key for key, found in zip(items, self._select("1", method, items), strict=True) if not found]
        if not missing:
            return
        values = shared_map(compute, (load(items[key]) for key in missing), len(missing), title)
        for key, value in zip(missing, values, strict=True):
            self.put(method, key, value)
        self._commit()

    def remember(self, method: str, inputs: object, kind: type[Result], compute: Callable[[], Result]) -> Result:
        """The result of a whole step, which `inputs` must determine."""
        key = sha256(msgspec.msgpack.encode(inputs))
        if stored := self.get(method, key):
            return msgspec.msgpack.decode(stored, type=kind)
        result = compute()
        self.put(method, key, msgspec.msgpack.encode(result))
        self._commit()
        return result

    def close(self) -> None:
        with closing(self._connection):
            self._commit()

    def _select(self, column: str, method: str, keys: Iterable[str]) -> Iterator[Any]:
        prefix = _full_key(method, "")
        for batch in batches((prefix + key for key in keys), KEYS_AT_ONCE):
            query = f"SELECT key, {column} FROM results WHERE key IN ({','.join('?' * len(batch))})"
            with self._database() as database:
                found = dict(database.execute(query, batch))
            yield from map(found.get, batch)

    def _commit(self) -> None:
        with self._database() as database:
            database.commit()
            self._committed_at = time.monotonic()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._connection
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use {self._path}: {error}. Free some disk space, or delete that file, which is only a cache."
            ) from error


def _full_key(method: str, key: str) -> str:
    return f"{method}|{LIBRARIES}|{key}"
