"""What every source yields: pictures, which are decoded only when and where they are needed."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Protocol

import cv2

from curate.arrays import Bytes
from curate.imaging.codec import decode
from train.deploy.records import Event, Unreadable

COMPLETE_SHARE = 0.9  # Some containers only estimate their number of frames.


@dataclass(frozen=True)
class Frame:
    """A still, or one frame of a video."""

    source: str
    name: str  # its file's path within the source
    content: bytes | Bytes  # a still's file, or RGB pixels
    number: int | None = None
    seconds: float | None = None
    rate: float | None = None  # frames a second; None unless it is from a recording
    time: datetime | None = None

    def pixels(self, at_least: int = 0) -> tuple[Bytes, tuple[int, int]]:
        """Upright RGB, which `at_least` allows to be reduced as `decode` does, and the full width and height."""
        if isinstance(self.content, bytes):
            image = decode(self.content, at_least)
            return image.rgb, image.size
        return self.content, (self.content.shape[1], self.content.shape[0])


class Source(Protocol):
    name: str
    stem: str  # a short name that can be part of a file's
    live: bool

    @property
    def total(self) -> int:
        """The number of frames, or 0 if it is unknown."""

    def read(self) -> Generator[Frame | Event]: ...


def recorded_frames(capture: cv2.VideoCapture, source: str, name: str) -> Iterator[Frame | Unreadable]:
    """Every frame, and then a complaint if the video broke off."""
    rate, promised = capture.get(cv2.CAP_PROP_FPS), frame_count(capture)
    for number in count():
        if (rgb := next_pixels(capture)) is None:
            break
        yield Frame(source, name, rgb, number, round(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3), rate)
    if number < max(int(COMPLETE_SHARE * promised), 1):
        yield Unreadable(source=source, frame=number, reason=f"it ends after {number:,} of {promised:,} frames")


def next_pixels(capture: cv2.VideoCapture) -> Bytes | None:
    found, bgr = capture.read()
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr) if found else None


def frame_count(capture: cv2.VideoCapture) -> int:
    return max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
