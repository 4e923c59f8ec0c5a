"""Prediction on files, with a model whose answers are known."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import curate
from tests.deploy.patches import FIRE, lines, picture, video_frames, write_video
from tests.helpers import encoded, rows_of, scene, snapshot, write_files
from tests.training.test_cli import GUARDED, python
from train.deploy.annotation import ALARM, COLOURS
from train.deploy.predict import predict
from train.deploy.predictor import Predictor

WITHOUT_TRAINING = """
import sys
sys.modules.update(dict.fromkeys("onnx safetensors scipy sklearn timm torch ultralytics".split()))
"""


def sideways(image):
    """A JPEG that is upright only by its EXIF orientation."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.transpose(Image.Transpose.ROTATE_90), exif=exif)


@pytest.mark.parametrize("size", [(320, 180), (180, 320), (200, 200), (640, 160)])
def test_boxes_are_in_the_upright_images_pixels_whatever_its_shape(finder, tmp_path, size):
    image, predictor = picture(size, fire=FIRE), Predictor(finder)
    path = write_files(tmp_path, {"turned.jpg": sideways(image)}) / "turned.jpg"
    for prediction in (predictor(np.asarray(image)), predictor(path)):
        (box,) = prediction.boxes
        assert (prediction.width, prediction.height, box.label, box.confidence) == (*size, "fire", 0.9)
        assert box.xyxy == pytest.approx(FIRE, abs=4)


def test_the_threshold_is_the_models_unless_given(finder):
    image = np.asarray(picture(smoke=FIRE))
    assert Predictor(finder)(image).labels == ["smoke"]
    assert Predictor(finder, threshold=0.95)(image).labels == []


@pytest.mark.parametrize("threads", [1, 3])
def test_a_folder_keeps_its_order_and_survives_a_bad_file(finder, train, threads):
    stills = {f"in/shot{n}.png": picture(fire=(20 * n, 20, 20 * n + 20, 60)) for n in range(12)}
    write_files(Path(), stills | {"in/shot5b.jpg": b"", "in/notes.txt": "", "in/._shot1.png": b"junk"})
    summary = json.loads(train("predict", finder, "in", "--threads", threads, "--json").stdout)
    assert (summary["images"], summary["found"]) == (12, {"fire": 12})
    assert summary["unreadable"] == [str(Path("in/shot5b.jpg"))]
    records = lines(Path(summary["path"]))
    assert records.pop(6).items() >= {"type": "unreadable", "reason": "empty file"}.items()
    assert [(Path(r["source"]).name, r["boxes"][0]["xyxy"][0]) for r in records] == [
        (f"shot{n}.png", 20 * n) for n in range(12)
    ]


def test_a_second_call_neither_overwrites_nor_reads_the_first_ones_output(finder, train):
    write_files(Path(), {"a.png": picture(fire=FIRE)})
    first = Path(json.loads(train("predict", finder, ".", "--annotate", "--labels", "--json").stdout)["path"]).parent
    before = snapshot(first)
    assert json.loads(train("predict", finder, ".", "--json").stdout)["images"] == 1
    refused = train("predict", finder, "a.png", "--out", first)
    assert (refused.exit_code, snapshot(first)) == (2, before)


def test_standard_output_can_take_the_lines_alone(finder, train):
    write_files(Path(), {"a.png": picture(fire=FIRE)})
    result = train("predict", finder, "a.png", "--out", "-")
    assert json.loads(result.stdout)["boxes"] == [{"class": "fire", "confidence": 0.9, "xyxy": list(FIRE)}]
    assert "1 image of a.png" in result.stderr
    assert not Path("predictions").exists()


def test_a_fire_that_persists_raises_one_alarm_and_a_glint_none(finder, tmp_path):
    write_video(tmp_path / "a.mp4", "..F...FF..........FF.FFF.FF...........")
    write_video(tmp_path / "b.mp4", "FFFF")
    write_video(tmp_path / "c.mp4", "FFFF")  # With b.mp4's frames, these would be enough.
    summary = predict(finder, tmp_path, project=tmp_path, annotate=True)
    records = lines(summary.path)
    alarms = [(r["class"], r["state"], r["frame"], r["seconds"]) for r in records if r["type"] == "alarm"]
    assert alarms == [("fire", "raised", 23, 2.3), ("fire", "cleared", 36, 3.6)]
    assert [r["frame"] for r in records if r.get("alarms")] == list(range(23, 36))
    assert (summary.images, summary.alarms) == (46, 1)

    frames = video_frames(summary.annotated / "a.mp4")
    framed = [number for number, rgb in enumerate(frames) if np.allclose(rgb[90, 0], ALARM, atol=60)]
    assert (len(frames), framed) == (38, list(range(23, 36)))
    assert len(video_frames(summary.annotated / "c.mp4")) == 4


def test_alarms_can_be_limited_to_a_class(finder, tmp_path):
    video = write_video(tmp_path / "a.mp4", "FFF")
    assert [p.alarms for p in Predictor(finder, persist=2).stream(video)] == [(), ("fire",), ("fire",)]
    assert not any(p.alarms for p in Predictor(finder, persist=2, alarm_on=["smoke"]).stream(video))


def test_a_video_that_breaks_off_is_reported(finder, tmp_path):
    video, events = write_video(tmp_path / "a.avi", "." * 60), []
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    seen = len(list(Predictor(finder).stream(video, events.append)))
    assert [event.reason for event in events] == [f"it ends after {seen} of 60 frames"]


def test_annotated_stills_with_one_stem_stay_apart(finder, tmp_path):
    source = write_files(tmp_path / "in", {"a.png": picture(smoke=FIRE), "a.jpg": picture(), "sub/a.png": picture()})
    folder = predict(finder, source, out=tmp_path / "out", annotate=True).annotated
    assert sorted(snapshot(folder)) == ["a.jpg", "a~2.jpg", "sub/a.jpg"]
    assert Image.open(folder / "a~2.jpg").getpixel((FIRE[0] + 2, FIRE[1] - 3)) == pytest.approx(COLOURS[1], abs=40)


def test_labels_go_back_into_curate(finder, tmp_path, project):
    burning = scene(1).copy()
    burning.paste((255, 0, 255), FIRE)
    source = write_files(tmp_path / "in", {"turned.jpg": sideways(burning), "calm.jpg": scene(2), "calm.png": scene(3)})
    write_video(source / "clip.mp4", "FF")
    curate.ingest([predict(finder, source, out=tmp_path / "out", labels=True).labelled], project=project)
    rows = rows_of(project)
    assert {row.source for row in rows.values()} == {"model-labelled"}
    assert {name: (row.status, len(row.boxes)) for name, row in rows.items()} == {
        "calm.jpg": ("kept", 0),
        "calm~2.png": ("kept", 0),
        "clip_mp4-000000.jpg": ("kept", 1),
        "clip_mp4-000001.jpg": ("kept", 1),
        "turned.jpg": ("kept", 1),
    }
    (box,) = rows["turned.jpg"].boxes
    assert (box.label, np.multiply(box.xyxy, burning.size * 2)) == ("fire", pytest.approx(FIRE, abs=4))


@pytest.mark.parametrize("left", [3, 135, 156, 795])  # at the image's edges, in two tiles, and across a tile's edge
def test_tiles_find_a_small_fire_once_and_keep_a_large_plume_whole(finder, left):
    fire, smoke = (left, 403, left + 5, 406), (200, 50, 600, 300)
    image = np.asarray(picture((800, 480), fire=fire, smoke=smoke))
    assert Predictor(finder)(image).labels == ["smoke"]
    found = Predictor(finder, tiles=True)(image).boxes
    assert sorted((box.label, box.xyxy) for box in found) == [("fire", fire), ("smoke", smoke)]


def test_images_of_another_shape_than_the_exports_are_pointed_out(finder, train):
    write_files(Path(), {"in/wide.png": picture(), "in/tall.png": picture((180, 320))})
    assert "1 image had to be shrunk" in train("predict", finder, "in").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.onnx a.png", "There is no file absent.onnx"),
        ("absent a.png", "There is no run at absent"),
        ("a.png a.png", "a.png is not a model"),
        ("cut.onnx a.png", "cut.onnx is damaged"),
        ("empty.onnx a.png", "empty.onnx is damaged"),
        ("foreign.onnx a.png", "foreign.onnx does not name its classes"),
        ("newer.onnx a.png", "newer.onnx has format version 2"),
        ("m.onnx absent.png", "There is no absent.png"),
        ("m.onnx bad/a.jpg", "a.jpg cannot be read: not an image"),
        ("m.onnx bad/b.mp4", "b.mp4 cannot be read: not a video"),
        ("m.onnx bad", "Nor can anything else in bad"),
        ("m.onnx texts", "texts holds no images or videos"),
        ("m.onnx file://a.png", "is no kind of stream"),
        ("m.onnx a.png --out a.png", "a.png exists already"),
        ("m.onnx a.png --out a.jsonl --labels", "need a folder"),
        ("m.onnx a.png --imgsz 640", "Export the run again with --imgsz 640"),
        ("m.onnx a.png --alarm-on dog", "has no class 'dog'"),
        ("m.onnx a.png --threshold nan", "from 0 to 1"),
        ("m.onnx a.png --tile-size 2", "too small"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(finder, train, arguments, message):
    model, foreign = finder.read_bytes(), onnx.load(finder)
    del foreign.metadata_props[:]
    files = {"m.onnx": model, "cut.onnx": model[:999], "empty.onnx": b"", "foreign.onnx": foreign.SerializeToString()}
    files["newer.onnx"] = model.replace(b'"format_version":1', b'"format_version":2')
    write_files(Path(), files | {"a.png": picture(), "bad/a.jpg": "no", "bad/b.mp4": "no", "texts/a.txt": ""})
    before = sorted(Path().rglob("*"))
    result = train("predict", *arguments.split())
    assert (result.exit_code, sorted(Path().rglob("*"))) == (2, before)
    assert message in result.stderr


def test_an_export_needs_neither_torch_nor_the_network(finder, tmp_path):
    def run(*arguments):
        return subprocess.run(
            python(WITHOUT_TRAINING + GUARDED, *arguments), cwd=tmp_path, capture_output=True, check=False
        )

    write_files(tmp_path, {"train.py": "raise SystemExit('imported')", "run/run.json": {"format_version": 1}})
    done = run("predict", finder, write_video(tmp_path / "a.mp4", "F."), "--annotate", "--labels", "--json")
    assert (done.returncode, done.stderr, json.loads(done.stdout)["found"]) == (0, b"", {"fire": 1})

    timed = json.loads(run("bench", finder, "--images", 5, "--json").stdout)
    assert timed["fps"] == pytest.approx(1000 / timed["latency_ms"])
    assert 50 < timed["peak_mb"] < 250  # This test's own process, which has torch, holds more.

    refused = run("predict", "run", "a.mp4")
    assert refused.returncode == 2
    assert b'pip install ".[train]"' in refused.stderr
