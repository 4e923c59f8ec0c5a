import os
import shutil
from pathlib import Path

import pytest

import curate


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture(scope="session")
def split_demo(tmp_path_factory):
    """The demo data in `sources/`, ingested and split. Do not change it: use `demo_project`."""
    folder = tmp_path_factory.mktemp("demo")
    curate.ingest(curate.draw_demo(folder / "sources").sources, project=folder)
    curate.split(project=folder)
    return folder


@pytest.fixture
def demo_project(split_demo, tmp_path):
    return shutil.copytree(split_demo, tmp_path / "demo")


@pytest.fixture(scope="session")
def real_data():
    if "WILDFIRE_DATA" not in os.environ:
        pytest.skip("WILDFIRE_DATA does not name the folder of real datasets")
    return Path(os.environ["WILDFIRE_DATA"])
