"""COCO: one JSON file for many images."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from curate.boxes import Corners
from curate.sources.annotation import (
    Annotation,
    AnnotationFile,
    annotation_from,
    class_name,
    enclosing,
    number,
    recorded_size,
)
from curate.sources.layout import part_of, stem_of

NAME, SUFFIX, ONE_IMAGE_A_FILE = "coco", ".json", False
# These list the same images as the `instances` file, without its boxes.
OTHER_TASKS = ("captions_", "image_info_", "panoptic_", "person_keypoints_", "stuff_")


def recognises(file: AnnotationFile) -> bool:
    document = file.json
    return isinstance(document, dict) and "images" in document and bool({"annotations", "categories"} & set(document))


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    document, stem = file.json, stem_of(file.name)
    records = document.get("annotations")
    if stem.startswith(OTHER_TASKS) or records is None:
        return
    if records and not any("bbox" in record or "segmentation" in record for record in records):
        return
    names: dict[str, str] = {}
    for category in document["categories"]:
        name = class_name(category["name"])
        if names.setdefault(_id(category["id"]), name) != name:
            raise ValueError(f"category id {category['id']} has two names")
    uses = Counter(_id(image["id"]) for image in document["images"])
    by_image = defaultdict(list)
    for position, record in enumerate(records, 1):
        by_image[_id(record["image_id"])].append((f"annotation {record.get('id', position)}", record))

    def parse_record(record: dict[str, Any]) -> tuple[str, Corners]:
        if (category := _id(record["category_id"])) not in names:
            raise ValueError(f"category id {category} is not among the categories")
        if not record.get("bbox"):
            return names[category], enclosing(chain.from_iterable(record["segmentation"]))
        x, y, width, height = map(number, record["bbox"])
        return names[category], enclosing((x, y, x + width, y + height))

    for image in document["images"]:
        key, size = _id(image["id"]), recorded_size(image.get("width"), image.get("height"))
        found = annotation_from(by_image[key], parse_record, image=image["file_name"], size=size, part=part_of(stem))
        yield found if uses[key] == 1 else found._replace(shapes=(), problem=f"image id {key} is used twice")
    for key in by_image.keys() - uses.keys():
        yield Annotation(image=f"image id {key}")


def _id(value: Any) -> str:
    """Tools write the same id as 1, 1.0 or "1"."""
    return str(int(value) if isinstance(value, float) else value).strip()
