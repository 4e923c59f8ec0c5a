"""Links the pictures that show the same ground."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from curate.cache import Cache
from curate.groups.graph import Graph, Link
from curate.groups.pictures.candidates import CANDIDATES_PER_PICTURE, Candidate, DescriptorIndex
from curate.groups.pictures.keypoints import WORKING_AREA, Keypoints, detect_keypoints
from curate.groups.pictures.overlap import shared_ground
from curate.imaging.codec import decode
from curate.inventory import Inventory
from curate.terminal import progress

KEYPOINTS_METHOD, OVERLAP_METHOD = "keypoints 1", "overlap 1"
MOST_ROUNDS = 4
# Pairs are checked in waves of a fixed size, so that the result does not depend on the number of cores.
WAVE = 128


def link_overlaps(inventory: Inventory, graph: Graph, nodes: Sequence[int], cache: Cache) -> None:
    """After a round, groups that grew ask again, as do pictures whose candidates all failed, perhaps for a logo."""
    if len(set(graph.of[nodes])) < 2:
        return
    contents = [inventory.rows[node].content for node in nodes]

    def detect(node: int) -> bytes:
        side = int((WORKING_AREA * 0.75) ** 0.5)
        return detect_keypoints(decode(inventory.read(inventory.rows[node]), at_least=side).rgb).to_bytes()

    @lru_cache(maxsize=1024)
    def keypoints(position: int) -> Keypoints:
        return Keypoints.from_bytes(cache.get(KEYPOINTS_METHOD, contents[position]) or b"")

    def check(pair: Candidate) -> bytes:
        second = keypoints(pair.second)
        found = shared_ground(keypoints(pair.first), second.mirrored() if pair.mirrored else second)
        how = "mirrored, " * pair.mirrored
        return f"{how}{found.matches} keypoints match, {found.area:.0%} of the view agrees".encode() if found else b""

    cache.fill(KEYPOINTS_METHOD, dict(zip(contents, nodes, strict=True)), detect, "Finding keypoints")
    index = DescriptorIndex(keypoints, len(nodes))
    asking, tried = np.ones(len(nodes), bool), set[Candidate]()
    for _ in range(MOST_ROUNDS):
        candidates, linked, failures = index.candidates(graph.of[nodes], asking, tried), [], np.zeros(len(nodes))
        tried.update(candidates)
        starts = range(0, len(candidates), WAVE)
        for start in progress(starts, len(starts), "Matching scenes"):
            wave = {
                f"{contents[pair.first]} {contents[pair.second]} {pair.mirrored}": pair
                for pair in candidates[start : start + WAVE]
                if not graph.together(nodes[pair.first], nodes[pair.second])
            }
            cache.fill(OVERLAP_METHOD, wave, check)
            for key, (first, second, _) in wave.items():
                reason = cache.get(OVERLAP_METHOD, key)
                if reason and graph.add(Link(nodes[first], nodes[second], "overlap", reason.decode())):
                    linked.append(nodes[first])
                failures[[first, second]] += not reason
        asking = np.isin(graph.of[nodes], graph.of[linked]) | (failures >= CANDIDATES_PER_PICTURE)
        if not asking.any():
            return
