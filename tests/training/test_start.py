"""The fitted start."""

import pytest
import torch
from safetensors.torch import save_file

from curate.errors import InputError
from train.asca.settings import Variant, make_variant
from train.asca.training import load_model, train_asca
from train.asca.yolo import trainer
from train.asca.yolo.model import build_model
from train.asca.yolo.start import fit_convs

CLASSES = ("fire", "smoke")
FITTED = Variant(start="fitted")
RECIPE = {"epochs": 1, "imgsz": 64}


def test_fitting_brings_each_block_nearer_its_stock_layer_and_changes_nothing_else():
    def errors():
        x, found = stock.model[0](images), []
        for index in range(1, 8):
            if index % 2:
                found.append((model.model[index].train()(x) - stock.model[index](x)).square().mean())
            x = stock.model[index](x)
        return torch.stack(found)

    torch.manual_seed(0)
    stock, model = build_model(CLASSES, make_variant("yolo26n")), build_model(CLASSES, FITTED)
    images = torch.rand(2, 3, 64, 64)
    for norm in (module for module in stock.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.momentum = 1.0
    stock(images)
    stock.eval()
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


def test_it_needs_weights_with_the_stock_layers(small_project, tmp_path):
    save_file(build_model(CLASSES, Variant()).state_dict(), tmp_path / "asca.safetensors")

    for weights in (None, tmp_path / "asca.safetensors"):
        with pytest.raises(InputError, match="weights of a stock YOLO26n"):
            train_asca(tmp_path, manifest=small_project, weights=weights, overrides=RECIPE, variant=FITTED)
    assert not (tmp_path / "runs").exists()
