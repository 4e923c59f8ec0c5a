"""Proposes, from keypoints, how one picture lies on another."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from curate.arrays import Floats, Integers
from curate.groups.pictures.keypoints import Keypoints

MIN_DESCRIPTOR_SIMILARITY = 0.8
MIN_MATCHES = 5
MAX_MATCH_ERROR = 3.0  # pixels at the working scale
MOST_MATCHES = 150
MOST_PROPOSALS = 6
MAX_ZOOM = 8
MAX_STRETCH = 2.5  # Roboflow stretches 16:9 frames to squares


class Alignment(NamedTuple):
    affine: Floats  # 2 x 3, from the first picture to the second
    points: Floats  # the keypoints of the first picture that it explains


def alignments(first: Keypoints, second: Keypoints) -> Iterator[Alignment]:
    """The best supported first. There are several because a caption can outvote the landscape behind it."""
    if min(len(first.frames), len(second.frames)) < MIN_MATCHES:
        return
    here, there = _mutual_matches(first, second)
    for _ in range(MOST_PROPOSALS):
        consistent = _largest_consistent_set(here[:MOST_MATCHES], there[:MOST_MATCHES])
        if len(consistent) < MIN_MATCHES:
            return
        affine, _ = cv2.estimateAffine2D(
            here[consistent, :2], there[consistent, :2], ransacReprojThreshold=MAX_MATCH_ERROR, maxIters=200
        )
        if affine is None:
            return
        error = np.linalg.norm(here[:, :2] @ affine[:, :2].T + affine[:, 2] - there[:, :2], axis=1)
        explained = error < MAX_MATCH_ERROR
        # SIFT repeats a point for each of its orientations.
        points = np.array(sorted({(x, y) for x, y in here[explained, :2].tolist()}))
        if len(points) >= MIN_MATCHES and _is_plausible(affine):
            yield Alignment(affine, points)
        here, there = here[~explained], there[~explained]


def _mutual_matches(first: Keypoints, second: Keypoints) -> tuple[Floats, Floats]:
    similarity = first.unit_descriptors @ second.unit_descriptors.T
    nearest, best = similarity.argmax(axis=1), similarity.max(axis=1)
    mutual = (best >= similarity.max(axis=0)[nearest]) & (best > MIN_DESCRIPTOR_SIMILARITY)
    return first.frames[mutual], second.frames[nearest[mutual]]


def _largest_consistent_set(here: Floats, there: Floats) -> Integers:
    """One match's size and angle imply a whole transform. Find the match that predicts the most others."""
    if not len(here):
        return np.empty(0, int)
    origin, target = here[:, 0] + 1j * here[:, 1], there[:, 0] + 1j * there[:, 1]
    transform = there[:, 2] / here[:, 2] * np.exp(1j * (there[:, 3] - here[:, 3]))
    step = target - target[:, None]
    lands = np.abs(step - transform[:, None] * (origin - origin[:, None])) < 0.35 * np.abs(step) + MAX_MATCH_ERROR
    agrees = lands & (np.abs(transform - transform[:, None]) < 0.5 * np.abs(transform[:, None]))
    return np.flatnonzero(agrees[agrees.sum(axis=1).argmax()])


def _is_plausible(affine: Floats) -> bool:
    longest, shortest = np.linalg.svd(affine[:, :2], compute_uv=False)
    keeps_hand = np.linalg.det(affine[:, :2]) > 0
    return bool(keeps_hand and shortest > 1 / MAX_ZOOM and longest < min(MAX_ZOOM, MAX_STRETCH * shortest))
