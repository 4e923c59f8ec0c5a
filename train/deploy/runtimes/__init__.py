"""One module for each library that can run a model. None is imported until a model needs it."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Literal, Protocol, cast

import numpy as np

from curate.arrays import Bytes, Floats
from curate.errors import InputError
from curate.files import StrPath
from train.deploy.card import REMEDY, Card
from train.extras import naming_missing_extra
from train.runs import find_run

Format = Literal["onnx", "openvino", "ncnn"]
GRAPH_FILES: dict[Format, str] = {"openvino": "model.xml", "ncnn": "model.ncnn.param"}  # of the formats in folders

MOST_STREAMS = 4  # images at once. Each needs its own buffers, so further cores join in on these instead.

# From an input of the card's shape to the output.
Engine = Callable[[Floats], Floats]


class Model(Protocol):
    path: Path
    card: Card
    runtime: str  # the library and its version
    any_shape: bool  # whether the card's shape is only the largest that it takes
    most_streams: int

    def start(self, threads: int, streams: int) -> Engine:
        """An engine that up to `streams` callers may use at once, on `threads` cores in all."""


class Runtime(Protocol):
    """The module of one `Format`."""

    def Model(self, path: Path) -> Model: ...  # noqa: N802

    def write(self, graph: bytes, card: Card, path: Path) -> None:
        """Convert an ONNX graph."""


def runtime_for(format: Format) -> Runtime:
    with naming_missing_extra():
        return cast(Runtime, import_module(f"{__name__}.{format}"))


def open_model(model: StrPath, project: StrPath = ".", imgsz: int | None = None, device: str | None = None) -> Model:
    """An exported model, or a run by its folder or name. Only a run can take another `imgsz` or `device`."""
    path = Path(model)
    if not (format := _format_of(path)):
        run = find_run(model, project)
        with naming_missing_extra():
            from train.deploy.runtimes.pytorch import Model

            return Model(run, imgsz, device)
    exported = runtime_for(format).Model(path)
    if imgsz not in (None, side := max(exported.card.height, exported.card.width)):
        raise InputError(f"{path} was exported at size {side}. Export the run again with --imgsz {imgsz}.")
    if device not in (None, "cpu"):
        raise InputError(f"{path} is an exported model, which runs on the CPU. For --device {device}, name the run.")
    return exported


def graph_and_weights(format: Format, folder: Path) -> tuple[Path, Path]:
    graph = folder / GRAPH_FILES[format]
    return graph, graph.with_suffix(".bin")


def as_input(rgb: Bytes) -> Floats:
    return np.divide(rgb.transpose(2, 0, 1)[None], 255, dtype=np.float32, order="C")


def _format_of(path: Path) -> Format | None:
    if path.suffix.lower() == ".onnx" and not path.is_dir():
        if not path.is_file():
            raise InputError(f"There is no file {path}. {REMEDY}")
        return "onnx"
    if path.is_file():
        raise InputError(f"{path} is not a model. Name an .onnx file, or the folder of an export or a run.")
    return next((format for format, name in GRAPH_FILES.items() if (path / name).is_file()), None)
