"""The files of a source, alike for a folder, a zip and a single video.

Files are opened only by names from the listing, so no path in an annotation can lead outside.
"""

import io
import os
import unicodedata
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, cast

from curate.errors import InputError
from curate.imaging import video

MAX_FILE_BYTES = 2**30  # for a file that is read whole: anything but a video
MAX_DEPTH = 64
MAX_EXPANSION, EXPANSION_ALLOWANCE = 100, 2**28  # a zip may unpack to the larger of the two
CLUTTER = frozenset(("__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information"))


class Entry(NamedTuple):
    size: int
    stamp: str  # changes whenever the content does
    handle: str  # the name by which the file is really opened
    sha256: str | None = None  # if it is known without reading


class File(NamedTuple):
    """One file of a source. It pickles, so a cluster's workers can read it."""

    source: Path
    name: str
    size: int
    opener: Callable[[], io.BufferedIOBase]

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        try:
            with self.opener() as file:
                yield file
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{self.source} is damaged at {self.name}: {error}. Download it again.") from error

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise InputError(f"{self.source / self.name} has {self.size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
        with self.open() as file:
            return file.read(self.size)  # a zip may understate the size


class Tree(ABC):
    def __init__(self, location: Path) -> None:
        self.location = location
        self.entries: dict[str, Entry] = {}

    def file(self, name: str) -> File:
        entry = self.entries[name]
        return File(self.location, name, entry.size, self._opener(entry.handle))

    def open(self, name: str) -> AbstractContextManager[io.BufferedIOBase]:
        return self.file(name).open()

    def read(self, name: str) -> bytes:
        return self.file(name).read()

    def stamps(self) -> list[tuple[str, str]]:
        """Equal for as long as no file has changed."""
        return sorted((name, entry.stamp) for name, entry in self.entries.items())

    def close(self) -> None:  # noqa: B027 (only a zip holds anything open)
        pass

    @abstractmethod
    def _opener(self, handle: str) -> Callable[[], io.BufferedIOBase]: ...

    def _add(self, name: str, entry: Entry) -> None:
        # Manifests are UTF-8, and a name must be the same on every system.
        name = unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="backslashreplace"))
        if name.count("/") > MAX_DEPTH:
            raise InputError(f"{self.location} nests folders deeper than the limit of {MAX_DEPTH}: {name[:200]}")
        if name in self.entries:
            raise InputError(f"{self.location} holds two files named {name}. Rename one of them.")
        self.entries[name] = entry


class Folder(Tree):
    def __init__(self, location: Path) -> None:
        super().__init__(location)
        if location.is_dir():
            self._walk(str(location), "", ())
        else:
            self._add_file(location.name, str(location), location.stat())

    def _walk(self, folder: str, prefix: str, above: tuple[str, ...]) -> None:
        real = os.path.realpath(folder)
        if real in above:  # a link back to a parent
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if _is_clutter(entry.name):
                    continue
                if entry.is_dir():
                    self._walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
                elif entry.is_file():
                    self._add_file(prefix + entry.name, entry.path, entry.stat())
                elif entry.is_symlink():
                    raise InputError(f"{entry.path} links to a missing file. Restore its target, or remove the link.")

    def _add_file(self, name: str, path: str, stat: os.stat_result) -> None:
        self._add(name, Entry(stat.st_size, f"{path!a} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}", path))

    def _opener(self, handle: str) -> Callable[[], io.BufferedIOBase]:
        return cast(Callable[[], io.BufferedIOBase], partial(open, handle, "rb"))


class _Archive(zipfile.ZipFile):
    def __reduce__(self) -> tuple[object, ...]:
        """A cluster's worker opens the zip once, and again if it is replaced."""
        stat = Path(str(self.filename)).stat()
        return _reopen, (self.filename, stat.st_size, stat.st_mtime_ns)


@lru_cache(maxsize=16)
def _reopen(path: str, *_stamp: int) -> _Archive:
    return _Archive(path)


class Zip(Tree):
    def __init__(self, location: Path) -> None:
        super().__init__(location)
        try:
            self._zip = _Archive(location)
        except (zipfile.BadZipFile, UnicodeDecodeError) as error:
            raise InputError(
                f"{location} is not a folder, a video or a whole zip. Name the dataset's folder, or download it again."
            ) from error
        try:
            self._list()
        except InputError:
            self.close()
            raise

    def _list(self) -> None:
        unpacked = sum(info.file_size for info in self._zip.filelist)
        if unpacked > max(MAX_EXPANSION * self.location.stat().st_size, EXPANSION_ALLOWANCE):
            raise InputError(
                f"{self.location} unpacks to {unpacked:,} bytes, past the limit of {MAX_EXPANSION} times its size. "
                "If you trust it, unzip it and ingest the folder."
            )
        for info in self._zip.filelist:
            # Without the UTF-8 flag, zipfile reads a name as code page 437; keep its bytes instead.
            raw = info.filename.encode("utf-8" if info.flag_bits & 0x800 else "cp437")
            name = raw.decode(errors="surrogateescape").replace("\\", "/")
            steps = [step for step in name.split("/") if step not in ("", ".")]
            if ".." in steps or name.startswith("/") or name[1:3] == ":/":
                raise InputError(f"{self.location} holds a path that leads outside it: {name!r}. Do not use this zip.")
            if name.endswith("/") or any(map(_is_clutter, steps)):
                continue
            if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{self.location} is encrypted or not deflated. Unzip it and ingest the folder.")
            stamp = f"{str(self.location)!a} {name!a} {info.file_size} {info.CRC}"
            self._add("/".join(steps), Entry(info.file_size, stamp, info.filename))

    def _opener(self, handle: str) -> Callable[[], io.BufferedIOBase]:
        return cast(Callable[[], io.BufferedIOBase], partial(self._zip.open, handle))

    def close(self) -> None:
        self._zip.close()


def open_tree(location: Path) -> Tree:
    return Folder(location) if location.is_dir() or location.suffix.lower() in video.SUFFIXES else Zip(location)


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER
