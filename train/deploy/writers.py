"""What `train predict` can write beside its lines: annotated pictures, and a dataset."""

from pathlib import Path, PurePosixPath
from typing import Protocol

import cv2

from curate.arrays import Bytes
from curate.boxes import YoloBox, yolo_text
from curate.dataset import class_folder
from curate.imaging.codec import encode, resized
from curate.yaml_text import dump_yaml
from train.deploy.annotation import annotate
from train.deploy.card import Card
from train.deploy.frames import Frame
from train.deploy.records import Prediction

LIVE_RATE = 10  # frames a second in the video of a live source
LONGEST_FREEZE = 2 * LIVE_RATE  # A longer wait for a frame is cut from that video.


class Writer(Protocol):
    def write(self, frame: Frame, prediction: Prediction) -> None: ...

    def close(self) -> None: ...


class Annotated:
    """A JPEG for each still and an MP4 for each video, arranged as in the source."""

    def __init__(self, folder: Path, card: Card) -> None:
        self._folder, self._classes, self._names = folder, card.classes, _Names()
        self._film: _Film | None = None

    def write(self, frame: Frame, prediction: Prediction) -> None:
        rgb = annotate(frame.pixels()[0], prediction, self._classes)
        if frame.number is None:
            _with_parent(self._folder / f"{self._names.claim(frame.name)}.jpg").write_bytes(encode(rgb, ".jpg", 90))
            return
        if not self._film or self._film.source != frame.source:
            self.close()
            self._film = _Film(_with_parent(self._folder / f"{self._names.claim(frame.name)}.mp4"), frame, rgb)
        self._film.add(frame, rgb)

    def close(self) -> None:
        if self._film:
            self._film.file.release()


class ModelLabelled:
    """The images with YOLO labels, or a classifier's in class folders, as `curate ingest` reads them."""

    def __init__(self, folder: Path, card: Card) -> None:
        self._folder, self._classes, self._names = folder, card.classes, _Names()
        if card.task == "detect":
            document = {"train": "images", "val": "images", "names": dict(enumerate(card.classes))}
            note = f"# Model-labelled by weights {card.weights_sha256[:12]}. No person has checked these boxes.\n"
            _with_parent(folder / "data.yaml").write_text(note + dump_yaml(document), "utf-8")

    def write(self, frame: Frame, prediction: Prediction) -> None:
        path = PurePosixPath(frame.name)
        if isinstance(frame.content, bytes):
            data = frame.content
        else:  # Named as Roboflow names frames, by which curate knows that they are one scene.
            data = encode(frame.pixels()[0], ".jpg")
            path = path.with_name(f"{path.stem}_{path.suffix[1:]}-{frame.number:06}.jpg")
        stem = self._names.claim(str(path))
        images = "images" if prediction.label is None else class_folder(prediction.label)
        _with_parent(self._folder / images / f"{stem}{path.suffix}").write_bytes(data)
        if prediction.label is None:
            _with_parent(self._folder / "labels" / f"{stem}.txt").write_text(yolo_text(self._yolo_boxes(prediction)))

    def close(self) -> None:
        pass

    def _yolo_boxes(self, prediction: Prediction) -> list[YoloBox]:
        w, h = prediction.width, prediction.height
        return [
            (self._classes.index(box.label), (x1 + x2) / 2 / w, (y1 + y2) / 2 / h, (x2 - x1) / w, (y2 - y1) / h)
            for box in prediction.boxes
            for x1, y1, x2, y2 in [box.xyxy]
        ]


class _Film:
    def __init__(self, path: Path, first: Frame, rgb: Bytes) -> None:
        self.source, self._size, self._last_tick = first.source, (rgb.shape[1], rgb.shape[0]), -1
        # MPEG-4 is the one encoder for MP4 in every build of OpenCV. An absolute path cannot be taken for a URL.
        codec, rate = cv2.VideoWriter.fourcc(*"mp4v"), first.rate or LIVE_RATE
        self.file = cv2.VideoWriter(str(path.absolute()), cv2.CAP_FFMPEG, codec, rate, self._size)
        if not self.file.isOpened():
            raise OSError(f"{path} cannot be written as a video of {self._size[0]} x {self._size[1]} pixels.")

    def add(self, frame: Frame, rgb: Bytes) -> None:
        # Live frames come unevenly, so each is repeated or left out to keep real time.
        tick = self._last_tick + 1 if frame.rate else int((frame.seconds or 0) * LIVE_RATE)
        bgr = cv2.cvtColor(resized(rgb, *self._size), cv2.COLOR_RGB2BGR)  # A stream may change its size.
        for _ in range(min(tick - self._last_tick, LONGEST_FREEZE)):
            self.file.write(bgr)
        self._last_tick = tick


class _Names:
    """Keeps `a.jpg`, `a.png` and `A.jpg` from sharing one output."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, name: str) -> str:
        """The name without its suffix, and numbered if need be."""
        unique = stem = str(PurePosixPath(name).with_suffix(""))
        number = 1
        while unique.casefold() in self._taken:
            number += 1
            unique = f"{stem}~{number}"
        self._taken.add(unique.casefold())
        return unique


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
