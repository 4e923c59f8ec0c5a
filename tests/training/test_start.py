"""The fitted start, and distillation."""

import pytest
import torch
from safetensors.torch import save_file

from curate.errors import InputError
from train.asca.settings import Variant, make_variant
from train.asca.training import load_model, train_asca
from train.asca.yolo import trainer
from train.asca.yolo.model import build_model
from train.asca.yolo.start import DistillingCriterion, fit_convs

CLASSES = ("fire", "smoke")
FITTED = Variant(start="fitted")
RECIPE = {"epochs": 1, "imgsz": 64}


def stock_for(images):
    """An untrained network's activations vanish, unless its batch norms have seen some images."""
    stock = build_model(CLASSES, make_variant("yolo26n"))
    for norm in (module for module in stock.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.momentum = 1.0
    stock(images)
    return stock.eval()


def test_fitting_brings_each_block_nearer_its_stock_layer_and_changes_nothing_else():
    def errors():
        x, found = stock.model[0](images), []
        for index in range(1, 8):
            if index % 2:
                found.append((model.model[index].train()(x) - stock.model[index](x)).square().mean())
            x = stock.model[index](x)
        return torch.stack(found)

    torch.manual_seed(0)
    images = torch.rand(2, 3, 64, 64)
    stock, model = stock_for(images), build_model(CLASSES, FITTED)
    before, weights = errors(), {name: weight.clone() for name, weight in model.named_parameters()}

    fit_convs(model, stock, [images] * 30, steps=30)

    changed = {int(name.split(".")[1]) for name, weight in model.named_parameters() if not weight.equal(weights[name])}
    assert changed == {1, 3, 5, 7, 17, 20}
    assert all(weight.grad is None for weight in model.parameters())
    assert (errors() < before / 2).all()


def test_training_starts_from_the_fit_to_the_starting_weights(small_project, yolo26n, tmp_path, monkeypatch):
    def fit(model, stock, batches, steps):
        assert stock.model[3].conv.weight.equal(yolo26n[0].model[3].conv.weight)
        assert next(iter(batches)).max() <= 1
        model.model[3].norm.bias.data.fill_(5)
        return 0.5

    monkeypatch.setattr(trainer, "fit_convs", fit)

    summary = train_asca(tmp_path, manifest=small_project, weights=yolo26n[1], overrides=RECIPE, variant=FITTED)

    assert summary.model == "asca+fitted"
    assert load_model(summary.run).model[3].norm.bias.min() > 4


def test_distillation_adds_a_term_that_is_zero_for_the_teacher_and_trains_only_the_student():
    def criterion(heads, batch):
        return torch.ones(3), {}

    criterion.update = None
    torch.manual_seed(0)
    batch = {"img": torch.rand(2, 3, 64, 64)}
    stock, student = stock_for(batch["img"]), build_model(CLASSES, Variant())
    distilling = DistillingCriterion(criterion, stock)

    own, _ = distilling(stock(batch["img"])[1], batch)
    losses, _ = distilling(student(batch["img"]), batch)
    losses.sum().backward()

    assert own.tolist() == pytest.approx([1, 1, 1, 0], abs=1e-3)
    assert losses[3] > 1
    assert student.model[3].pointwise.weight.grad.any()
    assert all(weight.grad is None for weight in distilling.teacher.parameters())


def test_a_distilled_run_differs_from_a_fitted_one(small_project, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "STEPS", 20)
    save_file(stock_for(torch.rand(2, 3, 64, 64)).state_dict(), tmp_path / "stock.safetensors")
    options = {"manifest": small_project, "weights": tmp_path / "stock.safetensors", "overrides": RECIPE}

    runs = [
        train_asca(tmp_path, name=start, variant=Variant(start=start), **options) for start in ("fitted", "distilled")
    ]

    fitted, distilled = (load_model(summary.run) for summary in runs)
    assert not fitted.model[3].norm.bias.equal(distilled.model[3].norm.bias)
    assert runs[1].parameters == runs[0].parameters


def test_it_needs_weights_with_the_stock_layers(small_project, tmp_path):
    save_file(build_model(CLASSES, Variant()).state_dict(), tmp_path / "asca.safetensors")

    for weights in (None, tmp_path / "asca.safetensors"):
        with pytest.raises(InputError, match="weights of a stock YOLO26n"):
            train_asca(tmp_path, manifest=small_project, weights=weights, overrides=RECIPE, variant=FITTED)
    assert not (tmp_path / "runs").exists()
