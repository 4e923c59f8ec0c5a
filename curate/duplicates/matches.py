"""Compares each image with the earlier ones whose pHash is near, by the pixels of their small copies."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from curate.arrays import Floats, Integers
from curate.duplicates.hamming import HammingIndex, Pairs
from curate.imaging.likeness import pattern
from curate.imaging.phash import ORIENTATIONS, SIDE, orientations
from curate.imaging.scan import Scan
from curate.parallel import parallel_map

MIN_SIMILARITY = 0.4
IMAGES_AT_ONCE = 48
_TURNS = orientations(np.arange(SIDE * SIDE).reshape(SIDE, SIDE)).reshape(ORIENTATIONS, -1)


class Matches(NamedTuple):
    position: int
    earlier: Integers
    distance: Integers
    orientation: Integers  # 0 unless flipped or turned
    similarity: Floats  # the correlation of the patterns; below MIN_SIMILARITY the near hash is a coincidence
    error: Floats  # the sum of squared differences between the small copies, as they are


def match(scans: Sequence[Scan], distance: int) -> Iterator[Matches]:
    hashes = np.array([scan.hashes for scan in scans], np.uint64).reshape(-1, ORIENTATIONS)
    pixels = _Pixels(scans)
    for pairs in HammingIndex(hashes[:, 0], distance).search(hashes, earlier_only=True):
        pixels.prepare(pairs)
        starts = np.flatnonzero(np.diff(pairs.query, prepend=-1, append=len(scans))).tolist()
        blocks = [starts[first : first + IMAGES_AT_ONCE + 1] for first in range(0, len(starts) - 1, IMAGES_AT_ONCE)]
        yield from chain.from_iterable(parallel_map(partial(_matches, pixels, pairs), blocks))


def _matches(pixels: "_Pixels", pairs: Pairs, bounds: list[int]) -> list[Matches]:
    """Of the images whose pairs lie between these bounds."""
    block = Pairs(*(column[bounds[0] : bounds[-1]] for column in pairs))
    columns = (*block[1:], *pixels.compare(block))
    return [
        Matches(int(block.query[start]), *(column[start:stop] for column in columns))
        for start, stop in pairwise(bound - bounds[0] for bound in bounds)
    ]


class _Pixels:
    """Prepares only the images that have a match, which in most datasets are few."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        self._scans, self._used = scans, 0
        self._slots = np.full(len(scans), -1)
        self._patterns = np.empty((len(scans), SIDE * SIDE), np.float32)
        # Centred, so that float32 holds their dot products exactly.
        self._greys = np.empty((len(scans), SIDE * SIDE), np.int8)

    def compare(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Similarity and error. The frames of a video have their matches in common, so one product serves them all."""
        views, row = np.unique(pairs.query * ORIENTATIONS + pairs.orientation, return_inverse=True)
        others, column = np.unique(pairs.stored, return_inverse=True)
        these, those = self._slots[views // ORIENTATIONS], self._slots[others]
        patterns = self._patterns[these]
        turned = np.flatnonzero(views % ORIENTATIONS)
        patterns[turned] = patterns[turned[:, None], _TURNS[views[turned] % ORIENTATIONS]]
        a, b = self._greys[these].astype(np.float32), self._greys[those].astype(np.float32)
        error = np.vecdot(a, a).astype(float)[row] + np.vecdot(b, b)[column] - 2 * (a @ b.T)[row, column]
        return (patterns @ self._patterns[those].T)[row, column], error

    def prepare(self, pairs: Pairs) -> None:
        positions = np.concatenate([pairs.query, pairs.stored])
        for position in np.flatnonzero(np.bincount(positions[self._slots[positions] < 0])).tolist():
            grey = self._scans[position].grey
            self._patterns[self._used], self._greys[self._used] = pattern(grey), (grey ^ 128).view(np.int8).ravel()
            self._slots[position] = self._used
            self._used += 1
