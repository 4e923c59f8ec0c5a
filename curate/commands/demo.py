"""`curate demo`: draws a small dataset with the faults of real ones, to try every command on."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from curate.boxes import yolo_text
from curate.drawing import FRAME_HEIGHT, FRAME_WIDTH, Frame, draw_flight
from curate.errors import InputError
from curate.files import StrPath, sha256
from curate.imaging.codec import encode, resized

CLIPS, FRAMES_PER_CLIP = 8, 8
STILLS, UNNAMED_FLIGHTS = 56, 3
PLANTED_OF_EACH_KIND = 4


@dataclass(frozen=True)
class DemoSummary:
    sources: list[Path]
    images: int

    def describe(self) -> Iterator[str]:
        yield f"Drew {self.images} images: videos, stills and planted copies, in YOLO and COCO form."
        yield "Next: curate ingest " + " ".join(f'"{path}"' for path in self.sources)


def draw_demo(folder: StrPath, seed: int = 0) -> DemoSummary:
    """Draw two sources into the folder. Drawing again is harmless, and no other file is overwritten."""
    rng = np.random.default_rng(seed)
    clips = [draw_flight(rng, FRAMES_PER_CLIP, burning=number != 0) for number in range(CLIPS)]
    files = dict(_flights(clips, rng)) | dict(_stills([clip[0] for clip in clips], rng))
    paths = {Path(folder, name): data for name, data in files.items()}
    for path, data in paths.items():
        if path.exists() and path.read_bytes() != data:
            raise InputError(f"{path} exists already and differs from the demo's. Choose another folder.")
    for path, data in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return DemoSummary([Path(folder, "flights"), Path(folder, "stills")], sum(name.endswith(".jpg") for name in files))


def _flights(clips: list[list[Frame]], rng: np.random.Generator) -> Iterator[tuple[str, bytes]]:
    """A Roboflow YOLO export whose frames are split at random, as published sets are."""
    yield "flights/data.yaml", b"train: ../train/images\nval: ../valid/images\nnames: ['fire', 'smoke']\n"
    for clip, frames in enumerate(clips):
        for number, frame in enumerate(frames):
            data = encode(frame.rgb, ".jpg", 90)
            part = rng.choice(["train", "valid", "test"], p=[0.7, 0.2, 0.1])
            stem = f"patrol{clip}_mp4-{number}_jpg.rf.{sha256(data)[:32]}"
            boxes = [
                (kind, (x + w / 2) / FRAME_WIDTH, (y + h / 2) / FRAME_HEIGHT, w / FRAME_WIDTH, h / FRAME_HEIGHT)
                for kind, x, y, w, h in frame.boxes
            ]
            yield f"flights/{part}/images/{stem}.jpg", data
            yield f"flights/{part}/labels/{stem}.txt", yolo_text(boxes).encode()


def _stills(borrowed: list[Frame], rng: np.random.Generator) -> Iterator[tuple[str, bytes]]:
    """A COCO set with other class ids, whose names hide its flights and its copies of the first set."""
    frames = [draw_flight(rng, 1, burning=number % 8 != 0)[0] for number in range(STILLS)]
    frames += [frame for _ in range(UNNAMED_FLIGHTS) for frame in draw_flight(rng, FRAMES_PER_CLIP)]
    pictures = [(encode(frame.rgb, ".jpg", 90), 1.0, frame.boxes) for frame in frames + borrowed[:PLANTED_OF_EACH_KIND]]
    for frame in borrowed[-PLANTED_OF_EACH_KIND:]:
        pictures.append((encode(resized(frame.rgb, FRAME_WIDTH // 2, FRAME_HEIGHT // 2), ".jpg", 75), 0.5, frame.boxes))
    for frame in frames[1 : 1 + PLANTED_OF_EACH_KIND]:
        mirrored = [(kind, FRAME_WIDTH - x - w, y, w, h) for kind, x, y, w, h in frame.boxes]
        pictures.append((encode(frame.rgb[:, ::-1], ".jpg", 85), 1.0, mirrored))
    images, annotations = [], list[dict[str, object]]()
    for image_id, (data, scale, boxes) in enumerate(pictures):
        name = f"{sha256(data)[:10]}.jpg"
        yield f"stills/{name}", data
        size = {"width": int(FRAME_WIDTH * scale), "height": int(FRAME_HEIGHT * scale)}
        images.append({"id": image_id, "file_name": name, **size})
        for kind, *box in boxes:
            ids = {"id": len(annotations), "image_id": image_id, "category_id": 2 - kind}
            annotations.append({**ids, "bbox": [value * scale for value in box]})
    categories = [{"id": 1, "name": "Smoke"}, {"id": 2, "name": "Fire"}]
    document = {"categories": categories, "images": images, "annotations": annotations}
    yield "stills/_annotations.coco.json", json.dumps(document).encode()
