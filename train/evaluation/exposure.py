"""What a run has seen of a dataset as it is now, whatever was added, removed, re-exported or split again since."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from curate.files import sha256
from curate.groups.videos import video_of
from curate.manifest import Manifest, read_manifest
from curate.project import Project
from curate.rows import PARTS, Part, Row
from curate.splitting import history
from curate.traces import Trace, resembling
from curate.workspace import open_workspace
from train.runs import RunFolder


@dataclass(frozen=True)
class Exposure:
    """In terms of the present dataset's contents and groups."""

    images: set[str]  # trained on
    scenes: set[str | None]
    held_out: set[tuple[str, Part]]  # the other images, with the part that they had in the run
    leaks_by_design: bool  # the run and the dataset are split by the same method, one that ignores groups

    def knows_scene(self, row: Row) -> bool:
        return row.group in self.scenes

    def forbids(self, row: Row) -> bool:
        return row.content in self.images or (self.knows_scene(row) and not self.leaks_by_design)


def find_exposure(run: RunFolder, dataset: Manifest) -> Exposure:
    """Covers the run, and the runs beside it whose weights it started from."""
    then, present = read_manifest(run.folder), {row.content for row in dataset.rows}
    gone = [row for row in then.exported if row.content not in present]
    parts = {(row.content, row.split) for row in then.exported if row.split}
    parts.update(_replacements(gone, then, dataset, run))
    # Which of two copies is the one that is kept may have changed.
    was_copied, stands_for = _duplicates(then), _duplicates(dataset)
    parts |= {(copy, part) for copy, kept in was_copied for part in PARTS if (kept, part) in parts}
    parts |= {(kept, part) for copy, kept in stands_for for part in PARTS if (copy, part) in parts}
    images = {content for content, part in parts if part == "train"}

    # An image that has gone links nothing any more, so the run's own record has to say what its scene was.
    lost = [row for row in gone if row.split == "train"]
    lost_groups, lost_videos = {row.group for row in lost}, set(map(video_of, lost)) - {None}
    witnesses = images | {row.content for row in then.rows if row.group in lost_groups}
    scenes = {row.group for row in dataset.rows if row.content in witnesses or video_of(row) in lost_videos}

    if parent := _parent(run):
        inherited = find_exposure(parent, dataset)
        images, scenes = images | inherited.images, scenes | inherited.scenes
    held_out = {(content, part) for content, part in parts if content not in images}
    return Exposure(images, scenes, held_out, then.header.method == dataset.header.method != "groups")


def _parent(run: RunFolder) -> RunFolder | None:
    if start := run.origin().weights_sha256:
        home = run.folder.resolve()
        for other in (RunFolder(folder) for folder in sorted(home.parent.iterdir()) if folder != home):
            if other.best_path.is_file() and sha256(other.best_path.read_bytes()) == start:
                return other
    return None


def _duplicates(manifest: Manifest) -> list[tuple[str, str]]:
    """The content of each duplicate, and that of the image kept in its place."""
    contents = {row.name: row.content for row in manifest.exported}
    return [(row.content, contents[row.duplicate_of]) for row in manifest.rows if row.duplicate_of in contents]


def _replacements(gone: list[Row], then: Manifest, now: Manifest, run: RunFolder) -> Iterator[tuple[str, Part]]:
    """The new contents that show the picture of a file that has gone, each with the part that the file had."""
    known = {row.content for row in then.rows}
    new = [row for row in now.rows if row.readable and row.content not in known]
    if not (gone and new):
        return
    parts = {row.content: row.split for row in gone if row.split}
    homes = {now.project, run.folder.resolve().parent.parent}
    traces = {trace.content: trace for home in homes for trace in _traces(home) if trace.content in parts}
    if traces:
        with open_workspace(now.project) as workspace:
            inventory = workspace.pipeline.inventory
            for trace, index in resembling(list(traces.values()), inventory):
                if (content := inventory.rows[index].content) not in known:
                    yield content, parts[trace.content]
    untraced = {(row.phash, row.split) for row in gone if row.content not in traces}
    yield from ((row.content, part) for row in new for part in PARTS if (row.phash, part) in untraced)


def _traces(project: Path) -> list[Trace]:
    """Of every image that was ever split, also before a fresh start."""
    events = history.read_events(Project(project).history)
    return [event.image for event in events if isinstance(event, history.Given)]
