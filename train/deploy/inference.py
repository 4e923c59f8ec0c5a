"""A model at work: images in, boxes or probabilities out, from several threads at once."""

from collections.abc import Iterable, Iterator
from threading import Semaphore

import cv2
import numpy as np

from curate.arrays import Bytes, Floats
from curate.parallel import ordered_map
from train.deploy.card import Card
from train.deploy.runtimes import Model, as_input
from train.evaluation.letterbox import fit, fit_within
from train.evaluation.matching import Boxes

LOWEST_CONFIDENCE = 0.001  # that evaluation counts


class Inference:
    """On `threads` cores. They get through the most images in several streams, and answer soonest in one."""

    def __init__(self, model: Model, threads: int, streams: int) -> None:
        self.card, self.classes, self._any_shape = model.card, model.card.classes, model.any_shape
        self.streams = streams
        self._engine, self._free = model.start(threads, streams), Semaphore(streams)

    def boxes(self, rgb: Bytes, threshold: float = LOWEST_CONFIDENCE) -> Boxes:
        card = self.card
        fitted = fit(rgb, card.width, square=False) if self._any_shape else fit_within(rgb, card.height, card.width)
        output = self.run(fitted.rgb)
        rows = output[output[:, 4] >= threshold] if card.output == "boxes" else _best_rows(output, threshold, card)
        return fitted.boxes(rows[: card.max_boxes])

    def detect(self, images: Iterable[Bytes]) -> Iterator[Boxes]:
        """As evaluation asks of a detector."""
        return ordered_map(self.boxes, images, self.streams, self.streams)

    def run(self, rgb: Bytes) -> Floats:
        """The output for an image that already has the input's shape."""
        images = as_input(rgb)
        with self._free:
            output: Floats = self._engine(images)[0]
        return output


def _best_rows(locations: Floats, threshold: float, card: Card) -> Floats:
    """Rows of x1, y1, x2, y2, confidence and class, the most confident first."""
    labels, places = np.nonzero(locations[4:] >= threshold)
    confidences, centres, sizes = locations[4 + labels, places], locations[:2, places].T, locations[2:4, places].T
    corners = centres - sizes / 2
    if card.nms_iou is None:
        order = np.argsort(-confidences, kind="stable")
    else:
        kept = cv2.dnn.NMSBoxesBatched(np.hstack([corners, sizes]), confidences, labels, 0, card.nms_iou)  # type: ignore[arg-type]
        order = np.asarray(kept, int)
    return np.column_stack([corners, corners + sizes, confidences, labels])[order]
