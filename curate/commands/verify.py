"""`curate verify`"""

from collections.abc import Iterator
from dataclasses import dataclass

from curate.files import StrPath
from curate.phrases import counted
from curate.project import Project
from curate.verification import Differences, find_differences


@dataclass(frozen=True)
class VerifySummary:
    ok: bool
    images: int
    missing: list[str]
    changed: list[str]
    extra: list[str]

    def describe(self) -> Iterator[str]:
        if self.ok:
            yield f"dataset/ matches the manifest: {counted(self.images, 'image')}."
            return
        yield "dataset/ differs from the manifest:"
        yield from (f"  {line}" for line in Differences(self.missing, self.changed, self.extra).describe())
        yield "Next: `curate adopt` takes in edited labels, and `curate split` restores missing files."


def verify(*, project: StrPath = ".") -> VerifySummary:
    """Check every file of `dataset/` against the manifest. The sources are not needed."""
    with Project(project).reading() as manifest:
        found = find_differences(manifest)
        return VerifySummary(not any(found), len(manifest.exported), *found)
