"""The TensorFlow Object Detection CSV: a row a box."""

from collections import defaultdict
from collections.abc import Iterator

from curate.boxes import Corners
from curate.sources.annotation import (
    Annotation,
    AnnotationFile,
    annotation_from,
    class_name,
    enclosing,
    recorded_size,
)
from curate.tables import find_header, read_table

NAME, SUFFIX, ONE_IMAGE_A_FILE = "tensorflow-csv", ".csv", False
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(file: AnnotationFile) -> bool:
    return file.name.lower().endswith("annotations.csv") or find_header(file.text, CORNERS) is not None


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    by_image = defaultdict(list)
    for line, row in read_table(file.text, ("filename", "class", *CORNERS), file.name):
        if not row["filename"]:
            raise ValueError(f"line {line} has no filename")
        by_image[row["filename"]].append((f"line {line}", row))
    for image, rows in by_image.items():
        size = recorded_size(rows[0][1].get("width"), rows[0][1].get("height"))
        # A row with a name alone is how a background image is listed.
        boxes = [(where, row) for where, row in rows if any(row[column] for column in ("class", *CORNERS))]
        yield annotation_from(boxes, _parse_row, image=image, size=size)


def _parse_row(row: dict[str, str]) -> tuple[str, Corners]:
    return class_name(row["class"]), enclosing(row[column] for column in CORNERS)
