"""How many images each step removed, and why."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curate.rows import Row, Status

# In the order in which they happen.
CAUSES: dict[Status, tuple[str, str]] = {
    "corrupt": ("Reading", "the file cannot be decoded"),
    "too-large": ("Reading", "past the size limit"),
    "too-small": ("Reading", "under the least side"),
    "unlabelled": ("Labels", "no labels"),
    "bad-labels": ("Labels", "labels that cannot be read"),
    "excluded": ("Exclusions", ""),
    "duplicate": ("Duplicates", ""),
    "extra-copy": ("Split", "a further augmented copy of a val or test image"),
    "thinned": ("Split", "past the limit on a group's size"),
    "wrong-side": ("Split", "its source may not go where its scene went"),
    "kept": ("Split", "not in the last split, which is out of date"),
}


class Removal(NamedTuple):
    step: str
    cause: str
    images: int
    left: int


def removals(rows: Sequence[Row]) -> Iterator[Removal]:
    """Where the cause above is empty, the rows' own reasons are few and say more."""
    left = len(rows)
    for status, (step, cause) in CAUSES.items():
        causes = Counter(cause or row.reason or status for row in rows if row.status == status and not row.split)
        for name, images in causes.most_common():
            left -= images
            yield Removal(step, name, images, left)
