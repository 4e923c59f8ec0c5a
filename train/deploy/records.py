"""The lines of `predictions.jsonl`. Each has a `type`, which is its class's name in lower case."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from curate.boxes import Corners

FORMAT_VERSION = 1
LINES_FILE = "predictions.jsonl"


class Record(Struct, frozen=True, kw_only=True, tag=str.lower):
    format_version: int = FORMAT_VERSION
    source: str  # a file, a camera, or a stream's address without its password
    frame: int | None = None  # counted from 0, with dropped frames; None for a still
    seconds: float | None = None  # since the video or the connection began
    time: datetime | None = None  # when a live frame arrived


class Detection(Struct, frozen=True):
    label: str = field(name="class")
    confidence: float
    xyxy: Corners  # in the upright image's pixels


class Prediction(Record, frozen=True, kw_only=True):
    """A detector gives `boxes`, and a classifier `label` and `probabilities`."""

    width: int
    height: int
    boxes: tuple[Detection, ...] = ()  # the most confident first
    label: str | None = field(name="class", default=None)
    probabilities: dict[str, float] | None = None
    alarms: tuple[str, ...] = ()  # the classes whose alarm stands at this frame

    @property
    def labels(self) -> list[str]:
        """The class of each thing found."""
        return [box.label for box in self.boxes] if self.label is None else [self.label]


class Alarm(Record, frozen=True, kw_only=True):
    label: str = field(name="class")
    state: Literal["raised", "cleared"]

    def __str__(self) -> str:
        return f"Alarm {self.state}: {self.label} in {self.source} at {self.seconds:.1f} s (frame {self.frame})."


class Connection(Record, frozen=True, kw_only=True):
    state: Literal["lost", "restored"]

    def __str__(self) -> str:
        return f"Connection {self.state}: {self.source} at {self.seconds:.1f} s."


class Unreadable(Record, frozen=True, kw_only=True):
    """A file, or the rest of a video from `frame`."""

    reason: str

    def __str__(self) -> str:
        return f"{self.source} cannot be read: {self.reason}."


Event = Alarm | Connection | Unreadable
