"""A detector as a module with one input and one output, which is what a graph file can hold."""

import torch
from torch import Tensor, nn

from train.asca.blocks import EPSILON, FWSCSAttention
from train.asca.yolo.model import Detector, RtDetr


class NormalisedAttention(nn.Module):
    """FWSCSAttention in half the passes over its input. It omits the second epsilon, which only guards a division."""

    def forward(self, x: Tensor) -> Tensor:
        deviation = nn.functional.instance_norm(x, eps=EPSILON)
        return x + torch.tanh(deviation) * deviation * x  # The product is even, so it needs no absolute value.


class Standalone(nn.Module):
    """If `ranked`, it gives (N, boxes, 6) as `Detector.detect` does. Otherwise (N, 4 + classes, locations): each
    location's centre, size and confidences. Stock Ultralytics reads both.

    Only a head that needs no NMS is ranked, and `rank=False` keeps even that from it, for runtimes that cannot sort.
    """

    def __init__(self, model: Detector, rank: bool = True) -> None:
        super().__init__()
        self.network = model.fused()
        self.needs_nms = not (model.end2end or isinstance(model, RtDetr))
        self.ranked = isinstance(model, RtDetr) or (rank and not self.needs_nms)
        head = self.network.model[-1]
        head.export = True
        if not (self.ranked or self.needs_nms):  # In the ordinary head's place, its output is left as it is.
            head.cv2, head.cv3, head.one2one_cv2, head.one2one_cv3 = head.one2one_cv2, head.one2one_cv3, None, None
        for layer in self.network.model:
            if isinstance(getattr(layer, "attention", None), FWSCSAttention):
                layer.attention = NormalisedAttention()
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        output: Tensor = self.network(images)
        return self.network.in_pixels(output, images.shape[2:]) if isinstance(self.network, RtDetr) else output
