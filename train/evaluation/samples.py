"""Runs any detector over images of a dataset."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from curate.arrays import Bytes
from curate.errors import InputError
from curate.imaging.codec import UnreadableImageError, decode
from curate.manifest import Manifest
from curate.rows import Row
from curate.terminal import progress
from train.evaluation.matching import Boxes, Sample


class Detector(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    def detect(self, images: Iterable[Bytes]) -> Iterator[Boxes]:
        """The boxes in each RGB image, the most confident first, with labels that index `classes`."""


def read_image(path: Path, at_least: int = 0) -> Bytes:
    try:
        return decode(path.read_bytes(), at_least).rgb
    except UnreadableImageError as error:
        raise InputError(f"{path} cannot be read: {error}. Give an intact image file.") from error


def collect_samples(detector: Detector, dataset: Manifest, rows: Sequence[Row], classes: Sequence[str]) -> list[Sample]:
    """One for each row, with labels that index `classes`. A class that its source does not label is left out."""
    # Images of one shape follow each other, so that they fill batches.
    queue = sorted(rows, key=lambda row: row.width / row.height)
    detections = detector.detect(read_image(dataset.project / str(row.path)) for row in queue)
    samples = {}
    for row, found in zip(queue, progress(detections, len(queue), "Detecting"), strict=True):
        scored = {name: label for label, name in enumerate(classes) if name in dataset.labelled_classes(row)}
        labels = np.array([scored.get(name, -1) for name in detector.classes])[found.label]
        samples[row.place] = Sample(_true_boxes(dataset, row, scored), found._replace(label=labels).take(labels >= 0))
    return [samples[row.place] for row in rows]


def _true_boxes(dataset: Manifest, row: Row, labels: dict[str, int]) -> Boxes:
    boxes = [(*corners, labels[name]) for name, corners in dataset.exported_boxes(row) if name in labels]
    table = np.array(boxes, float).reshape(-1, 5)
    return Boxes(table[:, :4] / max(dataset.exported_size(row)), table[:, 4].astype(int), np.ones(len(table)))
