"""Finds the pairs of pictures worth a geometric check, without comparing all pairs.

Descriptors are sorted into small cells by a k-means tree. Inside its cell, each descriptor votes for the
pictures of its nearest neighbours. Votes that agree on a rotation and a zoom make a candidate.
"""

from collections import defaultdict
from collections.abc import Callable, Container
from functools import partial
from itertools import chain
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

        def compact(position: int) -> tuple[Integers, Mask, Floats]:
            picture = keypoints(position)
            descriptors, flipped = _one_handed(picture.unit_descriptors, handedness)
            return np.rint(descriptors @ axes * 127).astype(np.int8), flipped, picture.frames[:, 2:].astype(np.float16)

        vectors, flipped, poses = zip(*map(compact, range(count)), strict=True)
        self._count = count
        self._owner = np.repeat(np.arange(count, dtype=np.int32), [len(rows) for rows in vectors])
        self._vectors, self._flipped = np.concatenate(vectors), np.concatenate(flipped)
        self._size, self._angle = np.concatenate(poses).T
        boughs = _branches(self._vectors, np.arange(len(self._vectors), dtype=np.int32))
        self._cells = list(chain.from_iterable(parallel_map(partial(_cells, self._vectors), boughs)))

    def candidates(self, group_of: Integers, asking: Mask, tried: Container[Candidate]) -> list[Candidate]:
        """For each asking picture, its likeliest untried partners in other groups; the best supported pairs first."""

        def votes_in(cell: Integers) -> Integers:
            return self._votes(cell, group_of, asking)

        ballots, votes = np.unique(np.concatenate(list(parallel_map(votes_in, self._cells))), return_counts=True)
        strong = np.flatnonzero(votes >= MIN_VOTES)
        strong = strong[np.argsort(-votes[strong], kind="stable")]
        firsts, seconds, mirrored, *_ = np.unravel_index(ballots[strong], self._ballot_shape)
        chosen: dict[Candidate, None] = {}
        partners: dict[int, set[Candidate]] = defaultdict(set)
        for first, second, mirror in zip(firsts.tolist(), seconds.tolist(), mirrored.tolist(), strict=True):
            pair, taken = Candidate(min(first, second), max(first, second), bool(mirror)), partners[first]
            if len(taken) < CANDIDATES_PER_PICTURE and pair not in tried:
                taken.add(pair)
                chosen[pair] = None
        return list(chosen)

    @property
    def _ballot_shape(self) -> tuple[int, ...]:
        return self._count, self._count, 2, ROTATION_BINS, ZOOM_BINS

    def _votes(self, cell: Integers, group_of: Integers, asking: Mask) -> Integers:
        owners = self._owner[cell]
        voters, groups = np.flatnonzero(asking[owners]), group_of[owners]
        if not len(voters):
            return voters
        closeness = _closeness(self._vectors[cell[voters]], self._vectors[cell])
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


def _cells(vectors: Floats, members: Integers) -> list[Integers]:
    if len(members) <= LARGEST_CELL:
        return [members]
    return [cell for branch in _branches(vectors, members) for cell in _cells(vectors, branch)]


def _branches(vectors: Floats, members: Integers) -> list[Integers]:
    if len(members) <= LARGEST_CELL:
        return [members]
    count = min(BRANCHES, -(-2 * len(members) // LARGEST_CELL))
    faiss.omp_set_num_threads(1)  # OpenMP keeps this setting for each thread
    kmeans = faiss.Kmeans(DIMENSIONS, count, niter=6, seed=0, min_points_per_centroid=1)
    kmeans.train(vectors[members[evenly(range(len(members)), 64 * count)]].astype(np.float32))
    centres = np.asarray(kmeans.centroids)
    chunks = np.array_split(members, -(-len(members) // 16_384))
    branch = np.concatenate([_closeness(vectors[chunk], centres).argmax(axis=1) for chunk in chunks])
    if branch.min() == branch.max():  # equal descriptors, which no centre can part
        branch = np.arange(len(members)) % count
    return [members[branch == number] for number in np.flatnonzero(np.bincount(branch))]


def _closeness(queries: Floats, targets: Floats) -> Floats:
    """Greatest, in each row, for the target nearest to that query."""
    queries, targets = queries.astype(np.float32), targets.astype(np.float32)
    closeness = queries @ targets.T
    closeness -= 0.5 * np.square(targets).sum(axis=1)
    return closeness
