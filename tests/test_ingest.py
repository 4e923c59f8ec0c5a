"""Classes, faulty labels, and the kinds of source."""

import shutil

import pytest

import curate
from curate import InputError
from tests.helpers import (
    FIRE_AND_SMOKE,
    flight,
    rows_of,
    run,
    scene,
    snapshot,
    stills,
    write_files,
    write_video,
    yolo_source,
)

ONE = {"a.jpg": scene(1)}


def row_for(label_text, tmp_path, **options):
    curate.ingest(yolo_source(tmp_path / "s", ONE, {"a.jpg": label_text}), project=tmp_path / "p", **options)
    return rows_of(tmp_path / "p")["a.jpg"]


def test_classes_are_matched_by_name_across_sources(tmp_path, project):
    first = yolo_source(tmp_path / "one", ONE)
    curate.ingest([first, yolo_source(tmp_path / "two", {"b.jpg": scene(2)}, names="[Smoke, Fire]")], project=project)
    assert [[box.label for box in row.boxes] for row in rows_of(project).values()] == [
        ["fire", "smoke"],
        ["smoke", "fire"],
    ]


def test_an_unknown_class_stops_with_the_map_to_type(tmp_path, project):
    source = yolo_source(tmp_path / "s", stills(3), names="[api, Heavy smoke]")
    result = run(project, "ingest", source)
    assert result.returncode == 2
    assert "api: 3 boxes" in result.stderr
    assert '--map "Heavy smoke=smoke" --map api=CLASS' in result.stderr
    assert not (project / "data_manifests").exists()

    assert run(project, "ingest", source, "--map", "api=fire", "--drop-class", "heavy smoke").returncode == 0
    assert curate.ingest(project=project).sources["s"].classes == {"fire": 3}


def test_numbers_without_names_are_never_guessed(tmp_path, project):
    source = yolo_source(tmp_path / "s", ONE, names=None)
    with pytest.raises(InputError, match="--map 0=CLASS --map 1=CLASS"):
        curate.ingest(source, project=project)
    curate.ingest(source, project=project, class_map={"0": "smoke", "1": "fire"})
    assert [box.label for box in rows_of(project)["a.jpg"].boxes] == ["smoke", "fire"]


def test_two_class_lists_that_disagree_are_not_trusted(tmp_path, project):
    source = write_files(yolo_source(tmp_path / "s", ONE), {"labels/classes.txt": "smoke\nfire\n"})
    with pytest.raises(InputError, match="list different classes"):
        curate.ingest(source, project=project)


def test_a_map_to_no_class_is_refused(tmp_path):
    with pytest.raises(InputError, match="'frie' is not one of the project's classes"):
        row_for(FIRE_AND_SMOKE, tmp_path, class_map={"smoke": "frie"})


def test_polygons_oriented_boxes_and_boxes_in_one_file(tmp_path):
    row = row_for("0 .1 .1 .3 .1 .2 .4\n1\t.5 .4 .6 .5 .5 .6 .4 .5\n0.0 0,8 0,8 0,2 0,2", tmp_path)
    assert [box.xyxy for box in row.boxes] == [(0.1, 0.1, 0.3, 0.4), (0.4, 0.4, 0.6, 0.6), (0.7, 0.7, 0.9, 0.9)]


def test_repairs_are_made_and_recorded(tmp_path):
    row = row_for("0 .95 .5 .2 .2\n0 .5 .5 0 .2\n1 .5 .5 .2 .2\n1 .5 .5 .2 .2\n", tmp_path)
    assert [box.xyxy for box in row.boxes] == [(0.85, 0.4, 1.0, 0.6), (0.4, 0.4, 0.6, 0.6)]
    assert row.repairs == (
        "line 1: box clipped to the image",
        "line 2: box of zero area dropped",
        "line 4: repeated box dropped",
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 .5 .5 .2", "found 4 values"),
        ("0 .5 .5 .2 .2 .93", "found 6 values"),
        ("fire .5 .5 .2 .2", "'fire' is not a number"),
        ("0 nan .5 .2 .2", "'nan' is not a number"),
        ("0 120 80 40 30", "look like pixels"),
        ("2 .5 .5 .2 .2", "past the 2 names"),
        ("-1 .5 .5 .2 .2", "not a class id"),
        ("0 .5 .5 -.2 .2", "negative size"),
    ],
)
def test_a_bad_row_holds_the_image_out(line, cause, tmp_path):
    row = row_for(f"0 .5 .5 .1 .1\n{line}\n", tmp_path, missing_labels="background")
    assert row.status == "bad-labels"
    assert "labels/a.txt, line 2" in row.reason
    assert cause in row.reason


@pytest.mark.parametrize("text", ["0 .5 .5 0 0\n", FIRE_AND_SMOKE.encode("utf-16")])
def test_labels_that_yield_no_box_do_not_make_a_background(text, tmp_path):
    assert row_for(text, tmp_path).status == "bad-labels"


@pytest.mark.parametrize(
    ("text", "missing_labels", "status"), [("", None, "kept"), (None, None, "unlabelled"), (None, "background", "kept")]
)
def test_empty_and_missing_label_files(text, missing_labels, status, tmp_path):
    row = row_for(text, tmp_path, missing_labels=missing_labels)
    assert (row.status, row.boxes, row.group is None) == (status, (), False)


def test_a_source_that_never_labels_smoke_is_pointed_out_and_can_say_so(tmp_path, project):
    source = yolo_source(tmp_path / "s", stills(5), dict.fromkeys(stills(5), "0 .5 .5 .1 .1"))
    assert "never labels smoke" in curate.ingest(source, project=project).sources["s"].notes[0]
    with (project / "data_manifests/sources.yaml").open("a") as recipe:
        recipe.write("    labels: [Fire]\n")
    assert curate.ingest(project=project).sources["s"].notes == []
    manifest = curate.read_manifest(project)
    assert manifest.labelled_classes(manifest.rows[0]) == ("fire",)


def test_a_family_of_names_that_never_labels_smoke_is_pointed_out(tmp_path, project):
    family = {f"f-{n}-.jpg": scene(1).resize((40 + n, 40)) for n in range(50)}
    source = yolo_source(tmp_path / "s", family | ONE, dict.fromkeys(family, "0 .5 .5 .1 .1"))
    assert "50 images named f-#- never label smoke" in curate.ingest(source, project=project).sources["s"].notes[0]


@pytest.fixture
def class_folders(tmp_path):
    names = [f"{part}/{label}" for part in ("Training", "Training", "Test") for label in ("Fire", "No_Fire")]
    return write_files(tmp_path / "folders", {f"{name}/{n}.jpg": scene(200 + n) for n, name in enumerate(names)})


def test_class_folders_make_a_classification_project(class_folders, project):
    with pytest.raises(InputError, match="No_Fire: 3 images"):
        curate.ingest(class_folders, project=project)
    curate.ingest(class_folders, project=project, classes=["fire", "nofire"])
    curate.split(project=project, method="published")
    folders = sorted(path.parent.relative_to(project).as_posix() for path in project.glob("dataset/*/*/*"))
    assert folders == [
        "dataset/test/fire",
        "dataset/test/nofire",
        *["dataset/train/fire"] * 2,
        *["dataset/train/nofire"] * 2,
    ]
    summary = curate.split(project=project)
    assert [counts.classes for counts in summary.parts.values()] == [{"fire": 1, "nofire": 1}] * 3
    assert curate.verify(project=project).ok


def test_class_folders_in_a_detection_project(class_folders, tmp_path, project):
    sources = [yolo_source(tmp_path / "s", ONE), class_folders]
    curate.ingest(sources, project=project, background=["nofire"], missing_labels="background")
    statuses = {(row.source_path.split("/")[1], row.status) for row in rows_of(project).values() if row.source != "s"}
    assert statuses == {("Fire", "unlabelled"), ("No_Fire", "kept")}
    with pytest.raises(InputError, match="background folder 'nofier'"):
        curate.ingest(class_folders, project=project, background=["nofier"])


def test_a_zip_reads_like_its_folder_whatever_clutter_it_holds(tmp_path):
    source = yolo_source(tmp_path / "wrapper" / "set", {"火灾 01.jpg": scene(1)})
    clutter = ["__MACOSX/set/images/a.jpg", "set/images/._a.jpg", "set/.DS_Store", "set/Thumbs.db", "set/labels.cache"]
    write_files(source.parent, dict.fromkeys(clutter, b"\0\1"))
    curate.ingest(source.parent, project=tmp_path / "p1")
    curate.ingest(shutil.make_archive(source.parent, "zip", source.parent), project=tmp_path / "p2")
    assert rows_of(tmp_path / "p1") == rows_of(tmp_path / "p2")
    assert [(name, len(row.boxes)) for name, row in rows_of(tmp_path / "p2").items()] == [("火灾 01.jpg", 2)]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_video_is_sampled_and_stays_in_one_group(zipped, tmp_path, project):
    (tmp_path / "v").mkdir()
    write_video(tmp_path / "v/clip.mp4", [*flight(1, 10), *flight(2, 10)])
    video = shutil.make_archive(tmp_path / "v", "zip", tmp_path / "v") if zipped else tmp_path / "v/clip.mp4"
    curate.ingest(video, project=project, fps=2, missing_labels="background")
    curate.ingest(yolo_source(tmp_path / "s", stills(3)), project=project)
    curate.split(project=project)
    frames = [row for row in curate.read_manifest(project).rows if row.frame is not None]
    assert [row.frame for row in frames] == [0, 5, 10, 15]
    assert len({(row.group, row.split) for row in frames}) == 1

    before = snapshot(project / "dataset")
    shutil.rmtree(project / ".curate")
    shutil.rmtree(project / "dataset")
    curate.split(project=project)
    assert snapshot(project / "dataset") == before


def test_a_broken_video_is_a_corrupt_row(tmp_path, project):
    curate.ingest(write_files(tmp_path / "s", {"clip.mp4": b"not a video", "a.jpg": scene(1)}), project=project)
    assert {name: row.status for name, row in rows_of(project).items()} == {
        "a.jpg": "unlabelled",
        "clip.mp4": "corrupt",
    }


def test_two_sources_of_one_name_are_both_kept(tmp_path, project):
    sources = [yolo_source(tmp_path / str(n) / "data", stills(1, 100 + n)) for n in range(3)]
    assert list(curate.ingest([*sources, sources[0]], project=project).sources) == ["data", "data-2", "data-3"]


def test_a_project_inside_its_source_is_refused(tmp_path):
    with pytest.raises(InputError, match="overlaps"):
        curate.ingest(yolo_source(tmp_path, ONE), project=tmp_path)


class TestRecipe:
    @pytest.fixture
    def recipe(self, tmp_path, project):
        yolo_source(tmp_path / "s", stills(4))
        return write_files(project, {"data_manifests/sources.yaml": ""}) / "data_manifests/sources.yaml"

    def test_typed_values_mean_what_they_say_and_comments_survive(self, recipe, project):
        recipe.write_text(
            "\ufeff# mine\r\nratio: 2:1:1\r\nresize:\r\nsources:\r\n  2024:\r\n    path: ../s  # shared disk\r\n"
            "    synthetic: yes\r\n    exclude: still100*\r\n",
            encoding="utf-8",
        )
        summary = curate.split(project=project, max_per_group=5)
        header = curate.read_manifest(project).header
        assert (header.ratio, header.sources["2024"].synthetic, summary.statuses["excluded"]) == ("2:1:1", True, 1)
        assert all(kept in recipe.read_text("utf-8") for kept in ("# mine", "# shared disk", "max_per_group: 5"))

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("sources: {s: {path: ../s, onyl: test}}", "unknown field `onyl`"),
            ("ratio: 7/2/1", "not train:val:test"),
            ("seed: 1\nseed: 2", "duplicate key"),
            ("sources: [", "not valid YAML"),
            ("format_version: 2\nnovelty: 1", "format version 2"),
        ],
    )
    def test_a_mistake_is_named(self, text, cause, recipe, project):
        recipe.write_text(text)
        with pytest.raises(InputError, match=f"sources.yaml.*{cause}"):
            curate.ingest(project=project)
