"""The metrics of section 3.3 of the ASCA-YOLO paper.

Each takes `weights`, which say how often each image counts, with one row for each resample. Undefined is NaN.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from curate.arrays import Floats, Mask
from train.evaluation.matching import IOUS, Matches

RECALLS = np.linspace(0, 1, 101)
FALLBACK_THRESHOLD = 0.25


class Curve(NamedTuple):
    """Scores at IoU 0.5 as the threshold falls through every confidence that occurs."""

    confidence: Floats
    precision: Floats
    recall: Floats
    f1: Floats


def measure(matches: Matches, threshold: float, weights: Floats) -> dict[str, Floats]:
    """Every metric by name, with one value for each row of `weights`."""

    def per_image(detections: Mask) -> Floats:
        return np.bincount(matches.image[detections & (matches.confidence >= threshold)], minlength=weights.shape[1])

    hits, falses = per_image(matches.hit[:, 0]), per_image(matches.false[:, 0])
    precision = _ratio(weights @ hits, weights @ (hits + falses))
    recall = _ratio(weights @ hits, weights @ matches.true_counts.sum(axis=1))
    present = np.flatnonzero(matches.true_counts.any(axis=0))
    total = np.zeros((len(weights), len(IOUS)))
    for label in present:
        total += _average_precisions(matches.of_class(int(label)), weights)
    mean_ap = _ratio(total, len(present))
    return {
        "precision": precision,
        "recall": recall,
        "map50": mean_ap[:, 0],
        "map50_95": mean_ap.mean(axis=1),
        "missed_rate": 1 - recall,
        "false_alarm_rate": 1 - precision,
        "background_alarms": _ratio(weights @ (matches.background & (falses > 0)), weights @ matches.background),
    }


def curve(matches: Matches) -> Curve:
    # A threshold cannot fall between equal confidences.
    last_of_equals = np.diff(matches.confidence, append=-1) != 0
    hits, falses = (kind[:, 0].cumsum()[last_of_equals] for kind in (matches.hit, matches.false))
    true = matches.true_counts.sum()
    f1 = _ratio(2 * hits, hits + falses + true)
    return Curve(matches.confidence[last_of_equals], _ratio(hits, hits + falses), _ratio(hits, true), f1)


def best_threshold(matches: Matches) -> float:
    """The confidence with the highest F1, or `FALLBACK_THRESHOLD` if no detection is right."""
    if not matches.hit.any():
        return FALLBACK_THRESHOLD
    confidence, _, _, f1 = curve(matches)
    best = f1.argmax()
    # Halfway to the next one, so that another processor's rounding leaves each detection on its side.
    return float(np.append(confidence, 0)[best : best + 2].mean())


def _average_precisions(matches: Matches, weights: Floats) -> Floats:
    """COCO's 101-point AP of one class, as (resamples, IOUS). It depends only on the precision at each hit."""
    true = weights @ matches.true_counts.sum(axis=1)
    columns = []
    for hit, false in zip(matches.hit.T, matches.false.T, strict=True):
        next_hit = hit.cumsum()[false]
        gaps = csr_array((np.ones(len(next_hit)), (next_hit, matches.image[false])), (hit.sum() + 1, weights.shape[1]))
        falses = (gaps[:-1] @ weights.T).cumsum(axis=0)
        hits = weights.T[matches.image[hit]].cumsum(axis=0)
        envelope = np.maximum.accumulate((hits / np.maximum(hits + falses, 1))[::-1])[::-1]
        points_reached = np.searchsorted(RECALLS, hits / np.maximum(true, 1), side="right")
        columns.append((np.diff(points_reached, axis=0, prepend=0) * envelope).sum(axis=0) / len(RECALLS))
    return np.where(true > 0, columns, np.nan).T


def _ratio(part: Floats, whole: Floats | int) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(part / whole)
