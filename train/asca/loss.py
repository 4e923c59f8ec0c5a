"""FWASIoU, the measure of overlap whose complement is ASCA-YOLO's box loss."""

import torch
from torch import Tensor

CENTRE_WEIGHT = 1.0
SHAPE_WEIGHT = 0.5
BACKGROUND_WEIGHT = 0.5
EPSILON = 1e-7


def fwasiou(predicted_xyxy: Tensor, true_xyxy: Tensor) -> Tensor:
    """Equations 21 to 27, from two (N, 4) tensors of boxes to N values, which are 1 for a perfect match.

    YOLO26 can predict a box whose corners are swapped. It counts as empty, and the result stays finite.
    """
    predicted_min, predicted_max = predicted_xyxy.float().chunk(2, dim=-1)
    true_min, true_max = true_xyxy.float().chunk(2, dim=-1)
    predicted_wh = _size(predicted_min, predicted_max)
    true_wh = _size(true_min, true_max)
    shared_wh = _size(predicted_min.maximum(true_min), predicted_max.minimum(true_max))
    enclosing_wh = _size(predicted_min.minimum(true_min), predicted_max.maximum(true_max))
    centre_offset = (predicted_min + predicted_max - true_min - true_max) / 2

    union = _area(predicted_wh) + _area(true_wh) - _area(shared_wh)
    iou = _area(shared_wh) / union
    centre = centre_offset.square().sum(-1) / enclosing_wh.square().sum(-1)
    background = (_area(enclosing_wh) - union) / _area(enclosing_wh)
    shape = (_aspect_angle(predicted_wh) - _aspect_angle(true_wh)).square()
    return iou - (CENTRE_WEIGHT * centre + SHAPE_WEIGHT * shape + BACKGROUND_WEIGHT * background)


def _size(corner_min: Tensor, corner_max: Tensor) -> Tensor:
    return (corner_max - corner_min).clamp(min=EPSILON)


def _area(wh: Tensor) -> Tensor:
    return wh[..., 0] * wh[..., 1]


def _aspect_angle(wh: Tensor) -> Tensor:
    return torch.atan2(wh[..., 0], wh[..., 1])
