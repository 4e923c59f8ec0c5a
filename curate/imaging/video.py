"""Samples frames from a video."""

import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from curate.arrays import Bytes
from curate.imaging.codec import MAX_PIXELS, ImageTooLargeError, UnreadableImageError

SUFFIXES = frozenset((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts", ".flv"))


@contextmanager
def open_video(file: io.BufferedIOBase) -> Iterator[cv2.VideoCapture]:
    # Given a stream and no path, FFmpeg cannot be led to other files.
    capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
    try:
        if not capture.isOpened() or not capture.get(cv2.CAP_PROP_FPS) > 0:
            raise UnreadableImageError("not a video that OpenCV can read")
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise ImageTooLargeError(f"more than the limit of {MAX_PIXELS:,} pixels")
        yield capture
    finally:
        capture.release()


def sample_frames(file: io.BufferedIOBase, per_second: float) -> Iterator[tuple[int, Bytes]]:
    """The number and the upright RGB pixels of the first frame in each 1 / `per_second` seconds."""
    with open_video(file) as capture:
        rate, last_tick = capture.get(cv2.CAP_PROP_FPS), -1
        for number in itertools.count():
            if not capture.grab():
                break
            if (tick := int(number * per_second / rate + 1e-6)) > last_tick:
                last_tick = tick
                found, bgr = capture.retrieve()
                if found:
                    yield number, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
