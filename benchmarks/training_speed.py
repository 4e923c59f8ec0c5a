"""Images per second of `train asca` and of stock Ultralytics on YOLO26n, on the CPU, with one recipe and dataset.

WILDFIRE_DATA=FOLDER python -m benchmarks.training_speed [NAME=VALUE]...

Each trainer runs in a fresh process. The clock covers the whole call, with set-up, validation and saving, but not
the imports. Fails unless `train asca` is twice as fast as stock, and no slower with equal threads.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from msgspec.structs import asdict

from benchmarks.processes import in_new_process
from benchmarks.uav_sample import make_project
from curate.manifest import read_manifest
from train.asca.settings import make_recipe

IMAGES = 183  # 128 go to train, which is two optimizer steps an epoch.
# The middle of the paper's run: mosaic is on, and warm-up, whose frequent steps would slow stock further, is over.
RECIPE = {"epochs": 2, "imgsz": 320, "warmup_epochs": 0, "close_mosaic": 0}
CORES = os.cpu_count() or 1
STOCK_THREADS = min(8, max(1, CORES - 1))  # What Ultralytics chooses.

Trainer = Callable[[Path, dict[str, Any], int], float]


def stock(project: Path, recipe: dict[str, Any], threads: int) -> float:
    os.environ.update(YOLO_OFFLINE="true", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(project))
    os.environ.pop("GOMP_SPINCOUNT", None)  # Set by `train.asca`, and no part of stock.
    from ultralytics import YOLO

    options = {"data": project / "dataset/data.yaml", "project": project / "stock", "plots": False, "nms": False}
    with patch("ultralytics.utils.torch_utils.NUM_THREADS", threads), patch("ultralytics.data.utils.check_font"):
        start = time.perf_counter()
        YOLO("yolo26n.yaml").train(device="cpu", **options, **recipe)
    return time.perf_counter() - start


def asca(project: Path, recipe: dict[str, Any], threads: int) -> float:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    from train.asca.training import train_asca

    start = time.perf_counter()
    train_asca(project, name=f"threads-{threads}", weights=None, overrides=recipe, device="cpu")
    return time.perf_counter() - start


def images_per_second(trainer: Trainer, project: Path, recipe: dict[str, Any], threads: int) -> float:
    seconds = in_new_process(trainer, project, recipe, threads)
    images: int = recipe["epochs"] * len(read_manifest(project).part("train"))
    print(
        f"{trainer.__name__:5}  {threads} threads: {images} images in {seconds:.1f} s, {images / seconds:.1f} a second"
    )
    return images / seconds


def main() -> None:
    recipe = asdict(make_recipe(RECIPE | dict(pair.split("=", 1) for pair in sys.argv[1:])))
    counts = sorted({STOCK_THREADS, CORES})
    with TemporaryDirectory() as temporary:
        project = make_project(Path(temporary), IMAGES, "random")
        rates = {
            (trainer, n): images_per_second(trainer, project, recipe, n) for n in counts for trainer in (stock, asca)
        }
    as_shipped = rates[asca, CORES] / rates[stock, STOCK_THREADS]
    equal_threads = {n: rates[asca, n] / rates[stock, n] for n in counts}
    print(f"As shipped: {as_shipped:.2f} times stock")
    for threads, ratio in equal_threads.items():
        print(f"Both with {threads} threads: {ratio:.2f} times stock")
    if as_shipped < 2 or min(equal_threads.values()) < 1:
        sys.exit("train asca is too slow")


if __name__ == "__main__":
    main()
