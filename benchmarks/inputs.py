"""Draws sources of the kinds that stress different stages. Each function fills a folder and returns the source."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.large_set import build_large_set, terrain
from curate.imaging.codec import encode, resized
from curate.parallel import parallel_map

BOXES = "0 0.5 0.5 0.2 0.2\n1 0.3 0.3 0.25 0.4\n"


def small(folder: Path) -> Path:
    return build_large_set(folder / "small", 100, seed=2)


def pngs(folder: Path) -> Path:
    return _stills(folder / "pngs", 300, 1280, 720, ".png")


def photos(folder: Path) -> Path:
    return _stills(folder / "photos", 40, 5472, 3648, ".jpg")


def zipped(folder: Path) -> Path:
    return Path(shutil.make_archive(str(folder / "zipped"), "zip", build_large_set(folder / "files", 1000, seed=3)))


def coco(folder: Path) -> Path:
    source, rng = _stills(folder / "coco", 300, 640, 360, ".jpg"), np.random.default_rng(0)
    shutil.rmtree(source / "labels")
    images = [{"id": n, "file_name": path.name} for n, path in enumerate(sorted((source / "images").iterdir()))]
    boxes = rng.uniform((0, 0, 4, 4), (560, 280, 80, 80), (200_000, 4)).round(2).tolist()
    annotations = [{"id": n, "image_id": n % 300, "category_id": n % 7 % 2, "bbox": box} for n, box in enumerate(boxes)]
    categories = [{"id": 0, "name": "fire"}, {"id": 1, "name": "smoke"}]
    document = {"images": images, "categories": categories, "annotations": annotations}
    (source / "instances.json").write_text(json.dumps(document))
    return source


def video(folder: Path) -> Path:
    """Ten minutes of a drifting camera, beside a few stills, without which there is nothing to split."""
    source, frames = _stills(folder / "video", 20, 640, 360, ".jpg"), 6000
    ground = terrain(np.random.default_rng(0), 1280 + 2 * frames, 720)
    writer = cv2.VideoWriter(str(source / "flight.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (1280, 720))
    for number in range(frames):
        writer.write(ground[:, 2 * number : 2 * number + 1280])
    writer.release()
    return source


def _stills(source: Path, count: int, width: int, height: int, suffix: str) -> Path:
    for role in ("images", "labels"):
        (source / role).mkdir(parents=True)
    (source / "data.yaml").write_text("names: [fire, smoke]\n")
    grain = np.random.default_rng(0).integers(8, size=(height, width, 3), dtype=np.uint8)  # a real photo's file size

    def write(number: int) -> None:
        rgb = cv2.add(resized(terrain(np.random.default_rng([4, number]), 640, 360), width, height), grain)
        (source / f"images/view{number}{suffix}").write_bytes(encode(rgb, suffix, 90))
        (source / f"labels/view{number}.txt").write_text(BOXES if number % 4 else "")

    list(parallel_map(write, range(count)))
    return source


INPUTS: dict[str, Callable[[Path], Path]] = {draw.__name__: draw for draw in (small, pngs, photos, zipped, coco, video)}
