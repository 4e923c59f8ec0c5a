"""Each faster form gives what the plain one gives."""

import random
from copy import deepcopy

import numpy as np
import pytest
import torch
from ultralytics.cfg import get_cfg
from ultralytics.optim import MuSGD, muon

from curate.manifest import read_manifest
from train.asca.settings import Variant
from train.asca.yolo import dataset
from train.asca.yolo.cpu import lean_musgd
from train.asca.yolo.model import build_model

NO_GEOMETRY = {"mosaic": 0.0, "translate": 0.0, "scale": 0.0}


@pytest.mark.parametrize(("part", "changes"), [("train", {}), ("train", NO_GEOMETRY), ("val", {})])
def test_images_kept_in_memory_give_the_same_samples_and_are_read_once(small_project, monkeypatch, part, changes):
    def three_epochs(cache_bytes):
        monkeypatch.setattr(dataset, "CACHE_BYTES", cache_bytes)
        options = {"imgsz": 64, "batch_size": 1, "augment": part == "train", "rect": part == "val"}
        data = {"names": {0: "fire", 1: "smoke"}}
        images = dataset.ManifestDataset(
            read_manifest(small_project), part, data=data, hyp=get_cfg(overrides=changes), **options
        )
        if cache_bytes:
            monkeypatch.setattr("ultralytics.data.base.imread", lambda *_, **__: pytest.fail("read again"))
        random.seed(0)
        np.random.seed(0)
        order = [index for _ in range(3) for index in random.sample(range(len(images)), len(images))]
        return [(sample["img"], sample["bboxes"]) for sample in map(images.__getitem__, order)]

    torch.testing.assert_close(three_epochs(0), three_epochs(2**20), rtol=0, atol=0)


def test_lean_musgd_takes_the_stock_steps_without_padding(monkeypatch):
    def two_steps(step):
        torch.manual_seed(0)
        weights = [torch.randn(shape) for shape in [(8, 16, 1, 1), (32, 16, 1, 1), (8, 16, 1, 1), (4, 4, 3, 3)]]
        bias = torch.randn(8)
        groups = [{"params": weights, "use_muon": True}, {"params": [bias]}]
        optimizer = MuSGD(groups, lr=0.1, momentum=0.9, weight_decay=0.01, nesterov=True)
        for _ in range(2):
            for tensor in (*weights, bias):
                tensor.grad = torch.randn_like(tensor)
            step(optimizer)
        return weights, bias, optimizer.state_dict()["state"], len(optimizer.param_groups)

    def lean_step(optimizer):
        with lean_musgd(optimizer):
            optimizer.step()

    in_bfloat16 = two_steps(MuSGD.step)
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "bfloat16", lambda tensor: tensor)
        in_float32 = two_steps(MuSGD.step)
    shapes, stock = set(), muon.zeropower_via_newtonschulz5
    monkeypatch.setattr(muon, "zeropower_via_newtonschulz5", lambda x: shapes.add(x.shape) or stock(x))

    lean = two_steps(lean_step)

    torch.testing.assert_close(lean, in_float32)
    torch.testing.assert_close(lean, in_bfloat16, rtol=0, atol=0.01)
    assert shapes == {(2, 8, 16), (1, 32, 16), (1, 4, 36)}


def test_channels_last_gives_the_same_outputs_and_gradients():
    def run(model):
        scores = model(images)["one2many"]["scores"]
        scores.square().mean().backward()
        return scores, [parameter.grad for parameter in model.parameters()]

    torch.manual_seed(0)
    images = torch.rand(2, 3, 64, 64, dtype=torch.float64)
    plain = build_model(("fire", "smoke"), Variant()).double()
    fast = deepcopy(plain).to(memory_format=torch.channels_last)

    torch.testing.assert_close(run(fast), run(plain))
