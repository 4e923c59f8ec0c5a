"""The place where one call of `train predict` writes. It is always new, so nothing is overwritten."""

import re
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import BinaryIO, cast

import msgspec

from curate.errors import InputError
from train.deploy.card import Card
from train.deploy.frames import Frame
from train.deploy.records import LINES_FILE, Prediction, Record
from train.deploy.writers import Annotated, ModelLabelled, Writer

HOME, ANNOTATED, LABELLED = "predictions", "annotated", "model-labelled"
BACKLOG = 2  # frames that may wait for the writers


class Output:
    """`place` is a folder, a `.jsonl` file or an open file. Nothing is created before there is a record to write."""

    def __init__(self, place: Path | BinaryIO, card: Card, annotate: bool, labels: bool) -> None:
        self._place, self._card = place, card
        self.folder = place if isinstance(place, Path) and place.suffix != ".jsonl" else None
        self.path = self.folder / LINES_FILE if self.folder else place if isinstance(place, Path) else None
        self.annotated = self.folder / ANNOTATED if self.folder and annotate else None
        self.labelled = self.folder / LABELLED if self.folder and labels else None
        if (annotate or labels) and not self.folder:
            raise InputError("Annotated pictures and labels need a folder. Give --out one, or leave it out.")
        if isinstance(place, Path) and place.exists() and not (place.is_dir() and not any(place.iterdir())):
            raise InputError(f"{place} exists already. Delete it, or give another --out.")
        self._open, self._pending = ExitStack(), deque[Future[None]]()
        self._thread = ThreadPoolExecutor(1)

    def add_line(self, record: Record) -> None:
        self._lines.write(msgspec.json.encode(record) + b"\n")
        self._lines.flush()  # Another program may be following the file.

    def add(self, frame: Frame, prediction: Prediction) -> None:
        self.add_line(prediction)
        self._pending.extend(self._thread.submit(writer.write, frame, prediction) for writer in self._writers)
        self._wait(BACKLOG * len(self._writers))

    def close(self) -> None:
        with self._open, self._thread:
            self._wait(0)

    def _wait(self, allowed: int) -> None:
        while len(self._pending) > allowed:
            self._pending.popleft().result()

    @cached_property
    def _lines(self) -> BinaryIO:
        if self.path is None:
            return cast(BinaryIO, self._place)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return self._open.enter_context(self.path.open("xb"))

    @cached_property
    def _writers(self) -> list[Writer]:
        wanted = ((Annotated, self.annotated), (ModelLabelled, self.labelled))
        return [self._open.enter_context(closing(kind(folder, self._card))) for kind, folder in wanted if folder]


def free_folder(project: Path, stem: str) -> Path:
    """`predictions/STEM`, numbered if that exists."""
    name = re.sub(r"[^\w-]+", "-", stem) or "source"
    folders = (project / HOME / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
