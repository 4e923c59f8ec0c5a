"""`curate split`"""

from collections.abc import Iterator
from dataclasses import dataclass

from curate.dataset import plan_dataset
from curate.edits import adopted_edits
from curate.files import StrPath
from curate.manifest import PartCounts
from curate.phrases import table, tally
from curate.recipe import changed
from curate.rows import Method, Part, Task
from curate.splitting.decide import decide
from curate.splitting.history import History
from curate.splitting.outcome import moves
from curate.workspace import open_workspace


@dataclass(frozen=True)
class SplitSummary:
    task: Task
    method: Method
    parts: dict[Part, PartCounts]
    statuses: dict[str, int]
    moved: dict[str, int]
    notes: tuple[str, ...]

    def describe(self) -> Iterator[str]:
        yield from parts_table(self.parts, self.task)
        yield f"Left out: {tally({status: count for status, count in self.statuses.items() if status != 'kept'})}."
        if self.moved:
            yield f"New evidence joined groups of different parts, so images moved: {tally(self.moved)}."
        yield from self.notes
        yield f"Next: train {'asca' if self.task == 'detect' else 'wavelet'} --manifest"


def parts_table(parts: dict[Part, PartCounts], task: Task) -> list[str]:
    total = sum(counts.images for counts in parts.values())
    lines: list[list[object]] = [
        ["", "images", "share", "groups", *parts["train"].classes, "small boxes", "backgrounds"]
    ]
    for part, counts in parts.items():
        sizes = [counts.images, f"{counts.images / total:.1%}", counts.groups]
        lines.append([part, *sizes, *counts.classes.values(), counts.small_boxes, counts.backgrounds])
    return table(lines if task == "detect" else [line[:-2] for line in lines])


def split(
    *,
    project: StrPath = ".",
    ratio: str | None = None,
    seed: int | None = None,
    fresh: bool = False,
    resize: int | None = None,
    max_per_group: int | None = None,
    method: Method = "groups",
) -> SplitSummary:
    """Find the scene groups, deal them whole to train, val and test, and write the manifest and `dataset/`.

    Images keep their earlier parts unless `fresh`. Settings that are not given stay as recorded, and 0 turns
    `resize` and `max_per_group` off. If nothing has changed, `dataset/` is rebuilt from the manifest as it stands.
    """
    settings = {"ratio": ratio, "seed": seed, "resize": resize, "max_per_group": max_per_group}
    with open_workspace(project, lambda recipe: changed(recipe, **settings)) as workspace:
        workspace.project.require_no_readers()
        history = History.read(workspace.project.history, fresh)
        if method == "groups":
            history.require_same_settings(workspace.pipeline.recipe)
        previous, inventory = workspace.previous, workspace.pipeline.inventory
        if previous and workspace.is_recorded("split") and previous.header.method == method and not fresh:
            manifest, moved = previous, dict[str, int]()
        else:
            earlier = history.earlier_parts(inventory) if method == "groups" else {}
            manifest = decide(workspace, method, earlier)
            moved = moves(manifest.rows, earlier)
        workspace.project.dataset.stage(
            plan_dataset(manifest, inventory.reader),
            remedy="`curate adopt` takes edited labels in; delete a file to have it written again.",
            may_replace=adopted_edits(workspace.pipeline.decisions),
        )
        new_history = history.extended(manifest.rows, inventory, workspace.pipeline.recipe, method)
        workspace.commit(manifest.files() | new_history)
    header = manifest.header
    return SplitSummary(header.task, method, header.counts, header.statuses, moved, header.notes)
