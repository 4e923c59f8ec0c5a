"""`curate status`"""

from collections.abc import Iterator
from dataclasses import dataclass

from curate.commands.split import parts_table
from curate.errors import InputError
from curate.files import StrPath
from curate.manifest import PartCounts, Stage, read_manifest
from curate.phrases import counted, tally
from curate.review.cases import by_queue
from curate.review.queues import queues_for
from curate.rows import Method, Part, Task
from curate.workspace import open_workspace


@dataclass(frozen=True)
class StatusSummary:
    stage: Stage
    task: Task
    method: Method | None
    sources: list[str]
    statuses: dict[str, int]
    parts: dict[Part, PartCounts]  # empty before the first split
    notes: tuple[str, ...]
    up_to_date: bool | None  # whether the split is of the present sources, settings and verdicts; None if unknown
    review: dict[str, int]  # open cases, in the queues that need no search for scenes
    problem: str | None  # why the sources could not be checked

    def describe(self) -> Iterator[str]:
        yield f"{counted(sum(self.statuses.values()), 'image')} from {', '.join(self.sources)}."
        if self.parts:
            yield from parts_table(self.parts, self.task)
        yield f"Left out: {tally({status: count for status, count in self.statuses.items() if status != 'kept'})}."
        yield from self.notes
        if waiting := by_queue(self.review):
            yield f"Cases open for review: {waiting}."
        if self.problem:
            yield f"This is what was last recorded. The sources could not be checked: {self.problem}"
            return
        if not self.up_to_date:
            yield "Sources, settings or verdicts have changed since this split." if self.parts else "Not split yet."
        step = "curate report" if self.up_to_date else "curate split"
        yield f"Next: curate dedupe --review, or {step}" if waiting else f"Next: {step}"


def status(*, project: StrPath = ".") -> StatusSummary:
    """What the manifest records, whether that is still current, and what awaits review. Nothing is changed."""
    up_to_date, review, problem = None, {}, None
    try:
        with open_workspace(project) as workspace:
            up_to_date, pipeline = workspace.is_recorded("split"), workspace.pipeline
            for queue in queues_for(pipeline.inventory, pipeline.recipe.classes).values():
                if not queue.needs_groups:
                    review[queue.name] = sum(1 for _ in queue.cases(workspace))
    except InputError as error:  # a clone of the manifests without the data still has a status
        problem = str(error)
    header = read_manifest(project).header
    return StatusSummary(
        stage=header.stage,
        task=header.task,
        method=header.method,
        sources=list(header.sources),
        statuses=header.statuses,
        parts=header.counts,
        notes=header.notes,
        up_to_date=up_to_date,
        review=review,
        problem=problem,
    )
