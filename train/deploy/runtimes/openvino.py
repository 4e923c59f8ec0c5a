"""OpenVINO, on the CPU."""

from functools import partial
from pathlib import Path

import openvino

from train.deploy.card import Card
from train.deploy.runtimes import MOST_STREAMS, Engine, graph_and_weights
from train.deploy.runtimes.sidecar import read_sidecar, write_sidecar

_files = partial(graph_and_weights, "openvino")


class Model:
    runtime = f"OpenVINO {openvino.__version__.partition('-')[0]}"
    any_shape = False
    most_streams = MOST_STREAMS

    def __init__(self, path: Path) -> None:
        self.path = path
        self.card = read_sidecar(path, *_files(path))

    def start(self, threads: int, streams: int) -> Engine:
        settings = {
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": streams,
            # No coarser than it was checked. Left to itself, OpenVINO takes 16 bits wherever it can.
            "INFERENCE_PRECISION_HINT": "bf16" if self.card.precision == "bf16" and has_bfloat16() else "f32",
            "ENABLE_CPU_PINNING": False,  # the cores also decode
        }
        compiled = openvino.Core().compile_model(_files(self.path)[0], "CPU", settings)
        return lambda images: compiled.create_infer_request().infer(images, share_inputs=True)[0]


def has_bfloat16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def write(graph: bytes, card: Card, path: Path) -> None:
    path.mkdir()
    openvino.save_model(openvino.Core().read_model(graph), _files(path)[0], compress_to_fp16=False)
    write_sidecar(path, card, *_files(path))
