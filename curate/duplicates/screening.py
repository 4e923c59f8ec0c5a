"""What the pixels say about copies, before labels or people's verdicts have a say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from curate.arrays import Mask
from curate.cache import Cache
from curate.duplicates import same_picture
from curate.duplicates.matches import MIN_SIMILARITY, Matches, match
from curate.groups.graph import Components, Link
from curate.imaging.scan import Scan
from curate.inventory import Inventory

METHOD = f"screening 2 by {same_picture.METHOD}"
MIN_SIMILARITY_TO_STAND_IN = 0.7


@dataclass
class Screening:
    """All numbers are positions in the inventory's rows."""

    copy_of: dict[int, int] = field(default_factory=dict)  # a confirmed copy, and the better one that it matches
    links: list[Link] = field(default_factory=list)
    # Images so like another that the search for scenes can go by that one.
    represented: set[int] = field(default_factory=set)
    pairs: int = 0


def screen(inventory: Inventory, best_first: Sequence[int], distance: int, cache: Cache) -> Screening:
    """Screen these rows, which must all differ in content."""
    inputs = distance, [(index, inventory.rows[index].content) for index in best_first]
    return cache.remember(METHOD, inputs, Screening, lambda: _screen(inventory, best_first, distance, cache))


def _screen(inventory: Inventory, best_first: Sequence[int], distance: int, cache: Cache) -> Screening:
    scans = [inventory.scan(index) for index in best_first]
    structured = np.array([scan.has_structure for scan in scans], bool)
    components, result = Components(len(scans)), Screening()
    represented, suspected = np.zeros(len(scans), bool), np.zeros(len(scans), bool)
    suspects: list[tuple[int, int]] = []
    for found in match(scans, distance):
        here = found.position
        result.pairs += len(found.earlier)
        for there in _possible_originals(found, scans, suspected):
            suspects.append((best_first[here], best_first[there]))
            suspected[here] = True
        if not structured[here]:
            continue
        alike = structured[found.earlier] & (found.similarity >= MIN_SIMILARITY)
        twins = alike & (found.similarity >= MIN_SIMILARITY_TO_STAND_IN)
        represented[here] = not represented[found.earlier[twins]].all()
        while (apart := alike & (components.of[found.earlier] != components.of[here])).any():
            best = int(np.where(apart, found.similarity, -1).argmax())
            components.join(here, int(found.earlier[best]))
            how = "flipped or turned, " * bool(found.orientation[best])
            reason = f"{how}pHash distance {found.distance[best]}, pixel correlation {found.similarity[best]:.2f}"
            result.links.append(Link(best_first[here], best_first[found.earlier[best]], "look-alike", reason))
    result.copy_of = _confirmed(suspects, inventory, cache)
    result.represented = {*compress(best_first, represented), *result.copy_of}
    return result


def _possible_originals(found: Matches, scans: list[Scan], suspected: Mask) -> list[int]:
    """The closest match, and the closest that is surely no copy itself, if their small copies are near enough."""
    is_upright = (found.orientation == 0) & ((found.similarity > 0.9) | (found.distance == 0))
    upright, error, scan = found.earlier[is_upright], found.error[is_upright], scans[found.position]
    if not len(upright):
        return []
    closest = dict.fromkeys(int(errors.argmin()) for errors in (error, np.where(suspected[upright], np.inf, error)))
    return [int(upright[i]) for i in closest if same_picture.may_be_same_picture(scan, scans[upright[i]], error[i])]


def _confirmed(suspects: list[tuple[int, int]], inventory: Inventory, cache: Cache) -> dict[int, int]:
    def files(pair: tuple[int, int]) -> list[tuple[Callable[[], bytes], Scan]]:
        return [(inventory.reader(inventory.rows[index]), inventory.scan(index)) for index in pair]

    keyed = {" ".join(inventory.rows[index].content for index in pair): pair for pair in suspects}
    cache.fill(same_picture.METHOD, keyed, _compare, "Comparing copies", load=files)
    copy_of: dict[int, int] = {}
    for (copy, original), answer in zip(keyed.values(), cache.get_many(same_picture.METHOD, keyed), strict=True):
        # A copy of a copy may have drifted from the original, so only a direct match counts.
        if original not in copy_of and answer == b"\x01":
            copy_of.setdefault(copy, original)
    return copy_of


def _compare(files: list[tuple[Callable[[], bytes], Scan]]) -> bytes:
    (read_one, one), (read_other, other) = files
    return bytes([same_picture.is_same_picture(read_one(), read_other(), (one, other))])
