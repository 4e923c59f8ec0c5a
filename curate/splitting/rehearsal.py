"""Audits a split before it is written.

The search for scenes is approximate, so a search of the exported images alone can find a link that the first
one missed. Running that very search here means that `curate audit` will find nothing in `dataset/`.
"""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

from curate.dataset import image_name, plan_images
from curate.groups.graph import Link
from curate.inventory import Inventory, unlabelled_inventory
from curate.leaks import find_leaks
from curate.manifest import Manifest
from curate.pipeline import Pipeline
from curate.recipe import Recipe
from curate.sources.tree import MAX_FILE_BYTES, Entry, Tree


class _PlannedImages(Tree):
    def __init__(self, manifest: Manifest, inventory: Inventory) -> None:
        super().__init__(Path("dataset"))
        self._plan = plan_images(manifest, inventory.reader)
        for row in manifest.exported:
            name, is_verbatim = image_name(row), inventory.scans[row.content].is_verbatim
            known = inventory.file_digest(row) if is_verbatim and not manifest.header.resize else None
            self._add(name, Entry(MAX_FILE_BYTES, f"exported from {self._plan[name].origin}", name, known))

    def _opener(self, handle: str) -> Callable[[], io.BufferedIOBase]:
        return partial(_in_memory, self._plan[handle].make)


def _in_memory(make: Callable[[], bytes]) -> io.BytesIO:
    return io.BytesIO(make())


def missed_links(manifest: Manifest, pipeline: Pipeline) -> list[Link]:
    """If an audit would find a leak, its links between the manifest's rows: all, or the next deal would expose more."""
    exported = unlabelled_inventory(_PlannedImages(manifest, pipeline.inventory), pipeline.cache)
    graph = Pipeline(Recipe(), [], exported, pipeline.cache).graph
    if not find_leaks([row.published_split for row in exported.rows], graph):
        return []
    position = {image_name(row): index for index, row in enumerate(manifest.rows) if row.path}
    origin = [position[row.source_path] for row in exported.rows]
    return [link._replace(first=origin[link.first], second=origin[link.second]) for link in graph.links]
