"""A project folder: where things lie, who may change them, and how they change all at once."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click
from filelock import FileLock, ReadWriteLock, Timeout

from curate import manifest
from curate.errors import InputError
from curate.files import StrPath, write_atomically
from curate.staging import StagedFolder

# Verdicts are independent lines, so two people's files merge by taking both.
GIT_ATTRIBUTES = b"decisions.jsonl merge=union\n* -text\n"


class Project:
    def __init__(self, root: StrPath) -> None:
        self.root = Path(root).resolve()
        self.manifests = self.root / manifest.FOLDER
        self.recipe = self.manifests / "sources.yaml"
        self.decisions = self.manifests / "decisions.jsonl"
        self.history = self.manifests / "history.jsonl"
        self.cache = self.root / ".curate"
        self.dataset = StagedFolder(self.root / "dataset", stamps=self.cache / "dataset.stamps")
        self._unfinished = self.manifests / ".unfinished"
        self._committed = self.manifests / ".committed"

    def read_manifest(self) -> manifest.Manifest | None:
        return manifest.read_manifest(self.root) if (self.manifests / manifest.HEADER_FILE).exists() else None

    def lock_file(self, name: str) -> Path:
        if not self.cache.is_dir():
            self.cache.mkdir(parents=True, exist_ok=True)
            (self.cache / ".gitignore").write_text("*\n")
        return self.cache / f"{name}.lock"

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Wait until no other command is at work, and complete a commit that a kill interrupted."""
        lock = FileLock(self.lock_file("command"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            click.echo(f"Waiting for another command in {self.root} ...", err=True)
            lock.acquire()
        try:
            self._finish_commit()
            yield
        finally:
            lock.release()

    @contextmanager
    def reading(self, header: Path | None = None) -> Iterator[manifest.Manifest]:
        """The manifest, while `dataset/` is kept from changing. Many may read at once."""
        if not (header or self.manifests.is_dir()):
            manifest.find_manifest(self.root)  # refuses, before a lock file litters a folder that is no project
        lock = self._dataset_lock()
        try:
            with self.exclusively():
                lock.acquire_read()
                current = manifest.read_manifest(header or self.root)
            yield current
        finally:
            lock.close()

    def require_no_readers(self) -> None:
        """Call it inside `exclusively`, which keeps new readers out."""
        lock = self._dataset_lock()
        try:
            lock.acquire_write(blocking=False)
        except Timeout:
            raise InputError(
                f"{self.dataset.path} is in use by a training run or another command. Try again when that has ended."
            ) from None
        finally:
            lock.close()

    def commit(self, files: Mapping[str, bytes]) -> None:
        """Replace these files of `data_manifests/` and swap in the staged dataset: all of it, or none."""
        if not (self.manifests / ".gitattributes").exists():
            files = {**files, ".gitattributes": GIT_ATTRIBUTES}
        try:
            self._unfinished.mkdir(parents=True)
            for name, data in files.items():
                write_atomically(self._unfinished / name, data)
            self._unfinished.rename(self._committed)
        finally:
            self._finish_commit()

    def _finish_commit(self) -> None:
        if self._committed.is_dir():
            try:
                self.dataset.swap()
            except OSError:  # Windows will not rename a folder that is open; its owner may go on editing it
                if self.dataset.path.exists():
                    self._committed.rename(self._unfinished)
                raise
            for file in self._committed.iterdir():
                file.replace(self.manifests / file.name)
            self._committed.rmdir()
        self.dataset.tidy()
        shutil.rmtree(self._unfinished, ignore_errors=True)

    def _dataset_lock(self) -> ReadWriteLock:
        return ReadWriteLock(self.lock_file("dataset"), is_singleton=False)
