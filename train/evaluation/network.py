"""A run's PyTorch model as a detector of whole images."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from statistics import median

import numpy as np
import torch
from msgspec import Struct

from curate.arrays import Bytes
from curate.files import StrPath
from train import runs
from train.asca.run import Run
from train.asca.training import load_model
from train.asca.yolo import CPU_THREADS
from train.asca.yolo.trainer import choose_device
from train.evaluation.letterbox import Fitted, fit
from train.evaluation.matching import Boxes

BATCH = 8
WARM_UP_CALLS, TIMED_CALLS = 2, 9


class Cost(Struct, frozen=True, kw_only=True):
    """For one square image of `imgsz`. `fps` is from tensor to boxes, one image at a time."""

    parameters: int
    gflops: float
    fps: float
    imgsz: int
    device: str


def find_run(run: StrPath, project: StrPath) -> Run:
    return Run(runs.find_run(run, project).folder)


class Network:
    def __init__(self, run: Run, device: str | None = None) -> None:
        settings = run.settings()
        self.classes, self.imgsz = settings.classes, settings.recipe.imgsz
        self.device = choose_device(device, amp=False)
        torch.set_num_threads(CPU_THREADS)
        self.model = load_model(run.folder).to(self.device)
        self._fast = self.model.fused()

    def fit(self, rgb: Bytes) -> Fitted:
        return fit(rgb, self.imgsz, self.model.square_input)

    def as_tensor(self, batch: Sequence[Fitted]) -> torch.Tensor:
        return torch.from_numpy(np.stack([image.rgb for image in batch])).to(self.device).permute(0, 3, 1, 2) / 255

    def detect(self, images: Iterable[Bytes]) -> Iterator[Boxes]:
        # Only equal shapes share a batch, so an image's boxes do not depend on its neighbours.
        for _, alike in groupby(map(self.fit, images), key=lambda image: image.rgb.shape):
            while batch := list(islice(alike, BATCH)):
                for image, rows in zip(batch, self._fast.detect(self.as_tensor(batch)), strict=True):
                    yield image.boxes(rows.cpu().numpy())

    def cost(self, example: Bytes) -> Cost:
        """Timed on a real image, since the time of NMS depends on what there is to see."""
        square, seconds = self.as_tensor([fit(example, self.imgsz, square=True)]), []
        for _ in range(WARM_UP_CALLS + TIMED_CALLS):
            start = time.perf_counter()
            self._fast.detect(square)[0].cpu()  # The copy waits for a GPU.
            seconds.append(time.perf_counter() - start)
        return Cost(
            parameters=self.model.count_parameters(),
            gflops=self.model.count_gflops(self.imgsz),
            fps=1 / median(seconds[WARM_UP_CALLS:]),
            imgsz=self.imgsz,
            device=str(self.device),
        )
