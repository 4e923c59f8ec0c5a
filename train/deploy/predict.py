"""`train predict MODEL SOURCE`"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct, field

from curate.files import StrPath
from curate.phrases import command_line, counted, some_of, tally
from curate.terminal import progress
from train.deploy.output import Output, free_folder
from train.deploy.predictor import Listener, Predictor, log_event, open_source
from train.deploy.records import Alarm, Connection, Event, Prediction, Unreadable

SHRUNK = 0.7  # An image that fills less than this of the input's long side is worth a note.


class Predictions(Struct, kw_only=True):
    source: str
    path: Path | None  # of the JSON Lines
    annotated: Path | None
    labelled: Path | None
    classes: tuple[str, ...]
    threshold: float | None  # None for a classifier
    images: int = 0  # stills and frames
    found: Counter[str] = field(default_factory=Counter)  # boxes, or a classifier's images, by class
    alarms: int = 0
    dropped: int = 0  # live frames
    connections_lost: int = 0
    unreadable: list[str] = []
    shrunk: int = 0  # images of another shape than the export's
    seconds: float = 0.0
    fps: float = 0.0

    def describe(self) -> Iterator[str]:
        yield f"{counted(self.images, 'image')} of {self.source} in {self.seconds:.1f} s, {self.fps:.1f} a second."
        level = "" if self.threshold is None else f" at confidence {self.threshold:.3f}"
        yield f"Found{level}: {tally(self.found)}." + f" {counted(self.alarms, 'alarm')} raised." * (self.alarms > 0)
        if self.dropped or self.connections_lost:
            yield f"Dropped {counted(self.dropped, 'frame')}, lost {counted(self.connections_lost, 'connection')}."
        if self.unreadable:
            yield f"{counted(len(self.unreadable), 'file')} could not be read in full: {some_of(self.unreadable)}."
        if self.shrunk:
            yield (
                f"{counted(self.shrunk, 'image')} had to be shrunk further to fit this export's shape. "
                "Export with their --camera, or with --camera 1:1 for any shape."
            )
        if written := [str(path) for path in (self.path, self.annotated, self.labelled) if path]:
            yield f"Wrote {', '.join(written)}."
        if self.labelled:
            command = command_line("curate", "ingest", self.labelled, "--classes", ",".join(self.classes))
            yield f"A model made these labels, so check them. Next: {command}"

    def count_event(self, event: Event) -> None:
        match event:
            case Alarm(state="raised"):
                self.alarms += 1
            case Connection(state="lost"):
                self.connections_lost += 1
            case Unreadable():
                self.unreadable.append(event.source)


def predict(
    model: StrPath,
    source: StrPath | int,
    *,
    project: StrPath = ".",
    out: StrPath | BinaryIO | None = None,
    annotate: bool = False,
    labels: bool = False,
    limit: int | None = None,
    on_event: Listener = log_event,
    **options: Any,
) -> Predictions:
    """Run a `Predictor` with these `options` over a source, and write a JSON line for each image and event.

    `out` is a new folder, by default in the project's `predictions/`; or, for the lines alone, a new `.jsonl` file
    or an open one. A live source ends after `limit` images, or at Ctrl-C.
    """
    predictor, opened = Predictor(model, project=project, **options), open_source(source)
    place = Path(out) if isinstance(out, str | os.PathLike) else out or free_folder(Path(project), opened.stem)
    output = Output(place, predictor.card, annotate, labels)
    summary = Predictions(
        source=opened.name,
        path=output.path,
        annotated=output.annotated,
        labelled=output.labelled,
        classes=predictor.card.classes,
        threshold=predictor.threshold if predictor.card.task == "detect" else None,
    )

    def hear(event: Event) -> None:
        output.add_line(event)
        summary.count_event(event)
        on_event(event)

    start, endings = time.perf_counter(), [KeyboardInterrupt] * opened.live
    with closing(output), closing(predictor.watch(opened, hear)) as results, suppress(*endings):
        title = "Predicting" if output.path else ""  # A bar would be drawn over the lines.
        for frame, prediction in progress(islice(results, limit), min(opened.total, limit or opened.total), title):
            output.add(frame, prediction)
            summary.images += 1
            summary.found.update(prediction.labels)
            summary.shrunk += _is_shrunk(prediction, predictor)
            if opened.live:
                summary.dropped = (frame.number or 0) + 1 - summary.images
    summary.seconds = time.perf_counter() - start
    summary.fps = summary.images / summary.seconds
    return summary


def _is_shrunk(image: Prediction, predictor: Predictor) -> bool:
    card = predictor.card
    scale = min(card.height / image.height, card.width / image.width)
    return not predictor.tile_size and scale * max(image.height, image.width) < SHRUNK * max(card.height, card.width)
