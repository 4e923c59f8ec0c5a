"""Every label format, and the layouts that they come in."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import curate
from curate import InputError
from tests.helpers import FIRE_AND_SMOKE, encoded, rows_of, scene, stills, write_files, yolo_source
from tests.label_writers import CLASSES, WRITERS, H, W, coco, voc_xml

BOXES = {"a 1": [("fire", 10, 20, 110, 70), ("smoke", 200.5, 0, 384, 100.25)], "b": [("smoke", 5, 6, 7, 9)], "c": []}
PICTURES = {f"{stem}.jpg": encoded(scene(seed)) for seed, stem in enumerate(BOXES)}
seeded = settings(max_examples=12, derandomize=True, deadline=None, database=None)


def ingested(files, folder, **options):
    curate.ingest(write_files(folder / "source", files), project=folder / "project", **options)
    return rows_of(folder / "project")


def pixel_boxes(row):
    return [(box.label, *(v * side for v, side in zip(box.xyxy, (W, H, W, H), strict=True))) for box in row.boxes]


def assert_boxes(rows, expected):
    for stem, boxes in expected.items():
        assert rows[f"{stem}.jpg"].status == "kept"
        assert pixel_boxes(rows[f"{stem}.jpg"]) == [pytest.approx(box, abs=0.01) for box in boxes]


def spans(limit):
    ends = st.lists(st.integers(0, limit * 4), min_size=2, max_size=2, unique=True)
    return ends.map(lambda values: sorted(value / 4 for value in values))


boxes = st.tuples(st.sampled_from(CLASSES), spans(W), spans(H)).map(
    lambda b: (b[0], b[1][0], b[2][0], b[1][1], b[2][1])
)


@pytest.mark.parametrize("writer", WRITERS)
@seeded
@given(st.fixed_dictionaries(dict.fromkeys(BOXES, st.lists(boxes, max_size=3, unique=True))))
def test_any_boxes_read_the_same_in_every_format(writer, images):
    with tempfile.TemporaryDirectory() as folder:
        assert_boxes(ingested(PICTURES | WRITERS[writer](images), Path(folder)), images)


@pytest.mark.parametrize("writer", WRITERS)
@seeded
@given(st.data())
def test_a_damaged_label_file_never_crashes_or_loses_an_image(writer, data):
    files = {
        name: json.dumps(text) if not isinstance(text, str) else text for name, text in WRITERS[writer](BOXES).items()
    }
    name = max(files, key=lambda name: len(files[name]))
    start = data.draw(st.integers(1, len(files[name]) - 1))
    junk = data.draw(st.sampled_from(["", "nan", "-", '"', "null", "[]", "1e999", "\0", "<", " ", "9" * 400]))
    files[name] = files[name][:start] + junk + files[name][start + data.draw(st.integers(0, 6)) :]
    with tempfile.TemporaryDirectory() as folder:
        try:
            rows = ingested(PICTURES | files, Path(folder))
        except InputError as error:
            assert "source" in str(error)  # noqa: PT017
        else:
            assert rows.keys() == PICTURES.keys()
            assert all(0 <= value <= 1 for row in rows.values() for box in row.boxes for value in box.xyxy)


@pytest.mark.parametrize("writer", WRITERS)
def test_windows_text_reads_like_clean_text(writer, tmp_path):
    files = {
        name: "\ufeff"
        + (text if isinstance(text, str) else json.dumps(text, indent=1)).replace("\n", "\r\n\r\n").rstrip()
        for name, text in WRITERS[writer](BOXES).items()
    }
    assert_boxes(ingested(PICTURES | files, tmp_path), BOXES)


@pytest.mark.parametrize(
    ("ids", "extra"), [((0, 1), []), ((3, 7), []), ((2, 1), []), ((1, 2), [{"id": 0, "name": "unused-parent"}])]
)
def test_coco_classes_go_by_name_whatever_their_ids(ids, extra, tmp_path):
    assert_boxes(ingested(PICTURES | coco(BOXES, ids, extra), tmp_path), BOXES)


def test_coco_with_equal_names_in_two_parts(tmp_path):
    files = {
        "images/train2017/a.jpg": scene(1),
        "images/val2017/a.jpg": scene(2),
        "annotations/instances_train2017.json": coco({"a": BOXES["a 1"]})["_annotations.coco.json"],
        "annotations/instances_val2017.json": coco({"a": BOXES["b"]})["_annotations.coco.json"],
        "annotations/captions_val2017.json": coco({"a": []})["_annotations.coco.json"],
    }
    ingested(files, tmp_path)
    rows = curate.read_manifest(tmp_path / "project").rows
    assert [(row.published_split, len(row.boxes)) for row in rows] == [("train", 2), ("val", 1)]


def test_two_coco_files_that_disagree_hold_the_image_out(tmp_path):
    other = coco({"b": BOXES["a 1"]})["_annotations.coco.json"]
    rows = ingested(PICTURES | coco(BOXES) | {"older.json": other}, tmp_path)
    assert (rows["a 1.jpg"].status, rows["b.jpg"].status) == ("kept", "bad-labels")
    assert "older.json" in rows["b.jpg"].reason


def test_a_truncated_coco_file_is_an_error_and_makes_no_backgrounds(tmp_path):
    text = json.dumps(coco(BOXES)["_annotations.coco.json"])
    with pytest.raises(InputError, match=r"labels\.json is not valid JSON"):
        ingested(PICTURES | {"labels.json": text[:-40]}, tmp_path, missing_labels="background")


@pytest.mark.parametrize(
    ("image", "label", "extra", "part"),
    [
        (
            "valid/images/a.jpg",
            "valid/labels/a.txt",
            {"data.yaml": "train: ../train/images\nnames: [fire, smoke]"},
            "val",
        ),
        ("images/test/a.jpg", "labels/test/a.txt", {"data.yaml": "path: /home/x\nnames: {1: smoke, 0: fire}"}, "test"),
        ("train/a.jpg", "train/a.txt", {"train/_darknet.labels": "fire\nsmoke"}, "train"),
        ("set/images/a.JPG", "set/labels/a.txt", {"set/labels/classes.txt": "Fire\nSMOKE\n"}, None),
        ("photos/a.jpg", "boxes/a.jpg.txt", {"obj.names": "fire\nsmoke\n", "val.txt": "./photos/a.jpg\n"}, "val"),
        ("images/x/a.jpg", "labels/x/a.txt", {"d.yaml": "train: y\nval: images/x\nnames: [fire, smoke]"}, "val"),
        ("images/a.jpg", "labels/a.txt", {"d.yaml": "test: h.txt\nnames: [fire, smoke]", "h.txt": "C:\\a.jpg"}, "test"),
    ],
)
def test_yolo_layouts(image, label, extra, part, tmp_path):
    (row,) = ingested({image: scene(1), label: FIRE_AND_SMOKE, **extra}, tmp_path).values()
    assert ([box.label for box in row.boxes], row.published_split) == (CLASSES, part)


def test_nothing_in_data_yaml_is_run(tmp_path):
    marker = tmp_path / "ran"
    text = f"names: [fire, smoke]\ndownload: touch {marker}\nx: !!python/object/apply:os.mkdir ['{marker}']\n"
    rows = ingested({"a.jpg": scene(1), "a.txt": FIRE_AND_SMOKE, "data.yaml": text}, tmp_path)
    assert rows["a.jpg"].status == "kept"
    assert not marker.exists()


def test_voc_is_paired_by_stem_and_sized_by_the_image(tmp_path):
    files = {"JPEGImages/b.jpg": scene(1), "Annotations/b.xml": voc_xml(BOXES["b"], size=(0, 0))}
    rows = ingested(files | {"ImageSets/Main/val.txt": "b\n"}, tmp_path)
    assert_boxes(rows, {"b": BOXES["b"]})
    assert rows["b.jpg"].published_split == "val"


def test_a_recorded_size_scales_the_boxes_or_holds_the_image_out(tmp_path):
    box = [("fire", 20, 40, 220, 140)]
    files = {"a.xml": voc_xml(box, size=(2 * W, 2 * H)), "b.xml": voc_xml(box, size=(500, 500))}
    rows = ingested(files | {"a.jpg": scene(1), "b.jpg": scene(2)}, tmp_path)
    assert_boxes(rows, {"a": [("fire", 10, 20, 110, 70)]})
    assert (rows["b.jpg"].status, "500 x 500" in rows["b.jpg"].reason) == ("bad-labels", True)


def test_cvat_rotated_boxes_and_labelme_circles(tmp_path):
    shape = '<box label="fire" xtl="100" ytl="90" xbr="140" ybr="110" rotation="90"/><tag label="day"/>'
    circle = {"label": "smoke", "shape_type": "circle", "points": [[50, 60], [53, 64]]}
    files = {"x.xml": f'<annotations><image name="a.jpg">{shape}</image></annotations>', "b.json": {"shapes": [circle]}}
    rows = ingested(files | {"a.jpg": scene(1), "b.jpg": scene(2)}, tmp_path)
    assert_boxes(rows, {"a": [("fire", 110, 80, 130, 120)], "b": [("smoke", 45, 55, 55, 65)]})


def test_a_name_is_found_however_it_was_typed(tmp_path):
    rows = ingested({"Café 1.jpg": scene(1)} | coco({"C:\\photos\\cafe\u0301\u00a01": BOXES["b"]}), tmp_path)
    assert_boxes(rows, {"Café 1": BOXES["b"]})


def test_an_orphan_label_is_not_given_to_a_namesake(tmp_path):
    files = {"x/images/1.jpg": scene(1), "y/images/2.jpg": scene(2), "y/labels/1.txt": FIRE_AND_SMOKE}
    assert ingested(files | {"classes.txt": "fire\nsmoke"}, tmp_path)["1.jpg"].status == "unlabelled"


def test_one_label_file_for_two_images_holds_both_out(tmp_path, project):
    curate.ingest(yolo_source(tmp_path / "s", {"a.jpg": scene(1), "a.png": scene(2)}), project=project)
    assert [row.status for row in rows_of(project).values()] == ["bad-labels"] * 2


@pytest.mark.parametrize("resize", [0, 320])
@pytest.mark.parametrize("format", ["coco", "voc"])
def test_an_export_reads_back_with_the_same_boxes_and_parts(format, resize, tmp_path, project):
    labels = {"still100.jpg": "", "still101.jpg": "1 0.123457 0.5 0.01 0.999\n"}
    curate.ingest(yolo_source(tmp_path / "s", stills(6), labels), project=project)
    curate.split(project=project, resize=resize)
    curate.ingest(curate.export(tmp_path / "out", format, project=project).path, project=tmp_path / "again")
    before, after = curate.read_manifest(project), curate.read_manifest(tmp_path / "again")
    read_back = {Path(row.source_path).name: row for row in after.rows}
    assert len(read_back) == 6
    for row in before.exported:
        twin = read_back[Path(row.path).name]
        assert (twin.status, twin.published_split) == ("kept", row.split)
        assert after.yolo_boxes(twin) == [pytest.approx(box, abs=1e-5) for box in before.yolo_boxes(row)]
