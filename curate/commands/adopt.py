"""`curate adopt`"""

from collections.abc import Iterator
from dataclasses import dataclass

from curate.decisions import record
from curate.edits import edits_as_decisions
from curate.errors import InputError
from curate.files import StrPath
from curate.manifest import read_manifest
from curate.phrases import counted, some_of
from curate.verification import find_differences
from curate.workspace import open_workspace

# Past this share, deleted images are more likely a mishap than a judgement.
MAX_DELETED_SHARE = 0.5


@dataclass(frozen=True)
class AdoptSummary:
    relabelled: int
    excluded: int
    ignored: list[str]  # files that were added or changed, and are no YOLO labels of an exported image

    def describe(self) -> Iterator[str]:
        yield f"Adopted the labels of {counted(self.relabelled, 'image')}, and {counted(self.excluded, 'deletion')}."
        if self.ignored:
            yield f"Not adopted: {some_of(self.ignored)}. Labels count only in YOLO format, in dataset/labels/."
        yield "Next: curate split"


def adopt(*, project: StrPath = ".") -> AdoptSummary:
    """Record the labels edited in `dataset/`, and the images deleted from it, as decisions."""
    with open_workspace(project) as workspace:
        manifest = workspace.previous or read_manifest(project)
        differences = find_differences(manifest)
        if manifest.header.task != "detect":
            raise InputError("`curate adopt` reads edited boxes. To change an image's class, move it in its source.")
        known = {
            decision.images[0].content: decision.note for decision in workspace.pipeline.decisions if decision.images
        }
        found = edits_as_decisions(manifest, differences, workspace.pipeline.inventory)
        new = [decision for decision in found if known.get(decision.images[0].content) != decision.note]
        deleted = sum(decision.verdict == "exclude" for decision in new)
        if deleted > MAX_DELETED_SHARE * len(manifest.exported):
            raise InputError(
                f"{counted(deleted, 'image')} are missing from dataset/, more than half. Nothing was adopted. "
                "To exclude so many, use `exclude:` in sources.yaml or the review page."
            )
        if new:
            record(workspace.project, new)
        others = [name for name in differences.changed if not name.startswith("labels/")]
        return AdoptSummary(len(new) - deleted, deleted, [*others, *differences.extra])
