"""Runs the code that needs an optional install."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from curate.errors import InputError


@contextmanager
def train_extra() -> Iterator[None]:
    """For code that needs the `train` extra. Ultralytics logs to standard output, which is the summary's."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except ModuleNotFoundError as error:
        if error.name not in ("safetensors", "scipy", "torch", "torchvision", "ultralytics"):
            raise
        raise InputError(
            f'Training needs {error.name}, which is not installed. In the repository, run: pip install ".[train]"'
        ) from error
