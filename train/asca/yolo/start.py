"""Fits each new convolution to the stock layer that it replaces, so that the layers after it keep their use."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn

from curate.errors import InputError
from train.asca.settings import make_variant
from train.asca.weights import read_weights, transfer_weights
from train.asca.yolo.model import Detector, build_model
from train.asca.yolo.parts import CONV_LAYERS

STEPS = 200
LEARNING_RATE = 0.02


def load_stock(weights: Path | None, model: Detector) -> Detector:
    """The YOLO26n whose layers `model` replaces."""
    replaced = {f"model.{index}.conv.weight" for index in CONV_LAYERS[model.variant.stem]}
    stock = build_model(list(model.names.values()), make_variant("yolo26n"))
    own, given = stock.state_dict(), read_weights(weights) if weights else {}
    if not (weights and all(name in given and given[name].shape == own[name].shape for name in replaced)):
        raise InputError(
            f"--start fitted needs the weights of a stock YOLO26n, not {weights or 'none'}. "
            "Leave out --weights, or give such a file."
        )
    transfer_weights(weights, stock)
    return stock


def fit_convs(model: Detector, stock: Detector, batches: Iterable[Tensor], steps: int) -> float:
    """Train each block alone, on the stock layer's inputs and outputs, for `steps` batches of images.

    Returns the share of those outputs' variance that the blocks explained on the last batch.
    """
    indices = CONV_LAYERS[model.variant.stem]
    blocks = nn.ModuleList(model.model[index] for index in indices).train()
    optimizer = torch.optim.Adam(blocks.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    examples: list[tuple[Tensor, Tensor]] = []
    stock = stock.fused()
    for index in indices:
        stock.model[index].register_forward_hook(lambda _, inputs, output: examples.append((inputs[0], output)))
    for images in islice(batches, steps):
        examples.clear()
        with torch.no_grad():
            stock(images)
        errors = [nn.functional.mse_loss(block(x), y) / y.var() for block, (x, y) in zip(blocks, examples, strict=True)]
        unexplained = torch.stack(errors).mean()
        unexplained.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return 1 - unexplained.item()
