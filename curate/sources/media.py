"""The images of an open source: hashed and measured once, and read again on demand."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from curate.cache import Cache
from curate.errors import InputError
from curate.files import sha256, write_atomically
from curate.imaging import codec, scan, video
from curate.imaging.scan import Scan, Unreadable
from curate.parallel import parallel_map
from curate.rows import Row
from curate.sources.tree import MAX_FILE_BYTES, Tree, suffix_of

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
        # What is cached is fetched here: a thread for each lookup would cost more than the lookup.
        missing = []
        for path in self.images:
            digest = self._known_digest(path)
            if digest and (stored := self._cache.get(scan.METHOD, digest)):
                yield Measured(path, None, digest, _MEASUREMENT.decode(stored))
            else:
                missing.append(path)
        yield from parallel_map(self._measure_image, missing, title)
        for frames in parallel_map(lambda path: self._measure_video(path, frames_per_second), self.videos, title):
            yield from frames

    def read(self, row: Row) -> bytes:
        """The image's file or, for a frame of a video, the JPEG that stands for it."""
        if row.frame is not None:
            return self._frame_file(row.sha256, row.frame).read_bytes()
        data = self.tree.read(row.source_path)
        if sha256(data) != row.sha256:
            raise InputError(f"{self.tree.location / row.source_path} changed while in use. Run the command again.")
        return data

    def _measure_image(self, path: str) -> Measured:
        if self.tree.entries[path].size > MAX_FILE_BYTES:
            return Measured(path, None, self._digest(path), Unreadable(f"over {MAX_FILE_BYTES:,} bytes", True))
        data = self.tree.read(path)
        digest = sha256(data)
        if stored := self._cache.get(scan.METHOD, digest):
            result = _MEASUREMENT.decode(stored)
        else:
            result = scan.scan_image(data)
            self._cache.put(scan.METHOD, digest, msgspec.msgpack.encode(result))
        self._cache.put("digest", self.tree.entries[path].stamp, digest.encode())
        return Measured(path, None, digest, result)

    def _measure_video(self, path: str, per_second: float) -> list[Measured]:
        digest, method = self._digest(path), f"{scan.METHOD} of frames at {per_second}"
        stored = self._cache.get(method, digest)
        frames = _FRAMES.decode(stored) if stored else []
        if not stored or not all(frame is None or self._frame_file(digest, frame).exists() for frame, _ in frames):
            frames = self._extract_frames(path, digest, per_second)
            self._cache.put(method, digest, msgspec.msgpack.encode(frames))
        return [Measured(path, frame, digest, result) for frame, result in frames]

    def _extract_frames(self, path: str, digest: str, per_second: float) -> list[tuple[int | None, Scan | Unreadable]]:
        """Frames are kept as files, since seeking in a video is slow and inexact."""
        frames: list[tuple[int | None, Scan | Unreadable]] = []
        self._frame_file(digest, 0).parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.tree.open(path) as file:
                for number, rgb in video.sample_frames(file, per_second):
                    data = codec.encode(rgb, ".jpg")
                    write_atomically(self._frame_file(digest, number), data)
                    frames.append((number, scan.scan_image(data)))
        except codec.UnreadableImageError as error:
            return [(None, Unreadable(str(error), isinstance(error, codec.ImageTooLargeError)))]
        return frames or [(None, Unreadable("a video without frames"))]

    def _frame_file(self, digest: str, frame: int) -> Path:
        return self._cache.folder / "frames" / digest / f"{frame}.jpg"

    def _known_digest(self, path: str) -> str | None:
        entry = self.tree.entries[path]
        return entry.sha256 or (self._cache.get("digest", entry.stamp) or b"").decode() or None

    def _digest(self, path: str) -> str:
        if digest := self._known_digest(path):
            return digest
        with self.tree.open(path) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._cache.put("digest", self.tree.entries[path].stamp, digest.encode())
        return digest
