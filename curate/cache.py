"""Remembers the results of pure functions of image content. Deleting it costs only time."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import cv2
import msgspec
import PIL

from curate.errors import InputError
from curate.files import sha256
from curate.parallel import parallel_map

Item = TypeVar("Item")
Result = TypeVar("Result")
LIBRARIES = f"opencv {cv2.__version__}, pillow {PIL.__version__}"
SECONDS_BETWEEN_COMMITS = 0.5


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
                "PRAGMA page_size = 32768; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)"
            )

    def get(self, method: str, key: str) -> bytes | None:
        with self._database() as database:
            found = database.execute("SELECT value FROM results WHERE key = ?", [_full_key(method, key)]).fetchone()
        return found[0] if found else None

    def put(self, method: str, key: str, value: bytes) -> None:
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", [_full_key(method, key), value])
        if time.monotonic() - self._committed_at > SECONDS_BETWEEN_COMMITS:
            self._commit()

    def fill(self, method: str, items: Mapping[str, Item], compute: Callable[[Item], bytes], title: str = "") -> None:
        """Compute, on all cores, the value of each key that has none."""
        with self._database() as database:
            query = "SELECT 1 FROM results WHERE key = ?"
            missing = [key for key in items if not database.execute(query, [_full_key(method, key)]).fetchone()]
        for key, value in zip(missing, parallel_map(compute, [items[key] for key in missing], title), strict=True):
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
