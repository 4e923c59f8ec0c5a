"""Finds the pairs of pictures worth a geometric check, without comparing all pairs.

The keypoints of all pictures are sorted by each of their keys in turn. Each time, a keypoint votes for the picture of
the most alike one beside it. Votes that agree on a rotation and a zoom make a candidate.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from curate.arrays import Integers, Records
from curate.groups.pictures.keypoints import MOST_KEYPOINTS
from curate.groups.pictures.signatures import ANGLE_STEPS, SIGNATURE, STEPS_PER_OCTAVE, TABLES
from curate.parallel import parallel_map

REACH = 4  # places to either side, in sorted order
MAX_CODE_DISTANCE = 27
ROTATION_BINS, ZOOM_BINS = 12, 8
MIN_VOTERS = 3
KEYPOINTS_AT_ONCE, PICTURES_AT_ONCE = 2**16, 128
_NOBODY = 2**32 - 1
MOST_PICTURES = _NOBODY // MOST_KEYPOINTS


def find_candidates(stored: Iterable[bytes], group_of: Integers) -> Integers:
    """Rows of a picture, a partner in another group, and whether that is mirrored; the best supported first.

    `stored` gives each picture's signatures.
    """
    keypoints, starts = _joined(stored, len(group_of))
    for table in range(TABLES):
        _replace_keys_by_neighbours(keypoints, table, group_of)
    shape = len(group_of), len(group_of), 2, ROTATION_BINS * ZOOM_BINS

    def tally(first: int) -> Integers:
        return _tally(keypoints, starts[first], starts[min(first + PICTURES_AT_ONCE, len(group_of))], shape)

    ballots, votes = np.hstack(list(parallel_map(tally, range(0, len(group_of), PICTURES_AT_ONCE))))
    return np.column_stack(np.unravel_index(ballots[np.argsort(-votes, kind="stable")], shape)[:3])


def _joined(stored: Iterable[bytes], count: int) -> tuple[Records, list[int]]:
    # The room that stays unused takes no memory.
    memory, starts = np.empty(count * MOST_KEYPOINTS * SIGNATURE.itemsize, np.uint8), [0]
    for data in stored:
        used = starts[-1] * SIGNATURE.itemsize
        memory.data[used : used + len(data)] = data
        starts.append(starts[-1] + len(data) // SIGNATURE.itemsize)
    keypoints = memory.view(SIGNATURE)[: starts[-1]]
    keypoints["picture"] = np.repeat(np.arange(count, dtype=np.int32), np.diff(starts))
    return keypoints, starts


def _replace_keys_by_neighbours(keypoints: Records, table: int, group_of: Integers) -> None:
    """In place, since the keys are not needed again and a second array would be as large."""
    # Sorting positions along with their keys is several times faster than argsort.
    keyed = np.empty((len(keypoints), 2), "<u4")
    keyed[:, 0], keyed[:, 1] = np.arange(len(keypoints), dtype=np.uint32), keypoints["keys"][:, table]
    keyed.view("<u8").sort(axis=0)
    find = partial(_find_neighbours, keypoints, table, group_of.astype(np.int32), keyed[:, 0])
    list(parallel_map(find, range(0, len(keypoints), KEYPOINTS_AT_ONCE)))


def _find_neighbours(keypoints: Records, table: int, group_of: Integers, order: Integers, start: int) -> None:
    margin = min(start, REACH)
    members = order[start - margin : start + KEYPOINTS_AT_ONCE + REACH].astype(np.intp)
    low, high, groups = keypoints["low"][members], keypoints["high"][members], group_of[keypoints["picture"][members]]
    # The high byte is a distance and the low byte the way there, so that a minimum finds both.
    best = np.full(len(members), (MAX_CODE_DISTANCE + 1) << 8, np.uint16)
    for step in range(1, REACH + 1):
        distance = np.bitwise_count(low[step:] ^ low[:-step]) + np.bitwise_count(high[step:] ^ high[:-step])
        distance |= (groups[step:] == groups[:-step]) * np.uint8(255)  # or a video's own frames would take every vote
        scaled = distance.astype(np.uint16) << 8
        np.minimum(best[:-step], scaled | REACH + step, out=best[:-step])
        np.minimum(best[step:], scaled | REACH - step, out=best[step:])
    own = slice(margin, margin + KEYPOINTS_AT_ONCE)
    found = np.flatnonzero(best[own] >> 8 <= MAX_CODE_DISTANCE)
    neighbours = np.full(len(best[own]), _NOBODY, np.uint32)
    neighbours[found] = members[margin + found + (best[own][found] & 255) - REACH]
    keypoints["keys"][:, table][members[own]] = neighbours


def _tally(keypoints: Records, start: int, stop: int, shape: tuple[int, ...]) -> Integers:
    """The ballots that enough of these keypoints cast, and their votes. A neighbour in more tables weighs more."""
    own = keypoints[start:stop]
    voter, table = np.nonzero(own["keys"] != _NOBODY)
    pairs, votes = np.unique(voter << 32 | own["keys"][voter, table], return_counts=True)
    one, other = own.take(pairs >> 32), keypoints.take(pairs & _NOBODY)
    mirrored = one["flipped"] != other["flipped"]
    angle = other["angle"].astype(int)
    turn = np.where(mirrored, ANGLE_STEPS // 2 - angle, angle) - one["angle"]
    rotation = np.rint(turn * (ROTATION_BINS / ANGLE_STEPS)).astype(int) % ROTATION_BINS
    zoom = np.rint((other["size"].astype(int) - one["size"]) / STEPS_PER_OCTAVE).astype(int) % ZOOM_BINS
    cast = np.ravel_multi_index((one["picture"], other["picture"], mirrored, rotation * ZOOM_BINS + zoom), shape)
    ballots, which, voters = np.unique(cast, return_inverse=True, return_counts=True)
    return np.array([ballots, np.bincount(which, votes).astype(int)])[:, voters >= MIN_VOTERS]
