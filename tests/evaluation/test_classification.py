import numpy as np
import pytest
from sklearn import metrics

from train.evaluation.classification import score_difference, score_labels

CLASSES = ("smoke", "fire", "nofire")


def answers(count, right=0.7):
    generator = np.random.default_rng(0)
    true = generator.integers(3, size=count)
    return true, np.where(generator.random(count) < right, true, generator.integers(3, size=count))


def test_the_scores_are_scikit_learns():
    true, predicted = answers(200)
    scores = score_labels(true, predicted, list(map(str, range(200))), CLASSES, "fire")
    expected = metrics.precision_recall_fscore_support(true, predicted, labels=[1], average="macro")[:3]
    assert (scores.precision, scores.sensitivity, scores.f1) == pytest.approx(expected)
    assert scores.accuracy == metrics.accuracy_score(true, predicted)
    assert scores.confusion == metrics.confusion_matrix(true, predicted).tolist()


def test_more_frames_of_the_same_videos_do_not_narrow_an_interval():
    true, predicted = answers(60)
    groups = np.arange(60).astype(str)
    once = score_labels(true, predicted, groups, CLASSES, "fire")
    often = score_labels(*(np.repeat(each, 20) for each in (true, predicted, groups)), CLASSES, "fire")
    assert often.intervals["accuracy"] == pytest.approx(once.intervals["accuracy"])
    assert score_labels(true, predicted, (np.arange(60) % 9).astype(str), CLASSES, "fire").intervals == {}


def test_without_alarms_precision_is_undefined_and_f1_is_zero():
    scores = score_labels(np.array([1, 2]), np.array([2, 2]), ["a", "b"], CLASSES, "fire")
    assert (np.isnan(scores.precision), scores.sensitivity, scores.f1) == (True, 0, 0)


def test_pairing_shows_a_difference_that_two_intervals_hide():
    (true, worse), groups = answers(300), list(map(str, range(300)))
    better = worse.copy()
    mended = np.flatnonzero(worse != true)[:9]
    better[mended] = true[mended]
    apart = [score_labels(true, each, groups, CLASSES, "fire").intervals["accuracy"] for each in (better, worse)]
    gap = score_difference(true, better, worse, groups, CLASSES, "fire")
    assert apart[0][0] < apart[1][1]
    assert 0 < gap.intervals["accuracy"][0] < gap.accuracy == pytest.approx(0.03)
