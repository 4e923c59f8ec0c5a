"""`train_asca` on a few images, and with it each hook of Ultralytics that the trainer relies on."""

import shutil
from copy import deepcopy

import numpy as np
import pytest
import torch
from PIL import Image, UnidentifiedImageError
from ultralytics.optim import MuSGD, muon
from ultralytics.utils import callbacks
from ultralytics.utils.metrics import DetMetrics

import curate
from curate.errors import InputError
from curate.manifest import Manifest, read_manifest
from tests.training.projects import make_project
from train.asca.run import Run
from train.asca.training import load_model, train_asca
from train.asca.yolo import CPU_THREADS
from train.asca.yolo.model import Detector
from train.asca.yolo.trainer import Trainer

SECTION_3_2 = {
    "optimizer": "MuSGD", "batch": 4, "lr0": 0.01, "lrf": 0.01, "momentum": 0.937, "weight_decay": 0.0005,
    "warmup_epochs": 3, "warmup_momentum": 0.8, "warmup_bias_lr": 0.1, "cos_lr": False,
    "hsv_h": 0.015, "hsv_s": 0.7, "hsv_v": 0.4, "translate": 0.1, "scale": 0.5, "fliplr": 0.5,
    "mosaic": 1, "close_mosaic": 10, "mixup": 0, "cutmix": 0, "copy_paste": 0,
    "flipud": 0, "degrees": 0, "shear": 0, "perspective": 0,
    "seed": 0, "deterministic": True, "amp": False, "iou": 0.7, "max_det": 300, "nms": False,
}  # fmt: skip


@pytest.fixture
def train(small_project, tmp_path):
    def train(name="asca", **overrides):
        overrides = {"epochs": 1, "imgsz": 64} | overrides
        return train_asca(tmp_path, manifest=small_project, name=name, weights=None, overrides=overrides, device="cpu")

    return train


@pytest.fixture
def on_event(monkeypatch):
    """Registers a function of the trainer for an event of the training loop, and returns the list of its results."""
    watchers = {}

    def run_callbacks(trainer, event, original=Trainer.run_callbacks):
        original(trainer, event)
        if event in watchers:
            function, results = watchers[event]
            results.append(function(trainer))

    def on_event(event, function=lambda trainer: trainer):
        watchers[event] = function, []
        return watchers[event][1]

    monkeypatch.setattr(Trainer, "run_callbacks", run_callbacks)
    return on_event


def test_it_trains_by_the_papers_recipe_on_train_and_scores_on_val(train, on_event, small_project):
    trainers = on_event("on_train_end")
    threads = on_event("on_train_batch_end", lambda _: torch.get_num_threads())

    train()

    (trainer,), manifest = trainers, read_manifest(small_project)
    assert {name: getattr(trainer.args, name) for name in SECTION_3_2} == SECTION_3_2
    assert isinstance(trainer.optimizer, MuSGD)
    assert trainer.validator.end2end
    assert set(threads) == {CPU_THREADS}
    for part, loader in (("train", trainer.train_loader), ("val", trainer.test_loader)):
        assert set(loader.dataset.im_files) == {f"{small_project}/{row.path}" for row in manifest.part(part)}
        assert loader.dataset.augment == (part == "train")


def test_the_seed_decides_the_weights(train):
    first, second, other = (
        train(name, seed=seed).weights.read_bytes() for name, seed in (("a", 0), ("b", 0), ("c", 1))
    )

    assert first == second != other


def test_resuming_restores_the_whole_state_exactly(train, on_event):
    def state(trainer):
        optimizer, criterion = trainer.optimizer.state_dict()["state"], trainer.model.criterion
        weights = trainer.model.state_dict(), trainer.ema.ema.state_dict()
        return deepcopy((*weights, optimizer, trainer.ema.updates, criterion.o2m, trainer.scheduler.last_epoch))

    def interrupt(trainer):
        if trainer.epoch == 1:
            before.append(state(trainer))
            raise KeyboardInterrupt

    before = []
    batches = on_event("on_train_batch_end", lambda trainer: (trainer.epoch, torch.initial_seed()))
    on_event("on_fit_epoch_end", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(epochs=3, nbs=4)
    after = on_event("on_train_start", state)

    train(epochs=3, nbs=4)

    assert before[0][2], "the optimizer had taken no step"
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert [epoch for epoch, _ in batches] == sorted(epoch for epoch, _ in batches)
    assert batches[-1][0] == 2
    assert batches[-1][1] != batches[0][1]


def test_the_best_epoch_is_kept_across_an_interruption_with_its_scores(train, on_event):
    def script_scores(trainer):
        """Rates the model by a script, since a few steps of training would tie."""
        stock = trainer.validator.metrics.update_stats

        def update_stats(stats):
            classes = stats["target_cls"]
            hits = np.full((len(classes), 10), True)
            hits[:, [5, 9, 2][trainer.epoch] :] = False
            confidence = np.linspace(0.9, 0.6, len(classes))
            stock(stats | {"tp": hits, "conf": confidence, "pred_cls": classes})

        trainer.validator.metrics.update_stats = update_stats

    def interrupt(trainer):
        averaged.append(deepcopy(trainer.ema.ema.state_dict()))
        if trainer.epoch == 1:
            raise KeyboardInterrupt

    averaged = []
    on_event("on_train_start", script_scores)
    on_event("on_fit_epoch_end", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(epochs=3, nbs=4)

    summary = train(epochs=3, nbs=4)

    assert (summary.epoch, summary.precision, summary.recall) == (2, 1, pytest.approx(1))
    assert summary.map50_95 == pytest.approx(0.9 * summary.map50)
    assert summary.threshold <= 0.6
    model = load_model(summary.run)
    assert model.names == {0: "fire", 1: "smoke"}
    torch.testing.assert_close(model.state_dict(), averaged[1], rtol=0, atol=0)


def test_musgd_works_in_float32_on_a_cpu(train, monkeypatch):
    results, stock = [], muon.zeropower_via_newtonschulz5
    monkeypatch.setattr(muon, "zeropower_via_newtonschulz5", lambda x: results.append(stock(x)) or results[-1])

    train()

    assert {result.dtype for result in results} == {torch.float32}


def test_no_stock_callback_runs(train, monkeypatch):
    def add_spies(instance):
        for event in ("on_pretrain_routine_start", "on_train_start", "on_val_start", "on_train_end"):
            instance.callbacks[event].append(lambda _, event=event: called.append(event))
        called.append("registered")

    called = []
    monkeypatch.setattr(callbacks, "add_integration_callbacks", add_spies)

    train()

    assert called == ["registered"]


def test_amp_skips_the_check_that_downloads(train, on_event, monkeypatch):
    def stop(trainer):
        raise InterruptedError(f"amp {trainer.amp}")

    monkeypatch.setattr("train.asca.training.choose_device", lambda *_: torch.device("cpu"))
    monkeypatch.setattr("ultralytics.engine.trainer.check_amp", lambda _: pytest.fail("the check ran"))
    on_event("on_train_start", stop)

    with pytest.raises(InterruptedError, match="amp True"):
        train(amp=True)


def test_a_diverged_run_stops_and_keeps_its_last_good_epoch(train, on_event, tmp_path):
    on_event("on_fit_epoch_end", lambda trainer: trainer.model.model[0].conv.weight.data.fill_(torch.nan))

    with pytest.raises(InputError, match="diverged in epoch 2"):
        train(epochs=3)

    state, position = Run(tmp_path / "runs/asca").checkpoint()
    assert position.epochs_done == 1
    assert all(tensor.isfinite().all() for tensor in state.values())


def test_running_out_of_memory_does_not_change_the_batch_silently(train, monkeypatch):
    def loss(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Detector, "loss", loss)

    with pytest.raises(InputError, match="batch of 4 does not fit"):
        train()


def test_a_changed_dataset_is_refused(small_project, tmp_path):
    project = shutil.copytree(small_project, tmp_path / "project")
    label = min((project / "dataset/labels/train").iterdir())
    label.write_text("1 0.5 0.5 0.123 0.123\n")

    with pytest.raises(InputError, match=label.name):
        train_asca(project, weights=None, overrides={"epochs": 1, "imgsz": 64})
    assert not (project / "runs").exists()


def test_a_dataset_without_boxes_is_refused(tmp_path):
    project = make_project(tmp_path, label="")

    with pytest.raises(InputError, match=r"train part .* has no boxes"):
        train_asca(project, weights=None)


def test_class_folders_are_refused(small_project, tmp_path):
    for part, name in (("train", "fire"), ("val", "nofire")):
        shutil.copytree(small_project / "dataset/images" / part, tmp_path / "source" / name)
    project = tmp_path / "project"
    project.mkdir()
    curate.ingest([tmp_path / "source"], project=project, classes=["fire", "nofire"])
    curate.split(project=project)

    with pytest.raises(InputError, match="class folders"):
        train_asca(project, weights=None)


def test_a_run_is_not_taken_for_one_on_a_new_split(tmp_path):
    project = make_project(tmp_path)
    train_asca(project, weights=None, overrides={"epochs": 1, "imgsz": 64})
    curate.split(project=project, fresh=True, seed=1)

    with pytest.raises(InputError, match="images_sha256 was"):
        train_asca(project, weights=None, overrides={"epochs": 1, "imgsz": 64})


def test_pillow_still_reports_a_corrupt_image_its_own_way():
    with pytest.raises(UnidentifiedImageError):
        Image.open(__file__)


def test_val_scores_an_image_only_on_the_classes_that_its_source_labels(train, monkeypatch):
    def decode(_model, output, _image_hw):
        return [torch.tensor([[0, 0, 9, 9, 0.9, 0], [0, 0, 9, 9, 0.9, 1]])] * len(output)

    scored = []
    monkeypatch.setattr(Detector, "decode", decode)
    monkeypatch.setattr(
        Manifest, "labelled_classes", lambda self, row: ("smoke",) if row == self.part("val")[0] else ("fire", "smoke")
    )
    monkeypatch.setattr(
        DetMetrics,
        "update_stats",
        lambda self, stats, stock=DetMetrics.update_stats: scored.append(stats) or stock(self, stats),
    )

    train()

    classes = sorted((stats["pred_cls"].tolist(), stats["target_cls"].tolist()) for stats in scored)
    assert classes == [([0, 1], [0, 1])] * (len(scored) - 1) + [([1], [1])]
