"""File to boxes at 640 pixels: `train export` and `train predict` beside stock Ultralytics on YOLO26n.

WILDFIRE_DATA=FOLDER python -m benchmarks.prediction_speed [--run PROJECT/runs/NAME] [--work FOLDER]

Without a run, a short one is trained first. A work folder keeps the models and inputs for the next time. Each
contestant runs in a fresh process, and is timed after it has loaded and warmed up. Fails if a target is missed.
"""

import argparse
import io
import os
import shutil
import sys
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import cv2
import msgspec
import numpy as np
from PIL import Image

from benchmarks.processes import in_new_process
from curate.parallel import worker_count
from curate.phrases import table
from train.deploy.bench import peak_megabytes

IMAGES, SINGLES, WARM_UP, ROUNDS = 100, 15, 8, 3
SIZE, SHAPE = (1280, 720), (384, 640)
SHORT_RUN = {"epochs": 10, "imgsz": 160, "batch": 16, "nbs": 16, "close_mosaic": 2}
STOCK_EXPORTS = {"onnx": ".onnx", "openvino": "_openvino_model", "ncnn": "_ncnn_model", "torchscript": ".torchscript"}
OUR_EXPORTS: dict[str, dict[str, Any]] = {
    "fp32.onnx": {},
    "fp32-openvino": {"format": "openvino"},
    "fp32-ncnn": {"format": "ncnn"},
    "bf16-openvino": {"format": "openvino", "bf16": True},
    "int8.onnx": {"int8": True},
    "int8-openvino": {"format": "openvino", "int8": True},
}
OVER_PYTORCH, OVER_EXPORTS, MOST_MEGABYTES, MOST_MAP_GAP = 2.5, 2, 250, 0.005


class Speed(NamedTuple):
    jpegs: float  # a second
    video: float
    latency_ms: float
    peak_mb: float


def make_inputs(work: Path) -> None:
    """Real frames of one flight: as their own JPEGs, and as an MPEG-4 video."""
    with zipfile.ZipFile(Path(os.environ["WILDFIRE_DATA"], "uav-wildfire.zip")) as archive:
        files = (archive.read(name) for name in sorted(archive.namelist()) if name.endswith(".jpg"))
        jpegs = [data for data in files if Image.open(io.BytesIO(data)).size == SIZE][:IMAGES]
    video = cv2.VideoWriter(str(work / "video.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, SIZE)
    for folder, count in (("warm-up", WARM_UP), ("jpegs", IMAGES)):
        (work / folder).mkdir(exist_ok=True)
        for number, data in enumerate(jpegs[:count]):
            (work / folder / f"{number:03}.jpg").write_bytes(data)
    for path in sorted((work / "jpegs").iterdir()):
        video.write(cv2.imread(str(path)))
    video.release()


def make_stock_models(work: Path) -> None:
    """Two classes, as ours has, and random weights, which leave NMS nothing to do. Both favour stock."""
    yolo = stock_ultralytics(work)
    from ultralytics.nn.tasks import DetectionModel

    model = yolo("yolo26n.yaml")
    model.model = DetectionModel("yolo26n.yaml", nc=2, verbose=False)
    model.save(work / "stock.pt")
    for format in STOCK_EXPORTS:
        yolo(work / "stock.pt").export(format=format)
    for format in ("onnx", "openvino"):
        yolo(shutil.copy(work / "stock.pt", work / "shaped.pt")).export(format=format, imgsz=SHAPE)


def make_our_models(work: Path, run: Path | None) -> None:
    from benchmarks.uav_sample import make_project
    from train.asca.training import train_asca
    from train.deploy.export import export
    from train.deploy.runtimes.openvino import has_bfloat16

    run = run or train_asca(make_project(work / "data", 600, "groups"), weights=None, overrides=SHORT_RUN).run
    check = partial(export, run, project=run.resolve().parent.parent)
    scores = {}
    for name, options in OUR_EXPORTS.items():
        if "bf16" in options and not has_bfloat16():
            continue
        if not (work / name).exists():
            check(**options, imgsz=640, out=work / name, max_loss=1)
        # A short run finds next to nothing at another size than its own, and any export would match that.
        result = check(**options)
        scores[name] = result.pytorch["map50_95"], result.exported["map50_95"]
    (work / "scores.json").write_bytes(msgspec.json.encode(scores))


def stock_ultralytics(work: Path) -> Any:
    os.environ.update(YOLO_OFFLINE="true", YOLO_VERBOSE="false", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(work))
    from ultralytics import YOLO

    return YOLO


def stock(work: Path, name: str, threads: int | None = None) -> Speed:
    """With its defaults, except that it neither prints nor keeps every result."""
    model = stock_ultralytics(work)(work / name, task="detect")
    if threads:
        patch("ultralytics.utils.torch_utils.NUM_THREADS", threads).start()
    return measure(work, partial(model.predict, stream=True), model.predict)


def ours(work: Path, name: str) -> Speed:
    from train.deploy.predictor import Predictor

    predictor = Predictor(work / name)
    return measure(work, partial(predictor.stream, on_event=id), predictor)


def measure(work: Path, stream: Callable[[Path], Any], single: Callable[[Path], object]) -> Speed:
    def rate(source: str) -> float:
        start = time.perf_counter()
        return sum(1 for _ in stream(work / source)) / (time.perf_counter() - start)

    def milliseconds(path: Path) -> float:
        start = time.perf_counter()
        single(path)
        return 1000 * (time.perf_counter() - start)

    rate("warm-up")
    jpegs, video = rate("jpegs"), rate("video.mp4")
    return Speed(
        jpegs, video, median(map(milliseconds, sorted((work / "jpegs").iterdir())[:SINGLES])), peak_megabytes()
    )


def compare(work: Path) -> list[str]:
    """Prints the figures, and returns the targets that were missed."""
    scores = msgspec.json.decode((work / "scores.json").read_bytes())
    contestants = {
        "stock .pt": (stock, "stock.pt"),
        "stock .pt, every core": (stock, "stock.pt", worker_count()),
        **{f"stock {format}": (stock, f"stock{ending}") for format, ending in STOCK_EXPORTS.items()},
        **{f"stock {format}, our shape": (stock, f"shaped{STOCK_EXPORTS[format]}") for format in ("onnx", "openvino")},
        **{f"ours, {name}": (ours, name) for name in scores},
    }
    rounds = [
        [in_new_process(timer, work, *arguments) for timer, *arguments in contestants.values()] for _ in range(ROUNDS)
    ]
    speeds = dict(zip(contestants, map(Speed._make, np.median(rounds, axis=0).tolist()), strict=True))
    rows = [(title, *(f"{figure:.1f}" for figure in speed)) for title, speed in speeds.items()]
    print(*table([("", "JPEGs/s", "Frames/s", "Latency (ms)", "Peak (MB)"), *rows]), sep="\n")

    default, targets = speeds["ours, fp32.onnx"], {}
    for source in ("jpegs", "video"):
        fastest = max(getattr(speeds[f"stock {format}"], source) for format in STOCK_EXPORTS)
        rivals = (
            ("stock .pt", getattr(speeds["stock .pt"], source), OVER_PYTORCH),
            ("the fastest export", fastest, OVER_EXPORTS),
        )
        for rival, rate, least in rivals:
            ratio = getattr(default, source) / rate
            targets[f"{source}: {ratio:.2f} times {rival}, needs {least}"] = ratio >= least
    targets[f"peak memory: {default.peak_mb:.0f} MB, at most {MOST_MEGABYTES}"] = default.peak_mb <= MOST_MEGABYTES
    for name, (pytorch, exported) in scores.items():
        finding = f"mAP50-95, {name}: {exported:.6f}, and {pytorch:.6f} in PyTorch"
        targets[finding] = "fp32" not in name or abs(exported - pytorch) <= MOST_MAP_GAP < pytorch
    print(*targets, sep="\n")
    return [target for target, met in targets.items() if not met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--prepare", action="store_true", help="only fill the work folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).absolute()
        if not (work / "scores.json").exists():
            work.mkdir(exist_ok=True)
            make_inputs(work)
            in_new_process(make_stock_models, work)
            in_new_process(make_our_models, work, arguments.run)
        if not arguments.prepare and (missed := compare(work)):
            sys.exit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
