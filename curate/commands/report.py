"""`curate report`"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from curate.commands.status import status
from curate.errors import InputError
from curate.files import StrPath
from curate.imaging.codec import UnreadableImageError
from curate.manifest import Manifest
from curate.pages import inline_image, require_replaceable, write_page
from curate.parallel import parallel_map
from curate.phrases import counted
from curate.project import Project
from curate.report import distributions
from curate.report.removals import removals
from curate.rows import Row
from curate.sampling import evenly

GROUPS_SHOWN, IMAGES_PER_SHEET, PREVIEW_SIDE = 8, 16, 240


@dataclass(frozen=True)
class ReportSummary:
    path: Path
    images: int
    groups: int
    up_to_date: bool | None  # as in `status`
    missing_previews: int
    without_licence: list[str]

    def describe(self) -> Iterator[str]:
        yield f"Wrote {self.path}: {counted(self.images, 'image')} in {counted(self.groups, 'group')}."
        if self.without_licence:
            yield f"No licence is stated for {', '.join(self.without_licence)}. Add `licence:` in sources.yaml."
        if self.missing_previews:
            yield f"The contact sheets lack {counted(self.missing_previews, 'image')}, missing or damaged in dataset/."
        if self.up_to_date is False:
            yield "It shows the last split, and sources, settings or verdicts have changed since."
        is_stale = self.missing_previews or self.up_to_date is False
        yield "Next: curate split, then curate report" if is_stale else "Next: open it in a browser"


def write_report(path: StrPath = "report.html", *, project: StrPath = ".") -> ReportSummary:
    """Describe the last split in one self-contained HTML file. It replaces only an earlier page of curate's."""
    path = Path(path)
    require_replaceable(path)
    current = status(project=project)
    if not current.parts:
        raise InputError(f"{Project(project).root} has no split to report on. Run `curate split`.")
    with Project(project).reading() as manifest:
        groups = distributions.largest_groups(manifest, GROUPS_SHOWN)
        sheets = [(rows, _previews(evenly(rows, IMAGES_PER_SHEET), manifest)) for rows in groups]
    summary = ReportSummary(
        path=path,
        images=len(manifest.exported),
        groups=len({row.group for row in manifest.exported}),
        up_to_date=current.up_to_date,
        missing_previews=sum(previews.count(None) for _, previews in sheets),
        without_licence=[name for name, facts in manifest.header.sources.items() if not facts.licence],
    )
    write_page(
        path,
        "report.html",
        name=manifest.project.name,
        summary=summary,
        header=manifest.header,
        read=len(manifest.rows),
        boxes=sum(len(row.boxes) for row in manifest.exported),
        removals=list(removals(manifest.rows)),
        classes=distributions.classes(manifest),
        box_sizes=distributions.box_sizes(manifest),
        sources=distributions.sources(manifest),
        group_sizes=distributions.group_sizes(manifest),
        sheets=sheets,
    )
    return summary


def _previews(rows: list[Row], manifest: Manifest) -> list[str | None]:
    def preview(row: Row) -> str | None:
        try:
            return inline_image((manifest.project / str(row.path)).read_bytes(), PREVIEW_SIDE)
        except (FileNotFoundError, UnreadableImageError):
            return None

    return list(parallel_map(preview, rows))
