"""Images per second of feature extraction, against plain batched PyTorch, from file to features on the CPU.

WILDFIRE_DATA=FOLDER python -m benchmarks.wavelet_speed [BACKBONE=IMAGES]...

Both use every core and must give the same features. The plain loop is timed at two batch sizes, and the faster counts.
Our clock includes building the ONNX sessions and writing the cache. Fails unless we are 1.5 times as fast.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import cv2
import numpy as np
import pywt
import torch

import curate
from curate.arrays import Floats
from curate.manifest import Manifest
from curate.rows import Row
from curate.sampling import evenly
from train.wavelet.backbones import load_backbone
from train.wavelet.bands import DETAIL_GAIN
from train.wavelet.features import extract
from train.wavelet.model import Extractor
from train.wavelet.settings import make_recipe

IMAGES = {"inceptionv3": 96, "mobilenet": 256}
BATCHES = (8, 32)  # Sub-bands in a forward pass.


def make_project(folder: Path, images: int) -> Manifest:
    with ZipFile(Path(os.environ["WILDFIRE_DATA"], "deepfire.zip")) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))
        archive.extractall(folder / "source", evenly(names, images))
    curate.ingest([folder / "source"], project=folder, classes=["fire", "nofire"])
    curate.split(project=folder, method="published")
    return curate.read_manifest(folder)


def plain(extractor: Extractor, dataset: Manifest, rows: Sequence[Row], batch: int) -> Floats:
    recipe, features = extractor.recipe, []
    for start in range(0, len(rows), batch // 4):
        bands = []
        for row in rows[start : start + batch // 4]:
            rgb = cv2.imread(str(dataset.project / str(row.path)), cv2.IMREAD_COLOR_RGB)
            image = cv2.resize(rgb, (recipe.imgsz,) * 2, interpolation=cv2.INTER_CUBIC).astype(np.float32) / 255
            approximation, details = pywt.dwt2(image, recipe.wavelet, axes=(0, 1))
            for band in (approximation / 2, *(0.5 + DETAIL_GAIN * detail / 2 for detail in details)):
                bands.append(cv2.resize(band.clip(0, 1), (recipe.band_side,) * 2).transpose(2, 0, 1).copy())
        with torch.inference_mode():
            described = extractor.backbone(torch.from_numpy(np.stack(bands)))
            features.append(extractor.fuse(described.view(-1, *extractor.shape)))
    return np.concatenate(features)


def ours(extractor: Extractor, dataset: Manifest, rows: Sequence[Row]) -> Floats:
    shutil.rmtree(dataset.project / ".curate" / "features", ignore_errors=True)
    return extract(extractor, dataset, rows, torch.device("cpu")).values


def timed(title: str, work: Callable[[], Floats]) -> tuple[float, Floats]:
    start = time.perf_counter()
    features = work()
    rate = len(features) / (time.perf_counter() - start)
    print(f"  {title}: {rate:.2f} images a second", flush=True)
    return rate, features


def compare(name: str, dataset: Manifest, images: int) -> float:
    recipe, rows = make_recipe({"backbone": name}), evenly(dataset.exported, images)
    extractor = Extractor(recipe, load_backbone(recipe.backbone))
    print(f"{name}, {len(rows)} images, {torch.get_num_threads()} threads")
    plain(extractor, dataset, rows[:2], 8)  # Warm-up.
    rivals = [timed(f"plain, batch {batch}", partial(plain, extractor, dataset, rows, batch)) for batch in BATCHES]
    rate, features = timed("train wavelet", partial(ours, extractor, dataset, rows))
    ratio, likeness = rate / max(rate for rate, _ in rivals), (features * rivals[0][1]).sum(axis=1).min()
    print(f"  {ratio:.2f} times the faster plain loop; least cosine between their features {likeness:.5f}")
    if likeness < 0.999:
        sys.exit("The features differ")
    return ratio


def main() -> None:
    counts = {name: int(count) for name, count in (pair.split("=") for pair in sys.argv[1:])} or IMAGES
    with TemporaryDirectory() as temporary:
        dataset = make_project(Path(temporary), max(counts.values()))
        ratios = [compare(name, dataset, images) for name, images in counts.items()]
    if min(ratios) < 1.5:
        sys.exit("Feature extraction is too slow")


if __name__ == "__main__":
    main()
