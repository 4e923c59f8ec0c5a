"""Evidence from colour alone, for two shots of one flight that share no ground.

Colour is weak evidence, so everything else must fit: two long unnamed shots from one source, of one frame
size, in daylight, and a camera that moves. A fixed camera would have been linked by its view.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from curate.groups.graph import Graph, Link
from curate.groups.videos import video_of
from curate.imaging.likeness import palette, pattern
from curate.inventory import Inventory
from curate.sampling import evenly

MIN_FRAMES = 12
SAMPLE = 100
MIN_BRIGHTNESS = 60  # night frames are all black and orange
MAX_PATTERN_SIMILARITY = 0.3  # between some two frames of a shot whose camera moves
MIN_BEST_MATCH = 0.975
MIN_TYPICAL_MATCH = 0.8


def links(inventory: Inventory, graph: Graph, distinct: list[int]) -> Iterator[Link]:
    rows = inventory.rows
    named = {graph.of[index] for index, row in enumerate(rows) if video_of(row) or row.scene}
    shots: dict[tuple[str, int, int], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in distinct:
        row = rows[index]
        if graph.of[index] not in named and inventory.scan(index).brightness >= MIN_BRIGHTNESS:
            shots[row.source, row.width, row.height][graph.of[index]].append(index)
    for alike in shots.values():
        long_shots = [evenly(frames, SAMPLE) for frames in alike.values() if len(frames) >= MIN_FRAMES]
        yield from _matching_shots(long_shots, inventory)


def _matching_shots(shots: list[list[int]], inventory: Inventory) -> Iterator[Link]:
    colours = [np.stack([palette(inventory.scan(index).colour) for index in frames]) for frames in shots]
    shapes = (np.stack([pattern(inventory.scan(index).grey) for index in frames]) for frames in shots)
    moves = [np.quantile(frames @ frames.T, 0.25) <= MAX_PATTERN_SIMILARITY for frames in shapes]
    for one, other in combinations(range(len(shots)), 2):
        if moves[one] or moves[other]:
            similarity = colours[one] @ colours[other].T
            if similarity.max() >= MIN_BEST_MATCH and np.median(similarity) >= MIN_TYPICAL_MATCH:
                i, j = np.unravel_index(similarity.argmax(), similarity.shape)
                reason = f"two shots of one frame size with the same colours ({similarity.max():.3f})"
                yield Link(shots[one][i], shots[other][j], "palette", reason)
