"""Evidence from order: a numbered run, or a folder, is a sequence where its neighbours look continuous."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from curate.groups.graph import Graph, Link
from curate.groups.videos import video_of
from curate.imaging.likeness import pattern
from curate.inventory import Inventory
from curate.names import natural_key, original_name
from curate.rows import Row, indices_by
from curate.sources.layout import folder_of, without_layout

MIN_STEPS = 3
REACH = 4  # how many steps to either side make a step's surroundings
MIN_CONTINUOUS_SHARE = 0.6
MIN_PATTERN_SIMILARITY = 0.5
MIN_PALETTE_SIMILARITY = 0.8
# A run with more hard cuts than this is a collection that someone renumbered, and is parted at them.
MOST_HARD_CUTS = 2
_NUMBERED = re.compile(r"(.*?)\d+(\D*)")


def links(inventory: Inventory, graph: Graph) -> list[Link]:
    """Call it after the other evidence: neighbours that already share a group count as continuous."""
    rows = inventory.rows
    found: list[Link] = []
    for (_, _, name), members in indices_by(rows, _run).items():
        found += _sequence(members, inventory, graph, f"neighbours in the run {name}")
    for (_, folder), members in indices_by(rows, _folder).items():
        found += _sequence(members, inventory, graph, f"neighbours in the folder {folder or '.'}")
    return found


def _run(row: Row) -> tuple[str, str, str] | None:
    """Parts are left out of the key, since a careless split scatters one run over them."""
    found = _NUMBERED.fullmatch(original_name(row.source_path)) if row.readable and not video_of(row) else None
    return (row.source, without_layout(folder_of(row.source_path)), f"{found[1]}#{found[2]}") if found else None


def _folder(row: Row) -> tuple[str, str] | None:
    """Only a folder that someone named: `train/images` and a class folder hold anything."""
    folder = folder_of(row.source_path)
    name = folder.rpartition("/")[2]
    is_chosen = without_layout(name) == name and not row.label
    return (row.source, folder) if row.readable and is_chosen and not video_of(row) else None


def _sequence(members: list[int], inventory: Inventory, graph: Graph, reason: str) -> Iterator[Link]:
    # One of each name, or augmented copies would pass for continuity.
    by_name = {original_name(inventory.rows[index].source_path): index for index in reversed(members)}
    frames = [by_name[name] for name in sorted(by_name, key=natural_key)]
    steps = list(pairwise(frames))
    if len(steps) < MIN_STEPS or len(set(graph.of[frames])) == 1:
        return
    scans = [inventory.scan(index) for index in frames]
    same_size = np.array([(a.width, a.height) == (b.width, b.height) for a, b in pairwise(scans)])
    colours = np.array([a @ b for a, b in pairwise(scan.palette for scan in scans)])
    alike = same_size & (colours >= MIN_PALETTE_SIMILARITY)
    continuous = graph.of[frames[1:]] == graph.of[frames[:-1]]
    for n in np.flatnonzero(alike & ~continuous):
        continuous[n] = pattern(scans[n].grey) @ pattern(scans[n + 1].grey) >= MIN_PATTERN_SIMILARITY
    is_one_video = np.count_nonzero(~(alike | continuous)) <= MOST_HARD_CUTS
    for n in np.flatnonzero(same_size if is_one_video else alike):
        if continuous[max(n - REACH, 0) : n + REACH + 1].mean() >= MIN_CONTINUOUS_SHARE:
            yield Link(*steps[n], "sequence", reason)
