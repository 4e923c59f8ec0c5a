"""Pascal VOC, and the XML of the LabelMe web tool, which resembles it: a file an image."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from curate.boxes import Corners
from curate.sources.annotation import (
    Annotation,
    AnnotationFile,
    annotation_from,
    class_name,
    enclosing,
    numbered,
    recorded_size,
)

NAME, SUFFIX, ONE_IMAGE_A_FILE = "voc", ".xml", True
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(file: AnnotationFile) -> bool:
    return file.xml.tag.rpartition("}")[2] == "annotation"


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    root = file.xml
    size = recorded_size(root.findtext("{*}size/{*}width"), root.findtext("{*}size/{*}height"))
    objects = [item for item in root.iterfind(".//{*}object") if item.findtext("{*}deleted", "").strip() != "1"]
    yield annotation_from(numbered("object", objects), _parse_object, size=size)


def _parse_object(item: Element) -> tuple[str, Corners]:
    name = class_name(item.findtext("{*}name"))
    for box in (*item.iterfind("{*}bndbox"), *item.iterfind("{*}segm/{*}box")):
        return name, enclosing(box.findtext(f"{{*}}{corner}") for corner in CORNERS)
    points = item.iterfind("{*}polygon/{*}pt")
    return name, enclosing(point.findtext(f"{{*}}{axis}") for point in points for axis in "xy")
