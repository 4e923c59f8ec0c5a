"""The manifest: `manifest.json` and `images.jsonl`, which together record a dataset."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from curate.boxes import Corners, YoloBox
from curate.errors import InputError
from curate.files import StrPath, as_text, decode_versioned, sha256, write_atomically
from curate.groups.graph import Kind
from curate.rows import Method, Part, Row, Task

FORMAT_VERSION = 1
FOLDER, HEADER_FILE, ROWS_FILE = "data_manifests", "manifest.json", "images.jsonl"
Stage = Literal["ingested", "deduplicated", "split"]


class SourceFacts(msgspec.Struct, frozen=True, kw_only=True):
    formats: tuple[str, ...]
    labels: tuple[str, ...]  # the classes that it labels; it says nothing about the others
    synthetic: bool
    only: Part | None
    licence: str | None
    credit: str | None


class PartCounts(msgspec.Struct, frozen=True, kw_only=True):
    images: int
    groups: int
    classes: dict[str, int]  # boxes, or images when each has one label
    small_boxes: int
    backgrounds: int


class LateLink(msgspec.Struct, frozen=True):
    """A link between two contents that only the audit of the split itself found."""

    first: str
    second: str
    kind: Kind
    reason: str


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    stage: Stage
    task: Task
    classes: tuple[str, ...]
    sources: dict[str, SourceFacts]
    method: Method | None = None
    ratio: str | None = None
    seed: int | None = None
    resize: int | None = None
    max_per_group: int | None = None
    statuses: dict[str, int] = {}
    counts: dict[Part, PartCounts] = {}
    notes: tuple[str, ...] = ()  # what the split could not reach, and why
    late_links: tuple[LateLink, ...] = ()
    inputs_sha256: str  # of all that the stages decide from: images, labels, settings and verdicts
    images_sha256: str = ""


class Letterbox(NamedTuple):
    """Where an image lies in a square, in pixels."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def fit(cls, width: int, height: int, side: int) -> "Letterbox":
        width, height = (max(round(length * side / max(width, height)), 1) for length in (width, height))
        return cls((side - width) // 2, (side - height) // 2, width, height)


@dataclass(frozen=True)
class Manifest:
    project: Path
    header: Header
    rows: list[Row]

    @property
    def exported(self) -> list[Row]:
        return [row for row in self.rows if row.path]

    def part(self, part: Part) -> list[Row]:
        return [row for row in self.rows if row.split == part]

    def labelled_classes(self, row: Row) -> tuple[str, ...]:
        """The classes on which this image may be scored."""
        return self.header.sources[row.source].labels

    def exported_size(self, row: Row) -> tuple[int, int]:
        side = self.header.resize
        return (side, side) if side else (row.width, row.height)

    def exported_boxes(self, row: Row) -> list[tuple[str, Corners]]:
        """Each box's class and its corners in the exported image's pixels."""
        side = self.header.resize
        left, top, width, height = Letterbox.fit(row.width, row.height, side) if side else (0, 0, row.width, row.height)
        return [
            (label, (left + x1 * width, top + y1 * height, left + x2 * width, top + y2 * height))
            for label, (x1, y1, x2, y2) in map(msgspec.structs.astuple, row.boxes)
        ]

    def yolo_boxes(self, row: Row) -> list[YoloBox]:
        """Class id, centre and size of each box, as fractions of the exported image."""
        w, h = self.exported_size(row)
        return [
            (self.header.classes.index(label), (x1 + x2) / 2 / w, (y1 + y2) / 2 / h, (x2 - x1) / w, (y2 - y1) / h)
            for label, (x1, y1, x2, y2) in self.exported_boxes(row)
        ]

    def with_header(self, **changes: Any) -> "Manifest":
        return Manifest(self.project, msgspec.structs.replace(self.header, **changes), self.rows)

    def files(self) -> dict[str, bytes]:
        lines = msgspec.json.Encoder().encode_lines(self.rows)
        header = msgspec.json.encode(msgspec.structs.replace(self.header, images_sha256=sha256(lines)))
        return {ROWS_FILE: lines, HEADER_FILE: msgspec.json.format(header) + b"\n"}

    def save(self, folder: Path) -> None:
        """Write a copy, as a training run keeps one."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in self.files().items():
            write_atomically(folder / name, data)


def find_manifest(path: StrPath) -> Path:
    """The `manifest.json` meant by a project folder, a manifest's folder, or one of a manifest's files."""
    path = Path(path).absolute()
    places = [path.with_name(HEADER_FILE)] if path.is_file() else [path / FOLDER / HEADER_FILE, path / HEADER_FILE]
    for place in places:
        if place.is_file():
            return place
    raise InputError(f"There is no manifest at {path}. Run `curate ingest SOURCE`, then `curate split`.")


def read_header(path: Path) -> Header:
    return decode_versioned(as_text(path.read_bytes(), path), Header, FORMAT_VERSION, path)


def read_manifest(path: StrPath = ".") -> Manifest:
    """Read a project's manifest, or a run's copy of one, and check the rows against their digest."""
    header_path = find_manifest(path)
    header, rows_path = read_header(header_path), header_path.with_name(ROWS_FILE)
    # Git on Windows may check text out with CRLF.
    lines = rows_path.read_bytes().replace(b"\r\n", b"\n")
    if sha256(lines) != header.images_sha256:
        raise InputError(
            f"{rows_path} does not match the digest in {HEADER_FILE}. Restore both from version control, "
            f"or delete {HEADER_FILE} and run `curate split`."
        )
    return Manifest(header_path.parent.parent, header, msgspec.json.Decoder(Row).decode_lines(lines))


def row_schema() -> dict[str, Any]:
    """The JSON Schema of a line of `images.jsonl`."""
    schema = json.loads(msgspec.json.encode(msgspec.json.schema(Row)))
    schema["$defs"]["Row"]["required"] = list(Row.__struct_fields__)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
