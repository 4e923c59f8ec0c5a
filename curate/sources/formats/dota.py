"""Roboflow's YOLOv5 oriented boxes, in DOTA's form: four corners in pixels, a class name and a difficulty."""

from collections.abc import Iterator

from curate.boxes import Corners
from curate.sources.annotation import Annotation, AnnotationFile, annotation_from, class_name, enclosing

NAME, SUFFIX, ONE_IMAGE_A_FILE = "dota", ".txt", True


def recognises(file: AnnotationFile) -> bool:
    return "labeltxt" in file.name.lower().split("/")


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    lines = [(where, line) for where, line in file.lines if not line.startswith(("imagesource:", "gsd:"))]
    yield annotation_from(lines, _parse_line)


def _parse_line(line: str) -> tuple[str, Corners]:
    fields = line.split()
    return class_name(" ".join(fields[8:-1] or fields[8:])), enclosing(fields[:8])
