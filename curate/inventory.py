"""The first stage: every image of every source as a row, with its measurements and a way back to its bytes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from curate.cache import Cache
from curate.errors import InputError
from curate.imaging.scan import Scan
from curate.recipe import Recipe, Source
from curate.rows import Row, Task
from curate.sources.media import Measured
from curate.sources.source import OpenSource
from curate.sources.tree import Tree, open_tree


@dataclass(frozen=True)
class Inventory:
    task: Task
    rows: list[Row]  # sorted by source and path; the later stages refer to a row by its position
    scans: dict[str, Scan]  # by content, for each readable image
    sources: dict[str, OpenSource]  # in the recipe's order

    def scan(self, index: int) -> Scan:
        return self.scans[self.rows[index].content]

    def file_digest(self, row: Row) -> str:
        """Of the bytes that `read` gives."""
        return self.scans[row.content].frame_sha256 or row.sha256

    def read(self, row: Row) -> bytes:
        return self.reader(row)()

    def reader(self, row: Row) -> Callable[[], bytes]:
        return self.sources[row.source].media.reader(row)


@contextmanager
def take_inventory(recipe: Recipe, project: Path, cache: Cache) -> Iterator[Inventory]:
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
        _require_options_to_match(list(sources.values()))
        task = _task(list(sources.values()))
        if complaints := [line for source in sources.values() for line in source.complaint(task)]:
            raise InputError("\n".join([*complaints, "Nothing was changed."]))
        yield _measured(sources, task, lambda source, image: source.row(image, task))


def unlabelled_inventory(tree: Tree, cache: Cache) -> Inventory:
    """Of one source, for an audit: its class names need no map, and every readable image counts as kept."""
    recipe = Recipe(sources={"dataset": Source(path=str(tree.location))})
    sources = {name: OpenSource(name, recipe, tree, tree.location, cache) for name in recipe.sources}
    return _measured(sources, "detect", OpenSource.unlabelled_row)


def _measured(sources: dict[str, OpenSource], task: Task, as_row: Callable[[OpenSource, Measured], Row]) -> Inventory:
    rows, scans = [], {}
    for source in sources.values():
        for image in source.measure():
            rows.append(as_row(source, image))
            if isinstance(image.scan, Scan):
                scans[rows[-1].content] = image.scan
    return Inventory(task, sorted(rows, key=lambda row: row.place), scans, sources)


def _require_options_to_match(sources: list[OpenSource]) -> None:
    """An option given for several sources at once need fit only one of them; fitting none is a typing error."""
    matches = [source.option_matches() for source in sources]
    for source, options in zip(sources, matches, strict=True):
        for option in options:
            if not any(other.get(option) for other in matches):
                raise InputError(f"No file of {source.media.tree.location} matches {option}. Check the spelling.")


def _task(sources: list[OpenSource]) -> Task:
    detects = any(source.has_boxes or source.options.background for source in sources)
    return "classify" if not detects and any(source.has_class_folders for source in sources) else "detect"
