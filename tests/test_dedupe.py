import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps

import curate
from curate.duplicates.hamming import MOST_MATCHES, HammingIndex
from tests.helpers import encoded, rows_of, scene, yolo_source

ORIGINAL = scene(1).resize((768, 512), Image.Resampling.LANCZOS)


def deduped(images, tmp_path, labels=None, **options):
    curate.ingest(yolo_source(tmp_path / "s", images, labels), project=tmp_path / "p")
    return curate.dedupe(project=tmp_path / "p", **options), rows_of(tmp_path / "p")


def with_spot(image, box, colour=(255, 140, 20)):
    image = image.copy()
    ImageDraw.Draw(image).ellipse(box, colour)
    return image


def with_haze(image):
    veil = with_spot(Image.new("L", image.size), (600, 60, 630, 90), 45).filter(ImageFilter.GaussianBlur(6))
    return Image.composite(Image.new("RGB", image.size, "lightgrey"), image, veil)


@pytest.mark.parametrize(("count", "distance"), [(1, 6), (5, 6), (2500, 0), (2500, 1), (2500, 6), (900, 12), (300, 16)])
def test_the_hamming_search_equals_brute_force(count, distance):
    rng = np.random.default_rng(distance)
    noise = rng.random((count, 8, 64)) < (distance + 2) / 100 * rng.random((count, 1, 1))
    hashes = rng.choice(rng.integers(2**64, size=count // 8 + 1, dtype=np.uint64), (count, 8))
    hashes ^= np.packbits(noise, axis=2).view(np.uint64)[..., 0]
    bits = np.bitwise_count(hashes[:, :, None] ^ hashes[:, 0])
    near, index = bits.min(axis=1) <= distance, HammingIndex(hashes[:, 0], distance)
    for earlier_only, expected in ((False, near), (True, np.tril(near, -1))):
        query, stored, found, orientation = np.hstack(list(index.search(hashes, earlier_only)))
        assert np.array_equal([query, stored], np.nonzero(expected))
        assert (bits[query, orientation, stored] == found).all()
        assert (found == np.where(bits[:, 0] <= distance, bits[:, 0], bits.min(axis=1))[query, stored]).all()


def test_a_crowd_of_near_hashes_gives_each_a_bounded_share_with_its_equals_in_it():
    crowd = np.random.default_rng(0).integers(64, size=(6000, 1), dtype=np.uint64) << np.uint64(30)
    query, stored, distance, _ = np.hstack(list(HammingIndex(crowd[:, 0], 6).search(crowd, earlier_only=True)))
    counts = np.bincount(query)
    assert (counts[:MOST_MATCHES] == np.arange(MOST_MATCHES)).all()
    assert MOST_MATCHES <= counts[MOST_MATCHES:].min() <= counts.max() < 2 * MOST_MATCHES
    assert np.count_nonzero(distance == 0) == np.tril(crowd == crowd.T, -1).sum()
    assert (stored < query).all()


@pytest.mark.parametrize(
    "copy",
    [
        encoded(ORIGINAL, quality=60),
        encoded(ORIGINAL.resize((384, 256))),
        encoded(ORIGINAL.resize((416, 416)), quality=75),
    ],
    ids=["re-encoded", "halved", "stretched"],
)
def test_the_worse_of_two_copies_is_dropped(copy, tmp_path):
    summary, rows = deduped({"a.jpg": copy, "b.jpg": encoded(ORIGINAL, quality=95)}, tmp_path)
    assert (rows["a.jpg"].status, rows["a.jpg"].duplicate_of, rows["b.jpg"].status) == (
        "duplicate",
        "s/images/b.jpg",
        "kept",
    )
    assert (summary.confirmed_copies, rows["a.jpg"].group) == (1, rows["b.jpg"].group)


@pytest.mark.parametrize(
    "other",
    [
        with_spot(ORIGINAL, (600, 60, 605, 65)),
        with_haze(ORIGINAL),
        ImageChops.offset(ORIGINAL, 2, 0),
        ImageEnhance.Brightness(ORIGINAL).enhance(1.2),
        ImageOps.mirror(ORIGINAL),
        ORIGINAL.transpose(Image.Transpose.ROTATE_90),
    ],
    ids=["ignition", "first smoke", "shifted", "brightened", "mirrored", "turned"],
)
def test_a_look_alike_stays_in_the_same_group_and_awaits_review(other, tmp_path):
    summary, rows = deduped({"a.jpg": ORIGINAL, "b.jpg": other}, tmp_path)
    assert (summary.kept, summary.pairs, summary.clusters) == (2, 1, 1)
    assert rows["a.jpg"].group == rows["b.jpg"].group


def test_a_copy_with_other_labels_stays(tmp_path):
    images = {"a.jpg": encoded(ORIGINAL, quality=70), "b.jpg": ORIGINAL}
    summary, rows = deduped(images, tmp_path, {"a.jpg": "0 .5 .5 .2 .2"})
    assert (summary.kept, summary.label_conflicts, rows["a.jpg"].group) == (2, 1, rows["b.jpg"].group)


@pytest.mark.parametrize(
    ("later_labels", "winner"), [("0 .5 .5 .2 .2\n1 .1 .1 .1 .1", "later"), ("1 .1 .1 .1 .1", "z-first")]
)
def test_one_file_with_two_labellings_keeps_more_classes_or_else_the_earlier_source(
    later_labels, winner, tmp_path, project
):
    first = yolo_source(tmp_path / "z-first", {"a.jpg": ORIGINAL}, {"a.jpg": "0 .5 .5 .2 .2"})
    curate.ingest(
        [first, yolo_source(tmp_path / "later", {"b.jpg": ORIGINAL}, {"b.jpg": later_labels})], project=project
    )
    summary = curate.dedupe(project=project)
    assert (summary.exact_copies, summary.label_conflicts) == (1, 1)
    assert [row.source for row in rows_of(project).values() if row.status == "kept"] == [winner]


def test_an_equal_hash_alone_neither_drops_nor_links(tmp_path):
    night = Image.new("RGB", (640, 480), (4, 4, 8))
    images = {
        "blue.jpg": Image.new("RGB", (640, 480), "blue"),
        "white.jpg": Image.new("RGB", (640, 480), "white"),
        "night1.jpg": with_spot(night, (300, 200, 312, 216)),
        "night2.jpg": with_spot(night, (302, 203, 310, 213), (255, 220, 90)),
    }
    summary, rows = deduped(images, tmp_path)
    assert summary.pairs == 2
    curate.split(project=tmp_path / "p")
    assert len({row.group for row in curate.read_manifest(tmp_path / "p").exported}) == len(rows) == 4


def test_a_chain_of_near_images_is_one_group_but_its_ends_are_no_copies(tmp_path):
    # Each step is within the noise of re-encoding, and several steps are not.
    steps = {
        f"{n}.jpg": encoded(with_spot(ORIGINAL, (600, 60, 615, 75), (100 + 2 * n,) * 3), quality=98 - n)
        for n in range(6)
    }
    summary, rows = deduped(steps, tmp_path)
    assert len({row.group for row in rows.values()}) == 1
    assert summary.confirmed_copies > 0
    for name, row in rows.items():
        keeper = (row.duplicate_of or name).rpartition("/")[2]
        assert (rows[keeper].status, abs(int(keeper[0]) - int(name[0])) <= 2) == ("kept", True)
