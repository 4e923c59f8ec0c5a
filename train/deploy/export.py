"""`train export RUN`"""

import math
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from curate.errors import InputError
from curate.files import StrPath
from curate.manifest import Manifest
from curate.parallel import worker_count
from curate.phrases import command_line, counted, table
from curate.rows import Part, Task
from curate.sampling import evenly
from curate.terminal import progress
from curate.verification import open_dataset
from train.deploy.card import Card, Precision
from train.deploy.exams import ClassifierExam, DetectorExam, Exam, Marks
from train.deploy.graph import quantise, trace, with_card
from train.deploy.inference import Inference
from train.deploy.runtimes import MOST_STREAMS, Format, as_input, runtime_for
from train.deploy.trained import Trained, load_trained
from train.deploy.tuning import tune
from train.evaluation.letterbox import input_shape
from train.extras import naming_missing_extra
from train.runs import RunFolder, find_run

MAX_LOSS: dict[Precision, float] = {"fp32": 0.005, "bf16": 0.005, "int8": 0.02}
MAX_INT8_SHARE = 0.2  # of a score, since a weak run could lose everything within the limit above
CALIBRATION_IMAGES = 200
TITLES = {
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "recall": "Recall",
    "accuracy": "Accuracy",
    "confidence": "Confidence",
}


class Export(Struct, frozen=True, kw_only=True):
    path: Path | None  # None if it failed its check
    format: Format
    precision: Precision
    task: Task
    classes: tuple[str, ...]
    height: int
    width: int
    threshold: float | None
    megabytes: float
    part: Part  # of the check
    images: int
    pytorch: Marks
    exported: Marks
    allowed_loss: Marks
    failed: list[str]  # the scores that lost more
    notes: list[str]

    def describe(self) -> Iterator[str]:
        level = "" if self.threshold is None else f", threshold {self.threshold:.3f}"
        kind = f"{self.format} in {self.precision.upper()}"
        yield f"{kind}, {self.megabytes:.1f} MB, input {self.height} x {self.width}{level}."
        columns = self.pytorch, self.exported, self.allowed_loss
        rows = [(TITLES[name], *(f"{marks[name]:.4f}" for marks in columns)) for name in self.pytorch]
        yield from table([("On " + counted(self.images, f"{self.part} image"), "PyTorch", "Export", "May lose"), *rows])
        yield from self.notes
        if self.path:
            yield f"Wrote {self.path}."
            yield f"Next: train predict {command_line(self.path)} SOURCE"
        else:
            remedy = "Try another --format" if self.precision == "fp32" else f"Leave out --{self.precision}"
            yield f"The export loses too much {', '.join(TITLES[name] for name in self.failed)}, so it was not written."
            yield f"{remedy}, or accept the loss with --max-loss."


def export(
    run: StrPath,
    *,
    project: StrPath = ".",
    format: Format = "onnx",
    camera: str | None = None,
    imgsz: int | None = None,
    int8: bool = False,
    bf16: bool = False,
    max_loss: float | None = None,
    out: StrPath | None = None,
) -> Export:
    """Convert a run's best weights, score them against PyTorch on val, and write them unless a score fell too far.

    `camera` is the shape of a detector's images, such as "4:3" or "1280x720", and by default 16:9. `imgsz` is the
    input's long side, by default as trained. `out` must not exist; without it, the export replaces its namesake in
    the run's `export/`.
    """
    found, runtime = find_run(run, project), runtime_for(format)
    _refuse_early(format, int8, bf16, out)
    trained = load_trained(found, imgsz, rank=format != "ncnn")
    card = replace(_for_camera(trained, camera), precision="int8" if int8 else "bf16" if bf16 else "fp32")
    path = Path(out) if out else _default_path(found, card, format)
    graph = trace(trained.module, card)
    with open_dataset(project) as dataset:
        exam = _exam(found, dataset, card, trained)
        card = replace(card, threshold=exam.threshold)
        if int8:
            rows = evenly(dataset.part("train"), CALIBRATION_IMAGES)
            examples = (as_input(exam.input_of(row)) for row in progress(rows, len(rows), "Calibrating"))
            # OpenVINO merges the other steps into its convolutions, while ONNX Runtime needs them in 8 bits too.
            graph = quantise(graph, examples, only_convolutions=format == "openvino")
        elif format != "ncnn":  # NCNN does not fuse the sums that tuning adds, and INT8 would round each.
            graph = tune(graph)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            draft, threads = Path(scratch, path.name), worker_count()
            runtime.write(with_card(graph, card), card, draft)
            marks = exam.mark(Inference(runtime.Model(draft), threads, min(threads, MOST_STREAMS)))
            allowed = {name: _allowed_loss(score, card.precision, max_loss) for name, score in exam.pytorch.items()}
            failed = [name for name, score in exam.pytorch.items() if _falls_short(marks[name], score - allowed[name])]
            size = sum(file.stat().st_size for file in Path(scratch).rglob("*") if file.is_file())
            if not failed:
                if path.is_dir() and not out:
                    shutil.rmtree(path)
                draft.replace(path)
        return Export(
            path=None if failed else path,
            format=format,
            precision=card.precision,
            task=card.task,
            classes=card.classes,
            height=card.height,
            width=card.width,
            threshold=card.threshold if card.task == "detect" else None,
            megabytes=size / 1e6,
            part=exam.part,
            images=len(exam.rows),
            pytorch=exam.pytorch,
            exported=marks,
            allowed_loss=allowed,
            failed=failed,
            notes=list(exam.notes()),
        )


def _refuse_early(format: Format, int8: bool, bf16: bool, out: StrPath | None) -> None:
    if bf16:
        if int8 or format != "openvino":
            raise InputError("--bf16 goes with --format openvino, and not with --int8.")
        from train.deploy.runtimes.openvino import has_bfloat16

        if not has_bfloat16():
            raise InputError("This processor has no bfloat16, so it cannot check such an export. Leave out --bf16.")
    if format == "ncnn":
        if int8:
            raise InputError("NCNN's tools for INT8 are not in its Python package. Leave out --int8, or use ONNX.")
        with naming_missing_extra():
            import pnnx  # noqa: F401
    if out and Path(out).exists():
        raise InputError(f"{out} exists already. Delete it, or give another --out.")
    if out and (Path(out).suffix.lower() == ".onnx") != (format == "onnx"):
        raise InputError(f"{out} will not do. Give --out a name ending in .onnx for ONNX, and a folder's otherwise.")


def _for_camera(trained: Trained, camera: str | None) -> Card:
    card = trained.card
    if not trained.any_shape:
        if camera:
            raise InputError("This network takes only square inputs, and fits any image to them. Leave out --camera.")
        return card
    if not (shape := re.fullmatch(r"([1-9]\d{0,5}) ?[:x] ?([1-9]\d{0,5})", camera or "16:9", re.IGNORECASE)):
        raise InputError(f"{camera!r} is not a camera's shape. Give width and height, such as 4:3 or 1280x720.")
    height, width = input_shape(int(shape[1]), int(shape[2]), card.width)
    return replace(card, height=height, width=width)


def _default_path(run: RunFolder, card: Card, format: Format) -> Path:
    """Stock Ultralytics knows a folder's format by these endings."""
    stem = f"{run.folder.resolve().name}-{card.height}x{card.width}" + f"-{card.precision}" * (card.precision != "fp32")
    return run.folder / "export" / (f"{stem}.onnx" if format == "onnx" else f"{stem}_{format}_model")


def _exam(run: RunFolder, dataset: Manifest, card: Card, trained: Trained) -> Exam:
    if card.task == "detect":
        return DetectorExam(run, dataset, card)
    return ClassifierExam(run, dataset, card, trained.module)


def _allowed_loss(score: float, precision: Precision, given: float | None) -> float:
    if given is not None:
        return given
    return min(MAX_LOSS[precision], MAX_INT8_SHARE * score) if precision == "int8" else MAX_LOSS[precision]


def _falls_short(score: float, least: float) -> bool:
    """An undefined score fails, unless PyTorch's is undefined too."""
    return not (score >= least or math.isnan(least))
