"""Samples frames from a video."""

import io
import itertools
from collections.abc import Iterator

import cv2

from curate.arrays import Bytes
from curate.imaging.codec import MAX_PIXELS, ImageTooLargeError, UnreadableImageError

SUFFIXES = frozenset((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts", ".flv"))


def sample_frames(file: io.BufferedIOBase, per_second: float) -> Iterator[tuple[int, Bytes]]:
    """The number and the upright RGB pixels of the first frame in each 1 / `per_second` seconds."""
    # Given a stream and no path, FFmpeg cannot be led to other files.
    capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
    try:
        rate = capture.get(cv2.CAP_PROP_FPS)
        if not capture.isOpened() or not rate > 0:
            raise UnreadableImageError("not a video that OpenCV can read")
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise ImageTooLargeError(f"more than the limit of {MAX_PIXELS:,} pixels")
        last_tick = -1
        for number in itertools.count():
            if not capture.grab():
                break
            if (tick := int(number * per_second / rate + 1e-6)) > last_tick:
                last_tick = tick
                found, bgr = capture.retrieve()
                if found:
                    yield number, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()
