"""The parts that a variant can name, and how each is put into a built YOLO26n.

Layers keep their numbers and names, because pretrained weights are matched by them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import CBAM, Conv, DWConv, GhostConv
from ultralytics.utils.loss import BboxLoss

from train.asca.blocks import FWAMSConv, FWSCSAttention
from train.asca.loss import Overlap, Pairs, WiseIoU, fwasiou, mpdiou, sdiou, siou
from train.asca.settings import Variant

CONV_LAYERS = {"colour": (1, 3, 5, 7, 17, 20), "literal": (0, 1, 3, 5, 7, 17, 20)}
FUSION_LAYERS = (13, 16, 19, 22)


class PinwheelConv(nn.Module):
    """PConv (Yang et al., arXiv:2412.16986): four strips that point away from a pixel, then a 2 x 2 mix."""

    def __init__(self, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        self.across = Conv(in_channels, out_channels // 4, (1, 3), stride, p=0)
        self.down = Conv(in_channels, out_channels // 4, (3, 1), stride, p=0)
        self.mix = Conv(out_channels, out_channels, 2, p=0)

    def forward(self, x: Tensor) -> Any:
        strips = [self.across(nn.functional.pad(x, sides)) for sides in ((3, 0, 1, 0), (0, 3, 0, 1))]
        strips += [self.down(nn.functional.pad(x, sides)) for sides in ((0, 1, 3, 0), (1, 0, 0, 3))]
        return self.mix(torch.cat(strips, dim=1))


class DynamicSpatialAttention(nn.Module):
    """Gates each pixel by the mean over channels, filtered with a 3 x 3 kernel that is computed from the image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.kernel = nn.Sequential(nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, 9))

    def forward(self, x: Tensor) -> Tensor:
        kernels = self.kernel(x.mean(dim=(2, 3))).view(-1, 1, 3, 3)
        filtered = nn.functional.conv2d(x.mean(dim=1), kernels, padding=1, groups=len(x))  # Images act as channels.
        return x * filtered.sigmoid()[:, None]


CONVS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "fwamsconv": FWAMSConv,
    "dwconv": lambda in_channels, out_channels, stride: DWConv(in_channels, out_channels, 3, stride),
    "ghostconv": lambda in_channels, out_channels, stride: GhostConv(in_channels, out_channels, 3, stride),
    "pconv": PinwheelConv,
}
ATTENTIONS: dict[str, Callable[[int], nn.Module]] = {
    "fwscsattention": lambda _channels: FWSCSAttention(),
    "cbam": CBAM,
    "dsa": DynamicSpatialAttention,
}
OVERLAPS: dict[str, Callable[[], Overlap]] = {
    "fwasiou": lambda: fwasiou,
    "sdiou": lambda: sdiou,
    "siou": lambda: siou,
    "mpdiou": lambda: mpdiou,
    "wiou": WiseIoU,
}


def swap_layers(layers: Any, variant: Variant) -> None:
    if variant.conv != "stock":
        for index in CONV_LAYERS[variant.stem]:
            stock = layers[index]
            layers[index] = CONVS[variant.conv](stock.conv.in_channels, stock.conv.out_channels, stock.conv.stride[0])
            layers[index].i, layers[index].f = stock.i, stock.f  # Ultralytics routes by these: its index, its input's.
    if variant.attention != "stock":
        for index in FUSION_LAYERS:
            layers[index].attention = ATTENTIONS[variant.attention](layers[index].cv2.conv.out_channels)
            layers[index].register_forward_hook(_attend)


def _attend(layer: Any, _inputs: object, output: Tensor) -> Any:
    return layer.attention(output)


class BoxLoss(BboxLoss):
    """The stock box loss with another measure in the place of CIoU. Its distance term is unchanged."""

    def __init__(self, reg_max: int, overlap: Overlap) -> None:
        super().__init__(reg_max)
        self.overlap = overlap

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        _, predicted, _, true, scores, total_score, assigned, image_size, strides = inputs
        _, distance_loss = super().forward(*inputs)
        diagonals = (image_size.float().norm() / strides.T).expand_as(assigned)  # Boxes are in cells of their grid.
        overlap = self.overlap(Pairs(predicted[assigned], true[assigned], diagonals[assigned]))
        return ((1 - overlap) * scores[assigned].sum(-1)).sum() / total_score, distance_loss
