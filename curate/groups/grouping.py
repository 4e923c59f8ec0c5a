"""Builds the graph from every kind of evidence. To add a kind, write its module and call it here."""

from msgspec.structs import replace

from curate.cache import Cache
from curate.duplicates.resolution import SAME_PICTURE, Duplicates
from curate.groups import augmented, captures, palettes, sequences, user, videos
from curate.groups.graph import Graph, Link
from curate.groups.pictures.search import link_overlaps
from curate.inventory import Inventory
from curate.rows import Row


def stated_graph(inventory: Inventory, duplicates: Duplicates, uploads: list[list[int]]) -> Graph:
    """The evidence that needs no further look at the pictures. Surer kinds go first, so they explain the group."""
    rows, graph = duplicates.rows, Graph(len(duplicates.rows))
    graph.add_all(duplicates.identical)
    copies = duplicates.screening.copy_of.items()
    graph.add_all(Link(copy, best, "copy", SAME_PICTURE) for copy, best in copies)
    graph.add_all(user.scene_links(rows))
    user.obey_verdicts(graph, rows, duplicates.verdicts)
    graph.add_all(videos.links(inventory))
    graph.add_all(augmented.links(rows, uploads))
    graph.add_all(captures.links(inventory))
    graph.add_all(duplicates.screening.links)
    return graph


def add_scene_evidence(graph: Graph, inventory: Inventory, duplicates: Duplicates, cache: Cache) -> None:
    # By content, so that the search is the same wherever the files lie.
    distinct = sorted(duplicates.distinct, key=lambda index: inventory.rows[index].content)
    link_overlaps(
        inventory, graph, [index for index in distinct if index not in duplicates.screening.represented], cache
    )
    graph.add_all(sequences.links(inventory, graph))
    graph.add_all(palettes.links(inventory, graph, distinct))


def with_groups(rows: list[Row], graph: Graph) -> list[Row]:
    """A group is named after the least content in it, so its name does not depend on paths."""
    labels = graph.of.tolist()
    least: dict[int, str] = {}
    for label, row in zip(labels, rows, strict=True):
        least[label] = min(least.get(label, row.sha256), row.sha256)
    # Two groups can share a file only if the user has cut a video in two.
    names: dict[int, str] = {}
    uses: dict[str, int] = {}
    for label, digest in least.items():
        uses[digest] = uses.get(digest, 0) + 1
        names[label] = f"g{digest[:12]}" + f"-{uses[digest]}" * (uses[digest] > 1)
    return [replace(row, group=names[label]) if row.readable else row for label, row in zip(labels, rows, strict=True)]
