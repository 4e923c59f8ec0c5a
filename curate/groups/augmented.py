"""Evidence from Roboflow's names: its augmented copies of an upload share everything before `.rf.`.

So do unrelated uploads with a name such as `1.jpg`, so a generic name needs support.
"""

from collections import Counter
from collections.abc import Iterator

from curate.groups.graph import Link, star
from curate.inventory import Inventory
from curate.names import is_generic, original_name, roboflow_stem
from curate.rows import Row, indices_by

MIN_PALETTE_SIMILARITY = 0.85


def families(inventory: Inventory) -> list[list[int]]:
    """The sets of rows that are copies of one upload."""
    rows = inventory.rows
    namesakes = indices_by(rows, _upload)
    copies = _copies_per_upload(rows, namesakes)
    found = []
    for (source, stem), members in namesakes.items():
        if len(members) < 2:
            continue
        in_one_part = len({rows[index].published_split for index in members}) == 1
        if not is_generic(original_name(stem + ".jpg")) or (in_one_part and len(members) <= copies[source]):
            found.append(members)
        else:
            found += _by_colours(members, inventory)
    return found


def links(rows: list[Row], copies: list[list[int]]) -> Iterator[Link]:
    for members in copies:
        yield from star(members, "augmented", f"Roboflow's copies of {roboflow_stem(rows[members[0]].source_path)}")


def _upload(row: Row) -> tuple[str, str] | None:
    stem = roboflow_stem(row.source_path)
    return (row.source, stem) if stem and row.readable else None


def _copies_per_upload(rows: list[Row], namesakes: dict[tuple[str, str], list[int]]) -> Counter[str]:
    """For each source, how many copies most of its training images have. Roboflow augments no others."""
    images: Counter[tuple[str, int]] = Counter()
    for (source, _), members in namesakes.items():
        size = sum(rows[index].published_split in ("train", None) for index in members)
        images[source, size] += size
    return Counter({source: size for (source, size), _ in reversed(images.most_common())})


def _by_colours(members: list[int], inventory: Inventory) -> list[list[int]]:
    colours = {index: inventory.scan(index).palette for index in members}
    found: list[list[int]] = []
    for index in members:
        alike = [
            family for family in found if any(colours[index] @ colours[i] >= MIN_PALETTE_SIMILARITY for i in family)
        ]
        found = [family for family in found if family not in alike]
        found.append(sorted([index, *(member for family in alike for member in family)]))
    return [family for family in found if len(family) > 1]
