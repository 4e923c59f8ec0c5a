"""From the pipeline's groups to the manifest of a split."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from curate.dataset import exported_path
from curate.errors import InputError
from curate.groups.explain import weak_bridges
from curate.groups.graph import Graph
from curate.groups.grouping import with_groups
from curate.manifest import LateLink, Manifest
from curate.phrases import counted, tally
from curate.recipe import parse_ratio
from curate.rows import Method, Part, Row, count_statuses
from curate.splitting.by_groups import TooFewGroupsError, spare_copies, split_by_groups
from curate.splitting.comparisons import split_as_published, split_at_random
from curate.splitting.outcome import count_parts, shortfalls
from curate.splitting.rehearsal import missed_links
from curate.workspace import Workspace

LARGE_GROUP_SHARE, LINKS_SHOWN = 0.25, 3


def decide(workspace: Workspace, method: Method, earlier: dict[int, set[Part]]) -> Manifest:
    pipeline = workspace.pipeline
    if not any(row.status == "kept" for row in pipeline.duplicates.rows):
        statuses = tally(count_statuses(pipeline.duplicates.rows))
        raise InputError(f"There is nothing to split: {statuses}. data_manifests/images.jsonl gives the reasons.")
    if method == "groups":
        return _by_groups(workspace, earlier)
    deal = split_as_published if method == "published" else split_at_random
    manifest = _manifest(
        workspace, deal(with_groups(pipeline.duplicates.rows, pipeline.graph), pipeline.recipe), method
    )
    note = f"The {method} split ignores scene groups and may leak. Use it only for comparison."
    return manifest.with_header(notes=(note,))


def _by_groups(workspace: Workspace, earlier: dict[int, set[Part]]) -> Manifest:
    pipeline, graph = workspace.pipeline, workspace.pipeline.graph
    # A split that carries on from the last need not find that one's links again.
    late = [link for link in workspace.late_links() if graph.add(link)] if any(earlier.values()) else []
    while True:  # ends, since each round but the last joins groups
        rows = with_groups(pipeline.duplicates.rows, graph)
        notes = list(_large_group(rows, graph))
        try:
            rows = split_by_groups(rows, spare_copies(rows, pipeline.inventory, earlier), earlier, pipeline.recipe)
        except TooFewGroupsError as error:
            raise InputError("\n".join([str(error), *notes])) from error
        manifest = _manifest(workspace, rows, "groups")
        added = [link for link in missed_links(manifest, pipeline) if graph.add(link)]
        if not added:
            break
        late += added
    late_links = tuple(LateLink(rows[a].content, rows[b].content, kind, reason) for a, b, kind, reason in late)
    notes[:0] = shortfalls(rows, manifest.header.counts, parse_ratio(pipeline.recipe.ratio), manifest.header.task)
    return manifest.with_header(
        max_per_group=pipeline.recipe.max_per_group or None, notes=tuple(notes), late_links=late_links
    )


def _manifest(workspace: Workspace, rows: list[Row], method: Method) -> Manifest:
    recipe, inventory = workspace.pipeline.recipe, workspace.pipeline.inventory
    rows = [
        replace(row, path=exported_path(row, inventory.scans[row.content].suffix, inventory.task)) if row.split else row
        for row in rows
    ]
    return Manifest(workspace.project.root, workspace.header("split", rows), rows).with_header(
        method=method,
        ratio=None if method == "published" else recipe.ratio,
        seed=None if method == "published" else recipe.seed,
        resize=recipe.resize or None,
        counts=count_parts(rows, recipe.classes),
    )


def _large_group(rows: list[Row], graph: Graph) -> Iterator[str]:
    sizes = Counter(row.group for row in rows if row.status == "kept")
    group, size = sizes.most_common(1)[0]
    share, node = size / sizes.total(), next(index for index, row in enumerate(rows) if row.group == group)
    if share >= LARGE_GROUP_SHARE and (bridges := weak_bridges(graph, node, LINKS_SHOWN)):
        yield f"Group {group} holds {share:.0%} of the images. If one of these links is wrong, `curate cut A B`:"
        for link, side in bridges:
            yield f"  {rows[link.first].name} and {rows[link.second].name}"
            yield f"    {link.kind}: {link.reason}; holds {counted(side, 'image')}"
