"""Prediction from Python."""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from curate.arrays import Bytes
from curate.errors import InputError
from curate.files import StrPath
from curate.imaging.codec import UnreadableImageError
from curate.parallel import ordered_map, worker_count
from train.deploy.alarms import DEFAULT_PERSIST, Alarms
from train.deploy.files import Files
from train.deploy.frames import Frame, Source
from train.deploy.inference import Inference
from train.deploy.live import Feed
from train.deploy.records import Alarm, Detection, Event, Prediction, Unreadable
from train.deploy.runtimes import open_model
from train.deploy.tiles import detect_in_tiles
from train.wavelet.preprocessing import prepare

Seen = tuple[Frame, Prediction]
Listener = Callable[[Event], object]
log_event: Listener = partial(logging.getLogger(__name__).warning, "%s")


def open_source(source: StrPath | int) -> Source:
    """A file or folder, a camera's number or device, or a URL. A file named like a number is that file."""
    text = str(source)
    if isinstance(source, int) or (text.isdecimal() and len(text) < 3 and not Path(text).exists()):
        return Feed(int(text))
    return Feed(text) if "://" in text or Path(text).is_char_device() else Files(Path(text))


class Predictor:
    """Finds fire with an exported model, which needs no torch, or with a run.

        predictor = Predictor("asca-384x640.onnx")
        predictor("photo.jpg").boxes
        for prediction in predictor.stream("flight.mp4"):
            print(prediction.seconds, prediction.alarms)

    `threshold` replaces the model's own. With `tiles`, a large image is also examined in pieces, whose long side
    is `tile_size` or else the model's. An alarm needs `persist` frames, and `alarm_on` replaces the classes that
    can raise one. `imgsz` and `device` apply to a run. Raises `InputError` for a model that cannot be used so.
    """

    def __init__(
        self,
        model: StrPath,
        *,
        project: StrPath = ".",
        threshold: float | None = None,
        tiles: bool = False,
        tile_size: int | None = None,
        persist: int = DEFAULT_PERSIST,
        alarm_on: Sequence[str] = (),
        threads: int | None = None,
        imgsz: int | None = None,
        device: str | None = None,
    ) -> None:
        self.model = open_model(model, project, imgsz, device)
        card = self.card = self.model.card
        self.threshold = card.threshold if threshold is None else threshold
        self.threads = threads or worker_count()
        side = max(card.height, card.width)
        self.tile_size = tile_size or (side if tiles else None)
        self._alarms = partial(Alarms, alarm_on or card.alarm_classes, persist)
        self._inference: Inference | None = None
        if unknown := [name for name in alarm_on if name not in card.classes]:
            raise InputError(f"{model} has no class {unknown[0]!r}. Give --alarm-on one of {', '.join(card.classes)}.")
        if card.task == "classify" and (self.tile_size or threshold is not None):
            raise InputError(f"{model} is a classifier, which has neither tiles nor a threshold. Leave those out.")
        if not 0 <= self.threshold <= 1 or min(persist, self.threads) < 1:
            raise InputError("The threshold must be from 0 to 1, and persist and threads at least 1.")
        if self.tile_size and self.tile_size < side // 2:
            raise InputError(f"Tiles of {tile_size} pixels are too small. Give --tile-size {side // 2} or more.")

    def __call__(self, image: StrPath | Bytes) -> Prediction:
        """For one image file, or a (height, width, 3) uint8 RGB array, as soon as all threads can make it."""
        if not isinstance(image, np.ndarray):
            frame = Frame(os.fspath(image), "", Path(image).read_bytes())
        elif image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size:
            frame = Frame("array", "", image)
        else:
            raise InputError(f"An image must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}.")
        try:
            return self._predict(self._inference_for(one_at_a_time=True), frame)
        except UnreadableImageError as error:
            raise InputError(f"{frame.source} cannot be read: {error}. Give an intact image file.") from error

    def stream(self, source: StrPath | int, on_event: Listener = log_event) -> Generator[Prediction]:
        """For each image or frame of a source, in order. A live source drops frames to keep up, and never ends.

        `on_event` hears of alarms, lost connections and unreadable files, in the caller's thread.
        Raises `InputError` if the source cannot be opened, or nothing in it can be read.
        """
        with closing(self.watch(open_source(source), on_event)) as results:
            yield from (prediction for _, prediction in results)

    def watch(self, source: Source, on_event: Listener = log_event) -> Generator[Seen]:
        """As `stream`, with each frame beside its prediction."""
        inference = self._inference_for(one_at_a_time=source.live or source.total == 1)
        examine = partial(self._examine, inference)
        with closing(source.read()) as items:
            # Working ahead would make live frames stale. Otherwise, one more worker decodes while all streams run.
            workers = inference.streams + 1
            results = map(examine, items) if source.live else ordered_map(examine, items, workers, workers + 1)
            yield from self._with_alarms(_unless_all_unreadable(results, source), on_event)

    def _inference_for(self, one_at_a_time: bool) -> Inference:
        """Only the latest arrangement is kept, to spare memory."""
        streams = 1 if one_at_a_time else min(self.threads, self.model.most_streams)
        if not (self._inference and self._inference.streams == streams):
            self._inference = None
            self._inference = Inference(self.model, self.threads, streams)
        return self._inference

    def _examine(self, inference: Inference, item: Frame | Event) -> Seen | Event:
        if not isinstance(item, Frame):
            return item
        try:
            return item, self._predict(inference, item)
        except UnreadableImageError as error:
            return Unreadable(source=item.source, reason=str(error))

    def _predict(self, inference: Inference, frame: Frame) -> Prediction:
        is_detector = self.card.task == "detect"
        # Each as in its training: a detector sees other pixels, and finds other boxes, in a reduced JPEG.
        rgb, (width, height) = frame.pixels(0 if is_detector else self.card.width)
        found = self._detect(inference, rgb) if is_detector else self._classify(inference, rgb)
        return Prediction(**_place_of(frame), width=width, height=height, **found)

    def _detect(self, inference: Inference, rgb: Bytes) -> dict[str, Any]:
        card, detect = self.card, partial(inference.boxes, threshold=self.threshold)
        if self.tile_size:
            scale = self.tile_size / max(card.height, card.width)
            found = detect_in_tiles(rgb, round(card.height * scale), round(card.width * scale), detect)
        else:
            found = detect(rgb)
        corners = (found.xyxy * max(rgb.shape[:2])).round(2).tolist()
        boxes = tuple(
            Detection(card.classes[label], confidence, (x1, y1, x2, y2))
            for label, confidence, (x1, y1, x2, y2) in zip(
                found.label, found.confidence.round(5).tolist(), corners, strict=True
            )
            if x1 < x2 and y1 < y2  # or it lay in the padding
        )
        return {"boxes": boxes}

    def _classify(self, inference: Inference, rgb: Bytes) -> dict[str, Any]:
        classes, chances = self.card.classes, inference.run(prepare(rgb, self.card.width)).astype(float)
        return {
            "label": classes[chances.argmax()],
            "probabilities": dict(zip(classes, chances.round(5).tolist(), strict=True)),
        }

    def _with_alarms(self, results: Iterable[Seen | Event], on_event: Listener) -> Iterator[Seen]:
        video, alarms = None, self._alarms()
        for result in results:
            if not isinstance(result, tuple):
                on_event(result)
                continue
            frame, prediction = result
            if frame.number is not None:
                if frame.source != video:
                    video, alarms = frame.source, self._alarms()
                for label in alarms.update(prediction.labels):
                    on_event(
                        Alarm(
                            **_place_of(frame), label=label, state="raised" if label in alarms.standing else "cleared"
                        )
                    )
                prediction = replace(prediction, alarms=alarms.standing)
            yield frame, prediction


def _place_of(frame: Frame) -> dict[str, Any]:
    return {"source": frame.source, "frame": frame.number, "seconds": frame.seconds, "time": frame.time}


def _unless_all_unreadable(results: Iterator[Seen | Event], source: Source) -> Iterator[Seen | Event]:
    """Holds complaints back until something can be read. Until then, they may mean that the source is wrong."""
    complaints: list[Unreadable] = []
    for result in results:
        if not isinstance(result, Unreadable):
            yield from (*complaints, result)
            yield from results
            return
        complaints.append(result)
    others = f" Nor can anything else in {source.name}." * (len(complaints) > 1)
    raise InputError(f"{complaints[0]}{others} Give an intact image or video.")
