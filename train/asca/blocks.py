"""The two blocks that ASCA-YOLO adds to YOLO26."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

SQUEEZE_FACTOR = 2  # The paper omits it; this value gives its parameter count.
KERNEL_SIZES = (3, 5, 7)
EPSILON = 1e-6


class FWAMSConv(nn.Module):
    """Multi-scale depthwise convolution, equations 1 to 12.

    The equations keep height and width, but the layers that the block replaces halve them.
    The depthwise branches take that stride.
    """

    def __init__(self, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        squeezed = in_channels // SQUEEZE_FACTOR
        self.squeeze = nn.Conv2d(in_channels, squeezed, 1, bias=False)
        self.branches = nn.ModuleList(
            nn.Conv2d(squeezed, squeezed, size, stride, padding=size // 2, groups=squeezed, bias=False)
            for size in KERNEL_SIZES
        )
        self.pointwise = nn.Conv2d(len(KERNEL_SIZES) * squeezed, out_channels, 1, bias=False)
        # Not `bn`: the replaced layer's statistics have that name and shape, and would be transferred.
        self.norm: nn.Module = nn.BatchNorm2d(out_channels)

    def forward(self, x: Tensor) -> Tensor:
        squeezed = self.squeeze(x)
        scales = torch.cat([branch(squeezed) for branch in self.branches], dim=1)
        return torch.relu(self.norm(self.pointwise(scales)))

    def fuse(self) -> None:
        """Fold the batch norm into the convolution before it, for inference."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.pointwise, self.norm = fuse_conv_bn_eval(self.pointwise, self.norm), nn.Identity()


class FWSCSAttention(nn.Module):
    """Amplifies each value by how far it stands out in its channel, equations 13 to 20. It has no parameters."""

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(dim=(2, 3), keepdim=True)
        sigma = torch.sqrt(centred.pow(2).mean(dim=(2, 3), keepdim=True) + EPSILON)
        deviation = centred.abs() / (sigma + EPSILON)
        return x + torch.tanh(deviation) * deviation * x
