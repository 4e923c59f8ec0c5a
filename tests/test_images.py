"""Pixels: odd files in, upright RGB out, and the hash."""

import io
import re

import cv2
import imagehash
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

import curate
from curate.imaging.scan import scan_image
from tests.helpers import encoded, rows_of, scene, stills, write_files, yolo_source
from tests.label_writers import voc_xml

Turn = Image.Transpose
# What a camera does to an upright picture when it stores it with each orientation.
STORED = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}


def exported(files, tmp_path):
    """Each file's row, and the bytes that were exported for it."""
    source = write_files(yolo_source(tmp_path / "s", stills(2)), files)
    curate.ingest(source, project=tmp_path / "p", missing_labels="background")
    curate.split(project=tmp_path / "p")
    return {
        name: (row, row.path and (tmp_path / "p" / row.path).read_bytes())
        for name, row in rows_of(tmp_path / "p").items()
    }


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientations_come_out_upright_with_the_box_on_its_object(orientation, tmp_path):
    upright = scene(1)
    upright.paste((255, 0, 255), (30, 40, 130, 90))
    stored, exif = upright.transpose(STORED[orientation]) if orientation > 1 else upright, Image.Exif()
    exif[0x0112] = orientation
    mask = Image.fromarray((np.asarray(stored) == (255, 0, 255)).all(axis=2))
    # Only a swapped size shows that a box was drawn on the stored pixels.
    drawn = (
        voc_xml([("fire", *mask.getbbox())], stored.size) if orientation > 4 else voc_xml([("fire", 30, 40, 130, 90)])
    )
    row, data = exported({"a.jpg": encoded(stored, exif=exif), "a.xml": drawn}, tmp_path)["a.jpg"]
    image = Image.open(io.BytesIO(data))
    assert image.getexif().get(0x0112, 1) == 1
    assert np.abs(np.asarray(image, int) - upright).mean() < 5
    assert np.multiply(row.boxes[0].xyxy, (384, 256, 384, 256)) == pytest.approx((30, 40, 130, 90), abs=0.01)


def test_every_mode_and_container_becomes_8_bit_rgb(tmp_path):
    def deep(image):
        return cv2.imencode(".png", np.asarray(image, np.uint16)[..., :: 1 if image.mode == "L" else -1] * 257)[
            1
        ].tobytes()

    pictures = {
        "grey.jpg": (scene(1).convert("L"), encoded),
        "palette.png": (scene(2).quantize(), lambda image: encoded(image, "PNG")),
        "alpha.png": (scene(3).convert("RGBA"), lambda image: encoded(image, "PNG")),
        "deep-grey.png": (scene(4).convert("L"), deep),
        "deep.png": (scene(5), deep),
        "cmyk.jpg": (scene(6).convert("CMYK"), encoded),
        "mpo.JPG": (scene(7), lambda image: encoded(image, "MPO", save_all=True, append_images=[scene(1)], quality=90)),
        "a.webp": (scene(8), lambda image: encoded(image, "WEBP", lossless=True)),
        "b.tif": (scene(9), lambda image: encoded(image, "TIFF")),
        "png.jpg": (scene(10), lambda image: encoded(image, "PNG")),
        "gif.jpg": (scene(11).quantize(), lambda image: encoded(image, "GIF")),
    }
    results = exported({name: write(image) for name, (image, write) in pictures.items()}, tmp_path)
    for name, (image, _) in pictures.items():
        row, data = results[name]
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        assert (pixels.dtype, pixels.shape) == (np.uint8, (256, 384, 3)), name
        assert np.abs(pixels[..., ::-1].astype(int) - image.convert("RGB")).mean() < 4, name
        assert row.path.endswith(".png") == data.startswith(b"\x89PNG"), name


def test_sound_files_keep_their_bytes_and_broken_ones_get_a_reason(tmp_path):
    files = {
        "plain.jpg": encoded(scene(1)),
        "progressive.jpg": encoded(scene(2), progressive=True),
        "plain.png": encoded(scene(3), "PNG"),
        "trailer.jpg": encoded(scene(4)) + b"camera data",
        "cut.jpg": encoded(scene(5))[:5000],
        "cut.png": encoded(scene(5), "PNG")[:5000],
        "empty.jpg": b"",
        "page.jpg": b"<html>404</html>",
        "tiny.jpg": encoded(scene(6).resize((200, 20))),
    }
    results = exported(files, tmp_path)
    assert all(results[name][1] == files[name] for name in ("plain.jpg", "progressive.jpg", "plain.png"))
    assert results["trailer.jpg"][1] == files["trailer.jpg"] + b"\xff\xd9"
    for name in ("cut.jpg", "cut.png", "empty.jpg", "page.jpg"):
        assert (results[name][0].status, results[name][0].group, bool(results[name][0].reason)) == (
            "corrupt",
            None,
            True,
        )
    assert (results["tiny.jpg"][0].status, results["tiny.jpg"][0].group is None) == ("too-small", False)
    assert curate.verify(project=tmp_path / "p").ok


def test_blur_and_exposure_are_flagged_and_kept(tmp_path):
    files = {
        "blurred.jpg": scene(1).filter(ImageFilter.GaussianBlur(5)),
        "dark.jpg": ImageEnhance.Brightness(scene(2)).enhance(0.08),
        "overexposed.jpg": scene(3).point(lambda level: 230 + level // 6),
    }
    results = exported(files, tmp_path)
    assert all(results[name][0].status == "kept" and name[:-4] in results[name][0].flags for name in files)
    assert results["still100.jpg"][0].flags == ()


def test_exported_names_are_short_unique_and_portable(tmp_path):
    names = [
        "火灾 01.jpg",
        "n" * 240 + ".jpg",
        "one/same.jpg",
        "two/same.jpg",
        "x/Case.jpg",
        "y/case.JPG",
        "-rf;con.jpg",
    ]
    exported({name: scene(seed) for seed, name in enumerate(names)}, tmp_path)
    rows = [row for row in curate.read_manifest(tmp_path / "p").exported if row.source_path in names]
    stems = {row.path.rpartition("/")[2].lower() for row in rows}
    assert len(stems) == len(names)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{1,60}\.jpg", stem) for stem in stems)


@pytest.mark.parametrize("size", [(300, 20), (333, 222), (1280, 720), (1920, 1440)])
def test_the_hash_is_imagehashs(size):
    for seed in range(12):
        data = encoded(scene(seed).resize(size))
        assert f"{scan_image(data).hashes[0]:016x}" == str(imagehash.phash(Image.open(io.BytesIO(data))))


def test_the_other_hashes_are_those_of_the_flipped_and_turned_picture():
    square = scene(1).resize((32, 32))
    turned = {int(str(imagehash.phash(square.transpose(turn))), 16) for turn in Turn}
    assert set(scan_image(encoded(square, "PNG")).hashes[1:]) == turned
