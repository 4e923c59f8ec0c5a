"""`curate ingest`"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from curate.errors import InputError
from curate.files import StrPath
from curate.groups.graph import Graph
from curate.groups.grouping import with_groups
from curate.manifest import SourceFacts
from curate.names import original_name
from curate.phrases import counted, tally
from curate.recipe import Recipe, Source, changed, class_key
from curate.rows import Row, Task, count_statuses, indices_by
from curate.workspace import open_workspace

MIN_IMAGES_TO_JUDGE_SOURCE, MIN_IMAGES_TO_JUDGE_FAMILY = 5, 50
EXAMPLES = 3
UNLABELLED_HINT = (
    "Unlabelled images are held out. If they show nothing, use --missing-labels background or --background FOLDER; "
    "if their folders are classes, name those with --classes."
)


@dataclass(frozen=True)
class SourceSummary:
    formats: tuple[str, ...]
    statuses: dict[str, int]
    classes: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class IngestSummary:
    task: Task
    images: int
    statuses: dict[str, int]
    flags: dict[str, int]
    repaired: int
    sources: dict[str, SourceSummary]

    def describe(self) -> Iterator[str]:
        for name, source in self.sources.items():
            unit = "boxes" if self.task == "detect" else "classes"
            yield f"{name} ({', '.join(source.formats)}): {tally(source.statuses)}; {unit}: {tally(source.classes)}"
            yield from (f"  {note}" for note in source.notes)
        yield f"{counted(self.images, 'image')}, {self.repaired:,} converted or repaired. Flagged: {tally(self.flags)}."
        yield "Next: curate dedupe"


def ingest(
    sources: Sequence[StrPath] | StrPath = (),
    *,
    project: StrPath = ".",
    classes: Sequence[str] | None = None,
    class_map: Mapping[str, str] | None = None,
    drop_classes: Sequence[str] = (),
    missing_labels: Literal["hold", "background"] | None = None,
    background: Sequence[str] = (),
    fps: float | None = None,
    scene_table: StrPath | None = None,
    scene_pattern: str | None = None,
    min_side: int | None = None,
) -> IngestSummary:
    """Add folders, zips or videos to the project, and read all its sources.

    The options are remembered for the sources given, or for every recorded source if none is; `classes` and
    `min_side` belong to the project. Unusable input raises InputError before anything is changed.
    """
    root = Path(project).resolve()
    paths = [Path(source) for source in ([sources] if isinstance(sources, str | os.PathLike) else sources)]

    missing: set[str] = set()

    def with_options(source: Source) -> Source:
        # A new word on a class replaces the old one.
        mentioned = {class_key(name) for name in (*(class_map or {}), *drop_classes)}
        return changed(
            source,
            map={old: new for old, new in source.map.items() if class_key(old) not in mentioned}
            | dict(class_map or {}),
            drop_classes=[*(name for name in source.drop_classes if class_key(name) not in mentioned), *drop_classes],
            background=list(dict.fromkeys([*source.background, *background])),
            missing_labels=missing_labels,
            fps=fps,
            scene_table=scene_table and _as_recorded(Path(scene_table), root),
            scene_pattern=scene_pattern,
        )

    def revise(recipe: Recipe) -> Recipe:
        recorded = dict(recipe.sources)
        missing.update(name for name, source in recorded.items() if not (root / source.path).exists())
        for name in [_add_source(recorded, path, root) for path in paths] or recorded:
            recorded[name] = with_options(recorded[name])
        return replace(changed(recipe, classes=classes, min_side=min_side), sources=recorded)

    with open_workspace(root, revise) as workspace:
        pipeline = workspace.pipeline
        rows = [pipeline.verdicts.applied_to(row) for row in pipeline.inventory.rows]
        for name in missing:
            _require_same_source(name, workspace.previous.rows if workspace.previous else [], rows)
        workspace.record("ingested", lambda: with_groups(rows, Graph(len(rows))))
        by_source = indices_by(rows, lambda row: row.source)
        return IngestSummary(
            task=pipeline.inventory.task,
            images=len(rows),
            statuses=count_statuses(rows),
            flags=dict(Counter(flag for row in rows for flag in row.flags)),
            repaired=sum(bool(row.repairs) for row in rows),
            sources={
                name: _summarise([rows[index] for index in by_source[name]], source.facts(), source.notes)
                for name, source in pipeline.inventory.sources.items()
            },
        )


def _add_source(recorded: dict[str, Source], path: Path, root: Path) -> str:
    """Its name. A recorded source of that name whose files have gone is taken to have moved here."""
    location = path.resolve()
    if not location.exists():
        raise InputError(f"{path} does not exist.")
    if root.is_relative_to(location) or location.is_relative_to(root / "dataset"):
        raise InputError(f"{path} overlaps this project's own output. Make the project in a folder outside the source.")
    for name, source in recorded.items():
        if (root / source.path).resolve() == location:
            return name
    name = stem = re.sub(r"[^\w.-]+", "-", location.name if location.is_dir() else location.stem) or "source"
    for number in range(2, len(recorded) + 2):
        if name in recorded and (root / recorded[name].path).exists():
            name = f"{stem}-{number}"
    recorded[name] = replace(recorded.get(name, Source(path="")), path=_as_recorded(path, root))
    return name


def _require_same_source(name: str, before: list[Row], now: list[Row]) -> None:
    """A source that was missing and is back must not be another one of the same name."""
    old, new = ({row.sha256 for row in rows if row.source == name} for rows in (before, now))
    if old and not old & new:
        raise InputError(
            f"The recorded source {name} is missing, and the one given under that name has none of the images that "
            "it had. Connect its disk, or remove it from data_manifests/sources.yaml."
        )


def _as_recorded(path: Path, root: Path) -> str:
    """Relative if it was typed so or lies in the project, so that the two can move together."""
    location = path.resolve()
    is_relative = location.is_relative_to(root) or (not path.is_absolute() and location.drive == root.drive)
    return (Path(os.path.relpath(location, root)) if is_relative else location).as_posix()


def _summarise(rows: list[Row], facts: SourceFacts, notes: list[str]) -> SourceSummary:
    kept = [row for row in rows if row.status == "kept"]
    labels = Counter(label for row in kept for label in row.instances)
    notes = [*notes, *_labelling_gaps([row for row in kept if row.boxes], facts.labels)]
    faulty = [row for row in rows if row.status in ("bad-labels", "corrupt", "too-large")]
    notes += [f"{row.status}: {row.source_path}: {row.reason}" for row in faulty[:EXAMPLES]]
    if any(row.status == "unlabelled" for row in rows):
        notes.append(UNLABELLED_HINT)
    return SourceSummary(facts.formats, count_statuses(rows), dict(sorted(labels.items())), notes)


def _labelling_gaps(rows: list[Row], classes: Sequence[str]) -> Iterator[str]:
    """A source, or a family of names in it, that never labels a class teaches the model that it is background."""

    def missing(members: Sequence[Row]) -> str:
        seen = {name for row in members for name in row.classes}
        return " or ".join(name for name in classes if name not in seen)

    if len(rows) >= MIN_IMAGES_TO_JUDGE_SOURCE and (never := missing(rows)):
        yield f"It never labels {never}. If it shows any, list what it does label under `labels:` in sources.yaml."
        return
    families = indices_by(rows, lambda row: re.sub(r"\d+", "#", original_name(row.source_path)))
    for family, members in families.items():
        if len(members) >= MIN_IMAGES_TO_JUDGE_FAMILY and (never := missing([rows[index] for index in members])):
            yield f"The {len(members):,} images named {family} never label {never}. Check that they show none."
