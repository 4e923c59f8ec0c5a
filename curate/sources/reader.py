"""Reads a source's label files, whatever their formats, and gives each image its annotation."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from curate.errors import InputError
from curate.files import as_text
from curate.phrases import counted, some_of
from curate.rows import PARTS, Part
from curate.sources.annotation import MALFORMED, Annotation, AnnotationFile, Format
from curate.sources.class_lists import LIST_FILE, ClassLists
from curate.sources.formats import FORMATS
from curate.sources.layout import folder_of, part_of, stem_of
from curate.sources.pairing import ImageFinder
from curate.sources.tree import Tree, suffix_of

METHOD = "labels 1"
MAX_LABEL_FILE_BYTES = 2**29
# A broken file is an error if it looks like labels; another tool's broken settings are not our concern.
_LOOKS_LIKE_LABELS = re.compile(rb'annot|coco|"images"|xmin', re.IGNORECASE)


class Labelling(NamedTuple):
    file: str
    format: str
    annotation: Annotation


@dataclass(frozen=True)
class SourceLabels:
    by_image: dict[str, Labelling]
    parts: dict[str, Part]  # as published
    notes: list[str]


def read_labels(tree: Tree, images: list[str]) -> SourceLabels:
    finder, lists = ImageFinder(images), ClassLists(tree)
    by_suffix = {fmt.SUFFIX: [other for other in FORMATS if other.SUFFIX == fmt.SUFFIX] for fmt in FORMATS}
    claims: dict[str, list[Labelling]] = defaultdict(list)
    orphans = []
    for name in sorted(tree.entries):
        if suffix_of(name) not in by_suffix or LIST_FILE.fullmatch(name):
            continue
        if tree.entries[name].size > MAX_LABEL_FILE_BYTES:
            raise InputError(f"{tree.location / name} is past the limit of {MAX_LABEL_FILE_BYTES:,} bytes for labels.")
        partners = finder.sharing_stem(name)
        file = AnnotationFile(name, tree.read(name), bool(partners), partial(lists.for_folder, folder_of(name)))
        for fmt, annotation in _parse(file, by_suffix[suffix_of(name)], tree):
            found = partners if annotation.image is None else finder.named(annotation.image, name, annotation.part)
            if not found:
                orphans.append(annotation.image or name)
            if len(found) > 1:
                annotation = Annotation(problem=f"{name} could belong to any of {some_of(found)}")
            for image in found:
                claims[image].append(Labelling(name, fmt.NAME, annotation))

    by_image = {image: _settled(rivals) for image, rivals in claims.items()}
    parts = dict(_listed_parts(tree, finder, lists, images))
    parts |= {image: part for image, found in by_image.items() if (part := found.annotation.part)}
    parts |= {image: part for image in images if (part := part_of(folder_of(image)))}
    notes = list(dict.fromkeys(lists.notes))
    if orphans:
        notes.append(f"Labels for {counted(len(orphans), 'image')} that it does not hold: {some_of(sorted(orphans))}.")
    if twice := sum(len({rival.format for rival in rivals}) > 1 for rivals in claims.values()):
        order = ", ".join(fmt.NAME for fmt in FORMATS)
        notes.append(f"{counted(twice, 'image')} labelled in several formats, read in the first of: {order}.")
    return SourceLabels(by_image, parts, notes)


def _parse(file: AnnotationFile, formats: list[Format], tree: Tree) -> list[tuple[Format, Annotation]]:
    fmt = None
    try:
        fmt = next((candidate for candidate in formats if candidate.recognises(file)), None)
        annotations = list(fmt.parse(file)) if fmt else []
        if not all(isinstance(annotation.image, str | None) for annotation in annotations):
            raise ValueError("an image's name is not text")
    except InputError as error:
        problem = str(error)
    except MALFORMED as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        problem = f"{file.name} is not valid {fmt.NAME if fmt else 'labels'}: {cause}"
    else:
        return [(fmt, _with_file(annotation, file.name)) for annotation in annotations if fmt]
    if file.has_image or (fmt and fmt.ONE_IMAGE_A_FILE):
        return [(fmt or formats[0], Annotation(problem=problem))]
    if fmt or _LOOKS_LIKE_LABELS.search(file.name.encode() + file.data[:65_536].replace(b"\0", b"")):
        raise InputError(f"In {tree.location}, {problem.rstrip('.')}. Mend that file or remove it.")
    return []


def _with_file(annotation: Annotation, name: str) -> Annotation:
    return annotation._replace(problem=f"{name}, {annotation.problem}") if annotation.problem else annotation


def _settled(rivals: list[Labelling]) -> Labelling:
    """One labelling from all that claim an image. Two in one format must agree, or neither can be trusted."""
    if len(rivals) == 1:
        return rivals[0]
    order = [fmt.NAME for fmt in FORMATS]
    best = min(rivals, key=lambda rival: (not rival.annotation.shapes, order.index(rival.format)))
    for rival in rivals:
        if rival.annotation.problem and (rival.format == best.format or not best.annotation.shapes):
            return rival
        if rival.format == best.format and _shapes(rival) != _shapes(best):
            return best._replace(annotation=Annotation(problem=f"{best.file} and {rival.file} label it differently"))
    return best


def _shapes(labelling: Labelling) -> list[tuple[object, ...]]:
    return sorted(shape[:2] for shape in labelling.annotation.shapes)


def _listed_parts(tree: Tree, finder: ImageFinder, lists: ClassLists, images: list[str]) -> Iterator[tuple[str, Part]]:
    """Parts from lists of images, such as `train.txt`, and from whatever a data.yaml calls train, val and test."""
    list_files = {name: part_of(stem_of(name)) for name in tree.entries if suffix_of(name) == ".txt"}
    for document in lists.documents.values():
        for part in PARTS:
            value = document.get(part, [])
            for place in filter(lambda item: isinstance(item, str), value if isinstance(value, list) else [value]):
                tail = "/" + posixpath.normpath(place.replace("\\", "/")).lstrip("./")
                list_files |= {name: part for name in list_files if f"/{name}".endswith(tail)}
                if document.get("train") != document.get("val"):
                    yield from ((image, part) for image in images if f"{tail}/" in f"/{image}")
    for name, listed_as in sorted(list_files.items()):
        # VOC's other image sets divide the same images for other tasks.
        if listed_as and not finder.sharing_stem(name) and not re.search(r"ImageSets/(?!Main/)\w+/", name):
            for line in as_text(tree.read(name), tree.location / name).splitlines():
                yield from ((image, listed_as) for image in finder.named(line, name))
