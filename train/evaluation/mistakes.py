"""Ranks the images in which a detector did worst."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from train.evaluation.matching import NO_PARTNER, Sample, partners, shared_areas


class Mistake(NamedTuple):
    image: int
    box: int  # among the image's true boxes for a miss, and among its detections for a false alarm
    severity: float


def find_mistakes(samples: Sequence[Sample], threshold: float) -> tuple[list[Mistake], list[Mistake]]:
    """Misses and false alarms, the worst first.

    A miss is worse the larger it is, and a false alarm the more confident. Either is excused as far as it lies
    inside or around a box of the other kind: then the object was seen, and only framed differently.
    """
    misses, false_alarms = [], []
    for image, (true, found) in enumerate(samples):
        sample = Sample(true, found.take(found.confidence >= threshold))
        partner, smaller = partners(sample)[:, 0], np.minimum(sample.found.area[:, None], true.area)
        apart = 1 - np.divide(shared_areas(sample), smaller, out=np.zeros_like(smaller), where=smaller > 0)
        for box in np.setdiff1d(np.arange(len(true.label)), partner).tolist():
            misses.append(Mistake(image, box, true.area[box] * apart[:, box].min(initial=1)))
        for box in np.flatnonzero(partner == NO_PARTNER).tolist():
            false_alarms.append(Mistake(image, box, found.confidence[box] * apart[box].min(initial=1)))
    for mistakes in (misses, false_alarms):
        mistakes.sort(key=lambda mistake: -mistake.severity)
    return misses, false_alarms
