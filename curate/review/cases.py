"""A case is a few images to judge together. An answer gives each of them one word, such as keep or drop."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec

from curate.boxes import Box
from curate.files import sha256
from curate.phrases import tally
from curate.rows import Row

Item = TypeVar("Item")
MOST_PICTURES = 24  # in a case: what fits on a screen, so that nothing is judged unseen
KEEP, DROP, EXCLUDE = "keep", "drop", "exclude"


@dataclass(frozen=True)
class Picture:
    index: int  # in the inventory; the page asks for its pixels by this id
    row: Row
    note: str = ""
    orientation: int = 0  # which of `phash.orientations` turns it to match the first picture
    distance: int | None = None  # from the first picture, like the similarity
    similarity: float | None = None

    @property
    def labels(self) -> str:
        """Equal for two pictures that have as many boxes of each class."""
        if self.row.status != "kept":
            return self.row.status
        counts = Counter(sorted(box.label for box in self.row.boxes))
        return self.row.label or (tally(counts) if counts else "background")

    @property
    def boxes(self) -> list[Box]:
        """Turned as the picture is."""
        return [_turned(box, self.orientation) for box in self.row.boxes]


@dataclass(frozen=True)
class Case:
    id: str  # the same for as long as the question is
    queue: str
    title: str
    pictures: tuple[Picture, ...]

    @classmethod
    def of(cls, queue: str, title: str, pictures: Sequence[Picture]) -> "Case":
        facts = [(picture.row.content, picture.row.label, picture.row.boxes) for picture in pictures]
        return cls(f"{queue}-{sha256(msgspec.json.encode(facts))[:12]}", queue, title, tuple(pictures))

    @cached_property
    def contents(self) -> set[str]:
        return {picture.row.content for picture in self.pictures}


class Mark(NamedTuple):
    """What is proposed for a picture, and what the person should know before accepting."""

    word: str
    warning: str = ""


class Answer(NamedTuple):
    case: Case
    words: Sequence[str]

    def marked(self, *words: str) -> list[Picture]:
        return [picture for picture, word in zip(self.case.pictures, self.words, strict=True) if word in words]


class Offer(NamedTuple):
    """Many answers at once."""

    title: str
    answers: list[Answer]


def by_queue(counts: Mapping[str, int]) -> str:
    """Such as `12 in duplicates, 1 in quality`. Empty if there are no cases."""
    return ", ".join(f"{count:,} in {queue}" for queue, count in counts.items() if count)


def screenfuls(items: Sequence[Item], size: int = MOST_PICTURES) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _turned(box: Box, orientation: int) -> Box:
    x1, y1, x2, y2 = box.xyxy
    if orientation & 1:
        x1, x2 = 1 - x2, 1 - x1
    if orientation & 2:
        y1, y2 = 1 - y2, 1 - y1
    return Box(box.label, (y1, x1, y2, x2) if orientation & 4 else (x1, y1, x2, y2))
