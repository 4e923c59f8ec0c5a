"""Finds the hashes within a Hamming distance of each other, without ever holding all pairs.

Cut two hashes into `distance + k` blocks. If they are within the distance, at least k blocks are equal. So one table
for each choice of k blocks finds every such pair.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from curate.arrays import Integers
from curate.parallel import parallel_map

BITS = 64
MOST_MATCHES = 512  # of one query: a still video must not cost all pairs
QUERIES_AT_ONCE = 2048
LOOKUP_COST = 3  # in comparisons
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which spreads masked hashes over buckets


class Pairs(NamedTuple):
    """Sorted by query, then by the stored hash's position."""

    query: Integers
    stored: Integers
    distance: Integers
    orientation: Integers  # the query's column that matched: 0 if that one does, else the closest


class HammingIndex:
    def __init__(self, hashes: Integers, distance: int) -> None:
        self._hashes, self._distance = np.ascontiguousarray(hashes, np.uint64), distance

        def cost(k: int) -> float:
            return comb(distance + k, k) * (LOOKUP_COST + len(hashes) / 2 ** (BITS * k / max(distance + k, 1)))

        k = min(range(5), key=cost) if distance else 0
        bounds = np.linspace(0, BITS, distance + k + 1).astype(int).tolist()
        blocks = [(1 << high) - (1 << low) for low, high in pairwise(bounds)]
        everything = 2**BITS - 1
        # Equal hashes come first, so that a query with too many matches gets the nearest.
        self._tables = [_Table(self._hashes, everything, [])]
        for chosen in combinations(blocks, k) if distance else ():
            skipped = [block for block in blocks if block < max(chosen, default=0) and block not in chosen]
            self._tables.append(_Table(self._hashes, sum(chosen), [everything, *skipped]))

    def search(self, queries: Integers, earlier_only: bool = False) -> Iterator[Pairs]:
        """The stored hashes that are near any column of each row of `queries`, a stretch of rows at a time.

        Exact for a row with at most MOST_MATCHES matches. One with more gets equal hashes first, and early ones
        before late ones. With `earlier_only`, row n matches only the first n stored hashes.
        """

        def search_from(start: int) -> Pairs:
            rows = np.arange(start, min(start + QUERIES_AT_ONCE, len(queries)))
            limits = rows if earlier_only else np.full(len(rows), len(self._hashes))
            found = self._search(np.asarray(queries[rows], np.uint64), limits)
            return found._replace(query=found.query + start)

        yield from parallel_map(search_from, range(0, len(queries), QUERIES_AT_ONCE))

    def _search(self, queries: Integers, limits: Integers) -> Pairs:
        (rows, columns), probes = queries.shape, queries.ravel()
        counts, limit_of, hits = np.zeros(rows, int), np.repeat(limits, columns), [np.empty((3, 0), int)]
        asking = np.arange(len(probes))
        for table in self._tables:
            active, start, stop = table.buckets(probes, asking)
            while len(active):
                lengths = np.minimum(stop - start, MOST_MATCHES)
                ends = np.cumsum(lengths)
                probe = np.repeat(active, lengths)
                stored = table.positions[np.arange(ends[-1]) + np.repeat(start + lengths - ends, lengths)]
                difference = self._hashes[stored] ^ probes[probe]
                near = np.flatnonzero(np.bitwise_count(difference) <= self._distance)
                near = near[stored[near] < limit_of[probe[near]]]
                if len(near := near[table.reports(difference[near])]):
                    hits.append(np.array([probe[near], stored[near], np.bitwise_count(difference[near])], int))
                    counts += np.bincount(probe[near] // columns, minlength=rows)
                    asking = np.flatnonzero(np.repeat(counts < MOST_MATCHES, columns))
                more = np.flatnonzero(stop - start > MOST_MATCHES)
                more = more[(stored[ends[more] - 1] < limit_of[active[more]])]
                more = more[counts[active[more] // columns] < MOST_MATCHES]
                active, start, stop = active[more], start[more] + MOST_MATCHES, stop[more]
        return self._one_of_each(np.concatenate(hits, axis=1), columns)

    def _one_of_each(self, hits: Integers, columns: int) -> Pairs:
        probe, stored, distance = hits
        query, orientation = np.divmod(probe, columns)
        shape = (QUERIES_AT_ONCE, max(len(self._hashes), 1), 2, BITS + 1, columns)
        ranked = np.sort(np.ravel_multi_index((query, stored, orientation > 0, distance, orientation), shape))
        best = ranked[np.diff(ranked // np.prod(shape[2:]), prepend=-1) > 0]
        query, stored, _, distance, orientation = np.unravel_index(best, shape)
        return Pairs(query, stored, distance, orientation)


class _Table:
    """The positions of the hashes, in buckets by the bits of a mask. Each bucket ascends."""

    def __init__(self, hashes: Integers, mask: int, reported_elsewhere: list[int]) -> None:
        self._mask, self._reported_elsewhere = np.uint64(mask), np.array(reported_elsewhere, np.uint64)
        self._bits = len(hashes).bit_length() + 1
        bucket = self._bucket(hashes)
        self.positions = np.sort(bucket << 32 | np.arange(len(hashes))).astype(np.uint32)
        self._starts = np.zeros(2**self._bits + 1, np.int32)
        np.cumsum(np.bincount(bucket, minlength=2**self._bits), out=self._starts[1:])

    def buckets(self, probes: Integers, asking: Integers) -> tuple[Integers, Integers, Integers]:
        """Those of the asking probes whose bucket holds anything, and where it starts and stops."""
        bucket = self._bucket(probes[asking])
        start, stop = self._starts[bucket], self._starts[bucket + 1]
        filled = np.flatnonzero(stop > start)
        return asking[filled], start[filled], stop[filled]

    def reports(self, difference: Integers) -> Integers:
        """Which pairs are this table's to report: those that no earlier table holds."""
        own = difference & self._mask == 0
        for mask in self._reported_elsewhere:
            own &= difference & mask != 0
        return np.flatnonzero(own)

    def _bucket(self, hashes: Integers) -> Integers:
        return np.asarray((hashes & self._mask) * _SCRAMBLE >> np.uint64(BITS - self._bits)).view(np.int64)
