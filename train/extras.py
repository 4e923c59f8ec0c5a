"""Runs the code that needs an optional install."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from curate.errors import InputError

_TRAINING = "huggingface_hub matplotlib onnx onnxslim pywt safetensors scipy sklearn timm torch torchvision ultralytics"
EXTRAS = dict.fromkeys(_TRAINING.split(), "train") | {
    "ncnn": "ncnn",
    "onnxruntime": "edge",
    "openvino": "openvino",
    "pnnx": "pnnx",
    "psutil": "edge",
}


@contextmanager
def naming_missing_extra() -> Iterator[None]:
    """Turns the failure to import an optional library into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        raise InputError(
            f"This needs {error.name}, which is not installed. "
            f'In the repository, run: pip install ".[{EXTRAS[error.name]}]"'
        ) from error


@contextmanager
def train_extra() -> Iterator[None]:
    """For code that needs the `train` extra. Ultralytics logs to standard output, which is the summary's."""
    with naming_missing_extra(), redirect_stdout(sys.stderr):
        yield
