import logging
import re

import numpy as np
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.utils import LOGGER

import curate
from curate.verification import open_dataset
from train.asca.weights import read_weights
from train.asca.yolo.dataset import ManifestDataset


def test_it_trains_from_a_moved_dataset_and_reads_what_our_trainer_reads(tmp_path, monkeypatch, caplog):
    origin = tmp_path / "project"
    origin.mkdir()
    curate.ingest(curate.draw_demo(tmp_path / "sources").sources, project=origin)
    curate.split(project=origin)
    project = origin.rename(tmp_path / "moved here")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ultralytics.data.utils.check_font", lambda name: None)  # It would download one.
    monkeypatch.setattr(LOGGER, "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, LOGGER.name)

    yolo = YOLO("yolo26n.yaml")
    yolo.train(
        data=project / "dataset/data.yaml",
        project=tmp_path,
        epochs=1,
        imgsz=64,
        batch=32,
        amp=False,
        plots=False,
        device="cpu",
    )

    assert "1 epochs completed" in caplog.text
    assert [record.message for record in caplog.records if record.levelno >= logging.WARNING] == []
    # Ultralytics reports each image or label that it drops or repairs on a line that names the file.
    assert re.findall(r".*images[/\\](?:train|val)[/\\].*", caplog.text) == []
    assert read_weights(yolo.trainer.best).keys() == yolo.model.state_dict().keys()
    with open_dataset(project) as manifest:
        for part, loader in (("train", yolo.trainer.train_loader), ("val", yolo.trainer.test_loader)):
            ours = ManifestDataset(manifest, part, data=yolo.trainer.data, hyp=get_cfg())
            theirs = {label["im_file"]: label for label in loader.dataset.labels}
            assert sorted(theirs) == sorted(ours.im_files)
            for index, label in enumerate(ours.labels):
                assert label["shape"] == ours.load_image(index)[1]
                for key in ("cls", "bboxes"):
                    np.testing.assert_allclose(label[key], theirs[label["im_file"]][key], atol=1e-5)
