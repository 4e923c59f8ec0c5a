"""Cheap measures of how alike two images look, from their 32 x 32 copies."""

from itertools import takewhile

import cv2
import numpy as np

from curate.arrays import Bytes, Floats
from curate.imaging.phash import SIDE

_LUMA_LEVELS = np.linspace(0, 255, 6)
# Dense around grey, where most natural colours lie.
_CHROMA_LEVELS = 128 + np.array([-60, -30, -14, -5, 0, 5, 14, 30, 60])
_LUMA_BINS, _CHROMA_BINS = (
    np.stack([np.interp(np.arange(256), levels, peak) for peak in np.eye(len(levels))], axis=1).astype(np.float32)
    for levels in (_LUMA_LEVELS, _CHROMA_LEVELS)
)
_CENTRING = (np.eye(SIDE) - 1 / SIDE).astype(np.float32)  # subtracts the mean of each row or column
BAR_NOISE = 1.5  # grey levels
MIN_EDGE = 3  # grey levels between neighbouring cells
MIN_STRUCTURED_SHARE = 0.15


def palette(colour: Bytes) -> Floats:
    """A colour histogram as a unit vector. The dot product of two is 1 for the same colours and 0 for none shared."""
    luma, red, blue = np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2YCrCb), np.uint8).reshape(-1, 3).T
    chroma = (_CHROMA_BINS[red][:, :, None] * _CHROMA_BINS[blue][:, None, :]).reshape(len(luma), -1)
    return np.asarray(np.sqrt(_LUMA_BINS[luma].T @ chroma / len(luma)).ravel())


def pattern(grey: Bytes) -> Floats:
    """The shapes in a small image as a unit vector, whose dot product with another is their correlation.

    Slow gradients and full-length lines are removed and contrast is compressed. Otherwise any two pictures of
    sky above ground, between letterbox bars, or of one bright flame at night would correlate.
    """
    levels = grey.astype(np.float32)
    shapes = _CENTRING @ np.tanh((cv2.GaussianBlur(levels, (3, 3), 0) - cv2.blur(levels, (7, 7))) / 4) @ _CENTRING
    return np.asarray(shapes.ravel() / max(float(np.linalg.norm(shapes)), 1e-3))


def without_bars(image: Bytes) -> Bytes:
    """The picture inside any letterbox bars, which unrelated pictures have in common."""
    top, left = _bar(image), _bar(image.swapaxes(0, 1))
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def _bar(image: Bytes) -> int:
    """How many rows to cut at both ends: those of one flat colour, and the one that blends it with the picture."""
    colour, deepest = image[0, 0].astype(np.int16), len(image) * 2 // 5
    flat = (np.abs(image[[row, -1 - row]] - colour).mean() < BAR_NOISE for row in range(deepest))
    depth = sum(takewhile(bool, flat))
    return int(depth) + 1 if 0 < depth < deepest else 0


def has_structure(grey: Bytes) -> bool:
    """False for a blank frame or a speck in the dark, whose hash and pattern say nothing about the place."""
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    return bool(np.count_nonzero(edges >= MIN_EDGE) >= MIN_STRUCTURED_SHARE * grey.size)
