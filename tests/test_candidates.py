"""The search for pairs of pictures that are worth a geometric check."""

import numpy as np
import pytest

from curate.drawing import draw_flight
from curate.groups.pictures import candidates
from curate.groups.pictures.keypoints import detect_keypoints
from curate.groups.pictures.signatures import AXES_FILE, fit_axes, signatures
from tests.helpers import scene


@pytest.fixture(scope="module")
def stored():
    """Twelve places, then a crop of the first and a mirror image of the second."""
    pictures = [np.asarray(scene(seed)) for seed in range(12)]
    return [
        signatures(detect_keypoints(rgb)).tobytes() for rgb in (*pictures, pictures[0][:200, 90:], pictures[1][:, ::-1])
    ]


def test_views_of_one_place_rank_first_unless_they_share_a_group(stored):
    found = candidates.find_candidates(stored, np.arange(14)).tolist()
    assert {*map(tuple, found[:4])} == {(0, 12, 0), (12, 0, 0), (1, 13, 1), (13, 1, 1)}
    assert not [
        pair for pair in candidates.find_candidates(stored, np.arange(14) % 12).tolist() if pair[0] % 12 == pair[1] % 12
    ]


def test_the_size_of_the_pieces_does_not_matter(stored, monkeypatch):
    whole = candidates.find_candidates(stored, np.arange(14))
    monkeypatch.setattr(candidates, "KEYPOINTS_AT_ONCE", 101)
    monkeypatch.setattr(candidates, "PICTURES_AT_ONCE", 3)
    assert np.array_equal(candidates.find_candidates(stored, np.arange(14)), whole)


def test_the_stored_axes_are_those_of_drawn_pictures():
    """After a change to the keypoints, save these in the file's place."""
    rng = np.random.default_rng(0)
    fitted = fit_axes(np.vstack([detect_keypoints(draw_flight(rng, 1)[0].rgb).unit_descriptors for _ in range(12)]))
    # The lesser axes have nearly equal spreads, so rounding can turn them.
    assert np.abs(np.load(AXES_FILE)[:5]) == pytest.approx(np.abs(fitted[:5]), abs=0.01)
