import os
import tempfile

import pytest

from tests.training.projects import make_project

# Set before Ultralytics is imported, and inherited by subprocesses, so that no test touches the user's cache.
_torch_home = tempfile.TemporaryDirectory()
os.environ["TORCH_HOME"] = _torch_home.name

import train.asca.yolo  # noqa: E402, F401


@pytest.fixture(scope="session")
def small_project(tmp_path_factory):
    """Tests that change it work on a copy."""
    return make_project(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def yolo26n(tmp_path_factory):
    """An 80-class YOLO26n with no value left at its default, and its checkpoint as Ultralytics saves it."""
    import torch
    from ultralytics import YOLO

    yolo = YOLO("yolo26n.yaml")
    for tensor in yolo.model.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_((tensor + 0.01 + 0.01 * torch.rand_like(tensor)).half())
    path = tmp_path_factory.mktemp("weights") / "it's yolo26n.pt"
    yolo.save(path)
    return yolo.model, path
