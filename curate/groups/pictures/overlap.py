"""Decides whether two pictures show the same ground.

Keypoints propose how one picture lies on the other, and the pixels then have to agree. Keypoints alone would
link any two pictures that carry the same watermark or caption.
"""

from typing import NamedTuple

import cv2
import numpy as np

from curate.arrays import Bytes, Floats, Mask
from curate.groups.pictures.alignment import Alignment, alignments
from curate.groups.pictures.keypoints import GREY_SCALE, Keypoints

WINDOW = (11, 11)
# Contrast is capped at this many grey levels, so that bold lettering counts no more than faint ground.
CONTRAST_CAP = 1.5
MIN_TEXTURE = 0.25
MIN_TRAVEL, MARGIN = 0.15, 0.22  # of the frame


class Agreement(NamedTuple):
    """How well two aligned pictures agree. Areas and lengths are relative to the wider view."""

    matches: int
    detail: float  # share of the textured overlap in which fine detail agrees
    layout: float  # correlation of the coarse shapes over the overlap
    area: float  # area in which fine detail agrees
    block: float  # side of the largest square in which it agrees throughout
    moved: bool  # the matched points lie elsewhere in the frame, which an overlay's seldom do

    def is_same_view(self, min_layout: float) -> bool:
        return self.area >= 0.06 and self.detail >= 0.28 and self.layout >= min_layout

    def is_shared_tile(self) -> bool:
        """As between two mosaics. A logo is a solid block too, but it is smaller or keeps its place."""
        return self.block >= (0.22 if self.moved else 0.4)


def shared_ground(first: Keypoints, second: Keypoints) -> Agreement | None:
    for failures, alignment in enumerate(alignments(first, second)):
        agreement = _compare(first.grey, second.grey, alignment)
        # Each further proposal is another chance that a strip of lettering lines up by coincidence.
        if failures and agreement.matches < 7 and agreement.area < 0.25:
            continue
        # Parallax blurs the layout of a moved camera. After a failure, though, a shift may be a tiled watermark's.
        min_layout = 0.3 if agreement.moved and not failures else 0.4
        if agreement.is_same_view(min_layout) or agreement.is_shared_tile():
            return agreement
    return None


def _compare(first: Bytes, second: Bytes, alignment: Alignment) -> Agreement:
    affine, centre = alignment.affine * (1, 1, GREY_SCALE), alignment.points.mean(axis=0) * GREY_SCALE
    travel = np.linalg.norm(centre / first.shape[::-1] - affine @ (*centre, 1) / second.shape[::-1])
    *pictures, overlap = _superimpose(first, second, affine)
    # Lettering is thin and mostly bright: a median weakens it, and an opening wipes it out.
    one, other = (_band(cv2.medianBlur(picture, 5), 0.7, 2.5) for picture in pictures)
    energy = cv2.blur((one * one + other * other) / 2, WINDOW)
    textured = overlap & (energy > MIN_TEXTURE)
    agrees = textured & (cv2.blur(one * other, WINDOW) > energy / 2)
    depth = cv2.distanceTransform(np.pad(agrees, 1).astype(np.uint8), cv2.DIST_C, 3).max()
    moved = bool(travel > MIN_TRAVEL)
    # Banners and logos keep to the top and the bottom, so a view that has not moved must agree between them.
    margin = 0 if moved else round(MARGIN * len(agrees))
    middle = slice(margin, len(agrees) - margin)
    opened = (cv2.morphologyEx(picture, cv2.MORPH_OPEN, np.ones((7, 7))) for picture in pictures)
    one, other = (_band(picture, 2.5, 6)[overlap] for picture in opened)
    return Agreement(
        matches=len(alignment.points),
        detail=float(agrees[middle].sum() / max(textured[middle].sum(), 1)),
        layout=float(2 * one @ other / max(one @ one + other @ other, 1)),
        area=float(agrees.mean()),
        block=float(2 * depth / np.sqrt(agrees.size)),
        moved=moved,
    )


def _superimpose(first: Bytes, second: Bytes, affine: Floats) -> tuple[Bytes, Bytes, Mask]:
    """Both pictures in the frame of the wider view, which has the less detail, and where they overlap."""
    zoom = np.sqrt(np.linalg.det(affine[:, :2]))
    if zoom > 1:
        first, second, affine, zoom = second, first, cv2.invertAffineTransform(affine), 1 / zoom
    if zoom < 0.8:
        first = cv2.GaussianBlur(first, (0, 0), 0.45 / zoom)
    size = second.shape[::-1]
    overlap = cv2.warpAffine(np.ones_like(first), affine, size, flags=cv2.INTER_NEAREST) > 0
    return cv2.warpAffine(first, affine, size, borderMode=cv2.BORDER_REPLICATE), second, overlap


def _band(picture: Bytes, finest: float, coarsest: float) -> Floats:
    levels = picture.astype(np.float32)
    band = cv2.GaussianBlur(levels, (0, 0), finest) - cv2.GaussianBlur(levels, (0, 0), coarsest)
    return np.asarray(np.clip(band, -CONTRAST_CAP, CONTRAST_CAP))
