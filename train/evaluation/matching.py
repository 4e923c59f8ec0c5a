"""Pairs detections with true boxes by COCO's rules, once, so that every metric is then a weighted count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple, Self

import numpy as np

from curate.arrays import Floats, Integers, Mask
from curate.boxes import SMALL_AREA

IOUS = np.linspace(0.5, 0.95, 10)
NO_PARTNER = -1

Size = tuple[float, float]  # from and below which area, as a share of the square on the image's long side
ANY_SIZE: Size = (0, inf)
SIZES: dict[str, Size] = {
    "small": (0, SMALL_AREA),
    "medium": (SMALL_AREA, 9 * SMALL_AREA),
    "large": (9 * SMALL_AREA, inf),
}


class Boxes(NamedTuple):
    """The boxes of one image. Corners are fractions of its long side, and true boxes have confidence 1."""

    xyxy: Floats
    label: Integers
    confidence: Floats

    def take(self, which: Mask | Integers) -> "Boxes":
        return Boxes(self.xyxy[which], self.label[which], self.confidence[which])

    @property
    def area(self) -> Floats:
        return np.asarray((self.xyxy[:, 2:] - self.xyxy[:, :2]).prod(axis=1))

    def has_size(self, size: Size) -> Mask:
        return (size[0] <= self.area) & (self.area < size[1])


class Sample(NamedTuple):
    """One image: what it shows, and what a detector found in it."""

    true: Boxes
    found: Boxes  # the most confident first


@dataclass(frozen=True)
class Matches:
    """The detections in a set of images, the most confident first. One that is neither hit nor false is ignored."""

    image: Integers
    label: Integers
    confidence: Floats
    hit: Mask  # (detections, IOUS)
    false: Mask  # (detections, IOUS)
    true_counts: Integers  # (images, classes)
    background: Mask  # (images,)

    def of_images(self, chosen: Mask) -> Self:
        kept = self._of_detections(chosen[self.image])
        renumbered = (chosen.cumsum() - 1)[kept.image]
        return replace(kept, image=renumbered, true_counts=self.true_counts[chosen], background=self.background[chosen])

    def of_class(self, label: int) -> Self:
        is_class = np.arange(self.true_counts.shape[1]) == label
        return replace(self._of_detections(self.label == label), true_counts=self.true_counts * is_class)

    def _of_detections(self, which: Mask | Integers) -> Self:
        return replace(
            self,
            image=self.image[which],
            label=self.label[which],
            confidence=self.confidence[which],
            hit=self.hit[which],
            false=self.false[which],
        )


def match(samples: Sequence[Sample], classes: int, size: Size = ANY_SIZE) -> Matches:
    """Only true boxes of this `size` count. So do their detections, and unpaired detections of that size."""
    hits, falses, true_counts = [], [], []
    for true, found in samples:
        counts = true.has_size(size)
        partner = partners(Sample(true, found), counts)
        hits.append(np.isin(partner, np.flatnonzero(counts)))
        falses.append((partner == NO_PARTNER) & found.has_size(size)[:, None])
        true_counts.append(np.bincount(true.label[counts], minlength=classes))
    matches = Matches(
        image=np.repeat(np.arange(len(samples)), [len(found.label) for _, found in samples]),
        label=np.concatenate([found.label for _, found in samples]),
        confidence=np.concatenate([found.confidence for _, found in samples]),
        hit=np.concatenate(hits),
        false=np.concatenate(falses),
        true_counts=np.array(true_counts),
        background=np.array([not len(true.label) for true, _ in samples]),
    )
    return matches._of_detections(np.argsort(-matches.confidence, kind="stable"))


def partners(sample: Sample, preferred: Mask | bool = True) -> Integers:
    """For each detection and each of `IOUS`, the true box that it takes: the closest free one of its class."""
    shared = shared_areas(sample)
    iou = shared / (sample.found.area[:, None] + sample.true.area - shared)
    partner = np.full((len(iou), len(IOUS)), NO_PARTNER)
    free = np.ones((len(IOUS), iou.shape[1]), bool)
    for detection in np.flatnonzero((iou >= IOUS[0]).any(axis=1)):
        merit = (iou[detection] + preferred) * (free & (iou[detection] >= IOUS[:, None]))
        levels = np.flatnonzero(merit.any(axis=1))
        partner[detection, levels] = taken = merit[levels].argmax(axis=1)
        free[levels, taken] = False
    return partner


def shared_areas(sample: Sample) -> Floats:
    """Of each detection with each true box, or 0 where their classes differ."""
    true, found = sample
    near = np.maximum(found.xyxy[:, None, :2], true.xyxy[:, :2])
    far = np.minimum(found.xyxy[:, None, 2:], true.xyxy[:, 2:])
    return np.asarray((far - near).clip(min=0).prod(axis=2) * (found.label[:, None] == true.label))
