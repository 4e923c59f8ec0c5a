"""Links the pictures that show the same ground."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from curate.arrays import Integers, Mask
from curate.cache import Cache
from curate.errors import InputError
from curate.groups.graph import Graph, Link
from curate.groups.pictures.candidates import MOST_PICTURES, find_candidates
from curate.groups.pictures.keypoints import WORKING_AREA, Keypoints, detect_keypoints
from curate.groups.pictures.overlap import shared_ground
from curate.groups.pictures.signatures import signatures
from curate.imaging.codec import decode
from curate.inventory import Inventory
from curate.terminal import progress

KEYPOINTS_METHOD, OVERLAP_METHOD = "keypoints 1", "overlap 1"
SIGNATURES_METHOD = f"signatures 1 of {KEYPOINTS_METHOD}"
CANDIDATES_METHOD = f"candidates 1 by {SIGNATURES_METHOD}"
MOST_ROUNDS, CANDIDATES_PER_ROUND = 4, 4
# Pairs are checked in waves whose size ignores the number of workers, so that the result does too.
SMALLEST_WAVE, MOST_WAVES = 128, 24

Pair = tuple[int, int, int]  # two pictures, and whether the second is mirrored


def link_overlaps(inventory: Inventory, graph: Graph, nodes: Sequence[int], cache: Cache) -> None:
    """After a round, groups that grew ask again, as do pictures whose candidates all failed, perhaps for a logo."""
    if len(set(graph.of[nodes])) < 2:
        return
    if len(nodes) > MOST_PICTURES:
        raise InputError(f"There are {len(nodes):,} distinct views; the limit is {MOST_PICTURES:,}. Take fewer frames.")
    rows = [inventory.rows[node] for node in nodes]
    contents = [inventory.file_digest(row) for row in rows]
    cache.fill(
        KEYPOINTS_METHOD, dict(zip(contents, rows, strict=True)), _detect, "Finding keypoints", load=inventory.reader
    )

    def stored_keypoints(pair: Pair) -> tuple[bytes, bytes, int]:
        first, second = (cache.require(KEYPOINTS_METHOD, contents[picture]) for picture in pair[:2])
        return first, second, pair[2]

    candidates = _candidates(contents, graph.of[nodes], cache)
    asking = np.ones(len(nodes), bool)
    for _ in range(MOST_ROUNDS):
        pairs, candidates = _next_round(candidates, graph.of[nodes], asking)
        linked, failures = [], np.zeros(len(nodes))
        size = max(SMALLEST_WAVE, len(pairs) // MOST_WAVES)
        starts = range(0, len(pairs), size)
        for start in progress(starts, len(starts), "Matching scenes"):
            wave = {
                f"{contents[first]} {contents[second]} {bool(mirrored)}": (first, second, mirrored)
                for first, second, mirrored in pairs[start : start + size]
                if not graph.together(nodes[first], nodes[second])
            }
            cache.fill(OVERLAP_METHOD, wave, _check, load=stored_keypoints)
            for (first, second, _), reason in zip(wave.values(), cache.get_many(OVERLAP_METHOD, wave), strict=True):
                if not reason:
                    failures[first] += 1
                    failures[second] += 1
                elif graph.add(Link(nodes[first], nodes[second], "overlap", reason.decode())):
                    linked.append(nodes[first])
        asking = np.isin(graph.of[nodes], graph.of[linked]) | (failures >= CANDIDATES_PER_ROUND)


def _candidates(contents: list[str], group_of: Integers, cache: Cache) -> Integers:
    def search() -> bytes:
        keys = {content: content for content in contents}
        cache.fill(SIGNATURES_METHOD, keys, _sign, "Indexing keypoints", partial(cache.require, KEYPOINTS_METHOD))
        stored = (data or b"" for data in cache.get_many(SIGNATURES_METHOD, contents))
        return find_candidates(stored, group_of).astype("<i4").tobytes()

    _, first_of_group, group = np.unique(group_of, return_index=True, return_inverse=True)
    inputs = contents, first_of_group[group].tolist()
    return np.frombuffer(cache.remember(CANDIDATES_METHOD, inputs, bytes, search), "<i4").reshape(-1, 3)


def _next_round(candidates: Integers, group_of: Integers, asking: Mask) -> tuple[list[Pair], Integers]:
    """The likeliest partners of each asking picture, and the candidates that are still open after those."""
    candidates = candidates[group_of[candidates[:, 0]] != group_of[candidates[:, 1]]]
    picture, partner, mirrored = candidates.T
    shape = len(group_of), len(group_of), 2
    pair = np.ravel_multi_index((np.minimum(picture, partner), np.maximum(picture, partner), mirrored), shape)
    offered = _first_of_each(np.ravel_multi_index((picture, partner, mirrored), shape))
    offered = offered[asking[picture[offered]]]
    by_picture = offered[np.argsort(picture[offered], kind="stable")]
    rank = np.arange(len(by_picture)) - np.searchsorted(picture[by_picture], picture[by_picture])
    chosen = pair[np.sort(by_picture[rank < CANDIDATES_PER_ROUND])]
    columns = np.unravel_index(chosen[_first_of_each(chosen)], shape)
    return list(zip(*(column.tolist() for column in columns), strict=True)), candidates[~np.isin(pair, chosen)]


def _first_of_each(values: Integers) -> Integers:
    return np.sort(np.unique(values, return_index=True)[1])


def _detect(read: Callable[[], bytes]) -> bytes:
    return detect_keypoints(decode(read(), at_least=int((WORKING_AREA * 0.75) ** 0.5)).rgb).to_bytes()


def _sign(keypoints: bytes) -> bytes:
    return signatures(Keypoints.from_bytes(keypoints)).tobytes()


def _check(pair: tuple[bytes, bytes, int]) -> bytes:
    first, second = map(Keypoints.from_bytes, pair[:2])
    found = shared_ground(first, second.mirrored() if pair[2] else second)
    how = "mirrored, " * pair[2]
    return f"{how}{found.matches} keypoints match, {found.area:.0%} of the view agrees".encode() if found else b""
