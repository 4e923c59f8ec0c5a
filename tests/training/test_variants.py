"""Every variant of Tables 2 to 6."""

from copy import deepcopy

import pytest
import torch

from curate.errors import InputError
from train.asca.settings import PAPER_RECIPE, TABLES, Variant, make_variant, parse_variant
from train.asca.training import load_model, train_asca
from train.asca.yolo.model import RtDetr, build_model
from train.asca.yolo.trainer import Trainer

CLASSES = ("fire", "smoke")
NAMES = sorted({name for table in TABLES.values() for name in table})


@pytest.mark.parametrize("name", NAMES)
def test_it_takes_a_step_reloads_and_detects(name, small_project, tmp_path, monkeypatch):
    def optimizer_step(trainer, stock=Trainer.optimizer_step):
        before = deepcopy(trainer.detector.model[1].state_dict())
        stock(trainer)
        moved.extend(not weight.equal(before[key]) for key, weight in trainer.detector.model[1].named_parameters())
        trainers.append(trainer)

    moved, trainers = [], []
    monkeypatch.setattr(Trainer, "optimizer_step", optimizer_step)
    monkeypatch.setattr(Trainer, "_clear_memory", lambda *_: None)  # Collecting garbage would double the time.
    recipe = {"epochs": 1, "imgsz": 64, "batch": 16, "nbs": 16}
    if name == "rtdetr-l":
        recipe["optimizer"] = "SGD"  # One MuSGD step on its 32 M parameters takes seconds.

    summary = train_asca(tmp_path, manifest=small_project, weights=None, overrides=recipe, variant=parse_variant(name))

    model, images = load_model(summary.run), torch.rand(2, 3, 64, 64)
    assert any(moved)
    assert summary.model == model.variant.name == name
    torch.testing.assert_close(model.state_dict(), trainers[0].ema.ema.state_dict(), rtol=0, atol=0)
    logits = model.class_logits(images)
    assert logits.shape[:2] == (2, 2)
    assert torch.autograd.grad(logits.sum(), next(model.neck_layers[0].parameters()))[0].abs().sum() > 0
    for rows, best in zip(model.detect(images), logits.sigmoid().amax((1, 2)), strict=True):
        assert rows.shape[1] == 6
        assert rows[:, 4].max().item() == pytest.approx(best.item(), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "millions", "gflops"),
    [
        ("yolo26n", 2.375, 5.2),
        ("asca", 1.870, 4.2),
        ("yolo26n+dwconv+literal", 1.713, 3.6),
        ("yolo26n+ghostconv+literal", 2.050, 4.4),
        ("yolo26n+pconv+literal", 2.251, 6.0),
        ("yolov5n", 2.503, 7.1),
        ("yolov8n", 3.006, 8.1),
        ("yolov10n", 2.266, 6.5),
        ("yolo11n", 2.583, 6.3),
        ("yolo12n", 2.557, None),  # 7.3 here, 6.3 there
    ],
)
def test_size_is_near_that_in_the_papers_tables(name, millions, gflops):
    model = build_model(CLASSES, parse_variant(name))

    assert model.count_parameters() / 1e6 == pytest.approx(millions, abs=0.002)
    if gflops:
        assert model.count_gflops(640) == pytest.approx(gflops, rel=0.08)


@pytest.mark.parametrize("name", ["asca+literal", "yolov8n", "yolo26n+pconv+cbam"])
def test_the_fused_copy_gives_the_same_logits(name):
    torch.manual_seed(0)
    model, images = build_model(CLASSES, parse_variant(name)).double(), torch.rand(4, 3, 64, 96).double()
    for norm in (module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.momentum = 1.0
    model(images)  # Gives the batch norms statistics worth folding.

    fused = model.fused()

    assert model.training
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in fused.modules())
    torch.testing.assert_close(fused.class_logits(images), model.eval().class_logits(images), rtol=1e-4, atol=1e-4)


def test_nms_runs_only_for_a_head_that_needs_it():
    twice = torch.tensor([[[20.0, 20, 10, 10, 0.9, 0], [20, 20, 10, 10, 0.8, 0], [50, 50, 4, 4, 0.0005, 0]]])

    (with_nms,) = build_model(CLASSES, make_variant("yolov8n")).decode(twice.mT.clone(), (64, 64))
    (without,) = build_model(CLASSES, Variant()).decode(twice, (64, 64))

    torch.testing.assert_close(with_nms, torch.tensor([[15, 15, 25, 25, 0.9, 0]]))
    torch.testing.assert_close(without, twice[0, :2])


def test_rtdetr_boxes_come_in_pixels():
    model = RtDetr.__new__(RtDetr)  # Building it takes seconds, and decoding needs only the recipe.
    vars(model)["recipe"] = PAPER_RECIPE

    (rows,) = model.decode(torch.tensor([[[0.5, 0.25, 0.5, 0.25, 0.9, 1], [0.5, 0.5, 1, 1, 0.0005, 0]]]), (64, 128))

    torch.testing.assert_close(rows, torch.tensor([[32, 8, 96, 24, 0.9, 1]]))


def test_table_5_has_all_eight_combinations():
    variants = [parse_variant(name) for name in TABLES[5]]

    assert len({(variant.conv, variant.attention, variant.loss) for variant in variants}) == 8
    assert (variants[0], variants[-1]) == (make_variant("yolo26n"), Variant())


@pytest.mark.parametrize("name", ["yolo9", "asca+", "asca+cbam+fwscsattention", "yolov8n+cbam", "yolo26n+literal"])
def test_an_impossible_variant_is_refused(name):
    with pytest.raises(InputError):
        parse_variant(name)
