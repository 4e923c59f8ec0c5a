"""Every network that can be trained, behind one interface."""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel
from ultralytics.utils import ROOT, YAML
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import xywh2xyxy
from ultralytics.utils.torch_utils import get_flops, initialize_weights

from train.asca.blocks import FWAMSConv
from train.asca.settings import PAPER_RECIPE, Network, Recipe, Variant
from train.asca.yolo.parts import OVERLAPS, BoxLoss, swap_layers

LOWEST_CONFIDENCE = 0.001

# Given a bare file name, Ultralytics would prefer a file of that name in the working folder.
DEFINITIONS: dict[Network, str] = {
    "yolo26n": "26/yolo26.yaml",
    "yolov5n": "v5/yolov5.yaml",
    "yolov8n": "v8/yolov8.yaml",
    "yolov10n": "v10/yolov10n.yaml",
    "yolo11n": "11/yolo11.yaml",
    "yolo12n": "12/yolo12.yaml",
    "rtdetr-l": "rt-detr/rtdetr-l.yaml",
}


class Detector(DetectionModel):
    """A YOLO. Images are (N, 3, H, W) RGB in [0, 1], with sides that are multiples of 32."""

    model: Any
    square_input = False  # Whether images must be padded to a square, as in training.

    def __init__(self, classes: Sequence[str], variant: Variant, recipe: Recipe) -> None:
        definition = YAML.load(ROOT / "cfg/models" / DEFINITIONS[variant.network]) | {"scale": variant.network[-1]}
        super().__init__(definition, nc=len(classes), verbose=False)
        self.nc = len(classes)
        self.names = dict(enumerate(classes))
        self.variant = variant
        self.recipe = recipe
        self.model[-1].max_det = recipe.max_det
        if hasattr(self.model[-1], "one2one_cv2"):
            self.end2end = True
        swap_layers(self.model, variant)
        initialize_weights(self)  # Gives the new batch norms the settings of the others.
        # One for each branch of the loss. As part of the model, any state that they keep is saved with it.
        self.box_losses = nn.ModuleList(
            BoxLoss(self.model[-1].reg_max, OVERLAPS[variant.loss]()) for _ in range(2) if variant.loss != "stock"
        )

    def init_criterion(self) -> Any:
        criterion = super().init_criterion()
        if self.box_losses:
            criterion.one2many.bbox_loss, criterion.one2one.bbox_loss = self.box_losses
        return criterion

    @torch.no_grad()
    def detect(self, images: Tensor) -> list[Tensor]:
        """For each image, rows of x1, y1, x2, y2 in its pixels, confidence and class. Needs eval mode."""
        return self.decode(self(images)[0], images.shape[2:])

    def decode(self, output: Tensor, image_hw: Sequence[int]) -> list[Tensor]:
        """The detections in the network's first output. NMS runs only if the head needs it."""
        detections: list[Tensor] = non_max_suppression(
            output,
            LOWEST_CONFIDENCE,
            self.recipe.iou,
            multi_label=True,
            max_det=self.recipe.max_det,
            max_time_img=math.inf,  # Or a busy machine would leave images without detections.
            end2end=self.end2end,
        )
        return detections

    def class_logits(self, images: Tensor) -> Tensor:
        """(N, classes, locations), from the head that `detect` uses, with gradients. Needs eval mode."""
        _, heads = self(images)
        logits: Tensor = (heads["one2one"] if self.end2end else heads)["scores"]
        return logits

    @property
    def neck_layers(self) -> list[nn.Module]:
        """The layers that feed the head, from the finest grid to the coarsest."""
        return [self.model[index] for index in self.model[-1].f]

    def fused(self) -> Self:
        """A copy for fast inference, which cannot be trained."""
        model = self._as_counted()
        for layer in model.model:
            if isinstance(layer, FWAMSConv):
                layer.fuse()
        return model.to(memory_format=torch.channels_last)

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self._as_counted().parameters())

    def count_gflops(self, imgsz: int) -> float:
        """For one square image, as Ultralytics counts them."""
        return float(get_flops(self._as_counted(), imgsz))

    def _as_counted(self) -> Self:
        """As the paper counts a model: with the stock batch norms folded, and without the head that only trains."""
        model = deepcopy(self).eval()
        model.fuse(verbose=False)
        return model


class RtDetr(Detector, RTDETRDetectionModel):
    """RT-DETR, whose locations are its queries."""

    square_input = True

    def decode(self, output: Tensor, image_hw: Sequence[int]) -> list[Tensor]:
        detections = self.in_pixels(output, image_hw)
        return [rows[rows[:, 4] > LOWEST_CONFIDENCE][: self.recipe.max_det] for rows in detections]

    @staticmethod
    def in_pixels(output: Tensor, image_hw: Sequence[int]) -> Tensor:
        """The output with corners in the place of relative centres and sizes."""
        height, width = image_hw
        corners = xywh2xyxy(output[..., :4]) * output.new_tensor([width, height, width, height])
        return torch.cat([corners, output[..., 4:]], dim=-1)

    def class_logits(self, images: Tensor) -> Tensor:
        _, (_, scores_by_layer, *_) = self(images)
        logits: Tensor = scores_by_layer[-1].transpose(1, 2)
        return logits


def build_model(classes: Sequence[str], variant: Variant, recipe: Recipe = PAPER_RECIPE) -> Detector:
    """With random weights, drawn from torch's global generator."""
    return (RtDetr if variant.network == "rtdetr-l" else Detector)(classes, variant, recipe)
