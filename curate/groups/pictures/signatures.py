"""Short codes for a picture's keypoints, by which alike ones are found among millions.

They depend on the picture alone, so they are computed once and cached.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.arrays import Floats, Integers, Records
from curate.groups.pictures.keypoints import MIRRORED_ORDER, MOST_KEYPOINTS, Keypoints

AXES_FILE = Path(__file__).with_name("axes.npy")
TABLES = 8
CODE_BITS, CODE_DIMENSIONS = 128, 48
KEY_DIMENSIONS, HASHES_PER_KEY, AXES_PER_HASH = 32, 6, 16
ANGLE_STEPS, STEPS_PER_OCTAVE = 256, 16
SIGNATURE = np.dtype(
    [
        ("low", "<u8"),  # with `high`, a code whose Hamming distance follows that of the descriptors
        ("high", "<u8"),
        ("keys", "<u4", TABLES),  # alike descriptors tend to lie close together when sorted by any one of these
        ("picture", "<i4"),  # left for the search to fill in
        ("angle", "u1"),
        ("size", "u1"),
        ("flipped", "?"),
    ],
    align=True,
)


class _Projections(NamedTuple):
    handedness: Floats
    mean: Floats
    axes: Floats
    code: Floats
    keys: Floats


def signatures(keypoints: Keypoints) -> Records:
    projections = _projections()
    descriptors, flipped = _one_handed(keypoints.unit_descriptors[:MOST_KEYPOINTS], projections.handedness)
    vectors = (descriptors - projections.mean) @ projections.axes
    _, _, size, angle = keypoints.frames[:MOST_KEYPOINTS].T
    found = np.zeros(len(vectors), SIGNATURE)
    found["low"], found["high"] = np.packbits(vectors @ projections.code > 0, axis=1).view("<u8").T
    found["keys"] = _keys(vectors[:, :KEY_DIMENSIONS] @ projections.keys)
    found["angle"] = np.rint(angle * (ANGLE_STEPS / (2 * np.pi))).astype(int) % ANGLE_STEPS
    found["size"] = np.rint(np.log2(size) * STEPS_PER_OCTAVE).clip(0, 255)
    found["flipped"] = flipped
    return found


def fit_axes(descriptors: Floats) -> Floats:
    """The rows of AXES_FILE: the axis that mirroring changes most, the mean, and the principal axes.

    Each principal axis is as long as the spread along it. The file is from twelve pictures of `curate.drawing`.
    """
    handedness = _principal_axes(descriptors - descriptors[:, MIRRORED_ORDER])[0]
    one_handed, _ = _one_handed(descriptors, handedness)
    return np.array([handedness, one_handed.mean(axis=0), *_principal_axes(one_handed)[:CODE_DIMENSIONS]], np.float32)


def _keys(rotated: Floats) -> Integers:
    """Cross-polytope hashing: each hash names the nearest axis of a random rotation, and its sign."""
    coordinates = rotated.reshape(-1, AXES_PER_HASH)
    nearest = np.abs(coordinates).argmax(axis=1)
    hashes = 2 * nearest + (coordinates[np.arange(len(nearest)), nearest] > 0)
    return np.asarray(hashes.reshape(-1, TABLES, HASHES_PER_KEY) @ (2 * AXES_PER_HASH) ** np.arange(HASHES_PER_KEY))


@cache
def _projections() -> _Projections:
    handedness, mean, *axes = np.load(AXES_FILE)
    spread = np.linalg.norm(axes, axis=1, keepdims=True)
    rng = np.random.RandomState(0)  # NumPy keeps only this generator's numbers the same in every version

    def rotations(count: int, dimensions: int, kept: int) -> Floats:
        return np.hstack(list(np.linalg.qr(rng.standard_normal((count, dimensions, kept))).Q), dtype=np.float32)

    code = rotations(3, CODE_DIMENSIONS, CODE_DIMENSIONS)[:, :CODE_BITS]
    # Half whitened, or the few widest axes would decide every key.
    keys = rotations(TABLES * HASHES_PER_KEY, KEY_DIMENSIONS, AXES_PER_HASH) / np.sqrt(spread[:KEY_DIMENSIONS])
    return _Projections(handedness, mean, (axes / spread).T, code, keys)


def _principal_axes(vectors: Floats) -> Floats:
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    axes *= np.sign(axes[np.abs(axes).round(6).argmax(axis=0), np.arange(len(axes))])  # eigh may give either sign
    return np.asarray((axes * np.sqrt(variances.clip(0))).T[::-1])


def _one_handed(descriptors: Floats, handedness: Floats) -> tuple[Floats, Floats]:
    """Mirror the descriptors that lean one way, so that a patch and its mirror image get one signature."""
    flipped = descriptors @ handedness < 0
    return np.where(flipped[:, None], descriptors[:, MIRRORED_ORDER], descriptors), flipped
