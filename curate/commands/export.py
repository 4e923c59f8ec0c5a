"""`curate export`"""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from filelock import FileLock

from curate.errors import InputError
from curate.files import StrPath
from curate.manifest import Manifest
from curate.phrases import counted
from curate.project import Project
from curate.recipe import read_recipe
from curate.rows import PARTS, Row
from curate.sources.layout import stem_of
from curate.staging import Planned, StagedFolder
from curate.verification import open_dataset


@dataclass(frozen=True)
class ExportSummary:
    path: Path
    format: str
    images: int

    def describe(self) -> Iterator[str]:
        yield f"Wrote {counted(self.images, 'image')} to {self.path} as {self.format.upper()}."


def export(folder: StrPath, format: Literal["coco", "voc"], *, project: StrPath = ".") -> ExportSummary:
    """Write the split as COCO or Pascal VOC. Files in the folder that this did not write are left alone."""
    target, paths = StagedFolder(Path(folder)), Project(project)
    with open_dataset(project) as manifest, FileLock(paths.lock_file("export")):
        if manifest.header.task != "detect":
            raise InputError("COCO and VOC hold boxes, and this project has classes. Use the folders in dataset/.")
        sources = [paths.root / source.path for source in read_recipe(paths.recipe).sources.values()]
        for place in map(Path.resolve, (paths.dataset.path, paths.manifests, *sources)):
            if target.path.is_relative_to(place) or place.is_relative_to(target.path):
                raise InputError(f"{folder} overlaps {place}. Export to a folder of its own.")
        target.tidy()
        plan = dict({"coco": _coco, "voc": _voc}[format](manifest))
        target.stage(plan, remedy="Choose another folder, or move them away.")
        target.swap()
        target.tidy()
    return ExportSummary(target.path, format, len(manifest.exported))


def _coco(manifest: Manifest) -> Iterator[tuple[str, Planned]]:
    """Roboflow's layout: a folder a part, with the images and one file of annotations."""
    category_ids = {name: number for number, name in enumerate(manifest.header.classes, 1)}
    for part in PARTS:
        images, annotations = [], list[dict[str, object]]()
        for image_id, row in enumerate(manifest.part(part), 1):
            yield f"{part}/{_file_name(row)}", _image(row, manifest)
            width, height = manifest.exported_size(row)
            images.append({"id": image_id, "file_name": _file_name(row), "width": width, "height": height})
            for label, (x1, y1, x2, y2) in manifest.exported_boxes(row):
                box = [round(value, 3) for value in (x1, y1, x2 - x1, y2 - y1)]
                ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_ids[label]}
                annotations.append({**ids, "bbox": box, "area": round(box[2] * box[3], 3), "iscrowd": 0})
        if images:
            categories = [{"id": number, "name": name} for name, number in category_ids.items()]
            document = {"info": {}, "categories": categories, "images": images, "annotations": annotations}
            yield f"{part}/_annotations.coco.json", Planned.text(json.dumps(document))


def _voc(manifest: Manifest) -> Iterator[tuple[str, Planned]]:
    for row in manifest.exported:
        yield f"JPEGImages/{_file_name(row)}", _image(row, manifest)
        width, height = manifest.exported_size(row)
        root = _element("annotation", filename=_file_name(row))
        root.append(_element("size", width=width, height=height, depth=3))
        for label, corners in manifest.exported_boxes(row):
            root.append(item := _element("object", name=label, difficult=0))
            x1, y1, x2, y2 = (f"{value:.3f}".rstrip("0").rstrip(".") for value in corners)
            item.append(_element("bndbox", xmin=x1, ymin=y1, xmax=x2, ymax=y2))
        ElementTree.indent(root)
        yield f"Annotations/{stem_of(_file_name(row))}.xml", Planned.text(ElementTree.tostring(root, "unicode") + "\n")
    for part in PARTS:
        if stems := [stem_of(_file_name(row)) for row in manifest.part(part)]:
            yield f"ImageSets/Main/{part}.txt", Planned.text("\n".join([*stems, ""]))


def _element(tag: str, /, **children: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    for name, value in children.items():
        ElementTree.SubElement(element, name).text = str(value)
    return element


def _file_name(row: Row) -> str:
    return posixpath.basename(row.path or "")


def _image(row: Row, manifest: Manifest) -> Planned:
    return Planned(f"{row.content} at {manifest.header.resize}", (manifest.project / (row.path or "")).read_bytes)
