"""Evidence from colour alone, for parts of one flight that share no ground.

Colour is weak evidence, so everything else must fit: an unnamed shot from a moving camera in daylight, the same
source and frame size, and colours that are rare in that source. A fixed camera is linked by its view instead.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from curate.groups.graph import Graph, Link
from curate.groups.videos import video_of
from curate.imaging.likeness import palette, pattern
from curate.inventory import Inventory
from curate.names import original_name
from curate.sampling import evenly

MIN_FRAMES = 4
SAMPLE = 100
MIN_BRIGHTNESS = 60  # night frames are all black and orange
MAX_PATTERN_SIMILARITY = 0.2  # in a quarter of a shot's pairs of frames, if its camera moves
MIN_BEST_MATCH, MIN_TYPICAL_MATCH = 0.94, 0.6
# Colours that more groups share than this are the look of the dataset, not of one flight.
MOST_PARTNERS, MAX_PARTNER_SHARE = 8, 0.1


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
    colours = np.stack([palette(inventory.scan(index).colour) for frames in groups for index in frames])
    starts = np.cumsum([0, *map(len, groups)])
    for shot in shots:
        similarity = colours[starts[shot] : starts[shot + 1]] @ colours.T
        best = np.maximum.reduceat(similarity.max(axis=0), starts[:-1])
        partners = [other for other in np.flatnonzero(best >= MIN_BEST_MATCH) if other != shot]
        for other in partners if len(partners) <= most_partners else ():
            pairs = similarity[:, starts[other] : starts[other + 1]]
            if np.median(pairs) >= MIN_TYPICAL_MATCH:
                i, j = np.unravel_index(pairs.argmax(), pairs.shape)
                reason = f"the frame size and the colours ({best[other]:.2f}) of a moving camera's shot"
                yield Link(groups[shot][i], groups[other][j], "palette", reason)


def _camera_moves(frames: list[int], inventory: Inventory) -> bool:
    # Roboflow's distorted copies of one still would pass for movement.
    if len({original_name(inventory.rows[index].source_path) for index in frames}) < MIN_FRAMES:
        return False
    shapes = np.stack([pattern(inventory.scan(index).grey) for index in frames])
    return bool(np.quantile((shapes @ shapes.T)[np.triu_indices(len(frames), 1)], 0.25) <= MAX_PATTERN_SIMILARITY)
