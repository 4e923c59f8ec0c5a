"""Builds the 3,000-image speed set: uav-wildfire, filled up with shifted and re-encoded frames of its flight."""

import random
import zipfile
from pathlib import Path

from PIL import Image, ImageChops

LARGEST_SHIFT = 12


def build_speed_set(archive: Path, folder: Path, size: int = 3000, seed: int = 0) -> Path:
    """Unzip the archive into the folder and add frames until it holds `size` images."""
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(folder)
    images = sorted(folder.rglob("*.jpg"))
    flight = [path for path in images if "Zenmuse" in path.name]
    rng = random.Random(seed)
    for number in range(size - len(images)):
        frame = flight[number % len(flight)]
        shift = (rng.randint(-LARGEST_SHIFT, LARGEST_SHIFT) for _ in "xy")
        # The name says nothing of the flight, so that only the pixels can group the frame.
        filler = frame.with_name(f"{rng.getrandbits(64):016x}.jpg")
        with Image.open(frame) as image:
            ImageChops.offset(image, *shift).save(filler, quality=rng.randint(70, 90))
        labels = frame.parent.with_name("labels")
        (labels / f"{filler.stem}.txt").write_bytes((labels / f"{frame.stem}.txt").read_bytes())
    return folder
