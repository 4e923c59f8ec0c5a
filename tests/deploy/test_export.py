"""Real networks through every format."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from ultralytics import YOLO

import curate
from tests.helpers import scene, snapshot, stills, yolo_source
from tests.wavelet.projects import SMALL, make_classifier_run, make_project, picture, write_weights
from train.asca.run import Run, Scores, Settings, open_run
from train.asca.settings import Recipe, Variant, make_variant
from train.asca.yolo.model import build_model
from train.deploy import exams
from train.deploy.export import export
from train.deploy.predict import predict
from train.deploy.predictor import Predictor
from train.deploy.runtimes import openvino
from train.evaluation.evaluate import evaluate
from train.evaluation.letterbox import fit
from train.evaluation.network import Network
from train.wavelet.training import train_wavelet

CLASSES, RECIPE = ("fire", "smoke's"), Recipe(imgsz=96, max_det=50)


def lively_model(variant):
    """Random weights. Its batch norms fit the pictures, or it would give the same answer everywhere."""
    torch.manual_seed(0)
    model = build_model(CLASSES, variant, RECIPE)
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            module.weight.data.fill_(1 if "cv3" in name else 0.3)
            module.bias.data.fill_(1)  # Where the activations are nearly straight, rounding errors do not grow.
    images = [fit(np.asarray(image), RECIPE.imgsz, square=False).rgb for image in stills(10).values()]
    with torch.no_grad():
        model.train()(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255)
    return model.eval()


def add_run(project, name, model):
    dataset = curate.read_manifest(project)
    digests = {"images_sha256": dataset.header.images_sha256, "weights_sha256": None}
    settings = Settings(variant=model.variant, recipe=RECIPE, classes=CLASSES, resize=None, **digests)
    with open_run(project / "runs" / name, settings, dataset) as run:
        run.save_best(model.state_dict(), Scores(epoch=1, precision=0, recall=0, threshold=0.01, map50=0, map50_95=0))
    return run.folder


def best_boxes(model, image):
    fitted = fit(np.asarray(image), RECIPE.imgsz, square=False)
    rows = model.detect(torch.from_numpy(fitted.rgb).permute(2, 0, 1)[None] / 255)[0]
    boxes = fitted.boxes(rows.numpy())
    return boxes.take(np.flatnonzero(boxes.area > 0.01)[:3])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its dataset is labelled with the model's own best boxes, so that there are scores to lose."""
    project, model, images = tmp_path_factory.mktemp("export"), lively_model(Variant()), stills(10)
    labels = {}
    for name, image in images.items():
        boxes = best_boxes(model, image)
        near, far = np.split(boxes.xyxy * image.width / (image.size * 2), 2, axis=1)
        labels[name] = "".join(
            f"{label} {x} {y} {w} {h}\n"
            for label, (x, y), (w, h) in zip(boxes.label, (near + far) / 2, far - near, strict=True)
        )
    curate.ingest(
        [yolo_source(project / "source", images, labels, json.dumps(CLASSES))], project=project, classes=CLASSES
    )
    curate.split(project=project)
    return add_run(project, "asca", model)


@pytest.fixture(scope="module")
def exported(run):
    return export("asca", project=run.parents[1], camera="3:2")


def table(prediction):
    return np.array([(*box.xyxy, box.confidence, CLASSES.index(box.label)) for box in prediction.boxes])


def assert_finds_what_pytorch_does(model, run):
    image = scene(100)
    found, (expected,) = (
        table(Predictor(model, threshold=0.001)(np.asarray(image))),
        Network(Run(run)).detect([np.asarray(image)]),
    )
    expected = expected.take(expected.area > 0)
    assert len(found) == len(expected.label) > 5
    np.testing.assert_allclose(found[:5, :4], expected.xyxy[:5] * image.width, atol=0.05)
    np.testing.assert_allclose(found[:5, 4:].T, [expected.confidence[:5], expected.label[:5]], atol=2e-5)


def test_onnx_is_lean_and_scores_as_train_eval_does(run, exported):
    assert_finds_what_pytorch_does(exported.path, run)
    scores = evaluate("asca", project=run.parents[1])
    assert exported.exported["map50_95"] == pytest.approx(scores.map50_95, abs=1e-3)
    assert scores.map50_95 > 0.3
    assert Predictor(exported.path).threshold == pytest.approx(scores.threshold)

    graph = onnx.load(exported.path).graph
    assert [dim.dim_value for dim in graph.input[0].type.tensor_type.shape.dim] == [1, 3, 64, 96]
    assert "BatchNormalization" not in {node.op_type for node in graph.node}
    assert sum(np.prod(tensor.dims) for tensor in graph.initializer) < scores.parameters * 1.01
    joined = {node.output[0] for node in graph.node if node.op_type in ("Concat", "Slice")}
    assert not [node.name for node in graph.node if node.op_type == "Conv" and node.input[0] in joined]


def test_stock_ultralytics_opens_the_file(exported):
    image = scene(100)
    (result,) = YOLO(exported.path).predict(image, conf=0.001)
    assert result.names == dict(enumerate(CLASSES))
    ours = table(Predictor(exported.path, threshold=0.001)(np.asarray(image)))
    np.testing.assert_allclose(result.boxes.data[:3], ours[:3], atol=0.05)


@pytest.mark.parametrize("format", ["openvino", "ncnn"])
def test_a_folder_format_finds_the_same_and_notices_damage(run, train, format):
    summary = json.loads(train("-C", run.parents[1], "export", "asca", "--format", format, "--json").stdout)
    folder = Path(summary["path"])
    assert folder == Path(f"runs/asca/export/asca-64x96_{format}_model")
    assert_finds_what_pytorch_does(folder, run)
    assert sys.modules["openvino_telemetry"] is None

    (weights,) = folder.glob("*.bin")
    weights.write_bytes(weights.read_bytes()[:-1])
    result = train("predict", folder, "source")
    assert result.exit_code == 2
    assert f"{weights} is missing, or differs" in result.stderr


@pytest.mark.parametrize("name", ["asca", "yolov8n"])
def test_a_run_predicts_without_an_export(run, name):
    folder = run if name == "asca" else add_run(run.parents[1], name, lively_model(make_variant(name)))
    assert_finds_what_pytorch_does(folder, folder)


@pytest.mark.skipif(not openvino.has_bfloat16(), reason="needs a processor with bfloat16")
def test_bf16_rounds_only_where_the_processor_can(run, tmp_path, monkeypatch):
    options = {"format": "openvino", "camera": "3:2", "max_loss": 1, "out": tmp_path / "model"}
    result = export(run, project=run.parents[1], bf16=True, **options)
    assert 1e-6 < abs(result.exported["confidence"] / result.pytorch["confidence"] - 1) < 0.3
    monkeypatch.setattr(openvino, "has_bfloat16", lambda: False)
    assert_finds_what_pytorch_does(result.path, run)


def test_bf16_is_not_written_unchecked(run, train, monkeypatch):
    monkeypatch.setattr(openvino, "has_bfloat16", lambda: False)
    result = train("-C", run.parents[1], "export", "asca", "--format", "openvino", "--bf16")
    assert (result.exit_code, "cannot check" in result.stderr) == (2, True)


def test_int8_sees_only_train_images_and_keeps_its_confidence(run, monkeypatch, tmp_path):
    seen, input_of = [], exams.DetectorExam.input_of
    monkeypatch.setattr(exams.DetectorExam, "input_of", lambda exam, row: seen.append(row.split) or input_of(exam, row))
    result = export(run, project=run.parents[1], camera="3:2", int8=True, max_loss=1, out=tmp_path / "small.onnx")
    assert set(seen) == {"train"}
    assert result.path.stat().st_size < 3e6
    assert result.exported["confidence"] == pytest.approx(result.pytorch["confidence"], rel=0.3)


def test_an_int8_model_that_finds_nothing_fails_and_is_not_written(run, exported, train, monkeypatch):
    monkeypatch.setattr("train.deploy.graph._head", lambda model: [])  # The fault that users of YOLO26 report.
    before = snapshot(run / "export")
    result = train("-C", run.parents[1], "export", "asca", "--camera", "3:2", "--int8", "--json")
    summary = json.loads(result.stdout)
    assert (result.exit_code, summary["path"], summary["exported"]["recall"]) == (1, None, 0)
    assert {"recall", "map50_95", "confidence"} <= set(summary["failed"])
    assert snapshot(run / "export") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out dataset/data.yaml", "exists already"),
        ("--out model.bin", "ending in .onnx"),
        ("--format ncnn --int8", "Leave out --int8"),
        ("--bf16", "goes with --format openvino"),
        ("--imgsz 100", "multiple of 32"),
        ("--camera wide", "not a camera's shape"),
    ],
)
def test_wrong_options_are_refused(run, train, arguments, message):
    result = train("-C", run.parents[1], "export", "asca", *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_classifier_exports_predicts_and_labels(tmp_path, project):
    home, run = make_classifier_run(tmp_path)
    result = export(run, project=home)
    assert result.exported == pytest.approx(result.pytorch, abs=1e-3)
    assert result.exported["accuracy"] == 1

    for name in ("fire", "nofire"):
        image = np.asarray(picture(name, 99))
        ours, theirs = Predictor(result.path)(image), Predictor(run)(image)
        assert ours.label == theirs.label == name
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-3)

    unsorted = tmp_path / "unsorted"
    unsorted.mkdir()
    for path in (home / "source").rglob("*.png"):
        shutil.copy(path, unsorted)
    folder = predict(result.path, unsorted, project=tmp_path, labels=True, annotate=True).labelled
    curate.ingest([folder], project=project, classes=result.classes)
    assert {(row.label, row.source_path.split("/")[1].split()[0]) for row in curate.read_manifest(project).rows} == {
        ("fire", "fire"),
        ("nofire", "nofire"),
    }


def test_a_classifier_without_val_is_checked_on_test(tmp_path):
    project = make_project(tmp_path, ratio="5:0:2")
    run = train_wavelet(project, weights=write_weights(project), overrides=SMALL, cv=[]).run
    result = export(run, project=project)
    assert (result.part, result.images, result.path.exists()) == ("test", 8, True)
