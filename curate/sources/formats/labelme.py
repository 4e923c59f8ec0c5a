"""LabelMe: a JSON file an image, with rectangles, polygons and circles."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

from curate.boxes import Corners
from curate.sources.annotation import (
    Annotation,
    AnnotationFile,
    annotation_from,
    centred,
    class_name,
    enclosing,
    numbered,
    recorded_size,
)

NAME, SUFFIX, ONE_IMAGE_A_FILE = "labelme", ".json", True


def recognises(file: AnnotationFile) -> bool:
    return isinstance(file.json, dict) and "shapes" in file.json


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    document = file.json
    size = recorded_size(document.get("imageWidth"), document.get("imageHeight"))
    yield annotation_from(numbered("shape", document["shapes"]), _parse_shape, size=size)


def _parse_shape(shape: dict[str, Any]) -> tuple[str, Corners]:
    if shape.get("shape_type") == "circle":
        centre, rim = shape["points"]
        diameter = 2 * math.dist(centre, rim)
        return class_name(shape["label"]), centred(*centre, diameter, diameter)
    return class_name(shape["label"]), enclosing(chain.from_iterable(shape["points"]))
