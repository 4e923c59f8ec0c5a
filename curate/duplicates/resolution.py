"""Decides which copies are dropped, from the screening, the labels and people's verdicts."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from curate.cache import Cache
from curate.duplicates.screening import Screening, screen
from curate.groups.graph import Link
from curate.inventory import Inventory
from curate.rows import AWAITING_LABELS, Row, indices_by
from curate.verdicts import CONFLICTS, Verdicts

SAME_FILE = "the same file"
SAME_PICTURE = "the same picture, re-encoded or resized"
JUDGED_COPY = "judged a copy in review"


@dataclass(frozen=True)
class Duplicates:
    rows: list[Row]
    screening: Screening
    verdicts: Verdicts  # extended to the confirmed copies of what was judged
    distinct: list[int]  # one row for each readable content, the best image first
    identical: list[Link]
    conflicts: list[list[int]]  # copies of one picture whose labels disagree, not yet judged; the preferred first


def resolve_duplicates(inventory: Inventory, verdicts: Verdicts, distance: int, cache: Cache) -> Duplicates:
    rank = {name: position for position, name in enumerate(inventory.sources)}

    def label_preference(row: Row) -> tuple[bool, int, int]:
        return row.status != "kept", -len(row.classes), rank[row.source]

    def quality(index: int) -> tuple[object, ...]:
        row, (pixels, clarity) = inventory.rows[index], inventory.scan(index).quality
        return row.status != "kept", -pixels, -clarity, rank[row.source], row.content

    files = [
        sorted(indices, key=lambda index: label_preference(inventory.rows[index]))
        for indices in indices_by(inventory.rows, lambda row: row.content if row.readable else None).values()
    ]
    distinct = sorted((first for first, *_ in files), key=quality)
    screening = screen(inventory, distinct, distance, cache)
    content = [row.content for row in inventory.rows]
    verdicts = verdicts.shared_among([(content[copy], content[best]) for copy, best in screening.copy_of.items()])
    rows = [verdicts.applied_to(row) for row in inventory.rows]

    accepted = verdicts.seen_in(CONFLICTS)
    conflicts = [
        copies
        for copies in _conflicts(rows, files, screening.copy_of, label_preference)
        if not all(content[index] in accepted for index in copies)
    ]
    for copy, original in screening.copy_of.items():
        may_go = rows[copy].status == rows[original].status == "kept" and content[copy] not in verdicts.kept_apart
        if may_go and rows[copy].labels_agree(rows[original]):
            rows[copy] = _as_duplicate(rows[copy], rows[original], SAME_PICTURE)
    _drop_judged_copies(rows, distinct, screening.copy_of, verdicts)
    for first, *others in files:
        for index in others:
            if rows[index].status in ("kept", *AWAITING_LABELS):
                rows[index] = _as_duplicate(rows[index], rows[first], SAME_FILE)
    identical = [Link(first, other, "identical", SAME_FILE) for first, *others in files for other in others]
    return Duplicates(rows, screening, verdicts, distinct, identical, conflicts)


def _conflicts(
    rows: list[Row], files: list[list[int]], copy_of: dict[int, int], preference: Callable[[Row], tuple[int, ...]]
) -> list[list[int]]:
    pictures: dict[int, list[int]] = defaultdict(list)
    for indices in files:
        pictures[copy_of.get(indices[0], indices[0])] += [index for index in indices if rows[index].status == "kept"]
    return [
        sorted(indices, key=lambda index: preference(rows[index]))
        for indices in pictures.values()
        if not all(rows[indices[0]].labels_agree(rows[index]) for index in indices[1:])
    ]


def _drop_judged_copies(rows: list[Row], distinct: list[int], copy_of: dict[int, int], verdicts: Verdicts) -> None:
    """If the keeper that a person chose is gone, the best remaining copy takes its place."""
    standing = {
        rows[index].content: copy_of.get(index, index) for index in distinct if rows[index].status == "duplicate"
    }
    standing |= {rows[index].content: index for index in distinct if rows[index].status in ("kept", "excluded")}
    for index in distinct:
        keeper = verdicts.keeper_of(rows[index].content) if rows[index].status == "kept" else None
        if keeper and standing.setdefault(keeper, index) != index:
            rows[index] = _as_duplicate(rows[index], rows[standing[keeper]], JUDGED_COPY)


def _as_duplicate(row: Row, kept: Row, reason: str) -> Row:
    return replace(row.dropped("duplicate", reason), duplicate_of=kept.duplicate_of or kept.name)
