"""Finds the hashes within a Hamming distance of each other, without ever holding all pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import faiss
import numpy as np

from curate.arrays import Bytes, Integers

QUERIES_AT_ONCE = 128


class Neighbours(NamedTuple):
    position: int
    earlier: Integers  # positions, ascending
    distance: Integers
    orientation: Integers  # the column of `hashes` that matched: 0 if that one does, else the closest


def earlier_neighbours(hashes: Integers, distance: int) -> Iterator[Neighbours]:
    """For each row of hashes, the earlier rows whose first hash is within the distance of any of its own."""
    count, orientations = hashes.shape
    index = faiss.IndexBinaryFlat(64)
    for start in range(0, count, QUERIES_AT_ONCE):
        block = hashes[start : start + QUERIES_AT_ONCE]
        index.add(_as_bytes(block[:, 0]))
        limits, distances, found = index.range_search(_as_bytes(block), distance + 1)  # faiss excludes the radius
        row, orientation = np.divmod(np.repeat(np.arange(block.size), np.diff(limits).astype(int)), orientations)
        order = np.lexsort((distances, orientation > 0, found, row))
        order = order[found[order] < start + row[order]]
        order = order[np.diff(row[order] * count + found[order], prepend=-1) > 0]
        for hits in np.split(order, np.flatnonzero(np.diff(row[order])) + 1) if len(order) else ():
            yield Neighbours(start + int(row[hits[0]]), found[hits], distances[hits].astype(int), orientation[hits])


def _as_bytes(hashes: Integers) -> Bytes:
    return np.ascontiguousarray(hashes, np.uint64).view(np.uint8).reshape(-1, 8)
