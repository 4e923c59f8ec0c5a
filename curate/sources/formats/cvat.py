"""CVAT's XML, for images and for videos exported with their frames."""

import math
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from curate.boxes import Corners
from curate.sources.annotation import (
    Annotation,
    AnnotationFile,
    annotation_from,
    centred,
    class_name,
    enclosing,
    number,
    numbered,
    recorded_size,
)
from curate.sources.layout import part_of

NAME, SUFFIX, ONE_IMAGE_A_FILE = "cvat", ".xml", False


def recognises(file: AnnotationFile) -> bool:
    return file.xml.tag == "annotations"


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    for image in file.xml.iterfind("image"):
        name, size = image.attrib["name"], recorded_size(image.get("width"), image.get("height"))
        shapes = numbered(f"{name}, shape", [(shape.get("label"), shape) for shape in image if shape.tag != "tag"])
        yield annotation_from(shapes, _parse_shape, image=name, size=size, part=part_of(image.get("subset", "")))
    by_frame: dict[int, list[tuple[str | None, Element]]] = defaultdict(list)
    for track in file.xml.iterfind("track"):
        for shape in track:
            by_frame[int(shape.attrib["frame"])] += [(track.get("label"), shape)] * (shape.get("outside") != "1")
    for frame, visible in by_frame.items():
        yield annotation_from(numbered(f"frame {frame}, shape", visible), _parse_shape, image=f"frame_{frame:06}")


def _parse_shape(labelled: tuple[str | None, Element]) -> tuple[str, Corners]:
    label, shape = labelled
    return class_name(label), _corners(shape)


def _corners(shape: Element) -> Corners:
    def values(*keys: str) -> list[float]:
        return [number(shape.attrib[key]) for key in keys]

    angle = math.radians(number(shape.get("rotation", 0)))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if shape.tag == "box":
        x1, y1, x2, y2 = enclosing(values("xtl", "ytl", "xbr", "ybr"))
        width, height = x2 - x1, y2 - y1
        return centred((x1 + x2) / 2, (y1 + y2) / 2, width * cos + height * sin, width * sin + height * cos)
    if shape.tag == "ellipse":
        x, y, rx, ry = values("cx", "cy", "rx", "ry")
        return centred(x, y, 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos))
    if shape.tag == "mask":
        left, top, width, height = values("left", "top", "width", "height")
        return left, top, left + width, top + height
    return enclosing(shape.attrib["points"].replace(";", ",").split(","))
