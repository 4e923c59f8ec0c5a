"""NCNN, for ARM boards. Writing a model also needs its converter, pnnx."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import ncnn
import numpy as np

from curate.arrays import Floats
from curate.errors import InputError
from train.deploy.card import Card
from train.deploy.runtimes import MOST_STREAMS, Engine, graph_and_weights
from train.deploy.runtimes.sidecar import read_sidecar, write_sidecar

_files = partial(graph_and_weights, "ncnn")


class Model:
    runtime = f"NCNN {ncnn.__version__}"
    any_shape = False
    most_streams = MOST_STREAMS

    def __init__(self, path: Path) -> None:
        self.path = path
        self.card = read_sidecar(path, *_files(path))

    def start(self, threads: int, streams: int) -> Engine:
        net, (graph, weights) = ncnn.Net(), _files(self.path)
        net.opt.num_threads = threads // streams
        # As it was checked. Newer ARM processors would otherwise compute in 16 bits.
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        if net.load_param(str(graph)) or net.load_model(str(weights)):
            raise self._failure()

        def run(images: Floats) -> Floats:
            with net.create_extractor() as extractor:
                extractor.input(net.input_names()[0], ncnn.Mat(images[0]))
                failed, output = extractor.extract(net.output_names()[0])
                if failed:
                    raise self._failure()
                return np.array(output)[None]

        return run

    def _failure(self) -> InputError:
        return InputError(f"{self.runtime} cannot run the network in {self.path.name}. Export it as ONNX instead.")


def write(graph: bytes, card: Card, path: Path) -> None:
    import pnnx

    path.mkdir()
    # pnnx leaves scripts beside its input, and its Python wrapper would run them.
    with TemporaryDirectory() as scratch:
        Path(scratch, "model.onnx").write_bytes(graph)
        done = subprocess.run([pnnx.EXEC_PATH, "model.onnx", "fp16=0"], cwd=scratch, capture_output=True, check=False)
        if done.returncode:
            raise InputError(f"pnnx cannot convert this network (status {done.returncode}). Export it as ONNX instead.")
        for file in _files(path):
            shutil.copyfile(Path(scratch, file.name), file)
    write_sidecar(path, card, *_files(path))
