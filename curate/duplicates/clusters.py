"""Gathers look-alikes into clusters, so that a person judges a cluster at a time and not a pair."""

from typing import NamedTuple

import numpy as np

from curate.duplicates.matches import MIN_SIMILARITY, match
from curate.inventory import Inventory


class Member(NamedTuple):
    row: int
    distance: int
    orientation: int  # which of `phash.orientations` of the member matches the keeper
    similarity: float


class Cluster(NamedTuple):
    keeper: int  # the best image, which each member matches directly
    members: list[Member]

    @property
    def confidence(self) -> float:
        return min(member.similarity for member in self.members)


def find_clusters(inventory: Inventory, best_first: list[int], settled: set[int], distance: int) -> list[Cluster]:
    """The most doubtful first. A row that a person has settled is only ever a keeper, for images that came later."""
    order = sorted(best_first, key=lambda index: index not in settled)
    is_keeper = np.ones(len(order), bool)
    members: dict[int, list[Member]] = {}
    for found in match([inventory.scan(index) for index in order], distance):
        similarity = np.where(is_keeper[found.earlier], found.similarity, -1)
        best = int(similarity.argmax())
        if order[found.position] not in settled and similarity[best] >= MIN_SIMILARITY:
            is_keeper[found.position] = False
            measures = int(found.distance[best]), int(found.orientation[best]), round(float(similarity[best]), 3)
            members.setdefault(order[found.earlier[best]], []).append(Member(order[found.position], *measures))
    return sorted(map(Cluster._make, members.items()), key=lambda cluster: cluster.confidence)
