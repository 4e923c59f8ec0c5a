"""What the folders in `runs/` have in common, whichever model they hold. Needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import asdict

from curate.errors import InputError
from curate.files import StrPath, require_known_version, write_atomically
from curate.manifest import Manifest
from curate.phrases import some_of
from curate.rows import Task

FORMAT_VERSION = 1
REMEDY = "Choose another --name, or delete that folder."
MODELS: dict[Task, str] = {"detect": "a detector", "classify": "a classifier"}

T = TypeVar("T")


class Versioned(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION

    def by_name(self) -> dict[str, object]:
        """Every value, with those of nested records beside the others."""
        values: dict[str, object] = {}
        for name, value in asdict(self).items():
            values |= asdict(value) if isinstance(value, Struct) else {name: value}
        return values


class Origin(Versioned, frozen=True, kw_only=True):
    """What can be read from any run's settings."""

    task: Task = "detect"
    weights_sha256: str | None = None  # of the file that it started from, which may be another run's


@dataclass(frozen=True)
class RunFolder:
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

    @property
    def task(self) -> Task:
        return self.origin().task

    def origin(self) -> Origin:
        version = read_json(self.settings_path, Versioned).format_version
        require_known_version(version, FORMAT_VERSION, self.settings_path)
        return read_json(self.settings_path, Origin)

    def read_settings(self, kind: type[T], task: Task) -> T:
        if self.task != task:
            raise InputError(
                f"{self.folder} holds {MODELS[self.task]}, and this needs {MODELS[task]}. Name another run."
            )
        return read_json(self.settings_path, kind)


def run_folder(project: StrPath, name: str) -> Path:
    if name in ("", "..") or Path(name).name != name:
        raise InputError(f"{name!r} cannot name a folder in runs/. Give --name a plain name, such as trial-2.")
    return Path(project, "runs", name)


def find_run(run: StrPath, project: StrPath) -> RunFolder:
    """By its folder, or by its name in the project's `runs/`."""
    runs = Path(project, "runs")
    for found in map(RunFolder, (Path(project, run), Path(run), runs / run)):
        if found.settings_path.is_file():
            return found
    names = sorted(folder.name for folder in runs.glob("*") if RunFolder(folder).settings_path.is_file())
    remedy = f"Name one of {some_of(names, 8)}." if names else "Train one with `train asca --manifest`."
    raise InputError(f"There is no run at {run} or in {runs}. {remedy}")


@contextmanager
def occupy(run: RunFolder, task: Task, settings: Versioned, manifest: Manifest) -> Iterator[None]:
    """Start a run or return to it, and keep other processes out meanwhile.

    A run that never saved any weights has nothing to lose, and starts again with the new settings.
    """
    folder = run.folder
    if not run.settings_path.exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds files that are not a run's. {REMEDY}")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another process is training {folder}. Wait for it, or choose another --name.") from error
    with lock:
        if any(path.exists() for path in (run.result_path, run.checkpoint_path, run.best_path)):
            _require_same_settings(run.read_settings(type(settings), task), settings, folder)
        else:
            write_json(run.settings_path, settings)
            manifest.save(folder)
        for unfinished in run.checkpoint_path.parent.glob(".*.tmp"):  # Left by a kill in mid-write.
            unfinished.unlink()
        yield


def _require_same_settings(stored: Versioned, wanted: Versioned, folder: Path) -> None:
    old = stored.by_name()
    changes = [f"{name} was {old[name]}, not {new}" for name, new in wanted.by_name().items() if new != old[name]]
    if changes:
        raise InputError(f"{folder} holds a run with other settings: {'; '.join(changes)}. {REMEDY}")


def write_json(path: Path, record: Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record, enc_hook=str)) + b"\n")


def read_json(path: Path, kind: type[T]) -> T:
    with reading(path):
        return msgspec.json.decode(path.read_bytes(), type=kind)


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Turns the failure to read a run's file into advice."""
    failures: tuple[type[Exception], ...] = (FileNotFoundError, msgspec.DecodeError, *damage)
    try:
        yield
    except failures as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore it, or train under another --name."
        ) from error
