"""Pretrained weights from their hub, on real photographs."""

from zipfile import ZipFile

import curate
from tests.helpers import write_files
from train.wavelet.training import train_wavelet


def test_mobilenet_tells_fire_from_a_few_examples(real_data, project):
    with ZipFile(real_data / "deepfire.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))[::24]
        source = write_files(project / "source", {name: archive.read(name) for name in names})
    curate.ingest([source], project=project, classes=["fire", "nofire"])
    curate.split(project=project, ratio="1:1:0")
    summary = train_wavelet(project, overrides={"backbone": "mobilenet", "band_size": 128}, cv=[])
    assert summary.images > 30
    assert summary.accuracy >= 0.9
