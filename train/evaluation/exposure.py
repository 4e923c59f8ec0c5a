"""What a run has seen of a dataset as it is now, whatever was added, removed, re-exported or split again since."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from curate.files import read_log, sha256
from curate.groups.videos import video_of
from curate.manifest import Manifest, read_manifest
from curate.project import Project
from curate.rows import Part, Row
from curate.splitting import history
from curate.traces import Trace, resembling
from curate.workspace import open_workspace
from train.asca.run import Run


@dataclass(frozen=True)
class Exposure:
    """In terms of the present dataset's contents and groups."""

    images: set[str]  # trained on
    scenes: set[str | None]
    held_out: dict[str, Part]  # the part that each other image had in the run
    leaks_by_design: bool  # the run and the dataset are split by the same method, one that ignores groups

    def knows_scene(self, row: Row) -> bool:
        return row.group in self.scenes

    def forbids(self, row: Row) -> bool:
        return row.content in self.images or (self.knows_scene(row) and not self.leaks_by_design)


def find_exposure(run: Run, dataset: Manifest) -> Exposure:
    """Covers the run, and the runs beside it whose weights it started from."""
    manifests = [read_manifest(ancestor.folder) for ancestor in _lineage(run)]
    present = {row.content for row in dataset.rows}
    images, scenes, held_out = set[str](), set[str | None](), dict[str, Part]()
    for then in reversed(manifests):
        gone = [row for row in then.exported if row.content not in present]
        copies = _copies(gone, then, dataset, run)
        parts = [(row.content, row.split) for row in then.exported if row.split] + list(copies)
        images |= {content for content, part in parts if part == "train"}
        held_out = {content: part for content, part in parts if part != "train"}
        # An image that has gone links nothing any more, so the run's own record has to say what its scene was.
        lost = [row for row in gone if row.split == "train"]
        lost_groups, lost_videos = {row.group for row in lost}, set(map(video_of, lost)) - {None}
        witnesses = images | {row.content for row in then.rows if row.group in lost_groups}
        scenes |= {row.group for row in dataset.rows if row.content in witnesses or video_of(row) in lost_videos}
    return Exposure(images, scenes, held_out, manifests[0].header.method == dataset.header.method != "groups")


def _lineage(run: Run) -> Iterator[Run]:
    yield run
    if start := run.settings().weights_sha256:
        for other in map(Run, sorted(run.folder.resolve().parent.iterdir())):
            if other.best_path.is_file() and sha256(other.best_path.read_bytes()) == start:
                if not other.folder.samefile(run.folder):
                    yield from _lineage(other)
                return


def _copies(gone: list[Row], then: Manifest, now: Manifest, run: Run) -> Iterator[tuple[str, Part]]:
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
    untraced = {row.phash: parts[row.content] for row in gone if row.content not in traces}
    yield from ((row.content, untraced[row.phash]) for row in new if row.phash in untraced)


def _traces(project: Path) -> list[Trace]:
    """Of every image that was ever split, also before a fresh start."""
    kinds = history.Start | history.Given
    events: list[object] = read_log(Project(project).history, kinds, history.FORMAT_VERSION)  # type: ignore[arg-type]
    return [event.image for event in events if isinstance(event, history.Given)]
