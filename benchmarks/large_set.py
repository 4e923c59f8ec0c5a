"""Draws a YOLO dataset of any size, with varied scenes and the shapes that are hardest to curate.

A fifth is one video of nearly equal frames, and 3% are black. The rest are scenes of one to eight frames, some with a
re-encoded or a mirrored copy. Names say nothing, and the parts are dealt at random.
"""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from curate.arrays import Bytes
from curate.imaging.codec import encode
from curate.parallel import parallel_map, single_threaded_libraries

WIDTH, HEIGHT = 640, 360
VIDEO_SHARE, BLACK_SHARE = 0.2, 0.03
SCENE_LENGTHS = (1, 1, 1, 1, 1, 2, 4, 8)
BATCH = 100


def build_large_set(folder: Path, size: int, seed: int = 0) -> Path:
    """Sets with different seeds share only the video's view."""
    for part in ("train", "valid", "test"):
        for role in ("images", "labels"):
            (folder / part / role).mkdir(parents=True, exist_ok=True)
    (folder / "data.yaml").write_text("names: [fire, smoke]\n")

    def write_batch(number: int) -> None:
        rng = np.random.default_rng([seed, number])
        count = min(BATCH, size - number * BATCH)
        for rgb, quality, labels in islice(_batch(rng, count), count):
            part, name = folder / rng.choice(["train", "valid", "test"], p=[0.7, 0.2, 0.1]), rng.bytes(8).hex()
            (part / "images" / f"{name}.jpg").write_bytes(encode(rgb, ".jpg", quality))
            (part / "labels" / f"{name}.txt").write_text(labels)

    with single_threaded_libraries():
        list(parallel_map(write_batch, range(-(-size // BATCH))))
    return folder


def terrain(rng: np.random.Generator, width: int, height: int) -> Bytes:
    """Hills, woods and clearings in random colours."""
    relief = np.zeros((height // 2, width // 2), np.float32)
    for grain, strength in ((60, 1.0), (20, 0.7), (7, 0.5), (3, 0.25)):
        coarse = rng.standard_normal((len(relief) // grain + 2, relief.shape[1] // grain + 2), np.float32)
        relief += (
            strength * rng.uniform(0.5, 1.5) * cv2.resize(coarse, relief.shape[::-1], interpolation=cv2.INTER_CUBIC)
        )
    stops = rng.uniform(20, 200, (5, 1)) + rng.normal(0, 18, (5, 3))
    colours = cv2.resize(stops.clip(0, 255).astype(np.uint8)[:, None], (1, 256))
    return cv2.resize(cv2.applyColorMap(cv2.convertScaleAbs(relief, alpha=36, beta=128), colours), (width, height))


def _batch(rng: np.random.Generator, count: int) -> Iterator[tuple[Bytes, int, str]]:
    for _ in range(round(count * VIDEO_SHARE)):
        frame = _tower_view().copy()
        centre = (320 + rng.integers(-20, 20), 150 + rng.integers(-20, 20))
        cv2.circle(frame, centre, rng.integers(4, 9), rng.integers(190, 230, 3).tolist(), -1, cv2.LINE_AA)
        yield frame, 85, "1 0.5 0.42 0.1 0.15\n"
    for _ in range(round(count * BLACK_SHARE)):
        yield cv2.resize(rng.integers(0, 4, (45, 80, 3), np.uint8), (WIDTH, HEIGHT)), 85, ""
    while True:
        frames, step = rng.choice(SCENE_LENGTHS), rng.choice([2, 20, 120])
        ground = terrain(rng, WIDTH + step * (frames - 1), HEIGHT)
        boxes = [
            (rng.integers(2), *rng.uniform(0.2, 0.8, 2), *rng.uniform(0.02, 0.3, 2)) for _ in range(rng.integers(4))
        ]
        labels = "".join(" ".join(f"{value:.4g}" for value in box) + "\n" for box in boxes)
        yield from ((ground[:, n * step : n * step + WIDTH], 85, labels) for n in range(frames))
        if (luck := rng.random()) < 0.1:
            yield (ground[:, :WIDTH], 70, labels) if luck < 0.05 else (ground[:, WIDTH - 1 :: -1], 85, labels)


@cache
def _tower_view() -> Bytes:
    return terrain(np.random.default_rng(2**32), WIDTH, HEIGHT)
