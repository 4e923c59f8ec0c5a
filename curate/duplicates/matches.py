"""Compares each image with the earlier ones whose pHash is near, by the pixels of their small copies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from curate.arrays import Floats, Integers
from curate.duplicates.hamming import earlier_neighbours
from curate.imaging.likeness import pattern
from curate.imaging.phash import ORIENTATIONS, SIDE, orientations
from curate.imaging.scan import Scan

MIN_SIMILARITY = 0.4
MOST_NEIGHBOURS = 512  # of one image, the nearest by hash: a still video must not cost all pairs
_TURNS = orientations(np.arange(SIDE * SIDE).reshape(SIDE, SIDE)).reshape(ORIENTATIONS, -1)


class Matches(NamedTuple):
    position: int
    earlier: Integers
    distance: Integers
    orientation: Integers  # 0 unless flipped or turned
    similarity: Floats  # the correlation of the patterns; below MIN_SIMILARITY the near hash is a coincidence
    pairs: int  # within the distance, also those past MOST_NEIGHBOURS


def match(scans: Sequence[Scan], distance: int) -> Iterator[Matches]:
    hashes = np.array([scan.hashes for scan in scans], np.uint64).reshape(-1, ORIENTATIONS)
    patterns = np.empty((len(scans), SIDE * SIDE), np.float32)
    for position, scan in enumerate(scans):
        patterns[position] = pattern(scan.grey)
    for position, *found in earlier_neighbours(hashes, distance):
        pairs = len(found[0])
        if pairs > MOST_NEIGHBOURS:
            found = [values[np.argsort(found[1], kind="stable")[:MOST_NEIGHBOURS]] for values in found]
        earlier, bits, orientation = found
        similarity = (patterns[earlier] @ patterns[position][_TURNS].T)[np.arange(len(earlier)), orientation]
        yield Matches(position, earlier, bits, orientation, similarity, pairs)
