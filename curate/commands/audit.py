"""`curate audit`"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from curate.cache import Cache
from curate.errors import InputError
from curate.files import StrPath
from curate.groups.graph import MEANINGS, Kind
from curate.inventory import unlabelled_inventory
from curate.leaks import Leak, examples, find_leaks
from curate.pages import inline_image, require_replaceable, write_page
from curate.parallel import parallel_map, rare_garbage_collection, single_threaded_libraries
from curate.phrases import counted, table
from curate.pipeline import Pipeline
from curate.recipe import Recipe
from curate.rows import HELD_OUT_PARTS, Part
from curate.sampling import evenly
from curate.sources.tree import open_tree

PAIRS_PER_KIND, PREVIEW_SIDE = 60, 320


@dataclass(frozen=True)
class PartLeaks:
    images: int
    leaking: int


@dataclass(frozen=True)
class AuditSummary:
    held_out: int  # images in val and test
    leaking: int
    parts: dict[Part, PartLeaks]
    by_evidence: dict[Kind, int]  # each leaking image counts once
    leaks: list[str]  # their paths in the dataset
    skipped: int  # unreadable, or in no part
    page: Path | None

    def describe(self) -> Iterator[str]:
        share = self.leaking / self.held_out
        yield f"{self.leaking:,} of {self.held_out:,} held-out images ({share:.1%}) have a relative in another part."
        yield from (f"  {part}: {counts.leaking:,} of {counts.images:,}" for part, counts in self.parts.items())
        if self.skipped:
            yield f"Not counted: {counted(self.skipped, 'image')}, unreadable or in no part."
        if self.leaking:
            yield "By evidence:"
            yield from table([(MEANINGS[kind], n, f"{n / self.held_out:.1%}") for kind, n in self.by_evidence.items()])
            yield from [f"The pairs are in {self.page}."] if self.page else []
            yield "Next, for a split without leaks: curate ingest DATASET, then curate split"


def audit(dataset: StrPath, *, page: StrPath | None = None) -> AuditSummary:
    """Find the val and test images that have a copy, or their scene, in another part.

    It needs no project and no class map, and writes nothing but the page, if one is asked for.
    """
    location, page_path = Path(dataset).absolute(), Path(page) if page else None
    if not location.exists():
        raise InputError(f"{dataset} does not exist.")
    if location.suffix in (".yaml", ".yml"):
        location = location.parent
    if page_path:
        require_replaceable(page_path)
    with (
        single_threaded_libraries(),
        rare_garbage_collection(),
        TemporaryDirectory() as scratch,
        closing(Cache(Path(scratch))) as cache,
        closing(open_tree(location)) as tree,
    ):
        pipeline = Pipeline(Recipe(), [], unlabelled_inventory(tree, cache), cache)
        rows = pipeline.inventory.rows
        parts = [row.published_split if row.readable else None for row in rows]
        sizes = Counter(part for part in parts if part)
        if len(sizes) < 2:
            raise InputError(f"{dataset} is not split: it has no two of train, val and test, as folders or as lists.")
        leaks = find_leaks(parts, pipeline.graph)
        leaking = Counter(parts[leak.row] for leak in leaks)
        summary = AuditSummary(
            held_out=sizes["val"] + sizes["test"],
            leaking=len(leaks),
            parts={part: PartLeaks(sizes[part], leaking[part]) for part in HELD_OUT_PARTS if sizes[part]},
            by_evidence=dict(Counter(leak.kind for leak in leaks)),
            leaks=sorted(rows[leak.row].source_path for leak in leaks),
            skipped=parts.count(None),
            page=page_path,
        )
        if page_path:
            _write_page(page_path, location.name, summary, leaks, pipeline)
    return summary


def _write_page(path: Path, name: str, summary: AuditSummary, leaks: list[Leak], pipeline: Pipeline) -> None:
    inventory, sections = pipeline.inventory, {}
    for kind in summary.by_evidence:
        sample = evenly([leak for leak in leaks if leak.kind == kind], PAIRS_PER_KIND)
        sections[kind] = examples(sample, inventory, pipeline.graph)
    shown = {index for pairs in sections.values() for pair in pairs for index in (pair.row, pair.relative)}
    previews = parallel_map(lambda index: inline_image(inventory.read(inventory.rows[index]), PREVIEW_SIDE), shown)
    images = dict(zip(shown, previews, strict=True))
    write_page(
        path,
        "audit.html",
        name=name,
        summary=summary,
        sections=sections,
        rows=inventory.rows,
        images=images,
        meanings=MEANINGS,
    )
