import pytest
from click.testing import CliRunner

import tests.training.conftest  # noqa: F401  Keeps Ultralytics out of the user's cache.
from tests.deploy.patches import write_patch_finder
from train.cli import main


@pytest.fixture(scope="session")
def finder(tmp_path_factory):
    return write_patch_finder(tmp_path_factory.mktemp("finder") / "finder.onnx")


@pytest.fixture
def train(tmp_path, monkeypatch):
    """The program, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
