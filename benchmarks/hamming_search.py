"""Times the search for near hashes among a million, and checks a sample of its answers by brute force.

python -m benchmarks.hamming_search [COUNT]
"""

import sys
import time

import numpy as np

from curate.duplicates.hamming import HammingIndex

DISTANCE, CHECKED = 6, 100


def hashes_with_relatives(count: int, orientations: int, rng: np.random.Generator) -> np.ndarray:
    """A fifth of the rows lie up to eight bits from an earlier one."""
    hashes = rng.integers(2**64, size=(count, orientations), dtype=np.uint64)
    relatives = np.arange(5, count, 5)
    flips = np.bitwise_or.reduce(np.uint64(1) << rng.integers(72, size=(8, len(relatives)), dtype=np.uint64))
    hashes[relatives, rng.integers(orientations, size=len(relatives))] = hashes[rng.integers(relatives), 0] ^ flips
    return hashes


if __name__ == "__main__":
    count, rng = int(sys.argv[1]) if sys.argv[1:] else 1_000_000, np.random.default_rng(0)
    for orientations in (1, 8):
        hashes, start = hashes_with_relatives(count, orientations, rng), time.perf_counter()
        query, stored, *_ = np.hstack(list(HammingIndex(hashes[:, 0], DISTANCE).search(hashes, earlier_only=True)))
        print(f"{count:,} x {orientations} hashes: {len(query):,} pairs in {time.perf_counter() - start:.1f} s")
        for row in 5 * rng.integers(count // 5, size=CHECKED):
            expected = np.flatnonzero(
                (np.bitwise_count(hashes[row, :, None] ^ hashes[:row, 0]) <= DISTANCE).any(axis=0)
            )
            if not np.array_equal(stored[query == row], expected):
                sys.exit(f"Row {row} differs from brute force.")
