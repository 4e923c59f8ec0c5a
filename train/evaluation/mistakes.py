"""Ranks the images in which a detector did worst."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from train.evaluation.matching import IOUS, NO_PARTNER, Sample, overlaps, partners


class Mistake(NamedTuple):
    image: int
    box: int  # among the image's true boxes for a miss, and among its detections for a false alarm
    overlap: float  # the highest IoU with a box of the other kind: above 0, the object was seen and badly framed
    severity: float


def find_mistakes(samples: Sequence[Sample], threshold: float) -> tuple[list[Mistake], list[Mistake]]:
    """Misses and false alarms, the worst first.

    A miss is worse the larger it is, and a false alarm the more confident. Either is excused by its overlap.
    """
    misses, false_alarms = [], []
    for image, (true, found) in enumerate(samples):
        sample = Sample(true, found.take(found.confidence >= threshold))
        partner, overlap = partners(sample)[:, 0], overlaps(sample)
        for box in np.setdiff1d(np.arange(len(true.label)), partner).tolist():
            misses.append(_mistake(image, box, overlap[:, box].max(initial=0), true.area[box]))
        for box in np.flatnonzero(partner == NO_PARTNER).tolist():
            false_alarms.append(_mistake(image, box, overlap[box].max(initial=0), found.confidence[box]))
    for mistakes in (misses, false_alarms):
        mistakes.sort(key=lambda mistake: -mistake.severity)
    return misses, false_alarms


def one_for_each_group(mistakes: Sequence[Mistake], groups: Sequence[str | None]) -> list[Mistake]:
    """The first of each, or one video would fill the sheet."""
    first: dict[str | None, Mistake] = {}
    for mistake in mistakes:
        first.setdefault(groups[mistake.image], mistake)
    return list(first.values())


def _mistake(image: int, box: int, overlap: float, weight: float) -> Mistake:
    return Mistake(image, box, float(overlap), float(weight * max(1 - overlap / IOUS[0], 0)))
