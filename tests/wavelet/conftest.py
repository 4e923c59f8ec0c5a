import shutil

import pytest

from tests.wavelet.projects import SMALL, make_classifier_run, write_weights
from train.wavelet.training import train_wavelet


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    return write_weights(tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    """Do not change it: use `trained`."""
    return make_classifier_run(tmp_path_factory.mktemp("classes"))[0]


@pytest.fixture
def trained(trained_once, tmp_path):
    """A project with a run named `wavelet`, and every feature of train and val in its cache."""
    return shutil.copytree(trained_once, tmp_path / "trained")


@pytest.fixture
def train(weights):
    def train(project, overrides=(), **options):
        return train_wavelet(project, overrides=SMALL | dict(overrides), **{"weights": weights, "cv": []} | options)

    return train


@pytest.fixture
def reads(monkeypatch):
    """The rows whose pixels have been read, for features or for fine-tuning."""
    from train.wavelet.preprocessing import read_prepared

    rows = []

    def read(dataset, row, side):
        rows.append(row)
        return read_prepared(dataset, row, side)

    monkeypatch.setattr("train.wavelet.features.read_prepared", read)
    monkeypatch.setattr("train.wavelet.tuning.read_prepared", read)
    return rows
