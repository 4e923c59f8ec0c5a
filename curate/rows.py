"""The record of one input image, which every stage refines and `images.jsonl` stores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

import msgspec

from curate.boxes import Box, boxes_agree

Key = TypeVar("Key", bound=Hashable)
Part = Literal["train", "val", "test"]
PARTS: tuple[Part, ...] = ("train", "val", "test")
HELD_OUT_PARTS = PARTS[1:]
Task = Literal["detect", "classify"]
Method = Literal["groups", "published", "random"]
Status = Literal[
    "kept",
    "corrupt",
    "too-large",
    "too-small",
    "unlabelled",
    "bad-labels",
    "excluded",
    "duplicate",
    "extra-copy",
    "thinned",
    "wrong-side",
]
AWAITING_LABELS: tuple[Status, ...] = ("unlabelled", "bad-labels")


class Row(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One occurrence of an image: a file in a source, or a frame of a video."""

    source: str
    source_path: str
    frame: int | None = None
    sha256: str
    status: Status = "kept"
    reason: str | None = None
    group: str | None = None
    split: Part | None = None
    path: str | None = None
    published_split: Part | None = None
    scene: str | None = None
    duplicate_of: str | None = None
    width: int = 0
    height: int = 0
    phash: str | None = None
    sharpness: float | None = None
    brightness: float | None = None
    flags: tuple[str, ...] = ()
    label: str | None = None
    boxes: tuple[Box, ...] = ()
    repairs: tuple[str, ...] = ()

    @property
    def content(self) -> str:
        """What the image is, wherever it lies and however it is labelled."""
        return self.sha256 if self.frame is None else f"{self.sha256}#{self.frame}"

    @property
    def name(self) -> str:
        """Where the image lies: `source/path`, or `source/path#frame`."""
        return f"{self.source}/{self.source_path}" + ("" if self.frame is None else f"#{self.frame}")

    @property
    def place(self) -> tuple[str, str, int]:
        return self.source, self.source_path, self.frame or 0

    @property
    def readable(self) -> bool:
        return self.phash is not None

    @property
    def instances(self) -> list[str]:
        """The class of each box, or the image's one class."""
        return [self.label] if self.label else [box.label for box in self.boxes]

    @property
    def classes(self) -> set[str]:
        return set(self.instances)

    def labels_agree(self, other: "Row") -> bool:
        return self.label == other.label and boxes_agree(self.boxes, other.boxes)

    def dropped(self, status: Status, reason: str) -> "Row":
        return msgspec.structs.replace(self, status=status, reason=reason, split=None, path=None)


def count_statuses(rows: Iterable[Row]) -> dict[str, int]:
    return dict(Counter[str](row.status for row in rows).most_common())


def indices_by(rows: Sequence[Row], key: Callable[[Row], Key | None]) -> dict[Key, list[int]]:
    """The positions of the rows that share each key. Rows whose key is None are left out."""
    found = defaultdict(list)
    for index, row in enumerate(rows):
        if (value := key(row)) is not None:
            found[value].append(index)
    return dict(found)
