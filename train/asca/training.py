"""Training ASCA-YOLO on a project's dataset, and loading the result."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import torch
from msgspec.structs import asdict

from curate.errors import InputError
from curate.files import StrPath, sha256
from curate.manifest import Manifest
from curate.phrases import command_line
from curate.rows import Method
from curate.verification import open_dataset
from train.asca.distributed import IS_LEADER, PROCESSES, process_group, wait_for_all
from train.asca.monitor import Monitor
from train.asca.run import Result, Run, Settings, open_run
from train.asca.settings import DEFAULT_VARIANT, Variant, make_recipe
from train.asca.weights import fetch_pretrained, transfer_weights
from train.asca.yolo.model import Detector, build_model
from train.asca.yolo.start import load_stock
from train.asca.yolo.trainer import Trainer, choose_device
from train.runs import run_folder


class TrainingSummary(Result, frozen=True, kw_only=True):
    model: str
    run: Path
    weights: Path
    split_method: Method | None
    already_finished: bool

    def describe(self) -> Iterator[str]:
        if self.already_finished:
            yield f"{self.run} had already finished, so nothing was trained. Choose another --name to train again."
        start = f"{self.transferred:.1%} transferred from the starting weights" if self.transferred else "random start"
        yield f"{self.model}, {self.parameters / 1e6:.3f} M parameters, {start}."
        yield (
            f"Best epoch {self.epoch}, on val: P {self.precision:.3f}, R {self.recall:.3f}, "
            f"mAP50 {self.map50:.3f}, mAP50-95 {self.map50_95:.3f}."
        )
        yield f"P and R are at confidence {self.threshold:.3f}, where F1 on val is highest."
        yield "Val chose that threshold and the epoch, so these scores lean high. The test part was not used."
        if self.split_method != "groups":
            yield f"The split is the {self.split_method} one, so val may hold scenes that the model trained on."
        yield f"Next: train eval {command_line(self.run)}"


def train_asca(
    project: StrPath = ".",
    *,
    manifest: StrPath | None = None,
    name: str = "asca",
    weights: Path | Literal["pretrained"] | None = "pretrained",
    overrides: Mapping[str, object] | None = None,
    variant: Variant = DEFAULT_VARIANT,
    device: str | None = None,
    workers: int = 8,
) -> TrainingSummary:
    """Train in `project`/runs/`name`, on the project's dataset or that of another `manifest`.

    `weights` is a file to start from, "pretrained" for the network's COCO weights, or None for a random start.
    `overrides` replaces values of the paper's `Recipe`. The same call again resumes an interrupted run, and
    returns the result of a finished one. Raises `InputError` if the run exists with other settings or data.
    """
    recipe = make_recipe(overrides or {})
    chosen_device = choose_device(device, recipe.amp)
    folder = run_folder(project, name)
    if recipe.batch % PROCESSES:
        raise InputError(f"{PROCESSES} processes cannot share a batch of {recipe.batch}. Give --batch a multiple.")
    with process_group(chosen_device), open_dataset(Path(manifest or project)) as dataset:
        _require_boxes(dataset)
        start = fetch_pretrained(variant.network) if weights == "pretrained" else weights and Path(weights)
        settings = Settings(
            variant=variant,
            recipe=recipe,
            classes=tuple(dataset.header.classes),
            images_sha256=dataset.header.images_sha256,
            resize=dataset.header.resize,
            weights_sha256=sha256(start.read_bytes()) if start else None,
        )
        torch.manual_seed(recipe.seed)
        model = build_model(settings.classes, variant, recipe)
        parameters = model.count_parameters()
        transferred = transfer_weights(start, model) if start else 0.0
        stock = None if variant.start == "random" else load_stock(start, model)
        with open_run(folder, settings, dataset) if IS_LEADER else nullcontext(Run(folder)) as run:
            wait_for_all()
            already_finished = run.result_path.exists()
            if not already_finished:
                with Monitor() as monitor:
                    origin = f"{start}, which fills {transferred:.1%} of the parameters" if start else "random weights"
                    monitor.say(f"Training {run.folder} on {chosen_device}, from {origin}")
                    Trainer(model, dataset, run, monitor, chosen_device, workers, stock).train()
                if IS_LEADER:
                    run.finish(Result(**asdict(run.best()[1]), parameters=parameters, transferred=transferred))
                wait_for_all()
            result = run.result()
    return TrainingSummary(
        **asdict(result),
        model=variant.name,
        run=run.folder,
        weights=run.best_path,
        split_method=dataset.header.method,
        already_finished=already_finished,
    )


def load_model(folder: StrPath) -> Detector:
    """The best epoch so far of the run in `folder`, on the CPU and in eval mode. Nothing is unpickled."""
    run = Run(Path(folder))
    settings = run.settings()
    weights, _ = run.best()
    model = build_model(settings.classes, settings.variant, settings.recipe)
    model.load_state_dict(weights)
    return model.eval()


def _require_boxes(dataset: Manifest) -> None:
    if dataset.header.task != "detect":
        raise InputError(f"{dataset.project} holds class folders, but a detector needs boxes. Ingest a set with boxes.")
    for part in ("train", "val"):
        if not any(dataset.yolo_boxes(row) for row in dataset.part(part)):
            raise InputError(
                f"The {part} part of {dataset.project} has no boxes. "
                "Ingest more labelled scenes, or run `curate split --fresh` with another --ratio."
            )
