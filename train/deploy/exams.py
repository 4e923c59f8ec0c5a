"""Scores an export and the PyTorch model that it came from, on the same held-out images."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch

from curate.arrays import Bytes, Floats
from curate.errors import InputError
from curate.manifest import Manifest
from curate.parallel import ordered_map
from curate.rows import Part, Row
from curate.terminal import progress
from train.asca.run import Run
from train.deploy.card import Card
from train.deploy.inference import Inference
from train.deploy.runtimes import as_input
from train.evaluation.admission import held_out_part
from train.evaluation.exposure import find_exposure
from train.evaluation.letterbox import Fitted, fit_within, input_shape
from train.evaluation.matching import Sample, match
from train.evaluation.metrics import measure
from train.evaluation.network import Network
from train.evaluation.samples import collect_samples, read_image
from train.evaluation.trial import Trial, scored_classes
from train.runs import RunFolder
from train.wavelet.labels import true_labels
from train.wavelet.preprocessing import read_prepared

Marks = dict[str, float]  # each from 0 to 1, and higher is better
NOTABLE_LOSS = 0.005
DEVICE = "cpu"  # A GPU may round convolutions to fewer bits.


class Exam(Protocol):
    part: Part
    rows: list[Row]
    threshold: float
    pytorch: Marks

    def input_of(self, row: Row) -> Bytes: ...

    def mark(self, inference: Inference) -> Marks: ...

    def notes(self) -> Iterator[str]: ...


class DetectorExam:
    """PyTorch gets the export's input shape, so that the two differ only by the conversion."""

    part: Part = "val"

    def __init__(self, folder: RunFolder, dataset: Manifest, card: Card) -> None:
        run = Run(folder.folder)
        self._dataset, self._card, self._classes = dataset, card, scored_classes(dataset, "val", [run])
        self._trial = Trial(run, dataset, self._classes, DEVICE)
        self._trial.network.imgsz = max(card.height, card.width)
        self.threshold, self.rows = self._trial.threshold, self._trial.allowed("val")
        samples = dict(zip(self.rows, self._trial.samples(self.rows), strict=True))
        side, shape = self._trial.network.imgsz, (card.height, card.width)
        if others := [row for row in self.rows if input_shape(*dataset.exported_size(row), side) != shape]:
            samples.update(
                zip(others, collect_samples(_FixedShape(run, card), dataset, others, self._classes), strict=True)
            )
        self.pytorch = self._marks(list(samples.values()))

    def input_of(self, row: Row) -> Bytes:
        rgb = read_image(self._dataset.project / str(row.path))
        return fit_within(rgb, self._card.height, self._card.width).rgb

    def mark(self, inference: Inference) -> Marks:
        return self._marks(collect_samples(inference, self._dataset, self.rows, self._classes))

    def notes(self) -> Iterator[str]:
        yield from self._trial.caveats(self.rows, "val")
        free, fixed = self._marks(self._trial.samples(self.rows))["map50_95"], self.pytorch["map50_95"]
        if free - fixed > NOTABLE_LOSS:
            yield (
                f"Val has images of other shapes than this camera's. With an input that fits each, mAP50-95 is "
                f"{free:.3f}, not {fixed:.3f}. For such images, export with their --camera or with --camera 1:1."
            )

    def _marks(self, samples: Sequence[Sample]) -> Marks:
        scores = measure(match(samples, len(self._classes)), self.threshold, np.ones((1, len(samples))))
        # This one needs no right answer, so it also shows when the export of a weak run has gone blind.
        confidence = np.mean([found.confidence.max(initial=0) for _, found in samples])
        return {name: float(scores[name][0]) for name in ("map50", "map50_95", "recall")} | {
            "confidence": float(confidence)
        }


class _FixedShape(Network):
    def __init__(self, run: Run, card: Card) -> None:
        super().__init__(run, DEVICE)
        self._card = card

    def fit(self, rgb: Bytes) -> Fitted:
        return fit_within(rgb, self._card.height, self._card.width)


class ClassifierExam:
    threshold = 0.0

    def __init__(self, run: RunFolder, dataset: Manifest, card: Card, module: torch.nn.Module) -> None:
        self._dataset, self._card = dataset, card
        exposure = find_exposure(run, dataset)
        self.part = held_out_part(dataset)  # The check chooses nothing, so test can stand in.
        self.rows = [row for row in dataset.part(self.part) if not exposure.forbids(row)]
        if not self.rows:
            raise InputError(
                f"The {self.part} part of {dataset.project} has no image that is new to {run.folder}, and the check "
                "needs some. Train again on the present split."
            )
        self._true = true_labels(dataset, self.rows, card.classes)
        with torch.inference_mode():
            self.pytorch = self._marks([module(torch.from_numpy(as_input(rgb)))[0].numpy() for rgb in self._inputs()])

    def input_of(self, row: Row) -> Bytes:
        return read_prepared(self._dataset, row, self._card.width)

    def mark(self, inference: Inference) -> Marks:
        return self._marks(list(ordered_map(inference.run, self._inputs(), inference.streams, inference.streams)))

    def notes(self) -> Iterator[str]:
        return iter(())

    def _inputs(self) -> Iterator[Bytes]:
        return map(self.input_of, progress(self.rows, len(self.rows), "Classifying"))

    def _marks(self, probabilities: Sequence[Floats]) -> Marks:
        right = np.argmax(probabilities, axis=1) == self._true
        is_fire = self._true == self._card.classes.index(self._card.alarm_classes[0])
        return {
            "accuracy": float(right.mean()),
            "recall": float(right[is_fire].mean()) if is_fire.any() else np.nan,
            "confidence": float(np.max(probabilities, axis=1).mean()),
        }
