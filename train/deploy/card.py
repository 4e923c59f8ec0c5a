"""What a model file says about itself, so that it can be used with nothing beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from curate.errors import InputError
from curate.files import decode_versioned
from curate.rows import Task

FORMAT_VERSION = 1
KEY = "wildfire_curate"
REMEDY = "Copy it again, or make it with `train export RUN`."

Precision = Literal["fp32", "bf16", "int8"]
Output = Literal[
    "boxes",  # (1, boxes, 6): x1, y1, x2, y2, confidence, class
    "locations",  # (1, 4 + classes, locations): centre, size, and a confidence for each class
    "probabilities",  # (1, classes)
]


class Card(Struct, frozen=True, kw_only=True):
    """The input is (1, 3, `height`, `width`), RGB in [0, 1]."""

    format_version: int = FORMAT_VERSION
    task: Task
    classes: tuple[str, ...]
    alarm_classes: tuple[str, ...]  # A classifier's positive class comes first.
    height: Annotated[int, Meta(ge=1)]
    width: Annotated[int, Meta(ge=1)]
    output: Output
    precision: Precision = "fp32"
    threshold: float = 0.0  # a detector's working threshold
    max_boxes: int = 0
    nms_iou: float | None = None  # None for a head that needs no NMS
    weights_sha256: str  # of the run's best weights

    def as_metadata(self) -> dict[str, str]:
        """The card itself, and the keys by which stock Ultralytics opens a model."""
        return {
            KEY: msgspec.json.encode(self).decode(),
            "task": self.task,
            "names": repr(dict(enumerate(self.classes))),
            "imgsz": repr([self.height, self.width]),
            "end2end": repr(self.output == "boxes"),
            "stride": "32",
            "batch": "1",
            "channels": "3",
        }


def read_card(metadata: Mapping[str, str], path: Path) -> Card:
    if KEY not in metadata:
        raise InputError(f"{path} does not name its classes and threshold. Make a model with `train export RUN`.")
    return decode_versioned(metadata[KEY], Card, FORMAT_VERSION, path)
