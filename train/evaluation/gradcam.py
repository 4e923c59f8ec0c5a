"""Grad-CAM (Selvaraju et al., 2017) for a detector, which has a score at every location where a classifier has one."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

SHARE_OF_PEAK = 0.5


def grad_cam(
    class_logits: Callable[[Tensor], Tensor], layers: Sequence[nn.Module], image: Tensor
) -> tuple[Tensor, Tensor]:
    """For a (1, 3, H, W) image, a (classes, H, W) heat map and the highest confidence of each class.

    A class's target is the sum of its logits wherever the confidence is at least half of its highest. The maps of
    `layers` are added up.
    """
    features: list[Tensor] = []
    with ExitStack() as hooks, torch.enable_grad():
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(lambda _layer, _inputs, output: features.append(output)))
        logits = class_logits(image.detach().requires_grad_())[0]
        confidence = logits.detach().sigmoid()
        peaks = confidence.amax(dim=1)
        targets = logits.where(confidence >= SHARE_OF_PEAK * peaks[:, None], 0).sum(dim=1)
        return torch.stack([_heat(target, features, image.shape[2:]) for target in targets]), peaks


def _heat(target: Tensor, features: Sequence[Tensor], size: Sequence[int]) -> Tensor:
    gradients = torch.autograd.grad(target, features, retain_graph=True)
    maps = [
        (gradient.mean(dim=(2, 3), keepdim=True) * feature.detach()).sum(dim=1, keepdim=True).relu()
        for feature, gradient in zip(features, gradients, strict=True)
    ]
    return torch.cat([interpolate(grid, size, mode="bilinear") for grid in maps]).sum(dim=(0, 1))
