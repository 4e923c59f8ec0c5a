"""One part of a manifest as an Ultralytics dataset."""

from typing import Any, Literal

import numpy as np
from ultralytics.data.dataset import YOLODataset

from curate.manifest import Manifest


class ManifestDataset(YOLODataset):
    """Takes files and boxes from the manifest. The stock scan would write into dataset/ and unpickle caches."""

    def __init__(self, manifest: Manifest, part: Literal["train", "val"], **options: Any) -> None:
        self._labels = []
        self.labelled_classes: dict[str, list[int]] = {}  # by file
        for row in manifest.part(part):
            file = f"{manifest.project}/{row.path}"
            labelled = manifest.labelled_classes(row)
            self.labelled_classes[file] = [i for i, name in enumerate(manifest.header.classes) if name in labelled]
            width, height = manifest.exported_size(row)
            boxes = np.array(manifest.yolo_boxes(row), dtype=np.float32).reshape(-1, 5)
            if part == "val":
                boxes = boxes[np.isin(boxes[:, 0], self.labelled_classes[file])]
            self._labels.append(
                {
                    "im_file": file,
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
