"""Shows that ASCA-YOLO learns: from random weights, it must fit a few real images to mAP50 above 0.8.

WILDFIRE_DATA=FOLDER python -m benchmarks.overfit

FOLDER holds uav-wildfire.zip, a Roboflow YOLO export with the classes fire and smoke.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.uav_sample import make_project
from curate.manifest import read_manifest
from train.asca.training import train_asca
from train.asca.yolo.dataset import ManifestDataset
from train.asca.yolo.trainer import Trainer

IMAGES = 17  # About twelve go to train.
SMALLEST_SIDE = 0.06  # Of the image. At 256 pixels, a smaller box can fall between the cells of the finest grid.
TARGET = 0.8
NO_AUGMENTATION = dict.fromkeys(("mosaic", "hsv_h", "hsv_s", "hsv_v", "translate", "scale", "fliplr"), 0)
RECIPE = {"epochs": 250, "imgsz": 256, "nbs": 4} | NO_AUGMENTATION


class ScoresOnTrain(Trainer):
    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> ManifestDataset:
        dataset = super().build_dataset("train", mode, batch)
        dataset.rect = False  # Padded as in training. A model that never saw a shifted image cannot follow one.
        return dataset


def main() -> None:
    with TemporaryDirectory() as temporary:
        project = make_project(Path(temporary), IMAGES, "groups", SMALLEST_SIDE)
        manifest = read_manifest(project)
        boxes = [len(manifest.yolo_boxes(row)) for row in manifest.part("train")]
        start = time.perf_counter()
        with patch("train.asca.training.Trainer", ScoresOnTrain):
            summary = train_asca(project, weights=None, overrides=RECIPE)
    print(
        f"{len(boxes)} images, {sum(boxes)} boxes, {time.perf_counter() - start:.0f} s: "
        f"mAP50 {summary.map50:.3f}, mAP50-95 {summary.map50_95:.3f} at epoch {summary.epoch}"
    )
    if summary.map50 <= TARGET:
        sys.exit(f"mAP50 is not above {TARGET}")


if __name__ == "__main__":
    main()
