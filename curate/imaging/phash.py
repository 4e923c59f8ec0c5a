"""The 64-bit pHash of the `imagehash` package, computed faster, and for all eight flips and quarter turns."""

from functools import lru_cache

import numpy as np

from curate.arrays import Bytes, Floats

SIDE = 32
STRIP_PIXELS = 1_000_000  # converted to float at a time, to bound the memory that a large photo takes
BAND = 8
ORIENTATIONS = 8
MIN_MEDIAN_GAP = 16
_DCT = np.cos(np.pi * np.arange(8)[:, None] * (np.arange(SIDE) + 0.5) / SIDE)


def shrink(grey: Bytes) -> Bytes:
    """Pillow's Lanczos resize to 32 x 32 as matrix products: rows first, and rounded after each pass as it does."""
    height, width = grey.shape
    narrow, step = np.empty((height, SIDE), np.float32), max(STRIP_PIXELS // width, 1)
    for top in range(0, height, step):
        strip = grey[top : top + step].astype(np.float32)
        for inputs, outputs, weights in _bands(width):
            np.matmul(strip[:, inputs], weights, out=narrow[top : top + step, outputs])
    return _rounded(_lanczos(height).T @ _rounded(narrow)).astype(np.uint8)


def orientations(small: Bytes) -> Bytes:
    """A square, or a stack of them, in each of the eight orientations; the first is unchanged."""
    flips = [small, small[..., ::-1], small[..., ::-1, :], small[..., ::-1, ::-1]]
    return np.stack([*flips, *(flip.swapaxes(-1, -2) for flip in flips)])


def phashes(small: Bytes) -> tuple[int, ...]:
    # Rounding removes the arithmetic noise that would otherwise decide the bits of a flat image.
    low = (_DCT @ orientations(small) @ _DCT.T).reshape(ORIENTATIONS, 64).round(6)
    median = np.sort(low, axis=1)[:, 31:33].mean(axis=1, keepdims=True)
    return tuple(np.packbits(low > median).view(">u8").tolist())


def is_borderline(small: Bytes) -> bool:
    """Whether rounding errors in the small image could change its hash."""
    below, above = np.sort(_DCT @ small @ _DCT.T, axis=None)[31:33]
    return bool(above - below < MIN_MEDIAN_GAP)


@lru_cache(maxsize=256)
def _lanczos(length: int) -> Floats:
    scale = length / SIDE
    offset = (np.arange(length)[:, None] + 0.5 - (np.arange(SIDE) + 0.5) * scale) / max(scale, 1)
    weights = np.sinc(offset) * np.sinc(offset / 3) * (np.abs(offset) < 3)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


@lru_cache(maxsize=256)
def _bands(length: int) -> list[tuple[slice, slice, Floats]]:
    """The weights in blocks that leave out most of their zeros."""
    bands = []
    for outputs in (slice(start, start + BAND) for start in range(0, SIDE, BAND)):
        used = np.flatnonzero(_lanczos(length)[:, outputs].any(axis=1))
        inputs = slice(used[0], used[-1] + 1)
        bands.append((inputs, outputs, _lanczos(length)[inputs, outputs].copy()))
    return bands


def _rounded(levels: Floats) -> Floats:
    return np.asarray(np.floor(levels + 0.5).clip(0, 255))
