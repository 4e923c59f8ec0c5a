"""One part of a manifest as an Ultralytics dataset."""

from collections import deque
from typing import Any, Literal

import numpy as np
from ultralytics.data.dataset import YOLODataset

from curate.manifest import Manifest
from curate.parallel import parallel_map

CACHE_BYTES = 2 * 2**30  # The most that one part's scaled images may take in memory.


class ManifestDataset(YOLODataset):
    """Takes files and boxes from the manifest. The stock scan would write into dataset/ and unpickle caches."""

    buffer: Any
    ims: Any
    imgsz: int
    _in_memory = False

    def __init__(self, manifest: Manifest, part: Literal["train", "val"], **options: Any) -> None:
        self._labels: list[dict[str, Any]] = []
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
        squares = sum(min(label["shape"]) / max(label["shape"]) for label in self._labels)
        super().__init__(img_path=part, **options)
        if 3 * squares * self.imgsz**2 <= CACHE_BYTES:
            self._keep_images()

    def _keep_images(self) -> None:
        """Decode each image once. The stock cache option would also change which images share a mosaic."""
        self.cache = "ram"
        images, original_sizes, sizes = map(list, zip(*parallel_map(self.load_image, range(len(self))), strict=True))
        self.ims, self.im_hw0, self.im_hw = self._ImageCache(images), original_sizes, sizes  # Workers share its memory.
        self.buffer = deque(maxlen=max(self.max_buffer_length - 1, 1))
        self._in_memory = True

    def load_image(self, i: int, *options: Any, **named_options: Any) -> Any:
        image, *sizes = super().load_image(i, *options, **named_options)
        if not self._in_memory:
            return image, *sizes
        if i not in self.buffer:  # Mosaics draw from the images that were loaded last, as without the cache.
            self.buffer.append(i)
        return image.copy(), *sizes  # Some augmentations work in place.

    def get_img_files(self, img_path: object) -> list[str]:
        return [str(label["im_file"]) for label in self._labels]

    def get_labels(self) -> list[dict[str, Any]]:
        return self._labels
