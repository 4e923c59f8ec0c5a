"""Cheap measures of how alike two images look, from their 32 x 32 copies."""

import cv2
import numpy as np

from curate.arrays import Bytes, Floats

_LUMA_LEVELS = np.linspace(0, 255, 6)
# Dense around grey, where most natural colours lie.
_CHROMA_LEVELS = 128 + np.array([-60, -30, -14, -5, 0, 5, 14, 30, 60])
_LUMA_BINS, _CHROMA_BINS = (
    np.stack([np.interp(np.arange(256), levels, peak) for peak in np.eye(len(levels))], axis=1).astype(np.float32)
    for levels in (_LUMA_LEVELS, _CHROMA_LEVELS)
)
MIN_EDGE = 3  # grey levels between neighbouring cells
MIN_STRUCTURED_SHARE = 0.15


def palette(colour: Bytes) -> Floats:
    """A colour histogram as a unit vector. The dot product of two is 1 for the same colours and 0 for none shared."""
    luma, red, blue = np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2YCrCb), np.uint8).reshape(-1, 3).T
    chroma = (_CHROMA_BINS[red][:, :, None] * _CHROMA_BINS[blue][:, None, :]).reshape(len(luma), -1)
    return np.asarray(np.sqrt(_LUMA_BINS[luma].T @ chroma / len(luma)).ravel())


def pattern(grey: Bytes) -> Floats:
    """The shapes in a small image as a unit vector, whose dot product with another is their correlation.

    Slow gradients are removed and contrast is compressed, or any two pictures of sky above ground, or of
    one bright flame at night, would correlate.
    """
    levels = grey.astype(np.float32)
    shapes = np.tanh((cv2.GaussianBlur(levels, (3, 3), 0) - cv2.blur(levels, (7, 7))) / 4).ravel()
    return np.asarray(shapes / max(np.linalg.norm(shapes), 1e-6))


def has_structure(grey: Bytes) -> bool:
    """False for a blank frame or a speck in the dark, whose hash and pattern say nothing about the place."""
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    return bool(np.count_nonzero(edges >= MIN_EDGE) >= MIN_STRUCTURED_SHARE * grey.size)
