"""The first stage: every image of every source as a row, with its measurements and a way back to its bytes."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from curate.cache import Cache
from curate.errors import InputError
from curate.imaging.scan import Scan
from curate.recipe import Recipe
from curate.rows import Row, Task
from curate.sources.source import OpenSource
from curate.sources.tree import open_tree


@dataclass(frozen=True)
class Inventory:
    task: Task
    rows: list[Row]  # sorted by source and path; the later stages refer to a row by its position
    scans: dict[str, Scan]  # by content, for each readable image
    sources: dict[str, OpenSource]  # in the recipe's order

    def scan(self, index: int) -> Scan:
        return self.scans[self.rows[index].content]

    def read(self, row: Row) -> bytes:
        return self.sources[row.source].media.read(row)


@contextmanager
def take_inventory(recipe: Recipe, project: Path, cache: Cache, labelled: bool = True) -> Iterator[Inventory]:
    """Without `labelled`, class names need no map and every readable image counts as kept."""
    with ExitStack() as stack:
        sources = {}
        for name, options in recipe.sources.items():
            location = project / options.path
            if not location.exists():
                raise InputError(
                    f"The source {name} is missing at {location}. Connect its disk, ingest it from its new place, "
                    "or remove it from data_manifests/sources.yaml."
                )
            sources[name] = OpenSource(name, recipe, stack.enter_context(closing(open_tree(location))), project, cache)
        task = _task(list(sources.values()))
        if labelled and (complaints := [line for source in sources.values() for line in source.complaint(task)]):
            raise InputError("\n".join([*complaints, "Nothing was changed."]))
        rows, scans = [], {}
        for source in sources.values():
            for image in source.measure():
                rows.append(source.row(image, task) if labelled else source.unlabelled_row(image))
                if isinstance(image.scan, Scan):
                    scans[rows[-1].content] = image.scan
        yield Inventory(task, sorted(rows, key=lambda row: row.place), scans, sources)


def _task(sources: list[OpenSource]) -> Task:
    detects = any(source.has_boxes or source.options.background for source in sources)
    return "classify" if not detects and any(source.has_class_folders for source in sources) else "detect"
