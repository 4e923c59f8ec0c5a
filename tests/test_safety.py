"""Nothing is lost: kills, full disks, rival commands, missing sources and people's own files."""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import curate
from curate import InputError
from curate.files import sha256
from curate.recipe import changed
from curate.verification import open_dataset
from curate.workspace import open_workspace
from tests.helpers import command, rows_of, run, scene, snapshot, stills, write_files, yolo_source

RESPLIT = ("split", "--fresh", "--seed", "5")
# Runs a command and kills the process, with no clean-up, just before its nth rename.
DYING = """
import itertools, os, sys
from curate.cli import main
count, fatal = itertools.count(), int(sys.argv.pop(1))
sys.addaudithook(lambda event, _: os._exit(9) if event == "os.rename" and next(count) == fatal else None)
main()
"""


def state(project):
    return snapshot(project / "data_manifests"), snapshot(project / "dataset")


@pytest.fixture
def small(project):
    curate.ingest(yolo_source(project / "source", stills(8)), project=project)
    curate.split(project=project)
    return project


@pytest.fixture
def resplit(small, tmp_path):
    """The state that RESPLIT leads to."""
    curate.split(project=shutil.copytree(small, tmp_path / "twin"), fresh=True, seed=5)
    assert state(tmp_path / "twin") != state(small)
    return state(tmp_path / "twin")


def label_of(name, project):
    row = rows_of(project)[name]
    return project / row.path.replace("images", "labels", 1).replace(".jpg", ".txt")


def test_a_kill_at_each_step_of_the_commit_leaves_the_old_state_or_the_new(small, resplit, tmp_path):
    before, outcomes = state(small), []
    for step in range(20):
        victim = shutil.copytree(small, tmp_path / f"victim{step}")
        status = subprocess.run(
            [sys.executable, "-c", DYING, str(step), "-C", victim, *RESPLIT], check=False
        ).returncode
        assert curate.verify(project=victim).ok
        outcomes.append([before, resplit].index(state(victim)))
        if status == 0:
            break
    assert (status, outcomes[0], outcomes[-2]) == (0, 0, 1)


def test_kills_at_random_moments_leave_a_good_dataset_and_the_next_run_finishes(small, resplit):
    rng, before = random.Random(0), state(small)
    shutil.rmtree(small / ".curate")
    for _ in range(8):
        with subprocess.Popen(command(small, *RESPLIT)) as process:
            time.sleep(rng.uniform(0.3, 1.0))
            process.kill()
        assert curate.verify(project=small).ok
        assert state(small)[1] in (before[1], resplit[1])
    assert run(small, *RESPLIT).returncode == 0
    assert state(small)[1] == resplit[1]


def test_the_run_after_a_kill_does_not_measure_again(small, resplit, monkeypatch):
    shutil.rmtree(small / ".curate")
    assert subprocess.run([sys.executable, "-c", DYING, "0", "-C", small, *RESPLIT], check=False).returncode == 9
    monkeypatch.setattr("curate.imaging.scan.scan_image", None)
    monkeypatch.setattr("curate.groups.pictures.search.detect_keypoints", None)
    curate.split(project=small, fresh=True, seed=5)
    assert state(small) == resplit


@pytest.mark.parametrize("room", [1000, 20_000])
def test_a_full_disk_is_an_error_that_changes_nothing(room, small, resplit):
    resource = pytest.importorskip("resource")
    before = state(small)
    result = run(small, *RESPLIT, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert (result.returncode, "Traceback" in result.stderr, str(small) in result.stderr) == (2, False, True)
    assert state(small) == before
    assert run(small, *RESPLIT).returncode == 0
    assert state(small) == resplit


def test_a_dataset_folder_that_cannot_be_renamed_cancels_the_split(small, monkeypatch):
    def rename_as_windows_does(path, target, rename=Path.rename):
        if path.name == "dataset":
            raise PermissionError("the folder is open in another program")
        return rename(path, target)

    before = state(small)
    with monkeypatch.context() as patch, pytest.raises(PermissionError):  # noqa: PT012
        patch.setattr(Path, "rename", rename_as_windows_does)
        curate.split(project=small, fresh=True, seed=5)
    assert curate.verify(project=small).ok
    assert state(small) == before


def test_two_commands_at_once_both_take_effect(project, tmp_path):
    sources = [yolo_source(tmp_path / f"s{n}", stills(5, 100 + 5 * n)) for n in range(3)]
    processes = [subprocess.Popen(command(project, "ingest", source)) for source in sources]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(rows_of(project)) == 15


def test_an_edit_of_the_recipe_during_a_command_is_not_overwritten(small):
    recipe = small / "data_manifests/sources.yaml"
    with open_workspace(small, lambda stored: changed(stored, distance=4)) as workspace:
        recipe.write_text(recipe.read_text() + "    synthetic: true\n")
        with pytest.raises(InputError, match="edited while"):
            workspace.commit({})
    assert "synthetic" in recipe.read_text()


def test_a_split_says_so_while_a_trainer_reads_the_dataset(small):
    with open_dataset(small):
        result = run(small, *RESPLIT)
        assert (result.returncode, "in use" in result.stderr) == (2, True)
        assert run(small, "verify").returncode == 0
    assert run(small, *RESPLIT).returncode == 0


def test_a_changed_source_is_noticed_and_the_dataset_stays_good_until_the_split(small):
    write_files(
        small / "source", {"images/still100.jpg": scene(7), "labels/still101.txt": "", "images/new.jpg": scene(8)}
    )
    curate.ingest(project=small)
    assert rows_of(small)["new.jpg"].status == "unlabelled"
    assert curate.verify(project=small).ok
    with pytest.raises(InputError, match="changed since its split"), open_dataset(small):
        pass
    curate.split(project=small)
    assert label_of("still101.jpg", small).read_text() == ""
    assert (small / rows_of(small)["still100.jpg"].path).read_bytes() == (
        small / "source/images/still100.jpg"
    ).read_bytes()
    assert len(list(small.glob("dataset/images/*/*"))) == 8


@pytest.mark.parametrize("mount_point_remains", [False, True])
def test_an_unplugged_source_is_an_error(mount_point_remains, small):
    before = state(small)
    shutil.rmtree(small / "source")
    if mount_point_remains:
        (small / "source").mkdir()
    with pytest.raises(InputError, match="disk"):
        curate.split(project=small)
    assert state(small) == before


def test_a_colleague_rebuilds_the_same_dataset_without_deciding_again(small, tmp_path, monkeypatch):
    colleague = tmp_path / "colleague"
    shutil.copytree(small / "data_manifests", colleague / "data_manifests")
    curate.ingest(shutil.copytree(small / "source", tmp_path / "downloads/source"), project=colleague)
    monkeypatch.setattr("curate.commands.split.decide", None)
    curate.split(project=colleague)
    assert snapshot(colleague / "dataset") == snapshot(small / "dataset")
    assert curate.read_manifest(colleague).rows == curate.read_manifest(small).rows


def test_another_dataset_does_not_replace_an_unplugged_source_of_its_name(small, tmp_path):
    shutil.rmtree(small / "source")
    with pytest.raises(InputError, match="none of the images"):
        curate.ingest(yolo_source(tmp_path / "source", stills(3, 200)), project=small)


def test_verify_names_each_difference(small):
    image, label = small / rows_of(small)["still100.jpg"].path, label_of("still101.jpg", small)
    image.unlink()
    label.write_text("")
    write_files(small / "dataset", {"images/train/stray.jpg": scene(1), "labels/train.cache": b"x", "notes.md": "x"})
    result = run(small, "verify", "--json")
    found = [
        [small / "dataset" / name for name in json.loads(result.stdout)[key]] for key in ("missing", "changed", "extra")
    ]
    assert (result.returncode, found) == (1, [[image], [label], [small / "dataset/images/train/stray.jpg"]])


@pytest.mark.parametrize("name", ["manifest.json", "history.jsonl"])
def test_a_newer_format_is_refused(name, small):
    path = small / "data_manifests" / name
    path.write_text(path.read_text().replace('"format_version":', '"format_version":9, "x":'))
    before = state(small)
    with pytest.raises(InputError, match=f"{name}.*format version 9.*Upgrade"):
        curate.split(project=small)
    assert state(small) == before


def test_split_keeps_other_peoples_files(small):
    theirs = {"notes.md": b"mine", "images/train/mine.jpg": b"mine too"}
    write_files(small / "dataset", theirs)
    curate.split(project=small, fresh=True, seed=5)
    assert theirs.items() <= snapshot(small / "dataset").items()


def test_a_split_notices_an_edited_image_that_it_has_stamped(demo_project):
    curate.split(project=demo_project, seed=1, fresh=True)
    image = max((demo_project / "dataset/images/train").iterdir(), key=lambda path: path.stat().st_size)
    assert sha256(image.read_bytes()) in (demo_project / ".curate/dataset.stamps").read_text()
    image.write_bytes(image.read_bytes()[::-1])
    with pytest.raises(InputError, match=image.name):
        curate.split(project=demo_project)


def test_a_dataset_folder_that_is_someone_elses_is_not_overwritten(project):
    curate.ingest(yolo_source(project / "source", stills(3)), project=project)
    write_files(project / "dataset", {"data.yaml": "mine"})
    with pytest.raises(InputError, match=r"data\.yaml"):
        curate.split(project=project)
    assert snapshot(project / "dataset") == {"data.yaml": b"mine"}


def test_export_keeps_other_peoples_files_and_edits(small, tmp_path):
    out = write_files(tmp_path / "out", {"notes.md": "mine"})
    curate.export(out, "voc", project=small)
    curate.export(out, "coco", project=small)
    assert {path.suffix for path in out.rglob("*.*")} == {".md", ".jpg", ".json"}
    (out / "train/_annotations.coco.json").write_text("edited")
    with pytest.raises(InputError, match=r"_annotations\.coco\.json"):
        curate.export(out, "coco", project=small)
    with pytest.raises(InputError, match="overlaps"):
        curate.export(small / "source/coco", "coco", project=small)


class TestEditingInsideTheDataset:
    def test_edits_stop_a_split_until_adopted_and_then_survive_every_split(self, small):
        # LabelImg saves its own list of classes, and numbers the boxes by it.
        label = label_of("still100.jpg", small)
        label.write_bytes(b"2 0.25 0.25 0.1 0.1\r\n")
        label.with_name("classes.txt").write_text("dog\nfire\nsmoke\n")
        (small / rows_of(small)["still101.jpg"].path).unlink()
        with pytest.raises(InputError, match="curate adopt"):
            curate.split(project=small)
        assert label.read_bytes().startswith(b"2 ")

        summary = curate.adopt(project=small)
        assert (summary.relabelled, summary.excluded) == (1, 1)
        assert (curate.adopt(project=small).relabelled, curate.adopt(project=small).excluded) == (0, 0)
        curate.split(project=small)
        shutil.rmtree(small / ".curate")
        curate.split(project=small, fresh=True, seed=3)
        assert label_of("still100.jpg", small).read_text() == "1 0.250000 0.250000 0.100000 0.100000\n"
        assert rows_of(small)["still101.jpg"].status == "excluded"
        assert curate.verify(project=small).ok

    def test_edits_on_letterboxed_images_go_back_to_the_source_frame(self, small):
        curate.split(project=small, resize=384)
        label_of("still100.jpg", small).write_text("0 0.5 0.5 0.5 0.333333\n")
        curate.adopt(project=small)
        curate.split(project=small, resize=0)
        assert rows_of(small)["still100.jpg"].boxes[0].xyxy == pytest.approx((0.25, 0.25, 0.75, 0.75), abs=1e-5)

    def test_a_faulty_edit_is_named_and_nothing_is_adopted(self, small):
        label_of("still100.jpg", small).write_text("")
        label_of("still101.jpg", small).write_text("0 .5 .5 .1 .1\n5 .5 .5 .1 .1\n")
        with pytest.raises(InputError, match=r"still101.*line 2"):
            curate.adopt(project=small)
        assert not (small / "data_manifests/decisions.jsonl").exists()
