"""Evidence from colour alone, for parts of one flight that share no ground.

Colour is weak evidence, so everything else must fit: an unnamed shot from a moving camera in daylight, the same
source and frame size, and colours that are rare in that source. A fixed camera is linked by its view instead.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from curate.arrays import Floats, Integers
from curate.groups.graph import Graph, Link
from curate.groups.videos import video_of
from curate.imaging.likeness import pattern
from curate.inventory import Inventory
from curate.names import original_name
from curate.parallel import batches
from curate.sampling import evenly

MIN_FRAMES = 4
SAMPLE = 100
MIN_BRIGHTNESS = 60  # night frames are all black and orange
MAX_PATTERN_SIMILARITY = 0.2  # in a quarter of a shot's pairs of frames, if its camera moves
MIN_BEST_MATCH, MIN_TYPICAL_MATCH = 0.94, 0.6
# Colours that more groups share than this are the look of the dataset, not of one flight.
MOST_PARTNERS, MAX_PARTNER_SHARE = 8, 0.1
SHOTS_AT_ONCE, OUTLINE_AXES, ROUNDING = 128, 48, 1e-3


def links(inventory: Inventory, graph: Graph, distinct: list[int]) -> list[Link]:
    rows, group_of = inventory.rows, graph.of.tolist()
    named = {group_of[index] for index, row in enumerate(rows) if video_of(row) or row.scene}
    cameras: dict[tuple[str, int, int], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    groups_in = defaultdict(set)
    for index in distinct:
        row = rows[index]
        groups_in[row.source].add(group_of[index])
        if group_of[index] not in named and inventory.scan(index).brightness >= MIN_BRIGHTNESS:
            cameras[row.source, row.width, row.height][group_of[index]].append(index)
    found: list[Link] = []
    for (source, *_), groups in cameras.items():
        most = min(MOST_PARTNERS, MAX_PARTNER_SHARE * len(groups_in[source]))
        found += _matching([evenly(frames, SAMPLE) for frames in groups.values()], inventory, most)
    return found


def _matching(groups: list[list[int]], inventory: Inventory, most_partners: float) -> Iterator[Link]:
    shots = [number for number, frames in enumerate(groups) if _camera_moves(frames, inventory)]
    if not shots:
        return
    colours = np.stack([inventory.scan(index).palette for frames in groups for index in frames])
    starts = np.cumsum([0, *map(len, groups)])
    owner = np.repeat(np.arange(len(groups)), np.diff(starts))
    of_group = np.split(colours, starts[1:-1])
    for shot, near in zip(shots, _within_reach([of_group[shot] for shot in shots], colours), strict=True):
        matching = near[(of_group[shot] @ colours[near].T).max(axis=0) >= MIN_BEST_MATCH]
        partners = sorted(set(owner[matching].tolist()) - {shot})
        for other in partners if len(partners) <= most_partners else ():
            pairs = of_group[shot] @ of_group[other].T
            if np.median(pairs) >= MIN_TYPICAL_MATCH:
                i, j = np.unravel_index(pairs.argmax(), pairs.shape)
                reason = f"the frame size and the colours ({pairs.max():.2f}) of a moving camera's shot"
                yield Link(groups[shot][i], groups[other][j], "palette", reason)


def _within_reach(shots: list[Floats], colours: Floats) -> Iterator[Integers]:
    """For each shot, the colours that can match a frame of it, judging by their angle to its middle frame."""
    axes = np.linalg.eigh(colours.T @ colours).eigenvectors[:, -OUTLINE_AXES:]
    outlines = _outlines(colours, axes)
    for batch in batches(shots, SHOTS_AT_ONCE):
        middles = np.stack([frames[len(frames) // 2] for frames in batch])
        for frames, middle, similarity in zip(batch, middles, _outlines(middles, axes) @ outlines.T, strict=True):
            reach = np.arccos(min((frames @ middle).min(), 1)) + np.arccos(MIN_BEST_MATCH)
            yield np.flatnonzero(similarity >= np.cos(reach) - ROUNDING)


def _outlines(colours: Floats, axes: Floats) -> Floats:
    """Short vectors whose dot products are at least the colours': the parts along the axes, and the rest's length."""
    along = colours @ axes
    return np.column_stack([along, np.sqrt((np.vecdot(colours, colours) - np.vecdot(along, along)).clip(0))])


def _camera_moves(frames: list[int], inventory: Inventory) -> bool:
    # Roboflow's distorted copies of one still would pass for movement.
    if len(frames) < MIN_FRAMES or len({original_name(inventory.rows[i].source_path) for i in frames}) < MIN_FRAMES:
        return False
    shapes = np.stack([pattern(inventory.scan(index).grey) for index in frames])
    return bool(np.quantile((shapes @ shapes.T)[np.triu_indices(len(frames), 1)], 0.25) <= MAX_PATTERN_SIMILARITY)
