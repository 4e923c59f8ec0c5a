"""The folder of a detector's run: what it was started with, how far it came, and what it reached."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from curate.manifest import Manifest
from train.asca.settings import Recipe, Variant
from train.runs import RunFolder, Versioned, occupy, read_json, write_json
from train.tensors import Tensors as Tensors
from train.tensors import read_tensors, write_tensors


class Settings(Versioned, frozen=True, kw_only=True):
    """Everything that decides a run's result. A run resumes only with the same settings."""

    variant: Variant
    recipe: Recipe
    classes: tuple[str, ...]
    images_sha256: str
    resize: int | None
    weights_sha256: str | None


class Scores(Struct, frozen=True, kw_only=True):
    """One epoch's scores on val. Precision and recall are taken at `threshold`, where F1 on val is highest."""

    epoch: int
    precision: float
    recall: float
    threshold: float
    map50: float
    map50_95: float


class Result(Scores, frozen=True, kw_only=True):
    """The scores of the best epoch, and the share of the parameters that the starting weights filled."""

    parameters: int
    transferred: float


class Position(Struct, frozen=True):
    """What resuming needs besides tensors."""

    epochs_done: int
    ema_updates: int
    results_csv: str


class Run(RunFolder):
    def settings(self) -> Settings:
        return self.read_settings(Settings, "detect")

    def result(self) -> Result:
        return read_json(self.result_path, Result)

    def best(self) -> tuple[Tensors, Scores]:
        return read_tensors(self.best_path, Scores)

    def checkpoint(self) -> tuple[Tensors, Position]:
        return read_tensors(self.checkpoint_path, Position)

    def save_best(self, weights: Tensors, scores: Scores) -> None:
        write_tensors(self.best_path, weights, scores)

    def save_checkpoint(self, state: Tensors, position: Position) -> None:
        write_tensors(self.checkpoint_path, state, position)

    def finish(self, result: Result) -> None:
        write_json(self.result_path, result)
        self.checkpoint_path.unlink(missing_ok=True)


@contextmanager
def open_run(folder: Path, settings: Settings, manifest: Manifest) -> Iterator[Run]:
    run = Run(folder)
    with occupy(run, "detect", settings, manifest):
        yield run
