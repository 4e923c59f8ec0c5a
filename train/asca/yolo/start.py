"""Passes on what a stock YOLO26n knows: by fitting the new convolutions to its own, and by distillation."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from curate.errors import InputError
from train.asca.blocks import EPSILON
from train.asca.settings import make_variant
from train.asca.weights import read_weights, transfer_weights
from train.asca.yolo.model import Detector, build_model
from train.asca.yolo.parts import CONV_LAYERS

STEPS = 200
LEARNING_RATE = 0.02
DISTILLATION_WEIGHT = 10.0


def load_stock(weights: Path | None, model: Detector) -> Detector:
    """The YOLO26n whose layers `model` replaces."""
    replaced = {f"model.{index}.conv.weight" for index in CONV_LAYERS[model.variant.stem]}
    stock = build_model(list(model.names.values()), make_variant("yolo26n"))
    own, given = stock.state_dict(), read_weights(weights) if weights else {}
    if not (weights and all(name in given and given[name].shape == own[name].shape for name in replaced)):
        raise InputError(
            f"--start {model.variant.start} needs the weights of a stock YOLO26n, not {weights or 'none'}. "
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
        unexplained = _unexplained((block(x), y) for block, (x, y) in zip(blocks, examples, strict=True))
        unexplained.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return 1 - unexplained.item()


class DistillingCriterion:
    """The detection loss, and a term that draws the head's inputs towards the teacher's.

    Features, unlike class scores, can be learnt from a teacher with other classes, such as COCO's.
    """

    def __init__(self, criterion: Any, stock: Detector) -> None:
        self.criterion, self.update = criterion, criterion.update
        self.teacher = stock.fused()

    def __call__(self, heads: dict[str, Any], batch: dict[str, Any]) -> tuple[Tensor, dict[str, Tensor]]:
        losses, reported = self.criterion(heads, batch)
        with torch.no_grad():
            _, taught = self.teacher(batch["img"])
        # The one-to-one branch gets its inputs without gradients.
        gap = _unexplained(zip(heads["one2many"]["feats"], taught["one2one"]["feats"], strict=True))
        return torch.cat([losses, DISTILLATION_WEIGHT * len(batch["img"]) * gap[None]]), reported


def _unexplained(pairs: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """The mean share of each target's variance that its estimate misses."""
    shares = [nn.functional.mse_loss(estimate, target) / (target.var() + EPSILON) for estimate, target in pairs]
    return torch.stack(shares).mean()
