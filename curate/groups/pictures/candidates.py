"""Finds the pairs of pictures worth a geometric check, without comparing all pairs.

Descriptors are sorted into small cells by a k-means tree. Inside its cell, each descriptor votes for the
pictures of its nearest neighbours. Votes that agree on a rotation and a zoom make a candidate.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import faiss
import numpy as np

from curate.arrays import Floats, Integers, Mask
from curate.groups.pictures.keypoints import MIRRORED_ORDER, Keypoints
from curate.parallel import parallel_map
from curate.sampling import evenly

DIMENSIONS = 40
LARGEST_CELL = 1000
BRANCHES = 48
NEIGHBOURS = 2
ROTATION_BINS = 12
ZOOM_BINS = 8
MIN_VOTES = 3
CANDIDATES_PER_PICTURE = 4


class Candidate(NamedTuple):
    first: int
    second: int
    mirrored: bool


class DescriptorIndex:
    def __init__(self, keypoints: Callable[[int], Keypoints], count: int) -> None:
        sample = np.concatenate([keypoints(i).unit_descriptors[::4] for i in evenly(range(count), 200)])
        handedness = _principal_axes(sample - sample[:, MIRRORED_ORDER], 1)[:, 0]
        axes = _principal_axes(_one_handed(sample, handedness)[0], DIMENSIONS)
        vectors, flipped, poses = [], [], []
        for picture in map(keypoints, range(count)):
            descriptors, was_flipped = _one_handed(picture.unit_descriptors, handedness)
            vectors.append(np.rint(descriptors @ axes * 127).astype(np.int8))
            flipped.append(was_flipped)
            poses.append(picture.frames[:, 2:].astype(np.float16))
        self._count = count
        self._owner = np.repeat(np.arange(count, dtype=np.int32), [len(rows) for rows in vectors])
        self._vectors, self._flipped = np.concatenate(vectors), np.concatenate(flipped)
        self._size, self._angle = np.concatenate(poses).T
        self._cells = list(_cells(self._vectors, np.arange(len(self._vectors), dtype=np.int32)))

    def candidates(self, group_of: Integers, asking: Mask) -> list[Candidate]:
        """For each asking picture, its likeliest partners in other groups; the best supported pairs first."""

        def votes_in(cell: Integers) -> Integers:
            return self._votes(cell, group_of, asking)

        ballots, votes = np.unique(np.concatenate(list(parallel_map(votes_in, self._cells))), return_counts=True)
        strong = np.flatnonzero(votes >= MIN_VOTES)
        strong = strong[np.argsort(-votes[strong], kind="stable")]
        firsts, seconds, mirrored, *_ = np.unravel_index(ballots[strong], self._ballot_shape)
        chosen: dict[Candidate, None] = {}
        partners: dict[int, set[tuple[int, int]]] = {}
        for first, second, mirror in zip(firsts.tolist(), seconds.tolist(), mirrored.tolist(), strict=True):
            taken = partners.setdefault(first, set())
            if len(taken) < CANDIDATES_PER_PICTURE:
                taken.add((second, mirror))
                chosen[Candidate(min(first, second), max(first, second), bool(mirror))] = None
        return list(chosen)

    @property
    def _ballot_shape(self) -> tuple[int, ...]:
        return self._count, self._count, 2, ROTATION_BINS, ZOOM_BINS

    def _votes(self, cell: Integers, group_of: Integers, asking: Mask) -> Integers:
        owners = self._owner[cell]
        voters, groups = np.flatnonzero(asking[owners]), group_of[owners]
        if not len(voters):
            return voters
        vectors = self._vectors[cell].astype(np.float32)
        closeness = vectors[voters] @ vectors.T
        closeness -= 0.5 * np.square(vectors).sum(axis=1)
        # A video's own frames would otherwise take every vote.
        np.putmask(closeness, groups[voters, None] == groups, -np.inf)
        rows, ballots = np.arange(len(voters)), []
        for _ in range(NEIGHBOURS):
            nearest = closeness.argmax(axis=1)
            found = np.isfinite(closeness[rows, nearest])
            ballots.append(self._ballots(cell[voters[found]], cell[nearest[found]]))
            closeness[rows, nearest] = -np.inf
        return np.concatenate(ballots)

    def _ballots(self, voters: Integers, neighbours: Integers) -> Integers:
        mirrored = self._flipped[voters] != self._flipped[neighbours]
        angle = self._angle[neighbours].astype(np.float32)
        turn = np.where(mirrored, np.pi - angle, angle) - self._angle[voters]
        rotation = np.rint(turn * (ROTATION_BINS / (2 * np.pi))).astype(int) % ROTATION_BINS
        zoom = np.rint(np.log2(self._size[neighbours] / self._size[voters])).astype(int) % ZOOM_BINS
        ballot = (self._owner[voters], self._owner[neighbours], mirrored, rotation, zoom)
        return np.asarray(np.ravel_multi_index(ballot, self._ballot_shape))


def _principal_axes(vectors: Floats, count: int) -> Floats:
    centred = vectors - vectors.sum(axis=0) / max(len(vectors), 1)
    return np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :count].copy()


def _one_handed(descriptors: Floats, handedness: Floats) -> tuple[Floats, Mask]:
    """Mirror the descriptors that lean one way, so that a patch and its mirror image share a cell."""
    flipped = descriptors @ handedness < 0
    return np.where(flipped[:, None], descriptors[:, MIRRORED_ORDER], descriptors), flipped


def _cells(vectors: Floats, members: Integers) -> Iterator[Integers]:
    if len(members) <= LARGEST_CELL:
        yield members
        return
    branches = min(BRANCHES, -(-2 * len(members) // LARGEST_CELL))
    kmeans = faiss.Kmeans(DIMENSIONS, branches, niter=6, seed=0, min_points_per_centroid=1)
    kmeans.train(vectors[members[evenly(range(len(members)), 64 * branches)]].astype(np.float32))
    chunks = np.array_split(members, -(-len(members) // 65_536))
    branch = np.concatenate([kmeans.assign(vectors[chunk].astype(np.float32))[1] for chunk in chunks])
    if branch.min() == branch.max():  # equal descriptors, which no centre can part
        branch = np.arange(len(members)) % branches
    for number in np.unique(branch):
        yield from _cells(vectors, members[branch == number])
