"""The 64-bit pHash of the `imagehash` package, computed faster, and for all eight flips and quarter turns."""

from functools import lru_cache

import numpy as np

from curate.arrays import Bytes, Floats

SIDE = 32
STRIP_PIXELS = 100_000  # converted to float at a time, to stay within the processor's cache
ORIENTATIONS = 8
_DCT = np.cos(np.pi * np.arange(8)[:, None] * (np.arange(SIDE) + 0.5) / SIDE)


def shrink(grey: Bytes) -> Bytes:
    """Pillow's Lanczos resize to 32 x 32 as matrix products: rows first, and rounded after each pass as it does."""
    height, width = grey.shape
    step, across = max(STRIP_PIXELS // width, 1), _lanczos(width)
    narrow = np.concatenate([grey[top : top + step].astype(np.float32) @ across for top in range(0, height, step)])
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


@lru_cache(maxsize=256)
def _lanczos(length: int) -> Floats:
    scale = length / SIDE
    offset = (np.arange(length)[:, None] + 0.5 - (np.arange(SIDE) + 0.5) * scale) / max(scale, 1)
    weights = np.sinc(offset) * np.sinc(offset / 3) * (np.abs(offset) < 3)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


def _rounded(levels: Floats) -> Floats:
    return np.asarray(np.floor(levels + 0.5).clip(0, 255))
