"""Recognises an image after its file is gone, so that verdicts and history outlive a re-export."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import msgspec
import numpy as np

from curate.arrays import Bytes, Integers
from curate.duplicates.hamming import HammingIndex
from curate.imaging.phash import ORIENTATIONS, SIDE, orientations
from curate.imaging.scan import Scan
from curate.inventory import Inventory
from curate.names import original_name
from curate.rows import Row

SKETCH_SIDE = SIDE // 2
SEARCH_DISTANCE = 8
MAX_CELL_ERROR = 3  # grey levels, for the same picture
MAX_MEAN_ERROR = 0.8
MIN_CORRELATION = 0.95  # for a picture that may have been flipped or brightened as well


class Trace(msgspec.Struct, frozen=True, gc=False):
    content: str
    name: str  # where it lay, for people who read the file
    phash: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$")]
    sketch: Annotated[bytes, msgspec.Meta(min_length=SKETCH_SIDE**2, max_length=SKETCH_SIDE**2)]

    @classmethod
    def of(cls, row: Row, inventory: Inventory) -> Self:
        scan = inventory.scans[row.content]
        return cls(row.content, row.name, f"{scan.hashes[0]:016x}", _sketch(scan).tobytes())

    @property
    def grey(self) -> Bytes:
        return np.frombuffer(self.sketch, np.uint8).reshape(SKETCH_SIDE, SKETCH_SIDE).astype(np.float32)


def successors(traces: Sequence[Trace], inventory: Inventory) -> dict[str, str]:
    """For each trace, the content that is surely the same picture, if there is one."""
    found = {}
    for trace, candidates in _near(traces, inventory):
        errors = {index: np.abs(_sketch(inventory.scan(index)) - trace.grey) for index in candidates}
        same = [
            inventory.rows[index]
            for index, error in errors.items()
            if error.max() <= MAX_CELL_ERROR and error.mean() <= MAX_MEAN_ERROR
        ]
        # A sketch cannot tell the frames of a still video apart, but their names can.
        named = [row for row in same if original_name(row.name) == original_name(trace.name)]
        contents = {row.content for row in named or same}
        if len(contents) == 1:
            found[trace.content] = contents.pop()
    return found


def resembling(traces: Sequence[Trace], inventory: Inventory) -> Iterator[tuple[Trace, int]]:
    """Each trace with each row that may show its picture."""
    for trace, candidates in _near(traces, inventory):
        traced = _standardised(trace.grey)
        for index in candidates:
            correlations = (_standardised(orientations(_sketch(inventory.scan(index)))) * traced).sum(axis=(1, 2))
            if correlations.max() >= MIN_CORRELATION:
                yield trace, index


def _near(traces: Sequence[Trace], inventory: Inventory) -> Iterator[tuple[Trace, list[int]]]:
    if not traces:
        return
    readable: Integers = np.flatnonzero([row.readable for row in inventory.rows])
    hashes = np.array([inventory.scan(index).hashes for index in readable], np.uint64).reshape(-1, ORIENTATIONS)
    traced = np.array([[int(trace.phash, 16)] for trace in traces], np.uint64)
    for pairs in HammingIndex(hashes.ravel(), SEARCH_DISTANCE).search(traced):
        queries, starts = np.unique(pairs.query, return_index=True)
        for query, close in zip(queries, np.split(pairs.stored, starts)[1:], strict=True):
            yield traces[query], readable[np.unique(close // ORIENTATIONS)].tolist()


def _sketch(scan: Scan) -> Bytes:
    return np.asarray(np.rint(scan.grey.reshape(SKETCH_SIDE, 2, SKETCH_SIDE, 2).mean(axis=(1, 3))), np.uint8)


def _standardised(grey: Bytes) -> Bytes:
    centred = grey - grey.mean(axis=(-1, -2), keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=(-1, -2), keepdims=True) + 1e-6))
