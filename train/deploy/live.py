"""A camera or a network stream, as a source that never falls behind and outlasts a broken connection."""

import re
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count

import cv2

from curate.errors import InputError
from train.deploy.frames import Frame, frame_count, next_pixels, recorded_frames
from train.deploy.records import Connection, Event

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "udp", "tcp", "http", "https")
SILENCE_MS = 5000  # after which a connection counts as lost
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 4.0
POLL_SECONDS = 0.1  # On Windows, Ctrl-C does not end a wait.


class Feed:
    """`address` is a camera's number or device, or a URL. A whole video on a web server is not live."""

    def __init__(self, address: int | str) -> None:
        self._address = address
        self._is_url = isinstance(address, str) and "://" in address
        if self._is_url and str(address).partition(":")[0].lower() not in SCHEMES:
            raise InputError(f"{without_secrets(str(address))} is no kind of stream. Use one of {', '.join(SCHEMES)}.")
        self.name = without_secrets(str(address)) if self._is_url else f"camera {address}"
        self.stem = "stream" if self._is_url else "camera"
        self._capture = self._connect()
        if not self._capture.isOpened():
            raise InputError(f"Cannot open {self.name}. Check that it is on, within reach and not in use.")
        length = frame_count(self._capture) if str(address).lower().startswith("http") else 0
        self.live = length <= 1
        self.total = 0 if self.live else length

    def read(self) -> Generator[Frame | Event]:
        try:
            yield from self._newest() if self.live else recorded_frames(self._capture, self.name, "stream.mp4")
        finally:
            self._capture.release()

    def _newest(self) -> Iterator[Frame | Event]:
        """A thread reads every frame as it arrives, and each replaces the one that is still waiting."""
        waiting, arrived, stop = deque[Frame | Event](), threading.Condition(), threading.Event()

        def receive() -> None:
            for item in self._everything(stop):
                with arrived:
                    if isinstance(item, Frame):
                        events = [other for other in waiting if not isinstance(other, Frame)]
                        waiting.clear()
                        waiting.extend(events)
                    waiting.append(item)
                    arrived.notify()

        with ThreadPoolExecutor(1) as thread:
            receiving = thread.submit(receive)
            try:
                while not receiving.done():
                    with arrived:
                        item = waiting.popleft() if arrived.wait_for(lambda: waiting, POLL_SECONDS) else None
                    if item:
                        yield item
                receiving.result()
            finally:
                stop.set()

    def _everything(self, stop: threading.Event) -> Iterator[Frame | Event]:
        start, numbers, connected, pause = time.monotonic(), count(), True, FIRST_RETRY_SECONDS
        while not stop.is_set():
            rgb = next_pixels(self._capture)
            seconds, now = round(time.monotonic() - start, 3), datetime.now(UTC)
            if (found := rgb is not None) != connected:
                yield Connection(source=self.name, seconds=seconds, time=now, state="restored" if found else "lost")
                connected, pause = found, FIRST_RETRY_SECONDS
            if rgb is not None:
                yield Frame(self.name, f"{self.stem}.mp4", rgb, next(numbers), seconds, time=now)
            else:
                self._capture.release()
                if not stop.wait(pause):
                    self._capture, pause = self._connect(), min(2 * pause, LONGEST_RETRY_SECONDS)

    def _connect(self) -> cv2.VideoCapture:
        if not self._is_url:
            return cv2.VideoCapture(self._address)
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, SILENCE_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, SILENCE_MS]
        # Each further decoding thread would hold one more frame back.
        return cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 1])


def without_secrets(url: str) -> str:
    """Cameras take their password before the host, or in the query."""
    return re.sub(r"(?<=://).*@", "", url).partition("?")[0]
