"""Each stage against the library that defines it."""

import tracemalloc

import numpy as np
import pytest
import pywt
import torch
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from torch.overrides import TorchFunctionMode

from train.wavelet.bands import SubBands, WaveletTransform
from train.wavelet.classifiers import fit_classifier
from train.wavelet.labels import choose_positive
from train.wavelet.model import Fusion, apply
from train.wavelet.reductions import fit_reduction
from train.wavelet.settings import Recipe, make_recipe
from train.wavelet.validation import fit_and_answer


def clouds(count, classes=2, width=12):
    """Overlapping classes of unit rows."""
    labels = np.arange(count) % classes
    points = np.random.default_rng(count).normal(1, 0.6, (count, width)) + np.eye(width)[labels]
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), labels


@pytest.mark.parametrize("side", [32, 45])
@pytest.mark.parametrize("wavelet", ["db4", "sym8", "bior1.5", "rbio3.5"])
def test_the_transform_is_pywavelets(wavelet, side):
    images = np.random.default_rng(0).random((2, 3, side, side), np.float32)
    approximation, details = pywt.dwt2(images, wavelet, "symmetric")
    bands = WaveletTransform(wavelet, side)(torch.from_numpy(images))
    np.testing.assert_allclose(np.stack(bands), [approximation, *details], atol=1e-5)


def test_an_image_keeps_its_levels_and_its_bands_stay_together():
    images = torch.tensor([0.2, 0.9]).view(2, 1, 1, 1).expand(2, 3, 254, 254)
    bands = SubBands(Recipe())(images)
    assert bands.shape == (8, 3, 299, 299)
    assert bands.mean(dim=(1, 2, 3)).tolist() == pytest.approx([0.2, 0.5, 0.5, 0.5, 0.9, 0.5, 0.5, 0.5], abs=1e-5)


def test_each_band_has_its_share_whatever_its_length_and_an_empty_one_does_no_harm():
    (row,) = Fusion(4)(torch.tensor([[[30.0, 40], [0, 1], [0, 0], [2, 0]]]))
    assert (row * 7**0.5).tolist() == pytest.approx([1.2, 1.6, 0, 1, 0, 0, 1, 0])


def test_mds_places_unseen_points_at_their_angles():
    angles = np.random.default_rng(0).uniform(0, 1.5, 3000)
    arc = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    places = apply(fit_reduction(arc[:2000], None, Recipe()), arc[2000:])
    assert places.shape == (1000, 1)  # PCA needs two dimensions for an arc, and gives its chords.
    np.testing.assert_allclose(abs(places[:, 0] - places[0, 0]), abs(angles[2000:] - angles[2000]), atol=1e-4)


def test_pca_and_lda_are_scikit_learns_up_to_sign():
    (known, labels), (unknown, _) = clouds(200, 3), clouds(30, 3)
    for reduction, reference in (("pca", PCA(12)), ("lda", LinearDiscriminantAnalysis())):
        ours = apply(fit_reduction(known, labels, Recipe(reduction=reduction)), unknown)
        np.testing.assert_allclose(abs(ours), abs(reference.fit(known, labels).transform(unknown)), atol=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("classifier", "reference"),
    [("svm", LinearSVC(C=3)), ("knn", KNeighborsClassifier(5)), ("tree", DecisionTreeClassifier(random_state=0))],
)
def test_a_classifier_answers_as_scikit_learn_does(classifier, reference, classes):
    (known, labels), (unknown, _) = clouds(300, classes), clouds(600, classes)
    probabilities = apply(fit_classifier(known, labels, Recipe(classifier=classifier)), unknown)
    mean, scale = known.mean(axis=0), np.sqrt(known.var(axis=0).sum())
    expected = reference.fit((known - mean) / scale, labels).predict((unknown - mean) / scale)
    assert probabilities.argmax(axis=1).tolist() == expected.tolist()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("reduction", ["mds", "pca", "lda", "none"])
def test_two_examples_of_each_class_are_enough(reduction):
    known = Fusion(1)(torch.tensor([[[9, 1.0, 0]], [[1, 9, 0]], [[8, 1, 1]], [[1, 8, 1]]])).numpy()
    recipes = [Recipe(reduction=reduction, classifier=name, neighbours=1) for name in ("svm", "knn", "tree")]
    assert fit_and_answer(known, np.array([0, 1, 0, 1]), known, recipes).tolist() == [[0, 1, 0, 1]] * 3


def test_nothing_grows_with_the_square_of_the_images():
    sizes, (points, labels) = [], clouds(12_000)

    class Watch(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    tracemalloc.start()
    with Watch():
        fit_and_answer(points, labels, points, [Recipe(classifier=name, dimensions=8) for name in ("svm", "knn")])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < max(*sizes, peak_bytes) < len(points) ** 2 / 10


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (("No_Fire", "Fire"), "Fire"),
        (("default", "smoke", "wildfire"), "wildfire"),
        (("non_smoke", "smoke"), "smoke"),
        (("0", "1"), "1"),
    ],
)
def test_the_positive_class_is_the_one_of_fire(classes, positive):
    assert choose_positive(classes, None) == positive


def test_a_run_is_named_after_what_it_changes():
    assert make_recipe({}).run_name == "wavelet"
    changes = {"backbone": "mobilenet", "wavelet": "none", "cost": "0.5"}
    assert make_recipe(changes).run_name == "wavelet-wavelet=none-mobilenet-cost=0.5"
