"""`curate split`"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from curate.commands.links import describe_link
from curate.dataset import exported_path, plan_dataset
from curate.edits import adopted_edits
from curate.errors import InputError
from curate.files import StrPath
from curate.groups.explain import weak_bridges
from curate.groups.graph import Graph
from curate.groups.grouping import with_groups
from curate.manifest import Header, Manifest, PartCounts
from curate.phrases import counted, table, tally
from curate.recipe import changed, parse_ratio
from curate.rows import Method, Part, Row, Task, count_statuses
from curate.splitting.by_groups import TooFewGroupsError, split_by_groups
from curate.splitting.comparisons import split_as_published, split_at_random
from curate.splitting.history import History
from curate.splitting.outcome import count_parts, moves, shortfalls
from curate.workspace import Workspace, open_workspace

LARGE_GROUP_SHARE, LINKS_SHOWN = 0.25, 3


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
        yield "Next: train asca --manifest" if self.task == "detect" else "The class folders are in dataset/."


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
            manifest, moved = _decide(workspace, history, method)
        workspace.project.dataset.stage(
            plan_dataset(manifest, inventory.read),
            remedy="`curate adopt` takes edited labels in; delete a file to have it written again.",
            may_replace=adopted_edits(workspace.pipeline.decisions),
        )
        new_history = history.extended(manifest.rows, inventory, workspace.pipeline.recipe, method)
        workspace.commit(manifest.files() | new_history)
    header = manifest.header
    return SplitSummary(header.task, method, header.counts, header.statuses, moved, header.notes)


def _decide(workspace: Workspace, history: History, method: Method) -> tuple[Manifest, dict[str, int]]:
    pipeline, recipe, inventory = workspace.pipeline, workspace.pipeline.recipe, workspace.pipeline.inventory
    if not any(row.status == "kept" for row in pipeline.duplicates.rows):
        statuses = tally(count_statuses(pipeline.duplicates.rows))
        raise InputError(f"There is nothing to split: {statuses}. data_manifests/images.jsonl gives the reasons.")
    rows, moved = with_groups(pipeline.duplicates.rows, pipeline.graph), {}
    notes = list(_large_group(rows, pipeline.graph))
    if method == "groups":
        earlier = history.earlier_parts(inventory)
        try:
            rows = split_by_groups(rows, inventory, pipeline.uploads, earlier, recipe)
        except TooFewGroupsError as error:
            raise InputError("\n".join([str(error), *notes])) from error
        moved = moves(rows, earlier)
    else:
        rows = split_as_published(rows, recipe) if method == "published" else split_at_random(rows, recipe)
    counts = count_parts(rows, recipe.classes)
    if method == "groups":
        notes[:0] = shortfalls(rows, counts, parse_ratio(recipe.ratio), inventory.task)
    else:
        notes = [f"The {method} split ignores scene groups and may leak. Use it only for comparison."]
    rows = [
        replace(row, path=exported_path(row, inventory.scans[row.content].suffix, inventory.task)) if row.split else row
        for row in rows
    ]
    header: Header = replace(
        workspace.header("split", rows),
        method=method,
        ratio=None if method == "published" else recipe.ratio,
        seed=None if method == "published" else recipe.seed,
        resize=recipe.resize or None,
        max_per_group=recipe.max_per_group or None if method == "groups" else None,
        counts=counts,
        notes=tuple(notes),
    )
    return Manifest(workspace.project.root, header, rows), moved


def _large_group(rows: list[Row], graph: Graph) -> Iterator[str]:
    sizes = Counter(row.group for row in rows if row.status == "kept")
    group, size = sizes.most_common(1)[0]
    node = next(index for index, row in enumerate(rows) if row.group == group)
    if size >= LARGE_GROUP_SHARE * sizes.total() and (bridges := weak_bridges(graph, node, LINKS_SHOWN)):
        yield f"Group {group} holds {size / sizes.total():.0%} of the images. If one of these links is wrong, `curate cut A B`:"
        for link, side in bridges:
            yield f"  {rows[link.first].name} and {rows[link.second].name}"
            yield f"    {describe_link(link)}; holds {counted(side, 'image')}"
