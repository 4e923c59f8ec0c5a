"""Input past a limit, or that reaches outside its source, is refused."""

import struct
import zipfile
import zlib

import pytest
from PIL import Image

import curate
from curate import InputError
from tests.helpers import encoded, rows_of, scene, write_files
from tests.label_writers import coco, voc_xml


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_image_past_the_pixel_limit_is_not_decoded(tmp_path, project):
    png = encoded(Image.new("RGB", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", 16_000, 16_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    curate.ingest(write_files(tmp_path / "s", {"huge.png": huge}), project=project)
    assert (rows_of(project)["huge.png"].status, "250,000,000" in rows_of(project)["huge.png"].reason) == (
        "too-large",
        True,
    )


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("../outside.jpg", 1, "leads outside"),
        ("..\\outside.jpg", 1, "leads outside"),
        ("/etc/outside.jpg", 1, "leads outside"),
        ("d/" * 70 + "a.jpg", 1, "deeper than the limit"),
        ("bomb.jpg", 300_000_000, "past the limit"),
        ("inner.zip", 1, "unpack them: inner.zip"),
    ],
)
def test_hostile_or_nested_zips(name, size, cause, tmp_path, project):
    with pytest.raises(InputError, match=f"s.zip.*{cause}"):
        curate.ingest(zipped(tmp_path / "s.zip", {name: bytes(size)}), project=project)


@pytest.mark.parametrize(("start", "end", "cause"), [(0, 9000, "whole zip"), (500, 510, "damaged at a.jpg")])
def test_a_damaged_zip_is_named(start, end, cause, tmp_path, project):
    path = zipped(tmp_path / "s.zip", {"a.jpg": encoded(scene(1))})
    data = path.read_bytes()
    path.write_bytes(data[:start] + bytes(end - start) + data[end:] if start else data[:end])
    with pytest.raises(InputError, match=cause):
        curate.ingest(path, project=project)


def test_a_path_in_an_annotation_cannot_lead_outside(tmp_path, project):
    write_files(tmp_path, {"outside.jpg": scene(1)})
    files = coco({"../outside": [], str(tmp_path / "outside"): [], "inside": []}) | {"inside.jpg": scene(2)}
    summary = curate.ingest(write_files(tmp_path / "s", files), project=project)
    assert list(rows_of(project)) == ["inside.jpg"]
    assert "Labels for 2 images that it does not hold" in summary.sources["s"].notes[0]


def test_xml_entities_are_not_expanded(tmp_path, project):
    xml = '<!DOCTYPE annotation [<!ENTITY e "fire">]>' + voc_xml([("&e;", 1, 1, 9, 9)])
    curate.ingest(write_files(tmp_path / "s", {"a.jpg": scene(1), "a.xml": xml}), project=project)
    assert (rows_of(project)["a.jpg"].status, "entities" in rows_of(project)["a.jpg"].reason) == ("bad-labels", True)


@pytest.mark.parametrize(
    "files", [{"annotations.json": "[" * 100_000}, {"data.yaml": "names: " + "[" * 1000, "a.txt": "0 .5 .5 .1 .1"}]
)
def test_deep_nesting_is_refused(files, tmp_path, project):
    with pytest.raises(InputError, match="is not valid"):
        curate.ingest(write_files(tmp_path / "s", files | {"a.jpg": scene(1)}), project=project)


def test_more_views_than_the_scene_search_can_number_are_refused(tmp_path, project, monkeypatch):
    monkeypatch.setattr("curate.groups.pictures.search.MOST_PICTURES", 3)
    source = write_files(tmp_path / "s", {f"{name}.jpg": scene(seed) for seed, name in enumerate("abcd")})
    curate.ingest(source, project=project, missing_labels="background")
    with pytest.raises(InputError, match="4 distinct views; the limit is 3"):
        curate.split(project=project)
