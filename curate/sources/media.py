"""The images of an open source: hashed and measured once, and read again on demand."""

import hashlib
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from curate.arrays import Bytes
from curate.cache import Cache
from curate.errors import InputError
from curate.files import sha256, write_atomically
from curate.imaging import codec, scan, video
from curate.imaging.scan import Scan, Unreadable
from curate.parallel import ordered_map, shared_map, worker_count
from curate.rows import Row
from curate.sources.tree import MAX_FILE_BYTES, File, Tree, suffix_of
from curate.terminal import progress

DIGEST_METHOD = "digest"
_MEASUREMENT = msgspec.msgpack.Decoder(Scan | Unreadable)
_FRAMES = msgspec.msgpack.Decoder(list[tuple[int | None, Scan | Unreadable]])


class Measured(NamedTuple):
    path: str
    frame: int | None
    sha256: str
    scan: Scan | Unreadable


class Media:
    def __init__(self, tree: Tree, cache: Cache) -> None:
        self.tree, self._cache = tree, cache
        self.images = sorted(name for name in tree.entries if suffix_of(name) in codec.SUFFIXES)
        self.videos = sorted(name for name in tree.entries if suffix_of(name) in video.SUFFIXES)

    def measure(self, frames_per_second: float, title: str) -> Iterator[Measured]:
        missing, digests = [], self._known_digests(self.images)
        for path, digest, stored in zip(self.images, digests, self._cache.get_many(scan.METHOD, digests), strict=True):
            if stored:
                yield Measured(path, None, digest, _MEASUREMENT.decode(stored))
            else:
                missing.append(path)
        measure = partial(_measure_image, _Scanned(self._cache))
        results = shared_map(measure, map(self.tree.file, missing), len(missing), title)
        for path, (digest, stored) in zip(missing, results, strict=True):
            if stored:
                self._cache.put(scan.METHOD, digest, stored)
            self._remember_digest(path, digest)
            yield Measured(path, None, digest, _MEASUREMENT.decode(stored or self._cache.require(scan.METHOD, digest)))
        workers = worker_count()
        videos = ordered_map(partial(self._measure_video, frames_per_second), self.videos, workers, workers)
        for frames in progress(videos, len(self.videos), title):
            yield from frames

    def reader(self, row: Row) -> Callable[[], bytes]:
        """Reads the image's file or, for a frame of a video, the JPEG that stands for it. A cluster can run it."""
        if row.frame is not None:
            return _FrameReader(self._frame_file(row.sha256, row.frame))
        return partial(_read_unchanged, self.tree.file(row.source_path), row.sha256)

    def _measure_video(self, per_second: float, path: str) -> list[Measured]:
        (digest,), method = self._known_digests([path]), f"{scan.METHOD} of frames at {per_second}"
        if not digest:
            self._remember_digest(path, digest := _digest(self.tree.file(path)))
        stored = self._cache.get(method, digest)
        frames = _FRAMES.decode(stored) if stored else []
        if not stored or not all(frame is None or self._frame_file(digest, frame).exists() for frame, _ in frames):
            frames = self._extract_frames(path, digest, per_second)
            self._cache.put(method, digest, msgspec.msgpack.encode(frames))
        return [Measured(path, frame, digest, result) for frame, result in frames]

    def _extract_frames(self, path: str, digest: str, per_second: float) -> list[tuple[int | None, Scan | Unreadable]]:
        """Frames are kept as files, since seeking in a video is slow and inexact."""

        def keep(frame: tuple[int, Bytes]) -> tuple[int | None, Scan | Unreadable]:
            number, rgb = frame
            data = codec.encode(rgb, ".jpg")
            write_atomically(self._frame_file(digest, number), data)
            result, own_digest = scan.scan_image(data), sha256(data)
            self._cache.put(scan.METHOD, own_digest, msgspec.msgpack.encode(result))  # for the split's own audit
            return number, replace(result, frame_sha256=own_digest) if isinstance(result, Scan) else result

        self._frame_file(digest, 0).parent.mkdir(parents=True, exist_ok=True)
        workers = max(worker_count() // len(self.videos), 1)
        try:
            with self.tree.open(path) as file:
                frames = list(ordered_map(keep, video.sample_frames(file, per_second), workers, 2 * workers))
        except codec.UnreadableImageError as error:
            return [(None, Unreadable(str(error), isinstance(error, codec.ImageTooLargeError)))]
        return frames or [(None, Unreadable("a video without frames"))]

    def _frame_file(self, digest: str, frame: int) -> Path:
        return self._cache.folder / "frames" / digest / f"{frame}.jpg"

    def _known_digests(self, paths: list[str]) -> list[str]:
        """Empty for a file that is new or has changed."""
        entries = [self.tree.entries[path] for path in paths]
        unknown = self._cache.get_many(DIGEST_METHOD, [entry.stamp for entry in entries if not entry.sha256])
        return [entry.sha256 or (next(unknown) or b"").decode() for entry in entries]

    def _remember_digest(self, path: str, digest: str) -> None:
        self._cache.put(DIGEST_METHOD, self.tree.entries[path].stamp, digest.encode())


@dataclass(frozen=True)
class _Scanned:
    """The digests whose scans are cached, as after a source has moved. A cluster's workers know of none."""

    cache: Cache

    def __contains__(self, digest: object) -> bool:
        return self.cache.get(scan.METHOD, str(digest)) is not None

    def __reduce__(self) -> tuple[object, ...]:
        return frozenset, ()


@dataclass(frozen=True)
class _FrameReader:
    """A cluster's workers need not see the cache, so they are sent the frame itself."""

    path: Path

    def __call__(self) -> bytes:
        return self.path.read_bytes()

    def __reduce__(self) -> tuple[object, ...]:
        return partial, (bytes, self())


def _measure_image(scanned: Container[str], file: File) -> tuple[str, bytes | None]:
    """Its digest, and its encoded scan unless that is known."""
    if file.size > MAX_FILE_BYTES:
        return _digest(file), msgspec.msgpack.encode(Unreadable(f"over {MAX_FILE_BYTES:,} bytes", True))
    data = file.read()
    digest = sha256(data)
    return digest, None if digest in scanned else msgspec.msgpack.encode(scan.scan_image(data))


def _digest(file: File) -> str:
    with file.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _read_unchanged(file: File, digest: str) -> bytes:
    data = file.read()
    if sha256(data) != digest:
        raise InputError(f"{file.source / file.name} changed while in use. Run the command again.")
    return data
