import shutil

import pytest

import curate
import tests.training.conftest  # noqa: F401  Keeps Ultralytics out of the user's cache.
from tests.evaluation.scenes import PatchFinder, add_run, patch_source


@pytest.fixture(scope="session")
def split_patches(tmp_path_factory):
    """Forty stills and three videos of four frames, with a run named `first`."""
    folder = tmp_path_factory.mktemp("patches")
    curate.ingest([patch_source(folder / "source", range(40), videos=range(40, 43))], project=folder)
    curate.split(project=folder, ratio="2:1:1")
    add_run(folder, "first")
    return folder


@pytest.fixture
def patches(split_patches, tmp_path):
    return shutil.copytree(split_patches, tmp_path / "patches")


@pytest.fixture
def patch_finder(monkeypatch):
    """Puts a detector whose answers are known in the place of every run's network."""
    monkeypatch.setattr("train.evaluation.network.load_model", PatchFinder)
    monkeypatch.setattr("train.evaluation.resampling.RESAMPLES", 100)  # For speed.
