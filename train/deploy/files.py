"""An image, a video or a folder of both, as a source of frames."""

import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from curate.errors import InputError
from curate.imaging import codec, video
from curate.imaging.codec import UnreadableImageError
from curate.imaging.video import open_video
from curate.names import natural_key
from curate.sources.tree import Folder, suffix_of
from train.deploy.frames import Frame, frame_count, recorded_frames
from train.deploy.records import LINES_FILE, Event, Unreadable


class Files:
    """A folder is searched to any depth, in natural order, apart from the output of earlier predictions."""

    live = False

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"There is no {path}. Give an image, a video, a folder, a camera's number or a URL.")
        self.name = os.fsencode(path).decode(errors="backslashreplace")  # JSON holds only UTF-8.
        self.stem = path.resolve().stem
        self._tree, self._is_folder = Folder(path), path.is_dir()
        self._names = self._media() if self._is_folder else list(self._tree.entries)
        if not self._names:
            raise InputError(f"{path} holds no images or videos. Name a folder that does.")

    @cached_property
    def total(self) -> int:
        return sum(1 if _is_still(name) else self._frames_in(name) for name in self._names)

    def stills(self) -> list[Path]:
        return [Path(self._tree.entries[name].handle) for name in self._names if _is_still(name)]

    def read(self) -> Generator[Frame | Event]:
        for name in self._names:
            source = str(Path(self.name, name)) if self._is_folder else self.name
            try:
                yield from self._frames(source, name)
            except (UnreadableImageError, InputError, OSError) as error:
                yield Unreadable(source=source, reason=str(error))

    def _frames(self, source: str, name: str) -> Iterator[Frame | Event]:
        if _is_still(name):
            yield Frame(source, name, self._tree.read(name))
        else:
            with self._tree.open(name) as file, open_video(file) as capture:
                yield from recorded_frames(capture, source, name)

    def _frames_in(self, name: str) -> int:
        with suppress(UnreadableImageError, OSError), self._tree.open(name) as file, open_video(file) as capture:
            return frame_count(capture)
        return 0

    def _media(self) -> list[str]:
        names, suffixes = self._tree.entries, codec.SUFFIXES | video.SUFFIXES
        outputs = tuple(name.removesuffix(LINES_FILE) for name in names if name.endswith(f"/{LINES_FILE}"))
        return sorted((n for n in names if suffix_of(n) in suffixes and not n.startswith(outputs)), key=natural_key)


def _is_still(name: str) -> bool:
    return suffix_of(name) in codec.SUFFIXES
