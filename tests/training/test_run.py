from pathlib import Path

import pytest
import torch
from msgspec.structs import replace

from curate.errors import InputError
from curate.manifest import read_manifest
from train.asca.run import Position, Result, Settings, open_run
from train.asca.settings import Recipe, Variant

SETTINGS = Settings(
    variant=Variant(), recipe=Recipe(), classes=("fire",), images_sha256="a", resize=None, weights_sha256=None
)
RESULT = Result(epoch=1, precision=1, recall=1, threshold=1, map50=1, map50_95=1, parameters=1, transferred=0)


@pytest.fixture
def enter(tmp_path, small_project):
    def enter(settings=SETTINGS):
        with open_run(tmp_path / "run", settings, read_manifest(small_project)) as run:
            return run

    return enter


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"recipe": Recipe(epochs=5)}, "epochs was 100, not 5"),
        ({"variant": Variant(stem="literal")}, "stem was colour, not literal"),
        ({"images_sha256": "b"}, "images_sha256 was a, not b"),
        ({"weights_sha256": "c"}, "weights_sha256 was None, not c"),
    ],
)
def test_a_run_with_work_in_it_keeps_its_settings(enter, finished, change, message):
    run = enter()
    run.save_checkpoint({"w": torch.ones(1)}, Position(1, 1, ""))
    if finished:
        run.finish(RESULT)

    with pytest.raises(InputError, match=message):
        enter(replace(SETTINGS, **change))
    assert enter().settings() == SETTINGS


def test_a_run_without_an_epoch_starts_again(enter):
    smaller = replace(SETTINGS, recipe=Recipe(batch=2))
    enter()

    assert enter(smaller).settings() == smaller


def test_a_run_in_use_is_refused(enter, tmp_path, small_project):
    with open_run(tmp_path / "run", SETTINGS, read_manifest(small_project)), pytest.raises(InputError, match="Another"):
        enter()


def test_someone_elses_folder_is_refused(enter, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/results.csv").write_text("mine")

    with pytest.raises(InputError, match="not a run's"):
        enter()


def test_a_damaged_checkpoint_is_named(enter):
    run = enter()
    run.save_checkpoint({"w": torch.ones(9)}, Position(1, 1, ""))
    run.checkpoint_path.write_bytes(run.checkpoint_path.read_bytes()[:-4])

    with pytest.raises(InputError, match=r"checkpoint\.safetensors is missing or damaged"):
        run.checkpoint()


def test_what_a_kill_left_half_written_is_removed(enter, monkeypatch):
    run = enter()
    with monkeypatch.context() as killed:
        killed.setattr(Path, "replace", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_, **__: None)
        run.save_checkpoint({"w": torch.ones(1)}, Position(1, 1, ""))
    (leftover,) = run.checkpoint_path.parent.iterdir()

    enter()

    assert not leftover.exists()


def test_a_later_format_is_refused(enter):
    run = enter()
    run.settings_path.write_text('{"format_version": 2}')

    with pytest.raises(InputError, match="format version 2"):
        run.settings()
