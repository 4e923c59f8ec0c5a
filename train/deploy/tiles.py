"""Detects in a large photo piece by piece, so that small fires are not shrunk away."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from curate.arrays import Bytes, Integers, Mask
from train.evaluation.matching import Boxes, Sample, shared_areas

OVERLAP = 0.2  # the least share of a tile that its neighbour sees too
EDGE = 0.01  # a box that ends within this share of a tile from its edge is taken to go on beyond it
SAME_OBJECT = 0.5


def detect_in_tiles(rgb: Bytes, tile_height: int, tile_width: int, detect: Callable[[Bytes], Boxes]) -> Boxes:
    """The boxes of overlapping tiles and of the whole image, which alone can frame a large plume. Each object once."""
    height, width = rgb.shape[:2]
    whole = detect(rgb)
    if height <= tile_height and width <= tile_width:
        return whole
    views, cuts = [whole], [np.zeros(len(whole.label), bool)]
    for (top, bottom), (left, right) in product(_spans(height, tile_height), _spans(width, tile_width)):
        found, side = detect(rgb[top:bottom, left:right]), max(bottom - top, right - left)
        xyxy, window = found.xyxy * side + (left, top, left, top), np.array([left, top, right, bottom])
        inner_edges = window != (0, 0, width, height)
        cuts.append(((abs(xyxy - window) <= EDGE * side) & inner_edges).any(axis=1))
        views.append(found._replace(xyxy=xyxy / max(width, height)))
    view = np.repeat(np.arange(len(views)), list(map(len, cuts)))
    return _without_repeats(Boxes(*map(np.concatenate, zip(*views, strict=True))), view, np.concatenate(cuts))


def _spans(length: int, tile: int) -> list[tuple[int, int]]:
    spare = max(length - tile, 0)
    starts = np.linspace(0, spare, math.ceil(spare / (tile * (1 - OVERLAP))) + 1).round().astype(int)
    return [(start, min(start + tile, length)) for start in starts.tolist()]


def _without_repeats(boxes: Boxes, view: Integers, cut: Mask) -> Boxes:
    """A box yields to a better one from another view: a whole box if the two coincide, a cut one if it lies inside."""
    area, kept = boxes.area, np.zeros(len(view), bool)
    for index in np.lexsort((-boxes.confidence, cut)):
        rivals = kept & (view != view[index])
        shared = shared_areas(Sample(boxes.take(rivals), boxes.take(np.array([index]))))[0]
        extent = area[index] if cut[index] else area[index] + area[rivals] - shared
        kept[index] = not (shared > SAME_OBJECT * extent).any()
    unique = boxes.take(kept)
    return unique.take(np.argsort(-unique.confidence, kind="stable"))
