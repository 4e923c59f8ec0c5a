"""ASCA-YOLO, made by swapping parts of a built YOLO26n.

Layers keep their numbers and names, because pretrained weights are matched by them.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from torch import Tensor, nn
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import ROOT, YAML
from ultralytics.utils.loss import BboxLoss, E2ELoss
from ultralytics.utils.torch_utils import initialize_weights

from train.asca.blocks import FWAMSConv, FWSCSAttention
from train.asca.loss import fwasiou
from train.asca.settings import Variant

Overlap = Callable[[Tensor, Tensor], Tensor]

CONVS: dict[str, Callable[[int, int, int], nn.Module]] = {"fwamsconv": FWAMSConv}
ATTENTIONS: dict[str, Callable[[], nn.Module]] = {"fwscsattention": FWSCSAttention}
OVERLAPS: dict[str, Overlap] = {"fwasiou": fwasiou}

CONV_LAYERS = {"colour": (1, 3, 5, 7, 17, 20), "literal": (0, 1, 3, 5, 7, 17, 20)}
FUSION_LAYERS = (13, 16, 19, 22)


class AscaModel(DetectionModel):
    """In eval mode, the first output holds rows of x1, y1, x2, y2, confidence and class, which need no NMS."""

    model: Any

    def __init__(self, classes: Sequence[str], variant: Variant) -> None:
        # Given a bare file name, Ultralytics would prefer a file of that name in the working folder.
        yolo26n = YAML.load(ROOT / "cfg/models/26/yolo26.yaml") | {"scale": "n"}
        super().__init__(yolo26n, nc=len(classes), verbose=False)
        self.names = dict(enumerate(classes))
        self.variant = variant
        self.end2end = True
        for index in CONV_LAYERS[variant.stem]:
            self.model[index] = _replacement(self.model[index], CONVS[variant.conv])
        for index in FUSION_LAYERS:
            self.model[index].attention = ATTENTIONS[variant.attention]()
            self.model[index].register_forward_hook(_attend)
        initialize_weights(self)  # Gives the new batch norms the settings of the others.

    def init_criterion(self) -> E2ELoss:
        criterion = E2ELoss(self)
        for branch in (criterion.one2many, criterion.one2one):
            branch.bbox_loss = _BoxLoss(branch.reg_max, OVERLAPS[self.variant.loss])
        return criterion

    def count_parameters(self) -> int:
        """As the paper counts them: with the stock batch norms folded, and without the head that only trains."""
        return sum(parameter.numel() for parameter in deepcopy(self).fuse(verbose=False).parameters())


def _replacement(layer: Any, make_block: Callable[[int, int, int], nn.Module]) -> Any:
    block: Any = make_block(layer.conv.in_channels, layer.conv.out_channels, layer.conv.stride[0])
    block.i, block.f = layer.i, layer.f  # Ultralytics routes by a layer's index and that of its input.
    return block


def _attend(layer: Any, _inputs: object, output: Tensor) -> Any:
    return layer.attention(output)


class _BoxLoss(BboxLoss):
    """The stock box loss with another measure in the place of CIoU. Its distance term is unchanged."""

    def __init__(self, reg_max: int, overlap: Overlap) -> None:
        super().__init__(reg_max)
        self.overlap = overlap

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        _, predicted, _, true, scores, total_score, assigned, _, _ = inputs
        _, distance_loss = super().forward(*inputs)
        overlap = self.overlap(predicted[assigned], true[assigned])
        return ((1 - overlap) * scores[assigned].sum(-1)).sum() / total_score, distance_loss
