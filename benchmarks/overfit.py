"""Shows that ASCA-YOLO learns: from random weights, it must fit a few real images to mAP50 above 0.8.

WILDFIRE_DATA=FOLDER python benchmarks/overfit.py

FOLDER holds uav-wildfire.zip, a Roboflow YOLO export with the classes fire and smoke.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from zipfile import ZipFile

import curate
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


def has_only_visible_boxes(label: bytes) -> bool:
    sides = [float(side) for line in label.splitlines() for side in line.split()[3:]]
    return min(sides, default=0) >= SMALLEST_SIDE


def extract_sample(archive: Path, folder: Path) -> None:
    """Images spread evenly over the sorted names, with their labels and data.yaml."""
    with ZipFile(archive) as export:
        names = export.namelist()
        labels = sorted(name for name in names if Path(name).match("labels/*.txt"))
        usable = [Path(name).stem for name in labels if has_only_visible_boxes(export.read(name))]
        stems = {"data", *usable[:: len(usable) // IMAGES][:IMAGES]}
        export.extractall(folder, [name for name in names if Path(name).stem in stems])


def main() -> None:
    with TemporaryDirectory() as temporary:
        source, project = Path(temporary, "source"), Path(temporary, "project")
        extract_sample(Path(os.environ["WILDFIRE_DATA"], "uav-wildfire.zip"), source)
        project.mkdir()
        curate.ingest([source], project=project)
        curate.split(project=project)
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
