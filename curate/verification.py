"""Checks `dataset/` against the manifest, without the sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

from curate.dataset import plan_dataset
from curate.errors import InputError
from curate.files import StrPath
from curate.imaging.codec import SUFFIXES
from curate.manifest import FOLDER, Manifest, find_manifest
from curate.phrases import some_of
from curate.project import Project
from curate.rows import PARTS
from curate.sources.tree import suffix_of


class Differences(NamedTuple):
    """Names in `dataset/`."""

    missing: list[str]
    changed: list[str]
    extra: list[str]  # images and labels that a trainer would pick up

    def describe(self) -> list[str]:
        return [f"{len(names):,} {kind}: {some_of(names)}" for kind, names in self._asdict().items() if names]


def find_differences(manifest: Manifest) -> Differences:
    if not manifest.header.counts:
        raise InputError(f"The project in {manifest.project} is not split yet. Run `curate split`.")
    plan = plan_dataset(manifest, lambda row: _no_source)
    survey = Project(manifest.project).dataset.survey(plan)
    in_parts = tuple(f"{folder}{part}/" for folder in ("", "images/", "labels/") for part in PARTS)
    return Differences(
        missing=sorted(plan.keys() - survey.hashes.keys()),
        changed=[name for name in survey.hashes if name in plan and not survey.is_as_planned(name, plan[name])],
        extra=[
            name
            for name in survey.names
            if name not in plan and name.startswith(in_parts) and suffix_of(name) in (*SUFFIXES, ".txt", ".xml")
        ],
    )


@contextmanager
def open_dataset(path: StrPath = ".") -> Iterator[Manifest]:
    """The manifest of an up-to-date split whose files are intact. No command can change them meanwhile."""
    header = find_manifest(path)
    if not (header.parent.parent / FOLDER).is_dir():
        raise InputError(f"{header} is a copy that lies outside any project. Name the project's own manifest.")
    with Project(header.parent.parent).reading(header) as manifest:
        if manifest.header.counts and manifest.header.stage != "split":
            raise InputError(f"The project in {manifest.project} has changed since its split. Run `curate split`.")
        if found := find_differences(manifest).describe():
            raise InputError(
                f"dataset/ differs from {header}: {'; '.join(found)}. "
                "`curate adopt` takes in edited labels, and `curate split` restores missing files."
            )
        yield manifest


def _no_source() -> NoReturn:
    raise AssertionError("checking a file must not need its source")
