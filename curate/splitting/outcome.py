"""Counts a split, and says where it falls short of what was asked and why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from curate.manifest import PartCounts
from curate.phrases import counted
from curate.rows import HELD_OUT_PARTS, PARTS, Part, Row, Task

RATIO_TOLERANCE = 0.02
# With fewer, a false-alarm rate of 10% cannot be told from none.
MIN_BACKGROUNDS = 30


def count_parts(rows: Sequence[Row], classes: Sequence[str]) -> dict[Part, PartCounts]:
    counts = {}
    for part in PARTS:
        members = [row for row in rows if row.split == part]
        labels = Counter(label for row in members for label in row.instances)
        counts[part] = PartCounts(
            images=len(members),
            groups=len({row.group for row in members}),
            classes={name: labels[name] for name in classes},
            small_boxes=sum(box.is_small(row.width, row.height) for row in members for box in row.boxes),
            backgrounds=sum(not row.classes for row in members),
        )
    return counts


def shortfalls(
    rows: Sequence[Row], counts: Mapping[Part, PartCounts], ratio: Sequence[float], task: Task
) -> Iterator[str]:
    total = sum(part.images for part in counts.values())
    excess = {part: counts[part].images / total - share for part, share in zip(PARTS, ratio, strict=True)}
    if max(map(abs, excess.values())) > RATIO_TOLERANCE:
        fullest = max(PARTS, key=excess.__getitem__)
        group, size = Counter(row.group for row in rows if row.split == fullest).most_common(1)[0]
        example = next(row.name for row in rows if row.group == group and row.split)
        reached = ":".join(f"{10 * counts[part].images / total:.1f}" for part in PARTS)
        cause = (
            f"group {group} ({example} and its scene) puts {counted(size, 'image')} in {fullest}, "
            f"{size / total:.0%} of all, and groups are never cut. --max-per-group N thins it"
            if size / total >= excess[fullest] / 2
            else "images stay in the parts that earlier splits, or their source's `only`, gave them"
        )
        yield f"The ratio reached is {reached}: {cause}."
    for part, share in zip(PARTS, ratio, strict=True):
        if share and not counts[part].images:
            yield f"{part} is empty. Add new scenes, or start over with --fresh."
        elif share and (lacking := [name for name, count in counts[part].classes.items() if not count]):
            yield f"{part} has no {' and no '.join(lacking)}: too few of the groups that it could take show any."
    scarce = [
        f"{counts[part].backgrounds} in {part}"
        for part in HELD_OUT_PARTS
        if counts[part].images and counts[part].backgrounds < MIN_BACKGROUNDS
    ]
    if task == "detect" and scarce:
        found = ", ".join(scarce)
        yield f"Too few background images to measure false alarms: {found}; {MIN_BACKGROUNDS} each is the least."


def moves(rows: Sequence[Row], earlier: Mapping[int, set[Part]]) -> dict[str, int]:
    """How many images have left the part nearest to train that they had, by where from and where to."""
    pairs = (
        (min(earlier[index], key=PARTS.index), row.split)
        for index, row in enumerate(rows)
        if row.split and earlier.get(index)
    )
    return dict(Counter(f"from {before} to {now}" for before, now in pairs if before != now))
