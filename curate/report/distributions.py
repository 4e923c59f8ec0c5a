"""Box sizes, sources and group sizes, each by part."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from curate.manifest import Manifest
from curate.rows import PARTS, Part, Row, indices_by

ByPart = dict[str, dict[Part, int]]
BOX_SIDES = (16, 32, 96, 256)  # 32 and 96 are COCO's bounds for small and large
DETECTOR_SIDE = 640
GROUP_SIZES = (2, 3, 6, 11, 31, 101, 301)


def classes(manifest: Manifest) -> ByPart:
    counts = manifest.header.counts
    return {name: {part: counts[part].classes[name] for part in PARTS} for name in counts["train"].classes}


def sources(manifest: Manifest) -> ByPart:
    return _by_part(manifest.header.sources, ((row.source, row.split) for row in manifest.exported))


def box_sizes(manifest: Manifest) -> ByPart:
    """By the side of a square of the box's area, once the image's long side is 640."""
    names = [f"under {BOX_SIDES[0]}", *(f"{a} to {b}" for a, b in pairwise(BOX_SIDES)), f"{BOX_SIDES[-1]} or more"]
    sides = (
        (math.sqrt((x2 - x1) * (y2 - y1)) * DETECTOR_SIDE / max(manifest.exported_size(row)), row.split)
        for row in manifest.exported
        for _, (x1, y1, x2, y2) in manifest.exported_boxes(row)
    )
    return _by_part(names, ((names[bisect_right(BOX_SIDES, side)], part) for side, part in sides))


def group_sizes(manifest: Manifest) -> ByPart:
    """A group that a split for comparison has spread over several parts counts in each, with its images there."""
    names = [f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in pairwise((1, *GROUP_SIZES))]
    names.append(f"over {GROUP_SIZES[-1] - 1}")
    sizes = Counter((row.group, row.split) for row in manifest.exported)
    found = _by_part(names, ((names[bisect_right(GROUP_SIZES, size)], part) for (_, part), size in sizes.items()))
    return {name: counts for name, counts in found.items() if any(counts.values())}


def largest_groups(manifest: Manifest, most: int) -> list[list[Row]]:
    rows = manifest.exported
    groups = sorted(indices_by(rows, lambda row: row.group).values(), key=len, reverse=True)[:most]
    return [[rows[index] for index in group] for group in groups if len(group) > 1]


def _by_part(names: Iterable[str], items: Iterable[tuple[str, Part | None]]) -> ByPart:
    counts = Counter(items)
    return {name: {part: counts[name, part] for part in PARTS} for name in names}
