"""YOLO and darknet: a text file an image, with a box, an oriented box or a polygon on each line."""

from collections.abc import Iterator
from functools import partial

from curate.boxes import Corners
from curate.sources.annotation import Annotation, AnnotationFile, annotation_from, centred, enclosing, number
from curate.sources.class_lists import ClassList

NAME, SUFFIX, ONE_IMAGE_A_FILE = "yolo", ".txt", True


def recognises(file: AnnotationFile) -> bool:
    return file.has_image or "labels" in file.name.lower().split("/")


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    yield annotation_from(file.lines, partial(parse_line, file.class_list()), normalised=True)


def parse_line(classes: ClassList, line: str) -> tuple[str, Corners]:
    class_id, *values = line.partition("#")[0].split()
    if len(values) == 4 or (classes.has_keypoints and len(values) > 4):
        corners = centred(*values[:4])
    elif len(values) >= 6:
        corners = enclosing(values)
    else:
        raise ValueError(f"expected a class id and 4 numbers, or a polygon, and found {len(values) + 1} values")
    return classes.name(number(class_id)), corners
