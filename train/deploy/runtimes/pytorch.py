"""PyTorch, for a run that has not been exported."""

import torch

from curate.arrays import Floats
from train.asca.yolo.trainer import choose_device
from train.deploy.runtimes import Engine
from train.deploy.trained import load_trained
from train.runs import RunFolder


class Model:
    most_streams = 1  # The head keeps state between calls.

    def __init__(self, run: RunFolder, imgsz: int | None, device: str | None) -> None:
        self.path = run.folder
        self._device = choose_device(device, amp=False)
        self.runtime = f"PyTorch {torch.__version__} on {self._device}"
        module, self.card, self.any_shape = load_trained(run, imgsz)
        self._module = module.to(self._device)

    def start(self, threads: int, streams: int) -> Engine:
        torch.set_num_threads(threads)

        @torch.inference_mode()
        def run(images: Floats) -> Floats:
            tensor = torch.from_numpy(images).to(self._device, memory_format=torch.channels_last)
            output: Floats = self._module(tensor).cpu().numpy()
            return output

        return run
