"""Apple's CreateML: a JSON list of images, with boxes by centre and size in pixels."""

from collections.abc import Iterator
from typing import Any

from curate.boxes import Corners
from curate.sources.annotation import Annotation, AnnotationFile, annotation_from, centred, class_name, numbered

NAME, SUFFIX, ONE_IMAGE_A_FILE = "createml", ".json", False


def recognises(file: AnnotationFile) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and bool({"image", "imagefilename"} & first.keys())


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    for entry in file.json:
        image = entry.get("imagefilename") or entry["image"]
        records = entry["annotation" if "annotation" in entry else "annotations"]
        yield annotation_from(numbered(f"{image}, box", records), _parse_record, image=image)


def _parse_record(record: dict[str, Any]) -> tuple[str, Corners]:
    return class_name(record["label"]), centred(*(record["coordinates"][key] for key in ("x", "y", "width", "height")))
