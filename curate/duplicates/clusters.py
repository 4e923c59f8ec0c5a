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


def find_clusters(
    inventory: Inventory, best_first: list[int], settled: set[int], uploads: list[list[int]], distance: int
) -> list[Cluster]:
    """The clusters that are worth a question, the most doubtful first.

    Settled rows are clustered like any other and taken out afterwards. Were they taken out first, each verdict
    would reshuffle its neighbours into new questions.
    """
    upload = {index: family[0] for family in uploads for index in family}
    clusters = [_unsettled(cluster, settled) for cluster in _gather(inventory, best_first, distance)]
    # Roboflow's copies of one upload are deliberate, and the split already keeps them together and thins them.
    doubtful = [
        Cluster(keeper, members)
        for keeper, members in clusters
        if any(upload.get(member.row, member.row) != upload.get(keeper, keeper) for member in members)
    ]
    return sorted(doubtful, key=lambda cluster: cluster.confidence)


def _gather(inventory: Inventory, best_first: list[int], distance: int) -> list[Cluster]:
    is_keeper = np.ones(len(best_first), bool)
    members: dict[int, list[Member]] = {}
    for found in match([inventory.scan(index) for index in best_first], distance):
        similarity = np.where(is_keeper[found.earlier], found.similarity, -1)
        best = int(similarity.argmax())
        if similarity[best] >= MIN_SIMILARITY:
            is_keeper[found.position] = False
            measures = int(found.distance[best]), int(found.orientation[best]), round(float(similarity[best]), 3)
            member = Member(best_first[found.position], *measures)
            members.setdefault(best_first[found.earlier[best]], []).append(member)
    return list(map(Cluster._make, members.items()))


def _unsettled(cluster: Cluster, settled: set[int]) -> Cluster:
    """A new keeper meets only the closest settled image, so that no verdict between settled ones is reopened."""
    members = [member for member in cluster.members if member.row not in settled]
    judged = [member for member in cluster.members if member.row in settled]
    if judged and cluster.keeper not in settled:
        members.append(max(judged, key=lambda member: member.similarity))
    return Cluster(cluster.keeper, members)
