"""`curate dedupe`"""

from collections.abc import Iterator
from dataclasses import dataclass

from curate.duplicates.resolution import JUDGED_COPY, SAME_FILE, SAME_PICTURE
from curate.files import StrPath
from curate.groups.grouping import with_groups
from curate.phrases import counted
from curate.pipeline import Pipeline
from curate.recipe import changed
from curate.workspace import open_workspace

SUMMARY_METHOD = "dedupe summary 1"


@dataclass(frozen=True)
class DedupeSummary:
    images: int
    kept: int
    distance: int
    exact_copies: int  # dropped, like the next two
    confirmed_copies: int
    judged_copies: int
    pairs: int  # of different files within the distance, in any orientation
    clusters: int  # of look-alikes that wait for review
    label_conflicts: int

    def describe(self) -> Iterator[str]:
        yield (
            f"{self.kept:,} of {counted(self.images, 'image')} kept. Dropped as copies: "
            f"{self.exact_copies:,} identical, {self.confirmed_copies:,} re-encoded or resized, "
            f"{self.judged_copies:,} in review."
        )
        yield (
            f"{counted(self.pairs, 'pair')} within pHash distance {self.distance}. "
            f"{counted(self.clusters, 'cluster')} of look-alikes await review; until then they stay, grouped."
        )
        if self.label_conflicts:
            yield f"Label conflicts: {counted(self.label_conflicts, 'picture')} with copies whose labels disagree."
        yield (
            "Next: curate dedupe --review, or curate split"
            if self.clusters or self.label_conflicts
            else "Next: curate split"
        )


def dedupe(*, project: StrPath = ".", distance: int | None = None) -> DedupeSummary:
    """Drop identical files, and near copies whose pixels and labels agree. Other look-alikes wait for review."""
    with open_workspace(project, lambda recipe: changed(recipe, distance=distance)) as workspace:
        pipeline = workspace.pipeline
        workspace.record("deduplicated", lambda: with_groups(pipeline.duplicates.rows, pipeline.stated_graph()))
        return pipeline.cache.remember(
            SUMMARY_METHOD, workspace.inputs_sha256, DedupeSummary, lambda: _summarise(pipeline)
        )


def _summarise(pipeline: Pipeline) -> DedupeSummary:
    found = pipeline.duplicates
    reasons = [row.reason for row in found.rows if row.status == "duplicate"]
    return DedupeSummary(
        images=len(found.rows),
        kept=sum(row.status == "kept" for row in found.rows),
        distance=pipeline.recipe.distance,
        exact_copies=reasons.count(SAME_FILE),
        confirmed_copies=reasons.count(SAME_PICTURE),
        judged_copies=reasons.count(JUDGED_COPY),
        pairs=found.screening.pairs,
        clusters=len(pipeline.clusters),
        label_conflicts=len(found.conflicts),
    )
