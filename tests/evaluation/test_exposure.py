"""No score comes from an image or a scene that the run trained on, however the project has changed since."""

import shutil
from itertools import cycle

import pytest
from PIL import Image, ImageOps

import curate
from curate import InputError, read_manifest
from curate.files import sha256
from tests.evaluation.scenes import add_run, patch_source
from tests.helpers import yolo_source
from train.asca.run import Run
from train.evaluation.compare import compare
from train.evaluation.evaluate import evaluate
from train.evaluation.exposure import find_exposure

pytestmark = pytest.mark.usefixtures("patch_finder")


def paths(project, part):
    return {row.source_path.rpartition(".")[0] for row in read_manifest(project).part(part)}


def forbidden(project, run="first"):
    dataset = read_manifest(project)
    exposure = find_exposure(Run(project / "runs" / run), dataset)
    return {row.source_path.rpartition(".")[0] for row in dataset.rows if exposure.forbids(row)}


def test_a_fresh_split_is_refused_unless_the_seen_images_are_skipped(patches):
    trained, tested = paths(patches, "train"), paths(patches, "test")
    curate.split(project=patches, fresh=True, seed=1)
    seen = trained & paths(patches, "test")
    with pytest.raises(InputError, match=f"trained on {len(seen)} images now in test.*--skip-seen"):
        evaluate("first", project=patches, part="test")
    result = evaluate("first", project=patches, part="test", skip_seen=True)
    assert (result.skipped, result.images) == (len(seen), len(paths(patches, "test") - trained))
    assert any("helped to choose its epoch" in note for note in result.notes)
    add_run(patches, "second")
    assert compare("second", "first", project=patches, part="test").images == len(tested & paths(patches, "test"))


def test_trained_images_are_known_after_copies_replace_them(patches):
    trained, tested = paths(patches, "train"), paths(patches, "test")
    for path, change in zip(sorted((patches / "source/images").iterdir()), cycle([Image.Image.copy, ImageOps.mirror])):
        change(Image.open(path)).save(path.with_suffix(".jpg"), quality=90)
        path.unlink()
    curate.split(project=patches, fresh=True, seed=1)
    assert forbidden(patches) == trained
    add_run(patches, "second")
    assert compare("second", "first", project=patches, part="test").images == len(tested & paths(patches, "test"))


def test_other_frames_of_a_trained_video_are_refused_even_if_the_trained_ones_are_gone(patches):
    frames = sorted(name for name in paths(patches, "train") if "clip" in name)
    kept = frames[0].partition("-")[0] + "-99"
    other_view = patch_source(patches / "elsewhere", [60])
    for kind, suffix in (("images", ".png"), ("labels", ".txt")):
        next((other_view / kind).iterdir()).rename(patches / "source" / (kept.replace("images", kind) + suffix))
    curate.split(project=patches)
    assert kept in forbidden(patches)
    for name in frames:
        (patches / "source" / f"{name}.png").unlink()
    curate.split(project=patches, fresh=True)
    assert kept in forbidden(patches)


def test_a_random_split_is_scored_on_itself_and_says_that_it_leaks(patches):
    curate.split(project=patches, method="random")
    add_run(patches, "random")
    dataset = read_manifest(patches)
    trained_groups = {row.group for row in dataset.part("train")}
    leaking = sum(row.group in trained_groups for row in dataset.part("val"))
    result = evaluate("random", project=patches)
    assert result.leaking == result.by["scene"]["trained on"].images == leaking > 0
    assert f"The random split leaks: {leaking} of" in "\n".join(result.describe())
    assert evaluate("random", project=patches, skip_seen=True).images == result.images - leaking

    curate.split(project=patches, method="random", seed=1)
    with pytest.raises(InputError, match=r"trained on \d+ images now in val"):
        evaluate("random", project=patches)
    curate.split(project=patches, seed=0)
    assert forbidden(patches, "random") >= {name for name in paths(patches, "train") if "clip" in name}


def test_a_run_has_seen_what_its_starting_weights_saw(patches):
    trained = paths(patches, "train")
    curate.split(project=patches, fresh=True, seed=1)
    add_run(patches, "tuned", weights_sha256=sha256(Run(patches / "runs/first").best_path.read_bytes()))
    assert forbidden(patches, "tuned") == trained | paths(patches, "train") != paths(patches, "train")


def test_a_copy_is_a_trained_image_whichever_of_the_two_is_kept(patches):
    name = min(name for name in paths(patches, "train") if "place" in name)
    original, labels = (patches / "source" / f"{name}.png", patches / "source/labels" / f"{name[7:]}.txt")
    larger = Image.open(original).resize((768, 512))
    curate.ingest([yolo_source(patches / "better", {"a.png": larger}, {"a.png": labels.read_text()})], project=patches)
    curate.split(project=patches)
    dataset = read_manifest(patches)
    (kept,) = (row for row in dataset.exported if row.source == "better")
    assert kept.content in find_exposure(Run(patches / "runs/first"), dataset).images


@pytest.mark.parametrize("copied_alone", [False, True])
def test_a_run_of_another_project_is_held_to_the_same_rule(patches, tmp_path, copied_alone):
    other = tmp_path / "other"
    for path in (patch_source(other / "source", range(8)) / "images").iterdir():
        Image.open(path).save(path, compress_level=0)
    curate.ingest([other / "source"], project=other)
    curate.split(project=other)
    run = shutil.copytree(patches / "runs/first", other / "runs/first") if copied_alone else patches / "runs/first"
    everything = {row.source_path.removesuffix(".png") for row in read_manifest(other).rows}
    assert everything > forbidden(other, run) == everything & paths(patches, "train") != set()
