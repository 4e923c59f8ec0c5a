"""Measures of overlap whose complement is a box loss: ASCA-YOLO's FWASIoU, and its rivals in Table 4."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

CENTRE_WEIGHT = 1.0
SHAPE_WEIGHT = 0.5
BACKGROUND_WEIGHT = 0.5
EPSILON = 1e-7


class Pairs:
    """The geometry of N predicted boxes and their N targets, in an image with that diagonal.

    YOLO26 can predict a box whose corners are swapped. It counts as empty, and every measure stays finite.
    """

    def __init__(self, predicted_xyxy: Tensor, true_xyxy: Tensor, image_diagonal: Tensor | float) -> None:
        predicted_min, predicted_max = predicted_xyxy.float().chunk(2, dim=-1)
        true_min, true_max = true_xyxy.float().chunk(2, dim=-1)
        shared_area = _area(_size(predicted_min.maximum(true_min), predicted_max.minimum(true_max)))
        self.image_diagonal = image_diagonal
        self.predicted_wh = _size(predicted_min, predicted_max)
        self.true_wh = _size(true_min, true_max)
        self.enclosing_wh = _size(predicted_min.minimum(true_min), predicted_max.maximum(true_max))
        self.corner_offsets = predicted_xyxy.float() - true_xyxy.float()
        self.centre_offset = (predicted_min + predicted_max - true_min - true_max) / 2
        self.union = _area(self.predicted_wh) + _area(self.true_wh) - shared_area
        self.iou = shared_area / self.union


Overlap = Callable[[Pairs], Tensor]
"""Gives N values, which are 1 for a perfect match."""


def fwasiou(pairs: Pairs) -> Tensor:
    """Equations 21 to 27."""
    background = (_area(pairs.enclosing_wh) - pairs.union) / _area(pairs.enclosing_wh)
    return pairs.iou - (CENTRE_WEIGHT * _centre(pairs) + SHAPE_WEIGHT * _shape(pairs) + BACKGROUND_WEIGHT * background)


def sdiou(pairs: Pairs) -> Tensor:
    """CIoU, weighted towards the centre for targets under 81 grid cells (Yang et al., arXiv:2412.16986)."""
    aspect = _shape(pairs) * 4 / torch.pi**2
    scale = 1 - pairs.iou + aspect * (aspect / (aspect + 1 - pairs.iou + EPSILON)).detach()
    shift = 0.5 * (1 - _area(pairs.true_wh) / 81).clamp(min=0)
    return 1 - (1 - shift) * scale - (1 + shift) * _centre(pairs)


def siou(pairs: Pairs) -> Tensor:
    """SCYLLA-IoU (Gevorgyan, arXiv:2205.12740), with a shape exponent of 4."""
    # The published angle cost, 1 - 2 sin²(a - π/4), is sin 2a. This form has a gradient everywhere.
    angle = 2 * _area(pairs.centre_offset.abs()) / (_squared_length(pairs.centre_offset) + EPSILON)
    distance = 1 - torch.exp((angle[:, None] - 2) * (pairs.centre_offset / pairs.enclosing_wh).square())
    mismatch = (pairs.predicted_wh - pairs.true_wh).abs() / pairs.predicted_wh.maximum(pairs.true_wh)
    shape = (1 - torch.exp(-mismatch)) ** 4
    return pairs.iou - (distance + shape).sum(-1) / 2


def mpdiou(pairs: Pairs) -> Tensor:
    """IoU less the squared distances between the corners (Ma and Xu, arXiv:2307.07662)."""
    return pairs.iou - _squared_length(pairs.corner_offsets) / pairs.image_diagonal**2


class WiseIoU(nn.Module):
    """Version 3 of Wise-IoU (Tong et al., arXiv:2301.10051), which favours boxes of ordinary quality."""

    ALPHA, DELTA, MOMENTUM = 1.9, 3.0, 0.01

    def __init__(self) -> None:
        super().__init__()
        self.mean_loss = nn.Buffer(torch.tensor(1.0))

    def forward(self, pairs: Pairs) -> Tensor:
        loss = 1 - pairs.iou
        if self.training and len(loss):
            self.mean_loss.lerp_(loss.detach().mean(), self.MOMENTUM)
        outlier_degree = loss.detach() / self.mean_loss
        focus = outlier_degree / (self.DELTA * self.ALPHA ** (outlier_degree - self.DELTA))
        distance = torch.exp(_squared_length(pairs.centre_offset) / _squared_length(pairs.enclosing_wh).detach())
        overlap: Tensor = 1 - focus * distance * loss
        return overlap


def _centre(pairs: Pairs) -> Tensor:
    return _squared_length(pairs.centre_offset) / _squared_length(pairs.enclosing_wh)


def _shape(pairs: Pairs) -> Tensor:
    return (_aspect_angle(pairs.predicted_wh) - _aspect_angle(pairs.true_wh)).square()


def _size(corner_min: Tensor, corner_max: Tensor) -> Tensor:
    return (corner_max - corner_min).clamp(min=EPSILON)


def _area(wh: Tensor) -> Tensor:
    return wh[..., 0] * wh[..., 1]


def _squared_length(vector: Tensor) -> Tensor:
    return vector.square().sum(-1)


def _aspect_angle(wh: Tensor) -> Tensor:
    return torch.atan2(wh[..., 0], wh[..., 1])
