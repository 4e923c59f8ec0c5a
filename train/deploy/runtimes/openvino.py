"""OpenVINO, on the CPU."""

from pathlib import Path

import openvino

from train.deploy.card import Card
from train.deploy.runtimes import GRAPH_FILES, MOST_STREAMS, Engine
from train.deploy.runtimes.sidecar import read_sidecar, write_sidecar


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
            "INFERENCE_PRECISION_HINT": "f32",  # as it was checked; some processors would choose 16 bits
            "ENABLE_CPU_PINNING": False,  # the cores also decode
        }
        compiled = openvino.Core().compile_model(_files(self.path)[0], "CPU", settings)
        return lambda images: compiled.create_infer_request().infer(images, share_inputs=True)[0]


def write(graph: bytes, card: Card, path: Path) -> None:
    path.mkdir()
    openvino.save_model(openvino.Core().read_model(graph), _files(path)[0], compress_to_fp16=False)
    write_sidecar(path, card, *_files(path))


def _files(folder: Path) -> tuple[Path, Path]:
    graph = folder / GRAPH_FILES["openvino"]
    return graph, graph.with_suffix(".bin")
