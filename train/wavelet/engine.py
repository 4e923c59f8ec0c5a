"""Runs a frozen torch module over arrays, as fast as the device allows."""

import copy
import io
import warnings
from collections.abc import Callable

import numpy as np
import onnxruntime
import torch
from torch import nn

from curate.arrays import Floats
from curate.errors import InputError

Runner = Callable[[Floats], Floats]


def find_device(name: str | None) -> torch.device:
    name = name or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:
        device = torch.device(f"cuda:{name}" if name.isdecimal() else name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # Each backend has its own way to be absent.
        raise InputError(f"There is no device {name!r} here. Give --device cpu, or leave the option out.") from error
    return device


def make_runner(module: nn.Module, side: int, device: torch.device) -> Runner:
    """For batches of RGB squares. Many threads may call it at once, and on a CPU each call keeps to its own."""
    return _onnx_runner(module, side) if device.type == "cpu" else _torch_runner(module, device)


def _onnx_runner(module: nn.Module, side: int) -> Runner:
    """One picture at a time stays in a core's cache, which is faster than a batch."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # Torch prefers its newer exporter, which is much slower.
        torch.onnx.export(module, (torch.zeros(1, 3, side, side),), graph, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.getvalue(), options, ["CPUExecutionProvider"])
    return lambda batch: np.concatenate([session.run(None, {"x": picture[None]})[0] for picture in batch])


def _torch_runner(module: nn.Module, device: torch.device) -> Runner:
    on_device = copy.deepcopy(module).to(device)

    @torch.inference_mode()
    def run(batch: Floats) -> Floats:
        return np.asarray(on_device(torch.from_numpy(batch).to(device)).cpu())

    return run
