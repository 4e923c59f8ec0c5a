"""The files of `dataset/`, as they follow from a manifest."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from curate.boxes import yolo_text
from curate.files import sha256
from curate.imaging import codec
from curate.manifest import Letterbox, Manifest
from curate.names import original_name
from curate.rows import PARTS, Row, Task
from curate.staging import Planned
from curate.yaml_text import dump_yaml

FOLDER = "dataset"
LONGEST_STEM = 40
PADDING_GREY = 114  # what Ultralytics pads with

Reader = Callable[[Row], Callable[[], bytes]]


def exported_path(row: Row, suffix: str, task: Task) -> str:
    """Short, unique and valid on every system, and still recognisable."""
    stem = _portable(original_name(row.source_path))[:LONGEST_STEM] + ("" if row.frame is None else f"-{row.frame}")
    folder = f"images/{row.split}" if task == "detect" else f"{row.split}/{class_folder(row.label or '')}"
    return f"{FOLDER}/{folder}/{stem or 'image'}_x{row.sha256[:12]}{suffix}"


def class_folder(name: str) -> str:
    safe = re.sub(r'[<>:"/\\|?*]|^\.|[. ]$', "_", name)
    return safe if safe == name else f"{safe}_{sha256(name.encode())[:6]}"


def image_name(row: Row) -> str:
    """Relative to `dataset/`."""
    return (row.path or "").removeprefix(f"{FOLDER}/")


def label_name(row: Row) -> str:
    return "labels/" + image_name(row).removeprefix("images/").rpartition(".")[0] + ".txt"


def plan_images(manifest: Manifest, reader: Reader) -> dict[str, Planned]:
    """By their names in `dataset/`. A row's `reader` is run only to make its file."""
    side = manifest.header.resize
    return {
        image_name(row): Planned(
            row.content + (f" at {side}" if side else ""), partial(_image_file, row, reader(row), side)
        )
        for row in manifest.exported
    }


def plan_dataset(manifest: Manifest, reader: Reader) -> dict[str, Planned]:
    """The images, and every other file."""
    header, plan = manifest.header, plan_images(manifest, reader)
    if header.task == "detect":
        plan |= {label_name(row): Planned.text(yolo_text(manifest.yolo_boxes(row))) for row in manifest.exported}
        parts = [part for part in PARTS if header.counts[part].images]
        # LabelImg looks for the names beside the labels.
        plan |= {f"labels/{part}/classes.txt": Planned.text("\n".join([*header.classes, ""])) for part in parts}
        # With no `path`, Ultralytics starts from the file's own folder, so the project can move.
        folders: dict[str, str] = {part: f"images/{part}" for part in PARTS if part in parts or part != "test"}
        # Quoted, or a class named `no` would be read as false.
        names = dict(enumerate(map(SingleQuotedScalarString, header.classes)))
        plan["data.yaml"] = Planned.text(dump_yaml({**folders, "names": names}))
    return plan


def _image_file(row: Row, read: Callable[[], bytes], side: int | None) -> bytes:
    data, suffix = read(), "." + image_name(row).rpartition(".")[2]
    if side and (row.width, row.height) != (side, side):
        left, top, width, height = Letterbox.fit(row.width, row.height, side)
        square = np.full((side, side, 3), PADDING_GREY, np.uint8)
        square[top : top + height, left : left + width] = codec.resized(codec.decode(data, side).rgb, width, height)
        return codec.encode(square, suffix)
    if any(map(codec.is_conversion, row.repairs)):
        return codec.encode(codec.decode(data).rgb, suffix)
    return codec.terminated(data, suffix)


def _portable(name: str) -> str:
    ascii_only = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", ascii_only).strip("-_")
