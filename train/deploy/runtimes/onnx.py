"""ONNX Runtime. The model is one file, with the card among its metadata."""

from pathlib import Path

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from curate.errors import InputError
from train.deploy.card import REMEDY, Card, read_card
from train.deploy.runtimes import MOST_STREAMS, Engine

DAMAGE = (failures.Fail, failures.InvalidArgument, failures.InvalidGraph, failures.InvalidProtobuf)


class Model:
    runtime = f"ONNX Runtime {onnxruntime.__version__}"
    any_shape = False
    most_streams = MOST_STREAMS

    def __init__(self, path: Path) -> None:
        self.path = path
        session = self._session(1, onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL)
        self.card = read_card(session.get_modelmeta().custom_metadata_map, path)

    def start(self, threads: int, streams: int) -> Engine:
        # The callers share one pool of helpers, and the count includes one caller.
        session = self._session(threads - streams + 1, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL)
        name = session.get_inputs()[0].name
        return lambda images: session.run(None, {name: images})[0]

    def _session(self, threads: int, level: onnxruntime.GraphOptimizationLevel) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.graph_optimization_level = threads, level
        options.enable_mem_pattern = False  # It would nearly double each stream's memory, and saves no time.
        # Or idle threads would spin on the cores that decode the next image.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            return onnxruntime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        except DAMAGE as error:
            raise InputError(f"{self.path} is damaged, or is no ONNX model ({error}). {REMEDY}") from error


def write(graph: bytes, card: Card, path: Path) -> None:
    path.write_bytes(graph)
