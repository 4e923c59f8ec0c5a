"""The folder of one run: what it was started with, how far it came, and what it reached."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import asdict
from safetensors import SafetensorError, safe_open
from torch import Tensor

from curate.errors import InputError
from curate.files import require_known_version, write_atomically
from curate.manifest import Manifest
from train.asca.settings import Recipe, Variant

FORMAT_VERSION = 1
REMEDY = "Choose another --name, or delete that folder."

T = TypeVar("T")
Tensors = Mapping[str, Tensor]


class Versioned(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION


class Settings(Versioned, frozen=True, kw_only=True):
    """Everything that decides a run's result. A run resumes only with the same settings."""

    variant: Variant
    recipe: Recipe
    classes: tuple[str, ...]
    images_sha256: str
    resize: int | None
    weights_sha256: str | None

    def by_name(self) -> dict[str, object]:
        values = asdict(self)
        return asdict(values.pop("variant")) | asdict(values.pop("recipe")) | values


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


@dataclass(frozen=True)
class Run:
    """Each file is replaced atomically, and a file of tensors carries its own record, so that a kill is safe."""

    folder: Path

    @property
    def settings_path(self) -> Path:
        return self.folder / "run.json"

    @property
    def result_path(self) -> Path:
        return self.folder / "result.json"

    @property
    def best_path(self) -> Path:
        return self.folder / "weights" / "best.safetensors"

    @property
    def checkpoint_path(self) -> Path:
        return self.folder / "weights" / "checkpoint.safetensors"

    def settings(self) -> Settings:
        version = _read_json(self.settings_path, Versioned).format_version
        require_known_version(version, FORMAT_VERSION, self.settings_path)
        return _read_json(self.settings_path, Settings)

    def result(self) -> Result:
        return _read_json(self.result_path, Result)

    def best(self) -> tuple[Tensors, Scores]:
        return _read_tensors(self.best_path, Scores)

    def checkpoint(self) -> tuple[Tensors, Position]:
        return _read_tensors(self.checkpoint_path, Position)

    def save_best(self, weights: Tensors, scores: Scores) -> None:
        _write_tensors(self.best_path, weights, scores)

    def save_checkpoint(self, state: Tensors, position: Position) -> None:
        _write_tensors(self.checkpoint_path, state, position)

    def finish(self, result: Result) -> None:
        _write_json(self.result_path, result)
        self.checkpoint_path.unlink(missing_ok=True)


@contextmanager
def open_run(folder: Path, settings: Settings, manifest: Manifest) -> Iterator[Run]:
    """Start a run or return to it, and keep other processes out meanwhile.

    A run that never completed an epoch has nothing to lose, and starts again with the new settings.
    """
    run = Run(folder)
    if not run.settings_path.exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds files that are not a run's. {REMEDY}")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another process is training {folder}. Wait for it, or choose another --name.") from error
    with lock:
        if any(path.exists() for path in (run.result_path, run.checkpoint_path, run.best_path)):
            _require_same_settings(run, settings)
        else:
            _write_json(run.settings_path, settings)
            manifest.save(folder)
        for unfinished in run.checkpoint_path.parent.glob(".*.tmp"):  # Left by a kill in mid-write.
            unfinished.unlink()
        yield run


def _require_same_settings(run: Run, settings: Settings) -> None:
    stored = run.settings().by_name()
    changes = [
        f"{name} was {stored[name]}, not {new}" for name, new in settings.by_name().items() if new != stored[name]
    ]
    if changes:
        raise InputError(f"{run.folder} holds a run with other settings: {'; '.join(changes)}. {REMEDY}")


def _write_json(path: Path, record: Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def _read_json(path: Path, kind: type[T]) -> T:
    with _reading(path):
        return msgspec.json.decode(path.read_bytes(), type=kind)


def _write_tensors(path: Path, tensors: Tensors, record: Struct) -> None:
    dense = {name: tensor.contiguous() for name, tensor in tensors.items()}
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, safetensors.torch.save(dense, {"record": msgspec.json.encode(record).decode()}))


def _read_tensors(path: Path, kind: type[T]) -> tuple[Tensors, T]:
    with _reading(path), safe_open(path, "pt") as file:
        record = msgspec.json.decode(file.metadata()["record"], type=kind)
        # Read, not mapped: Windows cannot replace a file while tensors map it.
        return safetensors.torch.load(path.read_bytes()), record


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, SafetensorError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore it, or train under another --name."
        ) from error
