"""Audits a split before it is written.

The search for scenes is approximate, so a search of the exported images alone can find a link that the first
one missed. Running that very search here means that `curate audit` will find nothing in `dataset/`.
"""

import io
from pathlib import Path

from curate.dataset import image_name, plan_dataset
from curate.groups.graph import Link
from curate.inventory import Inventory, unlabelled_inventory
from curate.leaks import find_leaks
from curate.manifest import Manifest
from curate.pipeline import Pipeline
from curate.recipe import Recipe
from curate.sources.tree import Entry, Tree


class _PlannedImages(Tree):
    def __init__(self, manifest: Manifest, inventory: Inventory) -> None:
        super().__init__(Path("dataset"))
        self._plan = plan_dataset(manifest, inventory.read)
        for row in manifest.exported:
            name, is_verbatim = image_name(row), inventory.scans[row.content].is_verbatim
            known = row.sha256 if is_verbatim and row.frame is None and not manifest.header.resize else None
            self._add(name, Entry(0, f"exported from {self._plan[name].origin}", name, known))

    def read(self, name: str) -> bytes:
        return self._plan[name].make()

    def _open(self, handle: str) -> io.BufferedIOBase:
        return io.BytesIO(self.read(handle))


def missed_links(manifest: Manifest, pipeline: Pipeline) -> list[Link]:
    """The links, between the manifest's rows, of each group that an audit would find in two parts."""
    exported = unlabelled_inventory(_PlannedImages(manifest, pipeline.inventory), pipeline.cache)
    graph = Pipeline(Recipe(), [], exported, pipeline.cache).graph
    leaking = {graph.of[leak.row] for leak in find_leaks([row.published_split for row in exported.rows], graph)}
    position = {image_name(row): index for index, row in enumerate(manifest.rows) if row.path}
    origin = [position[row.source_path] for row in exported.rows]
    return [
        link._replace(first=origin[link.first], second=origin[link.second])
        for link in graph.links
        if graph.of[link.first] in leaking
    ]
