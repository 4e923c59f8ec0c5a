"""The scores of a classifier's answers, with intervals over groups. Needs no torch."""

from collections.abc import Sequence

import numpy as np

from curate.arrays import Floats, Integers
from train.evaluation.resampling import Estimates, Statistic, estimate

METRICS = {"accuracy": "accuracy", "precision": "precision", "sensitivity": "sensitivity", "f1": "F1"}


class LabelMetrics(Estimates, frozen=True, kw_only=True):
    """Accuracy is over all classes. The others set the positive class against the rest."""

    accuracy: float
    precision: float
    sensitivity: float
    f1: float


class LabelScores(LabelMetrics, frozen=True, kw_only=True):
    confusion: list[list[int]]  # a row for each true class, and in it a count for each answer


def score_labels(
    true: Integers, predicted: Integers, groups: Sequence[str], classes: Sequence[str], positive: str
) -> LabelScores:
    """`true` and `predicted` index `classes`, and `groups` names the group of each image."""
    label, confusion = classes.index(positive), np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (true, predicted), 1)
    values, intervals = estimate(_statistic(true, predicted, label), groups, _support(true, groups, label))
    return LabelScores(
        images=len(true), groups=len(set(groups)), intervals=intervals, confusion=confusion.tolist(), **values
    )


def score_difference(
    true: Integers, first: Integers, second: Integers, groups: Sequence[str], classes: Sequence[str], positive: str
) -> LabelMetrics:
    """The scores of the `first` answers minus those of the `second`. Both share each resample."""
    label = classes.index(positive)

    def statistic(weights: Floats) -> dict[str, Floats]:
        ahead, behind = (_statistic(true, predicted, label)(weights) for predicted in (first, second))
        return {name: ahead[name] - behind[name] for name in METRICS}

    values, intervals = estimate(statistic, groups, _support(true, groups, label))
    return LabelMetrics(images=len(true), groups=len(set(groups)), intervals=intervals, **values)


def _statistic(true: Integers, predicted: Integers, positive: int) -> Statistic:
    is_positive, is_alarm = true == positive, predicted == positive

    def statistic(weights: Floats) -> dict[str, Floats]:
        hits, positives, alarms = (weights @ mask for mask in (is_positive & is_alarm, is_positive, is_alarm))
        with np.errstate(invalid="ignore"):
            return {
                "accuracy": weights @ (true == predicted) / weights.sum(axis=1),
                "precision": hits / alarms,
                "sensitivity": hits / positives,
                "f1": 2 * hits / (alarms + positives),
            }

    return statistic


def _support(true: Integers, groups: Sequence[str], positive: int) -> dict[str, int]:
    """As for a detector, a score rests on the fewest groups that hold one of its classes."""
    by_class = {label: len(set(np.asarray(groups)[true == label])) for label in np.unique(true).tolist()}
    return dict.fromkeys(METRICS, min(by_class.values())) | {"sensitivity": by_class.get(positive, 0)}
