import io
import json
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

import curate
from curate import InputError, read_manifest
from curate.rows import Row
from tests.helpers import write_files, yolo_source
from tests.wavelet.projects import class_folders, make_project, picture
from train.wavelet.evaluation import answer
from train.wavelet.examples import Examples
from train.wavelet.features import as_batch
from train.wavelet.preprocessing import read_prepared
from train.wavelet.run import load_classifier
from train.wavelet.settings import Recipe
from train.wavelet.validation import cross_validate, make_folds, plan_folds


def test_it_learns_and_reports_every_stage(trained, train):
    summary = train(trained, name="again", part="test", cv=["groups", "random"], folds=3)
    assert (summary.accuracy, summary.f1, summary.confusion) == (1, 1, [[4, 0], [0, 4]])
    assert list(summary.milliseconds) == ["read", "wavelet", "backbone", "reduction", "classifier"]
    assert {name: (cv.folds, cv.images) for name, cv in summary.cross_validation.items()} == {
        "groups": (3, 16),
        "random": (3, 16),
    }
    assert json.loads((summary.run / "result.json").read_text())["confusion"] == summary.confusion
    assert read_manifest(summary.run).rows == read_manifest(trained).rows


def test_features_are_computed_once_for_each_content_and_setting(trained, train, reads):
    train(trained, {"reduction": "pca"})
    assert reads == []
    tested = {row.content for row in read_manifest(trained).part("test")}
    curate.split(project=trained, fresh=True, seed=1)
    train(trained, name="new split")
    assert set() < {row.content for row in reads} <= tested
    reads.clear()
    train(trained, {"wavelet": "sym8"})
    assert len(reads) == 20


def test_the_model_depends_on_train_alone_and_not_on_the_cache(trained, train):
    for row in read_manifest(trained).exported:
        if row.split != "train":
            (trained / "source" / row.source_path).unlink()
    published = {f"train/{path.parent.name}/{path.name}": path.read_bytes() for path in trained.glob("source/*/*")}
    other = trained.parent / "other"
    write_files(other / "source", published | {"test/fire/a.png": picture("smoke", 0)})
    curate.ingest([other / "source"], project=other, classes=["fire", "nofire"])
    curate.split(project=other, method="published")
    summary = train(other)
    assert (summary.part, summary.images) == ("test", 1)
    assert "Every image here is fire" in " ".join(summary.notes)
    expected = load_classifier(trained / "runs/wavelet").state_dict()
    torch.testing.assert_close(load_classifier(summary.run).state_dict(), expected, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("reduction", "classifier"), [("mds", "svm"), ("lda", "tree"), ("none", "knn")])
def test_the_saved_module_and_its_graph_give_the_answers_that_were_scored(trained, train, reduction, classifier):
    model = load_classifier(train(trained, {"reduction": reduction, "classifier": classifier}).run)
    dataset, graph = read_manifest(trained), io.BytesIO()
    rows = dataset.part("val")
    images = as_batch([read_prepared(dataset, row, model.side) for row in rows])
    torch.onnx.export(model, (torch.from_numpy(images[:1]),), graph, input_names=["x"], dynamo=False)
    session = onnxruntime.InferenceSession(graph.getvalue())
    scored = answer(model, dataset, rows, torch.device("cpu")).probabilities
    np.testing.assert_allclose(model(torch.from_numpy(images)).detach(), scored, atol=1e-3)
    np.testing.assert_allclose([session.run(None, {"x": image[None]})[0][0] for image in images], scored, atol=1e-3)


def test_a_finished_run_is_kept(trained, train):
    saved = (trained / "runs/wavelet/weights/best.safetensors").read_bytes()
    assert train(trained, name="wavelet").already_finished
    with pytest.raises(InputError, match="classifier was svm, not knn"):
        train(trained, {"classifier": "knn"}, name="wavelet")
    assert (trained / "runs/wavelet/weights/best.safetensors").read_bytes() == saved


def test_weights_of_another_recipe_are_called_damaged(trained, train):
    shutil.copy(train(trained, {"classifier": "knn"}).weights, trained / "runs/wavelet/weights")
    with pytest.raises(InputError, match=r"best\.safetensors is missing or damaged"):
        load_classifier(trained / "runs/wavelet")


def test_three_classes(tmp_path, train):
    summary = train(make_project(tmp_path, ("smoke", "nofire", "fire")), {"wavelet": "none"}, positive="smoke")
    assert (summary.positive, summary.confusion) == ("smoke", [[2, 0, 0], [0, 2, 0], [0, 0, 2]])


def test_any_box_makes_an_image_positive_and_the_padding_of_a_split_is_ignored(project, train):
    images = {f"{name} {n}x.png": picture(name, n) for name in ("fire", "nofire") for n in range(8)}
    labels = {name: f"{n % 2} 0.5 0.5 0.2 0.2" if name.startswith("fire") else "" for n, name in enumerate(images)}
    curate.ingest([yolo_source(project / "source", images, labels)], project=project)
    curate.split(project=project, ratio="2:1:1", resize=128)
    summary = train(project, {"wavelet": "none"})
    assert (summary.classes, summary.confusion) == (("fire", "nofire"), [[2, 0], [0, 2]])
    dataset = read_manifest(project)
    for row in dataset.part("val"):
        original = images[row.source_path.removeprefix("images/")].resize((48, 48))
        assert abs(read_prepared(dataset, row, 48).astype(int) - np.asarray(original)).max() < 10


def test_a_dataset_without_two_classes_is_refused(project, tmp_path, train):
    curate.ingest(
        [yolo_source(project / "source", {f"{n}x.png": picture("fire", n) for n in range(8)})], project=project
    )
    curate.split(project=project)
    with pytest.raises(InputError, match=r"has 0 images of nofire.*--background"):
        train(project)
    curate.ingest([class_folders(tmp_path / "source", 8)], project=tmp_path, drop_classes=["nofire"])
    curate.split(project=tmp_path)
    with pytest.raises(InputError, match="has the one class fire"):
        train(tmp_path)


def videos(count, frames):
    """Frames that are alike within a video, whose class nothing in them shows."""
    generator, video = np.random.default_rng(0), np.repeat(np.arange(count), frames)
    features = generator.normal(size=(count, 64))[video] + generator.normal(0, 0.05, (len(video), 64))
    rows = [Row(source="s", source_path=str(n), sha256=str(n), group=f"v{name}") for n, name in enumerate(video)]
    unit = (features / np.linalg.norm(features, axis=1, keepdims=True)).astype(np.float32)
    return unit, Examples(rows, video % 2, ("fire", "nofire"), "fire")


def test_random_folds_flatter_and_folds_by_groups_do_not():
    features, examples = videos(40, 5)
    accuracy = {}
    for folding in ("groups", "random"):
        folds = make_folds(examples, folding, 10, seed=0)
        assert sorted(np.concatenate([held for _, held in folds])) == list(range(200))
        (answers,) = cross_validate(features, examples.labels, folds, [Recipe(dimensions=40)])
        accuracy[folding] = examples.score(answers).accuracy
    assert accuracy["groups"] < 0.7 < 0.95 < accuracy["random"]


def test_few_videos_give_fewer_folds_or_a_note():
    assert len(make_folds(videos(6, 5)[1], "groups", 10, seed=0)) == 3
    plans, notes = plan_folds(videos(3, 5)[1], ["groups", "random"], 10, seed=0)
    assert (list(plans), notes) == (
        ["random"],
        ["No cross-validation by groups: train has too few groups of some class."],
    )


@pytest.mark.parametrize(("optimizer", "ratio"), [("sgdm", "4:1:2"), ("adam", "5:0:2"), ("rmsprop", "4:1:2")])
def test_fine_tuning_learns_without_reading_test(tmp_path, train, reads, trained_once, optimizer, ratio):
    project = make_project(tmp_path, ratio=ratio)
    summary = train(project, {"fine_tune": optimizer, "epochs": 2, "batch": 20, "lr": 1e-5}, part="test", cv=None)
    tested = read_manifest(project).part("test")
    assert set(reads[-len(tested) :]) == set(tested)
    assert not set(tested) & set(reads[: -len(tested)])
    assert summary.epochs[1].train_loss < summary.epochs[0].train_loss
    assert (Image.open(summary.curves).format, summary.cross_validation) == ("PNG", {})
    tuned, frozen = (load_classifier(run).extractor.backbone for run in (summary.run, trained_once / "runs/wavelet"))
    assert tuned.digest() != frozen.digest()


def test_fine_tuning_is_not_cross_validated(trained_once, train):
    with pytest.raises(InputError, match="has seen every fold"):
        train(trained_once, {"fine_tune": "sgdm"}, cv=["groups"])
