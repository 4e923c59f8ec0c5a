import json
import shutil

import jsonschema
import numpy as np
import pytest
from PIL import Image, ImageOps

import curate
from curate import InputError, pipeline
from curate.rows import PARTS
from tests.helpers import encoded, rows_of, run, scene, snapshot, stills, write_files, yolo_source
from tests.test_groups import roboflow


def parts_of(project):
    return {name: row.split for name, row in rows_of(project).items() if row.split}


def add(images, name, project, recipe="", **options):
    curate.ingest(yolo_source(project.parent / name, images), project=project)
    with (project / "data_manifests/sources.yaml").open("a") as file:
        file.write(recipe)
    return curate.split(project=project, **options)


def one_in(part, project):
    return next(name for name, found in parts_of(project).items() if found == part)


def test_the_demo_splits_without_a_leak_and_matches_the_schema(split_demo, request):
    manifest = curate.read_manifest(split_demo)
    assert len({(row.group, row.split) for row in manifest.exported}) == len({row.group for row in manifest.exported})
    assert [len(manifest.part(part)) / len(manifest.exported) for part in PARTS] == pytest.approx(
        [0.7, 0.2, 0.1], abs=0.01
    )
    assert manifest.header.statuses == {"kept": 148, "duplicate": 8}
    validator = jsonschema.Draft202012Validator(
        json.loads((request.config.rootpath / "docs/images.schema.json").read_text())
    )
    for line in (split_demo / "data_manifests/images.jsonl").read_text().splitlines():
        validator.validate(json.loads(line))


def test_another_folder_and_one_worker_give_the_same_bytes(split_demo, project, monkeypatch):
    monkeypatch.setenv("CURATE_WORKERS", "1")
    curate.ingest(curate.draw_demo(project / "sources").sources, project=project)
    curate.dedupe(project=project)
    curate.split(project=project)
    for folder in ("data_manifests", "dataset"):
        assert snapshot(project / folder) == snapshot(split_demo / folder)


def test_a_link_that_only_the_audit_finds_joins_the_groups_and_is_kept(project, monkeypatch):
    """The first search is made to miss everything, as it now and then misses one link."""

    def blind_to_the_source(graph, inventory, duplicates, cache):
        searches.append(list(inventory.sources))
        if "dataset" in inventory.sources:
            search(graph, inventory, duplicates, cache)

    searches, search = [], pipeline.add_scene_evidence
    monkeypatch.setattr(pipeline, "add_scene_evidence", blind_to_the_source)
    crops = {f"crop{seed}.jpg": scene(seed).crop((70, 0, 384, 210)) for seed in range(100, 112)}
    curate.ingest(yolo_source(project / "s", stills(12) | crops), project=project)
    curate.split(project=project)
    rows = rows_of(project)
    assert all(rows[name].group == rows[name.replace("crop", "still")].group for name in crops)
    assert len(curate.read_manifest(project).header.late_links) == len(crops)

    searches.clear()
    curate.ingest(yolo_source(project / "more", stills(2, 200)), project=project)
    curate.split(project=project)
    assert searches == [["s", "more"], ["dataset"]]
    assert len(curate.read_manifest(project).header.late_links) == len(crops)


def test_three_groups_fill_three_parts_and_two_are_refused(project):
    with pytest.raises(InputError, match="2 groups, too few"):
        add(stills(2), "two", project)
    summary = add(stills(1, 200), "third", project)
    assert sorted(parts_of(project).values()) == ["test", "train", "val"]
    assert "The ratio reached is 3.3:3.3:3.3" in summary.notes[0]


def test_a_long_flight_is_named_as_the_cause_and_can_be_thinned(project):
    flight = {f"drone_mp4-{n}.jpg": scene(500 + n) for n in range(28)}
    summary = add(flight | stills(12), "s", project)
    assert {parts_of(project)[name] for name in flight} == {"train"}
    assert summary.parts["train"].groups >= 5
    assert rows_of(project)["drone_mp4-0.jpg"].group in summary.notes[0]
    assert any("background images" in note for note in summary.notes)

    assert curate.split(project=project, max_per_group=4).statuses["thinned"] == 24
    assert {name for name in parts_of(project) if name in flight} == {f"drone_mp4-{n}.jpg" for n in (3, 10, 17, 24)}


def test_val_and_test_take_the_undistorted_copy_of_each_upload(project):
    copies = {roboflow(f"p{n}", turn): scene(n).rotate(turn) for n in range(8) for turn in (0, 9, -12)}
    add(copies, "s", project)
    expected = {roboflow(f"p{n}", 0) for n in range(8)}
    for name, row in rows_of(project).items():
        part = rows_of(project)[roboflow(name.partition("_")[0], 0)].split
        assert row.status == ("kept" if part == "train" or name in expected else "extra-copy")
    assert set(parts_of(project).values()) == set(PARTS)


@pytest.mark.parametrize("seed", range(3))
def test_as_data_grows_nothing_moves_away_from_train(seed, project):
    rng, before = np.random.default_rng(seed), {}
    for step in range(4):
        # Some of the new images are frames of a video, and crops of old images, and so join groups.
        images = stills(8, 100 + 8 * step)
        for n, old in enumerate(rng.choice(8 * step, 2, replace=False) if step else ()):
            images[f"join{step}_mp4-{n}.jpg"] = scene(100 + int(old)).crop((20 * step, 30, 384, 256))
        summary = add(images, f"s{step}", project)
        after = parts_of(project)
        assert all(PARTS.index(after[name]) <= PARTS.index(part) for name, part in before.items())
        assert sum(summary.moved.values()) == sum(after[name] != part for name, part in before.items())
        assert len({(row.group, row.split) for row in rows_of(project).values()}) == len(
            {row.group for row in rows_of(project).values()}
        )
        before = after
    assert summary.parts["train"].images / len(after) == pytest.approx(0.7, abs=0.05)


def test_joining_test_to_train_moves_it_and_says_so(project):
    add(stills(10), "s", project)
    names = one_in("train", project), one_in("test", project)
    summary = add({f"v_mp4-{n}.jpg": ImageOps.mirror(stills(10)[name]) for n, name in enumerate(names)}, "t", project)
    assert summary.moved == {"from test to train": 1}
    assert "images moved: 1 from test to train" in "\n".join(summary.describe())


@pytest.mark.parametrize("comeback", [lambda image: image, lambda image: encoded(image.resize((320, 320)), quality=70)])
def test_a_removed_source_that_comes_back_keeps_its_parts(comeback, project):
    add(stills(12), "old", project)
    before = parts_of(project)
    (project / "data_manifests/sources.yaml").unlink()
    add(stills(4, 200), "other", project)
    shutil.rmtree(project / ".curate")
    add({f"renamed-{name}": comeback(image) for name, image in stills(12).items()}, "new", project)
    assert {name: parts_of(project)[f"renamed-{name}"] for name in before} == before


def test_a_newer_export_with_distorted_copies_keeps_its_parts(project):
    add({roboflow(str(n)): scene(n) for n in range(10)}, "v1", project)
    before = parts_of(project)
    (project / "data_manifests/sources.yaml").unlink()
    add({roboflow(str(n), 1): scene(n).rotate(15) for n in range(10)}, "v2", project)
    assert [parts_of(project)[roboflow(str(n), 1)] for n in range(10)] == [before[roboflow(str(n))] for n in range(10)]


def test_another_ratio_or_seed_needs_fresh(demo_project):
    before = snapshot(demo_project / "data_manifests")
    for option in (["--ratio", "8:1:1"], ["--seed", "1"]):
        result = run(demo_project, "split", *option)
        assert (result.returncode, "--fresh" in result.stderr) == (2, True)
    assert snapshot(demo_project / "data_manifests") == before
    curate.split(project=demo_project, ratio="70:20:10")

    assert curate.split(project=demo_project, ratio="8:2", fresh=True).parts["test"].images == 0
    assert (demo_project / "data_manifests/history.jsonl").read_bytes().startswith(before["history.jsonl"])
    assert "test" not in (demo_project / "dataset/data.yaml").read_text()


def test_train_only_and_test_only_sources(project):
    shared = ImageOps.mirror(scene(100))
    curate.ingest(yolo_source(project.parent / "sim", stills(3)), project=project)
    with (project / "data_manifests/sources.yaml").open("a") as file:
        file.write("    only: train\n")
    curate.ingest(yolo_source(project.parent / "plain", stills(6, 300)), project=project)
    add({"shared.jpg": shared} | stills(2, 200), "bench", project, "    only: test\n")
    rows = rows_of(project)
    assert {row.split for row in rows.values() if row.source == "bench"} == {"test"}
    assert [(row.status, row.split) for row in rows.values() if row.source == "sim"] == [
        ("wrong-side", None),
        *[("kept", "train")] * 2,
    ]


def test_a_copy_of_a_train_only_image_stays_out_of_val_and_test(project):
    curate.ingest(yolo_source(project.parent / "plain", stills(6)), project=project)
    add({f"copy-{name}": image for name, image in stills(4).items()}, "sim", project, "    only: train\n")
    assert [parts_of(project)[name] for name in stills(4)] == ["train"] * 4


def test_a_test_only_image_of_a_trained_scene_is_left_out(project):
    add(stills(6), "s", project)
    trained = one_in("train", project)
    add({"late.jpg": ImageOps.mirror(stills(6)[trained])}, "bench", project, "    only: test\n")
    assert (rows_of(project)["late.jpg"].status, parts_of(project)[trained]) == ("wrong-side", "train")


def test_comparison_splits_leak_say_so_and_leave_the_honest_split_to_return_to(demo_project):
    before = snapshot(demo_project / "dataset")
    assert "may leak" in curate.split(project=demo_project, method="random").notes[0]
    manifest = curate.read_manifest(demo_project)
    assert (manifest.header.method, len(manifest.part("train"))) == ("random", 104)
    assert {row.group for row in manifest.part("train")} & {row.group for row in manifest.part("test")}
    with pytest.raises(InputError, match="came in no train, val or test part"):
        curate.split(project=demo_project, method="published")
    curate.split(project=demo_project)
    assert snapshot(demo_project / "dataset") == before


def test_resize_letterboxes_images_and_boxes(tmp_path, project):
    marked = scene(1)
    marked.paste((255, 0, 255), (96, 64, 192, 192))
    source = write_files(
        yolo_source(tmp_path / "s", stills(2) | {"a.png": marked}), {"labels/a.txt": "0 .375 .5 .25 .5"}
    )
    curate.ingest(source, project=project)
    curate.split(project=project, resize=640)
    path = project / rows_of(project)["a.png"].path
    mask = Image.fromarray((np.abs(np.asarray(Image.open(path), int) - (255, 0, 255)) < 60).all(axis=2))
    _, x, y, w, h = np.loadtxt(next(project.glob(f"dataset/labels/*/{path.stem}.txt"))) * 640
    assert mask.size == (640, 640)
    assert mask.getbbox() == pytest.approx((x - w / 2, y - h / 2, x + w / 2, y + h / 2), abs=1.5)
