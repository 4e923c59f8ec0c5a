"""One part of a manifest as an Ultralytics dataset."""

from typing import Any, Literal

import numpy as np
from ultralytics.data.dataset import YOLODataset

from curate.manifest import Manifest


class ManifestDataset(YOLODataset):
    """Takes files and boxes from the manifest. The stock scan would write into dataset/ and unpickle caches."""

    def __init__(self, manifest: Manifest, part: Literal["train", "val"], **options: Any) -> None:
        self._labels = []
        for row in manifest.part(part):
            width, height = manifest.exported_size(row)
            boxes = np.array(manifest.yolo_boxes(row), dtype=np.float32).reshape(-1, 5)
            self._labels.append(
                {
                    "im_file": f"{manifest.project}/{row.path}",
                    "shape": (height, width),
                    "cls": boxes[:, :1],
                    "bboxes": boxes[:, 1:],
                    "bbox_format": "xywh",
                    "normalized": True,
                    "segments": [],
                }
            )
        super().__init__(img_path=part, **options)

    def get_img_files(self, img_path: object) -> list[str]:
        return [str(label["im_file"]) for label in self._labels]

    def get_labels(self) -> list[dict[str, Any]]:
        return self._labels
