"""Matching, metrics and intervals, on boxes whose scores can be worked out by hand or by pycocotools."""

import numpy as np
import pytest
from msgspec.structs import asdict

from tests.evaluation.reference import coco_map, our_map
from train.evaluation.matching import SIZES, Boxes, Sample, match
from train.evaluation.metrics import FALLBACK_THRESHOLD, best_threshold, measure
from train.evaluation.mistakes import find_mistakes
from train.evaluation.pages import pick_mistakes
from train.evaluation.resampling import MIN_GROUPS, Term, score, score_combination

LEFT, RIGHT, BELOW = (0.1, 0.1, 0.3, 0.3), (0.6, 0.1, 0.9, 0.4), (0.1, 0.6, 0.2, 0.7)


def boxes(rows):
    table = np.array([(*corners, label, confidence) for corners, label, confidence in rows], float).reshape(-1, 6)
    return Boxes(table[:, :4], table[:, 4].astype(int), table[:, 5])


def sample(true=(), found=()):
    return Sample(boxes([(corners, label, 1) for corners, label in true]), boxes(found))


def crowded_samples(seed, images=30):
    """Overlapping boxes of every size, each found up to three times and loosely, with tied confidences."""
    generator, samples = np.random.default_rng(seed), []

    def draw():
        corner = generator.uniform(0.3, 0.4, 2)
        return np.append(corner, corner + np.exp(generator.uniform(-3.5, -1)) * generator.uniform(0.8, 1.2, 2))

    for _ in range(images):
        true = [(draw(), generator.integers(2)) for _ in range(generator.integers(9))]
        found = [
            (corners + generator.normal(0, 0.08, 4) * (corners[2] - corners[0]), label, generator.random())
            for corners, label in true * 3
            if generator.random() < 0.5
        ]
        found += [(draw(), generator.integers(3), round(generator.random(), 1)) for _ in range(generator.integers(6))]
        samples.append(sample(true, sorted(found, key=lambda row: -row[2])))
    return samples


@pytest.mark.parametrize("seed", range(3))
def test_map_is_that_of_pycocotools_at_every_size(seed):
    samples = crowded_samples(seed)
    ours = our_map(samples, 3)
    assert ((ours > 0.05) & (ours < 0.95)).all()
    np.testing.assert_allclose(ours, coco_map(samples, 3), atol=1e-9)


def test_rates_count_detections_above_the_threshold():
    samples = [
        sample([(LEFT, 0), (RIGHT, 1)], [(LEFT, 0, 0.9), (LEFT, 0, 0.8), (RIGHT, 0, 0.7), (RIGHT, 1, 0.2)]),
        sample([(BELOW, 1)]),
        sample(found=[(LEFT, 1, 0.5)]),
        sample(found=[(LEFT, 1, 0.4)]),
    ]
    scores = score(match(samples, 2), 0.5, list("aabc"))
    assert (scores.images, scores.groups, scores.boxes, scores.backgrounds) == (4, 3, 3, 2)
    assert (scores.precision, scores.false_alarm_rate, scores.background_alarms) == (1 / 4, 3 / 4, 1 / 2)
    assert (scores.recall, scores.missed_rate) == pytest.approx((1 / 3, 2 / 3))


def test_what_is_undefined_is_not_a_number():
    silent = score(match([sample([(LEFT, 0)])], 2), 0.5, ["a"])
    assert (silent.recall, silent.map50) == (0, 0)
    assert np.isnan([silent.precision, silent.false_alarm_rate, silent.background_alarms]).all()
    empty = score(match([sample(found=[(LEFT, 0, 0.9)])], 2), 0.5, ["a"])
    assert (empty.precision, empty.background_alarms) == (0, 1)
    assert np.isnan([empty.recall, empty.map50, empty.map50_95]).all()


def test_small_is_under_32_pixels_at_640():
    samples = [sample([((0, 0, side / 640, side / 640), 0)]) for side in (31.9, 32.1, 95.9, 96.1)]
    counts = {name: match(samples, 1, size).true_counts.ravel().tolist() for name, size in SIZES.items()}
    assert counts == {"small": [1, 0, 0, 0], "medium": [0, 1, 1, 0], "large": [0, 0, 0, 1]}


@pytest.mark.parametrize(
    ("found", "threshold"),
    [
        ([(LEFT, 0, 0.9), (RIGHT, 0, 0.6), (BELOW, 0, 0.2)], 0.4),
        ([(LEFT, 0, 0.9), (RIGHT, 0, 0.5), *[(BELOW, 0, 0.5)] * 3], 0.7),
        ([(LEFT, 0, 0.9), (RIGHT, 0, 0.6)], 0.3),
        ([(BELOW, 0, 0.9)], FALLBACK_THRESHOLD),
        ([], FALLBACK_THRESHOLD),
    ],
)
def test_the_threshold_has_the_highest_f1(found, threshold):
    assert best_threshold(match([sample([(LEFT, 0), (RIGHT, 0)], found)], 1)) == pytest.approx(threshold)


def test_a_weight_is_the_same_as_repeating_the_image():
    samples = crowded_samples(3)
    weights = np.random.default_rng(0).integers(4, size=(3, len(samples)))
    weighted = measure(match(samples, 3), 0.3, weights.astype(float))
    for resample, counts in enumerate(weights):
        repeated = [one for one, count in zip(samples, counts, strict=True) for _ in range(count)]
        plain = measure(match(repeated, 3), 0.3, np.ones((1, len(repeated))))
        for name, values in weighted.items():
            np.testing.assert_allclose(values[resample], plain[name][0], err_msg=name)


def test_a_slice_scores_as_its_images_alone_would():
    samples, chosen = crowded_samples(4), np.arange(30) % 3 == 1
    groups = list(map(str, range(10)))
    sliced, alone = match(samples, 3).of_images(chosen), match(samples[1::3], 3)
    np.testing.assert_equal(asdict(score(sliced, 0.3, groups)), asdict(score(alone, 0.3, groups)))


def hit_or_miss(outcomes):
    return match([sample([(LEFT, 0)], [(LEFT, 0, 0.9)] * int(hit)) for hit in outcomes], 1)


def test_more_frames_of_the_same_videos_do_not_narrow_an_interval():
    outcomes, videos = np.arange(100) % 2, np.arange(100).astype(str)
    stills = score(hit_or_miss(outcomes), 0.5, videos).intervals["recall"]
    assert stills == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)
    assert score(hit_or_miss(outcomes.repeat(9)), 0.5, videos.repeat(9)).intervals["recall"] == stills


def test_too_few_groups_give_no_interval():
    matches = hit_or_miss(np.arange(100) % 3 == 0)
    assert score(matches, 0.5, np.arange(100) % (MIN_GROUPS - 1)).intervals == {}
    enough = score(matches, 0.5, np.arange(100) % MIN_GROUPS).intervals
    assert "map50" in enough
    assert "background_alarms" not in enough


def test_pairing_shows_a_gain_that_separate_intervals_hide():
    groups, better, worse = np.arange(100), hit_or_miss(np.arange(100) < 58), hit_or_miss(np.arange(100) < 50)
    assert score(better, 0.5, groups).intervals["recall"][0] < score(worse, 0.5, groups).recall
    gain = score_combination([Term(1, better, 0.5), Term(-1, worse, 0.5)], groups)
    assert 0 < gain.intervals["recall"][0] < gain.recall == pytest.approx(0.08)


def test_the_worst_mistakes_are_blatant_and_from_different_groups():
    loose = (0.6, 0.1, 0.9, 0.24)
    samples = [
        sample([(BELOW, 0)], [(BELOW, 0, 0.1), (LEFT, 0, 0.1)]),
        sample([(RIGHT, 0)], [(loose, 0, 0.99)]),
        sample([(RIGHT, 0), (LEFT, 0)], [(RIGHT, 0, 0.9), (BELOW, 1, 0.6)]),
    ]
    misses, false_alarms = find_mistakes(samples, 0.5)
    assert [mistake[:2] for mistake in misses] == [(2, 1), (0, 0), (1, 0)]
    assert [mistake[:2] for mistake in false_alarms] == [(2, 1), (1, 0)]
    assert [mistake.image for mistake in pick_mistakes(misses, lambda miss: "aba"[miss.image])] == [2, 1]
