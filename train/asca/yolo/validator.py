"""Scores each epoch on val."""

from typing import Any

import torch
from torch import Tensor
from ultralytics.models.yolo.detect import DetectionValidator


class Validator(DetectionValidator):
    """Decodes as the model's `detect` does, and scores an image only on the classes that its source labels."""

    dataloader: Any

    def init_metrics(self, model: Any) -> None:
        super().init_metrics(model)
        self.decode = model.decode

    def postprocess(self, preds: Any) -> Any:
        """Left to `update_metrics`, which knows the images."""
        return preds[0]

    def update_metrics(self, preds: Any, batch: dict[str, Any]) -> None:
        labelled = [self.dataloader.dataset.labelled_classes[file] for file in batch["im_file"]]
        detections = self.decode(preds, batch["img"].shape[2:])
        scored = [rows[_among(rows[:, 5], classes)] for rows, classes in zip(detections, labelled, strict=True)]
        super().update_metrics(
            [{"bboxes": rows[:, :4], "conf": rows[:, 4], "cls": rows[:, 5]} for rows in scored], batch
        )


def _among(values: Tensor, allowed: list[int]) -> Tensor:
    return torch.isin(values, values.new_tensor(allowed))
