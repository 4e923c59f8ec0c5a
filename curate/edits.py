"""Reads the labels that a person has edited inside `dataset/`, as with LabelImg, into decisions."""

import re
from collections.abc import Callable, Iterator

from curate.boxes import Box
from curate.dataset import image_name, label_name
from curate.decisions import Decision
from curate.errors import InputError
from curate.files import as_text, sha256
from curate.inventory import Inventory
from curate.manifest import Letterbox, Manifest
from curate.project import Project
from curate.recipe import Source
from curate.rows import Row
from curate.sources.annotation import AnnotationFile, Shape
from curate.sources.class_lists import ClassList
from curate.sources.classes import ClassMap
from curate.sources.formats import yolo
from curate.sources.repair import repaired_boxes
from curate.traces import Trace
from curate.verification import Differences

_CLASS_LIST = re.compile(r"labels/(train|val|test)/classes\.txt")


def edits_as_decisions(manifest: Manifest, differences: Differences, inventory: Inventory) -> Iterator[Decision]:
    """New labels for each edited label file, and an exclusion for each image deleted from beside its labels."""
    changed, missing = set(differences.changed), set(differences.missing)
    for row in manifest.exported:
        is_deleted = image_name(row) in missing and label_name(row) not in missing
        if is_deleted or label_name(row) in changed:
            if row.content not in inventory.scans:
                raise InputError(f"{row.path} was edited, but {row.name} is gone from its source. Restore it first.")
            images = (Trace.of(row, inventory),)
            if label_name(row) in changed:
                data = (Project(manifest.project).dataset.path / label_name(row)).read_bytes()
                boxes = _edited_boxes(data, row, manifest, inventory)
                yield Decision(verdict="labels", note=_note(label_name(row), sha256(data)), boxes=boxes, images=images)
            if is_deleted:
                yield Decision(verdict="exclude", note=f"deleted {row.path}", images=images)


def adopted_edits(decisions: list[Decision]) -> Callable[[str, str], bool]:
    """Tells whether a file of this name and hash may be overwritten, because the decisions hold all that it says."""
    notes = {decision.note for decision in decisions}
    return lambda name, digest: bool(_CLASS_LIST.fullmatch(name)) or _note(name, digest) in notes


def _note(name: str, digest: str) -> str:
    return f"edited {name} to {digest}"


def _edited_boxes(data: bytes, row: Row, manifest: Manifest, inventory: Inventory) -> tuple[Box, ...]:
    path = Project(manifest.project).dataset.path / label_name(row)
    # LabelImg rewrites this list when it saves, and numbers the classes by the new one.
    list_path = path.with_name("classes.txt")
    names = ClassList.from_lines(as_text(list_path.read_bytes(), list_path), str(list_path))
    (annotation,) = yolo.parse(AnnotationFile(str(path), data, True, lambda: names))
    classes = ClassMap(manifest.header.classes, Source(path=str(path)))
    try:
        if annotation.problem:
            raise ValueError(annotation.problem)
        for shape in annotation.shapes:
            if not classes.knows(shape.label):
                raise ValueError(f"{shape.where}: {shape.label!r} is not one of the project's classes")
        shapes = [_on_source_image(shape, row, manifest.header.resize) for shape in annotation.shapes]
        return repaired_boxes(annotation._replace(shapes=shapes), classes.target, inventory.scans[row.content]).boxes
    except ValueError as error:
        raise InputError(f"{path}, {error}. Correct it; nothing was adopted.") from error


def _on_source_image(shape: Shape, row: Row, side: int | None) -> Shape:
    if not side:
        return shape
    left, top, width, height = Letterbox.fit(row.width, row.height, side)
    x1, y1, x2, y2 = (value * side for value in shape.xyxy)
    return shape._replace(xyxy=((x1 - left) / width, (y1 - top) / height, (x2 - left) / width, (y2 - top) / height))
