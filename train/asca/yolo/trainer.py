"""Ultralytics' training loop, fed from a manifest and saving into a run."""

from contextlib import nullcontext
from copy import copy
from itertools import count
from typing import Any

import torch
from msgspec.structs import asdict
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils.metrics import smooth
from ultralytics.utils.torch_utils import select_device

from curate.errors import InputError
from curate.manifest import Manifest
from train.asca.distributed import IS_LEADER, LOCAL_RANK, PROCESSES, wait_for_all
from train.asca.monitor import Monitor
from train.asca.run import Position, Run, Scores, Tensors
from train.asca.yolo import CPU_THREADS
from train.asca.yolo.cpu import keep_freed_memory, lean_musgd
from train.asca.yolo.dataset import ManifestDataset
from train.asca.yolo.model import Detector
from train.asca.yolo.start import STEPS, DistillingCriterion, fit_convs
from train.asca.yolo.validator import Validator


def choose_device(name: str | None, amp: bool) -> torch.device:
    """The device of that name; without a name, a GPU if there is one. Under torchrun, this process's own."""
    name = name or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    if PROCESSES > 1 and name == "cuda":
        name = str(LOCAL_RANK)
    elif name != "cpu":
        names = name.split(",")
        if len(names) != PROCESSES:  # Ultralytics' own launcher would pickle the model and delete the run's folder.
            raise InputError(
                f"--device {name} needs one process for each device. Start the command with: "
                f"torchrun --standalone --nproc-per-node {len(names)} --no-python train asca ..."
            )
        name = names[LOCAL_RANK]
    try:
        device: torch.device = select_device(name, verbose=False)
    except ValueError as error:
        raise InputError(f"There is no device {name!r} here. Give --device cpu, or leave the option out.") from error
    if amp and not (device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)):
        raise InputError(f"amp needs a CUDA GPU with bfloat16, which {device} is not. Leave out --set amp=true.")
    return device


class Trainer(DetectionTrainer):
    """Trains `model` by the run's recipe, from the run's checkpoint if it has one.

    Given the `stock` network, a new run first fits its convolutions to that one's, which may then teach it.
    """

    model: Any
    ema: Any
    optimizer: Any
    validator: Any
    loss: Any
    tloss: Any

    def __init__(
        self,
        model: Detector,
        manifest: Manifest,
        run: Run,
        monitor: Monitor,
        device: torch.device,
        workers: int,
        stock: Detector | None = None,
    ) -> None:
        self.stock = stock and stock.to(device)
        self.monitor = monitor
        self.manifest = manifest
        self.run = run
        self.recipe = run.settings().recipe
        self.checkpoint = run.checkpoint() if run.checkpoint_path.exists() else None
        epochs_done = self.checkpoint[1].epochs_done if self.checkpoint else 0
        overrides: dict[str, object] = asdict(self.recipe) | {
            "model": "asca",
            "save_dir": str(run.folder),
            "device": str(device),
            "workers": workers,
            "seed": self.recipe.seed + epochs_done,  # Or a resumed run would replay its first batches.
            "amp": "bf16" if self.recipe.amp else False,  # The check that precedes float16 downloads a model.
            "augmentations": [],  # Or an installed Albumentations would add its own to the recipe.
            "nms": not model.end2end,
            "patience": 0,
            "plots": False,  # Plots download a font.
        }
        if IS_LEADER:  # Or all processes would race to remove it.
            (run.folder / "results.csv").unlink(missing_ok=True)
        wait_for_all()
        super().__init__(overrides=overrides)
        self.callbacks.clear()  # The validator shares them.
        self.model = self.detector = model
        self.best_scores = run.best()[1] if self.checkpoint else None
        torch.set_num_threads(CPU_THREADS)
        if device.type == "cpu":
            keep_freed_memory()
            self.model.to(memory_format=torch.channels_last)  # Ultralytics does so only on a GPU.

    def run_callbacks(self, event: str) -> None:
        """Not the stock ones, which send analytics and report to any experiment tracker that is installed."""
        if event == "on_train_batch_end":
            self.monitor.count_batch(total=(self.epochs - self.start_epoch) * len(self.train_loader))

    def get_dataset(self) -> dict[str, Any]:
        names = dict(enumerate(self.manifest.header.classes))
        return {"train": "train", "val": "val", "names": names, "nc": len(names), "channels": 3}

    def build_dataset(self, img_path: Any, mode: str = "train", batch: int | None = None) -> ManifestDataset:
        if self.batch_size != self.recipe.batch:  # Out of memory, Ultralytics halves the batch and comes back here.
            raise InputError(f"A batch of {self.recipe.batch} does not fit in memory. Lower --batch or --imgsz.")
        return ManifestDataset(
            self.manifest,
            img_path,
            data=self.data,
            hyp=self.args,
            imgsz=self.args.imgsz,
            batch_size=batch,
            augment=mode == "train",
            rect=mode == "val" and not self.detector.square_input,
        )

    def _build_train_pipeline(self) -> None:
        """Ultralytics learns of the other processes only here, since its own set-up for them works only on GPUs."""
        self.world_size = PROCESSES
        super()._build_train_pipeline()
        if self.stock is not None and self.checkpoint is None:
            self._fit_convs(self.stock)
        if PROCESSES > 1:  # This also gives every process the leader's weights.
            self.model = DistributedDataParallel(self.detector, find_unused_parameters=True)

    def _fit_convs(self, stock: Detector) -> None:
        batches = (self.preprocess_batch(batch)["img"] for _ in count() for batch in self.train_loader)
        explained = fit_convs(self.detector, stock, batches, STEPS)
        self.train_loader.reset()
        self.monitor.say(f"Fitted the new convolutions: they explain {explained:.0%} of the stock layers' variance")

    def get_validator(self) -> Validator:
        return Validator(self.test_loader, self.save_dir, copy(self.args), self.callbacks)

    def optimizer_step(self) -> None:
        with lean_musgd(self.optimizer) if self.device.type == "cpu" else nullcontext():
            super().optimizer_step()

    def _handle_nan_recovery(self, epoch: int) -> bool:
        """Stop before anything is saved. The stock recovery reloads a pickle."""
        if not all(tensor.isfinite().all() for tensor in (self.loss, *self.detector.state_dict().values())):
            raise InputError(
                f"{self.run.folder} diverged in epoch {epoch + 1}: its loss or weights are no longer finite. "
                "Train under another --name, with a lower --set lr0=... or without amp."
            )
        return False

    def save_model(self) -> bool:
        scores = self._scores()
        if self.best_scores is None or scores.map50_95 >= self.best_scores.map50_95:
            self.best_scores = scores
            self.run.save_best(self.ema.ema.state_dict(), scores)
        if not self.stop:  # The loop cannot resume with no epoch left, so a kill just now repeats the last one.
            state = _prefixed("model", self.detector.state_dict()) | _prefixed("ema", self.ema.ema.state_dict())
            for index, buffers in self.optimizer.state_dict()["state"].items():
                state |= _prefixed(f"optimizer.{index}", buffers)
            self.run.save_checkpoint(state, Position(scores.epoch, self.ema.updates, self.csv.read_text()))
        losses = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in self.tloss.items())
        accuracy = f"mAP50 {scores.map50:.3f}, mAP50-95 {scores.map50_95:.3f}"
        self.monitor.say(f"Epoch {scores.epoch}/{self.epochs}: {losses}; val {accuracy}")
        return True

    def resume_training(self, ckpt: None) -> None:
        """Ultralytics calls this last in its set-up, also for a new run."""
        self.detector.criterion = self.detector.init_criterion()
        if self.stock and self.detector.variant.start == "distilled":
            self.detector.criterion = DistillingCriterion(self.detector.criterion, self.stock)
        if self.checkpoint is None:
            return
        state, position = self.checkpoint
        self.monitor.say(f"Resuming {self.run.folder} after epoch {position.epochs_done} of {self.epochs}")
        self.start_epoch = position.epochs_done
        self.csv.write_text(position.results_csv)
        self.detector.load_state_dict(_under("model", state))
        self.ema.ema.load_state_dict(_under("ema", state))
        self.ema.updates = position.ema_updates
        indices = {name.partition(".")[0] for name in _under("optimizer", state)}
        buffers = {int(index): _under(f"optimizer.{index}", state) for index in indices}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": buffers})
        if self.detector.end2end:  # Each epoch moves weight from one branch of the loss to the other.
            for _ in range(position.epochs_done):
                self.detector.criterion.update()

    def final_eval(self) -> None:
        """Nothing to do: the best weights were saved with their scores."""

    def _scores(self) -> Scores:
        boxes = self.validator.metrics.box
        best_f1 = smooth(boxes.f1_curve.mean(0), 0.1).argmax()  # Where Ultralytics takes precision and recall.
        return Scores(
            epoch=self.epoch + 1,
            precision=float(boxes.mp),
            recall=float(boxes.mr),
            threshold=float(boxes.px[best_f1]),
            map50=float(boxes.map50),
            map50_95=float(boxes.map),
        )


def _prefixed(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}.")
    }
