"""Rewrites a folder of generated files without ever harming what a person put there.

The new state is built beside the folder and swapped in. A ledger in the folder says which files are ours.
"""

import os
import shutil
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from curate.errors import InputError
from curate.files import StrPath, as_text, decode_versioned, sha256
from curate.parallel import parallel_map
from curate.phrases import some_of

LEDGER_FILE, LEDGER_VERSION = ".written.json", 1
FILES_AT_ONCE = 16
SMALLEST_STAMPED = 2**14  # bytes; labels are smaller, and an edit to one can keep both its size and its time


class Planned(NamedTuple):
    """A file to write. Equal origins give equal files, so an unchanged file need not be made again."""

    origin: str
    make: Callable[[], bytes]

    @classmethod
    def text(cls, text: str) -> Self:
        data = text.encode()
        return cls(sha256(data), lambda: data)


class Written(msgspec.Struct, frozen=True, array_like=True):
    sha256: str
    origin: str


class Ledger(msgspec.Struct):
    format_version: int = LEDGER_VERSION
    files: dict[str, Written] = {}


class Survey(NamedTuple):
    """What a folder holds, and what was written there."""

    names: list[str]
    hashes: dict[str, str]  # of the files that are planned or in the ledger
    written: dict[str, Written]

    def is_untouched(self, name: str) -> bool:
        return name in self.written and self.hashes.get(name) == self.written[name].sha256

    def is_as_planned(self, name: str, planned: Planned) -> bool:
        return self.hashes.get(name) == planned.origin or (
            self.is_untouched(name) and self.written[name].origin == planned.origin
        )


class StagedFolder:
    def __init__(self, path: Path, stamps: Path | None = None) -> None:
        """In `stamps`, `stage` notes the sizes and times of its files, so that it need not read them all again."""
        self._stamps = stamps
        self.path = path.resolve()  # it may be a link to a larger disk
        self._next = self.path.with_name(f".{self.path.name}.next")
        self._old = self.path.with_name(f".{self.path.name}.old")

    def survey(self, plan: Mapping[str, Planned], trusted: Container[str] = ()) -> Survey:
        """Reads each file, except one that is to stay and has a trusted stamp."""
        ledger_path, ledger = self.path / LEDGER_FILE, Ledger()
        if ledger_path.exists():
            text = as_text(ledger_path.read_bytes(), ledger_path)
            ledger = decode_versioned(text, Ledger, LEDGER_VERSION, ledger_path)
        names = sorted(set(_entries(self.path)) - {LEDGER_FILE}) if self.path.exists() else []
        ours = [name for name in names if name in plan or name in ledger.files]
        hashes = {
            name: written.sha256
            for name in (ours if trusted else ())
            if (written := ledger.files.get(name)) and name in plan and plan[name].origin == written.origin
            if _stamp(self.path, name, written) in trusted
        }
        unknown = [name for name in ours if name not in hashes]
        hashes |= zip(unknown, parallel_map(self._digest, unknown, "Checking files", FILES_AT_ONCE), strict=True)
        return Survey(names, hashes, ledger.files)

    def stage(
        self, plan: Mapping[str, Planned], remedy: str, may_replace: Callable[[str, str], bool] = lambda *_: False
    ) -> None:
        """Build the next state, unless the folder is as planned already.

        A file that a person wrote or edited stops this, unless `may_replace(name, its hash)` says that its
        content is safe elsewhere.
        """
        stamps = self._stamps.read_text("ascii", "replace") if self._stamps and self._stamps.exists() else ""
        survey = self.survey(plan, set(stamps.splitlines()))
        reusable = {name for name, planned in plan.items() if survey.is_as_planned(name, planned)}
        replaced = survey.hashes.keys() - reusable
        in_the_way = [
            name
            for name in sorted(replaced)
            if not (survey.is_untouched(name) or may_replace(name, survey.hashes[name]))
            and not (name in plan and sha256(plan[name].make()) == survey.hashes[name])
        ]
        if in_the_way:
            raise InputError(
                f"{self.path} holds files that were edited, or that curate did not write: {some_of(in_the_way)}. "
                f"Nothing was changed. {remedy}"
            )
        if len(reusable) == len(plan) and not replaced and all(map(survey.is_untouched, plan)):
            return
        try:
            self._build(plan, survey, reusable)
        except BaseException:
            self.tidy()
            raise

    def _build(self, plan: Mapping[str, Planned], survey: Survey, reusable: set[str]) -> None:
        theirs = [name for name in survey.names if name not in survey.hashes]
        for folder in {name.rpartition("/")[0] for name in [*plan, *theirs]}:
            (self._next / folder).mkdir(parents=True, exist_ok=True)
        for name in theirs:
            if not name.endswith("/"):
                self._carry_over(name)

        def place(name: str) -> Written:
            if name in reusable:
                self._carry_over(name)
                return Written(survey.hashes[name], plan[name].origin)
            data = plan[name].make()
            try:
                (self._next / name).write_bytes(data)
            except OSError as error:
                raise InputError(f"Cannot write {self.path / name}: {error.strerror}. Nothing was changed.") from error
            return Written(sha256(data), plan[name].origin)

        names = sorted(plan)
        ledger = Ledger(files=dict(zip(names, parallel_map(place, names, "Writing files", FILES_AT_ONCE), strict=True)))
        if self._stamps:
            stamps = (_stamp(self._next, name, written) for name, written in ledger.files.items())
            self._stamps.write_text("\n".join(filter(None, stamps)), "ascii")
        (self._next / LEDGER_FILE).write_bytes(msgspec.json.encode(ledger))

    def _digest(self, name: str) -> str:
        return sha256((self.path / name).read_bytes())

    def _carry_over(self, name: str) -> None:
        source, target = self.path / name, self._next / name
        if source.is_symlink():
            target.symlink_to(source.readlink())
            return
        try:
            target.hardlink_to(source)
        except OSError:  # exFAT and some network drives have no hard links
            shutil.copy2(source, target)

    def swap(self) -> None:
        """Put the staged state in place. Calling it again completes a swap that was interrupted."""
        if (self._next / LEDGER_FILE).exists():
            if self.path.exists():
                self.path.rename(self._old)
            self._next.rename(self.path)

    def tidy(self) -> None:
        """Discard a state that was staged but not swapped in, or that was swapped out."""
        if self._next.exists() and self._old.exists() and not self.path.exists():
            self.swap()
        for leftover in (self._next, self._old):
            if leftover.exists():
                shutil.rmtree(leftover)


def _stamp(folder: Path, name: str, written: Written) -> str | None:
    stat = (folder / name).stat()
    stamp = f"{written.sha256} {stat.st_size} {stat.st_mtime_ns} {stat.st_ino}"
    return stamp if stat.st_size >= SMALLEST_STAMPED else None


def _entries(folder: StrPath, prefix: str = "") -> list[str]:
    """Every file below the folder, and every empty folder with a final slash."""
    names = []
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            is_folder = entry.is_dir(follow_symlinks=False)
            names += (_entries(entry, f"{name}/") or [f"{name}/"]) if is_folder else [name]
    return names
